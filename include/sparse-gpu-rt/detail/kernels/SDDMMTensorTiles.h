//===- SDDMMTensorTiles.h - sddmm by dense tiles ----------------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_SDDMMTENSORTILES_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_SDDMMTENSORTILES_H

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace sgpu {

/// A block computes a whole tile on tensor cores, and keeps its entries. An
/// item is their `length` strips; in place of its parts, it has the tile's
/// column.
struct SDDMMTensorTiles {
  static constexpr const char *id = "sddmm.tensor_tiles";

  struct Shape : Slicing {
    std::string name() const { return "tiles_mma"; }
  };

  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    TileArguments<T> tiles;

    auto members() { return std::tie(csr, tiles); }
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_SDDMMTENSORTILES_H
