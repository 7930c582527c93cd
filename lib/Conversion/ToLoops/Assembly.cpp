//===- Assembly.cpp - A tensor from a program's arrays, and back ----------===//
//
// The arrays stay where they are. Those that a program gives may have room to
// spare, which is cut off, and their indices are checked.
//
//===----------------------------------------------------------------------===//

#include "SparseArrays.h"

#include "IR/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using namespace mlir::sparse_tensor;
using Predicate = arith::CmpIPredicate;

/// Whether each level's positions end at the length of its coordinates.
static bool isTight(SparseTensorType type) {
  return !type.getEncoding().isSlice() &&
         llvm::all_of(type.getLvlTypes(), [](LevelType level) {
           return isDenseLT(level) || isCompressedLT(level) ||
                  isSingletonLT(level);
         });
}

namespace {
/// Takes the arrays of one op, level by level.
class Assembler {
public:
  explicit Assembler(AssembleOp op)
      : builder(op.getLoc(), op), type(getSparseTensorType(op)),
        layout(op.getType()), given(op->getOperands()) {}

  Value assemble() {
    auto sizes = llvm::map_to_vector(type.getLvlShape(),
                                     [&](int64_t it) { return number(it); });
    Level shared = type.getAoSCOOStart();
    Value count = number(1);
    for (auto [level, format] : llvm::enumerate(type.getLvlTypes())) {
      if (isDenseLT(format))
        count = make<arith::MulIOp>(count, sizes[level]);
      if (isCompressedLT(format))
        count = takePositions(count, level);
      if (!isDenseLT(format) && level <= shared)
        takeCoordinates(count, level,
                        ArrayRef(sizes).slice(
                            level, level == shared ? sizes.size() - level : 1));
    }
    take(count, "values");
    parts.append(sizes);
    return join(builder, type.getRankedTensorType(), parts)[0];
  }

private:
  template <typename Op, typename... Args>
  Value make(const Args &...args) {
    return builder.createOrFold<Op>(args...);
  }

  Value number(int64_t it) { return make<arith::ConstantIndexOp>(it); }

  Value read(Value array, Value at) {
    Value index = make<tensor::ExtractOp>(array, at);
    return index.getType().isIndex()
               ? index
               : make<arith::IndexCastUIOp>(builder.getIndexType(), index);
  }

  /// The front of the next array becomes a part.
  Value take(Value length, const Twine &name) {
    Value array = given[parts.size()];
    if (int64_t rank = cast<ShapedType>(array.getType()).getRank(); rank > 1)
      array = tensor::CollapseShapeOp::create(
          builder, array,
          ArrayRef<ReassociationIndices>(llvm::to_vector<2>(llvm::seq(rank))));
    requireThat(builder, getLength(builder, array), Predicate::uge, length,
                "a sparse tensor is assembled from {0} " + name +
                    ", but needs {1}");
    OpFoldResult zero = builder.getIndexAttr(0), one = builder.getIndexAttr(1);
    return parts.emplace_back(
        tensor::ExtractSliceOp::create(builder, layout.arrays[parts.size()],
                                       array, zero, OpFoldResult(length), one));
  }

  /// Has the call fail at the first place in `array` that `isWrong`.
  void requireAll(Value array, function_ref<Value(Value)> isWrong,
                  const Twine &message) {
    Value length = getLength(builder, array);
    Type wide = builder.getI64Type();
    Value none = make<arith::IndexCastOp>(wide, length);
    Value start = linalg::FillOp::create(builder, none,
                                         tensor::EmptyOp::create(
                                             builder, ArrayRef<int64_t>(), wide)
                                             .getResult())
                      .getResult(0);
    auto findFirst = [&](OpBuilder &inner, Location, ValueRange arguments) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToEnd(inner.getInsertionBlock());
      Value at = linalg::IndexOp::create(builder, 0), wrong = isWrong(at);
      Value own = make<arith::SelectOp>(
          wrong, make<arith::IndexCastOp>(wide, at), none);
      linalg::YieldOp::create(builder, make<arith::MinSIOp>(arguments[1], own));
    };
    Value first = linalg::GenericOp::create(
                      builder, start.getType(), array, start,
                      ArrayRef{builder.getDimIdentityMap(),
                               AffineMap::get(1, 0, builder.getContext())},
                      utils::IteratorType::reduction, findFirst)
                      .getResult(0);
    requireThat(
        builder,
        make<arith::IndexCastOp>(builder.getIndexType(),
                                 make<tensor::ExtractOp>(first, ValueRange())),
        Predicate::eq, length, message);
  }

