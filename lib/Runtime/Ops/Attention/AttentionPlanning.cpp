//===- AttentionPlanning.cpp - The list of attention's families -----------===//

#include "AttentionFamily.h"
#include "Runtime/Planning/PlanCache.h"
#include "Runtime/Planning/Selection.h"

namespace sgpu::gpu {

Families<AttentionCall, AttentionProblem> listAttentionFamilies() {
  return {
      SGPU_LISTED(AttentionFamily, attentionRows),
      SGPU_LISTED(AttentionFamily, attentionWindows),
      SGPU_LISTED(AttentionFamily, attentionWgmma),
      SGPU_LISTED(AttentionFamily, attentionMma),
      SGPU_LISTED(AttentionFamily, attentionMasked),
  };
}

static PlanKey getPlanKey(const AttentionCall &call) {
  PlanKey key("attention");
  key.add(call.strategy);
  key.add(call.out.count, call.queries.dense.cols, call.out.dense.cols);
  for (const DenseBatch &batch : call.operands())
    key.add(batch.dense.type, batch.dense.rowStride(), batch.dense.colStride(),
            getHeadPitch(batch), alignmentOf(batch.dense));
  return key;
}

static std::unique_ptr<Plan<AttentionCall>>
choosePlan(CudaDevice &device, const AttentionCall &call) {
  const SgpuCsr &csr = call.view->pattern.csr;
  AttentionProblem problem = {
      device.gpu,
      call.strategy,
      {csr.rows, csr.cols, csr.nnz, call.view->structure, {}},
      call.operands()};
  for (const DenseBatch &batch : problem.operands)
    if (csr.nnz > mostCounted || !fitsKernels(batch.dense))
      failForNoCandidate(call.strategy);
  if (!problem.isSmall() && call.view->structure.sorted)
    problem.pattern.reuse = estimateReuse(device, csr);
  auto tuningKey = [&] {
    return concat(device.name, "; ", csr.rows, "x", csr.cols, " ", csr.nnz, " ",
                  fingerprint(device, csr), "; ", getPlanKey(call).text());
  };
  return selectPlan<AttentionCall>(device, call,
                                   {"attention",
                                    rank(listAttentionFamilies(), problem),
                                    problem.pattern.describe(),
                                    tuningKey,
                                    {}});
}

void attend(CudaDevice &device, const AttentionCall &call) {
  if (call.view->pattern.csr.nnz == 0) {
    for (int64_t head = 0; head < call.out.count; ++head)
      scale(device, call.out[head], Scalar());
    return;
  }
  if (call.strategy.numVariants == 0)
    fail(SGPU_UNSUPPORTED, "attention on a GPU needs generated kernels");
  PlanCache::get<AttentionCall>(device, call.view->kept, getPlanKey(call), [&] {
    return choosePlan(device, call);
  })->run(device, call);
}

} // namespace sgpu::gpu
