//===- SpMMWgmma.h - spmm as a dense product, by wgmma ----------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_SPMMWGMMA_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_SPMMWGMMA_H

#include "sparse-gpu-rt/detail/kernels/WgmmaTiles.h"

namespace sgpu {

/// Runs over rows of tiles, which are 128 bytes wide. The second operand is not
/// C but the slots of the runs, in f32 and one below the other, and the runtime
/// joins them. `inFlight` counts a lane's entries.
struct SpMMWgmma : WgmmaTiles {
  static constexpr const char *id = "spmm.wgmma";
  static constexpr int tileBytes = 128;

  struct Shape : Slicing {
    /// The rows of a tile, and the warps that each make one dense at a time.
    int32_t height, fillers;

    /// The bytes of a row of a box. In f32 that is the whole slice, and
    /// padding.
    int32_t boxBytes() const { return width == 4 ? 4 * (slice() + 8) : 128; }
    std::string name() const {
      return "tiles_wgmma_" + std::to_string(height) + "x" +
             std::to_string(slice());
    }
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_SPMMWGMMA_H
