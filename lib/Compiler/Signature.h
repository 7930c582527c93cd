//===- Signature.h - Describing an entry function ---------------*- C++ -*-===//

#ifndef SPARSE_GPU_LIB_COMPILER_SIGNATURE_H
#define SPARSE_GPU_LIB_COMPILER_SIGNATURE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::sparse_gpu {

/// The JSON for a bufferized function, whose type the user wrote as `written`.
/// Fails, with a diagnostic, if a value cannot cross to a caller.
FailureOr<std::string> describeSignature(func::FuncOp function,
                                         FunctionType written);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_LIB_COMPILER_SIGNATURE_H
