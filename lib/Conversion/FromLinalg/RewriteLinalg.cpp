//===- RewriteLinalg.cpp - Our ops for each form of a linalg op -----------===//

#include "Forms.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "sparse-gpu/IR/Builders.h"
#include "sparse-gpu/Transforms/EpilogueExtender.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// Upstream's conversion does nothing between f16 and bf16.
static Value roundTo(OpBuilder &builder, Value number, Type type) {
  Location loc = number.getLoc();
  if (number.getType() != type && type.getIntOrFloatBitWidth() == 16 &&
      number.getType().getIntOrFloatBitWidth() == 16)
    number = arith::ExtFOp::create(builder, loc, builder.getF32Type(), number);
  return convertScalarToDtype(builder, loc, number, type, false);
}

namespace {
/// Each call operator builds one form, and gives what replaces the op's result.
class FormRewriter : DescriptorBuilder {
public:
  explicit FormRewriter(Draft &draft)
      : DescriptorBuilder(draft.op->getLoc(), draft.atEnd()), draft(draft) {}

  Value operator()(const TensorOpForm &) { return rewriteTensorOp(draft); }
  Value operator()(const MapForm &form) { return rewriteMap(draft, form); }
  Value operator()(const ZerosForm &form) { return form.empty; }

  Value operator()(const SpMMForm &form) {
    Value alpha = start(form);
    const IndexedTensor &x = form.x, &y = form.y;
    Type element = x.type().getElementType();
    // A sum over rows is a product with ones.
    Value right = y.tensor;
    if (!right) {
      Value one = constant(element, 1);
      OpFoldResult depth = getSize(x.tensor, x.find(form.k));
      right = fill(one, tensor::EmptyOp::create(builder, depth, element));
    }
    bool accumulates = form.reduce != Reduction::Sum || !out.startsAtZero;
    Value init = out.tensor;
    if (auto zeros = init.getDefiningOp<linalg::FillOp>();
        zeros && !accumulates)
      init = zeros.output();
    // Only `spmm` takes a batch, so vectors become matrices of one column.
    bool columns = form.batched && out.loops.size() == 2;
    if (columns) {
      right = addColumn(right);
      init = addColumn(init);
    }
    MatmulOp product =
        build<MatmulOp>(builder, loc)
            .spmatA(unwrap(x.tensor))
            .b(right)
            .init(init)
            .alpha(alpha)
            .modeA(x.withRows(form.i))
            .modeB(columns ? Mode::NonTranspose : y.withRows(form.k))
            .modeC(columns ? Mode::NonTranspose : out.withRows(form.i))
            .accumulate(accumulates)
            .resultType(init.getType())
            .create();
    if (form.reduce != Reduction::Sum)
      product.setReduce(form.reduce);
    // cuSPARSE has no i32, whatever back end the program is compiled for.
    if (form.multiply || element.isInteger(32))
      product.setBackend(Backend::Generated);
    if (form.multiply) {
      OpBuilder inner(builder.getContext());
      Block *block =
          inner.createBlock(&product.getMultiply(), {},
                            {element, getElementTypeOrSelf(right)}, {loc, loc});
      IRMapping mapping;
      mapping.map(x.element, block->getArgument(0));
      if (y.tensor)
        mapping.map(y.element, block->getArgument(1));
      Value term = form.multiply->copy(inner, mapping);
      YieldOp::create(inner, loc, castTo(inner, term, getComputeType(element)));
    }
    if (!columns)
      return product;
    return wrap(tensor::CollapseShapeOp::create(builder, product, joinLast(3)),
                out.type());
  }

