//===- FuseEpilogues.cpp - Elementwise ops join a product's epilogue ------===//

#include "IR/Epilogue.h"
#include "IR/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "sparse-gpu/Transforms/EpilogueExtender.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUFUSEEPILOGUESPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

static bool suitsEpilogue(Operation &op) {
  if (!llvm::all_of(op.getOperandTypes(), isEpilogueNumber) ||
      !llvm::all_of(op.getResultTypes(), isEpilogueNumber))
    return false;
  if (isa<math::AbsFOp, math::ExpOp, math::ExpM1Op, math::LogOp, math::Log1pOp,
          math::RsqrtOp, math::SqrtOp, math::TanhOp>(op))
    return true;
  if (isa<math::ErfOp>(op))
    return !op.getResult(0).getType().isF64();
  return isa_and_present<arith::ArithDialect>(op.getDialect()) &&
         !isa<arith::RemFOp>(op);
}

/// Whether a product looks like the last of an attention's three ops.
static bool endsAttention(MatmulOp product) {
  auto scores = product.getSpmatA().getDefiningOp<SampledMatmulOp>();
  return scores && !isFused(scores) && !isFused(product) &&
         !product.getAccumulate() && !product.getAlpha() &&
         !getElementTypeOrSelf(product.getB()).isF64() &&
         llvm::any_of(scores->getUsers(), llvm::IsaPred<RowSoftmaxOp>);
}

namespace {
/// Makes the consumer of a matmul or a dot part of its epilogue.
template <typename Op>
class Fuser {
public:
  Fuser(Op product, Backend backend)
      : product(product), backend(product.getBackend().value_or(backend)) {}

  /// Takes in the product's one consumer. Otherwise gives the reason why not,
  /// which is empty if there is no such consumer.
  std::optional<StringRef> fuse() {
    for (Operation *user : product->getUsers()) {
      if (isa<tensor::DimOp>(user))
        continue;
      if (consumer && consumer != user)
        return "";
      consumer = dyn_cast<linalg::LinalgOp>(user);
      if (!consumer)
        return "";
    }
    if (!consumer || consumer.getNumReductionLoops() > 0)
      return "";
    std::optional<StringRef> obstacle = findObstacle();
    if (!obstacle)
      rewrite();
    return obstacle;
  }

private:
  static constexpr bool isMatmul = std::is_same_v<Op, MatmulOp>;

  /// The tensor that the product starts from or writes to, if any.
  Value getInit() {
    if constexpr (isMatmul)
      return product.getInit();
    else
      return product.getAcc();
  }

  std::optional<StringRef> findObstacle() {
    RankedTensorType type = product.getType();
    if (backend == Backend::Library ||
        product.getKernel().value_or("").starts_with("cusparse"))
      return "the library takes no epilogue";
    if (consumer->getBlock() != product->getBlock() ||
        consumer->getNumResults() != 1)
      return "its consumer is in another block, or has several results";
    if (!llvm::all_of(consumer.getBlock()->without_terminator(),
                      suitsEpilogue) ||
        !llvm::all_of(consumer.getBlock()->getArgumentTypes(),
                      isEpilogueNumber))
      return "its consumer has an op or a type that an epilogue cannot";
    AffineMap outMap = consumer.getIndexingMapsArray().back();
    for (OpOperand &operand : consumer->getOpOperands()) {
      AffineMap map = consumer.getMatchingIndexingMap(&operand);
      if (!map.isProjectedPermutation() || !outMap.isPermutation() ||
          (operand.get() == product && map != outMap))
        return "its consumer rearranges the elements";
    }

    Type from = type.getElementType(),
         to = getElementTypeOrSelf(consumer->getResult(0));
    if (getComputeType(from) != getComputeType(to) ||
        (from != to &&
         (isMatmul ? product.getAccumulate() : getInit() != nullptr)))
      return "its consumer converts to a type that the product cannot give";
    if constexpr (isMatmul) {
      if (endsAttention(product))
        return "it is left for an attention, which takes no epilogue";
      bool fits = sgpu::takesRegions(sgpu::Product::SpMM,
                                     getOperandInfo(product.getB()).type,
                                     getOperandInfo(getInit()).type);
      if (type.getRank() == 3 || !fits)
        return "a batch, or a product of these types, takes no epilogue";
      for (Operation *op = product->getNextNode(); op != consumer;
           op = op->getNextNode()) {
        if (isa<DestroySpMatOp>(op) && op->getNumResults() == 0)
          destructions.push_back(op);
        else if (!isa<RequireOp>(op) &&
                 (hasUnknownEffects(op) ||
                  hasEffect<MemoryEffects::Write, MemoryEffects::Free>(op) ||
                  op->hasTrait<OpTrait::HasRecursiveMemoryEffects>()) &&
                 !isMemoryEffectFree(op))
          return "the matrix might change before the consumer";
      }
    }
    return std::nullopt;
  }

