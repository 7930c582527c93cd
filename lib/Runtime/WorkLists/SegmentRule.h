//===- SegmentRule.h - The usual length of an item --------------*- C++ -*-===//
//
// Long items cost less to start and to join, but short ones fill the GPU and
// end together. The balance depends on the load: the entries for each group of
// lanes that the GPU holds at a time.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Runtime/CUDA/GpuDescription.h"
#include "Runtime/Planning/Statistics.h"
#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

#include <algorithm>

namespace sgpu::gpu {

/// A family's segment is about scale * load^growth.
struct SegmentRule {
  double scale, growth;
  /// Its bounds, which are powers of two.
  int64_t least, most;
  /// The entries of an item that take as long as joining the blocks of a row,
  /// or 0 if items have no sums to join.
  int64_t joinEntries;

  /// For a launch that goes over the matrix `passes` times.
  int32_t choose(const GpuDescription &gpu, const MatrixStatistics &matrix,
                 const Slicing &shape, int64_t passes) const {
    // A row of up to `nearlyWhole` segments is better not cut, and one wave has
    // room for items that are `fill` full.
    constexpr double nearlyWhole = 1.5, fill = 0.93, evenSkew = 4.5;
    constexpr int64_t longSegment = 64;
    double groups = static_cast<double>(gpu.multiprocessors) * shape.groups() *
                    shape.minBlocks /
                    static_cast<double>(std::max<int64_t>(passes, 1));
    double load = static_cast<double>(matrix.nnz) / groups;
    double octaves = std::round(std::log2(scale * std::pow(load, growth)));
    int64_t segment =
        std::llround(std::clamp(std::exp2(octaves), static_cast<double>(least),
                                static_cast<double>(most)));

    int64_t longest = matrix.structure.longestRow;
    double waves = load / fill / static_cast<double>(segment);
    bool savesWave = matrix.skew() < evenSkew &&
                     static_cast<double>(matrix.rows) <= groups && waves > 1 &&
                     waves <= 2;
    bool savesJoin =
        segment < joinEntries && longest > segment * shape.groups();
    if (joinEntries > 0 && (savesWave || savesJoin) &&
        longest <= 2 * segment * shape.groups())
      segment *= 2;
    if (longest > segment && static_cast<double>(longest) <=
                                 nearlyWhole * static_cast<double>(segment))
      segment *= 2;
    // Past the longest row nothing changes, so the tuner should look below it.
    while (segment > longSegment && segment >= 2 * longest)
      segment /= 2;
    return static_cast<int32_t>(std::min(segment, most));
  }
};

} // namespace sgpu::gpu
