//===- Parallel.cuh - Loops and searches for analysis kernels ---*- C++ -*-===//

#pragma once

#include "CudaDevice.h"

namespace sgpu::gpu {

template <typename Body>
__global__ void forEachKernel(int64_t count, Body body) {
  int64_t step = static_cast<int64_t>(gridDim.x) * blockDim.x;
  for (int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
       i < count; i += step)
    body(i);
}

/// Runs `body(i)` on the GPU for i in [0, count).
template <typename Body>
void forEach(CudaDevice &device, int64_t count, Body body) {
  constexpr int threads = 256;
  if (count == 0)
    return;
  auto blocks = static_cast<unsigned>(
      std::min<int64_t>((count + threads - 1) / threads,
                        int64_t(64) * device.gpu.multiprocessors));
  forEachKernel<<<blocks, threads, 0, device.stream>>>(count, body);
  check(cudaGetLastError(), "launching an analysis kernel");
}

inline constexpr int warpLanes = 32;

/// Runs `body(unit, lane)` on groups of lanes. Whole warps take part, so the
/// last may get units past the end.
template <typename Body>
void forEachGroup(CudaDevice &device, int64_t units, int lanes, Body body) {
  int64_t threads = (units * lanes + warpLanes - 1) / warpLanes * warpLanes;
  int bits = __builtin_ctz(lanes);
  forEach(device, threads, [=] __device__(int64_t thread) {
    body(thread >> bits, static_cast<int>(thread & (lanes - 1)));
  });
}

/// Runs a CUB algorithm: `algorithm(scratch, bytes)`, once to size and once to
/// run.
template <typename Algorithm>
void runCub(CudaDevice &device, Algorithm algorithm) {
  size_t bytes = 0;
  check(algorithm(nullptr, bytes), "analysing the matrix");
  Buffer scratch(device, static_cast<int64_t>(bytes));
  check(algorithm(scratch.get(), bytes), "analysing the matrix");
}

/// The first position in [low, high) whose element is not below `value`.
template <typename Elements, typename Position, typename V>
__device__ Position lowerBound(Elements elements, Position low, Position high,
                               V value) {
  while (low < high) {
    Position middle = low + (high - low) / 2;
    if (elements[middle] < value)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/// The last of `count` ranges, given by their starts, that begins at or before
/// `position`.
template <typename Starts, typename Position>
__device__ Position rangeOf(Starts starts, Position count, Position position) {
  return lowerBound(starts, Position(0), count, position + 1) - 1;
}

/// The bits that tell apart the numbers below `limit`.
inline int bitsBelow(int64_t limit) {
  return limit <= 2 ? 1 : 64 - __builtin_clzll(limit - 1);
}

/// Whether a kernel was built to wait for the one before it by itself.
template <typename Job>
bool waitsByItself(void (*kernel)(Job)) {
  cudaFuncAttributes attributes = {};
  check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
  return attributes.ptxVersion >= 90;
}

/// Such a kernel may start `early`, before the stream's previous one has
/// drained.
template <typename Job>
void launchJob(CudaDevice &device, void (*kernel)(Job), dim3 grid, dim3 block,
               size_t sharedBytes, bool early, const Job &job) {
  cudaLaunchAttribute attribute = {};
  attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attribute.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {grid,          block,      sharedBytes,
                               device.stream, &attribute, early ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, job), "launching a kernel");
}

/// Until this, the stream's previous kernel may still be running; from then on,
/// the next one may start. Every block of a kernel for `launchEarly` calls it.
inline __device__ void awaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <auto Kernel, typename Job>
void launchEarly(CudaDevice &device, dim3 grid, dim3 block, size_t sharedBytes,
                 const Job &job) {
  static const bool waits = waitsByItself(Kernel);
  launchJob(device, Kernel, grid, block, sharedBytes,
            waits && device.computeCapability >= 90, job);
}

/// Calls `f` with a value of some type of that many bytes.
template <typename F>
void withWord(int64_t bytes, F f) {
  if (bytes == 1)
    f(uint8_t());
  else if (bytes == 2)
    f(uint16_t());
  else if (bytes == 4)
    f(uint32_t());
  else if (bytes == 8)
    f(uint64_t());
  else
    f(uint4());
}

} // namespace sgpu::gpu
