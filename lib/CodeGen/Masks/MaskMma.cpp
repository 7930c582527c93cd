//===- MaskMma.cpp - A mask's tiles by mma and cp.async -------------------===//

#include "TilePasses.h"

namespace mlir::sparse_gpu {
namespace {

class MmaKernel final : public FamilyKernel<masks::Mma, TileKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    return asShapes<Shape>(chooseShapes(spec, /*isHopper=*/false));
  }

private:
  static constexpr int piecesAcross = 8;

  /// Copies the first `count` operands of a side, from one row on. What lies
  /// outside an array becomes zeros.
  void copyTiles(const MaskCode &code, bool isOwned, int count, Val first,
                 Pointer to) {
    Val piece = threadIndex() % piecesAcross,
        own = threadIndex() / piecesAcross;
    Val length = isOwned ? code.owned : code.others;
    to = to + layout.tile.pieceAt(own, piece);
    for (int operand = 0; operand < count; ++operand)
      for (int down = 0; down < masks::side;
           down += shape.threads() / piecesAcross) {
        Val row = first + own + down;
        Pointer from = code.find(*getArrays(isOwned)[operand],
                                 minimum(row, length - 1), spec.element);
        for (int panel = 0; panel < layout.panelsOf(operand); ++panel) {
          int width = layout.widths[operand];
          Val column = piece * 8 + panel * TileLayout::panelColumns;
          Val hasPiece = (panel + 1) * TileLayout::panelColumns <= width
                             ? always()
                             : column < width;
          copyAsync(to + (layout.startOf(operand) +
                          layout.tile.startOf(down, panel * layout.tile.span)),
                    from + select(hasPiece, column, 0), 16,
                    select(hasPiece & (row < length), i32(16), 0));
        }
      }
  }

  void copyOwned(const MaskCode &code) override {
    for (int group = 0; group < shape.groups; ++group)
      copyTiles(code, true, layout.numOwned, start + group * masks::side,
                memory + group * layout.ownedBytes);
    commitCopies();
  }

  void fill(const MaskCode &code, Val step, Val tile) {
    Val row = tile * masks::side, offset = threadIndex() * 16;
    copyTiles(code, false, 2, row, stages.at(step));
    if (code.ownsKeys)
      when(offset < TileLayout::summaryBytes, [&] {
        copyAsync(summaries.at(step) + offset,
                  in.summaries + code.number(row) * 8 + offset, 16, i32(16));
      });
  }

  void forEachStep(const MaskCode &code,
                   function_ref<void(Val, Val)> body) override {
    Pointer steps = code.findSteps(start);
    Val count = uniform(load(steps)[0]);
    int ahead = shape.stages - 1;
    // The warps may still be at the last head's tiles.
    barrier();
    loop(0, i32(ahead), 1, [&](Val number) {
      when(number < count,
           [&] { fill(code, number, load(steps + number + 1)[0]); });
      commitCopies();
    });
    walk(steps, count, ahead, [&](Val number, Val step, Val laterTile) {
      ahead > 0 ? awaitStep(*this, stages) : barrier();
      refill(*this, stages, number + ahead < count,
             [&] { fill(code, number + ahead, laterTile); });
      if (ahead == 0) {
        awaitCopies(0);
        barrier();
      }
      body(step, stages.slotOf(number));
    });
  }
  void drain() override { awaitCopies(0); }

  /// Four 8×8 matrices of a tile: 16 rows from `down`, and 16 columns. The lane
  /// points to one row and one of the two pieces.
  Vals loadSquare(Pointer tile, Place<Val> own, int down, int column,
                  bool transposed) {
    int panel = column / TileLayout::panelColumns;
    return loadMatrices(
        tile +
            layout.tile.pieceAt(own.row, own.col + column / 8 % piecesAcross) +
            layout.tile.startOf(down, panel * layout.tile.span),
        transposed);
  }
  void multiplySquare(ArrayRef<Val> left, ArrayRef<Val> right,
                      ArrayRef<Var> sums, int column) {
    for (size_t half : {0, 1})
      multiplyDense(spec.element, left, right.slice(2 * half, 2),
                    sums.slice(column / 2 + 4 * half, 4));
  }

  void multiply(ArrayRef<Scoring> products) override {
    Place<Val> ofLeft = Fragment::sourceOf(lane, Fragment::bandRows);
    ofLeft.row = ofLeft.row + warp % warpsPerGroup * Fragment::bandRows;
    Place<Val> ofRight = {lane % 8 + lane / 16 * 8, lane / 8 % 2};
    for (const Scoring &it : products)
      for (int depth = 0; depth < it.width; depth += 16) {
        Vals left = loadSquare(it.left, ofLeft, 0, depth, false);
        for (int row = 0; row < masks::side; row += 16)
          multiplySquare(left, loadSquare(it.right, ofRight, row, depth, false),
                         it.sums, row);
      }
  }

  void multiply(ArrayRef<Summing> products) override {
    Place<Val> own = Fragment::sourceOf(lane, Fragment::bandRows);
    for (const Summing &it : products)
      for (int row = 0; row < static_cast<int>(4 * it.left.size()); row += 16)
        for (int column = 0; column < static_cast<int>(2 * it.sums.size());
             column += 16)
          multiplySquare(ArrayRef(it.left).slice(row / 4, 4),
                         loadSquare(it.right, own, row, column, true), it.sums,
                         column);
  }
};

} // namespace

extern const Family<MaskSpec> maskMma = familyOf<MmaKernel>();

} // namespace mlir::sparse_gpu
