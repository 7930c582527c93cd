//===- Device.h - Memory, streams and launches ------------------*- C++ -*-===//

#pragma once

#include "Failure.h"
#include "sparse-gpu-rt/Interop.h"
#include "sparse-gpu-rt/detail/rules/ElementTypes.h"

#include <functional>
#include <list>
#include <memory>
#include <utility>

namespace sgpu {

class Device;
namespace gpu {
class CudaDevice;
} // namespace gpu

/// Whether this runtime has the CUDA device. An op calls its CUDA side under
/// `if constexpr (withCuda)`, so that a build without it links.
inline constexpr bool withCuda = SPARSE_GPU_WITH_CUDA;

/// a * b + c, for sizes.
inline int64_t checkedSize(int64_t a, int64_t b, int64_t c = 0) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) ||
      __builtin_add_overflow(result, c, &result))
    refuse("a size of ", a, " times ", b, c ? concat(" plus ", c) : "",
           " is too large to count");
  return result;
}

inline void *advance(void *array, int64_t elements, SgpuType type) {
  return static_cast<char *>(array) + elements * bytesOf(type);
}

/// Device memory, freed in the order of the stream that allocated it.
class Buffer {
public:
  Buffer() = default;
  Buffer(Device &device, int64_t bytes);
  Buffer(Device &device, int64_t count, SgpuType type);

  template <typename T = void>
  T *get() const {
    return static_cast<T *>(memory.get());
  }
  int64_t size() const { return bytes; }

private:
  struct Release {
    std::shared_ptr<Device> device;
    void operator()(void *memory) const;
  };
  std::unique_ptr<void, Release> memory;
  int64_t bytes = 0;
};

/// Memory for the length of one call.
struct Scratch {
  /// A call has one of each.
  enum Use : uint8_t { Values, First, Second, Marks, Partials, Expanded };

  void *memory = nullptr;
  /// Holds the memory, unless the device keeps it for the next call.
  Buffer own;
};

/// The sizes of one launch of a kernel.
struct LaunchShape {
  std::array<int64_t, 3> grid, block;
  int32_t sharedBytes;
};

/// What a program's slot points to, once its kernel or global is on a device.
struct Resident {
  virtual ~Resident() = default;
};

/// A device as one context sees it: with its own stream and library handles.
class Device : public std::enable_shared_from_this<Device> {
public:
  virtual ~Device() = default;

  SgpuDevice kind = SGPU_DEVICE_HOST;
  int32_t ordinal = 0, computeCapability = 0;
  std::string name;
  /// SgpuContextFlags.
  uint32_t flags = 0;
  std::string notes;
  SgpuAllocator allocator{};

  /// Checks that no call has waited for. Each tells whether it has ended, and
  /// throws what it has found.
  std::list<std::function<bool()>> lateChecks;
  void reportLateFaults() {
    lateChecks.remove_if([](const auto &hasEnded) { return hasEnded(); });
  }

  /// This device as a GPU, or null if it is the host.
  virtual gpu::CudaDevice *cuda() { return nullptr; }

  template <typename... Parts>
  void note(const Parts &...parts) {
    if (flags & SGPU_CONTEXT_EXPLAIN)
      notes += concat(parts..., "\n");
  }

  /// What a thread had set before it entered a device.
  struct ThreadState {
    void *driverContext = nullptr;
    int captureMode = 0;
    bool entered = true;
  };
  /// Makes this the thread's GPU, until `leave`.
  virtual ThreadState enter() noexcept { return {}; }
  virtual void leave(const ThreadState &) noexcept {}

  virtual void setStream(void *stream) = 0;
  // These three are as in Interop.h.
  virtual void followStream(void *stream) { setStream(stream); }
  virtual bool leaveStream() { return false; }
  virtual bool keepForGraph(SgpuOwner) { return false; }
  /// Whether its work goes into a CUDA graph.
  bool isCapturing() const { return getCapture() != 0; }
  /// A number that tells that capture from all others, or 0.
  virtual uint64_t getCapture() const { return 0; }
  virtual void synchronize() {}
  virtual void trim() {}

  virtual void *allocate(int64_t bytes) = 0;
  virtual void release(void *memory) noexcept = 0;
  virtual Scratch scratch(Scratch::Use, int64_t bytes) {
    Buffer own(*this, bytes);
    return {own.get(), std::move(own)};
  }
  virtual void copy2D(void *to, int64_t toPitch, const void *from,
                      int64_t fromPitch, int64_t bytes, int64_t count) = 0;
  void copy(void *to, const void *from, int64_t bytes) {
    if (bytes > 0)
      copy2D(to, bytes, from, bytes, bytes, 1);
  }
  virtual void fill(void *memory, int64_t count, const void *value,
                    int64_t valueBytes) = 0;

  virtual void launch(const SgpuKernel &kernel, const LaunchShape &shape,
                      void **parameters) = 0;
};

/// Keeps a device current on the thread.
class DeviceScope {
public:
  explicit DeviceScope(Device &device)
      : device(device), previous(device.enter()) {}
  ~DeviceScope() { device.leave(previous); }
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;

  void require() const {
    if (!previous.entered)
      fail(SGPU_UNAVAILABLE, "cannot select ", device.name,
           ": CUDA has shut down, or this process is a fork of one that used "
           "it, and must be spawned instead");
  }

private:
  Device &device;
  Device::ThreadState previous;
};

/// The object in a program's slot, which `make` creates on first use. Of two
/// threads that both make one, the first wins.
template <typename T, typename Make>
T &getResident(void **slot, Make make) {
  void *current = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
  if (!current) {
    std::unique_ptr<Resident> made = make();
    if (__atomic_compare_exchange_n(slot, &current, made.get(), false,
                                    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
      current = made.release();
  }
  return static_cast<T &>(*static_cast<Resident *>(current));
}

/// Calls `f` with a value of the C++ type of an index type.
template <typename F>
auto withIndexType(SgpuType type, F f) {
  return type == SGPU_I32 ? f(int32_t()) : f(int64_t());
}

std::shared_ptr<Device> createHostDevice();
std::shared_ptr<Device> createCudaDevice(int32_t ordinal);

} // namespace sgpu
