//===- SpMMTensorTiles.cpp - spmm as a dense product, tile by tile --------===//
//
// For matrices that are nearly dense. Each step scatters some entries into a
// zeroed tile in shared memory, and multiplies it by the matching rows of B.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/Ring.h"
#include "CodeGen/Tiles/SplitFactor.h"
#include "SpMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMMTensorTiles.h"

namespace mlir::sparse_gpu {
namespace {

using sgpu::tileColumnBits;
using sgpu::tileSize;

class TensorTilesKernel
    : public FamilyKernel<sgpu::SpMMTensorTiles, SpMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return stages * (tileA.size() + getTileB(shape).size()) * n.bytes;
    };
    if (n.bytes > 4 || !spec.isLinear())
      return {};
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                          lanes vectors width    inFlight threads minBlocks
    {n.half && n.mayHave(0),  {{16,   1,      n.piece, 6,       256,    2}}},
    {!n.half && n.has(0, 8),  {{8,    1,      n.piece, 12,      128,    2}}},
    {!n.half && n.mayHave(8), {{16,   1,      n.piece, 6,       256,    2}}},
    {!n.half && n.has(16),    {{32,   1,      n.piece, 6,       256,    1}}}});
    // clang-format on
  }

  void emit() {
    int count = shape.inFlight;
    Type i16 = builder.getI16Type();
    // A place of -1 is no entry.
    auto positions = variables(count, i32(0));
    auto places = variables(count, i32(-1));
    auto nextPlaces = variables(count, i32(-1));
    auto values = variables(count, constant(spec.input, 0));
    auto step = variables(2, i32(0));
    Var tileColumn = variable(i32(0));
    auto fetchStep = [&](Val i) {
      SmallVector<Val> words = loadWords(always(), in.steps, item.begin + i, 2);
      step[0].set(words[0]);
      step[1].set(words[1]);
    };
    fetchStep(i32(0));
    awaitOperands();

    // Round i multiplies step i, scatters step i + 1, loads the values and B of
    // step i + 2, and loads the places of step i + 3.
    loop(-3, item.length, 1, [&](Val i) {
      auto slotOf = [&](int ahead) { return ringA.slotOf(i + (3 + ahead)); };
      awaitStep(*this, ringB);
      for (int e = 0; e < count; ++e)
        storeIf(places[e] >= 0, ringA.inSlot(slotOf(1)) + places[e],
                values[e].get(), Access::Plain);
      for (int e = 0; e < count; ++e) {
        places[e].set(nextPlaces[e]);
        values[e].set(loadValue(places[e] >= 0, positions[e]));
      }
      Val entries = select(i + 3 < item.length, step[1] >> tileColumnBits, 0);
      for (int e = 0; e < count; ++e) {
        Val mine = thread + e * threads, entry = step[0] + mine;
        positions[e].set(loadWord(mine < entries, in.tiles.positions, entry));
        Val place = loadOneIf(mine < entries, in.tiles.places.as(i16) + entry);
        nextPlaces[e].set(select(mine < entries, place.to(i32Type()), -1));
      }
      refill(*this, ringB, (i >= -2) & (i + 2 < item.length),
             [&] { prepareStage(slotOf(2), tileColumn * tileSize); });
      tileColumn.set(step[1] & ((1 << tileColumnBits) - 1));
      fetchStep(i + 4);
      when(i >= 0,
           [&] { isSplit ? multiplySplit(slotOf(0)) : multiply(slotOf(0)); });
    });
    if (isSplit)
      carry(small, sums);

    Val holds = joinBlocks(in.split, item, sums);
    when(holds, [&] { storeTile(); });
  }

