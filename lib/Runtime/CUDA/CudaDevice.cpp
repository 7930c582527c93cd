//===- CudaDevice.cpp - A GPU as one context sees it ----------------------===//

#include "CudaDevice.h"
#include "Cusparse.h"
#include "Launch.h"
#include "Runtime/Core/Interrupts.h"

using namespace sgpu;
using namespace sgpu::gpu;

CudaDevice::CudaDevice(int32_t number, void *primary)
    : handles(takeHandles(number)), order(stream, *handles), primary(primary),
      gpuMemory(*this, number, order, *handles) {
  kind = SGPU_DEVICE_CUDA;
  ordinal = number;
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "querying the GPU");
  name = properties.name;
  computeCapability = 10 * properties.major + properties.minor;
  gpu = {properties.multiProcessorCount,
         static_cast<int64_t>(properties.totalGlobalMem),
         static_cast<int64_t>(properties.sharedMemPerBlockOptin)};
  if (computeCapability < 80)
    fail(SGPU_UNAVAILABLE, name, " is sm_", computeCapability,
         ", but sparse-gpu needs sm_80 or later");
}

cusparseContext *CudaDevice::cusparse() {
  cusparseContext *&handle = handles->cusparse;
  if (!handle)
    Cusparse::get().Create(&handle);
  Cusparse::get().SetStream(handle, stream);
  return handle;
}

uint64_t CudaDevice::getCapture() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  check(cudaStreamGetCaptureInfo(stream, &status, &id), "querying the stream");
  return status == cudaStreamCaptureStatusNone ? 0 : id + 1;
}

void CudaDevice::runBesideCapture(const std::function<void()> &work) {
  struct Detour {
    ~Detour() {
      ignore(cudaStreamSynchronize(device.stream));
      device.gpuMemory.isBesideCapture = false;
      device.order.endDetour();
    }
    CudaDevice &device;
  };
  check(cudaStreamWaitEvent(handles->aside, handles->mark),
        "ordering two streams");
  order.beginDetour(handles->aside);
  Detour detour{*this};
  gpuMemory.isBesideCapture = true;
  work();
}

void CudaDevice::refuseCapture() const {
  if (isCapturing())
    refuse("a call that analyses a matrix cannot be captured in a CUDA graph; "
           "spmm, spmv, sddmm and spgemm_numeric can, after one call outside "
           "the capture");
}

bool CudaDevice::keepForGraph(SgpuOwner owner) {
  Capture capture(stream);
  if (capture.graph)
    retainInGraph(capture, owner);
  return capture.graph != nullptr;
}

/// Waits until `hasEnded(isSlow)`. A short wait spins, as the driver's own
/// would.
static void spinUntil(const std::function<bool(bool)> &hasEnded) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
  for (bool isSlow = false; !hasEnded(isSlow);) {
    isSlow = Clock::now() - start > std::chrono::milliseconds(100);
    if (!isSlow)
      continue;
    pollInterrupt();
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

void gpu::spinForReport(cudaStream_t any,
                        const std::function<bool()> &hasArrived) {
  spinUntil([&](bool isSlow) {
    // A kernel that has faulted reports nothing, but fails every stream.
    if (cudaError_t error = isSlow ? cudaStreamQuery(any) : cudaSuccess)
      error == cudaErrorNotReady ? ignore(error)
                                 : check(error, "work on the GPU");
    return hasArrived();
  });
}

void CudaDevice::synchronize() {
  if (isCapturing())
    return;
  cudaStream_t end = order.getEnd();
  if (isInterruptible())
    spinUntil([&](bool) {
      bool isBusy = cudaStreamQuery(end) == cudaErrorNotReady;
      ignore(isBusy ? cudaErrorNotReady : cudaSuccess);
      return !isBusy;
    });
  check(cudaStreamSynchronize(end), "work on the GPU");
  reportLateFaults();
}

void CudaDevice::trim() {
  if (isCapturing())
    return;
  dropScratch();
  gpuMemory.catchUp();
  synchronize();
  unloadRetiredKernels(1);
  gpuMemory.trim();
}

Scratch CudaDevice::scratch(Scratch::Use use, int64_t bytes) {
  // Beside work on more than this, an allocation takes no time. A graph's
  // replays are not in the context's order, and so cannot share.
  constexpr int64_t mostKept = 32 << 20;
  if (bytes > mostKept || isCapturing())
    return Device::scratch(use, bytes);
  auto &[memory, size] = keptScratch[use];
  if (!memory || size < bytes) {
    int64_t grown = std::clamp(2 * size, std::max<int64_t>(bytes, 1), mostKept);
    if (memory)
      release(std::exchange(memory, nullptr));
    memory = gpuMemory.takeFromPool(grown, stream, /*mayReclaim=*/true);
    size = grown;
  }
  return {memory, {}};
}

void CudaDevice::dropScratch() noexcept {
  for (auto [memory, size] : std::exchange(keptScratch, {}))
    if (memory)
      release(memory);
}

void *CudaDevice::allocate(int64_t bytes) {
  return gpuMemory.allocate(bytes, stream);
}

void CudaDevice::release(void *memory) noexcept {
  DeviceScope scope(*this);
  gpuMemory.release(memory);
}

static bool isOnDevice(const void *memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "querying a pointer");
  return attributes.type == cudaMemoryTypeDevice;
}

void CudaDevice::copy2D(void *to, int64_t toPitch, const void *from,
                        int64_t fromPitch, int64_t bytes, int64_t count) {
  bool waits = !isOnDevice(to) || !isOnDevice(from);
  if (waits && isRehearsing && isCapturing())
    refuse("a copy reaches the host");
  // A copy of pageable memory would wait in the driver, past any interrupt.
  if (waits && isInterruptible())
    synchronize();
  check(count == 1 ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream)
                   : cudaMemcpy2DAsync(to, toPitch, from, fromPitch, bytes,
                                       count, cudaMemcpyDefault, stream),
        "copying");
  if (waits)
    synchronize();
}

std::shared_ptr<Device> sgpu::createCudaDevice(int32_t ordinal) {
  int count = 0;
  if (cudaError_t error = cudaGetDeviceCount(&count))
    fail(SGPU_UNAVAILABLE, "no CUDA device: ",
         error == cudaErrorInsufficientDriver
             ? "there is no NVIDIA driver, or it is older than CUDA 13"
             : cudaGetErrorString(error));
  if (ordinal < 0)
    ordinal = sgpuCurrentOrdinal();
  if (ordinal >= count)
    fail(SGPU_UNAVAILABLE, "no CUDA device ", ordinal, ": there are ", count);
  struct Scope {
    ~Scope() { leaveContext(primary, previous); }
    void *primary;
    Device::ThreadState previous = enterContext(primary);
  } scope{getPrimaryContext(ordinal)};
  return std::make_shared<CudaDevice>(ordinal, scope.primary);
}
