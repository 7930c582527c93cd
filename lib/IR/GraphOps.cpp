//===- GraphOps.cpp - Scored attention, and gradients ---------------------===//

#include "Verification.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "sparse-gpu/IR/GraphOps.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

Type sparse_gpu::getFoldNumber(Operation *op) {
  Builder builder(op);
  bool isWide = llvm::any_of(op->getOperandTypes(), [](Type type) {
    return isa<MemRefType>(type) && getElementTypeOrSelf(type).isF64();
  });
  return isWide ? builder.getF64Type() : builder.getF32Type();
}

SmallVector<NamedShape> sparse_gpu::getNamedShapes(Operation *op) {
  SmallVector<NamedShape> all;
  auto addInputs = [&](auto scored) {
    all = {{"the pattern", scored.getPattern(), "MN#"},
           {"Q", scored.getQueries(), "MHD"},
           {"K", scored.getKeys(), "NHD"},
           {"V", scored.getValues(), "NHE"},
           {"the weights", scored.getWeights(), "HD"},
           {"the bias", scored.getBias(), "#H"},
           {"the seed", scored.getSeed(), "1"}};
  };
  if (auto forward = dyn_cast<ScoredAttentionOp>(op)) {
    addInputs(forward);
    all.push_back({"the result", forward.getOut(), "MHE"});
  } else if (auto backward = dyn_cast<ScoredAttentionGradOp>(op)) {
    addInputs(backward);
    all.append({{"the result's gradient", backward.getOutGrad(), "MHE"},
                {"Q's gradient", backward.getQueriesGrad(), "MHD"},
                {"K's gradient", backward.getKeysGrad(), "NHD"},
                {"V's gradient", backward.getValuesGrad(), "NHE"},
                {"the weights' gradient", backward.getWeightsGrad(), "NHD"},
                {"the bias's gradient", backward.getBiasGrad(), "#H"}});
  } else {
    auto extremum = cast<ExtremumGradOp>(op);
    all = {{"A", extremum.getSpmatA(), "MN#"},
           {"B", extremum.getB(), "NW"},
           {"C's gradient", extremum.getCGrad(), "MW"},
           {"B's gradient", extremum.getBGrad(), "NW"},
           {"A's gradient", extremum.getAGrad(), "#"}};
  }
  llvm::erase_if(all, [](const NamedShape &it) { return !it.value; });
  return all;
}

std::string NamedShape::describe(size_t dim) const {
  if (isa<SpMatType>(value.getType()))
    return (Twine("the number of ") +
            std::array{"rows", "columns", "entries"}[dim] + " of " + name)
        .str();
  return ("dimension " + Twine(dim) + " of " + name).str();
}

static LogicalResult verifyShapes(Operation *op) {
  constexpr int64_t widestHead = 1024;
  llvm::SmallDenseMap<char, std::pair<int64_t, std::string>> known;
  known['1'] = {1, "its length"};
  for (const NamedShape &operand : getNamedShapes(op)) {
    auto matrix = dyn_cast<SpMatType>(operand.value.getType());
    auto memref = dyn_cast<MemRefType>(operand.value.getType());
    if (matrix && matrix.getFormat() == Format::BlockedELL)
      return op->emitOpError() << "cannot take blocked_ell; convert it first";
    if (memref && !memref.isStrided())
      return op->emitOpError() << operand.name << " must have a strided layout";
    for (auto [dim, size] :
         llvm::enumerate(matrix ? matrix.getShape() : memref.getShape())) {
      char letter = operand.sizes[dim];
      bool isHead = letter == 'D' || letter == 'E';
      if ((isHead || letter == 'W') && ShapedType::isDynamic(size))
        return op->emitOpError() << operand.describe(dim) << " must be static";
      if (isHead && (size < 1 || size > widestHead))
        return op->emitOpError() << operand.describe(dim) << " is " << size
                                 << ", but must be from 1 to " << widestHead;
      if (ShapedType::isDynamic(size))
        continue;
      auto [first, name] =
          known.try_emplace(letter, size, operand.describe(dim)).first->second;
      if (first != size && letter == '1')
        return op->emitOpError() << "needs a seed of one element, not " << size;
      if (first != size)
        return op->emitOpError() << name << " is " << first << " but "
                                 << operand.describe(dim) << " is " << size;
    }
  }
  return success();
}

