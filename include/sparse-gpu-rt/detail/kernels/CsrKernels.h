//===- CsrKernels.h - What the families over CSR share ----------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_CSRKERNELS_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_CSRKERNELS_H

#include "sparse-gpu-rt/detail/kernels/Variant.h"

namespace sgpu {

/// How a kernel's threads lie over dense rows.
struct Slicing {
  /// The lanes of a group, which works on one item.
  int32_t lanes;
  /// A lane holds `vectors` pieces of a dense row, of `width` elements each.
  /// A piece is 16 bytes, one element, or `narrowBytes`, and aligned to its
  /// size.
  int32_t vectors, width;
  /// The entries that a group has in flight.
  int32_t inFlight;
  int32_t threads, minBlocks;
  /// The lanes of a group that lie side by side along one dense row.
  int32_t lanesAcross = lanes;
  /// Whether the kernel assumes that the dense rows are whole slices.
  int32_t exact = 0;
  int32_t sharedBytes = 0;
  /// If not 0, the kernel is for contiguous rows that have no wider pieces.
  int32_t narrowBytes = 0;
  /// Whether it waits by itself for the stream's previous kernel.
  int32_t waits = 0;

  bool takesStrides() const { return width == 1 && narrowBytes == 0; }
  /// Whether its pieces are pairs of 16-bit elements that need not be aligned.
  bool isPaired() const { return width == 2 && narrowBytes == 2; }
  int32_t groups() const { return threads / lanes; }
  /// The elements of a dense row that a group holds at a time.
  int32_t slice() const { return lanesAcross * vectors * width; }

  /// The end of a variant's name.
  std::string label() const {
    using std::to_string;
    return "_g" + to_string(lanes) + "v" + to_string(vectors) + "u" +
           to_string(inFlight) +
           (threads > 256 ? "t" + to_string(threads) : "") +
           (narrowBytes  ? (isPaired() ? "p" : "b") + to_string(narrowBytes)
            : width == 1 ? "e1"
                         : "");
  }
};

/// A piece of work, in 16 bytes. Each family says what the fields count.
struct alignas(16) Item {
  static constexpr int lengthBits = 19, partBits = 16;

  int32_t row, begin;
  /// length | extra << lengthBits
  uint32_t lengthAndExtra;
  /// part | parts << partBits
  uint32_t partAndParts;
};

/// A dense operand, as parameters.
template <typename T>
struct DenseArguments {
  typename T::Address values;
  typename T::Long colStride;
  /// The bytes between rows, unsigned.
  typename T::Int pitch;

  auto members() { return std::tie(values, colStride, pitch); }
};

/// The parameters that each of these kernels starts with. With an epilogue,
/// 64-bit numbers follow the family's own: the number of the launch's first
/// column, and the strategy's words.
template <typename T>
struct CsrArguments {
  typename T::Address offsets, columns, values, items;
  /// The dense operands. For sddmm, both have K columns.
  DenseArguments<T> first, second;
  /// `n` is the columns of the dense operands.
  typename T::Int rows, cols, n;
  typename T::Number alpha, beta;

  auto members() {
    return std::tie(offsets, columns, values, items, first, second, rows, cols,
                    n, alpha, beta);
  }
};

/// For work that several blocks share: the first `splitBlocks` blocks do.
template <typename T>
struct SplitArguments {
  /// Their partial sums, and how many of one piece's have arrived.
  typename T::Address partials, arrivals;
  typename T::Int splitBlocks;

  auto members() { return std::tie(partials, arrivals, splitBlocks); }
};

/// For items of similar length. One is `length` entries of a row, or nothing if
/// `row` is -1. 2^`extra` neighbouring items share the row, and so do `parts`
/// neighbouring blocks.
template <typename T>
struct BalancedArguments {
  /// The blocks past `itemBlocks` take rows from here. It ends in -1s.
  typename T::Address emptyRows;
  typename T::Int itemBlocks;
  /// The first blocks, in which items share a row.
  typename T::Int joinedBlocks;
  SplitArguments<T> split;

  auto members() {
    return std::tie(emptyRows, itemBlocks, joinedBlocks, split);
  }
};

/// The rows of a window, and the bits that an entry of it has for its column.
inline constexpr int windowRows = 4, windowColumnBits = 28;

/// For items whose rows are windows of neighbouring rows.
template <typename T>
struct WindowArguments {
  /// For each item, where each row's values start.
  typename T::Address starts;
  /// A window's distinct columns. Above each is a bit for every row that has
  /// it.
  typename T::Address entries;

  auto members() { return std::tie(starts, entries); }
};

/// The rows and columns of a tile for tensor cores, and the pitch of its rows
/// in shared memory.
inline constexpr int tileSize = 64, tilePitch = 72;
/// A step of a row of tiles is two words: its first entry; and its tile's
/// column, with the number of its entries above these bits. Spare steps follow
/// the last.
inline constexpr int tileColumnBits = 20, spareTileSteps = 4;

/// A matrix's entries, in the order of its tiles.
template <typename T>
struct TileArguments {
  /// For each, where its value is; and in 16 bits, its place in the tile.
  typename T::Address positions, places;

  auto members() { return std::tie(positions, places); }
};

/// Except in those steps, a tile's entries are padded to whole strips, in which
/// each lane of a warp has four neighbours. A place is then one more than the
/// entry's offset in bytes, and 0 for the padding, whose position is valid.
inline constexpr int stripEntries = 128;

/// The work of a block that takes some steps of one tile after another. In
/// `items`, these are followed by each tile's first step, and an end.
struct alignas(16) TileRun {
  int32_t firstTile, endTile, firstStep, endStep;
};

/// For runs over bands: rows or columns of tiles, which take the place of a
/// TileRun's tiles. A step is an Item: the strips of one tile of a band, with
/// the tile's number along the band in place of its parts.
template <typename T>
struct BandArguments {
  typename T::Address steps;
  TileArguments<T> tiles;

  auto members() { return std::tie(steps, tiles); }
};

/// What the host's function for a fused product takes.
struct HostArguments {
  struct Matrix {
    void *values;
    int64_t rowStride, colStride;
  };

  void *offsets, *columns, *values;
  Matrix first, second;
  /// `n` is the columns of the first dense operand.
  int64_t rows, n;
  const void *alpha, *beta;
  const int64_t *words;
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_CSRKERNELS_H
