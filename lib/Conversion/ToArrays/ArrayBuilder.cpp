//===- ArrayBuilder.cpp - Steps over whole arrays -------------------------===//

#include "ArrayBuilder.h"

#include "Conversion/ToLoops/SparseArrays.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static SmallVector<Value> unwrap(ArrayRef<Val> values) {
  return llvm::to_vector_of<Value>(values);
}

Val ArrayBuilder::zero(Type type) {
  auto pair = dyn_cast<ComplexType>(type);
  if (!pair)
    return constant(type, 0);
  Attribute part = builder.getZeroAttr(pair.getElementType());
  return wrap(
      create<complex::ConstantOp>(type, builder.getArrayAttr({part, part})));
}

Val ArrayBuilder::isNonzero(Val number) {
  return isa<ComplexType>(number.type())
             ? fold<complex::NotEqualOp>(number, zero(number.type()))
             : notEqual(number, 0);
}

Val ArrayBuilder::getSize(Value tensor, int64_t dim) {
  ImplicitLocOpBuilder here = located();
  return isEncoded(tensor.getType()) ? wrap(getDimSize(here, tensor, dim))
                                     : fold<tensor::DimOp>(tensor, dim);
}

Vals ArrayBuilder::getSizes(Value tensor) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
      [&](int64_t dim) { return getSize(tensor, dim); });
}

Val ArrayBuilder::apply(AffineExpr expression, ArrayRef<Val> point) {
  return wrap(
      affine::expandAffineExpr(builder, loc, expression, unwrap(point), {}));
}

Vals ArrayBuilder::apply(ArrayRef<AffineExpr> expressions,
                         ArrayRef<Val> point) {
  return llvm::map_to_vector(expressions,
                             [&](AffineExpr it) { return apply(it, point); });
}

Val ArrayBuilder::read(Value tensor, ArrayRef<Val> at) {
  return wrap(create<tensor::ExtractOp>(tensor, unwrap(at)));
}

Val ArrayBuilder::readIndex(Value array, Val at) {
  Val number = read(array, at);
  return number.type().isIndex()
             ? number
             : fold<arith::IndexCastUIOp>(at.type(), number);
}

Vals ArrayBuilder::repeat(ArrayRef<Val> initial,
                          function_ref<Val(ArrayRef<Val>)> goesOn,
                          function_ref<Vals(ArrayRef<Val>)> step) {
  auto wrapAll = [&](ValueRange values) {
    return llvm::map_to_vector(values, [&](Value it) { return wrap(it); });
  };
  SmallVector<Value> first = unwrap(initial);
  auto test = [&](OpBuilder &, Location, ValueRange state) {
    create<scf::ConditionOp>(goesOn(wrapAll(state)), state);
  };
  auto body = [&](OpBuilder &, Location, ValueRange state) {
    create<scf::YieldOp>(unwrap(step(wrapAll(state))));
  };
  return wrapAll(
      create<scf::WhileOp>(TypeRange(first), first, test, body).getResults());
}

Val ArrayBuilder::search(Val low, Val high, function_ref<Val(Val)> holds) {
  auto isOpen = [](ArrayRef<Val> range) { return range[0] < range[1]; };
  return repeat({low, high}, isOpen, [&](ArrayRef<Val> range) -> Vals {
    Val middle = (range[0] + range[1]) >> 1;
    Val found = holds(middle);
    return {select(found, range[0], middle + 1),
            select(found, middle, range[1])};
  })[0];
}

Vals ArrayBuilder::fill(Block &body, size_t rank,
                        function_ref<Vals(ArrayRef<Val>)> compute) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&body);
  Vals results = compute(llvm::map_to_vector(llvm::seq(rank), [&](size_t dim) {
    return wrap(create<linalg::IndexOp>(dim));
  }));
  create<linalg::YieldOp>(unwrap(results));
  return results;
}

SmallVector<Value> ArrayBuilder::finish(std::unique_ptr<Block> body,
                                        ValueRange outputs, ValueRange inputs) {
  int64_t rank = cast<ShapedType>(outputs[0].getType()).getRank();
  auto op = create<linalg::GenericOp>(
      llvm::filter_to_vector(TypeRange(outputs), llvm::IsaPred<TensorType>),
      inputs, outputs,
      SmallVector<AffineMap>(inputs.size() + outputs.size(),
                             builder.getMultiDimIdentityMap(rank)),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel));
  op.getRegion().push_back(body.release());
  schedule(op);
  return op->getResults();
}

SmallVector<Value>
ArrayBuilder::tabulate(ArrayRef<Val> sizes,
                       function_ref<Vals(ArrayRef<Val>)> compute) {
  auto body = std::make_unique<Block>();
  SmallVector<Value> outputs;
  for (Val element : fill(*body, sizes.size(), compute)) {
    body->addArgument(element.type(), loc);
    outputs.push_back(create<tensor::EmptyOp>(getAsOpFoldResult(unwrap(sizes)),
                                              element.type()));
  }
  return finish(std::move(body), outputs);
}

Value ArrayBuilder::tabulateArray(Val count, function_ref<Val(Val)> compute) {
  return tabulate(count,
                  [&](ArrayRef<Val> at) { return Vals{compute(at[0])}; })[0];
}

Value ArrayBuilder::map(Value array, function_ref<Val(Val, Val)> compute) {
  auto body = std::make_unique<Block>();
  Val element = wrap(body->addArgument(getElementTypeOrSelf(array), loc));
  Type type =
      fill(*body, 1,
           [&](ArrayRef<Val> at) { return Vals{compute(at[0], element)}; })[0]
          .type();
  body->addArgument(type, loc);
  Value output =
      create<tensor::EmptyOp>(tensor::getMixedSizes(builder, loc, array), type);
  return finish(std::move(body), output, array)[0];
}

void ArrayBuilder::fillArrays(ValueRange arrays,
                              function_ref<Vals(Val)> compute) {
  auto body = std::make_unique<Block>();
  for (Val element :
       fill(*body, 1, [&](ArrayRef<Val> at) { return compute(at[0]); }))
    body->addArgument(element.type(), loc);
  finish(std::move(body), arrays);
}

Value ArrayBuilder::update(Value tensor,
                           function_ref<Val(ArrayRef<Val>, Val)> change) {
  auto type = cast<ShapedType>(tensor.getType());
  auto body = std::make_unique<Block>();
  Val old = wrap(body->addArgument(type.getElementType(), loc));
  fill(*body, type.getRank(),
       [&](ArrayRef<Val> point) { return Vals{change(point, old)}; });
  return finish(std::move(body), tensor)[0];
}

Value ArrayBuilder::rank(Val count, function_ref<Val(Val)> chosen) {
  Value flags = tabulateArray(count + 1, [&](Val next) {
    return valueIf(
        next > 0, [&] { return countIf(chosen(next - 1)); }, index(0));
  });
  return create<PrefixSumOp>(flags.getType(), flags).getResult();
}

Val ArrayBuilder::findRanked(Value ranks, Val count, Val before) {
  return search(before, count,
                [&](Val at) { return read(ranks, at + 1) > before; });
}
