//===- SDDMMApi.cpp - Checking sddmm --------------------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Batches.h"
#include "Runtime/Operands/Descriptors.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Ops/Weights/Weights.h"
#include "SDDMM.h"

using namespace sgpu;

static int64_t multiply(Device &device, const ProductCall &call) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::multiply(*cuda, call, gpu::listSDDMMFamilies,
                           gpu::generalSDDMM);
  return host::multiply(device, call, host::sddmm);
}

static void sample(Device &device, const ProductRequest &request,
                   const SgpuDnMat &a, SgpuMode modeA, const SgpuDnMat &b,
                   SgpuMode modeB, SgpuSpMat &c) {
  if (modeA == SGPU_CONJUGATE_TRANSPOSE || modeB == SGPU_CONJUGATE_TRANSPOSE)
    refuse("cannot conjugate an operand");
  ProductCall call =
      request.start(a.operand(modeA), b.operand(modeB), c.operand());
  const SgpuSparse &arrays = c.arrays;
  checkCount("A", a.batch.count, arrays.batchCount);
  checkCount("B", b.batch.count, arrays.batchCount);
  c.refuseFrozen("C");
  checkValuesApart(arrays);
  refuseOverlap(a.batch, arrays);
  refuseOverlap(b.batch, arrays);
  DenseBatch left = a.applied(modeA), right = b.applied(modeB);
  if constexpr (withCuda)
    if (auto *cuda = device.cuda();
        cuda && gpu::readsBlocks(call, arrays, left.dense, right.dense))
      return gpu::multiplyBlocks(*cuda, call, c, false, left, right,
                                 arrays.batchCount);
  request.run(device, call, c, SGPU_NON_TRANSPOSE, left, right,
              arrays.batchCount);
}

SgpuStatus sgpuSDDMMStep(SgpuContext *context, const SgpuStrategy *strategy,
                         const void *alpha, const SgpuDnMat *a, SgpuMode modeA,
                         const SgpuDnMat *b, SgpuMode modeB, const void *beta,
                         SgpuSpMat *c, SgpuStep step,
                         const SgpuWorkspace *workspace, int64_t *needed) {
  return guard(context, [&](Device &device) {
    sample(device,
           {Product::SDDMM, multiply, strategy, alpha, beta, step, workspace,
            needed},
           use(device, a, "A"), modeA, use(device, b, "B"), modeB,
           use(device, c, "C"));
  });
}

SgpuStatus sgpuSDDMM(SgpuContext *context, const SgpuStrategy *strategy,
                     const void *alpha, const SgpuDnMat *a, SgpuMode modeA,
                     const SgpuDnMat *b, SgpuMode modeB, const void *beta,
                     SgpuSpMat *c) {
  return sgpuSDDMMStep(context, strategy, alpha, a, modeA, b, modeB, beta, c,
                       SGPU_STEP_RUN, nullptr, nullptr);
}
