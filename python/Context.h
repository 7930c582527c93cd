//===- Context.h - The runtime's contexts, as Python holds them -*- C++ -*-===//

#pragma once

#include "Unlocked.h"
#include "sparse-gpu-c/Compiler.h"

#include <cstring>
#include <memory>
#include <mutex>
#include <string>

namespace sgpu::python {

template <typename T = void>
T *pointerTo(uintptr_t address) {
  return reinterpret_cast<T *>(address); // NOLINT(performance-no-int-to-ptr)
}

inline uintptr_t addressOf(const void *pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

/// Messages quote the user's source, which need not be UTF-8.
inline nb::str toText(const char *bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(
      bytes, static_cast<Py_ssize_t>(std::strlen(bytes)), "replace"));
}

/// A cudaStream_t, and where work on it takes its memory.
struct Stream {
  void *handle = nullptr;
  /// A library's `reserve`, or null for the runtime's pool.
  nb::object reserve;
};

/// A context that Python's threads take turns with.
class SharedContext {
public:
  static std::shared_ptr<SharedContext> create(SgpuContext *raw);

  /// Runs `body(context)` without the GIL, and raises its failure.
  template <typename Body>
  void run(Body body) {
    SgpuStatus status = SGPU_SUCCESS;
    std::string message;
    turn.renew();
    Unlocked::run([&] {
      if (!turn.take())
        return;
      std::lock_guard lock(turn, std::adopt_lock);
      body(raw);
      status = sgpuContextStatus(raw);
      if (status == SGPU_SUCCESS)
        return;
      message = sgpuContextMessage(raw);
      sgpuContextClearError(raw);
    });
    if (status != SGPU_SUCCESS)
      raise(status, message);
  }

  /// The same on `stream`, after the context's earlier work on any other.
  template <typename Body>
  void runOn(const Stream &stream, Body body) {
    bool captured = false;
    run([&](SgpuContext *context) {
      if (stream.handle || !onNullStream)
        onNullStream =
            sgpuContextFollowStream(context, stream.handle) == SGPU_SUCCESS &&
            !stream.handle;
      reserve = stream.reserve;
      body(context);
      reserve = {};
      captured = stream.handle && sgpuContextLeaveStream(context);
    });
    lastCaptured() = captured;
  }

  /// Whether this thread's last `runOn` put its work into a graph.
  static bool &lastCaptured() {
    static thread_local bool captured = false;
    return captured;
  }

  /// Keeps `used` for as long as the graph that `stream` is captured into.
  void keepForGraph(const Stream &stream, nb::object used);

  SgpuContext *const raw;
  Turn turn;
  /// Taken from the runtime, but not yet by Python.
  std::string notes;

private:
  explicit SharedContext(SgpuContext *raw) : raw(raw) {}
  [[noreturn]] static void raise(SgpuStatus status, const std::string &message);
  static void *allocate(void *self, int64_t bytes, SgpuOwner *owner);

  bool onNullStream = true;
  /// That of the stream which is being worked on.
  nb::handle reserve;
};

/// Memory, a descriptor or a call's results, released with the last reference.
struct Resource {
  std::shared_ptr<void> object;
};

/// A shared context, and the stream that work through this object goes on.
struct Context {
  /// Calls `function(context, arguments...)` on the stream.
  template <typename Function, typename... Arguments>
  void call(Function function, Arguments... arguments) const {
    shared->runOn(stream,
                  [&](SgpuContext *raw) { function(raw, arguments...); });
  }

  /// The same for a function that enqueues nothing.
  template <typename Function, typename... Arguments>
  void query(Function function, Arguments... arguments) const {
    shared->run([&](SgpuContext *raw) { function(raw, arguments...); });
  }

  /// Calls `create(context, arguments..., &result)`, and owns the result.
  template <typename T, typename Create, typename... Arguments>
  Resource own(SgpuStatus (*destroy)(SgpuContext *, T *), Create create,
               Arguments... arguments) const {
    T *object = nullptr;
    try {
      call(create, arguments..., &object);
    } catch (...) {
      // A callback may have raised although the function went on to its end.
      adopt(object, destroy);
      throw;
    }
    return adopt(object, destroy);
  }

  /// The same for a descriptor, whose creation enqueues nothing.
  template <typename T, typename Create, typename... Arguments>
  Resource describe(SgpuStatus (*destroy)(SgpuContext *, T *), Create create,
                    Arguments... arguments) const {
    T *object = nullptr;
    query(create, arguments..., &object);
    return adopt(object, destroy);
  }

  template <typename T>
  Resource adopt(T *object, SgpuStatus (*destroy)(SgpuContext *, T *)) const {
    return {std::shared_ptr<T>(object, [owner = shared, destroy](T *dead) {
      owner->turn.renew();
      Unlocked::destroy([owner, destroy, dead] {
        owner->turn.runOrLeave([raw = owner->raw, destroy, dead] {
          destroy(raw, dead);
          sgpuContextClearError(raw);
        });
      });
    })};
  }

  std::shared_ptr<SharedContext> shared;
  Stream stream;
};

/// A compiled function.
struct Program {
  std::shared_ptr<SgpuProgram> raw;
};

void bindLauncher(nb::module_ &module);
void bindXla(nb::module_ &module);
void bindDescriptors(nb::module_ &module, nb::class_<Context> &context);
void bindTwoFour(nb::module_ &module, nb::class_<Context> &context);

} // namespace sgpu::python
