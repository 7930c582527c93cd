//===- AheadOfTime.cpp - An object file and its C header ------------------===//

#include "sparse-gpu/Compiler/AheadOfTime.h"

#include "CFunction.h"
#include "CompileSteps.h"

#include "sparse-gpu/Analysis/BufferUses.h"
#include "llvm/IR/Verifier.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static llvm::Error addExports(llvm::Module &module,
                              ArrayRef<llvm::Function *> entries,
                              ArrayRef<CFunction> functions, Device device) {
  for (auto [function, entry] : llvm::zip_equal(functions, entries)) {
    if (module.getNamedValue(function.name))
      return llvm::createStringError("cannot export " + function.name +
                                     ", which the program calls outside");
    defineForC(function, entry, device);
  }
  std::string problem;
  llvm::raw_string_ostream problems(problem);
  if (llvm::verifyModule(module, &problems))
    return llvm::createStringError("invalid LLVM IR: " + problem);
  return llvm::Error::success();
}

FailureOr<ObjectAndHeader>
sparse_gpu::compileAheadOfTime(ModuleOp module, const PipelineOptions &pipeline,
                               const AheadOfTimeOptions &options) {
  auto entries = chooseEntries(module, options.entries);
  if (failed(entries))
    return failure();
  auto names = llvm::map_to_vector(
      *entries, [](func::FuncOp entry) { return entry.getSymNameAttr(); });
  auto types = llvm::map_to_vector(
      *entries, [](func::FuncOp entry) { return entry.getFunctionType(); });
  std::vector<CFunction> functions;
  auto describe = [&](ModuleOp flat) {
    BufferUses uses(flat);
    for (auto [name, written] : llvm::zip_equal(names, types)) {
      auto function = describeForC(flat.lookupSymbol<func::FuncOp>(name),
                                   written, options.prefix, uses);
      if (failed(function))
        return failure();
      functions.push_back(*function);
    }
    return success();
  };
  llvm::LLVMContext llvmContext;
  auto translated = lowerProgram(module, pipeline, llvmContext, describe);
  if (!translated)
    return failure();
  auto bodies = llvm::map_to_vector(
      names, [&](StringAttr name) { return translated->getFunction(name); });
  llvm::Expected<std::string> object =
      emitMachineCode(*translated, options.processor == Processor::Native, [&] {
        return addExports(*translated, bodies, functions, pipeline.device);
      });
  if (!object)
    return emitError(module.getLoc()) << llvm::toString(object.takeError());
  std::string target = "the host device";
  if (pipeline.device == Device::CUDA)
    target = std::string("CUDA, ") + nameOf(pipeline.chip.getValue());
  return ObjectAndHeader{*object, writeHeader(functions, target)};
}
