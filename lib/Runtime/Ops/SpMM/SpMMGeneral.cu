//===- SpMMGeneral.cu - spmm and spmv with no analysis --------------------===//
//
// Each row's entries, and then a mark for its end, make one path through the
// matrix. Blocks take equal stretches of it, which they find by a search of the
// offsets. A second kernel joins the rows that cross from block to block,
// unless all are known to be short: then a block takes whole rows.
//
//===----------------------------------------------------------------------===//

#include "Runtime/Ops/Csr/General.cuh"
#include "SpMM.h"

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 256, longestStretch = 1024,
                     longestWholeRow = 320;

namespace {
/// A row that ends in a block, and began in an earlier one.
struct Crossing {
  /// Negative if there is none.
  int64_t row;
  int64_t firstBlock;
};

/// Where blocks leave the rows that they share.
template <typename Out>
struct Joining {
  Unchecked a;
  Result<Out> c;
  int64_t n, blocks;
  /// Of the lanes that lie along a dense row.
  int laneBits;
  Crossing *crossings;
  /// For each block, the sums of its crossing row and of its unfinished one.
  SumOf<Out> *partials;

  __device__ SumOf<Out> *getPartials(int64_t block, bool unfinished) const {
    return partials + (2 * block + unfinished) * n;
  }
};

template <typename In, typename Out, int Width>
struct Multiplying : Joining<Out> {
  const In *values;
  Input<In, Width> b;
  bool conjugates;
  /// The steps of the path in a block, and the entries that it has room for.
  int stretch, room;
  bool takesWholeRows;
};

/// The entries that a group has in flight.
template <typename In, int Width>
constexpr int inFlightOf = Width > 4 || sizeof(In) > 8 ? 4 : 8;

/// The blocks that a multiprocessor holds.
template <typename In>
constexpr int blocksOf = sizeof(In) < 8 ? 4 : 2;

/// So many neighbouring entries of a block.
template <typename Sum, int Count>
struct alignas(16) Entries {
  /// Where their rows of B start.
  Piece<int64_t, Count> offsets;
  Piece<Sum, Count> values;
  /// The row of the block whose last entry each is, or -1.
  Piece<int16_t, Count> ends;
};
} // namespace

/// The rows that end within the first steps of the path. A warp searches as
/// one.
static __device__ int64_t countRowsBefore(const Unchecked &a, int64_t steps) {
  int64_t low = max(steps - a.nnz, int64_t(0)), high = min(steps, a.rows);
  while (low < high) {
    int64_t part = (high - low + warpLanes - 1) / warpLanes;
    int64_t row = low + (threadIdx.x % warpLanes + 1) * part - 1;
    bool ends = row < high && a.offsets[row + 1] + row < steps;
    low += __popc(__ballot_sync(~0U, ends)) * part;
    high = min(high, low + part - 1);
  }
  return low;
}

