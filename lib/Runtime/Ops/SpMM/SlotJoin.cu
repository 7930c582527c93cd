//===- SlotJoin.cu - Making C of the sums that runs have left -------------===//

#include "Runtime/Ops/Csr/General.cuh"
#include "SlotJoin.h"

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 256, width = 4;
using Sums = Piece<float, width>;

namespace {
template <typename In, typename Out>
struct SlotJoining {
  Pattern pattern;
  const In *values, *b;
  int64_t bStride;
  Result<Out> c;
  const Sums *slots;
  const int2 *ranges;
  /// The rows of a slot, the pieces of a row, and the threads that share one.
  uint32_t height, pieces, sharers;
  /// The columns of C, if its rows are not whole and aligned pieces; or else 0.
  uint32_t raggedColumns;
};
} // namespace

/// From the row's entries alone. One chain takes them all, so it is in double.
template <typename In, typename Out>
static __device__ __noinline__ Sums recompute(const SlotJoining<In, Out> &job,
                                              uint32_t row, uint32_t col) {
  double totals[width] = {};
  const Pattern &a = job.pattern;
  for (int32_t at = a.offsets[row]; at < a.offsets[row + 1]; ++at)
    for (int i = 0; i < width; ++i)
      totals[i] += double(float(job.values[at])) *
                   double(float(job.b[a.columns[at] * job.bStride + col + i]));
  return {
      {float(totals[0]), float(totals[1]), float(totals[2]), float(totals[3])}};
}

template <typename In, typename Out>
static __global__ __launch_bounds__(threads) void joinKernel(
    const __grid_constant__ SlotJoining<In, Out> job) {
  __shared__ Sums others[threads];
  uint32_t piece = blockIdx.x * blockDim.x + threadIdx.x;
  uint32_t row = piece / job.pieces;
  piece %= job.pieces;
  bool exists = row < static_cast<uint32_t>(job.pattern.rows);
  int2 range = exists ? job.ranges[row / job.height] : int2{};
  const Sums *own = job.slots + (row % job.height * job.pieces + piece);
  awaitPreviousKernel();

  Sums sums = {};
  auto add = [&](const Sums &more) {
    for (int i = 0; i < width; ++i)
      sums.elements[i] += more.elements[i];
  };
  constexpr int inFlight = 4;
  auto sharers = static_cast<int>(job.sharers);
  for (auto slot = static_cast<int>(range.x + threadIdx.y); slot < range.y;
       slot += inFlight * sharers) {
    Sums parts[inFlight] = {};
#pragma unroll
    for (int i = 0; i < inFlight; ++i)
      if (int at = slot + i * sharers; at < range.y)
        parts[i] = own[int64_t(at) * (job.height * job.pieces)];
    for (const Sums &part : parts)
      add(part);
  }
  if (sharers > 1) {
    others[threadIdx.y * blockDim.x + threadIdx.x] = sums;
    __syncthreads();
  }
  if (!exists || threadIdx.y > 0)
    return;
#pragma unroll 4
  for (int other = 1; other < sharers; ++other)
    add(others[other * blockDim.x + threadIdx.x]);

  // Tensor cores multiply B by the zeros that pad a tile, and an Inf has no
  // tail, so an Inf or NaN may be where it has no place.
  const float *all = sums.elements;
  if (!isfinite(all[0] + all[1] + all[2] + all[3]))
    sums = recompute(job, row, piece * width);
  if (job.raggedColumns == 0)
    return storePiece(job.c, row, piece * width, sums);
#pragma unroll
  for (int i = 0; i < width; ++i)
    if (uint32_t col = piece * width + i; col < job.raggedColumns)
      job.c.store(row, col, sums.elements[i]);
}

void gpu::joinSlots(CudaDevice &device, const ProductCall &call,
                    const WorkList &list, const Dense &slots, int32_t height) {
  auto pieces = static_cast<uint32_t>(slots.cols / width);
  // Each takes up to eight slots, which also keeps the chains of sums short.
  uint32_t sharers = 1;
  while (sharers < warpLanes && 8 * sharers < uint32_t(list.mostSlots))
    sharers *= 2;
  bool isWhole =
      call.second.cols == slots.cols && hasAlignedRows(call.second, width);
  auto raggedColumns = static_cast<uint32_t>(isWhole ? 0 : call.second.cols);
  dim3 block(threads / sharers, sharers);
  dim3 grid((call.csr.rows * pieces - 1) / block.x + 1);
  auto launch = [&](auto in, auto out) {
    using In = decltype(in);
    using Out = decltype(out);
    launchEarly<joinKernel<In, Out>>(
        device, grid, block, 0,
        SlotJoining<In, Out>{Pattern::of(call.csr),
                             static_cast<const In *>(call.csr.values),
                             static_cast<const In *>(call.first.values),
                             call.first.rowStride(),
                             {call.second, call.alpha, call.beta},
                             static_cast<const Sums *>(slots.values),
                             list.slotRanges.get<int2>(),
                             static_cast<uint32_t>(height),
                             pieces,
                             sharers,
                             raggedColumns});
  };
  auto withInput = [&](auto in) {
    call.second.type == SGPU_F32 ? launch(in, float()) : launch(in, in);
  };
  SgpuType input = call.first.type;
  input == SGPU_F32   ? withInput(float())
  : input == SGPU_F16 ? withInput(__half())
                      : withInput(__nv_bfloat16());
}
