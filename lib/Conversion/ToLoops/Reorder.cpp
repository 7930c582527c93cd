//===- Reorder.cpp - Operands in an order that upstream can loop over -----===//
//
// Upstream needs one order of the loops that suits the levels of every sparse
// operand. It reorders one input at most, and neither blocks nor reshapes.
//
//===----------------------------------------------------------------------===//

#include "HostFunctions.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using sparse_tensor::getSparseTensorType;

/// The type with a compressed level for each of `dims`, which stores what any
/// other encoding stores, and no more.
static RankedTensorType compress(Type type, ArrayRef<unsigned> dims) {
  MLIRContext *context = type.getContext();
  SmallVector<sparse_tensor::LevelType> levels(
      dims.size(), sparse_tensor::LevelFormat::Compressed);
  return cast<RankedTensorType>(type).cloneWithEncoding(
      sparse_tensor::SparseTensorEncodingAttr::get(
          context, levels, AffineMap::getPermutationMap(dims, context)));
}

static RankedTensorType compress(Type type) {
  return compress(type, llvm::to_vector(llvm::seq<unsigned>(
                            cast<ShapedType>(type).getRank())));
}

static void takeAs(OpOperand &operand, Type type) {
  OpBuilder builder(operand.getOwner());
  operand.set(sparse_tensor::ConvertOp::create(
      builder, operand.getOwner()->getLoc(), type, operand.get()));
}

static void giveAs(Value result, Type type) {
  OpBuilder builder(result.getDefiningOp()->getNextNode());
  auto convert = sparse_tensor::ConvertOp::create(builder, result.getLoc(),
                                                  result.getType(), result);
  result.replaceAllUsesExcept(convert, convert);
  result.setType(type);
  // This use also keeps upstream from folding the conversion into the op again.
  bufferization::DeallocTensorOp::create(builder, result.getLoc(), result);
}

namespace {
/// Which loops must be outside which.
class LoopOrder {
public:
  explicit LoopOrder(unsigned loops) : outer(loops, llvm::BitVector(loops)) {}

  /// Nests the loops of `chain` in its order, unless that cannot be.
  bool add(ArrayRef<unsigned> chain) {
    SmallVector<llvm::BitVector> next = outer;
    for (auto [first, second] : llvm::zip(chain, chain.drop_front())) {
      if (next[first][second])
        return false;
      llvm::BitVector above = next[first];
      above.set(first);
      for (auto [loop, its] : llvm::enumerate(next))
        if (loop == second || its[second])
          its |= above;
    }
    outer = std::move(next);
    return true;
  }

  /// The dimensions of an operand in an order that suits, which is then kept.
  SmallVector<unsigned> arrange(AffineMap map) {
    auto dims = llvm::to_vector(llvm::seq(map.getNumResults()));
    auto getPlace = [&](unsigned dim) {
      return std::pair(outer[map.getDimPosition(dim)].count(), dim);
    };
    llvm::sort(dims, [&](unsigned a, unsigned b) {
      return getPlace(a) < getPlace(b);
    });
    add(llvm::map_to_vector(
        dims, [&](unsigned dim) { return map.getDimPosition(dim); }));
    return dims;
  }

private:
  /// For each loop, all that are outside it.
  SmallVector<llvm::BitVector> outer;
};
} // namespace

/// From the loops to the levels of an operand.
static AffineMap getLevels(linalg::LinalgOp op, OpOperand *operand) {
  return getSparseTensorType(operand->get())
      .getExpandedDimToLvl()
      .compose(op.getMatchingIndexingMap(operand));
}

/// Nests the loops in that order, which upstream's scheduler then leaves alone.
static void pinLoops(linalg::GenericOp op, ArrayRef<unsigned> loops) {
  IRRewriter rewriter(op);
  if (succeeded(linalg::interchangeGenericOp(rewriter, op, loops)))
    op->setAttr("sorted", rewriter.getBoolAttr(true));
}

static void reorder(linalg::LinalgOp op) {
  SmallVector<OpOperand *> sparse;
  for (OpOperand &operand : llvm::reverse(op->getOpOperands()))
    if (isEncoded(operand.get().getType()))
      sparse.push_back(&operand);
  if (op->getNumResults() != 1 || llvm::any_of(sparse, [&](OpOperand *it) {
        return !op.getMatchingIndexingMap(it).isProjectedPermutation();
      }))
    return;
  // Upstream can loop over blocks that agree, but crashes if a level has one.
  auto hasBlocks = [](OpOperand *it) {
    return !getSparseTensorType(it->get()).isPermutation();
  };

  LoopOrder order(op.getNumLoops());
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  auto getChain = [&](OpOperand *operand) {
    AffineMap levels = getLevels(op, operand);
    return llvm::map_to_vector(
        llvm::seq(levels.getNumResults()),
        [&](unsigned it) { return levels.getDimPosition(it); });
  };
  if (OpOperand *out = sparse.empty() ? nullptr : sparse[0];
      out && op.isDpsInit(out)) {
    if (hasBlocks(out)) {
      Type type = compress(out->get().getType());
      if (isEmpty(out->get())) {
        out->set(
            OpBuilder(op).clone(*out->get().getDefiningOp())->getResult(0));
        out->get().setType(type);
      } else {
        takeAs(*out, type);
      }
      giveAs(op->getResult(0), type);
    }
    // Only the last level of a result can gather the terms of a reduction.
    SmallVector<unsigned> chain = getChain(out);
    order.add(chain);
    if (chain.size() > 1)
      for (unsigned loop : reductions)
        order.add({chain.end()[-2], loop});
  }
  // Upstream starts a `reduce` anew in each trip of a reduced loop that lies
  // outside a kept one.
  bool reducesInside = !sparse.empty() && reductions.size() > 1 &&
                       findOp(op, llvm::IsaPred<sparse_tensor::ReduceOp>);
  if (reducesInside) {
    SmallVector<unsigned> kept;
    op.getParallelDims(kept);
    for (unsigned outer : kept)
      for (unsigned inner : reductions)
        order.add({outer, inner});
  }
  for (OpOperand *input : llvm::reverse(sparse))
    if (op.isDpsInput(input) &&
        (hasBlocks(input) || !order.add(getChain(input))))
      takeAs(*input, compress(input->get().getType(),
                              order.arrange(op.getMatchingIndexingMap(input))));
  if (reducesInside)
    pinLoops(cast<linalg::GenericOp>(op),
             order.arrange(AffineMap::getMultiDimIdentityMap(op.getNumLoops(),
                                                             op.getContext())));
}

void sparse_gpu::reorderOperands(func::FuncOp function) {
  auto isOutOfOrder = [](Value tensor) {
    return isEncoded(tensor.getType()) &&
           !(getSparseTensorType(tensor).isIdentity() &&
             getSparseTensorType(tensor).isAllOrdered());
  };
  for (Operation *op : findOps(function, hasEncodedValue)) {
    if (auto loops = dyn_cast<linalg::LinalgOp>(op))
      reorder(loops);
    if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp>(
            op))
      continue;
    if (Value source = op->getOperand(0); isOutOfOrder(source))
      takeAs(op->getOpOperand(0), compress(source.getType()));
    if (Value result = op->getResult(0); isOutOfOrder(result))
      giveAs(result, compress(result.getType()));
  }
}
