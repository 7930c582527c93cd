//===- DestroyDescriptors.cpp - Where a sparse tensor's descriptor ends ---===//
//
// A function borrows its arguments. Every other descriptor belongs to the block
// that defines it, which either destroys it or hands it on: to a loop, or
// through its terminator. What it must also keep, or has only borrowed, it
// hands on as a clone. One whose last use is out of sight stays until the call
// is released.
//
//===----------------------------------------------------------------------===//

#include "Encodings.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "sparse-gpu/Analysis/Regions.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static bool takesOver(Operation *user) {
  return user->hasTrait<OpTrait::IsTerminator>() ||
         isa<LoopLikeOpInterface>(user);
}

/// A view of an array might go anywhere in its function, or be returned.
static bool viewsMayOutlive(Value matrix) {
  auto function =
      dyn_cast<func::FuncOp>(matrix.getParentRegion()->getParentOp());
  return isa<OpResult>(matrix) || !function ||
         llvm::any_of(function.getResultTypes(), llvm::IsaPred<BaseMemRefType>);
}

/// The descriptors that a view or a region may use later, from their own
/// function or from one that they are lent to.
static DenseSet<Value> findLingering(ArrayRef<Value> matrices) {
  SymbolTableCollection symbols;
  DenseMap<Value, SmallVector<Value>> lenders;
  SmallVector<Value> pending;
  for (Value matrix : matrices) {
    for (OpOperand *use : getUsesThroughCasts(matrix)) {
      Operation *user = use->getOwner();
      if ((isa<GetLandmarksOp, GetValuesOp, SpMatGetIndicesOp>(user) &&
           viewsMayOutlive(matrix)) ||
          mayRunLater(user, matrix.getParentRegion()))
        pending.push_back(matrix);
      auto call = dyn_cast<func::CallOp>(user);
      auto callee = call ? symbols.lookupNearestSymbolFrom<func::FuncOp>(
                               call, call.getCalleeAttr())
                         : nullptr;
      if (callee && !callee.isExternal())
        lenders[callee.getArgument(use->getOperandNumber())].push_back(matrix);
    }
  }
  DenseSet<Value> lingering;
  while (!pending.empty())
    if (Value matrix = pending.pop_back_val(); lingering.insert(matrix).second)
      pending.append(lenders.lookup(matrix));
  return lingering;
}

static void addDestruction(Value matrix, bool lingers) {
  Block *block = matrix.getParentBlock();
  bool owned =
      !lingers && (isa<OpResult>(matrix) ||
                   isa<scf::ForOp, scf::WhileOp>(block->getParentOp()));
  SmallVector<OpOperand *> uses = getUsesThroughCasts(matrix);
  Operation *last = matrix.getDefiningOp();
  for (OpOperand *use : uses) {
    Operation *user = block->findAncestorOpInBlock(*use->getOwner());
    if (!user)
      owned = false;
    else if (!last || last->isBeforeInBlock(user))
      last = user;
  }

  // A loop could not read what it has taken over and destroyed.
  bool readInside = llvm::any_of(uses, [&](OpOperand *use) {
    return last && last->isProperAncestor(use->getOwner());
  });
  for (OpOperand *use : uses) {
    Operation *user = use->getOwner();
    if (!takesOver(user))
      continue;
    if (owned && user == last && !readInside) {
      owned = false;
      continue;
    }
    OpBuilder builder(user);
    Value given = use->get();
    use->set(CloneOp::create(builder, user->getLoc(), given.getType(), given)
                 .getResult());
  }
  if (owned) {
    auto builder = OpBuilder::atBlockBegin(block);
    if (last)
      builder.setInsertionPointAfter(last);
    DestroySpMatOp::create(builder, matrix.getLoc(), matrix);
  }
}

void sparse_gpu::addDestructions(ArrayRef<Value> matrices) {
  DenseSet<Value> lingering = findLingering(matrices);
  for (Value matrix : matrices)
    addDestruction(matrix, lingering.contains(matrix));
}
