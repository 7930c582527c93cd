//===- HostFunctions.h - Sparse ops as upstream's loops ---------*- C++ -*-===//
//
// Each op gets a function in a module of its own kind, so that upstream's
// sparsifier sees nothing else of the program. The function then copies its
// operands to scratch memory on the host, and its results to new buffers on the
// device. To its caller it is a function on dense tensors like any other.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "SparseArrays.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::sparse_gpu {

/// Whether an op's result is better made anew in each function that uses it.
/// Upstream looks at these producers to see what their user means.
bool goesWithItsUsers(Operation *op);

/// A function of the side module, and the signature that it began with.
struct HostFunction {
  func::FuncOp function;
  FunctionType written;
};

/// Moves an op into a new function of `side`, and calls that on its parts.
FailureOr<HostFunction> outline(Operation *op, SymbolTable &program,
                                SymbolTable &side);

/// Has the call fail at an insertion that would spoil its tensor.
void checkInsertions(func::FuncOp function);

/// Rewrites padding, slices and concatenation as loops over entries.
void moveEntries(func::FuncOp function);

/// Converts the operands and results that upstream could not loop over.
void reorderOperands(func::FuncOp function);

/// Has `linalg` bodies use the number of a constant or filled input. Upstream
/// divides a sparse tensor only by one that it knows is not zero.
void foldUniformOperands(func::FuncOp function);
/// The same for one op, which keeps its operands. Says whether it had any such.
bool foldUniformOperands(linalg::GenericOp op);

/// Fills the dense output of a `sparse_tensor.reduce` with its identity.
/// Upstream's loops would keep what it held, in some formats.
void startFromIdentities(func::FuncOp function);

/// Upstream's passes, from sparse tensors to loops over memrefs.
void addSparsifier(OpPassManager &passes);

/// Gives the functions that those passes have lowered their copies, and turns
/// all that the side module allocates into scratch memory.
void addCopies(ModuleOp side, ArrayRef<HostFunction> functions);

/// Moves the side module's symbols into the program, and erases it.
LogicalResult merge(SymbolTable &side, SymbolTable &program);

} // namespace mlir::sparse_gpu
