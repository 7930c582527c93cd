//===- Launch.h - Launching a generated kernel ------------------*- C++ -*-===//

#pragma once

#include "CudaDevice.h"
#include "TensorMap.h"
#include "sparse-gpu-rt/detail/kernels/Variant.h"

#include <vector>

namespace sgpu::gpu {

/// The types of a family's Arguments, as a plan fills them in.
struct Numbers {
  using Address = const void *;
  using Int = uint32_t;
  using Long = int64_t;
  using Number = Scalar;
  using Map = TensorMap;
};

/// The addresses of a launch's parameters. A plan keeps one, for its memory.
class Parameters {
public:
  /// Starts anew, with a family's Arguments.
  template <typename Arguments>
  Parameters &start(Arguments &arguments) {
    addresses.clear();
    forEachParameter(arguments, [&](const auto &member) { add(&member); });
    return *this;
  }
  template <typename T>
  Parameters &add(const T *values, int64_t count = 1) {
    for (int64_t i = 0; i < count; ++i)
      addresses.push_back(
          const_cast<void *>(static_cast<const void *>(values + i)));
    return *this;
  }
  void **data() { return addresses.data(); }

private:
  std::vector<void *> addresses;
};

/// What sm_90 adds to a launch.
struct LaunchOptions {
  std::array<int64_t, 3> cluster = {1, 1, 1};
  /// Whether the kernel itself waits for the stream's previous one.
  bool startsEarly = false;
};

void launchKernel(cudaStream_t stream, const SgpuKernel &kernel,
                  const LaunchShape &shape, const LaunchOptions &options,
                  void **parameters);

/// Unloads the kernels of programs that are gone, if there are so many.
void unloadRetiredKernels(size_t atLeast);

} // namespace sgpu::gpu
