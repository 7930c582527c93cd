//===- WorkLists.h - The plans that generated kernels read ------*- C++ -*-===//
//
// Each is built on the GPU, from the pattern alone, which has fewer than 2^31
// entries, rows and columns.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Cuttings.h"
#include "Runtime/CUDA/Arrays.h"

namespace sgpu::gpu {

/// What a kernel reads of a pattern's analysis. The members are those of its
/// family's Arguments, and the rest are empty.
struct WorkList {
  Buffer items, emptyRows, entries, starts, masks;
  int32_t blocks = 0, itemBlocks = 0, joinedBlocks = 0, splitBlocks = 0;

  int64_t bytes() const {
    return items.size() + emptyRows.size() + entries.size() + starts.size() +
           masks.size();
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

/// Independent segments of rows, which stay within panels of so many columns
/// unless `panel` is 0.
WorkList cutSegments(CudaDevice &device, const Pattern &pattern,
                     int32_t itemsPerBlock, int32_t panel, Cutting cutting);

/// The same two for windows of rows, which must be sorted and without repeats.
WorkList balanceWindows(CudaDevice &device, const Pattern &pattern,
                        int32_t groups, Cutting cutting);
WorkList cutWindows(CudaDevice &device, const Pattern &pattern, int32_t groups,
                    Cutting cutting);

/// For tensor cores: the steps of each row of tiles, which `parts` blocks
/// share; or an item for each tile that has entries. Nothing, if there are too
/// many.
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
