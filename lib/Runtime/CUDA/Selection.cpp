//===- Selection.cpp - Choosing a plan ------------------------------------===//

#include "Plan.h"

using namespace sgpu;
using namespace sgpu::gpu;

std::unique_ptr<Plan> gpu::selectPlan(CudaDevice &device,
                                      const ProductCall &call) {
  std::vector<Candidate> candidates = getLibraryCandidates(device, call);
  if (candidates.empty())
    fail(SGPU_UNSUPPORTED, "cuSPARSE has no deterministic algorithm for this");
  device.note(nameOf(call.product), ": ", candidates.front().name);
  return candidates.front().make();
}
