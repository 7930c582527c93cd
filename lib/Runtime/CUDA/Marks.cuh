//===- Marks.cuh - Kernels over the entries of runs -------------*- C++ -*-===//
//
// A block takes a tile of entries. It first finds the run at each 32nd of them,
// so that the others search only between two such runs.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Parallel.cuh"
#include "Runtime/Operands/Formats/Marks.h"

#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_scan.cuh>

namespace sgpu::gpu {

inline constexpr int tileThreads = 256, mostTileBits = 10;

/// A thread has one entry until the tiles fill the GPU several times over.
inline int chooseTileBits(int64_t entries) {
  return entries < 1 << 20 ? 8 : mostTileBits;
}

/// Calls `visit(word, at, run)` for each place of the block's tile, in whole
/// warps. A place may be past the last entry.
template <typename Index, typename Visit>
__device__ void visitTile(const Runs<Index> &runs, int tileBits, Visit visit) {
  __shared__ Index firstRuns[(1 << mostTileBits) / warpLanes + 1];
  int thread = static_cast<int>(threadIdx.x), size = 1 << tileBits;
  int64_t first = static_cast<int64_t>(blockIdx.x) << tileBits;
  // The last run from `low` to `high` that starts at or before `at`.
  auto findRun = [&](Index low, Index high, int64_t at) {
    auto wanted = static_cast<Index>(min(at, runs.entries - 1));
    while (low < high) {
      Index middle = high - ((high - low) >> 1);
      if (runs.offsets[middle] <= wanted)
        low = middle;
      else
        high = middle - 1;
    }
    return low;
  };
  if (runs.offsets) {
    if (thread * warpLanes <= size)
      firstRuns[thread] = findRun(0, static_cast<Index>(runs.count - 1),
                                  first + int64_t(thread) * warpLanes);
    __syncthreads();
  }
  for (int place = thread; place < size; place += tileThreads) {
    int word = place / warpLanes;
    visit(word, first + place,
          runs.offsets
              ? findRun(firstRuns[word], firstRuns[word + 1], first + place)
              : 0);
  }
}

template <typename Index, typename Body>
__global__ __launch_bounds__(tileThreads) void entriesKernel(Runs<Index> runs,
                                                             int tileBits,
                                                             Body body) {
  visitTile(runs, tileBits, [&](int, int64_t at, int64_t run) {
    if (at < runs.entries)
      body(at, run);
  });
}

/// Leaves the number of each tile's marks in place of its start.
template <typename Index, typename Test>
__global__ __launch_bounds__(tileThreads) void markKernel(Runs<Index> runs,
                                                          Marks marks,
                                                          Test test) {
  using Scan = cub::WarpScan<uint32_t>;
  __shared__ uint32_t bits[warpLanes];
  __shared__ Scan::TempStorage room;
  visitTile(runs, marks.tileBits, [&](int word, int64_t at, int64_t run) {
    uint32_t found = __ballot_sync(~0U, at < runs.entries && test(at, run));
    if (threadIdx.x % warpLanes == 0)
      bits[word] = found;
  });
  __syncthreads();
  if (threadIdx.x >= warpLanes)
    return;
  unsigned words = 1U << (marks.tileBits - Marks::wordBits);
  uint32_t own = threadIdx.x < words ? bits[threadIdx.x] : 0, before = 0,
           total = 0;
  Scan(room).ExclusiveSum(__popc(own), before, total);
  if (threadIdx.x < words)
    marks.words[int64_t(blockIdx.x) * words + threadIdx.x] = {own, before};
  if (threadIdx.x == 0)
    marks.tileStarts[blockIdx.x] = total;
}

/// One block turns those numbers into starts.
template <int Threads>
__global__ __launch_bounds__(Threads) void startsKernel(int64_t *starts,
                                                        int64_t tiles,
                                                        int64_t *total) {
  constexpr int each = 8;
  using Scan = cub::BlockScan<uint32_t, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage room;
  int64_t before = 0;
  for (int64_t first = 0; first < tiles; first += int64_t(Threads) * each) {
    int64_t own = first + int64_t(threadIdx.x) * each;
    uint32_t counts[each], sum = 0;
    for (int i = 0; i < each; ++i)
      counts[i] = own + i < tiles ? starts[own + i] : 0;
    Scan(room).ExclusiveSum(counts, counts, sum);
    for (int i = 0; i < each; ++i)
      if (own + i < tiles)
        starts[own + i] = before + counts[i];
    before += sum;
    __syncthreads();
  }
  if (threadIdx.x == 0)
    *total = before;
}

template <typename Index, typename Body>
void forEachEntry(CudaDevice &device, const Runs<Index> &runs, Body body) {
  if (runs.entries == 0)
    return;
  int tileBits = chooseTileBits(runs.entries);
  auto tiles = static_cast<unsigned>(((runs.entries - 1) >> tileBits) + 1);
  entriesKernel<<<tiles, tileThreads, 0, device.stream>>>(runs, tileBits, body);
  check(cudaGetLastError(), "launching a kernel over entries");
}

/// Follows a kernel that has counted each tile's marks. This waits.
inline void countMarks(CudaDevice &device, Marked &marked) {
  constexpr int scanThreads = 512;
  auto *total = device.mailbox<int64_t>();
  startsKernel<scanThreads><<<1, scanThreads, 0, device.stream>>>(
      marked.marks.tileStarts, marked.tiles, total);
  check(cudaGetLastError(), "launching a kernel over entries");
  device.synchronize();
  marked.total = *total;
}

template <typename Index, typename Test>
Marked mark(CudaDevice &device, const Runs<Index> &runs, Test test) {
  device.refuseCapture();
  Marked marked(device, runs.entries, chooseTileBits(runs.entries));
  markKernel<<<static_cast<unsigned>(marked.tiles), tileThreads, 0,
               device.stream>>>(runs, marked.marks, test);
  countMarks(device, marked);
  return marked;
}

} // namespace sgpu::gpu
