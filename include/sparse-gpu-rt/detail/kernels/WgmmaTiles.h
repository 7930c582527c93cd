//===- WgmmaTiles.h - What the products by wgmma share ----------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_WGMMATILES_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_WGMMATILES_H

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace sgpu {

struct WgmmaTiles {
  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    BandArguments<T> bands;
    /// Of the first dense operand.
    typename T::Map map;

    auto members() { return std::tie(csr, bands, map); }
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_WGMMATILES_H
