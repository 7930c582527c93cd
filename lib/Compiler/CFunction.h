//===- CFunction.h - An entry function as C sees it -------------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "sparse-gpu/Options.h"

namespace llvm {
class Function;
} // namespace llvm

namespace mlir::sparse_gpu {

class BufferUses;

/// A size or stride that a memref's type leaves open.
struct CExtent {
  std::string name;
  bool isStride;
  unsigned dim;
};

/// An argument or a result: one C parameter, and one more for each extent.
struct CValue {
  Type type;
  std::string name;
  /// The type of a number or a handle, or the pointer to a memref's elements.
  /// It is empty for a number that C has no type for, which goes by address.
  std::string spelling;
  SmallVector<CExtent> extents;
};

/// A C function that takes a context, the arguments, a pointer for each result
/// and, if a result needs an owner, a pointer for the call.
struct CFunction {
  std::string name;
  SmallVector<CValue> arguments, results;

  bool givesCall() const;
};

/// Fails, with a diagnostic, if the name or a type of the bufferized function
/// cannot cross to C. The user wrote the function's type as `written`.
FailureOr<CFunction> describeForC(func::FuncOp function, FunctionType written,
                                  StringRef prefix, const BufferUses &uses);

/// `target` says what the functions were compiled for.
std::string writeHeader(ArrayRef<CFunction> functions, StringRef target);

/// Defines the function beside `entry`, which it checks the arguments for and
/// calls.
void defineForC(const CFunction &function, llvm::Function *entry,
                Device device);

} // namespace mlir::sparse_gpu
