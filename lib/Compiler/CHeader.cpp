//===- CHeader.cpp - The C names and prototypes of entry functions --------===//

#include "CFunction.h"
#include "CompileSteps.h"
#include "EntryArrays.h"

#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <functional>

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The keywords of C and C++, and the usual macros in lower case.
static constexpr StringLiteral takenWords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char class co_await co_return co_yield compl complex concept const "
    "const_cast consteval constexpr constinit continue contract_assert "
    "decltype default delete do double dynamic_cast else enum errno explicit "
    "export extern false float for friend goto if imaginary inline int linux "
    "long math_errhandling mutable namespace new noexcept noreturn not "
    "not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static "
    "static_assert static_cast stderr stdin stdout struct switch template this "
    "thread_local throw true try typedef typeid typename typeof typeof_unqual "
    "union unix unsigned using virtual void volatile wchar_t while xor xor_eq";

static bool isIdentifierPart(char c) { return llvm::isAlnum(c) || c == '_'; }

static bool isTaken(StringRef name) {
  return name.ends_with("_t") ||
         llvm::is_contained(llvm::split(takenWords, ' '), name);
}

/// A C name for a parameter that is close to its own, and is not yet `used`.
/// Lower case keeps it clear of the caller's macros.
static std::string claimName(const Twine &wanted, llvm::StringSet<> &used) {
  std::string name = StringRef(wanted.str()).lower();
  std::replace_if(name.begin(), name.end(), std::not_fn(isIdentifierPart), '_');
  if (name.empty() || !llvm::isAlpha(name[0]))
    name.insert(0, "arg");
  while (isTaken(name) || !used.insert(name).second)
    name += '_';
  return name;
}

static std::string spell(Type type) {
  return TypeSwitch<Type, std::string>(type)
      .Case<SpMatType, AnySpMatType>([](Type) { return "SgpuSpMat *"; })
      .Case([](DnMatType) { return "SgpuDnMat *"; })
      .Case([](DnVecType) { return "SgpuDnVec *"; })
      .Case([](AnyDenseType) { return "void *"; })
      .Case([](PackedType) { return "SgpuPacked *"; })
      .Case([](Float32Type) { return "float "; })
      .Case([](Float64Type) { return "double "; })
      .Case([](IndexType) { return "int64_t "; })
      .Case([](IntegerType integer) -> std::string {
        if (integer.getWidth() == 1)
          return "bool ";
        return llvm::formatv("int{0}_t ", integer.getWidth());
      })
      .Case([](MemRefType memref) {
        std::string element = spell(memref.getElementType());
        return (element.empty() ? "void " : element) + "*";
      })
      .Default(std::string());
}

static CValue describe(Type type, const Twine &name, llvm::StringSet<> &names) {
  CValue value = {type, claimName(name, names), spell(type), {}};
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return value;
  auto addOpen = [&](ArrayRef<int64_t> numbers, bool isStride) {
    std::string stem = value.name + (isStride ? "_stride" : "_size");
    for (auto [dim, number] : llvm::enumerate(numbers))
      if (ShapedType::isDynamic(number))
        value.extents.push_back({claimName(stem + Twine(dim), names), isStride,
                                 static_cast<unsigned>(dim)});
  };
  addOpen(memref.getShape(), /*isStride=*/false);
  if (!memref.getLayout().isIdentity())
    addOpen(memref.getStridesAndOffset().first, /*isStride=*/true);
  return value;
}

bool CFunction::givesCall() const {
  return llvm::any_of(results, [](const CValue &result) {
    return StringRef(result.spelling).ends_with("*");
  });
}

