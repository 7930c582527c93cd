//===- XlaJob.h - A program that XLA calls on its buffers -------*- C++ -*-===//
//
// XLA's threads run and destroy these, and never take the GIL.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "XlaAbi.h"
#include "sparse-gpu-c/Compiler.h"
#include "sparse-gpu-rt/Interop.h"

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace sgpu::xla {

/// The context of one device, with which XLA's threads take turns.
struct Place {
  static Place &get(SgpuDevice kind, int32_t ordinal);

  std::mutex mutex;
  SgpuContext *context;
};

/// Prepared indices. A device gets its copy on first use, which keeps the
/// plans.
class Pattern {
public:
  Pattern(std::string outer, std::string inner)
      : indices{std::move(outer), std::move(inner)} {}
  ~Pattern();

  /// The place must be locked. After a failure it gives null.
  SgpuSpMat *findOn(Place &place, SgpuSparse form);

  const std::array<std::string, 2> indices;

private:
  struct Copy {
    void release(SgpuContext *context);

    std::array<void *, 2> arrays{};
    SgpuSpMat *matrix = nullptr;
  };
  std::mutex mutex;
  std::map<Place *, Copy> copies;
};

/// The buffers are XLA's arguments and then its results. The program takes any
/// matrix first, and then a memref for each buffer that is no part of that.
struct Job {
  /// Leaves a failure in the place's context.
  void run(Place &place, std::vector<const Buffer *> buffers) const;

  std::shared_ptr<SgpuProgram> program;
  /// A matrix without its arrays. Unless they are prepared, its indices are the
  /// first two buffers.
  std::optional<SgpuSparse> form;
  std::shared_ptr<Pattern> prepared;
  /// The buffer with its values.
  size_t values;
};

} // namespace sgpu::xla
