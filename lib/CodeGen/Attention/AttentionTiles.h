//===- AttentionTiles.h - Attention as masked dense products ----*- C++ -*-===//
//
// For f32 and patterns that are nearly dense. A warp has 16 rows of a tile.
// Each step brings 32 rows of K and V into shared memory, computes every score
// on tensor cores, and drops those that the pattern lacks.
//
// Tensor cores round towards zero as they add, so each step starts from zero.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "AttentionKernel.h"
#include "CodeGen/Tiles/CrossFactor.h"
#include "CodeGen/Tiles/Ring.h"

#include "sparse-gpu-rt/detail/kernels/AttentionTiles.h"

namespace mlir::sparse_gpu {

/// The plan, the arithmetic and the softmax of both kernels for tiles.
class AttentionTiles : public AttentionKernel {
public:
  static std::string getSymbol(const Spec &spec, const sgpu::Slicing &,
                               StringRef name) {
    return llvm::formatv("attention_{0}_{1}_{2}", name, spec.depth, spec.n);
  }
  static int pad(int64_t columns) {
    return static_cast<int>(llvm::alignTo(columns, 32));
  }

protected:
  AttentionTiles(Location loc, StringRef symbol, const Spec &spec,
                 const sgpu::Slicing &shape)
      : AttentionKernel(loc, symbol, spec, shape), keyWidth(spec.depth),
        valueWidth(spec.n) {}
  template <typename Header>
  void begin(ArgumentsOf<Header> &in) {
    tileRows = Header::height;
    setLane(lane);
    takeOperands(in.attention);
    entries = in.entries;
    partials = in.partials;
    moveToHead(partials, in.attention.partialsPitch);
    SmallVector<Val> words = loadWords(always(), csr.items, block, 4);
    firstTile = words[0];
    endTile = words[1];
    firstStep = words[2];
    endStep = words[3];
  }
  static bool suits(const Spec &spec) {
    RowWidth n = getWidth(spec);
    return n.has(8, 32) && !n.half && spec.depth > 0 && spec.n > 0;
  }

  /// A group is a warp, whose lanes each have one piece of a row.
  static sgpu::Slicing getSlicing(int warps, int minBlocks) {
    return {warpSize, 1, 4, 1, warps * warpSize, minBlocks};
  }

  /// A warp's scores in a step.
  static constexpr Fragment scores = {Fragment::bandRows, sgpu::attentionStep};
  /// The rows of K and V that each of four warps copies.
  static constexpr int share = sgpu::attentionStep / 4;

  /// Lane i gets column i % share of the warp's share, or 0 past the end.
  Val loadColumn(Val step) {
    return loadWord(step < endStep, entries,
                    step.widen() * sgpu::attentionStep +
                        (group % 4 * share + lane % share));
  }
  /// The words at a position of an array that has one for each row of a tile.
  Pointer locateWords(Pointer array, Val position) {
    return array.as(i32Type()) + position.widen() * tileRows;
  }
  /// The lane's two words among those for each row of a tile.
  SmallVector<Val> loadRowWords(Pointer words) {
    Pointer upper = words + placeOf(0);
    return {loadOneIf(always(), upper), loadOneIf(always(), upper + 8)};
  }
  /// `position < limit`, for a position that is known to be below `bound`.
  Val isBelow(Val position, int64_t limit, int bound) {
    return bound <= limit ? always() : position < limit;
  }

  /// Gives the step's weights, and what each row's earlier sums shrink by.
  /// Product 4f + 2h + e is that of row g + 8h and column 8f + 4e + t.
  std::pair<SmallVector<CrossFactor>, SmallVector<Val>>
  weigh(ArrayRef<Var> products, ArrayRef<Val> masks) {
    std::array<SmallVector<Val>, 2> rows;
    SmallVector<Val> factors;
    for (int half : {0, 1}) {
      OnlineSoftmax softmax = softmaxOf(half);
      Val mask = masks[half] >> t;
      for (int i = 0; i < scores.size() / 2; ++i)
        rows[half].push_back(softmax.scoreIf(
            notEqual(mask & (1 << (i * 4)), 0),
            products[scores.indexOf(8 * half, i / 2 * 8 + i % 2)] * csr.alpha));
      factors.push_back(softmax.weigh(rows[half], 1, 4));
    }
    const auto &[upper, lower] = rows;
    SmallVector<CrossFactor> weights;
    for (size_t i = 0; i < upper.size(); i += 2)
      weights.push_back(CrossFactor::left(
          *this, {upper[i], lower[i], upper[i + 1], lower[i + 1]}));
    return {weights, factors};
  }
  void setLane(Val own) {
    lane = own;
    Place<Val> place = Fragment::pairOf(lane);
    std::tie(g, t) = std::tie(place.row, place.col);
  }
  void clearState() {
    for (int half : {0, 1})
      softmaxOf(half).clear();
    for (Var sum : sums)
      sum.set(zero());
  }
  void storeState(Val tile, Val slot) {
    Fragment band = {Fragment::bandRows, pad(valueWidth)};
    for (int half = 0; half < 2; ++half) {
      Val exists = tile * tileRows + placeOf(half) < csr.rows;
      Pointer row =
          partials.as(number) + (slot.widen() * tileRows + placeOf(half)) *
                                    (valueWidth + sgpu::tileStateExtra);
      for (int first = 0; first < pad(valueWidth); first += 32)
        for (int e = 0; e < 2; ++e) {
          SmallVector<Val> piece;
          for (int f = 0; f < 4; ++f)
            piece.push_back(sums[band.indexOf(8 * half, first + 8 * f + e)]);
          Val column = t * 4 + (first + e * 16);
          storeIf(exists & isBelow(column, valueWidth, first + 32),
                  row + column, piece, Access::Plain);
        }
      addAcross(totals[half], 1, 4);
      storeIf(exists & equal(t, 0), row + valueWidth,
              {peaks[half], totals[half]}, Access::Plain);
    }
  }

  int64_t keyWidth, valueWidth;
  /// The lane's place in a fragment.
  Val g, t;
  /// The block's run.
  Val firstTile, endTile, firstStep, endStep;
  /// The OnlineSoftmax of each of the lane's two rows.
  Sums peaks = variables(2, zero()), totals = variables(2, zero());
  /// In each run of 32 columns, sum 4f + 2h + e is that of row g + 8h and
  /// column 16e + 4t + f.
  Sums sums = variables(pad(valueWidth) / 2, zero());

private:
  OnlineSoftmax softmaxOf(int half) {
    return {*this, peaks[half], totals[half]};
  }
  /// The place in the tile of the lane's upper or lower row.
  Val placeOf(int half) { return group * Fragment::bandRows + g + half * 8; }

  int tileRows = 0;
  Pointer entries, partials;
};

} // namespace mlir::sparse_gpu
