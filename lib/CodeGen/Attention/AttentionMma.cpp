//===- AttentionMma.cpp - Attention's tiles by mma ------------------------===//
//
// Each warp splits all of a step's K and V for itself. Lane 4g + t has column g
// of a right factor, at two depths. Depths and columns may come in any order,
// and here it is the one that gives each lane whole 16-byte pieces.
//
//===----------------------------------------------------------------------===//

#include "AttentionTiles.h"

namespace mlir::sparse_gpu {
namespace {

class MmaKernel : public FamilyKernel<sgpu::AttentionMma, AttentionTiles> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    if (!suits(spec))
      return {};
    int factors = pad(spec.depth) / 8;
    int parked = factors + std::max(factors - residentHeads, 0);
    Shape shape = {getSlicing(/*warps=*/4, /*minBlocks=*/2)};
    shape.sharedBytes =
        4 * (stages * (getTile(spec.depth).size() + getTile(spec.n).size()) +
             parked * height * 8);
    if (shape.sharedBytes > mostSharedBytesOf(spec.chip))
      return {};
    return {shape};
  }

  void emit() {
    Val column = loadColumn(firstStep);
    Var nextColumn = variable(loadColumn(firstStep + 1));
    SmallVector<Val> rows = loadRowWords(locateWords(in.starts, firstTile));
    copyStep(firstStep, column);
    commitCopies();
    SmallVector<CrossFactor> query = loadQuery(rows);

    clearState();
    loop(firstStep, endStep, 1, [&](Val step) {
      awaitStep(*this, ring);
      refill(*this, ring, step + 1 < endStep,
             [&] { copyStep(step + 1, nextColumn); });
      nextColumn.set(loadColumn(step + 2));
      SmallVector<Val> masks = loadRowWords(locateWords(in.masks, step));
      Sums products = multiplyKeys(query, ring.at(step));
      auto [weights, factors] = weigh(products, masks);
      addValues(weights, factors, valuesOf(step));
    });
    storeState(firstTile, block);
  }

private:
  /// A step of K or V. The padding keeps a quarter of a warp off each other's
  /// banks.
  static PaddedTile getTile(int64_t columns) {
    return {sgpu::attentionStep, pad(columns) + 4};
  }

  /// Q has two fragments for every 8 columns. Registers hold up to so many of
  /// its heads, and shared memory the rest, after the stages of K and V.
  static constexpr int residentHeads = 12, stages = 2;

  Pointer valuesOf(Val step) { return ring.at(step) + keyTile.size(); }
  /// The lane's registers of a fragment of Q that is in shared memory.
  Pointer parked(int fragment) {
    return shared(i32Type()) + thread * 4 +
           (stages * ring.pitch + fragment * height * 8);
  }

  /// A warp copies its share, a row at a time. Each lane brings one column.
  void copyStep(Val step, Val ownColumn) {
    SmallVector<Val> columns;
    for (int i = 0; i < share; ++i)
      columns.push_back(shuffle(ownColumn, i32(i), share));
    auto copy = [&](Pointer stage, PaddedTile tile, const Matrix &from,
                    int64_t width) {
      Val exists = isBelow(lane * 4, width, shape.slice());
      Pointer to = stage + tile.at(group * share, lane * 4);
      when(isBelow(lane * 4, pad(width), shape.slice()), [&] {
        for (auto [i, column] : llvm::enumerate(columns))
          copyAsync(to + i * tile.pitch,
                    at(from, number, column, select(exists, lane * 4, 0)), 16,
                    select(exists, i32(16), 0));
      });
    };
    copy(ring.at(step), keyTile, keys, keyWidth);
    copy(valuesOf(step), valueTile, csr.first, valueWidth);
  }