  /// Gives how many coordinates the level has.
  Value takePositions(Value parents, Level level) {
    Value zero = number(0), one = number(1);
    Value array = take(make<arith::AddIOp>(parents, one),
                       "positions of level " + Twine(level));
    auto isWrong = [&](Value at) {
      Value own = read(array, at);
      Value before =
          read(array, make<arith::SubIOp>(make<arith::MaxUIOp>(at, one), one));
      Value isFirst = make<arith::CmpIOp>(Predicate::eq, at, zero);
      Value isOffset = make<arith::CmpIOp>(Predicate::ne, own, zero);
      return make<arith::SelectOp>(
          isFirst, isOffset, make<arith::CmpIOp>(Predicate::slt, own, before));
    };
    requireAll(array, isWrong,
               "the positions of level " + Twine(level) +
                   " must ascend from 0, but element {0} does not");
    return read(array, parents);
  }

  /// The array has a coordinate below each of `sizes` in turn, for each entry.
  void takeCoordinates(Value count, Level level, ArrayRef<Value> sizes) {
    Value each = number(sizes.size());
    // A larger count is beyond any array, and its product might wrap.
    count = make<arith::MinUIOp>(count, number(INT64_MAX / sizes.size()));
    Value array = take(make<arith::MulIOp>(count, each),
                       "coordinates of level " + Twine(level));
    auto isWrong = [&](Value at) {
      Value size = pick(builder, sizes, make<arith::RemUIOp>(at, each));
      return make<arith::CmpIOp>(Predicate::uge, read(array, at), size);
    };
    requireAll(array, isWrong,
               "element {0} of the coordinates of level " + Twine(level) +
                   " is out of range");
  }

  ImplicitLocOpBuilder builder;
  SparseTensorType type;
  SparseLayout layout;
  ValueRange given;
  SmallVector<Value> parts;
};
} // namespace

static void disassemble(DisassembleOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  ValueRange outputs = op->getOperands().drop_front();
  SmallVector<Value> parts = split(builder, op.getTensor());
  OpFoldResult zero = builder.getIndexAttr(0), one = builder.getIndexAttr(1);
  SmallVector<Value> results(op->getNumResults());
  for (auto [place, output] : llvm::enumerate(outputs)) {
    Value length = getLength(builder, parts[place]);
    requireThat(builder, length, Predicate::ule, getLength(builder, output),
                "array " + Twine(place) +
                    " of a sparse tensor has {0} elements, but is disassembled "
                    "into {1}");
    results[place] = builder.createOrFold<tensor::CastOp>(
        op->getResult(place).getType(),
        tensor::InsertSliceOp::create(builder, parts[place], output, zero,
                                      OpFoldResult(length), one));
    Type wanted = op->getResult(outputs.size() + place).getType();
    length = getValueOrCreateCastToIndexLike(
        builder, op.getLoc(), getElementTypeOrSelf(wanted), length);
    if (isa<TensorType>(wanted))
      length = tensor::FromElementsOp::create(builder, wanted, length);
    results[outputs.size() + place] = length;
  }
  IRRewriter(op).replaceOp(op, results);
}

bool sparse_gpu::answerAssembly(Operation *op) {
  auto getRank = [](Value it) {
    return cast<ShapedType>(it.getType()).getRank();
  };
  if (auto assemble = dyn_cast<AssembleOp>(op)) {
    if (!isTight(getSparseTensorType(assemble)) ||
        llvm::is_contained(llvm::map_range(op->getOperands(), getRank), 0))
      return false;
    IRRewriter(op).replaceOp(op, Assembler(assemble).assemble());
    return true;
  }
  auto parted = dyn_cast<DisassembleOp>(op);
  if (!parted || !isTight(getSparseTensorType(parted.getTensor())) ||
      !llvm::all_of(op->getOperands().drop_front(),
                    [&](Value it) { return getRank(it) == 1; }))
    return false;
  disassemble(parted);
  return true;
}
