//===- SpMMApi.cpp - Checking spmm ----------------------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Batches.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Ops/Weights/Weights.h"
#include "SpMM.h"

using namespace sgpu;

static int64_t multiply(Device &device, const ProductCall &call) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda()) {
      // From 1,048,561 columns cuSPARSE reports success and gives wrong values,
      // and a grid has room for only 65,535 slices of ours.
      constexpr int64_t widest = 1 << 17;
      int64_t needed = 0;
      for (int64_t first = 0; first < call.second.cols; first += widest) {
        ProductCall slice = call.sliceColumns(
            first, std::min(widest, call.second.cols - first));
        needed =
            std::max(needed, gpu::multiply(*cuda, slice, gpu::listSpMMFamilies,
                                           gpu::generalSpMM));
      }
      return needed;
    }
  return host::multiply(device, call, host::spmm);
}

/// Runs an algorithm for blocks, which needs no workspace, on the matrix's own
/// arrays. If it cannot, the call is left to run on the CSR view.
static bool multiplyInCusparse(Device &device, ProductCall &call, SgpuSpMat &a,
                               const DenseBatch &b, const DenseBatch &c) {
  a.validateOnce(device, "A");
  call.strategy.backend = SGPU_BACKEND_LIBRARY;
  if constexpr (withCuda)
    if (const char *obstacle = gpu::checkBlockProduct(
            a.arrays, a.pattern->blocks, b.dense, c.dense.type)) {
      device.note("spmm: passed over cusparse_",
                  spmmAlgRules[call.strategy.spmmAlg].name, ": ", obstacle);
      call.strategy.spmmAlg = SGPU_SPMM_DEFAULT;
      return false;
    }
  call.workspace.reset();
  call.kept = &a.pattern->kept;
  for (int64_t member = 0; call.step == SGPU_STEP_RUN && member < c.count;
       ++member) {
    SgpuSparse blocks = getMember(a.arrays, member);
    call.blocks = &blocks;
    call.csr = {blocks.valueType,
                blocks.storage.indexType,
                blocks.rows,
                blocks.cols,
                countValues(blocks),
                nullptr,
                nullptr,
                blocks.values};
    call.first = b[member];
    call.second = c[member];
    multiply(device, call);
  }
  call.blocks = nullptr;
  return true;
}

void sgpu::multiplySparseByDense(Device &device, const ProductRequest &request,
                                 SgpuSpMat &a, SgpuMode modeA,
                                 const SgpuDnMat &b, SgpuMode modeB,
                                 const SgpuDnMat &c) {
  ProductCall call =
      request.start(a.operand(modeA), b.operand(modeB), c.operand());
  const SgpuSparse &arrays = a.arrays;
  SgpuSpMMAlg alg = call.strategy.spmmAlg;
  if (static_cast<size_t>(alg) >= spmmAlgRules.size())
    refuse("unknown algorithm ", alg);
  require(checkSpMMAlg(alg, arrays.storage, a.operand(modeA), b.operand(modeB),
                       call.strategy.deterministic));
  const DenseBatch &out = c.batch;
  checkCount("A", arrays.batchCount, out.count);
  checkCount("B", b.batch.count, out.count);
  bool empty = out.dense.rows == 0 || out.dense.cols == 0 || out.count == 0;
  if (!empty)
    checkApart(out);
  refuseOverlap(b.batch, out);
  refuseOverlap(arrays, out);
  call.conjugateFirst =
      modeB == SGPU_CONJUGATE_TRANSPOSE && isComplex(arrays.valueType);

  if constexpr (withCuda)
    if (auto *cuda = device.cuda();
        cuda && !empty &&
        gpu::readsBlocks(call, arrays, b.applied(modeB).dense, out.dense))
      return gpu::multiplyBlocks(*cuda, call, a, modeA != SGPU_NON_TRANSPOSE,
                                 b.applied(modeB), out, out.count);
  bool inBlocks = alg != SGPU_SPMM_DEFAULT &&
                  hasBlocks(arrays.storage.format) && device.cuda() &&
                  arrays.nnz > 0 && !empty;
  if (!inBlocks || !multiplyInCusparse(device, call, a, b.applied(modeB), out))
    request.run(device, call, a, modeA, b.applied(modeB), out, out.count);
}

SgpuStatus sgpuSpMMStep(SgpuContext *context, const SgpuStrategy *strategy,
                        const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                        const SgpuDnMat *b, SgpuMode modeB, const void *beta,
                        SgpuDnMat *c, SgpuStep step,
                        const SgpuWorkspace *workspace, int64_t *needed) {
  return guard(context, [&](Device &device) {
    multiplySparseByDense(device,
                          {Product::SpMM, multiply, strategy, alpha, beta, step,
                           workspace, needed},
                          use(device, a, "A"), modeA, use(device, b, "B"),
                          modeB, use(device, c, "C"));
  });
}

SgpuStatus sgpuSpMM(SgpuContext *context, const SgpuStrategy *strategy,
                    const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                    const SgpuDnMat *b, SgpuMode modeB, const void *beta,
                    SgpuDnMat *c) {
  return sgpuSpMMStep(context, strategy, alpha, a, modeA, b, modeB, beta, c,
                      SGPU_STEP_RUN, nullptr, nullptr);
}
