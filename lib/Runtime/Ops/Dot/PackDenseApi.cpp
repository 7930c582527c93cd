//===- PackDenseApi.cpp - Choosing a format for weights, and packing them -===//
//
// The device counts the non-zeros of each 16 × 16 square, and the host lays the
// weights out by those counts.
//
//===----------------------------------------------------------------------===//

#include "DotCall.h"
#include "Runtime/Core/Context.h"

#include <numeric>

using namespace sgpu;
using weights::Bitmap;
using weights::square;

namespace {
class Census {
public:
  Census(Device &device, const Strided &array, bool inPairs = false)
      : dense(array), across(dense.squaresAcross()),
        counts((dense.rows + square - 1) / square * across) {
    auto size = static_cast<int64_t>(counts.size());
    Buffer found(device, size, SGPU_U16);
    loop(device, size, CountSquare{dense, found.get<uint16_t>(), inPairs});
    device.copy(counts.data(), found.get(), found.size());
    entries = std::accumulate(counts.begin(), counts.end(), int64_t(0));
  }

  /// The non-zeros of so many rows and columns, from a square's corner.
  int64_t count(int64_t top, int64_t left, int64_t rows, int64_t cols) const {
    int64_t sum = 0;
    for (int64_t i = top / square; i < (top + rows) / square; ++i, spend())
      for (int64_t j = left / square;
           j < std::min((left + cols) / square, across); ++j)
        sum += counts[i * across + j];
    return sum;
  }

  /// Calls `visit(row, column, non-zeros)` for each block that has any.
  template <typename Visit>
  void forEachBlock(int64_t side, Visit visit) const {
    for (int64_t top = 0; top < dense.rows; top += side)
      for (int64_t left = 0; left < dense.cols; left += side)
        if (int64_t found = count(top, left, side, side))
          visit(top, left, found);
  }

  bool divides(int64_t side) const {
    return dense.rows % side == 0 && dense.cols % side == 0;
  }
  int64_t countStored(int64_t side) const {
    int64_t cells = 0;
    forEachBlock(side,
                 [&](int64_t, int64_t, int64_t) { cells += side * side; });
    return cells;
  }

  /// The largest that stores at most a tenth more than the smallest.
  int32_t chooseSide() const {
    int64_t least = countStored(square);
    int32_t best = square;
    for (int32_t side : packedBlocks)
      if (divides(side) && 10 * countStored(side) <= 11 * least)
        best = side;
    return best;
  }

  Cells dense;
  int64_t entries;

private:
  int64_t across;
  std::vector<uint16_t> counts;
};
} // namespace

static void requireFullBlocks(const Census &census) {
  auto isFull = [](int64_t entries, int64_t cells) {
    return 5 * entries >= 3 * cells;
  };
  if (isFull(census.entries, census.countStored(square)))
    return;
  census.forEachBlock(square, [&](int64_t top, int64_t left, int64_t found) {
    if (!isFull(found, int64_t(square) * square))
      refuse("the weights are not pruned in blocks: the one at [", top, ":",
             top + square, ", ", left, ":", left + square, "] has only ", found,
             " non-zeros, and on average they are under 60% full; pack them as "
             "unstructured, or give the side of a block");
  });
}

static SgpuPacking chooseFormat(Device &device, const Strided &dense,
                                const Census &census) {
  int64_t cells = dense.count();
  // Blocks must leave some out, and take no more bytes than a bitmap.
  if (int64_t stored =
          census.divides(square) ? census.countStored(square) : cells;
      stored < cells && stored <= census.entries + cells / 16)
    return SGPU_PACK_BLOCKS;
  return dense.sizes[1] % 4 == 0 && 4 * census.entries >= cells &&
                 findCrowdedGroup(device, dense, 1) < 0
             ? SGPU_PACK_TWO_FOUR
             : SGPU_PACK_UNSTRUCTURED;
}

static std::unique_ptr<SgpuPacked>
packBlocks(Device &device, PackedExtent extent, const Census &census) {
  int64_t side = extent.block, rows = census.dense.rows;
  std::vector<int32_t> indices(rows / side + 1);
  int64_t blocks = 0;
  census.forEachBlock(side, [&](int64_t top, int64_t left, int64_t) {
    ++blocks, ++indices[top / side + 1];
    indices.push_back(static_cast<int32_t>(left / side));
  });
  std::partial_sum(indices.begin(), indices.begin() + rows / side + 1,
                   indices.begin());
  auto packed = std::make_unique<SgpuPacked>(
      device, std::move(extent), PackedBlocks::countBytes(rows, side, blocks),
      side);
  device.copy(packed->blocks().offsets, indices.data(),
              4 * static_cast<int64_t>(indices.size()));
  loop(device, rows * census.dense.squaresAcross(),
       CopyBlockRun{census.dense, packed->blocks(), Copying::Pack});
  return packed;
}

