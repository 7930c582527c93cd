//===- NarrowColumns.cu - Columns in 16 bits ------------------------------===//

#include "Items.cuh"

namespace sgpu::gpu {

bool narrowColumns(CudaDevice &device, Pattern pattern, int32_t count,
                   WorkList &list) {
  const Item *items = list.items.get<Item>();
  auto *narrow = allocateInto<uint16_t>(device, list.entries, pattern.nnz);
  auto *bases = allocateInto<int32_t>(device, list.starts, count + 1);
  int32_t *tooWide = bases + count;
  device.clear(tooWide, sizeof *tooWide);
  forEach(device, int64_t(count) * 32, [=] __device__(int64_t thread) {
    Item item = items[thread / 32];
    int32_t first = item.begin + static_cast<int32_t>(thread % 32);
    int32_t end = item.begin + lengthOf(item), low = pattern.cols, high = 0;
    for (int32_t at = first; at < end; at += 32) {
      low = min(low, pattern.columns[at]);
      high = max(high, pattern.columns[at]);
    }
    low = __reduce_min_sync(~0U, low);
    if (__reduce_max_sync(~0U, high) - low > UINT16_MAX) {
      atomicOr(tooWide, 1);
      return;
    }
    if (thread % 32 == 0)
      bases[thread / 32] = low;
    for (int32_t at = first; at < end; at += 32)
      narrow[at] = static_cast<uint16_t>(pattern.columns[at] - low);
  });
  if (device.download(tooWide) == 0)
    return true;
  list.entries = {};
  list.starts = {};
  return false;
}

} // namespace sgpu::gpu
