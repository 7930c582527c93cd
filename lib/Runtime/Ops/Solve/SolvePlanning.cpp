//===- SolvePlanning.cpp - The list of ways to solve, and their plans -----===//

#include "Runtime/Planning/PlanCache.h"
#include "Runtime/Planning/Selection.h"
#include "Runtime/Planning/Statistics.h"
#include "SolveCall.h"

namespace sgpu::gpu {

static std::unique_ptr<Plan<SolveCall>> choosePlan(CudaDevice &device,
                                                   const SolveCall &call) {
  const SgpuCsr &csr = call.csr;
  MatrixStatistics matrix = {
      csr.rows, csr.cols, csr.nnz, call.view->structure, {}};
  return selectPlan<SolveCall>(
      device, call,
      {"solve",
       rank<SolveCall>({SGPU_LISTED(SolveFamily, levelsSolve),
                        SGPU_LISTED(SolveFamily, cusparseSolve)},
                       call),
       matrix.describe(),
       {},
       {}});
}

void solve(CudaDevice &device, const SolveCall &call) {
  // cuSPARSE cannot be trusted with very many columns.
  constexpr int64_t widest = 1 << 15;
  for (int64_t first = 0; first < call.x.cols; first += widest) {
    int64_t count = std::min(widest, call.x.cols - first);
    SolveCall slice = call;
    slice.b = call.b.sliceColumns(first, count);
    slice.x = call.x.sliceColumns(first, count);
    // One plan serves every layout.
    PlanKey key("solve");
    key.add(call.strategy);
    key.add(count, alignmentOf(call.csr.values), call.triangle.lower,
            call.triangle.unitDiagonal);
    PlanCache::get<SolveCall>(device, call.view->kept, key, [&] {
      return choosePlan(device, slice);
    })->run(device, slice);
  }
}

} // namespace sgpu::gpu
