//===- LaunchWith.cpp - A launch in clusters, or on another stream --------===//

#include "Composing.h"
#include "Runtime/CUDA/Launch.h"

using namespace sgpu;
using namespace sgpu::gpu;

/// Makes the later work of `next` wait for what `previous` has so far.
static void order(cudaStream_t previous, cudaStream_t next) {
  const char *doing = "ordering a launch's stream with the context's";
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), doing);
  cudaError_t error = cudaEventRecord(event, previous);
  if (error == cudaSuccess)
    error = cudaStreamWaitEvent(next, event);
  // The driver keeps an event until it has happened.
  ignore(cudaEventDestroy(event));
  check(error, doing);
}

void gpu::launchWith(CudaDevice &device, const SgpuKernel &kernel,
                     const SgpuLaunchConfig &config, void **parameters) {
  auto toArray = [](const int64_t *sizes) {
    return std::array{sizes[0], sizes[1], sizes[2]};
  };
  cudaStream_t stream = config.hasStream
                            ? static_cast<cudaStream_t>(config.stream)
                            : device.stream;
  if (stream != device.stream)
    order(device.stream, stream);
  launchKernel(
      stream, kernel,
      {toArray(config.grid), toArray(config.block), config.sharedBytes},
      {toArray(config.cluster)}, parameters);
  if (stream != device.stream)
    order(stream, device.stream);
}
