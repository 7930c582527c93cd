//===- Levels.h - A triangle's rows, in the order of their levels -*- C++ -*-=//

#pragma once

#include "Runtime/CUDA/Arrays.h"
#include "Runtime/Operands/CsrView.h"
#include "sparse-gpu-rt/detail/kernels/SolveKernels.h"

namespace sgpu::gpu {

/// What solves and factorisations know of one triangle of a sorted pattern.
struct Ranking {
  /// Arrays of solves::RankedRow, Turn and Dependency.
  Buffer rows, turns, dependencies;
  int32_t numTurns = 0, levels = 0;

  int64_t bytes() const {
    return rows.size() + turns.size() + dependencies.size();
  }
};

inline constexpr int64_t mostRankedRows = (1 << 29) - 1,
                         mostRankedEntries = INT32_MAX - (1 << 16);
inline bool canRank(const SgpuCsr &csr) {
  return csr.rows <= mostRankedRows && csr.nnz <= mostRankedEntries;
}

/// That of a view with some rows, which keeps it. Its keeper must be locked.
std::shared_ptr<const Ranking> getRanking(CudaDevice &device, CsrView &view,
                                          bool lower);

/// In a kernel of one dimension: the block's number in the order in which the
/// blocks have started. The counter begins at -1.
#ifdef __CUDACC__
inline __device__ int32_t takeTicket(int32_t *counter) {
  __shared__ int32_t ticket;
  if (threadIdx.x == 0)
    ticket = atomicAdd(counter, 1) + 1;
  __syncthreads();
  return ticket;
}
#endif

inline void setAllBits(CudaDevice &device, const Buffer &memory) {
  check(cudaMemsetAsync(memory.get(), 0xFF, memory.size(), device.stream),
        "clearing memory");
}

} // namespace sgpu::gpu
