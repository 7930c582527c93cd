//===- SDDMMGeneral.cu - sddmm with no analysis ---------------------------===//
//
// Each lane searches the offsets for the row of one entry. The lanes of a group
// then work out their entries together, one after another.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Ops/Csr/General.cuh"
#include "SDDMM.h"

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 128;

namespace {
template <typename In, typename Out, int Width>
struct Sampling {
  Unchecked pattern;
  Input<In, Width> left, right;
  Result<Out> c;
  /// Of a dense row.
  int64_t pieces;
  int lanes;
};
} // namespace

template <typename In, typename Out, int Width>
static __global__
__launch_bounds__(threads) void sample(const Sampling<In, Out, Width> job) {
  using Sum = SumOf<Out>;
  const Unchecked &pattern = job.pattern;
  int64_t entry = int64_t(blockIdx.x) * threads + threadIdx.x;
  awaitPreviousKernel();
  if (pattern.isBad()) {
    if (entry < pattern.nnz)
      job.c.at(entry, 0) = static_cast<Out>(getPoison<Sum>());
    return;
  }
  // The lanes past the end help with the last entry.
  int64_t at = min(entry, pattern.nnz - 1);
  int64_t ownRight = pattern.columns[at] * job.right.pitch;
  int64_t ownLeft = rangeOf(pattern.offsets, pattern.rows, at) * job.left.pitch;
  int lane = threadIdx.x & (job.lanes - 1);
  Sum own = 0;
  for (int turn = 0; turn < job.lanes; ++turn) {
    int64_t left = __shfl_sync(~0U, ownLeft, turn, job.lanes);
    int64_t right = __shfl_sync(~0U, ownRight, turn, job.lanes);
    Total<Sum> total{};
    addTerms(total, lane, job.pieces, job.lanes, [&](int64_t piece, Sum sum) {
      auto x = job.left.load(job.left.startOf(piece * Width) + left);
      auto y = job.right.load(job.right.startOf(piece * Width) + right);
#pragma unroll
      for (int i = 0; i < Width; ++i)
        sum = multiplyAdd(static_cast<Sum>(x.elements[i]),
                          static_cast<Sum>(y.elements[i]), sum);
      return sum;
    });
    if (Sum sum = sumLanes(total.get(), 1, job.lanes); turn == lane)
      own = sum;
  }
  if (entry < pattern.nnz)
    job.c.store(entry, 0, own);
}

static void run(CudaDevice &device, const ProductCall &call) {
  withPieces(call, [&](auto in, auto out, auto width) {
    using In = decltype(in);
    using Out = decltype(out);
    constexpr int wide = decltype(width)::value;
    // No sddmm takes integers.
    if constexpr (!std::is_integral_v<In>) {
      // Eight lanes read a whole line of the cache, and each has up to four
      // pieces in flight.
      int64_t pieces = call.first.cols / wide;
      int bits =
          countLaneBits(std::max(std::min<int64_t>(pieces, 8), pieces / 4));
      launchEarly<sample<In, Out, wide>>(
          device, dim3((call.csr.nnz + threads - 1) / threads), threads, 0,
          Sampling<In, Out, wide>{Unchecked(call),
                                  Input<In, wide>(call.first),
                                  Input<In, wide>(call.secondByRows()),
                                  {call.output(), call.alpha, call.beta},
                                  pieces,
                                  1 << bits});
    }
  });
}

const GeneralProduct gpu::generalSDDMM(run);