private:
  static constexpr int stages = 3;
  static constexpr PaddedTile tileA = {tileSize, sgpu::tilePitch};
  static PaddedTile getTileB(const Shape &shape) {
    return {tileSize, shape.slice() + shape.width};
  }

  /// Starts to copy B's rows from `firstRow`, and clears the tile of A.
  void prepareStage(Val slot, Val firstRow) {
    Val column = lane * shape.width, source = blockColumn() + column;
    for (int first = 0; first < tileSize; first += shape.groups()) {
      Val row = group + first;
      Val exists = (firstRow + row < csr.cols) & inside(source);
      copyAsync(ringB.inSlot(slot) + tileB.at(row, column),
                at(csr.first, spec.input, select(exists, firstRow + row, 0),
                   select(inside(source), source, 0)),
                16, select(exists, i32(16), 0));
    }
    int pieces = tileSize / shape.width;
    for (int first = 0; first < tileSize; first += threads / pieces)
      store(ringA.inSlot(slot) + tileA.at(thread / pieces + first,
                                          thread % pieces * shape.width),
            constant(VectorType::get({4}, i32Type()), 0));
  }

  void multiply(Val slot) {
    auto [row, piece] = Fragment::sourceOf(warpLane, 16);
    Pointer firstA = ringA.inSlot(slot) + tileA.at(warpRow + row, piece * 8);
    Pointer firstB =
        ringB.inSlot(slot) + (tileB.at(row, warpColumn) + piece * 8);
    for (int depth = 0; depth < tileSize; depth += 16) {
      SmallVector<SmallVector<Val>> a;
      for (int m = 0; m < square.rows; m += 16)
        a.push_back(
            loadMatrices(firstA + tileA.at(m, depth), /*transposed=*/false));
      for (int n = 0; n < square.cols; n += 16) {
        SmallVector<Val> b =
            loadMatrices(firstB + tileB.at(depth, n), /*transposed=*/true);
        for (int m = 0; m < square.rows; m += 16)
          for (int i : {0, 2})
            multiplyDense(
                spec.input, a[m / 16], {b[i], b[i + 1]},
                ArrayRef(sums).slice(square.indexOf(m, n + 4 * i), 4));
      }
    }
  }

  /// The same in f32. The order of depths and of columns is free, so a lane
  /// takes neighbours: depths 2t and 2t + 1, and column 4g + j for instruction
  /// j.
  void multiplySplit(Val slot) {
    auto [g, t] = Fragment::pairOf(warpLane);
    Pointer firstA = ringA.inSlot(slot) + tileA.at(warpRow + g, 2 * t);
    Pointer firstB = ringB.inSlot(slot) + tileB.at(2 * t, warpColumn + 4 * g);
    // Tensor cores round towards zero as they add, so a step starts from zero.
    Sums own = variables(square.size(), zero());
    for (int depth = 0; depth < tileSize; depth += 8) {
      SmallVector<SplitFactor, 2> bands;
      for (int m = 0; m < square.rows; m += 16) {
        SmallVector<Val> upper = loadElements(firstA + tileA.at(m, depth), 2);
        SmallVector<Val> lower =
            loadElements(firstA + tileA.at(m + 8, depth), 2);
        bands.push_back({spec.input, {upper[0], lower[0], upper[1], lower[1]}});
      }
      SmallVector<Val> even = loadElements(firstB + tileB.at(depth, 0), 4);
      SmallVector<Val> odd = loadElements(firstB + tileB.at(depth + 1, 0), 4);
      for (int j = 0; j < 4; ++j) {
        SplitFactor b(spec.input, {even[j], odd[j]});
        for (int m = 0; m < square.rows; m += 16) {
          int first = square.indexOf(m, 8 * j);
          bands[m / 16].multiply(*this, b, ArrayRef(own).slice(first, 4),
                                 ArrayRef(small).slice(first, 4));
        }
      }
    }
    carry(own, sums);
  }

  void storeTile() {
    Place<Val> own = Fragment::pairOf(warpLane);
    Val firstRow = item.row * tileSize + warpRow + own.row;
    Val firstColumn = blockColumn() + warpColumn + own.col * (isSplit ? 8 : 2);
    auto positionOf = [&](Val i) {
      auto [down, across] = square.offsetOf(i);
      return std::pair(firstRow + down,
                       firstColumn +
                           (isSplit ? across / 8 + across % 2 * 4 : across));
    };
    auto storePieces = [&] {
      for (size_t i = 0; i < sums.size(); ++i) {
        auto [row, column] = positionOf(i32(i));
        if (!isSplit && i % 2 == 0)
          storeAt(row < csr.rows, row, column, {sums[i], sums[i + 1]});
        else if (isSplit && i % 16 < 4)
          storeAt(row < csr.rows, row, column,
                  {sums[i], sums[i + 4], sums[i + 8], sums[i + 12]});
      }
    };
    storeUnlessSpoiled(sums, storePieces, positionOf);
  }

  int threads = shape.threads, slice = shape.slice();
  bool isSplit = spec.input.isF32();
  /// A warp's results.
  Fragment square = {tileSize * slice / threads, 32};
  Val warp = thread / warpSize, warpLane = thread % warpSize;
  Val warpRow = warp / (slice / square.cols) * square.rows;
  Val warpColumn = warp % (slice / square.cols) * square.cols;
  PaddedTile tileB = getTileB(shape);
  Ring ringA = {shared(spec.input), stages, tileA.size()};
  Ring ringB = {ringA.end(), stages, tileB.size()};
  WorkItem item = loadItem(block);
  Sums sums = variables(square.size(), zero());
  Sums small = variables(isSplit ? square.size() : 0, zero());
};

} // namespace

extern const Family<ProductSpec> spmmTensorTiles =
    familyOf<TensorTilesKernel>();

} // namespace mlir::sparse_gpu
