//===- Structure.cu - Expanding, transposing and grouping a pattern -------===//

#include "Arrays.h"
#include "Parallel.cuh"
#include "Runtime/Operands/Grouping.h"

#include <cub/device/device_radix_sort.cuh>

using namespace sgpu;
using namespace sgpu::gpu;

template <typename Index>
static void findRows(CudaDevice &device, const SgpuCsr csr, Index *rows) {
  // The lanes of a warp search for its runs of entries, and then each entry
  // only among the rows of its run.
  constexpr int64_t runs = 16, span = runs * warpLanes;
  const auto *offsets = static_cast<const Index *>(csr.offsets);
  forEachGroup(
      device, (csr.nnz + span - 1) / span, warpLanes,
      [=] __device__(int64_t warp, int lane) {
        int64_t first = warp * span, last = csr.nnz - 1;
        int64_t own = rangeOf(
            offsets, csr.rows,
            min(first + int64_t(min(lane, int(runs))) * warpLanes, last));
        for (int run = 0; run < runs; ++run) {
          int64_t low = __shfl_sync(~0U, own, run),
                  high = __shfl_sync(~0U, own, run + 1);
          if (int64_t at = first + int64_t(run) * warpLanes + lane; at <= last)
            rows[at] = static_cast<Index>(
                lowerBound(offsets, low + 1, high + 1, at + 1) - 1);
        }
      });
}

Buffer sgpu::gpu::expandRows(CudaDevice &device, const SgpuCsr &csr) {
  Buffer rows(device, csr.nnz, csr.indexType);
  withIndexType(csr.indexType, [&](auto index) {
    findRows(device, csr, rows.get<decltype(index)>());
  });
  return rows;
}

/// A stable sort of the entries by column. Index is unsigned.
template <typename Index>
static void sortByColumn(CudaDevice &device, const SgpuCsr from,
                         Flattened &to) {
  int64_t count = from.nnz;
  std::array<Buffer, 2> keys, places;
  for (auto *pair : {&keys, &places})
    for (Buffer &half : *pair)
      half = Buffer(device, count, from.indexType);
  cub::DoubleBuffer<Index> keyPair(keys[0].get<Index>(), keys[1].get<Index>());
  cub::DoubleBuffer<Index> placePair(places[0].get<Index>(),
                                     places[1].get<Index>());
  Index *sorted = keyPair.Current(), *positions = placePair.Current();
  forEach(device, count, [=] __device__(int64_t at) {
    sorted[at] = static_cast<const Index *>(from.columns)[at];
    positions[at] = static_cast<Index>(at);
  });
  runCub(device, [&](void *scratch, size_t &bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keyPair, placePair,
                                           static_cast<Index>(count), 0,
                                           bitsBelow(from.cols), device.stream);
  });
  sorted = keyPair.Current();
  positions = placePair.Current();

  // The spare halves take the row of each entry, before and after the sort.
  using Signed = std::make_signed_t<Index>;
  Index *before = keyPair.Alternate(), *rows = placePair.Alternate();
  findRows(device, from, reinterpret_cast<Signed *>(before));
  auto *offsets = to.offsets.get<Index>();
  forEach(device, std::max(count, from.cols + 1), [=] __device__(int64_t at) {
    if (at < count)
      rows[at] = before[positions[at]];
    if (at <= from.cols)
      offsets[at] = static_cast<Index>(
          lowerBound(sorted, int64_t(0), count, static_cast<Index>(at)));
  });
  to.positions = std::move(places[placePair.selector]);
  to.columns = std::move(places[1 - placePair.selector]);
}

Flattened sgpu::gpu::transposePattern(CudaDevice &device, const SgpuCsr &csr) {
  device.refuseCapture();
  Flattened result;
  result.offsets = Buffer(device, checkedSize(csr.cols, 1, 1), csr.indexType);
  result.positionType = csr.indexType;
  withIndexType(csr.indexType, [&](auto index) {
    sortByColumn<std::make_unsigned_t<decltype(index)>>(device, csr, result);
  });
  result.csr = {
      csr.valueType,        csr.indexType,        csr.cols, csr.rows, csr.nnz,
      result.offsets.get(), result.columns.get(), nullptr};
  return result;
}

/// A stable sort of a list of entries by row. Index is unsigned, so a negative
/// row is a large one.
template <typename Index>
static void sortByRow(CudaDevice &device, const Index *rows,
                      const Index *columns, Flattened &to) {
  int64_t count = to.csr.nnz, height = to.csr.rows;
  std::array<Buffer, 2> places;
  for (Buffer &half : places)
    half = Buffer(device, count, to.csr.indexType);
  cub::DoubleBuffer<Index> keyPair;
  cub::DoubleBuffer<Index> placePair(places[0].get<Index>(),
                                     places[1].get<Index>());
  size_t bytes = 0;
  auto sort = [&](void *room) {
    check(cub::DeviceRadixSort::SortPairs(room, bytes, keyPair, placePair,
                                          static_cast<Index>(count), 0,
                                          bitsBelow(height + 1), device.stream),
          "analysing the matrix");
  };
  sort(nullptr);
  Scratch scratch = device.scratch(
      Scratch::Marks, checkedSize(count, 2 * sizeof(Index), bytes));
  auto *keys = static_cast<Index *>(scratch.memory);
  keyPair = {keys, keys + count};
  Index *sorted = keyPair.Current(), *positions = placePair.Current();
  forEach(device, count, [=] __device__(int64_t at) {
    auto beyond = static_cast<Index>(height);
    sorted[at] = rows[at] < beyond ? rows[at] : beyond;
    positions[at] = static_cast<Index>(at);
  });
  sort(keys + 2 * count);
  sorted = keyPair.Current();
  positions = placePair.Current();

  Index *grouped = placePair.Alternate(), *offsets = to.offsets.get<Index>();
  forEach(device, std::max(count, height + 1), [=] __device__(int64_t at) {
    if (at < count)
      grouped[at] = columns[positions[at]];
    if (at <= height)
      offsets[at] = static_cast<Index>(
          lowerBound(sorted, int64_t(0), count, static_cast<Index>(at)));
  });
  to.positions = std::move(places[placePair.selector]);
  to.columns = std::move(places[1 - placePair.selector]);
}

void sgpu::gpu::groupEntries(CudaDevice &device, const void *rows,
                             const void *columns, Flattened &pattern) {
  device.refuseCapture();
  withIndexType(pattern.csr.indexType, [&](auto index) {
    using Index = std::make_unsigned_t<decltype(index)>;
    sortByRow(device, static_cast<const Index *>(rows),
              static_cast<const Index *>(columns), pattern);
  });
}
