//===- SumsKernels.cu - sum_rows on a GPU ---------------------------------===//
//
// A block scans a tile of values, in which the landmarks tell where rows end.
// It reads the earlier entries of its first row itself, unless they are many.
// A second kernel joins such rows, if the pattern may have any. The order of
// the additions depends on the pattern alone.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Operands/Landmarks.h"
#include "Runtime/Ops/Csr/General.cuh"
#include "SumsCall.h"

#include <cub/block/block_scan.cuh>

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 256;
/// A thread's entries, which lie within one word of the landmarks.
template <typename T>
static constexpr int eachOf = sizeof(T) <= 4 ? 16 : 8;
template <typename T>
static constexpr int64_t tileOf = int64_t(threads) * eachOf<T>;
/// The rows in which a thread looks for empty ones.
static constexpr int rowsEach = 8;

namespace {
/// The sums of a tile up to its first end of a row, and after its last.
template <typename Sum>
struct Edges {
  Sum head, tail;
};

template <typename T, typename Index>
struct Summing {
  const T *values;
  /// Null if the values are in the order of the rows.
  const Index *positions;
  const Index *offsets;
  Landmarks<Index> landmarks;
  int64_t rows, entries, tiles;
  Edges<SumOf<T>> *edges;
  T *out;
  int64_t outStride;
  bool conjugates;
  const int32_t *verdict;

  __device__ bool isBad() const { return verdict && *verdict != 0; }
  __device__ SumOf<T> load(int64_t at) const {
    return static_cast<SumOf<T>>(values[positions ? positions[at] : at]);
  }
  __device__ void store(int64_t row, SumOf<T> sum) const {
    out[row * outStride] = static_cast<T>(conjugateIf(conjugates, sum));
  }
};

/// The row in which a tile starts.
struct FirstRow {
  template <typename T, typename Index>
  __device__ FirstRow(const Summing<T, Index> &job, int64_t tile) {
    int64_t first = tile * tileOf<T>;
    row = job.landmarks.words[first / warpLanes].firstRun;
    start = job.offsets[row];
    endsHere = job.offsets[row + 1] <= first + tileOf<T>;
    isLong = first - start > tileOf<T>;
  }

  int64_t row, start;
  bool endsHere, isLong;
};

/// Some neighbouring entries: whether a row ends there, and the sum since.
template <typename Sum>
struct Stretch {
  Sum sum;
  int hasEnd;
};
} // namespace

/// The `count` elements from there on, and then zeros.
template <int Each, typename T>
static __device__ Piece<T, Each> loadOwn(const T *from, int64_t count) {
  using Own = Piece<T, Each>;
  if (count >= Each && reinterpret_cast<uintptr_t>(from) % alignof(Own) == 0)
    return *reinterpret_cast<const Own *>(from);
  Own own;
#pragma unroll
  for (int i = 0; i < Each; ++i)
    own.elements[i] = i < count ? from[i] : T(0);
  return own;
}

template <typename T, typename Index>
static __device__ void sumTile(const Summing<T, Index> &job) {
  using Sum = SumOf<T>;
  using Scan =
      cub::BlockScan<Stretch<Sum>, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  constexpr int each = eachOf<T>;
  __shared__ typename Scan::TempStorage room;
  __shared__ alignas(Sum) char warpRoom[threads / warpLanes * sizeof(Sum)];
  auto *ofWarps = reinterpret_cast<Sum *>(warpRoom);
  int64_t tileStart = blockIdx.x * tileOf<T>,
          first = tileStart + int64_t(threadIdx.x) * each;
  int64_t count = job.entries - first;

  typename Landmarks<Index>::Word word = {};
  if (count > 0)
    word = job.landmarks.words[first / warpLanes];
  Piece<T, each> own;
  if (job.positions) {
    Piece<Index, each> places = loadOwn<each>(job.positions + first, count);
#pragma unroll
    for (int i = 0; i < each; ++i)
      own.elements[i] = i < count ? job.values[places.elements[i]] : T(0);
  } else {
    own = loadOwn<each>(job.values + first, count);
  }
  FirstRow head(job, blockIdx.x);
  Sum earlier = Sum(0);
  if (head.endsHere && !head.isLong)
#pragma unroll 4
    for (int64_t at = head.start + threadIdx.x; at < tileStart; at += threads)
      earlier += job.load(at);
  earlier = sumLanes(earlier, 1, warpLanes);
  if (threadIdx.x % warpLanes == 0)
    ofWarps[threadIdx.x / warpLanes] = earlier;

  auto bits = static_cast<uint32_t>(word.ends);
  unsigned shift = first % warpLanes, ends = bits >> shift & ((1U << each) - 1);
  const Index *nextRow =
      job.landmarks.runs + word.firstRun + __popc(bits & ((1U << shift) - 1));
  Index row = ends != 0 ? *nextRow : 0;
  Stretch<Sum> stretch = {Sum(0), ends != 0}, before, whole;
#pragma unroll
  for (int i = 0; i < each; ++i)
    stretch.sum = ends >> i & 1
                      ? Sum(0)
                      : stretch.sum + static_cast<Sum>(own.elements[i]);
  __syncthreads();
  Scan(room).ExclusiveScan(
      stretch, before, Stretch<Sum>{Sum(0), false},
      [](const Stretch<Sum> &a, const Stretch<Sum> &b) {
        return b.hasEnd ? b : Stretch<Sum>{a.sum + b.sum, a.hasEnd};
      },
      whole);
  if (threadIdx.x == 0 && job.edges)
    job.edges[blockIdx.x].tail = whole.sum;
  if (ends == 0)
    return;
  if (!before.hasEnd)
    for (int warp = 0; warp < threads / warpLanes; ++warp)
      before.sum += ofWarps[warp];
  bool isJoined = !before.hasEnd && head.isLong;
#pragma unroll
  for (int i = 0; i < each; ++i) {
    before.sum += static_cast<Sum>(own.elements[i]);
    if (!(ends >> i & 1))
      continue;
    if (isJoined)
      job.edges[blockIdx.x].head = before.sum;
    else
      job.store(row, before.sum);
    isJoined = false;
    before.sum = Sum(0);
    if (ends >> (i + 1) != 0)
      row = *++nextRow;
  }
}

