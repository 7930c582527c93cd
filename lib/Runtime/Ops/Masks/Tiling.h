//===- Tiling.h - tile_mask, on any target ----------------------*- C++ -*-===//
//
// A thread takes a row, which it reads as words of 64 columns. So a pattern
// takes time for its entries, and for its tiles, but not for its cells.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "MaskCall.h"
#include "Runtime/Operands/Formats/Entries.h"

namespace sgpu::masks {

/// A checked call. Rows and tiles are numbered through all members.
struct Tiling {
  /// Calls `visit(tile, first column, word)` for the row's words that are not
  /// 0.
  template <typename Visit>
  SGPU_ON_DEVICE void forEachWord(int64_t number, Visit visit) const {
    int64_t member = number / rows, row = number % rows;
    int64_t firstTile = (member * down + row / side) * across;
    if (offsetsOfPattern.data) {
      int64_t end = loadIndex(offsetsOfPattern, 0, row + 1);
      for (int64_t at = loadIndex(offsetsOfPattern, 0, row); at < end;) {
        int64_t tile = loadIndex(columns, 0, at) / side;
        uint64_t word = 0;
        for (int64_t column = 0;
             at < end && (column = loadIndex(columns, 0, at)) / side == tile;
             ++at)
          word |= uint64_t(1) << column % side;
        visit(firstTile + tile, tile * side, word);
      }
      return;
    }
    const char *cells = static_cast<const char *>(dense.data) +
                        member / dense.sizes[1] * dense.strides[0] +
                        member % dense.sizes[1] * dense.strides[1] +
                        row * dense.strides[2];
    for (int64_t first = 0; first < cols; first += side) {
      uint64_t word = 0;
      for (int bit = 0; bit < side; ++bit)
        word |= uint64_t(first + bit < cols &&
                         cells[(first + bit) * dense.strides[3]] != 0)
                << bit;
      if (word != 0)
        visit(firstTile + first / side, first, word);
    }
  }

  /// A pattern with sorted rows, or else a dense mask.
  SgpuIndices offsetsOfPattern, columns;
  SgpuMaskArray dense;
  int64_t members, rows, cols, down, across;
  int32_t *tiles;
  uint64_t *bitmaps;
  int32_t *offsets, *indices;
  int64_t roomForBitmaps, roomForIndices;
};

struct TilingCounts {
  int64_t bitmaps, indices, entries;
};

SGPU_ON_DEVICE inline int countBits(uint64_t word) {
#ifdef __CUDACC__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// The number of a tile whose entries are scattered, until the end.
inline constexpr int32_t scattered = -2;

/// Leaves each tile's number, and gives that of the bitmaps.
template <typename Target>
int64_t numberTiles(Target target, Tiling job) {
  int64_t count = job.members * job.down * job.across;
  target.forEach(count, [=] SGPU_ON_DEVICE(int64_t at) { job.tiles[at] = 0; });
  target.forEach(job.members * job.rows, [=] SGPU_ON_DEVICE(int64_t row) {
    job.forEachWord(row, [&](int64_t tile, int64_t, uint64_t word) {
      Target::add(job.tiles + tile, countBits(word));
    });
  });
  Buffer rankBuffer(target.device, count, SGPU_I64);
  auto *ranks = rankBuffer.get<int64_t>();
  target.forEach(count, [=] SGPU_ON_DEVICE(int64_t at) {
    int64_t height = job.rows - at / job.across % job.down * side,
            width = job.cols - at % job.across * side;
    int32_t &number = job.tiles[at];
    if (number ==
        (height < side ? height : side) * (width < side ? width : side))
      number = Step::full;
    else if (number > 0 && number < side)
      number = scattered;
    ranks[at] = number > 0;
  });
  int64_t bitmaps = target.accumulate(count, ranks);
  target.forEach(count, [=] SGPU_ON_DEVICE(int64_t at) {
    if (job.tiles[at] > 0)
      job.tiles[at] = static_cast<int32_t>(ranks[at]);
  });
  return bitmaps;
}

template <typename Target>
TilingCounts tileMask(Target target, Tiling job) {
  int64_t bitmaps = numberTiles(target, job);
  int64_t rows = job.members * job.rows, cols = job.members * job.cols;
  Buffer endBuffer(target.device, checkedSize(rows, 2), SGPU_I64);
  int64_t *ends = endBuffer.get<int64_t>(), *totals = ends + rows;
  target.forEach(rows, [=] SGPU_ON_DEVICE(int64_t row) {
    int64_t listed = 0, all = 0;
    job.forEachWord(row, [&](int64_t tile, int64_t, uint64_t word) {
      all += countBits(word);
      listed += job.tiles[tile] == scattered ? countBits(word) : 0;
    });
    ends[row] = listed;
    totals[row] = all;
  });
  int64_t listed = target.accumulate(rows, ends);
  TilingCounts counts = {bitmaps, 2 * listed, target.accumulate(rows, totals)};
  if (counts.indices > INT32_MAX)
    refuse("a mask must have under 2^30 scattered entries, not ", listed);
  if (bitmaps > job.roomForBitmaps || counts.indices > job.roomForIndices)
    return counts;

  target.forEach(bitmaps * side,
                 [=] SGPU_ON_DEVICE(int64_t at) { job.bitmaps[at] = 0; });
  Buffer keyBuffer(target.device, listed, SGPU_I64),
      rowBuffer(target.device, listed, SGPU_I64);
  int64_t *keys = keyBuffer.get<int64_t>(), *owners = rowBuffer.get<int64_t>();
  target.forEach(rows, [=] SGPU_ON_DEVICE(int64_t row) {
    int64_t next = row == 0 ? 0 : ends[row - 1], own = row % job.rows;
    job.offsets[row] = static_cast<int32_t>(next);
    job.forEachWord(row, [&](int64_t tile, int64_t first, uint64_t word) {
      int64_t number = job.tiles[tile];
      if (number > 0)
        job.bitmaps[(number - 1) * side + own % side] = word;
      for (; number == scattered && word != 0; word &= word - 1, ++next) {
        int64_t column = first + countBits((word - 1) & ~word);
        job.indices[next] = static_cast<int32_t>(column);
        keys[next] = row / job.rows * job.cols + column;
        owners[next] = own;
      }
    });
  });
  if (listed > 0)
    target.sort(listed, keyBuffer, rowBuffer, cols);
  keys = keyBuffer.get<int64_t>();
  owners = rowBuffer.get<int64_t>();
  int64_t tiles = job.members * job.down * job.across;
  target.forEach(
      std::max({listed, cols + 1, tiles}), [=] SGPU_ON_DEVICE(int64_t at) {
        if (at < listed)
          job.indices[listed + at] = static_cast<int32_t>(owners[at]);
        if (at <= cols)
          job.offsets[rows + at] = static_cast<int32_t>(
              listed +
              partitionPoint(listed, [&](int64_t i) { return keys[i] < at; }));
        if (at < tiles && job.tiles[at] == scattered)
          job.tiles[at] = Step::empty;
      });
  return counts;
}

TilingCounts tileOnGpu(gpu::CudaDevice &device, const Tiling &job);

} // namespace sgpu::masks
