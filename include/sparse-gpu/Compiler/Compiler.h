//===- Compiler.h - From source to code that can be called ------*- C++ -*-===//

#ifndef SPARSE_GPU_COMPILER_COMPILER_H
#define SPARSE_GPU_COMPILER_COMPILER_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <optional>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace mlir::sparse_gpu {

struct CompileRequest {
  /// With no entry, the source may be a deferred kernel. Its object is PTX.
  llvm::StringRef source, filename, entry;
  /// Those of --sparse-gpu-pipeline.
  llvm::StringRef options;
};

/// Everything that compiling gives.
struct Artifact {
  /// An object file for this machine; empty if the program was refused.
  std::string object;
  std::string diagnostics, remarks, signature;
  uint64_t argumentWords = 0, resultWords = 0;
  /// An SgpuDevice.
  uint64_t device = 0;
};

/// Is given the name of each stage of a compilation, and the program's text
/// there; see sgpuProgramVisitStages.
using StageObserver =
    llvm::function_ref<void(llvm::StringRef stage, llvm::StringRef text)>;

Artifact compile(const CompileRequest &request, StageObserver observe = {});

/// The same, through the cache on disk.
Artifact compileCached(const CompileRequest &request);

/// An artifact's object file, linked into this process.
class LoadedProgram {
public:
  static llvm::Expected<std::unique_ptr<LoadedProgram>>
  load(llvm::StringRef object);
  ~LoadedProgram();

  void call(const uint64_t *arguments, uint64_t *results) const {
    entry(arguments, results);
  }

private:
  LoadedProgram();

  std::unique_ptr<llvm::orc::LLJIT> jit;
  void (*entry)(const uint64_t *, uint64_t *) = nullptr;
  void (*finalize)() = nullptr;
};

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_COMPILER_COMPILER_H
