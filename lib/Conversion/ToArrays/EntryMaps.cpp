//===- EntryMaps.cpp - map_entries as a step over a matrix's arrays -------===//
//
// The indices have been checked, so the step's own reads are in range. Its
// searches count in the matrix's index type.
//
//===----------------------------------------------------------------------===//

#include "ArrayBuilder.h"

#include "Analysis/Search.h"
#include "IR/Rewriting.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_CONVERTENTRYMAPSTOLINALGPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static MemRefType arrayOf(Type element) {
  return MemRefType::get({ShapedType::kDynamic}, element);
}

static Value getValues(ArrayBuilder &b, Value matrix) {
  return b
      .create<GetValuesOp>(arrayOf(getDescriptorElementType(matrix.getType())),
                           matrix)
      .getValues();
}

namespace {
/// The arrays of a normalized matrix.
class StoredMatrix {
public:
  StoredMatrix(ArrayBuilder &b, Value given, bool asStored)
      : b(b), type(cast<SpMatType>(given.getType())) {
    auto normal = b.create<NormalizeOp>(type, given);
    normal.setAsStored(asStored);
    matrix = normal.getResult();
    size = b.create<SpMatGetSizeOp>(matrix);
    Type array = arrayOf(type.getIndexType());
    indices = b.create<SpMatGetIndicesOp>(TypeRange{array, array}, matrix);
    values = getValues(b, matrix);
  }

  /// The row of an entry, or else its column.
  Val getCoordinate(Val at, bool row) {
    if (row == (type.getFormat() == Format::CSC))
      return load(indices.getInner(), at).to(at.type());
    if (type.getFormat() == Format::COO)
      return load(indices.getOuter(), at).to(at.type());
    Val word = at / wordEntries * 2;
    Val lower = (b.i32(1) << (at % wordEntries).to(b.i32Type())) - 1;
    Val ends = load(landmarks.getWords(), word + 1).to(b.i32Type());
    Val slot = load(landmarks.getWords(), word).to(at.type()) +
               b.fold<math::CtPopOp>(ends & lower).to(at.type());
    return load(landmarks.getRuns(), slot).to(at.type());
  }

  /// Comes before a step that needs a coordinate.
  void prepareCoordinate(bool row) {
    Type array = arrayOf(type.getIndexType());
    if (type.getFormat() == (row ? Format::CSR : Format::CSC))
      landmarks = b.create<GetLandmarksOp>(TypeRange{array, array}, matrix);
  }

  void release() { b.create<DestroySpMatOp>(matrix); }

  /// The value at a place, or else zero; and whether there is an entry.
  std::array<Val, 2> lookUp(Val row, Val column) {
    if (type.getFormat() == Format::CSC)
      std::swap(row, column);
    Value outer = indices.getOuter(), inner = indices.getInner();
    Val key = narrow(column), run = narrow(row), low, high;
    if (type.getFormat() == Format::COO) {
      Val count = narrow(size.getNnz());
      low = b.search(b.zero(count.type()), count,
                     [&](Val at) { return load(outer, at) >= run; });
      high =
          b.search(low, count, [&](Val at) { return load(outer, at) > run; });
    } else {
      low = load(outer, row);
      high = load(outer, row + 1);
    }
    Val at =
        b.search(low, high, [&](Val it) { return load(inner, it) >= key; });
    Val found = b.valueIf(
        at < high, [&] { return equal(load(inner, at), key); }, b.never());
    Val zero = b.zero(type.getElementType());
    return {b.valueIf(found, [&] { return load(values, at); }, zero), found};
  }

  Val load(Value array, Val at) {
    return b.wrap(b.create<memref::LoadOp>(
        array, Value(at.to(b.builder.getIndexType()))));
  }

  Value matrix, values;
  SpMatGetSizeOp size;

private:
  Val narrow(Value index) { return b.wrap(index).to(type.getIndexType()); }

  static constexpr int64_t wordEntries = 32;

