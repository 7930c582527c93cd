//===- AttentionTiles.h - Attention as masked dense products ----*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_ATTENTIONTILES_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_ATTENTIONTILES_H

#include "sparse-gpu-rt/detail/kernels/AttentionKernels.h"

namespace sgpu {

/// The distinct columns in a step.
inline constexpr int attentionStep = 32;

/// The f32 numbers that follow a row's weighted sums in its state: the largest
/// score, the total weight, and padding.
inline constexpr int tileStateExtra = 8;

/// The parameters of both families below. `items` has a TileRun for each of the
/// `itemBlocks`.
template <typename T>
struct AttentionTileArguments {
  AttentionArguments<T> attention;
  typename T::Int itemBlocks;
  /// The rows, tile by tile, and then -1s.
  typename T::Address starts;
  /// For each step, its columns, and a word for each row of the tile.
  typename T::Address entries, masks;
  /// A block leaves the states of a tile's rows in a slot here, and the runtime
  /// joins them.
  typename T::Address partials;

  auto members() {
    return std::tie(attention, itemBlocks, starts, entries, masks, partials);
  }
};

/// Tiles by `mma`. A run lies in one tile, and its slot is the block's number.
struct AttentionMma {
  static constexpr const char *id = "attention.mma";
  static constexpr int height = 64;
  static constexpr bool crossesTiles = false;

  struct Shape : Slicing {
    std::string name() const { return "tiles_mma" + std::to_string(slice()); }
  };

  template <typename T>
  using Arguments = AttentionTileArguments<T>;
};

/// Tiles by `wgmma`. A run may have several, whose slots are the block's number
/// plus the tile's.
struct AttentionWgmma {
  static constexpr const char *id = "attention.wgmma";
  static constexpr int height = 128;
  static constexpr bool crossesTiles = true;

  struct Shape : Slicing {
    std::string name() const { return "tiles_wgmma" + std::to_string(slice()); }
  };

  template <typename T>
  using Arguments = AttentionTileArguments<T>;
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_ATTENTIONTILES_H