  Value operator()(const SampledForm &form) {
    Value alpha = start(form), sample = form.sample.tensor;
    Value pattern = unwrap(sample ? sample : out.tensor);
    SampledMatmulOp product = build<SampledMatmulOp>(builder, loc)
                                  .a(form.x.tensor)
                                  .b(form.y.tensor)
                                  .pattern(pattern)
                                  .alpha(alpha)
                                  .modeA(form.x.withRows(form.i))
                                  .modeB(form.y.withRows(form.k))
                                  .accumulate(!sample)
                                  .resultType(pattern.getType())
                                  .create();
    if (!sample)
      return wrap(product, out.type());
    product.setBackend(Backend::Generated);
    OpBuilder inner(builder.getContext());
    Type element = getElementTypeOrSelf(sample), sum = getComputeType(element);
    Block *block = inner.createBlock(&product.getEpilogue(), {}, {sum, element},
                                     {loc, loc});
    Value scaled =
        arith::MulFOp::create(inner, loc, block->getArgument(0),
                              castTo(inner, block->getArgument(1), sum));
    YieldOp::create(inner, loc, castTo(inner, scaled, element));
    return addToOutput(product);
  }

  Value operator()(const SpGEMMForm &form) {
    Value alpha = start(form);
    Value a = unwrap(form.x.tensor), b = unwrap(form.y.tensor);
    auto typeOf = [](Value matrix) {
      return cast<SpMatType>(matrix.getType());
    };
    auto csr = [&](ArrayRef<int64_t> shape, Value like, Type index) {
      return SpMatType::get(builder.getContext(), shape,
                            typeOf(like).getElementType(), Format::CSR, index);
    };
    if (typeOf(a).getStorage().indexType != typeOf(b).getStorage().indexType) {
      Value &narrow = typeOf(a).getIndexType().isInteger(32) ? a : b;
      narrow = convert(
          narrow, csr(typeOf(narrow).getShape(), narrow, builder.getI64Type()));
    }
    return addToOutput(
        build<SpGEMMOp>(builder, loc)
            .spmatA(a)
            .spmatB(b)
            .alpha(alpha)
            .modeA(form.x.withRows(form.i))
            .modeB(form.y.withRows(form.k))
            .spmatCType(csr(out.type().getShape(), a, typeOf(a).getIndexType()))
            .create()
            .getSpmatC());
  }

  Value operator()(const TwoFourForm &form) {
    Value alpha = start(form), dense = form.y.tensor;
    for (int64_t dim = form.batched; dim < out.type().getRank(); ++dim)
      requireFactorSizes(form, dim);
    int64_t dimension = form.x.find(form.k), depth = form.y.find(form.k);
    CompressOp parts = compress(form.x.tensor, dimension);
    bool left = out.withRows(form.i) == Mode::NonTranspose;
    SmallVector<int64_t> batching(form.x.loops.size() == 3, 0);
    Value product =
        build<DotOp>(builder, loc)
            .lhs(left ? parts.getValues() : dense)
            .rhs(left ? dense : parts.getValues())
            .meta(parts.getMeta())
            .acc(alpha || out.startsAtZero ? nullptr : out.tensor)
            .lhsBatchingDims(batching)
            .rhsBatchingDims(batching)
            .lhsContractingDims(left ? dimension : depth)
            .rhsContractingDims(left ? depth : dimension)
            .sparsity(SparsityAttr::get(builder.getContext(),
                                        SparsityType::StructuredNM, !left,
                                        dimension, 2, 4))
            .resultType(alpha ? out.type().clone(alpha.getType()) : out.type())
            .create();
    if (!alpha)
      return product;
    // Sums are scaled before they are narrowed, when they might overflow.
    AffineMap same = builder.getMultiDimIdentityMap(out.loops.size());
    auto scale = [&](OpBuilder &inner, Location, ValueRange in) {
      ArithBuilder arithmetic(inner, loc);
      Value old = castTo(inner, in[1], alpha.getType());
      Value sum = arithmetic.add(arithmetic.mul(in[0], alpha), old);
      linalg::YieldOp::create(inner, loc, castTo(inner, sum, in[1].getType()));
    };
    return linalg::GenericOp::create(
               builder, out.type(), product, out.tensor, ArrayRef{same, same},
               SmallVector(out.loops.size(), utils::IteratorType::parallel),
               scale)
        .getResult(0);
  }

