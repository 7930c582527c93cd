//===- ProductProblem.h - What a product's costs depend on ------*- C++ -*-===//

#pragma once

#include "ProductCall.h"
#include "Runtime/CUDA/GpuDescription.h"
#include "Runtime/Planning/Statistics.h"
#include "Runtime/WorkLists/SegmentRule.h"
#include "Runtime/WorkLists/Work.h"

namespace sgpu::gpu {

/// An spmm, spmv or sddmm, as its families see it.
struct ProductProblem {
  GpuDescription gpu;
  /// It has no variants if they cannot count so far, and the matrix is then not
  /// measured.
  SgpuStrategy strategy;
  Product product;
  /// Of the matrix once its mode is applied.
  MatrixStatistics matrix;
  /// The dense operands, both with n() columns. Only their layouts count.
  Dense first, second;
  SgpuType output;
  bool inBlocks;
  bool conjugatesFirst = false;
  /// The microseconds of the copies that these operands are, if the plan has to
  /// make them.
  double copyTime = 0;

  /// The columns of the dense operands; for sddmm, K.
  int64_t n() const { return first.cols; }
  /// The 16-byte pieces of a dense row.
  int64_t pieces() const { return n() * bytesOf(first.type) / 16; }
  /// Whether a variant loads less than 16 bytes at a time.
  bool isNarrow(const Slicing &shape) const {
    return shape.width * bytesOf(first.type) < 16;
  }
  /// The bytes of the dense operand whose rows the entries pick.
  double gatheredBytes() const {
    return static_cast<double>(matrix.cols) *
           static_cast<double>(n() * bytesOf(first.type));
  }
  bool isHalf() const { return bytesOf(first.type) == 2; }
  int64_t longestRow() const { return matrix.structure.longestRow; }

  // The thresholds here and in the families come from sweeps on an H100. They
  // decide only the speed.

  bool isTiny() const { return matrix.nnz < tinyWork; }
  bool isSmall() const { return matrix.nnz < smallWork; }
  /// Whether there are several waves of blocks, even with long items.
  bool isBig() const { return matrix.nnz > bigWork; }
  bool favoursTiles() const {
    return !isSmall() && matrix.isDenserThan(denseShare);
  }
  bool tilesMayWin() const {
    return matrix.isDenserThan(thinShare) || matrix.reuse.of16 >= highReuse;
  }
  bool windowsMayWin() const { return matrix.reuse.of4 >= someReuse; }
  static constexpr int64_t bigWork = 1'500'000;
  static constexpr double denseShare = 0.05, thinShare = 0.01;
  static constexpr double someReuse = 1.15, highReuse = 2;

  /// Grows with the lanes that a partial slice leaves idle.
  double waste(const Slicing &shape) const {
    int64_t columns = std::max<int64_t>(n(), 1);
    return distance(countSlices(shape, columns) * shape.slice(), columns);
  }
  /// The microseconds of a kernel that gathers a dense row for each entry.
  double estimateGathering() const;
  bool reusePaysForCopies() const;
  /// The cost of a variant that the statistics favour, or do not.
  double favourIf(bool condition, const Slicing &shape) const {
    return (condition && reusePaysForCopies() ? favoured : unfavoured) +
           waste(shape);
  }
  /// The cost of a variant that would take so many microseconds: the least, if
  /// gathering dense rows would take longer.
  double favourIfFaster(double time) const;
  /// That of cuSPARSE's algorithms, and of the general kernel.
  double libraryCost() const;
  static constexpr double generalCost = 10 * unfavoured;

  /// The conditions of every generated kernel.
  bool takes(const Slicing &shape) const {
    // A narrow kernel is for one width, and not for its padded copy.
    return !conjugatesFirst &&
           !(shape.narrowBytes && n() * bytesOf(first.type) % 16 == 0) &&
           takesRowsOf(shape, first) && takesRowsOf(shape, second) &&
           shape.sharedBytes <= gpu.sharedBytesPerBlock;
  }
  /// Whether the rows are sorted, and there is work: only a fused product gets
  /// here with no entries, or with K = 0.
  bool isRegular() const {
    return matrix.structure.sorted && matrix.nnz > 0 && n() > 0;
  }
  bool fitsWindows() const {
    return isRegular() && matrix.cols <= 1 << windowColumnBits;
  }
  /// Whether 32 bits can number the tiles for tensor cores.
  bool fitsTiles() const {
    return isRegular() &&
           (matrix.rows / tileSize + 1) * (matrix.cols / tileSize + 1) <=
               UINT32_MAX;
  }
  /// The tiles of this size that cover the matrix.
  double countTiles(int64_t height, int64_t width) const {
    int64_t down = (matrix.rows + height - 1) / height,
            across = (matrix.cols + width - 1) / width;
    return static_cast<double>(down) * static_cast<double>(across);
  }
  /// The most tiles, if they are to be so full on average. A kernel that
  /// is asked for takes any.
  int64_t countTilesAt(double fill, int cells = tileSize * tileSize) const {
    return strategy.kernel || fill == 0
               ? INT64_MAX
               : static_cast<int64_t>(static_cast<double>(matrix.nnz) /
                                      (fill * cells));
  }
  /// Tensor cores round towards zero as they add, which a long chain would
  /// show.
  bool isAccurateOnTensorCores() const {
    int64_t mostSteps = bytesOf(output) == 2 ? 2560 : 768;
    return std::min(longestRow(), matrix.cols / 16) <= mostSteps;
  }

  /// Whether a sum of a chain, and then of such chains, keeps its tolerance.
  bool isAccurate(int64_t bothChains) const {
    // The two are not both at their worst.
    return isInteger(first.type) ||
           bothChains <= longestChain(first.type) * 9 / 8;
  }
  Cuttings listTileCounts(bool byLength) const {
    return listBlockCounts(gpu.multiprocessors * (isBig() ? 2 : 1), byLength);
  }
  /// The cuttings around `usual` with which balanced items add up accurately,
  /// when `sharers` lanes share the entries of one.
  Cuttings listAccurateSegments(const Slicing &shape, Cutting usual,
                                int64_t sharers = 1) const;
};

/// The calls on the general kernel that lose as much time as an analysis takes,
/// for dense rows of so many bytes.
int64_t countCallsToPay(int64_t nnz, int64_t rowBytes);

} // namespace sgpu::gpu
