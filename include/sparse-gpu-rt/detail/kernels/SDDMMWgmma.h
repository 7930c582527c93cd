//===- SDDMMWgmma.h - sddmm as a dense product, by wgmma --------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_SDDMMWGMMA_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_SDDMMWGMMA_H

#include "sparse-gpu-rt/detail/kernels/WgmmaTiles.h"

namespace sgpu {

/// Runs over columns of tiles. A slice is the largest K, and `inFlight` counts
/// a lane's entries.
struct SDDMMWgmma : WgmmaTiles {
  static constexpr const char *id = "sddmm.wgmma";
  /// The rows of a tile and of a warp, and the bytes of each that one round
  /// multiplies.
  static constexpr int height = 64, warpRows = 16, roundBytes = 128;

  struct Shape : Slicing {
    /// The columns of a tile, and the rounds that a warp copies ahead.
    int32_t columns, stages;

    /// The groups of four warps, and the steps of a band that they can take.
    int32_t sides() const { return threads / 128; }
    int32_t mostSteps() const { return 32 * sides(); }
    /// The places between a tile's rows, which then start in different banks.
    int32_t pitch() const { return columns + 8; }
    std::string name() const {
      return "tiles_wgmma_k" + std::to_string(slice());
    }
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_SDDMMWGMMA_H
