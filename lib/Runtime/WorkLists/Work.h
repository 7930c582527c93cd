//===- Work.h - A work list, as a kernel's arguments ------------*- C++ -*-===//

#pragma once

#include "Runtime/CUDA/Launch.h"
#include "WorkLists.h"

namespace sgpu::gpu {

/// The bytes between rows.
inline int64_t getPitch(const Dense &dense) {
  return dense.rows == 1 ? 0 : dense.rowStride() * bytesOf(dense.type);
}

/// The largest size, with room for what kernels add to a position before they
/// compare it.
inline constexpr int64_t mostCounted = INT32_MAX - (1 << 16);

/// Whether a kernel's 32-bit counts suffice for an operand.
inline bool fitsKernels(const Dense &dense) {
  return std::max(dense.rows, dense.cols) <= mostCounted &&
         getPitch(dense) <= UINT32_MAX;
}

/// Whether the lanes of a variant can read and write an operand's rows.
inline bool takesRowsOf(const Slicing &shape, const Dense &dense) {
  return (!shape.exact || dense.cols % shape.slice() == 0) &&
         (shape.takesStrides() ||
          hasAlignedRows(dense, shape.isPaired() ? 1 : shape.width));
}

/// The slices of a row of `columns`.
inline int64_t countSlices(const Slicing &shape, int64_t columns) {
  return (columns + shape.slice() - 1) / shape.slice();
}

inline DenseArguments<Numbers> toArguments(const Dense &dense) {
  return {dense.values, dense.colStride(),
          static_cast<uint32_t>(getPitch(dense))};
}

/// For an operand whose rows are aligned.
inline TensorMap mapRows(const Dense &dense, Box box) {
  // TMA wants an aligned pitch even for a single row.
  int64_t ld =
      dense.rows == 1 ? (dense.cols + 15) / 16 * 16 : dense.rowStride();
  return describeToTma(
      {{dense.type, dense.values, dense.rows, dense.cols, true, ld}}, box);
}

/// A work list, and the memory in which the blocks that share a row meet.
struct Work {
  /// Each of the list's split blocks writes `partialBytes` in each of `layers`,
  /// which are the rest of the grid.
  Work(CudaDevice &device, std::shared_ptr<const WorkList> given,
       int64_t layers, int64_t partialBytes)
      : list(std::move(given)) {
    int64_t slots = list->splitBlocks * layers;
    if (slots == 0)
      return;
    partials = Buffer(device, slots * partialBytes);
    arrivals = Buffer(device, slots, SGPU_I32);
    device.clear(arrivals.get(), arrivals.size());
  }

  int64_t bytes() const {
    return list->bytes() + partials.size() + arrivals.size();
  }

  CsrArguments<Numbers> csr(const SgpuCsr &matrix, const Dense &first,
                            const Dense &second, const Scalar &alpha,
                            const Scalar &beta) const {
    return {matrix.offsets,
            matrix.columns,
            matrix.values,
            list->items.get(),
            toArguments(first),
            toArguments(second),
            static_cast<uint32_t>(matrix.rows),
            static_cast<uint32_t>(matrix.cols),
            static_cast<uint32_t>(first.cols),
            alpha,
            beta};
  }
  SplitArguments<Numbers> split() const {
    return {partials.get(), arrivals.get(),
            static_cast<uint32_t>(list->splitBlocks)};
  }
  BalancedArguments<Numbers> balance() const {
    return {list->emptyRows.get(), static_cast<uint32_t>(list->itemBlocks),
            static_cast<uint32_t>(list->joinedBlocks), split()};
  }
  BandArguments<Numbers> bands() const {
    return {starts(), {entries(), masks()}};
  }
  const void *starts() const { return list->starts.get(); }
  const void *entries() const { return list->entries.get(); }
  const void *masks() const { return list->masks.get(); }

  std::shared_ptr<const WorkList> list;
  Buffer partials, arrivals;
};

} // namespace sgpu::gpu
