//===- Levels.cu - Ranking the rows of a triangle -------------------------===//

#include "Levels.h"
#include "Runtime/CUDA/Analysis.cuh"

#include <cuda/atomic>
#include <map>

namespace sgpu::gpu {
using namespace solves;

static constexpr int threads = 256, laneBitChoices = 8;

template <::cuda::thread_scope scope>
static __device__ auto atomicAt(int32_t *word) {
  return ::cuda::atomic_ref<int32_t, scope>(*word);
}

/// A row's entries in the triangle, without the diagonal.
static __device__ RankedRow findSpan(const Pattern &pattern, int32_t row,
                                     bool lower) {
  int32_t begin = pattern.offsets[row], end = pattern.offsets[row + 1];
  int32_t at = findColumn(pattern, row, row);
  bool hasDiagonal = at < end && pattern.columns[at] == row;
  return lower ? RankedRow{row, begin, at - begin, at}
               : RankedRow{row, at + hasDiagonal, end - at - hasDiagonal, at};
}

/// A thread takes a row, and never blocks its warp, whose other lanes it may
/// need. `levels` starts as -1s, and ends with the counter of the tickets.
static __global__ __launch_bounds__(threads) void findLevels(Pattern pattern,
                                                             bool lower,
                                                             int32_t *levels,
                                                             uint32_t *keys) {
  using ::cuda::memory_order_relaxed;
  constexpr int together = 8, helpedFrom = 48;
  __shared__ int32_t nearby[threads]; // NOLINT(modernize-avoid-c-arrays)
  nearby[threadIdx.x] = -1;
  int32_t first = takeTicket(levels + pattern.rows) * threads;
  // A step is a row's place in the order of a substitution.
  auto flip = [&](int32_t it) { return lower ? it : pattern.rows - 1 - it; };
  // One more than the level of an entry's column; 0 if that is not known yet,
  // or past the row's end.
  auto look = [&](const RankedRow &span, int32_t i) {
    if (i >= span.length)
      return 0;
    int32_t step =
        flip(pattern.columns[span.begin + (lower ? i : span.length - 1 - i)]);
    return 1 +
           (step >= first
                ? atomicAt<::cuda::thread_scope_block>(nearby + step - first)
                      .load(memory_order_relaxed)
                : atomicAt<::cuda::thread_scope_device>(levels + step)
                      .load(memory_order_relaxed));
  };

  int32_t step = first + threadIdx.x, lane = threadIdx.x % warpLanes;
  bool isDone = step >= pattern.rows;
  RankedRow own = isDone ? RankedRow{} : findSpan(pattern, flip(step), lower);
  int32_t at = 0, level = 0;
  while (!__all_sync(~0U, isDone)) {
    int32_t known = together;
#pragma unroll
    for (int u = together - 1; u >= 0; --u) {
      int32_t found = look(own, at + u);
      level = max(level, found);
      known = found == 0 ? u : known;
    }
    at += known;
    // The whole warp goes on with a long row that is not held up.
    for (unsigned wanted = __ballot_sync(~0U, known == together &&
                                                  own.length - at > helpedFrom);
         wanted != 0; wanted &= wanted - 1) {
      int helped = __ffs(wanted) - 1;
      RankedRow span = {0, __shfl_sync(~0U, own.begin, helped),
                        __shfl_sync(~0U, own.length, helped), 0};
      int32_t from = __shfl_sync(~0U, at, helped), highest = 0, passed = 0;
      do {
        passed = together * warpLanes;
#pragma unroll
        for (int u = together - 1; u >= 0; --u) {
          int32_t found = look(span, from + u * warpLanes + lane);
          highest = max(highest, found);
          passed = found == 0 ? u * warpLanes + lane : passed;
        }
        from += passed = __reduce_min_sync(~0U, passed);
      } while (passed == together * warpLanes);
      highest = __reduce_max_sync(~0U, highest);
      if (lane == helped)
        at = from, level = max(level, highest);
    }
    if (isDone || at < own.length)
      continue;
    isDone = true;
    atomicAt<::cuda::thread_scope_block>(nearby + threadIdx.x)
        .store(level, memory_order_relaxed);
    atomicAt<::cuda::thread_scope_device>(levels + step)
        .store(level, memory_order_relaxed);
  }
  if (step < pattern.rows) {
    int32_t lanes = min(ceilDivide(own.length, inFlight), warpLanes);
    keys[own.row] = static_cast<uint32_t>(level) * laneBitChoices +
                    (lanes <= 1 ? 0 : 32 - __clz(lanes - 1));
  }
}

/// Gives each warp as many rows with one key as it has lanes for.
static void listTurns(CudaDevice &device, const uint32_t *keys, int32_t size,
                      Ranking &ranking) {
  Array<int32_t> counted(device, size + 1);
  int32_t *before = counted.data();
  forEach(device, size, [=] __device__(int32_t rank) {
    before[rank] = (rank - lowerBound(keys, 0, rank, keys[rank])) %
                       (warpLanes >> keys[rank] % laneBitChoices) ==
                   0;
  });
  scanInPlace(device, before, size);
  int32_t count = ranking.numTurns = device.download(before + size);
  auto *turns = allocateInto<Turn>(device, ranking.turns, count);
  forEach(device, count, [=] __device__(int32_t turn) {
    // A gate opens in time for the loads that follow it.
    constexpr int32_t levelsAhead = 2, turnsAhead = 64;
    auto firstOf = [&](int32_t it) { return rangeOf(before, size + 1, it); };
    int32_t first = firstOf(turn);
    auto level = static_cast<int32_t>(keys[first] / laneBitChoices);
    auto earlier = static_cast<uint32_t>(max(level - levelsAhead, 0));
    int32_t gate = min(lowerBound(keys, 0, first, earlier * laneBitChoices),
                       firstOf(max(turn - turnsAhead, 0)));
    turns[turn] = {first, firstOf(turn + 1) - first,
                   static_cast<int32_t>(keys[first] % laneBitChoices),
                   gate - 1};
  });
}

/// Orders each row's entries by rank, so that a long row has added up most of
/// them before its last is solved.
static void sortDependencies(CudaDevice &device, const int32_t *starts,
                             int32_t size, int32_t count, Ranking &ranking) {
  Buffer unsorted = std::move(ranking.dependencies);
  const auto *from = unsorted.get<Dependency>();
  Array<uint32_t> room(device, count);
  uint32_t *keys = room.data();
  forEach(device, count, [=] __device__(int32_t i) { keys[i] = from[i].rank; });
  Array<uint32_t> byRank = sortKeys(device, keys, count, size).order;
  const uint32_t *first = byRank.data();
  forEach(device, count, [=] __device__(int32_t i) {
    keys[i] = rangeOf(starts, size, static_cast<int32_t>(first[i]));
  });
  Array<uint32_t> byRow = sortKeys(device, keys, count, size).order;
  const uint32_t *second = byRow.data();
  auto *to = allocateInto<Dependency>(device, ranking.dependencies, count);
  forEach(device, count,
          [=] __device__(int32_t i) { to[i] = from[first[second[i]]]; });
}

static Ranking rankRows(CudaDevice &device, const CsrView &view, bool lower) {
  Pattern pattern = Pattern::of(view.pattern.csr);
  int32_t size = pattern.rows;
  Array<int32_t> room(device, size + 1), lengths(device, size + 1);
  Array<uint32_t> keys(device, size);
  setAllBits(device, room.buffer);
  findLevels<<<ceilDivide(size, threads), threads, 0, device.stream>>>(
      pattern, lower, room.data(), keys.data());
  check(cudaGetLastError(), "finding the levels of a triangle");
  Sorted sorted =
      sortKeys(device, keys.data(), size, int64_t(size) * laneBitChoices);

  Ranking ranking;
  auto *rows = allocateInto<RankedRow>(device, ranking.rows, size);
  const uint32_t *order = sorted.order.data();
  int32_t *ranks = room.data(), *starts = lengths.data();
  forEach(device, size, [=] __device__(int32_t rank) {
    rows[rank] = findSpan(pattern, static_cast<int32_t>(order[rank]), lower);
    starts[rank] = rows[rank].length;
    ranks[order[rank]] = rank;
  });
  scanInPlace(device, starts, size);
  int32_t count = device.download(starts + size);
  auto *entries = allocateInto<Dependency>(device, ranking.dependencies, count);
  forEach(device, count, [=] __device__(int32_t at) {
    int32_t rank = rangeOf(starts, size, at);
    int32_t place = rows[rank].begin + (at - starts[rank]);
    entries[at] = {ranks[pattern.columns[place]], place};
  });
  forEach(device, size,
          [=] __device__(int32_t rank) { rows[rank].begin = starts[rank]; });
  if (view.structure.longestRow > int64_t(warpLanes) * inFlight && count > 0)
    sortDependencies(device, starts, size, count, ranking);
  listTurns(device, sorted.keys.data(), size, ranking);
  ranking.levels = static_cast<int32_t>(
      device.download(sorted.keys.data() + size - 1) / laneBitChoices + 1);
  return ranking;
}

std::shared_ptr<const Ranking> getRanking(CudaDevice &device, CsrView &view,
                                          bool lower) {
  auto &kept = view.kept.get<std::map<std::pair<const Device *, bool>,
                                      std::shared_ptr<const Ranking>>>();
  auto &ranking = kept[{&device, lower}];
  if (!ranking)
    ranking = std::make_shared<const Ranking>(rankRows(device, view, lower));
  return ranking;
}

} // namespace sgpu::gpu
