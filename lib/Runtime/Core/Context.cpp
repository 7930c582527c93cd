//===- Context.cpp - The caller's device, status and call -----------------===//

#include "Context.h"
#include "Interrupts.h"
#include "sparse-gpu-rt/Interop.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

using namespace sgpu;

static thread_local SgpuCall *currentCall = nullptr;
static std::atomic<bool> exiting = false;

void SgpuContext::keepFailure() noexcept {
  if (status != SGPU_SUCCESS)
    return;
  try {
    try {
      throw;
    } catch (const Failure &failure) {
      if (replay && replay->survives(failure.what()))
        return;
      status = failure.status;
      message = failure.what();
    } catch (const Interrupted &) {
      status = SGPU_UNAVAILABLE;
      message = "interrupted";
    }
  } catch (...) {
    // All else comes from the standard containers. This fits a short string.
    status = SGPU_OUT_OF_MEMORY;
    message = "out of memory";
  }
  replay.reset();
}

void SgpuContext::adopt(void *resource, SgpuCall::Destroy destroy) {
  if (!getCall())
    return;
  try {
    call->owned.emplace(resource, destroy);
  } catch (...) {
    destroy(*device, resource);
    throw;
  }
}

void SgpuContext::checkOwned(void *resource, const char *action) const {
  if (getCall() && !call->owned.count(resource))
    refuse("the program ", action,
           " that its caller owns, or that is already gone");
}

void SgpuContext::disown(void *resource, const char *action) {
  checkOwned(resource, action);
  if (getCall())
    call->owned.erase(resource);
}

SgpuContext *sgpuContextCreate(SgpuDevice device, int32_t ordinal,
                               uint32_t flags) {
  [[maybe_unused]] static int watching = std::atexit([] { exiting = true; });
  auto *context = new (std::nothrow) SgpuContext;
  if (!context)
    return nullptr;
  try {
    if (device != SGPU_DEVICE_HOST && device != SGPU_DEVICE_CUDA)
      refuse("unknown device ", device);
    context->device = device == SGPU_DEVICE_CUDA ? createCudaDevice(ordinal)
                                                 : createHostDevice();
    context->device->flags = flags;
  } catch (...) {
    context->keepFailure();
  }
  return context;
}

void sgpuContextDestroy(SgpuContext *context) {
  // Buffers keep the device alive, perhaps longer than the caller's stream.
  guardRelease(context, [](Device &device) { device.synchronize(); });
  guardRelease(context, [](Device &device) { device.setStream(nullptr); });
  delete context;
}

SgpuStatus sgpuContextSetStream(SgpuContext *context, void *stream) {
  return guard(context, [&](Device &device) { device.setStream(stream); });
}

SgpuStatus sgpuContextStatus(SgpuContext *context) {
  return context ? context->status : SGPU_INVALID_ARGUMENT;
}

const char *sgpuContextMessage(SgpuContext *context) {
  return context ? context->message.c_str() : "the context is null";
}

void sgpuContextClearError(SgpuContext *context) {
  if (!context || !context->device)
    return;
  context->status = SGPU_SUCCESS;
  context->message.clear();
  context->located = false;
}

const char *sgpuContextDeviceName(SgpuContext *context) {
  return context && context->device ? context->device->name.c_str() : "";
}

int32_t sgpuContextComputeCapability(SgpuContext *context) {
  return context && context->device ? context->device->computeCapability : 0;
}

const char *sgpuContextTakeNotes(SgpuContext *context) {
  if (!context || !context->device)
    return "";
  context->takenNotes = std::exchange(context->device->notes, {});
  return context->takenNotes.c_str();
}

SgpuStatus sgpuSynchronize(SgpuContext *context) {
  return guard(context, [](Device &device) { device.synchronize(); });
}

SgpuStatus sgpuCallBegin(SgpuContext *context, SgpuCall **result) {
  return guardOnHost(context, [&](Device &) {
    if (context->getCall())
      refuse("the context is already running a call");
    SgpuCall *&call = deref(result, "the result");
    call = new SgpuCall{context, context->device, currentCall, {}, {}};
    context->call = currentCall = call;
    context->generation = getGeneration();
  });
}

SgpuStatus sgpuCallEnd(SgpuCall *call) {
  currentCall = call->outer;
  call->context->call = nullptr;
  call->context->scratch.clear();
  return call->context->status;
}

void sgpuCallRelease(SgpuCall *call) {
  if (!call)
    return;
  // Releasing leaves the context's status alone, so any thread may do it.
  if (!call->owned.empty()) {
    DeviceScope scope(*call->device);
    for (auto [resource, destroy] : call->owned)
      destroy(*call->device, resource);
  }
  delete call;
}

SgpuStatus sgpuPollInterrupt() {
  if (!currentCall)
    return SGPU_SUCCESS;
  return guardOnHost(currentCall->context, [](Device &) { pollInterrupt(); });
}

SgpuContext *sgpuCurrentContext(SgpuDevice device) {
  if (currentCall) {
    SgpuContext *context = currentCall->context;
    if (context->device->kind != device)
      guard(context, [](Device &actual) {
        refuse("the program was not compiled for ", actual.name);
      });
    return context;
  }
  // These are never destroyed: at exit, CUDA may have gone before them.
  static thread_local std::array<SgpuContext *, 2> own = {};
  SgpuContext *&context = own[device == SGPU_DEVICE_CUDA];
  if (!context) {
    context = sgpuContextCreate(device, -1, 0);
    if (context)
      context->unattended = true;
  }
  return context;
}

void sgpuReportFailure(SgpuContext *context, const char *location) {
  if (!context || context->unattended) {
    std::fprintf(stderr, "%s: error: %s\n", location,
                 context ? context->message.c_str() : "out of memory");
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
  if (std::exchange(context->located, true))
    return;
  guardRelease(context, [&](Device &) {
    context->message = concat(location, ": ", context->message);
  });
}

SgpuStatus sgpuRequire(SgpuContext *context, int32_t holds, const char *message,
                       int64_t first, int64_t second) {
  if (holds && context)
    return context->status;
  return guard(context, [&](Device &) {
    std::string text;
    for (std::string_view rest = message; !rest.empty();) {
      std::string_view field = rest.substr(0, 3);
      if (field == "{0}" || field == "{1}") {
        text += std::to_string(field == "{0}" ? first : second);
        rest.remove_prefix(field.size());
      } else {
        text += rest[0];
        rest.remove_prefix(rest.substr(0, 2) == "{{" ? 2 : 1);
      }
    }
    refuse(text);
  });
}

void sgpuResidentRelease(void **resident) {
  // At exit, a linked program's destructor runs after CUDA's libraries have
  // shut down.
  if (!exiting)
    delete static_cast<Resident *>(std::exchange(*resident, nullptr));
}