template <typename In, typename Out, int Width>
static __global__ __launch_bounds__(threads, blocksOf<In>) void multiplyStretch(
    const Multiplying<In, Out, Width> job) {
  using Sum = SumOf<Out>;
  using Sums = Piece<Sum, Width>;
  constexpr int inFlight = inFlightOf<In, Width>;
  // A group's share may start and end within a row. Those parts meet here.
  extern __shared__ uint4 memory[];
  auto *heads = reinterpret_cast<Sums *>(memory), *tails = heads + threads;
  auto *entries = reinterpret_cast<Entries<Sum, inFlight> *>(tails + threads);
  auto *starts = reinterpret_cast<int32_t *>(entries + job.room / inFlight);
  __shared__ int64_t rowsBefore[2];

  const Unchecked &a = job.a;
  int thread = threadIdx.x, group = thread >> job.laneBits;
  int lanes = 1 << job.laneBits, groups = threads >> job.laneBits;
  int64_t col = (int64_t(blockIdx.y) * lanes + (thread & (lanes - 1))) * Width;
  int64_t firstStep = int64_t(blockIdx.x) * job.stretch;
  int64_t endStep = min(firstStep + job.stretch, a.rows + a.nnz);
  bool inside = col < job.n;
  awaitPreviousKernel();
  if (a.isBad()) {
    for (int64_t row = firstStep + group; inside && row < min(endStep, a.rows);
         row += groups)
      for (int i = 0; i < Width; ++i)
        job.c.at(row, col + i) = static_cast<Out>(getPoison<Sum>());
    return;
  }

  if (int warp = thread / warpLanes; warp < 2) {
    int64_t found = countRowsBefore(a, warp == 0 ? firstStep : endStep);
    if (thread % warpLanes == 0)
      rowsBefore[warp] = found;
  }
  __syncthreads();
  int64_t firstRow = rowsBefore[0], firstOffset = a.offsets[firstRow];
  int64_t firstEntry = firstStep - firstRow, endEntry = endStep - rowsBefore[1];
  if (job.takesWholeRows)
    firstEntry = firstOffset, endEntry = a.offsets[rowsBefore[1]];
  // The block's last row is unfinished, or lies past the matrix.
  auto lastRow = static_cast<int>(rowsBefore[1] - firstRow);
  auto count = static_cast<int>(endEntry - firstEntry);
  bool crosses = firstOffset < firstEntry && lastRow > 0;
  // The last entry ends a row, so the copies that pad it add to no result.
  int padded = (count + inFlight - 1) / inFlight * inFlight;
  auto endsOf = [&](unsigned i) -> int16_t & {
    return entries[i / inFlight].ends.elements[i % inFlight];
  };
  for (unsigned i = thread; i < padded; i += threads) {
    int64_t entry = firstEntry + min(i, count - 1U);
    auto &own = entries[i / inFlight];
    own.offsets.elements[i % inFlight] = a.columns[entry] * job.b.pitch;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): i8 is signed.
    own.values.elements[i % inFlight] = static_cast<Sum>(job.values[entry]);
    endsOf(i) = -1;
  }
  for (int i = thread; i <= lastRow + 1; i += threads)
    starts[i] = i > lastRow ? count
                : i == 0
                    ? 0
                    : static_cast<int>(a.offsets[firstRow + i] - firstEntry);
  if (thread == 0 && blockIdx.y == 0 && !job.takesWholeRows)
    job.crossings[blockIdx.x] = {crosses ? firstRow : -1,
                                 (firstOffset + firstRow) / job.stretch};
  __syncthreads();
  for (int i = thread; i <= lastRow; i += threads)
    if (starts[i] < starts[i + 1])
      endsOf(starts[i + 1] - 1) = static_cast<int16_t>(i);
  __syncthreads();

  auto finish = [&](int row, const Sums &sums) {
    if (row == lastRow || (row == 0 && crosses))
      reinterpret_cast<Sums &>(
          job.getPartials(blockIdx.x, row == lastRow)[col]) = sums;
    else
      storePiece(job.c, firstRow + row, col, sums);
  };
  int share = (padded / inFlight + groups - 1) / groups * inFlight,
      begin = group * share;
  int end = inside ? min(begin + share, count) : 0, headRow = -1;
  bool continues = begin > 0 && begin < end && endsOf(begin - 1) < 0;
  const char *column = job.b.startOf(col);
  Sums sums = {};
  for (int at = begin; at < end; at += inFlight) {
    const auto &own = entries[static_cast<unsigned>(at) / inFlight];
    auto offsets = own.offsets;
    Piece<In, Width> pieces[inFlight];
#pragma unroll
    for (int u = 0; u < inFlight; ++u)
      pieces[u] = job.b.load(column + offsets.elements[u]);
    auto values = own.values;
    auto ends = own.ends;
#pragma unroll
    for (int u = 0; u < inFlight; ++u) {
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): i8 is signed.
        auto other = static_cast<Sum>(pieces[u].elements[i]);
        sums.elements[i] =
            multiplyAdd(values.elements[u], conjugateIf(job.conjugates, other),
                        sums.elements[i]);
      }
      int row = ends.elements[u];
      if (__builtin_expect(row < 0, true))
        continue;
      if (continues)
        heads[thread] = sums, headRow = row;
      else
        finish(row, sums);
      continues = false;
      sums = {};
    }
  }
  tails[thread] = sums;
  __syncthreads();

  if (headRow >= 0) {
    sums = heads[thread];
    for (int before = group - starts[headRow] / share; before > 0; --before) {
      Sums tail = tails[thread - before * lanes];
#pragma unroll
      for (int i = 0; i < Width; ++i)
        sums.elements[i] += tail.elements[i];
    }
    finish(headRow, sums);
  }
  for (int row = group; inside && row < lastRow + !job.takesWholeRows;
       row += groups)
    if (starts[row] == starts[row + 1])
      finish(row, {});
}

