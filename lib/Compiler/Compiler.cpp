//===- Compiler.cpp - From source to an object file -----------------------===//

#include "CompileSteps.h"

#include "sparse-gpu-rt/Interop.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static void print(raw_ostream &out, Diagnostic &diagnostic,
                  StringRef filename) {
  auto position = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  out << (position ? position.getFilename().getValue() : filename);
  if (position && position.getLine() > 0)
    out << ':' << position.getLine() << ':' << position.getColumn();
  // The names are in the order of DiagnosticSeverity.
  constexpr std::array severities = {"note", "warning", "error", "remark"};
  out << ": " << severities[static_cast<size_t>(diagnostic.getSeverity())]
      << ": " << diagnostic << '\n';
  for (Diagnostic &note : diagnostic.getNotes())
    print(out, note, filename);
}

/// Given a value that it does not know, an option would print its complaint.
static bool hasKnownValues(PipelineOptions &options, StringRef text) {
  return llvm::all_of(llvm::split(text, ' '), [&](StringRef setting) {
    StringRef key, value;
    std::tie(key, value) = setting.split('=');
    if (key == options.validate.getArgStr() ||
        key == options.explain.getArgStr())
      return llvm::is_contained<StringRef>({"", "0", "1", "false", "true"},
                                           value);
    auto accepts = [&](auto &option) {
      auto &values = option.getParser();
      return key != option.getArgStr() ||
             values.findOption(value) < values.getNumOptions();
    };
    return accepts(options.device) && accepts(options.chip) &&
           accepts(options.backend) && accepts(options.fallback) &&
           accepts(options.format);
  });
}

static void compileIn(MLIRContext &context, const CompileRequest &request,
                      StageObserver observe, Artifact &artifact) {
  Location nowhere = UnknownLoc::get(&context);
  PipelineOptions options;
  std::string complaint;
  llvm::raw_string_ostream complaints(complaint);
  options.explain = true;
  if (!hasKnownValues(options, request.options) ||
      failed(options.parseFromString(request.options, complaints))) {
    emitError(nowhere) << "bad options '" << request.options << "' "
                       << StringRef(complaint).trim();
    return;
  }

  if (request.entry.empty() &&
      request.source.starts_with(SGPU_DEFERRED_KERNEL)) {
    artifact.object = compileKernel(context, request.source, options);
    return;
  }
  options.defer = !observe && options.format == BinaryFormat::PTX;

  llvm::SourceMgr sources;
  auto module =
      parseProgram({request.source, request.filename}, sources, context);
  if (!module)
    return;
  // What the entry function does not reach is verified, but not compiled.
  auto entries = chooseEntries(*module, std::string(request.entry));
  if (failed(entries))
    return;
  FunctionType written = entries->front().getFunctionType();
  auto describe = [&](ModuleOp flat) {
    FailureOr<std::string> signature = describeSignature(
        flat.lookupSymbol<func::FuncOp>(request.entry), written);
    artifact.signature = signature.value_or("");
    return LogicalResult(signature);
  };
  llvm::LLVMContext llvmContext;
  auto translated =
      lowerProgram(*module, options, llvmContext, describe, observe);
  if (!translated)
    return;
  artifact.device = static_cast<uint64_t>(options.device.getValue());
  if (llvm::Error error = emitObject(*translated, request.entry, artifact))
    emitError(nowhere) << llvm::toString(std::move(error));
}

Artifact sparse_gpu::compile(const CompileRequest &request,
                             StageObserver observe) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  context.printOpOnDiagnostic(false);

  Artifact artifact;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    llvm::raw_string_ostream out(diagnostic.getSeverity() ==
                                         DiagnosticSeverity::Remark
                                     ? artifact.remarks
                                     : artifact.diagnostics);
    print(out, diagnostic, request.filename);
  });
  compileIn(context, request, observe, artifact);
  return artifact;
}
