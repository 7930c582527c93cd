//===- Weights.h - Products on blocks and pruned weights --------*- C++ -*-===//
//
// They need no CSR view of the entries. A ProductCall's `csr` is here the
// pattern of the blocks, or the arrays of a weights::Bitmap.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Runtime/Ops/Csr/ProductCall.h"

namespace sgpu::gpu {

/// Whether a call has kernels for this matrix's blocks, which take these
/// operands.
bool readsBlocks(const ProductCall &call, const SgpuSparse &matrix,
                 const Dense &first, const Dense &second);
/// Runs `count` such products. It needs no more than `call` had for that.
void multiplyBlocks(CudaDevice &device, ProductCall call, SgpuSpMat &matrix,
                    bool transposed, const DenseBatch &first,
                    const DenseBatch &second, int64_t count);

/// The call has its operands, and the largest piece's bytes as the longest row.
void multiplyBitmap(CudaDevice &device, const ProductCall &call);

/// Writes a call's matrix as it is stored, with +0 only where it has no entry.
/// The rows are aligned, and have room for whole pieces of a Bitmap.
using Expansion =
    std::function<void(CudaDevice &, const ProductCall &, const Dense &to)>;
void expandCsr(CudaDevice &, const ProductCall &, const Dense &);
void expandBlocks(CudaDevice &, const ProductCall &, const Dense &);
void expandBitmap(CudaDevice &, const ProductCall &, const Dense &);

/// Expands the matrix into scratch memory, and multiplies with cuBLAS.
void multiplyDensely(CudaDevice &device, const ProductCall &call,
                     const Expansion &expand);

} // namespace sgpu::gpu
