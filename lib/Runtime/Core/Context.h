//===- Context.h - The caller's device, status and call ---------*- C++ -*-===//

#pragma once

#include "Device.h"
#include "Mutex.h"

#include <unordered_map>
#include <vector>

namespace sgpu {
class Located;

/// Frees what is left of a destroyed descriptor.
struct Grave {
  void operator()(Located *dead) const;
};

/// The loop of a `replay` op, while it runs.
class Replay {
public:
  virtual ~Replay() = default;
  /// Whether the program is to run the body once more.
  virtual bool next() = 0;
  /// Whether a failure in the body only keeps it from being recorded.
  virtual bool survives(const char *) noexcept { return false; }
};
} // namespace sgpu

struct SgpuCall {
  using Destroy = void (*)(sgpu::Device &, void *);

  SgpuContext *context;
  /// The call's results may outlive the context.
  std::shared_ptr<sgpu::Device> device;
  /// The call that was running on this thread before.
  SgpuCall *outer;
  std::unordered_map<void *, Destroy> owned;
  /// The descriptors that it destroyed last keep their addresses, so that a use
  /// of one is an error.
  std::vector<std::unique_ptr<sgpu::Located, sgpu::Grave>> graves;
  size_t destroyed = 0;
};

struct SgpuContext {
  /// Null where the device is missing; the status then never clears.
  std::shared_ptr<sgpu::Device> device;
  SgpuStatus status = SGPU_SUCCESS;
  std::string message;
  /// Whether the message starts with a source location.
  bool located = false;
  /// Whether nobody will read the status.
  bool unattended = false;
  std::string takenNotes;
  SgpuCall *call = nullptr;
  /// The buffers of `sgpuScratchAlloc`, oldest first.
  std::vector<sgpu::Buffer> scratch;
  std::unique_ptr<sgpu::Replay> replay;
  /// That of the process in which the call began.
  uint32_t generation = 0;

  /// The running call. One that a fork has left behind does not count.
  SgpuCall *getCall() const {
    return generation == sgpu::getGeneration() ? call : nullptr;
  }

  /// Keeps the exception in flight, unless an earlier failure is kept.
  void keepFailure() noexcept;

  /// Gives a new resource to the running call, if there is one.
  void adopt(void *resource, SgpuCall::Destroy destroy);
  /// Refuses to let a running call change what it did not create.
  void checkOwned(void *resource, const char *action) const;
  /// Takes a resource that is about to be freed from the running call.
  void disown(void *resource, const char *action);
  void destroy(sgpu::Located *descriptor, const char *action);

  template <typename T>
  T *adopt(std::unique_ptr<T> object) {
    T *pointer = object.release();
    adopt(pointer,
          [](sgpu::Device &, void *dead) { delete static_cast<T *>(dead); });
    return pointer;
  }
};

namespace sgpu {

/// Runs `body` on the device, even after a failure, and keeps what it throws.
template <typename Body>
SgpuStatus guardRelease(SgpuContext *context, Body body) noexcept {
  if (!context)
    return SGPU_INVALID_ARGUMENT;
  if (!context->device)
    return context->status;
  try {
    DeviceScope scope(*context->device);
    scope.require();
    body(*context->device);
  } catch (...) {
    context->keepFailure();
  }
  return context->status;
}

/// The same, but skipped after a failure.
template <typename Body>
SgpuStatus guard(SgpuContext *context, Body body) noexcept {
  if (context && context->status != SGPU_SUCCESS)
    return context->status;
  return guardRelease(context, body);
}

/// The same for a body that makes no CUDA call, and so need not select the GPU.
template <typename Body>
SgpuStatus guardOnHost(SgpuContext *context, Body body) noexcept {
  if (!context)
    return SGPU_INVALID_ARGUMENT;
  try {
    if (context->status == SGPU_SUCCESS)
      body(*context->device);
  } catch (...) {
    context->keepFailure();
  }
  return context->status;
}

/// Gives the caller the handle that `make(device)` returns as a unique_ptr.
template <bool OnHost = false, typename T, typename Make>
SgpuStatus createHandle(SgpuContext *context, T **result, Make make) noexcept {
  auto body = [&](Device &device) {
    T *&out = deref(result, "the result");
    out = context->adopt(make(device));
  };
  return OnHost ? guardOnHost(context, body) : guard(context, body);
}

template <typename T>
SgpuStatus destroyDescriptor(SgpuContext *context, T *descriptor) noexcept {
  if (!context) {
    delete descriptor;
    return SGPU_SUCCESS;
  }
  return guardRelease(context, [&](Device &) {
    if (descriptor)
      context->destroy(descriptor, "destroys a descriptor");
  });
}

} // namespace sgpu
