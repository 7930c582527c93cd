//===- Cuttings.h - Ways to cut rows into items -----------------*- C++ -*-===//

#pragma once

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

#include <algorithm>
#include <vector>

namespace sgpu::gpu {

/// How rows are cut into items.
struct Cutting {
  /// The most entries of an item, or 0 where there is no choice.
  int32_t segment;
  /// Whether items are ordered by length, so that a warp's are alike. In their
  /// natural order, neighbours more often share what is in the cache.
  bool byLength;

  /// Both, as one number for a key.
  explicit operator intptr_t() const { return byLength ? segment : -segment; }
  /// The end of a candidate's name.
  std::string label() const {
    return segment == 0 ? ""
                        : (byLength ? "/s" : "/n") + std::to_string(segment);
  }
};

/// A cutting that a variant can run with.
struct CuttingOption {
  Cutting cutting;
  bool worthTiming;
};
using Cuttings = std::vector<CuttingOption>;

/// The usual cutting, and then every other power of two in either order, the
/// nearest first. Those from `shorter` times below the usual to `longer` times
/// above are worth timing.
inline Cuttings listSegments(Cutting usual, int64_t longestRow,
                             int32_t shorter = 4, int32_t longer = 4) {
  Cuttings all = {{usual, true}};
  for (int32_t segment = 2; segment <= 2048; segment *= 2) {
    // Past the longest row of a window, a longer segment changes nothing.
    bool isNear =
        segment * shorter >= usual.segment &&
        segment <= longer * usual.segment &&
        (segment <= usual.segment || segment < windowRows * longestRow);
    for (bool byLength : {true, false})
      if (segment != usual.segment || byLength != usual.byLength)
        all.push_back({{segment, byLength}, isNear});
  }
  auto remoteness = [&](const CuttingOption &option) {
    auto [low, high] = std::minmax(option.cutting.segment, usual.segment);
    return std::pair(high / low, option.cutting.byLength != usual.byLength);
  };
  std::sort(all.begin(), all.end(), [&](const auto &a, const auto &b) {
    return std::pair(remoteness(a), a.cutting.segment) <
           std::pair(remoteness(b), b.cutting.segment);
  });
  return all;
}

/// A group adds up an item's entries one by one, and at the end merges its
/// share of a long row's parts in the same way. Rounding errors grow with
/// either chain, so this lengthens a segment until the second is not much the
/// longer.
inline int32_t evenOutChains(int32_t segment, int64_t longestRow,
                             int32_t groups) {
  constexpr int64_t harmlessChain = 512;
  while (longestRow / groups / groups / segment >
         std::max<int64_t>(segment, harmlessChain))
    segment *= 2;
  return segment;
}

/// For tiles, whose segment is the number of blocks to aim for.
inline Cuttings listBlockCounts(int32_t usual, bool byLength) {
  return {{{usual, byLength}, true},
          {{usual / 2, byLength}, true},
          {{usual * 2, byLength}, true}};
}

} // namespace sgpu::gpu
