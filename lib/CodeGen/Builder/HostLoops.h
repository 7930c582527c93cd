//===- HostLoops.h - The function of an op's loops on the host --*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_BUILDER_HOSTLOOPS_H
#define SPARSE_GPU_CODEGEN_BUILDER_HOSTLOOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::sparse_gpu {

/// It has no body yet, and takes the address of its arguments.
inline func::FuncOp declareHostLoops(Location loc, StringRef name) {
  Builder builder(loc.getContext());
  auto function = func::FuncOp::create(
      loc, ("sparse_gpu." + name + "_loops").str(),
      builder.getFunctionType(builder.getType<LLVM::LLVMPointerType>(), {}));
  function.setPrivate();
  return function;
}

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_BUILDER_HOSTLOOPS_H