  /// Adds the products with four right factors to as many fragments of results.
  void multiply(const CrossFactor &left, ArrayRef<std::array<Val, 2>> rights,
                ArrayRef<Var> results) {
    for (auto [i, numbers] : llvm::enumerate(rights)) {
      ArrayRef<Var> result = results.slice(4 * i, 4);
      CrossFactor right = CrossFactor::right(*this, numbers, /*rounded=*/false);
      multiplyDense(builder.getBF16Type(), left.cross, right.cross, result);
      multiplyDense(number, left.heads, right.heads, result);
    }
  }

  /// Two factors for every 16 columns of Q, of which the lane has 4t to 4t + 3.
  SmallVector<CrossFactor> loadQuery(ArrayRef<Val> rows) {
    SmallVector<SmallVector<Val>> pieces;
    for (int first = 0; first < keyWidth; first += 16)
      for (Val row : rows)
        pieces.push_back(
            loadIf((row >= 0) & isBelow(t * 4 + first, keyWidth, first + 16),
                   at(queries, number, row, t * 4) + first, 4));
    SmallVector<CrossFactor> query;
    for (size_t i = 0; i < pieces.size(); i += 2) {
      ArrayRef<Val> upper = pieces[i], lower = pieces[i + 1];
      for (size_t j : {0, 2})
        query.push_back(CrossFactor::left(
            *this, {upper[j], lower[j], upper[j + 1], lower[j + 1]}));
    }
    for (auto [i, left] : llvm::enumerate(query)) {
      store(parked(i), makeVector(left.cross));
      if (i >= residentHeads)
        store(parked(query.size() + i - residentHeads), makeVector(left.heads));
    }
    return query;
  }

  Sums multiplyKeys(ArrayRef<CrossFactor> query, Pointer stage) {
    Sums products = variables(scores.size(), zero());
    for (size_t i = 0; i < query.size(); i += 2) {
      std::array<SmallVector<std::array<Val, 2>>, 2> rights;
      for (int col = 0; col < scores.cols; col += 8) {
        SmallVector<Val> piece = loadElements(
            stage + keyTile.at(spread, t * 4) + keyTile.at(col, i * 8), 4);
        rights[0].push_back({piece[0], piece[1]});
        rights[1].push_back({piece[2], piece[3]});
      }
      for (size_t j : {i, i + 1}) {
        CrossFactor left = {query[j].heads, loadElements(parked(j), 4)};
        if (j >= residentHeads)
          left.heads =
              loadElements(parked(query.size() + j - residentHeads), 4);
        multiply(left, rights[j - i], products);
      }
    }
    return products;
  }

  void addValues(ArrayRef<CrossFactor> weights, ArrayRef<Val> factors,
                 Pointer stage) {
    for (size_t first = 0; first < sums.size(); first += 16) {
      Sums more = variables(16, zero());
      for (auto [i, left] : llvm::enumerate(weights)) {
        Pointer piece = stage + valueTile.at(t, spread * 4) +
                        valueTile.at(i * 8, first * 2);
        SmallVector<Val> near = loadElements(piece, 4);
        SmallVector<Val> far = loadElements(piece + valueTile.at(4, 0), 4);
        SmallVector<std::array<Val, 2>> rights;
        for (auto [a, b] : llvm::zip_equal(near, far))
          rights.push_back({a, b});
        multiply(left, rights, more);
      }
      // A pure fma would sink to the loop's end, and hold on to its operands.
      for (auto [i, sum] : llvm::enumerate(more)) {
        multiplyAddIf(always(), factors[Fragment::halfOf(i)],
                      sums[first + i].get(), sum);
        sums[first + i].set(sum);
      }
    }
  }

  PaddedTile keyTile = getTile(keyWidth), valueTile = getTile(valueWidth);
  Ring ring = {shared(number), stages, keyTile.size() + valueTile.size()};
  /// What stands in column g of a right factor, so that a lane's two results
  /// are t and t + 4.
  Val spread = g / 2 + g % 2 * 4;
};

} // namespace

extern const Family<AttentionSpec> attentionMma = familyOf<MmaKernel>();

} // namespace mlir::sparse_gpu
