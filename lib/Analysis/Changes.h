//===- Changes.h - Whether some code may change a buffer --------*- C++ -*-===//

#pragma once

#include "Search.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/Analysis/BufferUses.h"

namespace mlir::sparse_gpu {

class Changes {
public:
  explicit Changes(ModuleOp module) : uses(module) {
    module.walk([&](memref::StoreOp store) {
      untracked |= isa<BaseMemRefType>(store.getValue().getType());
    });
  }

  /// Whether `root`, or an op in it, may write to a memref or a descriptor, or
  /// give the descriptor other arrays.
  bool mayChange(Operation *root, Value buffer) {
    if (untracked)
      return true;
    bool isMemRef = isa<BaseMemRefType>(buffer.getType());
    if (isMemRef && !uses.lookup(buffer).written)
      return false;
    auto [known, isNew] = answers.try_emplace({root, buffer});
    if (!isNew)
      return known->second;
    auto changesItself = [&](Operation *op) {
      // A function may reach the memory through a global.
      if (isa<CallOpInterface>(op) && uses.lookup(buffer).written)
        return true;
      auto effects = dyn_cast<MemoryEffectOpInterface>(op);
      // An op such as a loop has only the effects of those in it. One of
      // `linalg` has its own too.
      if (!effects && op->hasTrait<OpTrait::HasRecursiveMemoryEffects>())
        return false;
      return llvm::any_of(op->getOperands(), [&](Value operand) {
        return uses.mayAlias(operand, buffer) &&
               (!effects ||
                effects.getEffectOnValue<MemoryEffects::Write>(operand));
      });
    };
    return known->second = findOp(root, changesItself);
  }

private:
  BufferUses uses;
  /// Whether a memref is kept in memory, where its aliases cannot be followed.
  bool untracked = false;
  DenseMap<std::pair<Operation *, Value>, bool> answers;
};

} // namespace mlir::sparse_gpu
