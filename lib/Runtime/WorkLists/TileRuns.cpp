//===- TileRuns.cpp - Dealing the steps of tiles to blocks ----------------===//

#include "TileRuns.h"

#include <algorithm>

using namespace sgpu;

/// Starting on a tile and storing its sums take about as long as two steps.
static int64_t getTileCost(const gpu::Dealing &dealing) {
  return 2 * dealing.shortest;
}

/// The end of the steps from `first` that fit in `time`, which is `end` at
/// most.
static int32_t findEnd(const gpu::Dealing &dealing, int32_t first, int32_t end,
                       int64_t time) {
  int64_t limit = dealing.timeBefore(first) + time;
  while (first < end) {
    int32_t middle = end - (end - first) / 2;
    if (dealing.timeBefore(middle) <= limit)
      first = middle;
    else
      end = middle - 1;
  }
  return first;
}

/// Fills one run after another, each for `time`. It stops past `limit`.
static std::vector<TileRun> fill(const std::vector<int32_t> &starts,
                                 int64_t time, size_t limit,
                                 const gpu::Dealing &dealing) {
  std::vector<TileRun> runs;
  int64_t room = 0;
  for (int32_t tile = 0; tile + size_t(1) < starts.size(); ++tile) {
    room = dealing.crosses ? room - getTileCost(dealing) : 0;
    for (int32_t step = starts[tile], last = starts[tile + 1];
         step < last && runs.size() <= limit;) {
      int32_t most = step + std::min(last - step, dealing.mostSteps);
      int32_t end = findEnd(dealing, step, most, room);
      if (end == step) {
        runs.push_back({tile, tile, step, step});
        room = time - getTileCost(dealing);
        end = findEnd(dealing, step, most, room);
        end = std::max(end, step + 1);
      }
      room = end < last
                 ? 0
                 : room - (dealing.timeBefore(end) - dealing.timeBefore(step));
      runs.back().endTile = tile + 1;
      runs.back().endStep = step = end;
    }
  }
  return runs;
}

std::vector<TileRun> gpu::dealSteps(const std::vector<int32_t> &starts,
                                    const Dealing &dealing) {
  int64_t wave = dealing.wave, layers = dealing.layers;
  auto tiles = static_cast<int64_t>(starts.size() - 1);
  std::vector<TileRun> best;
  int64_t bestTime = INT64_MAX;
  // More waves may be fuller, but each run holds memory for a tile's sums.
  int64_t fewest =
      (dealing.crosses ? 1 : tiles) + starts.back() / dealing.mostSteps;
  int64_t enough = std::max(fewest + tiles / 2, 4 * wave / layers);
  int64_t tileCost = getTileCost(dealing);
  int64_t whole = dealing.timeBefore(starts.back()) + tiles * tileCost;
  int64_t ideal = whole * layers / wave;
  for (int64_t waves = 1, limit = 0;
       limit < enough && bestTime > ideal + ideal / 8; waves += 1 + waves / 8) {
    limit = waves * wave / layers;
    auto fits = [&](int64_t time) {
      return fill(starts, time, limit, dealing).size() <= size_t(limit);
    };
    int64_t time = tileCost + dealing.shortest, longest = std::max(whole, time);
    if (!fits(longest))
      continue;
    while (time < longest) {
      int64_t middle = (time + longest) / 2;
      if (fits(middle))
        longest = middle;
      else
        time = middle + 1;
    }
    if (waves * time < bestTime) {
      bestTime = waves * time;
      best = fill(starts, time, limit, dealing);
    }
  }
  return best;
}
