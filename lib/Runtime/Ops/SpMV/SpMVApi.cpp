//===- SpMVApi.cpp - Checking spmv ----------------------------------------===//

#include "DotParts.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Ops/SpMM/SpMM.h"
#include "sparse-gpu-rt/Solvers.h"

using namespace sgpu;

static int64_t multiply(Device &device, const ProductCall &call) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::multiply(*cuda, call, gpu::listSpMVFamilies,
                           gpu::generalSpMM);
  return host::multiply(device, call, host::spmm);
}

SgpuStatus sgpuSpMVStep(SgpuContext *context, const SgpuStrategy *strategy,
                        const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                        const SgpuDnVec *x, const void *beta, SgpuDnVec *y,
                        SgpuStep step, const SgpuWorkspace *workspace,
                        int64_t *needed) {
  return guard(context, [&](Device &device) {
    multiplySparseByDense(device,
                          {Product::SpMV, multiply, strategy, alpha, beta, step,
                           workspace, needed},
                          use(device, a, "A"), modeA, use(device, x, "x"),
                          SGPU_NON_TRANSPOSE, use(device, y, "y"));
  });
}

SgpuStatus sgpuSpMV(SgpuContext *context, const SgpuStrategy *strategy,
                    const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                    const SgpuDnVec *x, const void *beta, SgpuDnVec *y) {
  return sgpuSpMVStep(context, strategy, alpha, a, modeA, x, beta, y,
                      SGPU_STEP_RUN, nullptr, nullptr);
}

template <typename T>
static void computeDotOnHost(const DotRequest &dot) {
  long double sum = 0;
  for (int64_t i = 0; i < dot.y.rows; ++i)
    sum += static_cast<double>(static_cast<const T *>(dot.other)[i]) *
           static_cast<const T *>(dot.y.values)[i];
  std::fill_n(dot.parts, dot.numParts, 0);
  dot.parts[0] = static_cast<double>(sum);
}

static void computeDot(Device &device, const DotRequest &dot) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::computeDot(*cuda, dot);
  dot.y.type == SGPU_F32 ? computeDotOnHost<float>(dot)
                         : computeDotOnHost<double>(dot);
}

SgpuStatus sgpuSpMVDot(SgpuContext *context, const SgpuStrategy *strategy,
                       const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                       const SgpuDnVec *x, const void *beta, SgpuDnVec *y,
                       const void *other, SgpuType type, int64_t size,
                       double *parts, int32_t numParts) {
  return guard(context, [&](Device &device) {
    const SgpuDnMat &result = use(device, y, "y");
    DotRequest dot = {result.batch.dense, other, parts, numParts, false};
    if (type != dot.y.type || (type != SGPU_F32 && type != SGPU_F64))
      refuse("y and the other vector must both be f32 or f64");
    if (size != dot.y.rows)
      refuse("y has ", dot.y.rows, " elements, but the other vector has ",
             size);
    if (numParts < 1 || !parts || (!other && size > 0))
      refuse("the other vector or the parts are missing");
    Footprint read(other, bytesOf(type));
    read.add(size, 1);
    refuseOverlap(read, result.batch);
    multiplySparseByDense(device,
                          {Product::SpMV, multiply, strategy, alpha, beta,
                           SGPU_STEP_RUN, nullptr, nullptr, &dot},
                          use(device, a, "A"), modeA, use(device, x, "x"),
                          SGPU_NON_TRANSPOSE, result);
    if (!dot.isDone)
      computeDot(device, dot);
  });
}
