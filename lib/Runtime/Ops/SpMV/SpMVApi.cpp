//===- SpMVApi.cpp - Checking spmv ----------------------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Ops/SpMM/SpMM.h"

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
