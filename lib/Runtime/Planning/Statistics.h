//===- Statistics.h - What a cost may know of a matrix ----------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Matrices.h"

#include <cmath>

namespace sgpu::gpu {

/// How many entries a window of 4 and of 16 rows has per distinct column.
struct Reuse {
  double of4 = 1, of16 = 1;
};

struct MatrixStatistics {
  int64_t rows = 0, cols = 0, nnz = 0;
  Structure structure;
  /// Estimated only for a sorted matrix whose work is not small.
  Reuse reuse;

  double meanRow() const {
    return static_cast<double>(nnz) / static_cast<double>(rows);
  }
  /// How many times the longest row is as long as the mean.
  double skew() const {
    return static_cast<double>(structure.longestRow) / meanRow();
  }
  /// Whether more than this share of the matrix has entries.
  bool isDenserThan(double share) const {
    return meanRow() > share * static_cast<double>(cols);
  }
  /// Whether four rows share enough columns to pay for a window's bookkeeping,
  /// which weighs more on short rows.
  bool favoursWindows() const {
    constexpr double shortRow = 8;
    return reuse.of4 >= (meanRow() < shortRow ? 2 : 1.5);
  }

  /// For a note.
  std::string describe() const {
    auto rounded = [](double number, double scale = 100) {
      return std::round(number * scale) / scale;
    };
    return concat(nnz, " entries, ", rounded(meanRow(), 10), " a row, at most ",
                  structure.longestRow,
                  reuse.of4 > 1
                      ? concat(", each column used ", rounded(reuse.of4),
                               " times in 4 rows and ", rounded(reuse.of16),
                               " in 16")
                      : "");
  }
};

/// Below so many entries, a kernel's time is mostly latency; below the second
/// number, that of one warp. Neither pays for an estimate of reuse.
inline constexpr int64_t smallWork = 250'000, tinyWork = 30'000;

/// From a sample. The matrix is sorted, and has entries but fewer than 2^31.
Reuse estimateReuse(CudaDevice &device, const SgpuCsr &csr);

/// A hash of the offsets and the columns.
uint64_t fingerprint(CudaDevice &device, const SgpuCsr &csr);

} // namespace sgpu::gpu