/// Whether CodeGen/Folds/Derivatives.cpp can take an op.
static bool hasDerivative(Operation *op, Type number) {
  auto fits = [&](Type type) {
    return type == number ||
           (type.isIntOrIndex() &&
            (type.isIndex() || type.getIntOrFloatBitWidth() <= 64));
  };
  if (!llvm::all_of(op->getOperandTypes(), fits) ||
      !llvm::all_of(op->getResultTypes(), fits))
    return false;
  if (!llvm::is_contained(op->getOperandTypes(), number))
    return isa_and_present<arith::ArithDialect>(op->getDialect()) &&
           !isa<arith::BitcastOp>(op);
  return isa<arith::AddFOp, arith::CmpFOp, arith::DivFOp, arith::MaximumFOp,
             arith::MaxNumFOp, arith::MinimumFOp, arith::MinNumFOp,
             arith::MulFOp, arith::NegFOp, arith::SelectOp, arith::SubFOp,
             math::AbsFOp, math::ExpOp, math::LogOp, math::SqrtOp,
             math::TanhOp>(op);
}

LogicalResult sparse_gpu::verifyFormula(Operation *op, StringRef name,
                                        Region &region,
                                        ArrayRef<Type> arguments) {
  if (region.empty())
    return success();
  Block &body = region.front();
  Type number = arguments[0];
  if (!llvm::equal(body.getArgumentTypes(), arguments))
    return op->emitOpError()
           << "needs a " << name << " that takes (" << arguments << "), not ("
           << body.getArgumentTypes() << ")";
  auto yield = body.empty() ? nullptr : dyn_cast<YieldOp>(body.back());
  if (!yield || yield.getValue().getType() != number)
    return op->emitOpError()
           << "needs a " << name << " that ends in a sparse_gpu.yield of "
           << number;
  for (Operation &inner : body.without_terminator())
    if (!hasDerivative(&inner, number))
      return inner.emitOpError()
             << "cannot be in the " << name << " of an attention, which has "
             << "only integers, and simple arithmetic on " << number;
  return success();
}

template <typename Op>
static LogicalResult verifyScored(Op op) {
  if (!op.getDropout() != !op.getSeed())
    return op.emitOpError() << "needs both dropout and a seed, or neither";
  Type number = getFoldNumber(op), index = IndexType::get(op.getContext());
  return failure(failed(verifyShapes(op)) ||
                 failed(verifyFormula(op, "term", op.getTerm(),
                                      {number, number, number})) ||
                 failed(verifyFormula(op, "score", op.getScore(),
                                      {number, number, index, index, index})));
}

LogicalResult ScoredAttentionOp::verify() { return verifyScored(*this); }
LogicalResult ScoredAttentionGradOp::verify() { return verifyScored(*this); }

LogicalResult ExtremumGradOp::verify() {
  if (getReduce() != Reduction::Max && getReduce() != Reduction::Min)
    return emitOpError() << "takes max or min, not "
                         << stringifyReduction(getReduce());
  if (Type element = getSpmatA().getType().getElementType();
      !isa<FloatType>(element))
    return emitOpError() << "needs real floats in A, not " << element;
  return verifyShapes(*this);
}

LogicalResult AggregateOp::verify() {
  MemRefType edges = getEdges().getType();
  if (differ(edges.getDimSize(0), 2) || !edges.isStrided())
    return emitOpError() << "needs two strided rows of edges, not " << edges;
  if (getX() == getOut())
    return emitOpError() << "writes its result over an input";
  return report(*this, sgpu::checkAggregation(
                           getOperandInfo(getX()), getOperandInfo(getOut()),
                           getMean() ? edges.getDimSize(1) : 0));
}
