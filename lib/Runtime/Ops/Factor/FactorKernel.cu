//===- FactorKernel.cu - Incomplete factorisations in one launch ----------===//
//
// Warps take the rows in the order of their levels, by tickets. As in a solve,
// the factors start with all bits set, and a row waits for the values that it
// needs.
//
//===----------------------------------------------------------------------===//

#include "Common.h"
#include "FactorCall.h"
#include "Runtime/CUDA/Analysis.cuh"
#include "Runtime/CUDA/Sums.cuh"
#include "Runtime/Ops/Solve/Levels.h"

#include <cuda/atomic>
#include <cuda/std/bit>
#include <mutex>

namespace sgpu::gpu {

static constexpr int warps = 8, longestKept = 128;

template <typename T>
using BitsOf = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

template <typename T>
static __device__ auto atomicAt(T *number) {
  return ::cuda::atomic_ref<BitsOf<T>, ::cuda::thread_scope_device>(
      *reinterpret_cast<BitsOf<T> *>(number));
}

template <typename T>
static __device__ T await(T *number) {
  BitsOf<T> bits = -1;
  while (bits == -1)
    bits = atomicAt(number).load(::cuda::memory_order_relaxed);
  return ::cuda::std::bit_cast<T>(bits);
}
template <typename T>
static __device__ Complex<T> await(Complex<T> *number) {
  auto *parts = reinterpret_cast<T *>(number);
  return {await(parts), await(parts + 1)};
}

template <typename T>
static __device__ void publish(T *to, T number) {
  auto bits = ::cuda::std::bit_cast<BitsOf<T>>(number);
  atomicAt(to).store(bits == -1 ? -2 : bits, ::cuda::memory_order_relaxed);
}
template <typename T>
static __device__ void publish(Complex<T> *to, Complex<T> number) {
  publish(reinterpret_cast<T *>(to), number.real());
  publish(reinterpret_cast<T *>(to) + 1, number.imag());
}

namespace {
template <typename T>
struct Job {
  Pattern pattern;
  const solves::RankedRow *rows;
  /// The matrix's values, in which a long row is worked on.
  T *values, *factors;
  /// The counter of the tickets, and the first row that fails.
  int32_t *ticket;
  uint32_t *failure;
};
} // namespace

template <typename T, bool isCholesky>
static __global__
__launch_bounds__(warps *warpLanes) void eliminate(Job<T> job) {
  using namespace ::cuda::std;
  extern __shared__ uint4 room[];
  const Pattern &pattern = job.pattern;
  int warp = threadIdx.x / warpLanes, lane = threadIdx.x % warpLanes;
  int32_t rank = takeTicket(job.ticket) * warps + warp;
  if (rank >= pattern.rows)
    return;
  int32_t row = job.rows[rank].row, diagonal = job.rows[rank].diagonal;
  int32_t begin = pattern.offsets[row], end = pattern.offsets[row + 1];
  T *copy = job.values + begin;
  if (end - begin <= longestKept) {
    copy = reinterpret_cast<T *>(room) + warp * longestKept;
    for (int32_t at = begin + lane; at < end; at += warpLanes)
      copy[at - begin] = job.values[at];
  }
  auto own = [&](int32_t at) -> T & { return copy[at - begin]; };

  Total<T> squares{};
  // Each lane looks up one of the next rows that this one needs.
  int32_t pivots = 0, bounds = 0;
  for (int32_t at = begin; at < diagonal; ++at) {
    int holder = (at - begin) % warpLanes;
    if (holder == 0 && at + lane < diagonal) {
      int32_t other = pattern.columns[at + lane];
      pivots = findColumn(pattern, other, other);
      bounds = pattern.offsets[other + !isCholesky];
    }
    __syncwarp();
    int32_t pivot = __shfl_sync(~0U, pivots, holder),
            bound = __shfl_sync(~0U, bounds, holder);
    T factor = own(at), divisor = await(job.factors + pivot);
    if constexpr (isCholesky) {
      T sum(0);
      forEachCommon<Indices, int32_t>(
          pattern.columns, {begin, at}, {bound, pivot}, lane, warpLanes,
          [&](int32_t i, int32_t j) {
            sum = multiplyAdd(own(i), conjugateIf(true, await(job.factors + j)),
                              sum);
          });
      factor = (factor - sumLanes(sum, 1, warpLanes)) / real(divisor);
      squares.add(factor * conjugateIf(true, factor));
    } else {
      factor /= divisor;
      forEachCommon<Indices, int32_t>(
          pattern.columns, {at + 1, end}, {pivot + 1, bound}, lane, warpLanes,
          [&](int32_t i, int32_t j) {
            own(i) = multiplyAdd(-factor, await(job.factors + j), own(i));
          });
    }
    __syncwarp();
    if (lane == 0)
      own(at) = factor;
  }
  __syncwarp();
  T pivot = own(diagonal);
  if constexpr (isCholesky)
    pivot = ::cuda::std::sqrt(real(pivot - squares.get()));
  for (int32_t at = begin + lane; at < end; at += warpLanes)
    publish(job.factors + at, at == diagonal                ? pivot
                              : isCholesky && at > diagonal ? T(0)
                                                            : own(at));
  if (lane == 0 &&
      (pivot == T(0) || !::isfinite(real(pivot)) || !::isfinite(imag(pivot))))
    atomicMin(job.failure, row);
}

int64_t factorize(CudaDevice &device, const FactorCall &call) {
  const SgpuCsr &csr = call.csr;
  if (!canRank(csr))
    fail(SGPU_UNSUPPORTED, "a factorisation takes at most ", mostRankedRows,
         " rows and ", mostRankedEntries, " entries, not ", csr.rows, " and ",
         csr.nnz);
  device.refuseCapture();
  std::unique_lock lock(call.view.kept.mutex);
  std::shared_ptr<const Ranking> ranking = getRanking(device, call.view, true);
  lock.unlock();
  int64_t bytes = csr.nnz * bytesOf(csr.valueType);
  Buffer state(device, bytes + 8);
  setAllBits(device, state);
  auto *words = reinterpret_cast<uint32_t *>(state.get<char>() + bytes);
  withResultType(csr.valueType, [&](auto element) {
    using T = decltype(element);
    if constexpr (sizeof(T) > 2 && !std::is_integral_v<T>) {
      auto *kernel = call.isCholesky ? eliminate<T, true> : eliminate<T, false>;
      kernel<<<ceilDivide(csr.rows, warps), warps * warpLanes,
               sizeof(T) * warps * longestKept, device.stream>>>(
          {Pattern::of(csr), ranking->rows.get<solves::RankedRow>(),
           static_cast<T *>(csr.values), state.get<T>(),
           reinterpret_cast<int32_t *>(words), words + 1});
    }
  });
  check(cudaGetLastError(), "launching a factorisation");
  device.copy(csr.values, state.get(), bytes);
  return static_cast<int32_t>(device.download(words + 1));
}

} // namespace sgpu::gpu
