//===- SDDMMTilesPlan.cpp - Planning sddmm with panels --------------------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SDDMMTiles.h"

namespace sgpu::gpu {
namespace {
struct SDDMMTilesFamily final : KernelFamily<SDDMMTiles> {
  /// Its lead over windows, where both are favoured.
  static constexpr double lead = 20;
  /// From so many bytes the right operand leaves the L2 cache between uses, and
  /// panels pay on a thinner matrix.
  static constexpr double uncachedBytes = 24e6;

  bool suits(const Shape &shape, const Problem &problem) const override {
    return problem.isRegular() && problem.n() <= shape.slice();
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    bool savesMisses = !problem.isSmall() &&
                       problem.gatheredBytes() > uncachedBytes &&
                       problem.matrix.isDenserThan(Problem::thinShare);
    return problem.favourIf(problem.favoursTiles() || savesMisses, shape) -
           lead;
  }
  bool isPromising(const Problem &problem) const override {
    return problem.tilesMayWin();
  }
  Cuttings cuttings(const Shape &, const Problem &problem) const override {
    return listSegments({problem.isBig() ? 32 : 16, true},
                        problem.longestRow());
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(cutSegments, shape.groups() * shape.batches,
                    shape.panelRows, on.cutting);
  }
  Arguments arguments(const Work &) const override { return {}; }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, sddmmTiles, SDDMMTilesFamily());

} // namespace sgpu::gpu