FailureOr<CFunction> sparse_gpu::describeForC(func::FuncOp function,
                                              FunctionType written,
                                              StringRef prefix,
                                              const BufferUses &uses) {
  CFunction result = {(prefix + "_" + function.getName()).str(), {}, {}};
  StringRef name = result.name;
  bool wellFormed =
      llvm::isAlpha(name[0]) && llvm::all_of(name, isIdentifierPart);
  if (!wellFormed || isTaken(name) || name.starts_with_insensitive("sgpu"))
    return emitError(function.getLoc())
           << "cannot export " << SymbolRefAttr::get(function) << " as "
           << StringAttr::get(function.getContext(), name)
           << (wellFormed ? ", which is reserved in C, C++ or the runtime"
                          : ": a C name is a letter, and then letters, digits "
                            "and underscores");
  if (failed(checkEntryType(function, written)))
    return failure();

  llvm::StringSet<> names = {"context", "call"};
  auto add = [&](SmallVector<CValue> &values, const EntryValue &value,
                 TypeRange types, const std::string &stem) {
    if (value.parts.empty())
      values.push_back(describe(types[value.first], stem, names));
    for (auto [part, type] :
         llvm::zip(value.parts, types.drop_front(value.first)))
      values.push_back(describe(type, Twine(stem) + "_" + part, names));
  };
  TypeRange inputs = function.getArgumentTypes(),
            outputs = function.getResultTypes();
  for (auto [position, value] :
       llvm::enumerate(groupValues(written.getInputs(), inputs))) {
    auto named = dyn_cast<NameLoc>(function.getArgument(value.first).getLoc());
    add(result.arguments, value, inputs,
        named ? named.getName().str() : std::to_string(position));
  }
  for (auto [value, argument] :
       llvm::zip_equal(result.arguments, function.getArguments()))
    if (isa<MemRefType>(value.type) && !uses.mayBeWritten(argument))
      value.spelling.insert(0, "const ");
  for (auto [position, value] :
       llvm::enumerate(groupValues(written.getResults(), outputs)))
    add(result.results, value, outputs,
        "result" +
            (written.getNumResults() > 1 ? std::to_string(position) : ""));
  return result;
}

static std::string declare(const CValue &value, bool isResult) {
  StringRef star = isResult ? "*" : "";
  std::string text = value.spelling + star.str();
  if (value.spelling.empty())
    text = isResult ? "void *" : "const void *";
  text += value.name;
  for (const CExtent &extent : value.extents)
    text += (", int64_t " + star + extent.name).str();
  return text;
}

/// One line for each value, with its type as a comment.
static void printPrototype(raw_ostream &out, const CFunction &function) {
  SmallVector<std::pair<std::string, std::string>> lines = {
      {"SgpuContext *context", ""}};
  for (bool isResult : {false, true})
    for (const CValue &value : isResult ? function.results : function.arguments)
      lines.emplace_back(
          declare(value, isResult),
          llvm::formatv(" // {0}{1}", isResult ? "-> " : "", value.type));
  if (function.givesCall())
    lines.emplace_back("SgpuCall **call",
                       " // Owns the results until sgpuCallRelease.");
  out << "\nSgpuStatus " << function.name << "(\n";
  for (auto [position, line] : llvm::enumerate(lines))
    out << "    " << line.first << (position + 1 < lines.size() ? "," : ");")
        << line.second << '\n';
}

std::string sparse_gpu::writeHeader(ArrayRef<CFunction> functions,
                                    StringRef target) {
  std::string prototypes;
  llvm::raw_string_ostream out(prototypes);
  for (const CFunction &function : functions)
    printPrototype(out, function);
  return llvm::formatv(R"(// Written by sparse-gpu-compile for {0}. Do not edit.
//
// Link the object file with -lSparseGPURuntime -lm. A function enqueues its
// work on the context's stream. Arrays are in the memory of the context's
// device, and their sizes and strides count elements. After a failure,
// sgpuContextMessage says why, there is nothing to release, and later calls do
// nothing until sgpuContextClearError. Release each call before its context.

#ifndef SGPU_PROGRAM_{1}_H
#define SGPU_PROGRAM_{1}_H

#include <sparse-gpu-rt/Linked.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {{
#endif
{2}
#ifdef __cplusplus
}
#endif

#endif
)",
                       target, functions.front().name, prototypes);
}
