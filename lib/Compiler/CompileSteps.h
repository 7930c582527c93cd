//===- CompileSteps.h - From a program's source to an object ----*- C++ -*-===//
//
// A step on MLIR that fails, or gives null, has said why in a diagnostic.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "sparse-gpu/Compiler/Compiler.h"
#include "sparse-gpu/Pipelines/Pipelines.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::sparse_gpu {

/// Parses and verifies a file, which becomes the main one of `sources`.
OwningOpRef<ModuleOp> parseProgram(llvm::MemoryBufferRef file,
                                   llvm::SourceMgr &sources,
                                   MLIRContext &context);

/// Leaves only the named functions public, or without names those that are.
/// Only a function that nothing calls has its arguments and results on the
/// device, so any calls of them go to copies.
FailureOr<SmallVector<func::FuncOp>> chooseEntries(ModuleOp module,
                                                   ArrayRef<std::string> names);

/// Runs the pipeline. Halfway, `describe` sees a bufferized copy of the module.
std::unique_ptr<llvm::Module>
lowerProgram(ModuleOp module, const PipelineOptions &options,
             llvm::LLVMContext &llvmContext,
             function_ref<LogicalResult(ModuleOp)> describe,
             StageObserver observe = {});

/// The PTX of a kernel that `--sparse-gpu-generate` has deferred, or nothing.
std::string compileKernel(MLIRContext &context, StringRef image,
                          const PipelineOptions &options);
/// Lets the runtime launch such kernels.
void offerKernelCompiler();

/// A copy to analyse, with helpers inlined unless that makes it much larger.
/// Their calls then no longer seem to share their arguments.
OwningOpRef<ModuleOp> cloneInlined(ModuleOp module);

/// Fails if a value of a bufferized function cannot cross to a caller. The user
/// wrote the function's type as `written`.
LogicalResult checkEntryType(func::FuncOp function, FunctionType written);

/// Fails if C would pass a value of a function with no body in another way than
/// the program does.
LogicalResult checkExternalTypes(ModuleOp module);

/// The JSON that describes an entry function, after `checkEntryType`.
FailureOr<std::string> describeSignature(func::FuncOp function,
                                         FunctionType written);

/// An object file of the module, for this processor or for any of its kind. It
/// exports only what `addExports` adds, and has renamed all else by then.
llvm::Expected<std::string>
emitMachineCode(llvm::Module &module, bool forThisProcessor,
                function_ref<llvm::Error()> addExports);

/// Has every loop call sgpuPollInterrupt now and then, and return if it fails.
void addInterruptPolls(llvm::Module &module);

/// Fills in the artifact's object and word counts, for LoadedProgram.
llvm::Error emitObject(llvm::Module &module, StringRef entry,
                       Artifact &artifact);

/// Gives a program what `vector.print` and the runner's `printMemref` need.
llvm::Error definePrintFunctions(llvm::orc::LLJIT &linker);

} // namespace mlir::sparse_gpu
