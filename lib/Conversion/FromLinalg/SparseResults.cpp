//===- SparseResults.cpp - Results that are dense only on the way ---------===//
//
// torch-mlir writes each op with a dense output, and casts that to the sparse
// type. Here the op makes the sparse tensor itself, with the entries that
// upstream's sparsifier would give it.
//
//===----------------------------------------------------------------------===//

#include "Encodings.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using Conversion = sparse_tensor::ConvertOp;

/// A cast between two encodings means a conversion, which keeps static sizes.
static void convertCast(tensor::CastOp op) {
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType()),
       to = dyn_cast<RankedTensorType>(op.getType());
  if (!from || !to || !hasEncodedValue(op) ||
      from.getEncoding() == to.getEncoding())
    return;
  for (Type type : {from, to})
    if (isEncoded(type) &&
        sparse_tensor::getSparseTensorEncoding(type).isSlice())
      return;
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value result =
      Conversion::create(builder, to.clone(from.getShape()), op.getSource());
  if (result.getType() != to)
    result = tensor::CastOp::create(builder, to, result);
  IRRewriter(op).replaceOp(op, result);
}

static Value makeEmpty(ImplicitLocOpBuilder &builder, Value empty,
                       Attribute encoding) {
  Value result = builder.clone(*empty.getDefiningOp())->getResult(0);
  result.setType(
      cast<RankedTensorType>(empty.getType()).cloneWithEncoding(encoding));
  return result;
}

/// The empty tensor that a plain matrix product adds to, once that is zeroed.
static Value findZeroedOutput(linalg::MatmulOp op) {
  auto fill = op ? op.getOutputs()[0].getDefiningOp<linalg::FillOp>() : nullptr;
  return fill && !op.hasUserDefinedMaps() && isZero(fill.value()) &&
                 isEmpty(fill.output())
             ? fill.output()
             : nullptr;
}

/// Erases an op, and then what only it has used for its output.
static void eraseWithOutput(Operation *op) {
  while (op && isOpTriviallyDead(op)) {
    auto writer = dyn_cast<DestinationStyleOpInterface>(op);
    Operation *next = writer && writer.getNumDpsInits() == 1
                          ? writer.getDpsInits()[0].getDefiningOp()
                          : nullptr;
    op->erase();
    op = next && (makesEmpty(next) || isa<linalg::FillOp>(next)) ? next
                                                                 : nullptr;
  }
}

static Value isNonzero(ImplicitLocOpBuilder &builder, Value number) {
  if (auto type = dyn_cast<ComplexType>(number.getType())) {
    Attribute part = builder.getZeroAttr(type.getElementType());
    return complex::NotEqualOp::create(
        builder, number,
        complex::ConstantOp::create(builder, type,
                                    builder.getArrayAttr({part, part})));
  }
  Value zero =
      arith::ConstantOp::create(builder, builder.getZeroAttr(number.getType()));
  if (isa<FloatType>(number.getType()))
    return arith::CmpFOp::create(builder, arith::CmpFPredicate::UNE, number,
                                 zero);
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, number, zero);
}

/// A matrix's entries that are not zero, in the `empty` tensor.
static Value dropZeros(ImplicitLocOpBuilder &builder, Value matrix,
                       Value empty) {
  auto keep = [](OpBuilder &at, Location loc, ValueRange elements) {
    ImplicitLocOpBuilder inner(loc, at);
    auto select = sparse_tensor::SelectOp::create(inner, elements[0]);
    linalg::YieldOp::create(inner, select.getResult());
    Block *test =
        inner.createBlock(&select.getRegion(), {}, select.getType(), loc);
    sparse_tensor::YieldOp::create(inner,
                                   isNonzero(inner, test->getArgument(0)));
  };
  return linalg::GenericOp::create(
             builder, empty.getType(), matrix, empty,
             SmallVector<AffineMap>(2, builder.getMultiDimIdentityMap(2)),
             SmallVector<utils::IteratorType>(2, utils::IteratorType::parallel),
             keep)
      .getResult(0);
}

