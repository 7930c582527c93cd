//===- WeightKernels.h - Kernels for blocks and pruned weights --*- C++ -*-===//
//
// They read a matrix's values where they are. Their CsrArguments have the rows
// and the columns of the whole matrix, once its mode is applied.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_WEIGHTKERNELS_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_WEIGHTKERNELS_H

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace sgpu::weights {

/// The longest side of a block that any of them takes.
inline constexpr int longestSide = 256;
/// The side of a tensor-core fragment, and the most of those that may add to
/// one sum, which rounds towards zero.
inline constexpr int square = 16, longestItem = 512;

/// For a pattern whose entries are blocks.
template <typename T>
struct BlockArguments {
  /// Each entry's place among the stored blocks, if it `hasPositions`.
  typename T::Address positions;
  typename T::Int hasPositions;
  /// The blocks that lie side by side in the values: 1 in BSR.
  typename T::Int perRow;

  auto members() { return std::tie(positions, hasPositions, perRow); }
};

/// How the result lies in memory. Each is 0 or 1.
template <typename T>
struct ResultArguments {
  /// Whether neighbours in memory are in one column, and whether each four of
  /// them are aligned.
  typename T::Int downwards, isAligned;

  auto members() { return std::tie(downwards, isAligned); }
};

/// A block of threads computes `height` × `slice()` sums on tensor cores.
struct TileShape : Slicing {
  int32_t height = 0;
  /// A step's depth, and the warps that share it for the same sums.
  int32_t depth = 0, sharers = 0;
  int32_t stages = 0;
  /// Whether the first dense operand has contiguous columns, and the second.
  int32_t firstByColumns = 0, secondByColumns = 0;
  /// The matrix's blocks, once its mode is applied.
  int32_t blockRows = 0, blockCols = 0;

  std::string label() const {
    return "_" + std::to_string(height) + "x" + std::to_string(slice()) +
           (firstByColumns ? "c" : "r");
  }
};

/// spmm. An item is some blocks of one row of them, and a layer of the grid
/// takes `height` of its rows in one slice.
struct BlockTiles {
  static constexpr const char *id = "weights.block_tiles";

  struct Shape : TileShape {
    std::string name() const { return "blocks_mma" + label(); }
  };
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    BalancedArguments<T> balance;
    BlockArguments<T> blocks;
    ResultArguments<T> result;

    auto members() { return std::tie(csr, balance, blocks, result); }
  };
};

/// sddmm. `items` has the row of each block as an index, and a layer of the
/// grid takes one tile of each.
struct BlockSamples {
  static constexpr const char *id = "weights.block_samples";

  struct Shape : TileShape {
    std::string name() const {
      return "blocks_mma" + label() + (secondByColumns ? "c" : "r");
    }
  };
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    BlockArguments<T> blocks;

    auto members() { return std::tie(csr, blocks); }
  };
};

/// spmm and spmv on small blocks. A group takes an item, and each
/// `lanesAcross` × `rowLanes` of its lanes one block at a time.
struct BlockRows {
  static constexpr const char *id = "weights.block_rows";

  struct Shape : Slicing {
    int32_t rowLanes = 0, blockRows = 0, blockCols = 0;

    int32_t together() const { return lanes / (lanesAcross * rowLanes); }
    /// The rows of a block for which a lane has sums.
    int32_t held() const { return blockRows / rowLanes; }
    std::string name() const {
      return "blocks_rows" + label() + "n" + std::to_string(slice());
    }
  };
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    BalancedArguments<T> balance;
    BlockArguments<T> blocks;

    auto members() { return std::tie(csr, balance, blocks); }
  };
};

/// Unstructured weights: a table of 32-bit words, and then a *piece* for each
/// 16 rows and 128 columns, row by row. The table has each piece's offset from
/// the first in `unit` bytes, their end, and whether the pieces hold pairs.
///
/// A piece starts with 64 bits for each lane of a warp, one for each element of
/// the lane's eight fragments in the order of their registers. A byte of them
/// is a *turn*. Next is where each turn's elements start in the piece, in 16
/// bits. The elements that are not zero follow, turn by turn and then lane by
/// lane, so that the lanes of a load seldom meet in a bank.
///
/// Pairs are faster to expand, and suit weights with few entries. Such a piece
/// has a bit for each register, and then those that are not zero, lane by lane.
struct Bitmap {
  static constexpr int rows = square, cols = 128, unit = 16, turns = 8;
  static constexpr int maskBytes = rows * cols / 8,
                       pairMaskBytes = maskBytes / 2,
                       headBytes = maskBytes + 2 * turns,
                       mostBytes = headBytes + 2 * rows * cols;
};

/// A block's warps take eight bands of 16 rows, times `sharers` pieces. The
/// `offsets` are the table, and the `values` the pieces.
template <typename T>
struct BitmapArguments {
  CsrArguments<T> csr;
  SplitArguments<T> split;
  ResultArguments<T> result;
  /// So many neighbouring blocks share their rows, and take that many steps
  /// each.
  typename T::Int parts, steps;
  /// The ring's slots, and the bytes in one for a warp's piece.
  typename T::Int stages, pieceBytes;
  /// Where the barriers of bulk copies start in shared memory.
  typename T::Int arrivals;

  auto members() {
    return std::tie(csr, split, result, parts, steps, stages, pieceBytes,
                    arrivals);
  }
};

/// `sharedBytes` is only what the results need. The ring's size is the plan's.
struct BitmapShape : TileShape {
  /// A lane holds the offsets of one step.
  static constexpr int32_t bands = 8, mostSteps = 32, mostStages = 6;
  /// Such a kernel also fetches each piece by one bulk copy.
  int32_t onWgmma = 0;

  int32_t denseBytes() const { return 2 * depth * slice(); }
  std::string name() const {
    return std::string(onWgmma ? "bitmap_wgmma" : "bitmap_mma") + label() +
           std::to_string(sharers);
  }
};

struct BitmapTiles {
  static constexpr const char *id = "weights.bitmap";

  using Shape = BitmapShape;
  template <typename T>
  using Arguments = BitmapArguments<T>;
};

/// What follows a dense product. The `values` are the expanded weights, in
/// which +0 is no entry. It computes each sum that is not finite again, from
/// the entries alone.
struct Finish {
  static constexpr const char *id = "weights.finish";

  struct Shape : Slicing {
    std::string name() const { return "dense"; }
  };
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    ResultArguments<T> result;
    /// Those of the weights, in elements.
    typename T::Long rowStride, colStride;
    /// f32 sums in the result's order, with so many from one run to the next.
    typename T::Address sums;
    typename T::Long sumPitch;
    /// If there are any flags, the product is in the result, not in the sums;
    /// and it is right unless a flag tells of an Inf or NaN in B.
    typename T::Address flags;
    typename T::Int numFlags;

    auto members() {
      return std::tie(csr, result, rowStride, colStride, sums, sumPitch, flags,
                      numFlags);
    }
  };
};

} // namespace sgpu::weights

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_WEIGHTKERNELS_H