  GetLandmarksOp landmarks;
  ArrayBuilder &b;
  SpMatType type;
  SpMatGetIndicesOp indices;
};
} // namespace

static bool needsCoordinate(MapEntriesOp op, unsigned dim) {
  return !op.getOthers().empty() || !op.getBody().getArgument(dim).use_empty();
}

/// Emits the op's body for the entry at a position. `mapping` gets its values.
static void emitBody(ArrayBuilder &b, MapEntriesOp op,
                     MutableArrayRef<StoredMatrix> matrices, Val at,
                     IRMapping &mapping) {
  Block &body = op.getBody().front();
  StoredMatrix &source = matrices.front();
  // The value is on its way during the searches.
  Vals arguments = {Val(), Val(), source.load(source.values, at)};
  for (unsigned dim : {1, 0})
    if (needsCoordinate(op, dim))
      arguments[dim] = source.getCoordinate(at, dim == 0);
  for (StoredMatrix &other : matrices.drop_front())
    llvm::append_range(arguments, other.lookUp(arguments[0], arguments[1]));
  mapping.map(body.getArguments(), llvm::to_vector_of<Value>(arguments));
  for (Operation &inner : body.without_terminator())
    b.builder.clone(inner, mapping);
}

static void convert(MapEntriesOp op) {
  ArrayBuilder b(op);
  SmallVector<StoredMatrix, 2> matrices;
  for (Value given : op->getOperands())
    matrices.emplace_back(b, given, matrices.empty() && op.getAsStored());
  StoredMatrix &source = matrices.front();
  ImplicitLocOpBuilder here = b.located();
  for (StoredMatrix &other : llvm::drop_begin(matrices))
    for (auto [dim, unit] : llvm::enumerate(std::array{"rows", "columns"}))
      requireThat(here, source.size->getResult(dim), arith::CmpIPredicate::eq,
                  other.size->getResult(dim),
                  Twine("the source has {0} ") + unit +
                      " but another matrix has {1}");

  Block &body = op.getBody().front();
  auto yield = cast<YieldEntryOp>(body.getTerminator());
  Value result = source.matrix, flags;
  // What the step writes, and the body's value for each.
  SmallVector<Value> outputs, yielded;
  if (!yield.getKeep() || yield.getValue() != body.getArgument(2)) {
    result = b.create<EmptyLikeOp>(op.getType(), source.matrix).getResult();
    outputs.push_back(getValues(b, result));
    yielded.push_back(yield.getValue());
  }
  if (yield.getKeep()) {
    flags = b.create<memref::AllocOp>(arrayOf(b.builder.getI8Type()),
                                      source.size.getNnz());
    outputs.push_back(flags);
    yielded.push_back(yield.getKeep());
  }
  for (unsigned dim : {0, 1})
    if (needsCoordinate(op, dim))
      source.prepareCoordinate(dim == 0);
  b.fillArrays(outputs, [&](Val at) {
    IRMapping mapping;
    emitBody(b, op, matrices, at, mapping);
    Vals numbers;
    for (auto [value, array] : llvm::zip_equal(yielded, outputs))
      numbers.push_back(b.wrap(mapping.lookupOrDefault(value))
                            .to(getElementTypeOrSelf(array)));
    return numbers;
  });

  if (flags) {
    Value whole = result;
    result =
        b.create<FilterOp>(op.getType(), ValueRange{whole, flags}).getResult();
    b.create<memref::DeallocOp>(flags);
    if (whole != source.matrix)
      b.create<DestroySpMatOp>(whole);
  }
  for (StoredMatrix &it : matrices)
    it.release();
  IRRewriter(op).replaceOp(op, result);
}

namespace {
struct EntryMapsPass : impl::ConvertEntryMapsToLinalgPassBase<EntryMapsPass> {
  void runOnOperation() override { getOperation()->walk(convert); }
};
} // namespace
} // namespace mlir::sparse_gpu