/// Makes one op of a sparse matrix times, entry by entry, a dense product.
static void sampleProduct(linalg::GenericOp op) {
  Block &body = *op.getBody();
  Operation &times = body.front();
  if (op.getNumLoops() != 2 || op.getNumDpsInputs() != 2 ||
      op->getNumResults() != 1 || !isEncoded(op.getType(0)) ||
      !isEmpty(op.getOutputs()[0]) || !isa<arith::MulFOp>(times) ||
      body.getTerminator()->getOperand(0) != times.getResult(0) ||
      !llvm::is_contained(times.getOperands(), body.getArgument(0)) ||
      !llvm::is_contained(times.getOperands(), body.getArgument(1)) ||
      !llvm::all_of(op.getIndexingMapsArray(),
                    [](AffineMap map) { return map.isIdentity(); }))
    return;
  Value mask = op.getInputs()[0], dense = op.getInputs()[1];
  if (!isEncoded(mask.getType()))
    std::swap(mask, dense);
  auto product = dense.getDefiningOp<linalg::MatmulOp>();
  if (!isEncoded(mask.getType()) || !findZeroedOutput(product) ||
      !dense.hasOneUse() || hasEncodedValue(product) ||
      product->getBlock() != op->getBlock() ||
      !llvm::all_of(product->getOperands(), [&](Value it) {
        return getElementTypeOrSelf(it) == getElementTypeOrSelf(mask);
      }))
    return;

  SmallVector<AffineMap> maps = product.getIndexingMapsArray();
  maps.insert(maps.begin(), maps.back());
  auto addTerm = [](OpBuilder &at, Location loc, ValueRange in) {
    Value term = arith::MulFOp::create(at, loc, in[1], in[2]);
    term = arith::MulFOp::create(at, loc, in[0], term);
    linalg::YieldOp::create(
        at, loc, arith::AddFOp::create(at, loc, in[3], term).getResult());
  };
  IRRewriter(op).replaceOpWithNewOp<linalg::GenericOp>(
      op, op.getType(0),
      ValueRange{mask, product.getInputs()[0], product.getInputs()[1]},
      op.getOutputs(), maps, product.getIteratorTypesArray(), addTerm);
  eraseWithOutput(product);
}

/// Has the op that computes a conversion's dense operand give a sparse one.
static void absorb(Conversion conversion) {
  Value dense = conversion.getSource();
  auto op = dense.getDefiningOp<linalg::LinalgOp>();
  RankedTensorType type = conversion.getType();
  if (!op || !dense.hasOneUse() || op->getNumResults() != 1 ||
      !isEncoded(type) || type.dropEncoding() != dense.getType() ||
      getTwoFourDimension(type))
    return;
  size_t sparse = llvm::count_if(op->getOperandTypes(), isEncoded);
  OpOperand *output = op.getDpsInitOperand(0);
  Value old = output->get();
  Value zeroed = findZeroedOutput(dyn_cast<linalg::MatmulOp>(*op));
  bool isMap = sparse > 0 && op.getNumReductionLoops() == 0 && isEmpty(old) &&
               !op.payloadUsesValueFromOperand(output) &&
               op.getMatchingIndexingMap(output).isPermutation() &&
               !needsDenseResult(op);
  if (!isMap && !(zeroed && sparse == 2))
    return;

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  output->set(makeEmpty(builder, isMap ? old : zeroed, type.getEncoding()));
  dense.setType(type);
  // Upstream's product is dense, so sums that cancel leave no entry.
  builder.setInsertionPoint(conversion);
  IRRewriter(conversion)
      .replaceOp(conversion, isMap ? dense
                                   : dropZeros(builder, dense,
                                               makeEmpty(builder, zeroed,
                                                         type.getEncoding())));
  eraseWithOutput(old.getDefiningOp());
}

void sparse_gpu::makeResultsSparse(Operation *root) {
  root->walk(convertCast);
  root->walk(absorb);
  root->walk(sampleProduct);
}
