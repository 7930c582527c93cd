//===- WeightFamily.h - What the families for weights share -----*- C++ -*-===//
//
// Their costs are microseconds on an H100 or H200.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "Weights.h"
#include "sparse-gpu-rt/detail/kernels/WeightKernels.h"

namespace sgpu::gpu {

inline int64_t roundUp(int64_t size, int64_t unit) {
  return (size + unit - 1) / unit * unit;
}

/// Tensor cores round towards zero as they add, so they take at most this depth
/// at a time.
inline int64_t getLongestSum(SgpuType output) {
  return bytesOf(output) == 2 ? 40'960 : 12'288;
}

/// Whether a tile kernel copies a 16-bit operand by columns or by rows; nothing
/// if it can do neither.
inline std::optional<bool> isReadByColumns(const Dense &dense) {
  if (dense.rows == 0 || dense.cols == 0)
    return false;
  if (alignmentOf(dense) < 16)
    return std::nullopt;
  if (dense.rowStride() == 1 && (dense.cols == 1 || dense.colStride() % 8 == 0))
    return true;
  if (dense.colStride() == 1 && (dense.rows == 1 || dense.rowStride() % 8 == 0))
    return false;
  return std::nullopt;
}

inline weights::ResultArguments<Numbers> describeResult(const Dense &out) {
  bool downwards = !out.rowMajor || (out.cols == 1 && out.ld == 1);
  bool isOneRun = (downwards ? out.cols : out.rows) == 1;
  return {downwards, alignmentOf(out) >= 4 * bytesOf(out.type) &&
                         (isOneRun || out.ld % 4 == 0)};
}

/// Whether `multiplyDensely` is a candidate.
bool mayExpand(const ProductProblem &problem);
/// The times of its two halves. An expansion moves `moreBytes` than it leaves.
double estimateExpansion(const ProductProblem &problem, double moreBytes);
double estimateGemm(const ProductProblem &problem, int64_t columns);

/// As `perRow` of the BlockArguments.
inline int64_t countBlocksSideBySide(const SgpuSparse &matrix) {
  return matrix.storage.format == SGPU_BLOCKED_ELL
             ? matrix.nnz / (matrix.rows / matrix.storage.blockRows)
             : 1;
}

} // namespace sgpu::gpu
