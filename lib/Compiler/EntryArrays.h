//===- EntryArrays.h - Sparse tensors that cross as arrays ------*- C++ -*-===//
//
// A sparse tensor that has not become a descriptor enters or leaves a program
// as its arrays, in the order of upstream's `--sparse-assembler`, and then the
// size of each dynamic dimension.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/JSON.h"

namespace mlir::sparse_gpu {

/// An argument or a result as the user wrote it, in a bufferized function.
struct EntryValue {
  Type written;
  /// Its position in that function.
  unsigned first;
  /// The name of each array and size that it has become, such as `positions1`.
  /// Any other value has none, and stays one.
  SmallVector<std::string> parts;

  unsigned count() const { return parts.empty() ? 1 : parts.size(); }
  unsigned end() const { return first + count(); }
};

/// Gives a bufferized function that convention in place of the pipeline's own,
/// and has it check the lengths of the arrays that it takes.
LogicalResult passArrays(func::FuncOp function, FunctionType written);

/// Matches the types that the user wrote with those after `passArrays`.
SmallVector<EntryValue> groupValues(TypeRange written, TypeRange lowered);

/// What a caller needs to know of each level, to make or read the arrays.
llvm::json::Array describeLevels(Type tensor);

} // namespace mlir::sparse_gpu