  Value operator()(const SumForm &form) {
    out = form.out;
    auto type = cast<SpMatType>(convertEncoded(out.type(), loc));
    Value a = unwrap(form.terms[0].tensor);
    Mode mode = form.terms[0].withRows(out.loops[0]);
    if (form.terms.size() == 1)
      return addToOutput(convert(a, type, mode));
    Value b = unwrap(form.terms[1].tensor);
    Value alpha = getScale(form.scales[0]), beta = getScale(form.scales[1]);
    return addToOutput(build<AddOp>(builder, loc)
                           .spmatA(a)
                           .spmatB(b)
                           .alpha(alpha)
                           .beta(beta)
                           .modeA(mode)
                           .modeB(form.terms[1].withRows(out.loops[0]))
                           .resultType(type)
                           .create()
                           .getResult());
  }

  /// A copy of the product runs the map too.
  Value operator()(EpilogueForm form) {
    out = form.out;
    Type from = form.product.getType().getElementType();
    Type sum = getComputeType(from);
    // The values hold the pattern's first, and then the results.
    Type stored = from == out.type().getElementType() ? from : sum;
    auto fused = cast<SampledMatmulOp>(builder.clone(*form.product));
    fused.setBackend(Backend::Generated);
    EpilogueExtender extender(fused, {sum, from}, from);
    if (stored != from)
      widen(fused, stored);
    Value given = extender.getResult();
    for (Type type : llvm::reverse(form.casts))
      given = roundTo(extender.builder, given, type);
    IRMapping mapping;
    mapping.map(form.entry, given);
    for (const IndexedTensor &input : form.denseInputs) {
      auto dims =
          llvm::map_to_vector(input.loops, [&](int64_t loop) -> unsigned {
            return out.find(loop);
          });
      AffineMap map =
          AffineMap::getMultiDimMapWithTargets(2, dims, builder.getContext());
      mapping.map(input.element, extender.addInput(input.tensor, map));
    }
    extender.captureScalars(*form.entry.getParentRegion(), mapping, 2);
    Value result = form.map.copy(extender.builder, mapping);
    extender.finish(roundTo(extender.builder, result, stored));
    requireOutputSizes(fused);
    return wrap(fused, out.type());
  }

private:
  Value castTo(OpBuilder &at, Value number, Type type) {
    return convertScalarToDtype(at, loc, number, type, false);
  }

  Value fill(Value number, Value tensor) {
    return linalg::FillOp::create(builder, number, tensor).getResult(0);
  }

  Value constant(Type type, int number) {
    if (auto complex = dyn_cast<ComplexType>(type))
      return complex::ConstantOp::create(
          builder, type,
          builder.getArrayAttr(
              {builder.getFloatAttr(complex.getElementType(), number),
               builder.getFloatAttr(complex.getElementType(), 0)}));
    return arith::ConstantOp::create(
        builder, isa<FloatType>(type)
                     ? TypedAttr(builder.getFloatAttr(type, number))
                     : builder.getIntegerAttr(type, number));
  }

  /// The monomial's scalars in one, of the compute type. Null stands for 1.
  Value getScale(const Monomial &monomial) {
    Type type = getComputeType(out.type().getElementType());
    Value product = monomial.negated ? constant(type, -1) : nullptr;
    for (Value scalar : monomial.scalars) {
      scalar = castTo(builder, scalar, type);
      if (!product)
        product = scalar;
      else if (isa<ComplexType>(type))
        product = complex::MulOp::create(builder, product, scalar);
      else
        product = isa<FloatType>(type)
                      ? builder.createOrFold<arith::MulFOp>(product, scalar)
                      : builder.createOrFold<arith::MulIOp>(product, scalar);
    }
    for (Value divisor : monomial.divisors) {
      divisor = castTo(builder, divisor, type);
      product = arith::DivFOp::create(
          builder, product ? product : constant(type, 1), divisor);
    }
    return product;
  }

  /// Builds what every product begins with, and gives its alpha.
  Value start(const ProductForm &form) {
    out = form.out;
    if (out.identity && !out.isSparse())
      out.tensor = fill(out.identity, out.tensor);
    // Our products would let a batch of one serve every member.
    if (form.batched)
      requireFactorSizes(form, 0);
    return getScale(form.scale);
  }

