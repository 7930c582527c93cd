//===- Pipelines.h - From sparse_gpu to the LLVM dialect --------*- C++ -*-===//

#ifndef SPARSE_GPU_PIPELINES_PIPELINES_H
#define SPARSE_GPU_PIPELINES_PIPELINES_H

#include "mlir/Pass/PassOptions.h"
#include "sparse-gpu/Options.h"

namespace mlir::sparse_gpu {

enum class BinaryFormat : uint8_t { PTX, Cubin };

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<Device> device{*this, "device",
                        llvm::cl::desc("Where the program runs"),
                        llvm::cl::init(Device::CUDA), getDeviceValues()};
  Option<Chip> chip{*this, "chip",
                    llvm::cl::desc("The GPU that kernels are compiled for"),
                    llvm::cl::init(Chip::SM80), getChipValues()};
  Option<Backend> backend{*this, "backend",
                          llvm::cl::desc("What runs the products"),
                          llvm::cl::init(Backend::Auto), getBackendValues()};
  Option<Fallback> fallback{
      *this, "fallback",
      llvm::cl::desc("What becomes of a sparse op that has no kernel"),
      llvm::cl::init(Fallback::Warn), getFallbackValues()};
  Option<BinaryFormat> format{
      *this, "format", llvm::cl::desc("How kernels are stored"),
      llvm::cl::init(BinaryFormat::PTX),
      llvm::cl::values(
          clEnumValN(BinaryFormat::PTX, "ptx", "Text, which the driver builds"),
          clEnumValN(BinaryFormat::Cubin, "cubin",
                     "Machine code; needs the CUDA toolkit"))};
  Option<bool> validate{*this, "validate",
                        llvm::cl::desc("Check index arrays before every use"),
                        llvm::cl::init(false)};
  Option<bool> prune{
      *this, "prune",
      llvm::cl::desc("Prune a dense tensor that is converted to 2:4"),
      llvm::cl::init(false)};
  Option<bool> explain{*this, "explain",
                       llvm::cl::desc("Give a remark for each choice"),
                       llvm::cl::init(false)};
  /// The `defer` of `--sparse-gpu-generate`, for a program of this process.
  bool defer = false;
};

/// `fallback` and `prune` are about tensors, and have no effect here.
// NOLINTNEXTLINE(misc-multiple-inheritance): MLIR's base is a virtual one.
struct PartialPipelineOptions : PipelineOptions {
  Option<bool> wait{
      *this, "wait",
      llvm::cl::desc("Have the host wait between our ops and other GPU work"),
      llvm::cl::init(true)};
  Option<bool> memory{
      *this, "memory",
      llvm::cl::desc("Also lower gpu.alloc, dealloc, memcpy and memset"),
      llvm::cl::init(false)};
};

/// The first half, after which functions have their final signatures.
void buildPreparationPipeline(OpPassManager &pm,
                              const PipelineOptions &options);
/// The second half.
void buildLoweringPipeline(OpPassManager &pm, const PipelineOptions &options);
/// The part of it that makes binaries of generated kernels.
void buildKernelPipeline(OpPassManager &pm, const PipelineOptions &options);
/// Both halves: `--sparse-gpu-pipeline`.
void buildSparseGPUPipeline(OpPassManager &pm, const PipelineOptions &options);

/// Lowers only `sparse_gpu` ops, which must be on memrefs and descriptors, for
/// another compiler to finish: `--sparse-gpu-partial-pipeline`.
void buildPartialPipeline(OpPassManager &pm,
                          const PartialPipelineOptions &options);

/// Adds the dialects, and their extensions, that the pipeline works with.
void registerDialects(DialectRegistry &registry);
/// Registers our passes and pipelines for the command line.
void registerPassesAndPipelines();

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_PIPELINES_PIPELINES_H
