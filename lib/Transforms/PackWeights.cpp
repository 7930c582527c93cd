//===- PackWeights.cpp - A dot's 2:4 weights are packed once --------------===//

#include "Analysis/Changes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "sparse-gpu/Transforms/Passes.h"

#include <deque>

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUPACKPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

namespace {
/// A dot's operands, and the order of their dimensions in a packed_dot.
struct Arrangement {
  explicit Arrangement(DotIntoOp dot) {
    DotDimensions dims = dot.getDimensions();
    unsigned sparse = dot.getSparsity().getIndex(), other = 1 - sparse;
    values = sparse == 0 ? dot.getLhs() : dot.getRhs();
    dense = sparse == 0 ? dot.getRhs() : dot.getLhs();
    meta = dot.getMeta();
    batch = static_cast<int64_t>(dims.batching[0].size());
    contracting = static_cast<int64_t>(dims.contracting[0].size());

    auto pairs = llvm::to_vector(llvm::seq(contracting));
    ArrayRef<int64_t> summed = dims.contracting[sparse];
    auto *last =
        pairs.begin() +
        (llvm::find(summed, dot.getSparsity().getDimension()) - summed.begin());
    std::rotate(last, last + 1, pairs.end());
    auto addContracting = [&](SmallVector<int64_t> &order, unsigned side) {
      for (int64_t pair : pairs)
        order.push_back(dims.contracting[side][pair]);
    };
    SmallVector<DotDimensions::Source> sources = dims.getResultSources();
    auto addFree = [&](SmallVector<int64_t> &order, unsigned side) {
      for (int64_t dim : llvm::seq<int64_t>(batch, llvm::range_size(sources))) {
        if (sources[dim].side == side) {
          order.push_back(sources[dim].dim);
          outOrder.push_back(dim);
        }
      }
    };

    outOrder = llvm::to_vector(llvm::seq(batch));
    weightsOrder.assign(dims.batching[sparse]);
    addFree(weightsOrder, sparse);
    addContracting(weightsOrder, sparse);
    denseOrder.assign(dims.batching[other]);
    addContracting(denseOrder, other);
    addFree(denseOrder, other);
  }

  Value values, meta, dense;
  int64_t batch, contracting;
  SmallVector<int64_t> weightsOrder, denseOrder, outOrder;
};
} // namespace

static AffineMap getPermutation(MLIRContext *context, ArrayRef<int64_t> order) {
  return order.empty() ? AffineMap::get(context)
                       : AffineMap::getPermutationMap(order, context);
}

static Value transpose(OpBuilder &builder, Location loc, Value memref,
                       ArrayRef<int64_t> order) {
  if (llvm::is_sorted(order))
    return memref;
  return memref::TransposeOp::create(
      builder, loc, memref,
      AffineMapAttr::get(getPermutation(builder.getContext(), order)));
}

static Value createPack(OpBuilder &builder, Location loc,
                        const Arrangement &it) {
  Value values = transpose(builder, loc, it.values, it.weightsOrder);
  Value meta = transpose(builder, loc, it.meta, it.weightsOrder);
  auto stored = cast<MemRefType>(values.getType());
  SmallVector<int64_t> shape(stored.getShape());
  if (ShapedType::isStatic(shape.back()))
    shape.back() *= 2;
  auto type =
      PackedType::get(builder.getContext(), shape, stored.getElementType(),
                      it.batch, it.contracting);
  return PackOp::create(builder, loc, type, {values, meta}).getPacked();
}