/// A warp takes some columns of one block's crossing row.
template <typename Out>
static __global__ void joinCrossings(const Joining<Out> job) {
  using Sum = SumOf<Out>;
  int64_t block = (int64_t(blockIdx.x) * threads + threadIdx.x) / warpLanes;
  int lanes = 1 << job.laneBits, turn = threadIdx.x % warpLanes >> job.laneBits;
  int64_t col = int64_t(blockIdx.y) * lanes + threadIdx.x % lanes;
  awaitPreviousKernel();
  if (block >= job.blocks || job.a.isBad())
    return;
  Crossing crossing = job.crossings[block];
  if (crossing.row < 0)
    return;
  Total<Sum> total{};
  if (col < job.n)
    addTerms(total, crossing.firstBlock + turn, block + 1, warpLanes / lanes,
             [&](int64_t at, Sum sum) {
               return sum + job.getPartials(at, at < block)[col];
             });
  Sum sum = sumLanes(total.get(), lanes, warpLanes);
  if (col < job.n && turn == 0)
    job.c.store(crossing.row, col, sum);
}

template <typename In, typename Out, int Width>
static void multiplyAs(CudaDevice &device, const ProductCall &call) {
  using Sum = SumOf<Out>;
  auto divide = [](int64_t a, int64_t b) { return (a + b - 1) / b; };
  int64_t n = call.second.cols, steps = call.csr.rows + call.csr.nnz;
  int laneBits = countLaneBits(n / Width);
  int64_t slices = divide(n, Width << laneBits);
  // Long stretches spread the cost of the search, but a last wave of few blocks
  // would take as long as a full one.
  constexpr int inFlight = inFlightOf<In, Width>;
  int64_t wave = int64_t(blocksOf<In>) * device.gpu.multiprocessors;
  int64_t waves = divide(steps * slices, wave * longestStretch);
  int64_t even = divide(steps, std::max<int64_t>(waves * wave / slices, 1));
  int64_t round = std::min(inFlight * threads >> laneBits, longestStretch / 4);
  auto stretch = static_cast<int>(
      std::min<int64_t>(divide(even, round) * round, longestStretch));
  int64_t blocks = divide(steps, stretch);

  std::optional<int64_t> longest =
      call.operand ? call.operand->getLongestRow() : std::nullopt;
  bool takesWholeRows = longest && *longest <= longestWholeRow;
  int room =
      stretch + (takesWholeRows
                     ? static_cast<int>(divide(*longest, inFlight)) * inFlight
                     : 0);

  Scratch scratch;
  if (!takesWholeRows)
    scratch = device.scratch(
        Scratch::Partials,
        checkedSize(blocks, 2 * n * sizeof(Sum) + sizeof(Crossing)));
  auto *crossings = static_cast<Crossing *>(scratch.memory);
  Joining<Out> joining = {
      Unchecked(call),
      {call.second, call.alpha, call.beta},
      n,
      blocks,
      laneBits,
      crossings,
      reinterpret_cast<Sum *>(crossings + (takesWholeRows ? 0 : blocks))};
  launchEarly<multiplyStretch<In, Out, Width>>(
      device, dim3(blocks, slices), threads,
      sizeof(Piece<Sum, Width>) * 2 * threads +
          room / inFlight * sizeof(Entries<Sum, inFlight>) +
          (stretch + 2) * sizeof(int32_t),
      Multiplying<In, Out, Width>{
          joining, static_cast<const In *>(call.csr.values),
          Input<In, Width>(call.first), call.conjugateFirst, stretch, room,
          takesWholeRows});
  joining.laneBits = countLaneBits(n);
  if (blocks > 1 && !takesWholeRows)
    launchEarly<joinCrossings<Out>>(device,
                                    dim3(divide(blocks, threads / warpLanes),
                                         divide(n, 1 << joining.laneBits)),
                                    threads, 0, joining);
}

static void run(CudaDevice &device, const ProductCall &call) {
  withPieces(call, [&](auto in, auto out, auto width) {
    multiplyAs<decltype(in), decltype(out), decltype(width)::value>(device,
                                                                    call);
  });
}

const GeneralProduct gpu::generalSpMM(run);
