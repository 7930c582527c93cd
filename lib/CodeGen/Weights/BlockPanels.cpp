//===- BlockPanels.cpp - spmm by blocks of 16, which share rows of B ------===//
//
// Such a block is too small to repay its own copy of 16 wide rows of B.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/Ring.h"
#include "WeightKernel.h"

namespace mlir::sparse_gpu {
namespace {
using Step = weights::PanelStep;
using weights::square;

class PanelKernel : public FamilyKernel<weights::BlockPanels, WeightKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    if (spec.sparseResult || !suitsTensorCores(spec) ||
        spec.blockRows != square || spec.blockCols != square ||
        (spec.n >= 0 && spec.n <= 128))
      return shapes;
    for (int width : {64, 128}) {
      Shape it = {{asOneGroup(spec, warps * warpSize, width)}};
      it.height = warps * square * 128 / width;
      it.depth = Step::strips * square;
      it.sharers = 1;
      it.stages =
          std::min((mostSharedBytesOf(spec.chip) - stepSlots * stepBytes) /
                       countStageBytes(it),
                   5);
      it.blockRows = it.blockCols = square;
      it.sharedBytes =
          std::max(it.stages * countStageBytes(it) + stepSlots * stepBytes,
                   countResultBytes(it));
      for (bool byColumns : {false, true}) {
        it.firstByColumns = byColumns;
        if (it.stages > 2 && it.sharedBytes <= mostSharedBytesOf(spec.chip))
          shapes.push_back(it);
      }
    }
    return shapes;
  }

  void emit() {
    Val first = loadWord(always(), csr.items, block);
    Val count = loadWord(always(), csr.items, block + 1) - first;
    auto fetch = [&](Val step) {
      when((step < count) & (thread < stepBytes / 16), [&] {
        copyAsync(steps.at(step) + thread * 16,
                  in.steps + (first + step).widen() * stepBytes + thread * 16,
                  16, i32(16));
      });
    };
    // A step's list travels with the operands of one that is `ahead` before it.
    int ahead = shape.stages - 1;
    auto fill = [&](Val step) {
      fetch(step + ahead);
      copyOperands(step);
    };
    loop(0, i32(ahead), 1, fetch);
    commitCopies();
    awaitCopies(0);
    awaitOperands();
    barrier();
    loop(0, i32(ahead), 1, [&](Val step) {
      when(step < count, [&] { fill(step); });
      commitCopies();
    });
    Sums sums = variables(own.size(), zero());
    loop(0, count, 1, [&](Val step) {
      awaitStep(*this, ring);
      refill(*this, ring, step + ahead < count, [&] { fill(step + ahead); });
      for (int row = 0; row < own.rows; row += square)
        multiplyRow(step, row, sums);
    });
    awaitCopies(0);
    storeTile(getTarget(in.result, block * shape.height, blockColumn()), shape,
              {warps, 1}, sums);
  }

private:
  static constexpr int warps = 16, blockBytes = 2 * square * square;
  static constexpr int stepSlots = 16, stepBytes = sizeof(Step);
  static int countStageBytes(const Shape &shape) {
    return 2 * shape.depth * shape.slice() + Step::slots * blockBytes;
  }

  /// An element of the member of a step that starts at `offset`.
  Val readStep(Val step, size_t offset, Val index) {
    return load((steps.at(step) + offset).as(i32Type()) + index);
  }
  Pointer findSlot(Val step, Val slot) {
    return ring.at(step) + dense.bytes() + slot * blockBytes;
  }

  void copyOperands(Val step) {
    dense.copy(*this, shape.threads, ring.at(step), [&](Val column, Val deep) {
      Val top = readStep(step, offsetof(Step, tops), deep / square);
      return findPiece(csr.first, shape.firstByColumns, csr.cols,
                       top + deep % square, blockColumn() + column);
    });
    Val line = thread % warpSize / 2, half = thread % 2;
    for (int slot = 0; slot < Step::slots; slot += warps) {
      Val position = readStep(step, offsetof(Step, positions), warp + slot);
      when(position >= 0, [&] {
        copyAsync(findSlot(step, warp + slot) + left.tile().at(line, half * 16),
                  csr.values.as(spec.input) + findBlock(in.blocks, position) +
                      line.widen() * getPitch(in.blocks).widen() + half * 8,
                  16, i32(16));
      });
    }
  }

  /// Adds the step's blocks in the 16 rows from `row` of the warp's own.
  void multiplyRow(Val step, int row, ArrayRef<Var> sums) {
    Val word =
        readStep(step, offsetof(Step, rows), (warp * own.rows + row) / square);
    Var rest = variable(word % (1 << Step::strips));
    Val first = word >> Step::strips;
    loop(first, first + countBits(rest), 1, [&](Val slot) {
      Val deep = countBits((rest - 1) & (rest ^ -1)) * square;
      rest.set(rest & (rest - 1));
      Vals block =
          left.load(*this, findSlot(step, slot), {i32(0), i32(0)}, {}, false);
      for (int column = 0; column < own.cols; column += square) {
        Vals both =
            dense.load(*this, ring.at(step), {i32(0), deep}, {column, 0}, true);
        for (int half : {0, 8})
          multiplyDense(spec.input, block, ArrayRef(both).slice(half / 4, 2),
                        sums.slice(own.indexOf(row, column + half), 4));
      }
    });
  }

  Fragment own = {shape.height / warps, shape.slice()};
  Factor left = {square, square, !spec.transposed};
  Factor dense = {shape.slice(), shape.depth, shape.firstByColumns != 0};
  Ring ring = {shared(builder.getI8Type(), SwizzledTile::alignment),
               shape.stages, countStageBytes(shape)};
  Ring steps = {ring.end(), stepSlots, stepBytes};
  Val warp = thread / warpSize;
};

} // namespace

extern const Family<ProductSpec> blockPanels = familyOf<PanelKernel>();

} // namespace mlir::sparse_gpu
