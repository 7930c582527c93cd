//===- Elementwise.cpp - A linalg.generic that reduces nothing ------------===//

#include "Generic.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/IR/Matchers.h"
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
class ElementwiseImporter : GenericImporter {
public:
  using GenericImporter::GenericImporter;

  LogicalResult run() {
    if (inputs.empty() && isEmpty(out.tensor) &&
        !getTwoFourDimension(out.type()) &&
        (matchPattern(body.getResult(), m_AnyZeroFloat()) ||
         matchPattern(body.getResult(), m_Zero()))) {
      op->replaceAllUsesWith(ValueRange(out.tensor));
      return success();
    }
    bool fresh =
        out.isSparse() && startsAtZero() && !getTwoFourDimension(out.type());
    auto isMatrix = [&](const Operand &it) {
      return it.isSparse() && !getTwoFourDimension(it.type()) &&
             it.loops.size() == 2;
    };
    if (fresh && out.loops.size() == 2 && !inputs.empty() &&
        llvm::all_of(inputs, isMatrix)) {
      auto type = cast<SpMatType>(convertEncoded(out.type(), op->getLoc()));
      if (inputs.size() == 1 && isCopyOf(inputs[0].element))
        return addToOutput(convert(unwrap(inputs[0].tensor), type,
                                   inputs[0].withRows(out.loops[0])));
      if (Value sum = importSum(type))
        return addToOutput(sum);
    }
    if (Value source = mergeSparseOperands())
      if (SampledMatmulOp product = findSampled(unwrap(source)))
        return extendEpilogue(product);
    return refuse()
           << "without a reduction, it must transpose or cast a sparse "
              "matrix, add two, or map the entries of a sampled "
              "product, into an empty sparse tensor";
  }

private:
  /// Whether the body gives the element, at most rounded to another float.
  bool isCopyOf(Value element) const {
    Value value = body.getResult();
    if (auto narrow = value.getDefiningOp<arith::TruncFOp>();
        narrow && !narrow.getRoundingmode())
      value = narrow.getIn();
    if (auto wide = value.getDefiningOp<arith::ExtFOp>())
      value = wide.getIn();
    return value == element;
  }

  Value importSum(SpMatType type) {
    Operation *last = body.getResult().getDefiningOp();
    if (inputs.size() != 2 ||
        !isa_and_present<arith::AddFOp, arith::SubFOp, complex::AddOp,
                         complex::SubOp>(last))
      return nullptr;
    std::array terms = {body.getMonomial(last->getOperand(0)),
                        body.getMonomial(last->getOperand(1))};
    auto &[first, second] = terms;
    if (!llvm::all_of(terms, [](const std::optional<Monomial> &term) {
          return term && term->elements.size() == 1 &&
                 llvm::all_of(term->guards, [&](Value guard) {
                   return guard == term->elements[0];
                 });
        }))
      return nullptr;
    second->negated ^= isa<arith::SubFOp, complex::SubOp>(last);
    if (first->elements[0] != inputs[0].element)
      std::swap(first, second);
    if (first->elements[0] != inputs[0].element ||
        second->elements[0] != inputs[1].element)
      return nullptr;
    std::array operands = {unwrap(inputs[0].tensor), unwrap(inputs[1].tensor),
                           getScale(*first), getScale(*second)};
    return build<AddOp>(builder, op->getLoc())
        .spmatA(operands[0])
        .spmatB(operands[1])
        .alpha(operands[2])
        .beta(operands[3])
        .modeA(inputs[0].withRows(out.loops[0]))
        .modeB(inputs[1].withRows(out.loops[0]))
        .resultType(type)
        .create()
        .getResult();
  }

