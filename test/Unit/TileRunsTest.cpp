//===- TileRunsTest.cpp - Dealing the steps of tiles to blocks ------------===//

#include "Runtime/WorkLists/TileRuns.h"

#include <gtest/gtest.h>

#include <numeric>

using namespace sgpu;

static constexpr int32_t mostSteps = 512;

/// Tiles of uneven lengths, of which some are empty.
static std::vector<int32_t> makeStarts(int tiles, int longest) {
  std::vector<int32_t> starts = {0, 1};
  for (int tile = 1; tile < tiles; ++tile)
    starts.push_back(tile % 5 == 3 ? 0 : tile * 7919 % (longest + 1));
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

static void expectEachStepOnce(const std::vector<int32_t> &starts,
                               int64_t heads, bool cross) {
  int32_t next = 0;
  for (const TileRun &run :
       gpu::dealSteps(starts, {132, heads, mostSteps, cross})) {
    ASSERT_EQ(run.firstStep, next);
    next = run.endStep;
    ASSERT_LT(run.firstStep, run.endStep);
    ASSERT_LE(starts.at(run.firstTile), run.firstStep);
    ASSERT_LT(run.firstStep, starts.at(run.firstTile + 1));
    ASSERT_LT(starts.at(run.endTile - 1), run.endStep);
    ASSERT_LE(run.endStep, starts.at(run.endTile));
    ASSERT_TRUE(cross || run.endTile == run.firstTile + 1);
    for (int32_t tile = run.firstTile; tile < run.endTile; ++tile)
      ASSERT_LE(std::min(run.endStep, starts[tile + 1]) -
                    std::max(run.firstStep, starts[tile]),
                mostSteps);
  }
  EXPECT_EQ(next, starts.back());
}

TEST(TileRuns, HaveEachStepOnce) {
  for (int tiles : {1, 2, 34, 133, 5000})
    for (int longest : {1, 9, 3000})
      for (int heads : {1, 67, 133, 65535})
        for (bool cross : {false, true}) {
          SCOPED_TRACE(testing::Message() << tiles << " " << longest << " "
                                          << heads << " " << cross);
          expectEachStepOnce(makeStarts(tiles, longest), heads, cross);
        }
}

TEST(TileRuns, ThatCrossTilesFillOneWaveEvenly) {
  std::vector<int32_t> starts = makeStarts(150, 200);
  std::vector<TileRun> runs = gpu::dealSteps(starts, {132, 1, mostSteps});
  EXPECT_LE(runs.size(), 132U);
  for (const TileRun &run : runs)
    EXPECT_LE(run.endStep - run.firstStep, 1.05 * starts.back() / 132);
}

TEST(TileRuns, FillSeveralWavesWithManyHeads) {
  // One block for each head would leave half of the only wave empty.
  for (bool cross : {false, true})
    EXPECT_EQ(gpu::dealSteps({0, 1000}, {132, 67, mostSteps, cross}).size(),
              7U);
}
