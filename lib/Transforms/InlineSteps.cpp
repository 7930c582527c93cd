//===- InlineSteps.cpp - The functions that a loop calls join it ----------===//

#include "Analysis/Search.h"
#include "InlineCall.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUINLINESTEPSPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

static bool isStep(func::FuncOp function) {
  constexpr int longest = 200;
  int length = 0;
  auto isInTheWay = [&](Operation *op) {
    return ++length > longest ||
           isa<CallOpInterface, LLVM::AllocaOp, memref::AllocaOp>(op);
  };
  return function.isPrivate() && function.getBody().hasOneBlock() &&
         !function.getNoInline() &&
         isa<func::ReturnOp>(function.front().back()) &&
         !findOp(function, isInTheWay) &&
         findOp(function, llvm::IsaPred<linalg::LinalgOp>);
}

static bool isCallInLoop(Operation *op) {
  return isa<func::CallOp>(op) &&
         isa<scf::ForOp, scf::WhileOp>(op->getParentOp());
}

namespace {
struct InlineStepsPass : impl::SparseGPUInlineStepsPassBase<InlineStepsPass> {
  void runOnOperation() override {
    SymbolTableCollection symbols;
    SetVector<Operation *> inlined;
    for (Operation *op : findOps(getOperation(), isCallInLoop)) {
      auto call = cast<func::CallOp>(op);
      auto callee = symbols.lookupNearestSymbolFrom<func::FuncOp>(
          op, call.getCalleeAttr());
      if (!callee || !isStep(callee))
        continue;
      inlineCall(call, callee);
      inlined.insert(callee);
    }
    if (inlined.empty())
      return markAllAnalysesPreserved();
    // One that nothing calls would count as an entry.
    SymbolUserMap users(symbols, getOperation());
    for (Operation *callee : inlined)
      if (users.useEmpty(callee))
        callee->erase();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
