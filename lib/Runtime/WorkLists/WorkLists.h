//===- WorkLists.h - The plans that generated kernels read ------*- C++ -*-===//
//
// Each is built on the GPU, from the pattern alone, which has fewer than 2^31
// entries, rows and columns.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Cuttings.h"
#include "Runtime/CUDA/Arrays.h"
#include "TileRuns.h"

namespace sgpu::gpu {

/// What a kernel reads of a pattern's analysis. The members are those of its
/// family's Arguments, and the rest are empty.
struct WorkList {
  Buffer items, emptyRows, entries, starts, masks;
  int32_t blocks = 0, itemBlocks = 0, joinedBlocks = 0, splitBlocks = 0;
  /// Runs leave their sums of each tile in a slot. These are each tile's first
  /// slot and its end, a layer's slots, and the most that one tile has.
  Buffer slotRanges;
  int32_t slots = 0, mostSlots = 0;

  int64_t bytes() const {
    return items.size() + emptyRows.size() + entries.size() + starts.size() +
           masks.size() + slotRanges.size();
  }
};

/// Balanced items, for `groups` groups a block. Unless a row may `split` over
/// blocks, a long one has long items.
WorkList balance(CudaDevice &device, Indices offsets, int32_t rows,
                 int32_t groups, Cutting cutting, bool split = true);
inline WorkList balanceRows(CudaDevice &device, const Pattern &pattern,
                            int32_t groups, Cutting cutting) {
  return balance(device, pattern.offsets, pattern.rows, groups, cutting);
}

/// Stores the columns of the list's `count` items in its `entries`, as 16-bit
/// offsets from each item's least in its `starts`; or nothing, unless all fit.
bool narrowColumns(CudaDevice &device, Pattern pattern, int32_t count,
                   WorkList &list);

/// Independent segments of rows, which stay within panels of so many columns
/// unless `panel` is 0.
WorkList cutSegments(CudaDevice &device, const Pattern &pattern,
                     int32_t itemsPerBlock, int32_t panel, Cutting cutting);

/// The same two for windows of rows, which must be sorted and without repeats.
WorkList balanceWindows(CudaDevice &device, const Pattern &pattern,
                        int32_t groups, Cutting cutting);
WorkList cutWindows(CudaDevice &device, const Pattern &pattern, int32_t groups,
                    Cutting cutting);

/// Gives the list its blocks, items and slots, from each tile's first step. The
/// slot of a run that may cross tiles is its number plus the tile's.
void listRuns(CudaDevice &device, const std::vector<int32_t> &starts,
              const Dealing &dealing, WorkList &list);

/// A matrix's tiles, in bands that are their rows or their columns.
struct TileGrid {
  int32_t height, width;
  /// The bytes of a cell in shared memory, and those between two rows.
  int32_t cellBytes, pitch;
  /// The swizzle is that of rows of 128 bytes.
  bool swizzled, byColumns;

  /// All of it, as one number for a key.
  explicit operator intptr_t() const {
    intptr_t key = 2 * swizzled + byColumns;
    for (int32_t size : {height, width, cellBytes, pitch})
      key = key << 12 | size;
    return key;
  }
};

/// Runs over the bands, as in Dealing. A step takes as long as its strips and
/// `emptyStep` more. Nothing, if more than `mostTiles` have entries.
std::optional<WorkList> runBands(CudaDevice &device, const Pattern &pattern,
                                 TileGrid grid, int64_t wave, int64_t layers,
                                 int32_t mostSteps, int32_t emptyStep,
                                 int64_t mostTiles);

/// For tensor cores: the steps of each row of tiles, which `parts` blocks
/// share; or an item for the strips of each tile that has any. Nothing, if
/// there are too many.
std::optional<WorkList> stepTiles(CudaDevice &device, const Pattern &pattern,
                                  int32_t entriesPerStep, int32_t parts,
                                  int64_t mostSteps);
std::optional<WorkList> listTiles(CudaDevice &device, const Pattern &pattern,
                                  int64_t mostTiles);

/// Balanced items over windows of 8 rows, in steps of 16 distinct columns.
inline constexpr int stepRows = 8, stepColumns = 16;
WorkList balanceSteps(CudaDevice &device, const Pattern &pattern,
                      int32_t groups, Cutting cutting);

} // namespace sgpu::gpu
