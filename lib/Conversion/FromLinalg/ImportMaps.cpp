//===- ImportMaps.cpp - Elementwise ops on matrices as map_entries --------===//

#include "Forms.h"

#include "Conversion/ToArrays/Formula.h"
#include "Conversion/ToArrays/ToArrays.h"
#include "Transforms/RequireShapes.h"

#include "sparse-gpu/IR/Builders.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static SpMatType getMatrixType(Value tensor) {
  return dyn_cast<SpMatType>(convertEncoded(tensor.getType(), tensor.getLoc()));
}

/// The type of the transpose, whose entries are in the same order if that can
/// be.
static SpMatType flip(SpMatType type) {
  Format format = type.getFormat();
  if (format != Format::COO)
    format = format == Format::CSR ? Format::CSC : Format::CSR;
  return SpMatType::get(type.getContext(),
                        {type.getShape()[1], type.getShape()[0]},
                        type.getElementType(), format, type.getIndexType());
}

std::optional<MapForm> sparse_gpu::matchMap(Draft &draft) {
  if (!isa<linalg::LinalgOp>(draft.op) || isa<linalg::FillOp>(draft.op) ||
      !fitsSteps(draft.op) || !isEncoded(draft.op->getResult(0).getType()))
    return std::nullopt;
  auto op = dyn_cast<linalg::GenericOp>(draft.copyAsGeneric());
  if (!op || op.getNumLoops() != 2 || op.getNumReductionLoops() > 0)
    return std::nullopt;
  for (auto [tensor, map] :
       llvm::zip_equal(op->getOperands(), op.getIndexingMapsArray())) {
    if (!isEncoded(tensor.getType()))
      continue;
    SpMatType type = getMatrixType(tensor);
    if (!type || !type.getBlockShape().empty() || !map.isPermutation())
      return std::nullopt;
  }
  std::shared_ptr<Formula> formula = Formula::parse(op);
  if (!formula)
    return std::nullopt;
  if (!formula->startsBlank)
    return formula->keepsOutputPattern() ? std::optional(MapForm{op, formula})
                                         : std::nullopt;
  const Cover &cover = formula->cover;
  if (cover.everywhere || cover.drivers.empty())
    return std::nullopt;
  return MapForm{op, formula};
}

namespace {
class MapRewriter : DescriptorBuilder {
public:
  MapRewriter(Draft &draft, const MapForm &form)
      : DescriptorBuilder(form.op->getLoc(), draft.atEnd()), op(form.op),
        formula(*form.formula), maps(op.getIndexingMapsArray()),
        out(op.getNumDpsInputs()), wanted(getMatrixType(op.getOutputs()[0])) {}

  Value rewrite() {
    DescriptorBuilder before(loc, OpBuilder(op));
    requireShapes(op, [&](Value tensor, int64_t dim) {
      return before.getSize(tensor, dim);
    });
    SmallVector<Value> matrices = {findSource()};
    for (auto [operand, tensor] : llvm::enumerate(op.getInputs()))
      if (isEncoded(tensor.getType()) && !isSource(operand) &&
          !op.getBody()->getArgument(operand).use_empty()) {
        Value matrix = unwrap(tensor);
        matrices.push_back(maps[operand] == order
                               ? matrix
                               : convert(matrix, flip(getMatrixType(tensor)),
                                         Mode::Transpose));
        searched.push_back(operand);
      }
    auto map = MapEntriesOp::create(
        builder,
        cast<SpMatType>(matrices[0].getType()).clone(wanted.getElementType()),
        matrices[0], ValueRange(matrices).drop_front());
    writeBody(map);
    return wrap(convert(map, wanted, getMode(out)), op.getResult(0).getType());
  }

private:
  Mode getMode(unsigned operand) {
    return maps[operand] == order ? Mode::NonTranspose : Mode::Transpose;
  }

  bool isSource(unsigned operand) {
    return driver && maps[operand] == order &&
           op->getOperand(operand) == op->getOperand(*driver);
  }