  void rewrite() {
    OpBuilder builder(product);
    Location loc = product.getLoc();
    ReifiedRankedShapedTypeDims sizes;
    if constexpr (isMatmul)
      sizes.push_back(tensor::getMixedSizes(builder, loc, getInit()));
    else
      (void)reifyResultShapes(builder, product, sizes);
    for (Operation *user : llvm::make_early_inc_range(product->getUsers())) {
      if (auto dim = dyn_cast<tensor::DimOp>(user))
        dim.getSourceMutable().assign(
            getInit()
                ? getInit()
                : tensor::EmptyOp::create(builder, loc, sizes[0],
                                          product.getType().getElementType()));
    }
    product->moveBefore(consumer);
    for (Operation *destroy : destructions)
      destroy->moveBefore(consumer);

    Type from = product.getType().getElementType();
    EpilogueExtender extender(product, getComputeType(from), from);
    AffineMap toLoops =
        inversePermutation(consumer.getIndexingMapsArray().back());
    IRMapping mapping;
    for (OpOperand &operand : consumer->getOpOperands()) {
      BlockArgument element = consumer.getMatchingBlockArgument(&operand);
      AffineMap map =
          consumer.getMatchingIndexingMap(&operand).compose(toLoops);
      if (operand.get() == product)
        mapping.map(element, extender.getResult());
      else if (element.use_empty())
        requireSizes(operand.get(), map, sizes[0]);
      else
        mapping.map(element, addInput(extender, operand.get(), map));
    }
    extender.captureScalars(consumer->getRegion(0), mapping,
                            toLoops.getNumDims());
    for (Operation &op : consumer.getBlock()->without_terminator())
      extender.builder.clone(op, mapping);
    extender.finish(
        mapping.lookup(consumer.getBlock()->getTerminator()->getOperand(0)));

    Value old = consumer->getResult(0);
    Type to = getElementTypeOrSelf(old);
    product.getResult().setType(product.getType().clone(to));
    builder.setInsertionPoint(product);
    if constexpr (isMatmul) {
      if (from != to)
        product.getInitMutable().assign(
            tensor::EmptyOp::create(builder, loc, sizes[0], to));
    }
    builder.setInsertionPoint(consumer);
    old.replaceAllUsesWith(builder.createOrFold<tensor::CastOp>(
        loc, old.getType(), product.getResult()));
    consumer->erase();
  }

  /// The product checks only the operands that its epilogue reads.
  void requireSizes(Value unread, AffineMap map, ArrayRef<OpFoldResult> sizes) {
    ImplicitLocOpBuilder builder(consumer.getLoc(), product);
    for (unsigned dim = 0; dim < map.getNumResults(); ++dim) {
      Value ours = getValueOrCreateConstantIndexOp(
          builder, builder.getLoc(), sizes[map.getDimPosition(dim)]);
      Value other = builder.createOrFold<tensor::DimOp>(unread, dim);
      if (!isEqualConstantIntOrValue(ours, other))
        requireThat(builder, ours, arith::CmpIPredicate::eq, other,
                    "the product has a size of {0}, but dimension " +
                        Twine(dim) + " of another operand is {1}");
    }
  }

  /// Looks through a broadcast or a fill, which then need not be stored.
  static Value addInput(EpilogueExtender &extender, Value input,
                        AffineMap map) {
    auto producer = input.getDefiningOp<linalg::LinalgOp>();
    if (isa_and_present<linalg::BroadcastOp, linalg::FillOp>(
            producer.getOperation()) &&
        getElementTypeOrSelf(producer->getOperand(0)) ==
            getElementTypeOrSelf(input))
      return extender.addInput(producer->getOperand(0),
                               producer.getIndexingMapsArray()[0].compose(map));
    return extender.addInput(input, map);
  }

  Op product;
  Backend backend;
  linalg::LinalgOp consumer;
  /// What destroys a matrix between the two ops, and must follow the product.
  SmallVector<Operation *> destructions;
};

struct FuseEpiloguesPass
    : impl::SparseGPUFuseEpiloguesPassBase<FuseEpiloguesPass> {
  using Base::Base;

  void runOnOperation() override {
    fuseAll<MatmulOp>();
    fuseAll<DotOp>();
  }

  template <typename Op>
  void fuseAll() {
    SmallVector<Op> products;
    getOperation()->walk([&](Op op) { products.push_back(op); });
    // The later of two products gets a consumer of both.
    for (Op product : llvm::reverse(products)) {
      int count = 0;
      std::optional<StringRef> obstacle;
      while (!(obstacle = Fuser<Op>(product, backend).fuse()))
        ++count;
      if (explain && count > 0)
        emitRemark(product.getLoc())
            << count << (count == 1 ? " op becomes" : " ops become")
            << " the product's epilogue";
      if (explain && !obstacle->empty())
        emitRemark(product.getLoc())
            << "the product stays apart from the next op, since " << *obstacle;
    }
  }
};
} // namespace
} // namespace mlir::sparse_gpu
