//===- Module.cpp - The module _native: the compiler and the runtime ------===//
//
// Addresses cross as integers. _native.pyi describes the module.
//
//===----------------------------------------------------------------------===//

#include "ArrayLibrary.h"
#include "Context.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace sgpu::python;

namespace {

void createContext(Context *self, int device, int ordinal, unsigned flags,
                   uintptr_t stream) {
  SgpuContext *raw = nullptr;
  Unlocked::run([&] {
    raw = sgpuContextCreate(static_cast<SgpuDevice>(device), ordinal, flags);
  });
  Context context = {SharedContext::create(raw), {pointerTo(stream), {}}};
  context.call([](SgpuContext *) {});
  new (self) Context(std::move(context));
}

void compileProgram(Program *self, const nb::bytes &source,
                    const nb::bytes &filename, const std::string &entry,
                    const std::string &options) {
  auto program = std::make_shared<Program>();
  runAbandonable([=, text = std::string(source.c_str(), source.size()),
                  name = std::string(filename.c_str())] {
    program->raw = {sgpuProgramCompile(text.data(), text.size(), name.c_str(),
                                       entry.c_str(), options.c_str()),
                    sgpuProgramDestroy};
  });
  new (self) Program(std::move(*program));
}

using Stages = std::vector<std::pair<std::string, std::string>>;

Stages listStages(const Program &self) {
  auto stages = std::make_shared<Stages>();
  runAbandonable([self, stages] {
    sgpuProgramVisitStages(
        self.raw.get(),
        [](const char *stage, const char *text, void *list) {
          static_cast<Stages *>(list)->emplace_back(stage, text);
        },
        stages.get());
  });
  return std::move(*stages);
}

/// A digest that may still be on its way.
struct Digest {
  uint64_t wait() {
    if (uint64_t got = 0; !number) {
      context.query(sgpuDigestAwait, raw.get(), &got);
      number = got;
    }
    return *number;
  }

  Context context;
  std::shared_ptr<SgpuDigest> raw;
  std::optional<uint64_t> number;
};

Digest startDigest(const Context &self, uintptr_t data, int64_t bytes) {
  Digest digest = {self, {}, {}};
  self.call([&](SgpuContext *context) {
    SgpuDigest *started = nullptr;
    sgpuDigestStart(context, pointerTo(data), bytes, &started);
    digest.raw = {started, sgpuDigestDestroy};
  });
  return digest;
}

void bindContext(nb::module_ &module) {
  nb::class_<Digest>(module, "Digest").def("wait", &Digest::wait);
  auto property = [](auto get) {
    return [get](const Context &self) { return get(self.shared->raw); };
  };
  nb::class_<Context> context(module, "Context");
  context.def("__init__", createContext)
      .def_prop_ro("name", property(sgpuContextDeviceName))
      .def_prop_ro("compute_capability", property(sgpuContextComputeCapability))
      .def_prop_ro("ordinal", property(sgpuContextOrdinal))
      .def("on",
           [](const Context &self, nb::handle library, int ordinal) {
             return Context{self.shared,
                            ArrayLibrary(library).getStream(self, ordinal)};
           })
      .def("join", [](const Context &self) { self.call([](SgpuContext *) {}); })
      .def("synchronize",
           [](const Context &self) { self.call(sgpuSynchronize); })
      .def("trim", [](const Context &self) { self.call(sgpuTrim); })
      .def("take_notes",
           [](const Context &self) {
             std::string notes;
             self.query([&](SgpuContext *raw) {
               notes = std::exchange(self.shared->notes, {}) +
                       sgpuContextTakeNotes(raw);
             });
             return toText(notes.c_str());
           })
      .def("start_digest", startDigest)
      .def("allocate",
           [](const Context &self, int64_t bytes) {
             return self.own(sgpuFree, sgpuAlloc, bytes);
           })
      .def(
          "copy",
          [](const Context &self, uintptr_t to, uintptr_t from, int64_t bytes) {
            self.call(sgpuCopy, pointerTo(to), bytes, pointerTo(from), bytes,
                      bytes, 1);
          })
      .def("gather", [](const Context &self, uintptr_t to, uintptr_t from,
                        int64_t bytes, int64_t count, int64_t pitch) {
        self.call(sgpuCopy, pointerTo(to), bytes, pointerTo(from), pitch, bytes,
                  count);
      });
  bindDescriptors(module, context);
  bindTwoFour(module, context);
}

} // namespace

NB_MODULE(_native, module) {
  // PyTorch keeps its operators, and so our matrices, past Python's exit.
  nb::set_leak_warnings(false);
  nb::class_<Resource>(module, "Resource")
      .def_prop_ro("address", [](const Resource &self) {
        return addressOf(self.object.get());
      });
  watchProcess();
  module.def("current_ordinal", sgpuCurrentOrdinal);
  bindContext(module);

  auto text = [](const char *(*get)(const SgpuProgram *)) {
    return [get](const Program &self) { return toText(get(self.raw.get())); };
  };
  nb::class_<Program>(module, "Program")
      .def("__init__", compileProgram)
      .def_prop_ro("valid",
                   [](const Program &self) {
                     return sgpuProgramIsValid(self.raw.get()) != 0;
                   })
      .def_prop_ro("diagnostics", text(sgpuProgramDiagnostics))
      .def_prop_ro("remarks", text(sgpuProgramRemarks))
      .def_prop_ro("signature", text(sgpuProgramSignature))
      .def("stages", listStages);
  bindArrayLibrary(module);
  bindLauncher(module);
  bindXla(module);
}
