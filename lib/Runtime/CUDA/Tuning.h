//===- Tuning.h - Timing the candidates, once -------------------*- C++ -*-===//

#ifndef SPARSE_GPU_LIB_RUNTIME_CUDA_TUNING_H
#define SPARSE_GPU_LIB_RUNTIME_CUDA_TUNING_H

#include "Plan.h"

namespace sgpu::gpu {

struct Choice {
  /// Null if nothing could be chosen.
  std::unique_ptr<Plan> plan;
  std::string name, reason;
};

/// The winner that is on disk, or else the fastest now. If the product reads
/// its output, that is left as it was.
Choice tune(CudaDevice &device, const ProductCall &call,
            const std::vector<Candidate> &candidates);

} // namespace sgpu::gpu

#endif // SPARSE_GPU_LIB_RUNTIME_CUDA_TUNING_H
