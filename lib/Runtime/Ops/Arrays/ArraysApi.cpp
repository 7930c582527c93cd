//===- ArraysApi.cpp - Scans and sorts of index arrays --------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Core/Interrupts.h"
#include "Scans.h"
#include "sparse-gpu-rt/Arrays.h"

#include <algorithm>
#include <numeric>

using namespace sgpu;

static void checkArray(const void *array, int64_t count) {
  if (count < 0)
    refuse("an array cannot have ", count, " numbers");
  if (count > 0 && !array)
    refuse("an array of ", count, " numbers is null");
}

static void sortOnHost(uint64_t *numbers, const uint64_t *keys, int64_t count,
                       int bits) {
  // With its position, each key is distinct.
  std::vector<std::pair<uint64_t, int64_t>> order(count);
  for (int64_t at = 0; at < count; ++at)
    order[at] = {keys[at] << (64 - bits), at};
  std::sort(order.begin(), order.end(), [](const auto &a, const auto &b) {
    spend();
    return a < b;
  });
  std::vector<uint64_t> old(numbers, numbers + count);
  for (int64_t at = 0; at < count; ++at)
    numbers[at] = old[order[at].second];
}

SgpuStatus sgpuPrefixSum(SgpuContext *context, uint64_t *numbers,
                         int64_t count) {
  return guard(context, [&](Device &device) {
    checkArray(numbers, count);
    if constexpr (withCuda)
      if (auto *cuda = device.cuda(); cuda && count > 0)
        return gpu::sumPrefixes(*cuda, numbers, count);
    std::partial_sum(numbers, numbers + count, numbers);
  });
}

SgpuStatus sgpuSortByKey(SgpuContext *context, uint64_t *numbers,
                         const uint64_t *keys, int64_t count, uint64_t limit) {
  return guard(context, [&](Device &device) {
    checkArray(numbers, count);
    checkArray(keys, count);
    if (count < 2 || limit < 2)
      return;
    int bits = 64 - __builtin_clzll(limit - 1);
    if constexpr (withCuda)
      if (auto *cuda = device.cuda())
        return gpu::sortByKey(*cuda, numbers, keys, count, bits);
    sortOnHost(numbers, keys, count, bits);
  });
}
