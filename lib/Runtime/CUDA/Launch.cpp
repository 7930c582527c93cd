//===- Launch.cpp - Loading and launching generated kernels ---------------===//

#include "Launch.h"
#include "Runtime/Core/DeferredKernels.h"

#include <vector>

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
/// The code of programs that are gone. Unloading waits for the whole GPU, which
/// would break a capture, and a program may be collected during one.
struct Retired {
  static Retired &get() {
    static auto *retired = new Retired;
    return *retired;
  }

  std::mutex mutex;
  std::vector<cudaLibrary_t> libraries;
};

/// Loaded once for all GPUs; the driver builds it for each on first launch.
struct LoadedKernel : Resident {
  ~LoadedKernel() override {
    std::lock_guard lock(Retired::get().mutex);
    if (library)
      Retired::get().libraries.push_back(library);
  }
  cudaLibrary_t library = nullptr;
  cudaKernel_t function = nullptr;
};
} // namespace

void gpu::unloadRetiredKernels(size_t atLeast) {
  Retired &retired = Retired::get();
  std::lock_guard lock(retired.mutex);
  if (retired.libraries.size() < atLeast)
    return;
  // Launches may still be queued.
  check(cudaDeviceSynchronize(), "work on the GPU");
  for (cudaLibrary_t library : std::exchange(retired.libraries, {}))
    ignore(cudaLibraryUnload(library));
}

static dim3 toDim3(const std::array<int64_t, 3> &sizes, const char *kernel) {
  for (int64_t size : sizes)
    if (size < 0 || size > INT32_MAX)
      refuse("cannot launch ", kernel, " with a size of ", size);
  return {static_cast<unsigned>(sizes[0]), static_cast<unsigned>(sizes[1]),
          static_cast<unsigned>(sizes[2])};
}

void CudaDevice::launch(const SgpuKernel &kernel, const LaunchShape &shape,
                        void **parameters) {
  launchKernel(stream, kernel, shape, {}, parameters);
}

void gpu::launchKernel(cudaStream_t stream, const SgpuKernel &kernel,
                       const LaunchShape &shape, const LaunchOptions &options,
                       void **parameters) {
  dim3 grid = toDim3(shape.grid, kernel.name);
  dim3 block = toDim3(shape.block, kernel.name);
  if (grid.x == 0 || grid.y == 0 || grid.z == 0)
    return;
  auto &loaded = getResident<LoadedKernel>(kernel.resident, [&] {
    if (Capture(stream).eager)
      unloadRetiredKernels(256);
    auto fresh = std::make_unique<LoadedKernel>();
    std::string ptx = compileDeferred(kernel);
    check(cudaLibraryLoadData(&fresh->library,
                              ptx.empty() ? kernel.image : ptx.c_str(), nullptr,
                              nullptr, 0, nullptr, nullptr, 0),
          "loading a kernel");
    check(cudaLibraryGetKernel(&fresh->function, fresh->library, kernel.name),
          "loading a kernel");
    return fresh;
  });
  constexpr int32_t sharedBytesByDefault = 48 * 1024;
  if (shape.sharedBytes > sharedBytesByDefault)
    check(cudaFuncSetAttribute(loaded.function,
                               cudaFuncAttributeMaxDynamicSharedMemorySize,
                               shape.sharedBytes),
          "reserving shared memory");
  std::array<cudaLaunchAttribute, 2> attributes{};
  cudaLaunchConfig_t config = {grid,
                               block,
                               static_cast<size_t>(shape.sharedBytes),
                               stream,
                               attributes.data(),
                               0};
  auto add = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue & {
    attributes[config.numAttrs].id = id;
    return attributes[config.numAttrs++].val;
  };
  if (dim3 size = toDim3(options.cluster, kernel.name);
      size.x * size.y * size.z > 1)
    add(cudaLaunchAttributeClusterDimension).clusterDim = {size.x, size.y,
                                                           size.z};
  if (options.startsEarly)
    add(cudaLaunchAttributeProgrammaticStreamSerialization)
        .programmaticStreamSerializationAllowed = 1;
  check(cudaLaunchKernelExC(&config, loaded.function, parameters),
        "launching a kernel");
}