static void replaceDot(DotIntoOp dot, const Arrangement &it, Value weights) {
  IRRewriter rewriter(dot);
  Location loc = dot.getLoc();
  Value dense = transpose(rewriter, loc, it.dense, it.denseOrder);
  Value out = transpose(rewriter, loc, dot.getOut(), it.outOrder);
  auto product = PackedDotOp::create(
      rewriter, loc, dot.getAsyncToken() ? dot->getResultTypes()[0] : Type(),
      dot.getAsyncDependencies(), weights, dense, out, /*transposed=*/nullptr,
      dot.getAccumulateAttr(), dot.getDeterministicAttr(), dot.getBackendAttr(),
      dot.getKernelAttr(), dot.getConfigAttr(), dot.getEpilogueInputs(),
      ArrayAttr());
  product.getEpilogue().takeBody(dot.getEpilogue());
  if (dot.getEpilogueMaps()) {
    AffineMap toOriginal =
        inversePermutation(getPermutation(dot.getContext(), it.outOrder));
    product.setEpilogueMapsAttr(rewriter.getAffineMapArrayAttr(
        llvm::map_to_vector(dot.getEpilogueIndexingMaps(), [&](AffineMap map) {
          return map.compose(toOriginal);
        })));
  }
  rewriter.replaceOp(dot, product);
}

namespace {
class Packer {
public:
  explicit Packer(ModuleOp module) : changes(module) {}

  /// Decides where the weights of `dot` are packed. Dots come in program order,
  /// and the IR does not change in between.
  void plan(DotIntoOp dot) {
    Arrangement it(dot);
    Operation *anchor = dot;
    while (auto loop = dyn_cast<LoopLikeOpInterface>(anchor->getParentOp())) {
      if (!loop.isDefinedOutsideOfLoop(it.values) ||
          !loop.isDefinedOutsideOfLoop(it.meta) || mayChange(loop, it))
        break;
      anchor = loop;
    }

    SmallVector<int64_t> roles = it.weightsOrder;
    roles.append({it.batch, it.contracting});
    Packing *&open = latest[{anchor->getBlock(), it.values, it.meta,
                             DenseI64ArrayAttr::get(dot.getContext(), roles)}];
    if (!open ||
        llvm::any_of(
            llvm::make_range(open->last->getIterator(), anchor->getIterator()),
            [&](Operation &op) { return mayChange(&op, it); }))
      open = &packings.emplace_back(Packing{anchor, anchor, {}});
    open->last = anchor;
    open->dots.push_back(dot);
  }

  void rewrite() {
    // A dot may be an anchor, so all of those are used before any dot goes.
    SmallVector<Value> handles;
    for (Packing &packing : packings) {
      OpBuilder builder(packing.first);
      DotIntoOp dot = packing.dots.front();
      handles.push_back(createPack(builder, dot.getLoc(), Arrangement(dot)));
      builder.setInsertionPointAfter(packing.last);
      DestroyPackedOp::create(builder, dot.getLoc(), handles.back());
    }
    for (auto [packing, handle] : llvm::zip_equal(packings, handles))
      for (DotIntoOp dot : packing.dots)
        replaceDot(dot, Arrangement(dot), handle);
  }

private:
  /// A handle that lives from before `first` to after `last`, in one block.
  struct Packing {
    Operation *first, *last;
    SmallVector<DotIntoOp> dots;
  };

  bool mayChange(Operation *root, const Arrangement &it) {
    return changes.mayChange(root, it.values) ||
           changes.mayChange(root, it.meta);
  }

  Changes changes;
  std::deque<Packing> packings;
  DenseMap<std::tuple<Block *, Value, Value, Attribute>, Packing *> latest;
};

struct PackPass : impl::SparseGPUPackPassBase<PackPass> {
  void runOnOperation() override {
    SmallVector<DotIntoOp> dots;
    DenseSet<Operation *> enclosing;
    getOperation().walk([&](Operation *op) {
      if (auto dot = dyn_cast<DotIntoOp>(op))
        dots.push_back(dot);
      else if (!enclosing.contains(op))
        return;
      enclosing.insert(op->getParentOp());
      // Views of the weights may be taken inside the loop.
      if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
        moveLoopInvariantCode(loop);
    });
    if (dots.empty())
      return markAllAnalysesPreserved();
    Packer packer(getOperation());
    for (DotIntoOp dot : dots)
      packer.plan(dot);
    packer.rewrite();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
