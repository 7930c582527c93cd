//===- XlaHandlers.cpp - XLA's way into our programs ----------------------===//
//
// A custom call names its job by a key. An executable finds that once, as it is
// built, and then shares the job for as long as it can run.
//
//===----------------------------------------------------------------------===//

#include "Context.h"
#include "XlaJob.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <cstring>

using namespace sgpu::xla;
namespace nb = nanobind;

namespace {
using SharedJob = std::shared_ptr<const Job>;

struct Registry {
  static Registry &get() {
    static auto *registry = new Registry;
    return *registry;
  }

  std::mutex mutex;
  std::map<std::string, SharedJob> jobs;
  /// Each backend of JAX has an XLA of its own, which numbers our state's type.
  std::map<const Api *, int64_t> types;
};

/// Keeps a job in the registry.
class Listing {
public:
  Listing(std::string given, Job job) : key(std::move(given)) {
    std::lock_guard lock(Registry::get().mutex);
    Registry::get().jobs[key] = std::make_shared<const Job>(std::move(job));
  }
  Listing(const Listing &) = delete;
  ~Listing() {
    // A job's end may wait for a device.
    SharedJob last;
    std::lock_guard lock(Registry::get().mutex);
    last = std::move(Registry::get().jobs.extract(key).mapped());
  }

private:
  std::string key;
};

Error *fail(const Frame &frame, int32_t code, const std::string &message) {
  std::string whole = "sparse_gpu: " + message;
  ErrorRequest request = {{}, whole.c_str(), code};
  return frame.api->createError(&request);
}

Error *describe(const Frame &frame, Metadata &metadata, bool makesState) {
  static const TypeInfo info = {
      {}, [](void *it) { delete static_cast<SharedJob *>(it); }};
  const char *name = "sparse_gpu.job";
  std::lock_guard lock(Registry::get().mutex);
  int64_t &type = Registry::get().types[frame.api];
  TypeRequest request = {{}, {name, std::strlen(name)}, &type, &info};
  Error *error = type == 0 ? frame.api->registerType(&request) : nullptr;
  metadata.version = {{}, majorVersion, minorVersion};
  metadata.traits = 0;
  metadata.stateType = makesState ? type : 0;
  return error;
}

int64_t getStateType(const Frame &frame) {
  std::lock_guard lock(Registry::get().mutex);
  return Registry::get().types[frame.api];
}

Error *instantiate(const Frame &frame) {
  int64_t type = getStateType(frame);
  const Text &key = *frame.attributes.all[0];
  std::unique_lock lock(Registry::get().mutex);
  auto found = Registry::get().jobs.find({key.data, key.size});
  if (found == Registry::get().jobs.end())
    return fail(
        frame, invalidArgument,
        "this computation was traced in another process; trace it again here");
  StateRequest request = {
      {}, frame.context, instantiating, &type, new SharedJob(found->second)};
  lock.unlock();
  return frame.api->setState(&request);
}

template <SgpuDevice Kind>
Error *execute(const Frame &frame) {
  int64_t type = getStateType(frame);
  StateRequest job = {{}, frame.context, instantiating, &type, nullptr};
  Question<void *> stream = {{}, frame.context, nullptr};
  Question<int32_t> ordinal = {{}, frame.context, 0};
  Error *error = frame.api->getState(&job);
  if (!error && Kind == SGPU_DEVICE_CUDA)
    error = frame.api->getStream(&stream);
  if (!error && Kind == SGPU_DEVICE_CUDA)
    error = frame.api->getOrdinal(&ordinal);
  if (error)
    return error;

  std::vector<const Buffer *> buffers;
  for (const Buffers &some : {frame.arguments, frame.results})
    buffers.insert(buffers.end(), some.all, some.all + some.count);
  Place &place = Place::get(Kind, ordinal.answer);
  std::lock_guard lock(place.mutex);
  sgpuContextFollowStream(place.context, stream.answer);
  (*static_cast<SharedJob *>(job.state))->run(place, std::move(buffers));
  sgpuContextLeaveStream(place.context);
  SgpuStatus status = sgpuContextStatus(place.context);
  if (status == SGPU_SUCCESS)
    return nullptr;
  error = fail(frame,
               status == SGPU_INVALID_ARGUMENT ? invalidArgument
               : status == SGPU_OUT_OF_MEMORY  ? resourceExhausted
                                               : internalError,
               sgpuContextMessage(place.context));
  sgpuContextClearError(place.context);
  return error;
}

template <Error *(*Stage)(const Frame &)>
Error *handle(const Frame *frame) noexcept {
  const auto *extension = static_cast<const Extension *>(frame->head.extension);
  if (extension && extension->type == metadataExtension)
    return describe(*frame, *extension->metadata, Stage == instantiate);
  return Stage(*frame);
}

template <Error *(*Stage)(const Frame &)>
nb::capsule wrap() {
  void *address = reinterpret_cast<void *>(&handle<Stage>);
  return nb::capsule(address);
}

using SharedPattern = std::shared_ptr<Pattern>;
/// The format, the types of the indices and the values, rows, columns, entries,
/// and the buffer with the values.
using Form = std::tuple<int, int, int, int64_t, int64_t, int64_t, size_t>;

void list(Listing *self, const std::string &key,
          const sgpu::python::Program &program, const std::optional<Form> &form,
          const std::optional<SharedPattern> &prepared) {
  Job job = {program.raw, {}, prepared.value_or(nullptr), 0};
  if (form) {
    auto [format, index, element, rows, cols, nnz, values] = *form;
    SgpuIndices indices = {nullptr, static_cast<SgpuType>(index), 1, 0};
    job.form = {{static_cast<SgpuFormat>(format), indices.type, 1, 1},
                static_cast<SgpuType>(element),
                0,
                rows,
                cols,
                nnz,
                indices,
                indices,
                nullptr,
                0,
                1,
                0};
    job.values = values;
  }
  new (self) Listing(key, std::move(job));
}
} // namespace

void sgpu::python::bindXla(nb::module_ &module) {
  nb::class_<SharedPattern>(module, "XlaPattern", nb::is_weak_referenceable())
      .def("__init__",
           [](SharedPattern *self, const nb::bytes &outer,
              const nb::bytes &inner) {
             new (self) SharedPattern(std::make_shared<Pattern>(
                 std::string(outer.c_str(), outer.size()),
                 std::string(inner.c_str(), inner.size())));
           })
      .def("copy_indices", [](const SharedPattern &self) {
        auto &[outer, inner] = self->indices;
        return std::pair(nb::bytes(outer.data(), outer.size()),
                         nb::bytes(inner.data(), inner.size()));
      });
  nb::class_<Listing>(module, "XlaJob", nb::is_weak_referenceable())
      .def("__init__", list, nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg().none());
  module.def("get_xla_handlers", [](bool onGpu) {
    return std::pair(wrap<instantiate>(),
                     onGpu ? wrap<execute<SGPU_DEVICE_CUDA>>()
                           : wrap<execute<SGPU_DEVICE_HOST>>());
  });
  module.def("explain_xla", [](bool onGpu, bool explains) {
    Place &place = Place::get(onGpu ? SGPU_DEVICE_CUDA : SGPU_DEVICE_HOST, 0);
    std::lock_guard lock(place.mutex);
    sgpuContextExchangeFlags(place.context,
                             explains ? SGPU_CONTEXT_EXPLAIN : 0);
    return toText(sgpuContextTakeNotes(place.context));
  });
}
