//===- SDDMMTensorTilesPlan.cpp - Planning sddmm as a dense product -------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SDDMMTensorTiles.h"

namespace sgpu::gpu {
namespace {
struct SDDMMTensorTilesFamily final : KernelFamily<SDDMMTensorTiles> {
  /// Its lead over the other tiles, where both are favoured.
  static constexpr double lead = 40;

  /// The share of its tiles that a matrix must fill. It pays from five times
  /// that.
  static double leastFill(const Problem &problem) {
    return problem.isHalf() ? 0.02 : 0.04;
  }

  bool suits(const Shape &, const Problem &problem) const override {
    // Tensor cores round towards zero as they add, which a long K would show.
    return problem.fitsTiles() &&
           problem.n() <= (problem.isHalf() ? 4096 : 256);
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    double cells = problem.countTiles(tileSize, tileSize) * tileSize * tileSize;
    return problem.favoursTiles() && static_cast<double>(problem.matrix.nnz) >
                                         5 * leastFill(problem) * cells
               ? favoured - lead
               : unfavoured + lead + problem.waste(shape);
  }
  bool isPromising(const Problem &problem) const override {
    return problem.tilesMayWin();
  }
  Cuttings cuttings(const Shape &, const Problem &) const override {
    return {{{0, false}, true}};
  }

  SharedList analyse(const Shape &, const Analysis &on) const override {
    return on.share(listTiles, on.problem.countTilesAt(leastFill(on.problem)));
  }
  Arguments arguments(const Work &work) const override {
    return {{}, {work.entries(), work.masks()}};
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, sddmmTensorTiles, SDDMMTensorTilesFamily());

} // namespace sgpu::gpu
