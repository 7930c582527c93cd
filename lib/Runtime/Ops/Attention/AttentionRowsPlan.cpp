//===- AttentionRowsPlan.cpp - Planning attention by rows -----------------===//

#include "AttentionFamily.h"
#include "Runtime/WorkLists/SegmentRule.h"
#include "sparse-gpu-rt/detail/kernels/AttentionRows.h"

namespace sgpu::gpu {
namespace {
struct AttentionRowsFamily final
    : BalancedAttention<AttentionRows, balanceRows> {
  static constexpr double scalarCost = 50, misfitCost = 4;
  /// The work of several waves of blocks.
  static constexpr int64_t bigWork = 700'000;

  /// Large blocks join a long row's items without a second block, and let
  /// neighbouring rows share the L1 cache.
  static bool takesLargeBlocks(const Problem &problem) {
    constexpr double longRow = 32;
    return problem.isTiny() ||
           (problem.work() > bigWork && problem.pattern.meanRow() >= longRow);
  }
  /// Short rows, and many waves, gain more from many warps than from many loads
  /// in flight.
  static bool takesManyLoads(const Problem &problem) {
    constexpr double longRow = 16;
    return takesLargeBlocks(problem) ||
           (problem.work() <= bigWork && problem.pattern.meanRow() >= longRow);
  }

  bool suits(const Shape &shape, const Problem &problem) const override {
    return shape.loops || problem.depth() <= shape.slice();
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    return scalarCost * (shape.width == 1) +
           misfitCost * distance(shape.slice(), problem.columns()) +
           shape.loops + ((shape.inFlight > 2) != takesManyLoads(problem)) +
           ((shape.threads > 256) != takesLargeBlocks(problem));
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    constexpr SegmentRule rule = {/*scale=*/2.55, /*growth=*/0.7, /*least=*/8,
                                  /*most=*/512, /*joinEntries=*/16};
    const DenseBatch &out = problem.operands.back();
    int64_t passes = out.count * countSlices(shape, out.dense.cols);
    return listSegments(
        {rule.choose(problem.gpu, problem.pattern, shape, passes),
         problem.isSmall() || !problem.hasEvenRows()},
        problem.longestRow());
  }

  Arguments arguments(const Work &work) const override {
    return {{}, work.balance()};
  }
};
} // namespace

SGPU_DEFINE_LISTED(AttentionFamily, attentionRows, AttentionRowsFamily());

} // namespace sgpu::gpu