  void requireOutputSize(int64_t dim, Value actual) {
    requireThat(builder, actual, arith::CmpIPredicate::eq,
                getSize(out.tensor, dim),
                "dimension " + Twine(dim) +
                    " of the result is {0}, but the output's is {1}");
  }

  void requireOutputSizes(Value matrix) {
    SpMatGetSizeOp size = measure(matrix);
    for (int64_t dim : {0, 1})
      requireOutputSize(out.type().getRank() - 2 + dim, size->getResult(dim));
  }

  /// Checks the factors' sizes along one dimension of the output.
  void requireFactorSizes(const ProductForm &form, int64_t dim) {
    for (const IndexedTensor *factor : {&form.x, &form.y})
      if (int64_t loop = out.loops[dim]; factor->has(loop))
        requireOutputSize(dim, getSize(factor->tensor, factor->find(loop)));
  }

  Value addToOutput(Value matrix) {
    requireOutputSizes(matrix);
    if (!out.isSparse()) {
      matrix = ToTensorOp::create(builder, out.type(), matrix);
      if (!out.startsAtZero)
        matrix = linalg::AddOp::create(builder, ValueRange{matrix, out.tensor},
                                       matrix)
                     .getResult(0);
    } else if (!out.startsAtZero) {
      Value old = unwrap(out.tensor);
      matrix = build<AddOp>(builder, loc)
                   .spmatA(matrix)
                   .spmatB(old)
                   .resultType(old.getType())
                   .create()
                   .getResult();
    }
    return wrap(matrix, out.type());
  }

  /// Joins the last two dimensions of a tensor with this rank.
  static SmallVector<ReassociationIndices> joinLast(int64_t rank) {
    SmallVector<ReassociationIndices> groups;
    for (int64_t dim = 0; dim < rank - 1; ++dim)
      groups.push_back({dim});
    groups.back().push_back(rank - 1);
    return groups;
  }

  Value addColumn(Value vectors) {
    auto type = cast<RankedTensorType>(vectors.getType());
    SmallVector<int64_t> shape(type.getShape());
    shape.push_back(1);
    return tensor::ExpandShapeOp::create(builder, type.clone(shape), vectors,
                                         joinLast(shape.size()));
  }

  /// The values and metadata of a 2:4 tensor, made once, where it is defined.
  CompressOp compress(Value tensor, int64_t dimension) {
    for (Operation *user : tensor.getUsers())
      if (isa<UnrealizedConversionCastOp>(user))
        for (Operation *next : user->getUsers())
          if (auto known = dyn_cast<CompressOp>(next))
            return known;
    auto type = cast<RankedTensorType>(tensor.getType()).dropEncoding();
    auto dense = UnrealizedConversionCastOp::create(builder, type, tensor);
    auto shrink = [&](int64_t by, Type element) {
      SmallVector<int64_t> shape(type.getShape());
      if (ShapedType::isStatic(shape[dimension]))
        shape[dimension] = llvm::divideCeilSigned(shape[dimension], by);
      return RankedTensorType::get(shape, element);
    };
    auto parts = CompressOp::create(builder, shrink(2, type.getElementType()),
                                    shrink(16, builder.getI16Type()),
                                    dense.getResult(0), dimension);
    draft.placeEarly(dense);
    draft.placeEarly(parts);
    return parts;
  }

  /// Makes a product store wider elements, which have the same values.
  void widen(SampledMatmulOp product, Type wide) {
    SpMatType type = product.getType();
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(product);
    product.getPatternMutable().assign(
        convert(product.getPattern(), type.clone(wide)));
    product.getResult().setType(type.clone(wide));

    BlockArgument old = product.getEpilogue().getArgument(1);
    old.setType(wide);
    builder.setInsertionPointToStart(old.getOwner());
    auto narrow = arith::TruncFOp::create(builder, type.getElementType(), old);
    old.replaceAllUsesExcept(narrow, narrow);
  }

  Draft &draft;
  OutputTensor out;
};
} // namespace

Value sparse_gpu::rewrite(Draft &draft, const Form &form) {
  return std::visit(FormRewriter(draft), form);
}
