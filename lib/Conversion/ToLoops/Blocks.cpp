//===- Blocks.cpp - What upstream leaves unchecked in blocked levels ------===//

#include "SparseArrays.h"

#include "IR/Rewriting.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using sparse_tensor::SparseTensorEncodingAttr;

/// The dimension that a level is a part of, and the size of its blocks.
static std::optional<std::pair<unsigned, int64_t>>
matchPart(AffineExpr level, AffineExprKind kind) {
  if (level.getKind() != kind)
    return std::nullopt;
  auto part = cast<AffineBinaryOpExpr>(level);
  auto dim = dyn_cast<AffineDimExpr>(part.getLHS());
  auto size = dyn_cast<AffineConstantExpr>(part.getRHS());
  if (!dim || !size)
    return std::nullopt;
  return std::pair(dim.getPosition(), size.getValue());
}

static std::optional<LevelAxis> matchAxis(AffineExpr level) {
  if (auto whole = dyn_cast<AffineDimExpr>(level))
    return LevelAxis{whole.getPosition(), 1, false};
  if (auto block = matchPart(level, AffineExprKind::FloorDiv))
    return LevelAxis{block->first, block->second, false};
  if (auto within = matchPart(level, AffineExprKind::Mod))
    return LevelAxis{within->first, within->second, true};
  return std::nullopt;
}

std::optional<SmallVector<LevelAxis>> sparse_gpu::getLevelAxes(Type tensor) {
  sparse_tensor::SparseTensorType type(cast<RankedTensorType>(tensor));
  if (!type.isPermutation() && !type.getLvlToDim())
    return std::nullopt;
  SmallVector<LevelAxis> axes;
  for (AffineExpr level : type.getExpandedDimToLvl().getResults()) {
    std::optional<LevelAxis> axis = matchAxis(level);
    if (!axis)
      return std::nullopt;
    axes.push_back(*axis);
  }
  return axes;
}

static Attribute invertAgain(SparseTensorEncodingAttr encoding) {
  AffineMap levels = encoding.getDimToLvl();
  if (encoding.isPermutation() || !encoding.getLvlToDim() ||
      levels.getNumSymbols() > 0)
    return encoding;
  MLIRContext *context = encoding.getContext();
  SmallVector<AffineExpr> dims(levels.getNumDims(),
                               getAffineConstantExpr(0, context));
  for (auto [number, level] : llvm::enumerate(levels.getResults())) {
    std::optional<LevelAxis> axis = matchAxis(level);
    if (!axis)
      return encoding;
    dims[axis->dim] = dims[axis->dim] + getAffineDimExpr(number, context) *
                                            (axis->isWithin ? 1 : axis->block);
  }
  return SparseTensorEncodingAttr::get(
      context, encoding.getLvlTypes(), levels,
      AffineMap::get(levels.getNumResults(), 0, dims, context),
      encoding.getPosWidth(), encoding.getCrdWidth(), encoding.getExplicitVal(),
      encoding.getImplicitVal(), encoding.getDimSlices());
}

void sparse_gpu::mendInverseMaps(Operation *root) {
  AttrTypeReplacer replacer;
  replacer.addReplacement(
      [](SparseTensorEncodingAttr it) -> std::optional<Attribute> {
        return invertAgain(it);
      });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void sparse_gpu::requireWholeBlocks(Operation *op) {
  if (op->getNumResults() != 1 || !isEncoded(op->getResult(0).getType()))
    return;
  Value result = op->getResult(0);
  sparse_tensor::SparseTensorType type =
      sparse_tensor::getSparseTensorType(result);
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  for (AffineExpr level : type.getExpandedDimToLvl().getResults()) {
    auto block = matchPart(level, AffineExprKind::FloorDiv);
    if (!block)
      continue;
    auto [dim, side] = *block;
    Value size;
    if (!type.isDynamicDim(dim) || makesEmpty(op))
      size = getDimSize(builder, result, dim);
    else if (isa<sparse_tensor::ConvertOp>(op))
      size = tensor::DimOp::create(builder, op->getOperand(0), dim);
    else
      continue;
    Value each = arith::ConstantIndexOp::create(builder, side);
    Value rest = builder.createOrFold<arith::RemUIOp>(size, each);
    if (!isZero(rest))
      RequireOp::create(
          builder,
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, rest,
                                arith::ConstantIndexOp::create(builder, 0)),
          "a size of {0} does not divide into blocks of {1}",
          ValueRange{size, each});
  }
}
