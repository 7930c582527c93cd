//===- Arrays.h - Small operations on device arrays -------------*- C++ -*-===//

#ifndef SPARSE_GPU_LIB_RUNTIME_CUDA_ARRAYS_H
#define SPARSE_GPU_LIB_RUNTIME_CUDA_ARRAYS_H

#include "CudaDevice.h"

namespace sgpu::gpu {

/// matrix *= beta; zeros if beta is 0, whatever the matrix held.
void scale(CudaDevice &device, const Dense &matrix, const Scalar &beta);

/// to.values[i] = from[positions[i]], with positions of `to`'s index type.
void gatherValues(CudaDevice &device, const SgpuCsr &to, const void *from,
                  const void *positions, bool conjugate);

/// The pattern of a transpose, with room for its values.
struct Transposition {
  OwnedCsr matrix;
  /// Where each entry is in the original.
  Buffer positions;
};

/// The rows of the result are sorted; repeated entries stay.
Transposition transposePattern(CudaDevice &device, const SgpuCsr &csr);

inline OwnedCsr transpose(CudaDevice &device, const SgpuCsr &csr,
                          bool conjugate) {
  Transposition result = transposePattern(device, csr);
  gatherValues(device, result.matrix.csr, csr.values, result.positions.get(),
               conjugate);
  return std::move(result.matrix);
}

} // namespace sgpu::gpu

#endif // SPARSE_GPU_LIB_RUNTIME_CUDA_ARRAYS_H
