//===- ComposingTest.cpp - The checks of clusters and of tensor maps ------===//

#include "sparse-gpu-rt/Composing.h"
#include "HostTest.h"

using Composing = HostTest;

TEST_F(Composing, AClusterMustBeSmallAndDivideTheGrid) {
  SgpuKernel kernel = {"own", "", nullptr};
  auto launch = [&](int64_t x, int64_t y) {
    SgpuLaunchConfig config = {{12, 4, 1}, {1, 1, 1}, {x, y, 1}, 0, 0, nullptr};
    return sgpuLaunchWith(context, &kernel, &config, nullptr);
  };
  expectRefused(launch(0, 1), "a cluster has 1 to 8 blocks, not 0x1x1");
  expectRefused(launch(3, 4), "a cluster has 1 to 8 blocks, not 3x4x1");
  expectRefused(launch(2, 3), "4 blocks along y are not a multiple");
  EXPECT_EQ(launch(4, 2), SGPU_UNSUPPORTED);
  EXPECT_THAT(sgpuContextMessage(context), testing::HasSubstr("sm_90"));
  sgpuContextClearError(context);
}

TEST_F(Composing, ATensorMapSaysWhichRuleIsBroken) {
  alignas(16) std::array<float, 4> data = {};
  using Pair = std::array<int64_t, 2>;
  auto create = [&](Pair sizes, Pair strides, Pair box, int32_t swizzle = 0,
                    int first = 0) {
    SgpuTiledArray array = {&data[first],
                            sizes.data(),
                            strides.data(),
                            box.data(),
                            2,
                            4,
                            1,
                            0,
                            0,
                            swizzle,
                            0,
                            0};
    void *map = nullptr;
    return sgpuTensorMapCreate(context, &array, &map);
  };
  expectRefused(create({9, 64}, {64, 1}, {8, 32}, 0, 1), "aligned to 16 bytes");
  expectRefused(create({9, 64}, {1, 12}, {8, 32}), "last stride of 1, not 12");
  expectRefused(create({0, 64}, {64, 1}, {8, 32}), "dimension 0 has 0");
  expectRefused(create({9, 33}, {33, 1}, {8, 32}), "dimension 0 is 132 bytes");
  expectRefused(create({9, 64}, {64, 1}, {257, 32}), "dimension 0 has 257");
  expectRefused(create({9, 64}, {64, 1}, {8, 6}), "16 bytes, not 24");
  expectRefused(create({9, 64}, {64, 1}, {8, 32}, 2), "the swizzle of 64");
  EXPECT_EQ(create({9, 64}, {64, 1}, {8, 32}, 3), SGPU_UNSUPPORTED);
  EXPECT_THAT(sgpuContextMessage(context), testing::HasSubstr("sm_90"));
  sgpuContextClearError(context);
}
