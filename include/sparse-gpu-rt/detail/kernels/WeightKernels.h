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
    /// If it `isNarrow`, a kernel for one column reads 16-bit offsets from each
    /// item's least column.
    typename T::Address narrow, least;
    typename T::Int isNarrow;

    auto members() {
      return std::tie(csr, balance, blocks, narrow, least, isNarrow);
    }
  };
};

/// Unstructured weights: a table of 32-bit words, and then a *piece* for each
/// *band* of 16 rows and each 128 columns. Those of the same columns are
/// neighbours, so that one copy fetches several bands. The table has each
/// piece's offset from the first in `unit` bytes, their end, and whether the
/// pieces hold pairs.
///
/// A piece starts with 64 bits for each lane of a warp, one for each element of
/// the lane's eight fragments in the order of their registers. A byte of them
/// is a *turn*. The elements that are not zero come turn by turn and then lane
/// by lane, so that the lanes of a load seldom meet in a bank. Between the bits
/// and them is where each turn starts in the piece, in 16 bits, and then each
/// four lanes' *anchors*: for each turn, a byte that counts its elements before
/// the third of those lanes. With them, a lane finds its own from a neighbour's
/// bits, where a scan of the warp would take five shuffles in a row.
///
/// Pairs are faster to expand, and suit weights with few entries. Such a piece
/// has a bit for each register, and those that are not zero lane by lane. An
/// anchor is where its lane's start in the piece, in 16 bits.
struct Bitmap {
  static constexpr int rows = square, cols = 128, unit = 16, turns = 8,
                       anchors = 8;
  static constexpr int maskBytes = rows * cols / 8,
                       anchorsAt = maskBytes + 2 * turns,
                       headBytes = anchorsAt + anchors * turns,
                       pairMaskBytes = maskBytes / 2,
                       pairHeadBytes = pairMaskBytes + 2 * anchors,
                       mostBytes = headBytes + 2 * rows * cols;
};

/// A block's warps take up to `bands()` bands, times `sharers` pieces. The
/// `offsets` are the table, and the `values` the pieces.
template <typename T>
struct BitmapArguments {
  SplitArguments<T> split;
  ResultArguments<T> result;
  /// So many neighbouring blocks share that many bands, and take that many
  /// steps each. The grid starts at `firstBand`.
  typename T::Int parts, bands, steps, firstBand;
  /// The ring's slots, and the bytes for each piece in one.
  typename T::Int stages, pieceBytes;

  auto members() {
    return std::tie(split, result, parts, bands, steps, firstBand, stages,
                    pieceBytes);
  }
};

/// The `lanes` are the threads that multiply, and `depth` is a stage's.
/// `sharedBytes` is only what the results need. The ring's size is the plan's.
struct BitmapShape : TileShape {
  int32_t bands() const { return height / Bitmap::rows; }
  int32_t denseBytes() const { return 2 * depth * slice(); }
};

/// A step is a stage, with a piece for each warp.
struct BitmapMma {
  static constexpr const char *id = "weights.bitmap_mma";

  struct Shape : BitmapShape {
    /// A lane holds the offsets of one step.
    static constexpr int32_t mostSteps = 32, mostStages = 6;

    std::string name() const {
      return "bitmap_mma" + label() + std::to_string(sharers);
    }
  };
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    BitmapArguments<T> cut;

    auto members() { return std::tie(csr, cut); }
  };
};

/// A step has a piece for each band. Its first stage brings them all, into a
/// ring of their own.
struct BitmapWgmma {
  static constexpr const char *id = "weights.bitmap_wgmma";

  struct Shape : BitmapShape {
    int32_t mostStages() const { return std::max(6, 2 * sharers); }
    int32_t stagesPerStep() const { return Bitmap::cols / depth; }
    /// With so many, a step's pieces find a free slot whenever its first stage
    /// does.
    template <typename Number>
    Number countPieceSlots(Number stages) const {
      return stages / stagesPerStep() + (stagesPerStep() - 1);
    }
    /// Whether the sums need the registers of the warp that copies, which must
    /// then have a whole group.
    bool borrowsRegisters() const { return slice() >= 128; }
    bool isWidest() const { return sharers == 1; }
    std::string name() const { return "bitmap_wgmma" + label(); }
  };
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    BitmapArguments<T> cut;
    /// Where the barriers start in shared memory.
    typename T::Int barriers;
    /// The blocks of a cluster: all parts, or 1 if they meet in global memory.
    typename T::Int peers;
    /// If it `expands`, the widest kernel also writes the weights out densely,
    /// in rows of whole pieces.
    typename T::Address expanded;
    typename T::Int expands;
    /// Of the dense operand.
    typename T::Map map;

    auto members() {
      return std::tie(csr, cut, barriers, peers, expanded, expands, map);
    }
  };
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
    /// Whether the product is in the result, not in the sums.
    typename T::Int isInResult;

    auto members() {
      return std::tie(csr, result, rowStride, colStride, sums, sumPitch,
                      isInResult);
    }
  };
};

} // namespace sgpu::weights

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_WEIGHTKERNELS_H