/// The blocks past the tiles fill the empty rows, or all rows of a bad matrix.
template <typename T, typename Index>
static __global__
__launch_bounds__(threads) void sumTiles(const Summing<T, Index> job) {
  using Sum = SumOf<T>;
  awaitPreviousKernel();
  bool isBad = job.isBad();
  if (blockIdx.x < job.tiles) {
    if (!isBad)
      sumTile(job);
    return;
  }
  int64_t first = (blockIdx.x - job.tiles) * threads * rowsEach + threadIdx.x;
  bool isEmpty[rowsEach];
#pragma unroll
  for (int i = 0; i < rowsEach; ++i) {
    int64_t row = min(first + int64_t(i) * threads, job.rows - 1);
    isEmpty[i] = job.offsets[row] == job.offsets[row + 1];
  }
#pragma unroll
  for (int i = 0; i < rowsEach; ++i)
    if (int64_t row = first + int64_t(i) * threads;
        row < job.rows && (isBad || isEmpty[i]))
      job.store(row, isBad ? getPoison<Sum>() : Sum(0));
}

/// A warp finishes the long row that ends in a tile, if one does.
template <typename T, typename Index>
static __global__
__launch_bounds__(threads) void joinTiles(const Summing<T, Index> job) {
  using Sum = SumOf<T>;
  int64_t tile = (int64_t(blockIdx.x) * threads + threadIdx.x) / warpLanes;
  unsigned lane = threadIdx.x % warpLanes;
  awaitPreviousKernel();
  if (tile >= job.tiles || job.isBad())
    return;
  FirstRow head(job, tile);
  if (!head.endsHere || !head.isLong)
    return;
  Total<Sum> total{};
  addTerms(total, head.start / tileOf<T> + lane, tile, warpLanes,
           [&](int64_t at, Sum sum) { return sum + job.edges[at].tail; });
  Sum sum = sumLanes(total.get(), 1, warpLanes);
  if (lane == 0)
    job.store(head.row, sum + job.edges[tile].head);
}

template <typename T, typename Index>
static void sumAs(CudaDevice &device, const SumsCall &call) {
  auto divide = [](int64_t a, int64_t b) { return (a + b - 1) / b; };
  const Flattened &pattern = *call.pattern;
  const SgpuCsr &csr = pattern.csr;
  int64_t tiles = divide(csr.nnz, tileOf<T>);
  bool joins = call.longestRow.value_or(csr.nnz) > tileOf<T>;
  Scratch edges;
  if (joins)
    edges = device.scratch(Scratch::Partials, tiles * sizeof(Edges<SumOf<T>>));
  // Offsets that turn out to be bad may be mended, so theirs are not kept.
  Buffer passing;
  if (call.verdict && tiles > 0)
    passing = findLandmarks(device, csr);
  void *landmarks =
      call.verdict ? passing.get() : getLandmarks(device, *call.kept, csr);
  Summing<T, Index> job = {static_cast<const T *>(call.values),
                           pattern.positions.get<Index>(),
                           static_cast<const Index *>(csr.offsets),
                           {landmarks, csr},
                           csr.rows,
                           csr.nnz,
                           tiles,
                           static_cast<Edges<SumOf<T>> *>(edges.memory),
                           static_cast<T *>(call.out.values),
                           call.out.rowStride(),
                           call.conjugates,
                           call.verdict};
  launchEarly<sumTiles<T, Index>>(
      device, tiles + divide(csr.rows, int64_t(threads) * rowsEach), threads, 0,
      job);
  if (joins)
    launchEarly<joinTiles<T, Index>>(device, divide(tiles, threads / warpLanes),
                                     threads, 0, job);
}

void gpu::sumRows(CudaDevice &device, const SumsCall &call) {
  withResultType(call.out.type, [&](auto element) {
    withIndexType(call.pattern->csr.indexType, [&](auto index) {
      sumAs<decltype(element), decltype(index)>(device, call);
    });
  });
}
