//===- SDDMMRowsPlan.cpp - Planning sddmm by segments of rows -------------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SDDMMRows.h"

namespace sgpu::gpu {
namespace {
struct SDDMMRowsFamily final : KernelFamily<SDDMMRows> {
  static constexpr double scalarCost = 10, loopCost = 5, shortRow = 20;

  bool suits(const Shape &shape, const Problem &problem) const override {
    if (!shape.loops)
      return problem.n() <= shape.slice();
    // A lane's terms of a stretch, and then the stretches. Nothing else can run
    // a fused product.
    constexpr int64_t stretch = SDDMMRows::stretch;
    return problem.isAccurate(stretch + problem.n() / stretch / shape.lanes) ||
           problem.strategy.fused;
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    // Large blocks let neighbouring rows share the L1 cache.
    bool sharesCache =
        problem.isBig() && problem.matrix.reuse.of16 >= Problem::highReuse;
    return problem.waste(shape) +
           scalarCost * (problem.isNarrow(shape) && !shape.narrowBytes) +
           loopCost * shape.loops + ((shape.threads > 256) != sharesCache);
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    SegmentRule rule = {/*scale=*/2.5, /*growth=*/0.48,
                        /*least=*/problem.isTiny() ? 4 : 8, /*most=*/128,
                        /*joinEntries=*/0};
    // A group that has a warp to itself waits for no other, so short rows can
    // stay beside those that share their columns.
    bool staysInOrder =
        shape.lanes == 32 && problem.matrix.meanRow() < shortRow;
    return listSegments(
        {rule.choose(problem.gpu, problem.matrix, shape, /*passes=*/1),
         !staysInOrder},
        problem.longestRow());
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(cutSegments, shape.groups(), /*panel=*/0, on.cutting);
  }
  Arguments arguments(const Work &) const override { return {}; }
  bool isLastResort() const override { return true; }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, sddmmRows, SDDMMRowsFamily());

} // namespace sgpu::gpu
