//===- SpMMTensorTiles.h - spmm as a dense product, by tiles ----*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_SPMMTENSORTILES_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_SPMMTENSORTILES_H

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace sgpu {

/// Tiles of A are made dense in shared memory, for the tensor cores. An item is
/// `length` steps of one block of rows, and `inFlight` counts a lane's entries.
struct SpMMTensorTiles {
  static constexpr const char *id = "spmm.tensor_tiles";

  struct Shape : Slicing {
    std::string name() const { return "tiles_mma" + std::to_string(slice()); }
  };

  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    SplitArguments<T> split;
    typename T::Address steps;
    TileArguments<T> tiles;

    auto members() { return std::tie(csr, split, steps, tiles); }
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_SPMMTENSORTILES_H
