//===- InlineCall.h - Putting a body in place of its call -------*- C++ -*-===//

#pragma once

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::sparse_gpu {

/// Replaces a call with a copy of its callee's only block.
inline void inlineCall(func::CallOp call, func::FuncOp callee) {
  OpBuilder builder(call);
  IRMapping values;
  values.map(callee.getArguments(), call.getOperands());
  for (Operation &op : callee.front().without_terminator())
    builder.clone(op, values);
  for (auto [result, given] :
       llvm::zip_equal(call.getResults(), callee.front().back().getOperands()))
    result.replaceAllUsesWith(values.lookup(given));
  call.erase();
}

} // namespace mlir::sparse_gpu
