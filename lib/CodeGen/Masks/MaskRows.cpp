//===- MaskRows.cpp - The row kernels of masked attention -----------------===//

#include "RowPasses.h"

namespace mlir::sparse_gpu {
namespace {

class RowsBase : public MaskKernel {
protected:
  RowsBase(Location loc, StringRef symbol, const Spec &spec,
           const masks::Rows::Shape &)
      : MaskKernel(loc, symbol, spec, masks::Rows::threads,
                   /*minBlocks=*/getByteSize(spec.element) == 2 ? 4 : 2) {}
};

// NOLINTNEXTLINE(misc-multiple-inheritance): a thread is a lane of its row.
class RowsKernel final : public FamilyKernel<masks::Rows, RowsBase>, RowLanes {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    constexpr int heldEach = 8, fewestLanes = 4;
    int piece = static_cast<int>(16 / getByteSize(spec.element));
    auto lanes = static_cast<int32_t>(
        std::max<uint64_t>(llvm::PowerOf2Ceil(llvm::divideCeil(
                               std::max(spec.depth, spec.width), heldEach)),
                           fewestLanes));
    SmallVector<Shape> shapes;
    for (masks::Pass pass : listPasses(spec))
      for (bool isAligned : {true, false})
        if (!isAligned || (spec.depth % piece == 0 && spec.width % piece == 0))
          shapes.push_back({pass, lanes, isAligned});
    return shapes;
  }

  void emit() {
    // A long sum of f32 would lose bits in f32.
    bool isHalf = getByteSize(spec.element) == 2;
    RowLanes::number = isHalf ? builder.getF32Type() : builder.getF64Type();
    inFlight = isHalf && shape.isAligned ? 4 : 2;
    lane = threadIndex() % shape.lanes;
    leads = equal(lane, 0);
    bool ownsKeys = masks::ownsKeys(shape.pass);
    int height = threads / shape.lanes;
    Val parts = ceilDivide(ownsKeys ? in.cols : in.rows, height);
    Val heads = ownsKeys ? in.keyHeads : in.heads;
    Val hasWork =
        spec.hasScattered
            ? always()
            : equal(in.follows, 0) | notEqual(Emitter::load(findMarks(in)), 0);
    // Where there seldom is any, the grid is small.
    loop(blockIndex(), select(hasWork, parts * heads * in.batch, 0),
         numBlocks(), [&](Val block) {
           emitRowPass(*this, *this, spec, in, shape.pass,
                       block / parts / heads, block / parts % heads,
                       block % parts * height + threadIndex() / shape.lanes);
         });
  }

private:
  /// Calls `access(condition, address, count)` for the lane's elements.
  void forEachPiece(Val condition, Pointer row, Val stride, int length,
                    function_ref<void(Val, Pointer, size_t)> access) {
    int piece =
        shape.isAligned ? static_cast<int>(16 / getByteSize(spec.element)) : 1;
    for (int start = 0; start < length; start += piece * shape.lanes) {
      Val column = lane * piece + start;
      bool isWhole = start + piece * shape.lanes <= length;
      access(
          isWhole ? condition : condition & (column < length),
          shape.isAligned
              ? row + column
              : (row.as(builder.getI8Type()) + column * stride).as(row.element),
          piece);
    }
  }

  Vals load(Val condition, Pointer row, Val stride, int length) override {
    Vals elements;
    forEachPiece(condition, row, stride, length,
                 [&](Val wanted, Pointer from, size_t count) {
                   for (Val it : loadIf(wanted, from, count, Access::Plain))
                     elements.push_back(convert(it, RowLanes::number));
                 });
    return elements;
  }
  void store(Val condition, Pointer row, Val stride, int length,
             ArrayRef<Val> elements) override {
    forEachPiece(condition, row, stride, length,
                 [&](Val wanted, Pointer to, size_t count) {
                   Vals piece;
                   for (Val it : elements.take_front(count))
                     piece.push_back(convert(it, to.element));
                   storeIf(wanted, to, piece, Access::Plain);
                   elements = elements.drop_front(count);
                 });
  }
  Val addUp(Val own) override {
    for (int apart = 1; apart < shape.lanes; apart *= 2)
      own = own + shuffleXor(own, apart);
    return own;
  }
  Val largest(Val own) override { return warpMaximum(own); }
  void synchronize() override { syncWarp(); }

  Val lane;
};

} // namespace

extern const Family<MaskSpec> maskRows = familyOf<RowsKernel>();

} // namespace mlir::sparse_gpu