static std::unique_ptr<SgpuPacked> packBitmap(Device &device,
                                              PackedExtent extent,
                                              const Strided &dense,
                                              const Census &census) {
  PackedBitmap shape(nullptr, census.dense.rows, census.dense.cols);
  Census pairs(device, dense, /*inPairs=*/true);
  // Pairs may take more bytes, up to a third of the dense ones.
  bool hasPairs = shape.count * Bitmap::pairHeadBytes + 4 * pairs.entries <=
                  std::max(shape.count * Bitmap::headBytes + 2 * census.entries,
                           2 * dense.count() / 3);
  std::vector<uint32_t> offsets(shape.count + 1);
  int64_t largest = 0;
  for (int64_t at = 0; at < shape.count; ++at) {
    int64_t entries = (hasPairs ? pairs : census)
                          .count(shape.topOf(at), shape.leftOf(at),
                                 Bitmap::rows, Bitmap::cols);
    int64_t bytes = hasPairs ? Bitmap::pairHeadBytes + 4 * entries
                             : Bitmap::headBytes + 2 * entries;
    int64_t units = (bytes - 1) / Bitmap::unit + 1;
    offsets[at + 1] = offsets[at] + static_cast<uint32_t>(units);
    largest = std::max(largest, units * Bitmap::unit);
  }
  auto packed = std::make_unique<SgpuPacked>(
      device, std::move(extent),
      shape.tableBytes() + int64_t(offsets.back()) * Bitmap::unit, largest);
  char zero = 0;
  device.fill(packed->data, packed->bytes, &zero, 1);
  offsets.push_back(hasPairs);
  device.copy(packed->data, offsets.data(), 4 * (shape.count + 2));
  for (CopyLane::Step step : {CopyLane::PackMask, CopyLane::PackValues})
    loop(device, shape.count * PackedBitmap::lanes,
         CopyLane{census.dense, packed->bitmap(), step});
  return packed;
}

static std::unique_ptr<SgpuPacked>
packTwoFour(Device &device, const Strided &dense, const PackedExtent &extent) {
  int sparse = dense.rank - 1;
  Extent ofValues = scaleExtent(extent, sparse, 4, 2);
  DenseRoom values(device, ofValues),
      meta(device, scaleExtent({SGPU_U16, ofValues.sizes}, sparse, 8, 1));
  compress(device, sparse, dense, values.array, meta.array);
  return pack(device, static_cast<int>(extent.batchRank),
              static_cast<int>(extent.contractingRank), values.array,
              meta.array);
}

SgpuStatus sgpuPackDense(SgpuContext *context, int32_t batchRank,
                         int32_t contractingRank, SgpuPacking packing,
                         int32_t block, const SgpuView *dense,
                         SgpuPacked **result) {
  return createHandle(context, result, [&](Device &device) {
    Strided from = Strided::of(dense, "the dense array");
    PackedExtent extent = {from.extent(), batchRank, contractingRank, packing,
                           block};
    require(checkPacked(extent));
    if (device.isCapturing())
      refuse("pack_dense waits for the device, so it cannot be captured in a "
             "CUDA graph");
    if (packing == SGPU_PACK_TWO_FOUR)
      return packTwoFour(device, from, extent);
    // Offsets count 16 bytes in 32 bits.
    if (from.count() > int64_t(1) << 34)
      refuse("weights that are not 2:4 may have 2^34 elements, not ",
             from.count());

    Census census(device, from);
    if (packing == SGPU_PACK_AUTO)
      extent.packing = chooseFormat(device, from, census);
    else if (packing == SGPU_PACK_BLOCKS && block == 0)
      requireFullBlocks(census);
    if (extent.packing == SGPU_PACK_TWO_FOUR)
      return packTwoFour(device, from, extent);
    if (extent.packing == SGPU_PACK_UNSTRUCTURED)
      return packBitmap(device, extent, from, census);
    if (block == 0)
      extent.block = census.chooseSide();
    return packBlocks(device, extent, census);
  });
}
