//===- TileRuns.h - Dealing the steps of tiles to blocks --------*- C++ -*-===//

#pragma once

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

#include <vector>

namespace sgpu::gpu {

/// How the steps of tiles may be dealt.
struct Dealing {
  /// The GPU has room for `wave` blocks, and each of the grid's `layers` has a
  /// block for each run.
  int64_t wave, layers;
  /// The most steps of one tile that a run has. Each step rounds the running
  /// sums, and for values of one sign those errors can add up.
  int32_t mostSteps;
  /// Unless runs may cross tiles, each is within one.
  bool crosses = true;
  /// The time of the shortest step. Unless all take that, `times` has the time
  /// before each of them, and the whole.
  int64_t shortest = 1;
  std::vector<int64_t> times = {};

  int64_t timeBefore(int32_t step) const {
    return times.empty() ? step * shortest : times[step];
  }
};

/// Cuts the tiles, whose first steps and end are `starts`, into runs of about
/// equal time.
std::vector<TileRun> dealSteps(const std::vector<int32_t> &starts,
                               const Dealing &dealing);

} // namespace sgpu::gpu
