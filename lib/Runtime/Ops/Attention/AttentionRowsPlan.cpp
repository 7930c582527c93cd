//===- AttentionRowsPlan.cpp - Planning attention by rows -----------------===//

#include "AttentionFamily.h"
#include "sparse-gpu-rt/detail/kernels/AttentionRows.h"

namespace sgpu::gpu {
namespace {
struct AttentionRowsFamily final
    : BalancedAttention<AttentionRows, balanceRows> {
  static constexpr double scalarCost = 50, misfitCost = 4, longRow = 32;
  static constexpr int64_t bigWork = 800'000, hugeWork = 10'000'000;

  /// Large blocks let neighbouring rows share the L1 cache.
  static bool sharesCache(const Problem &problem) {
    constexpr double highReuse = 2;
    return problem.work() > hugeWork && problem.hasEvenRows() &&
           problem.pattern.reuse.of16 >= highReuse;
  }

  bool suits(const Shape &shape, const Problem &problem) const override {
    return shape.loops || problem.depth() <= shape.slice();
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    // Short rows gain more from many warps than from many loads in flight.
    bool deep = problem.isTiny() ||
                (problem.pattern.meanRow() >= longRow && !problem.isSmall());
    return scalarCost * (shape.width == 1) +
           misfitCost * distance(shape.slice(), problem.columns()) +
           shape.loops + ((shape.inFlight > 2) != deep) +
           ((shape.threads > 256) !=
            (problem.isTiny() || sharesCache(problem)));
  }
  Cuttings cuttings(const Shape &, const Problem &problem) const override {
    Cutting usual = {problem.work() > hugeWork  ? 512
                     : problem.work() > bigWork ? 128
                                                : 64,
                     true};
    if (problem.isSmall())
      usual = {problem.isTiny() ? 8 : 16, true};
    else if (problem.hasEvenRows())
      usual = {sharesCache(problem) ? 128 : 32, false};
    return listSegments(usual, problem.longestRow());
  }

  Arguments arguments(const Work &work) const override {
    return {{}, work.balance()};
  }
};
} // namespace

SGPU_DEFINE_LISTED(AttentionFamily, attentionRows, AttentionRowsFamily());

} // namespace sgpu::gpu