  /// The one sparse tensor that the body reads, entry for entry, if there is
  /// such a one. `entry` then stands for all its elements.
  Value mergeSparseOperands() {
    auto read = llvm::filter_to_vector(inputs, std::mem_fn(&Operand::isSparse));
    if (!out.element.use_empty())
      read.push_back(out);
    if (!out.isSparse() || getTwoFourDimension(out.type()) ||
        out.loops.size() != 2 || read.empty() ||
        llvm::any_of(read, [&](const Operand &it) {
          return it.tensor != read[0].tensor || it.loops != out.loops;
        }))
      return nullptr;
    entry = read[0].element;
    for (Operand &other : llvm::drop_begin(read))
      other.element.replaceAllUsesWith(entry);
    return read[0].tensor;
  }

  /// Looks through changes of the element type, and lists them in `casts`.
  SampledMatmulOp findSampled(Value matrix) {
    while (isa_and_present<CastOp, ConvertValuesOp>(matrix.getDefiningOp())) {
      casts.push_back(getDescriptorElementType(matrix.getType()));
      matrix = matrix.getDefiningOp()->getOperands().back();
    }
    return matrix.getDefiningOp<SampledMatmulOp>();
  }

  /// Makes a product store wider elements, which have the same values.
  void widen(SampledMatmulOp product, Type wide) {
    SpMatType type = product.getType();
    builder.setInsertionPoint(product);
    product.getPatternMutable().assign(
        convert(product.getPattern(), type.clone(wide)));
    builder.setInsertionPoint(op);
    product.getResult().setType(type.clone(wide));

    BlockArgument old = product.getEpilogue().getArgument(1);
    old.setType(wide);
    auto inner = OpBuilder::atBlockBegin(old.getOwner());
    auto narrow = arith::TruncFOp::create(inner, op->getLoc(),
                                          type.getElementType(), old);
    old.replaceAllUsesExcept(narrow, narrow);
  }

  /// Replaces the op with a copy of `product` that also runs the body.
  LogicalResult extendEpilogue(SampledMatmulOp product) {
    Type from = product.getType().getElementType(),
         to = out.type().getElementType();
    Type sum = getComputeType(from);
    if (!isa<FloatType>(from) || !isa<FloatType>(to) ||
        to.getIntOrFloatBitWidth() > sum.getIntOrFloatBitWidth())
      return refuse() << "the epilogue of a sampled product of " << from
                      << " cannot give " << to;
    if (!body.vanishesWithout(body.getResult(), entry))
      return refuse()
             << "it might not give zero where the sparse matrix has no "
                "entry; compute it in a sparse_tensor.unary";
    // The values hold the pattern's first, and then the results.
    Type stored = from == to ? from : sum;
    auto fused = cast<SampledMatmulOp>(builder.clone(*product));
    fused.setBackend(Backend::Generated);
    EpilogueExtender extender(fused, {sum, from}, from);
    if (stored != from)
      widen(fused, stored);
    Value given = extender.getResult();
    for (Type type : llvm::reverse(casts))
      given = roundTo(extender.builder, given, type);
    IRMapping mapping;
    mapping.map(entry, given);
    AffineMap toLoops =
        inversePermutation(generic.getIndexingMapsArray().back());
    for (const Operand &input : inputs)
      if (!input.isSparse())
        mapping.map(
            input.element,
            extender.addInput(input.tensor,
                              AffineMap::getMultiDimMapWithTargets(
                                  2, llvm::to_vector_of<unsigned>(input.loops),
                                  op->getContext())
                                  .compose(toLoops)));
    extender.captureScalars(generic.getRegion(), mapping, 2);
    Value result = body.copy(extender.builder, body.getResult(), mapping);
    extender.finish(roundTo(extender.builder, result ? result : given, stored));
    if (!result)
      return refuse() << "its body may have neither regions nor a linalg.index";
    requireOutputSizes(fused);
    replace(fused);
    return success();
  }

  BlockArgument entry;
  /// The last comes first.
  SmallVector<Type> casts;
};
} // namespace

LogicalResult sparse_gpu::importElementwise(linalg::GenericOp op) {
  return ElementwiseImporter(op).run();
}
