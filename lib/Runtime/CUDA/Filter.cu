//===- Filter.cu - Copying the flagged entries of plain arrays ------------===//
//
// It gives what `filterEntries` does, with the types known to the kernels.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Marks.cuh"

using namespace sgpu;
using namespace sgpu::gpu;

/// A thread marks one word, and copies so many entries.
static constexpr int flagTileBits = 13, copiesEach = 4;
static_assert(tileThreads * warpLanes == 1 << flagTileBits);

/// A bit for each of four bytes that is not zero.
static __device__ uint32_t toBits(uint32_t flags) {
  return (__vsetne4(flags, 0) * 0x01020408U) >> 24;
}

static __device__ uint32_t readFlags(const int8_t *flags, int64_t count) {
  uint32_t bits = 0;
  if (count < warpLanes ||
      reinterpret_cast<uintptr_t>(flags) % sizeof(uint4) != 0) {
    for (int i = 0; i < count && i < warpLanes; ++i)
      bits |= uint32_t(flags[i] != 0) << i;
    return bits;
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    uint4 piece = reinterpret_cast<const uint4 *>(flags)[half];
    bits |= (toBits(piece.x) | toBits(piece.y) << 4 | toBits(piece.z) << 8 |
             toBits(piece.w) << 12)
            << 16 * half;
  }
  return bits;
}

static __global__
__launch_bounds__(tileThreads) void markFlags(const int8_t *flags,
                                              int64_t count, Marks marks) {
  using Scan =
      cub::BlockScan<uint32_t, tileThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage room;
  int64_t word = int64_t(blockIdx.x) * tileThreads + threadIdx.x;
  uint32_t own = readFlags(flags + word * warpLanes, count - word * warpLanes);
  uint32_t before = 0, total = 0;
  Scan(room).ExclusiveSum(__popc(own), before, total);
  marks.words[word] = {own, before};
  if (threadIdx.x == 0)
    marks.tileStarts[blockIdx.x] = total;
}

namespace {
template <typename Index, typename Word>
struct PlainArrays {
  explicit PlainArrays(const SgpuSparse &m)
      : outer(static_cast<Index *>(m.outer.data)),
        inner(static_cast<Index *>(m.inner.data)),
        values(static_cast<Word *>(m.values)) {}
  Index *outer, *inner;
  Word *values;
};
} // namespace

/// There are no `offsets` in COO.
template <typename Index, typename Word>
static __global__ __launch_bounds__(tileThreads) void copyMarked(
    PlainArrays<Index, Word> to, PlainArrays<Index, Word> from, Marks marks,
    int64_t entries, int64_t offsets) {
  int64_t first = int64_t(blockIdx.x) * tileThreads * copiesEach + threadIdx.x;
  int64_t places[copiesEach];
  Index outer[copiesEach], inner[copiesEach];
  Word values[copiesEach];
  // Every load is on its way before the first store.
#pragma unroll
  for (int i = 0; i < copiesEach; ++i) {
    int64_t at = first + int64_t(i) * tileThreads, own = min(at, entries - 1);
    inner[i] = from.inner[own];
    values[i] = from.values[own];
    outer[i] =
        at < offsets || offsets == 0 ? from.outer[offsets ? at : own] : 0;
    int64_t place = marks.countBefore(own);
    places[i] = marks.has(own) && at < entries ? place : -1;
  }
#pragma unroll
  for (int i = 0; i < copiesEach; ++i) {
    if (int64_t at = first + int64_t(i) * tileThreads; at < offsets)
      to.outer[at] = static_cast<Index>(marks.countBefore(outer[i]));
    if (places[i] < 0)
      continue;
    to.inner[places[i]] = inner[i];
    to.values[places[i]] = values[i];
    if (offsets == 0)
      to.outer[places[i]] = outer[i];
  }
}

std::optional<OwnedSparse>
gpu::filterPlain(CudaDevice &device, const SgpuSparse &m, const int8_t *flags) {
  device.refuseCapture();
  Marked kept(device, m.nnz, flagTileBits);
  markFlags<<<static_cast<unsigned>(kept.tiles), tileThreads, 0,
              device.stream>>>(flags, m.nnz, kept.marks);
  countMarks(device, kept);
  if (kept.total == m.nnz)
    return std::nullopt;

  OwnedSparse result(device, m.storage, {m.valueType, m.rows, m.cols},
                     kept.total);
  int64_t offsets = m.storage.format == SGPU_COO ? 0 : countOuter(m);
  auto blocks = static_cast<unsigned>(
      (std::max(m.nnz, offsets) - 1) / (int64_t(tileThreads) * copiesEach) + 1);
  auto copyAs = [&](auto index, auto word) {
    using Arrays = PlainArrays<decltype(index), decltype(word)>;
    copyMarked<<<blocks, tileThreads, 0, device.stream>>>(
        Arrays(result.matrix), Arrays(m), kept.marks, m.nnz, offsets);
  };
  withIndexType(m.storage.indexType, [&](auto index) {
    withWord(bytesOf(m.valueType), [&](auto word) { copyAs(index, word); });
  });
  check(cudaGetLastError(), "launching a kernel over entries");
  return result;
}
