//===- SDDMMWgmmaPlan.cpp - Planning sddmm by wgmma -----------------------===//

#include "Runtime/Ops/Csr/WgmmaFamily.h"
#include "sparse-gpu-rt/detail/kernels/SDDMMWgmma.h"

namespace sgpu::gpu {
namespace {
struct SDDMMWgmmaFamily final : WgmmaFamily<SDDMMWgmma> {

  bool suits(const Shape &shape, const Problem &problem) const override {
    return problem.fitsTiles() && problem.n() <= shape.slice();
  }
  double estimate(const Shape &shape, const Problem &problem) const override {
    constexpr double start = 1.4, perEntry = 2.3e-6, perPanelByte = 2.4e-5;
    double rounds =
        std::ceil(static_cast<double>(problem.pieces()) / shape.lanes);
    double step =
        shape.columns / 64.0 * rounds * (problem.isHalf() ? 0.13 : 0.22);
    double panel = perPanelByte * (problem.isHalf() ? 1 : 2) * rounds *
                   shape.columns * SDDMMWgmma::roundBytes;
    // A block's sides take a step each, or wait for those that do.
    int32_t sides = shape.sides();
    double steps =
               sides * problem.countTiles(int64_t(sides) * SDDMMWgmma::height,
                                          shape.columns),
           bands = static_cast<double>(problem.matrix.cols) / shape.columns;
    double blocks = problem.gpu.multiprocessors;
    return start + panel * std::max(bands / blocks / shape.minBlocks, 1.0) +
           step * steps / blocks +
           perEntry * static_cast<double>(problem.matrix.nnz);
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    TileGrid grid = {SDDMMWgmma::height, shape.columns,     4,
                     4 * shape.pitch(),
                     /*swizzled=*/false, /*byColumns=*/true};
    return on.share(
        runBands, grid, shape.minBlocks * on.problem.gpu.multiprocessors,
        /*layers=*/1, shape.mostSteps(),
        /*emptyStep=*/shape.vectors * shape.columns / 16,
        on.problem.countTilesAt(leastFill, grid.height * grid.width));
  }
  void complete(Arguments &arguments, const Shape &,
                const ProductCall &call) const override {
    arguments.map =
        mapRows(call.first, {SDDMMWgmma::warpRows, SDDMMWgmma::roundBytes});
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, sddmmWgmma, SDDMMWgmmaFamily());

} // namespace sgpu::gpu
