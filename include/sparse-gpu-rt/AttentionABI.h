//===- AttentionABI.h - Between attention kernels and plans -----*- C++ -*-===//
//
// The kernels have the Shapes and plans of spmm's Rows and Windows, and its
// Arguments, with V as `first`, the result as `second` and the scale as alpha.
// A grid's y is the slice of V's columns, and its z the head.
//
// TensorTiles has a plan of its own. `starts` lists the rows, tile by tile, and
// then -1s. `items` has a TileRun for each of the `itemBlocks`, and then each
// tile's first step, and an end. A step has its columns in `entries`, and in
// `masks` a word for each row of the tile. A block leaves the states of a
// tile's rows in a slot of `partials`, and the runtime joins them.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_ATTENTIONABI_H
#define SPARSE_GPU_RT_ATTENTIONABI_H

#include "sparse-gpu-rt/KernelABI.h"

#include <array>

namespace sgpu {

/// The parameters that follow the Arguments.
template <typename Address, typename Int, typename Long>
struct AttentionArguments {
  /// Those of Q and of K.
  std::array<Address, 2> addresses;
  std::array<Int, 2> pitches;
  std::array<Long, 2> colStrides;
  /// Their columns.
  Int depth;
  /// The bytes from one head to the next: in Q, K, V, the result, the partial
  /// sums and the arrivals.
  std::array<Long, 6> headPitches;

  template <typename A, typename I, typename L>
  void forEach(A address, I int32, L int64) {
    for (size_t i = 0; i < 2; ++i) {
      address(addresses[i]);
      int64(colStrides[i]);
      int32(pitches[i]);
    }
    int32(depth);
    for (Long &pitch : headPitches)
      int64(pitch);
  }
};

/// The distinct columns in a step of TensorTiles.
inline constexpr int attentionStep = 32;

/// The rows of one of its tiles.
inline int getTileHeight(const Shape &shape) {
  return shape.panel ? shape.panel : tileSize;
}

/// The work of one of its blocks.
struct alignas(16) TileRun {
  int32_t firstTile, endTile, firstStep, endStep;
};

/// Whether a run may have several tiles. If so, the slot is the block's number
/// plus the tile's, and otherwise the block's.
inline bool crossesTiles(const Shape &shape) { return shape.panel != 0; }

/// The f32 numbers that follow a row's weighted sums in its state: the largest
/// score, the total weight, and padding.
inline constexpr int tileStateExtra = 8;

/// The rows that an item of the other families covers.
inline int getAttentionHeight(const Shape &shape) {
  return shape.family == Family::Windows ? windowRows : 1;
}

/// The f32 numbers that a lane has for them: each row's weighted sums, largest
/// score and total weight, padded to whole 16-byte pieces.
inline int countAttentionState(const Shape &shape) {
  int count = getAttentionHeight(shape) * (shape.vectors * shape.width + 2);
  return (count + 3) / 4 * 4;
}

} // namespace sgpu

#endif // SPARSE_GPU_RT_ATTENTIONABI_H