  /// The matrix at whose entries the op may have a value.
  Value findSource() {
    ArrayRef<unsigned> drivers = formula.startsBlank
                                     ? formula.cover.drivers.getArrayRef()
                                     : ArrayRef(out);
    driver = drivers[0];
    order = maps[*driver];
    Value all = unwrap(op->getOperand(*driver));
    auto rest = llvm::filter_to_vector(
        drivers, [&](unsigned operand) { return !isSource(operand); });
    for (unsigned operand : rest) {
      all = build<AddOp>(builder, loc)
                .spmatA(all)
                .spmatB(unwrap(op->getOperand(operand)))
                .modeB(getMode(operand))
                .resultType(all.getType())
                .create()
                .getResult();
      driver.reset();
    }
    return all;
  }

  void writeBody(MapEntriesOp map) {
    Block &body = map.getBody().emplaceBlock();
    ArrayBuilder b(OpBuilder::atBlockEnd(&body), loc);
    auto take = [&](Type type) { return b.wrap(body.addArgument(type, loc)); };
    Vals point(2);
    for (unsigned dim : {0, 1})
      point[order.getDimPosition(dim)] = take(builder.getIndexType());
    Val own = take(map.getSource().getType().getElementType());

    SmallVector<Maybe> operands;
    for (auto [operand, tensor] : llvm::enumerate(op->getOperands())) {
      Maybe &found = operands.emplace_back(Maybe{b.always(), b.wrap(tensor)});
      Type element = getElementTypeOrSelf(tensor);
      if (isSource(operand) && (operand != out || !formula.startsBlank)) {
        found.value = own;
      } else if (llvm::is_contained(searched, operand)) {
        found.value = take(element);
        found.present = take(b.i1Type());
      } else if (isEncoded(tensor.getType())) {
        found = {b.never(), b.zero(element)};
      } else if (isa<TensorType>(tensor.getType())) {
        found.value =
            b.read(tensor, b.apply(maps[operand].getResults(), point));
      }
    }
    auto [present, value] = formula.evaluate(b, point, operands);
    if (!formula.startsBlank)
      value = select(present, value, own);
    bool keepsAll = !formula.startsBlank || formula.cover.exact ||
                    present.known().value_or(0) != 0;
    b.create<YieldEntryOp>(value, keepsAll ? Value() : present);
    Emitter::schedule(map);
  }

  linalg::GenericOp op;
  Formula &formula;
  SmallVector<AffineMap> maps;
  /// The output's number among the operands.
  unsigned out;
  SpMatType wanted;
  /// The loops of the source's dimensions.
  AffineMap order;
  /// The operand that is the source, unless that is a sum of several.
  std::optional<unsigned> driver;
  SmallVector<unsigned> searched;
};
} // namespace

Value sparse_gpu::rewriteMap(Draft &draft, const MapForm &form) {
  return MapRewriter(draft, form).rewrite();
}

void sparse_gpu::fuseMap(MapEntriesOp second) {
  // The matrices' arrays become parameters of a kernel.
  constexpr size_t mostMatrices = 16;
  auto first = second.getSource().getDefiningOp<MapEntriesOp>();
  if (!first || !first->hasOneUse() ||
      first->getBlock() != second->getBlock() ||
      first->getNumOperands() + second.getOthers().size() > mostMatrices)
    return;
  Block &body = first.getBody().front(), &more = second.getBody().front();
  auto yield = cast<YieldEntryOp>(body.getTerminator()),
       last = cast<YieldEntryOp>(more.getTerminator());
  IRMapping mapping;
  mapping.map(more.getArguments().take_front(2), body.getArguments());
  mapping.map(more.getArgument(2), yield.getValue());
  for (BlockArgument argument : more.getArguments().drop_front(3))
    mapping.map(argument,
                body.addArgument(argument.getType(), argument.getLoc()));

  ArrayBuilder b(yield);
  auto get = [&](Value it) { return b.wrap(mapping.lookupOrDefault(it)); };
  Var value = b.variable(b.zero(last.getValue().getType())),
      keep = b.variable(b.never());
  b.when(yield.getKeep() ? get(yield.getKeep()) : b.always(), [&] {
    for (Operation &inner : more.without_terminator())
      b.builder.clone(inner, mapping);
    value.set(get(last.getValue()));
    keep.set(last.getKeep() ? get(last.getKeep()) : b.always());
  });
  b.create<YieldEntryOp>(value.get(), yield.getKeep() || last.getKeep()
                                          ? keep.get().value
                                          : Value());
  yield.erase();
  first.getOthersMutable().append(second.getOthers());
  first.getResult().setType(second.getType());
  first->moveBefore(second);
  IRRewriter(second).replaceOp(second, first);
}
