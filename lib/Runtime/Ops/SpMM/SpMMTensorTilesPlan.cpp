//===- SpMMTensorTilesPlan.cpp - Planning spmm as a dense product ---------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SpMMTensorTiles.h"

namespace sgpu::gpu {

namespace {
struct SpMMTensorTilesFamily final : KernelFamily<SpMMTensorTiles> {
  /// Smaller operands leave most of a tile empty.
  static constexpr int64_t fillingRows = 256, fillingColumns = 1024,
                           fillingPieces = 16;
  /// Its lead over windows, where both are favoured.
  static constexpr double lead = 20;
  /// The density and the width from which f32's three products pay.
  static constexpr double splitShare = 0.2;
  static constexpr int64_t splitColumns = 128;

  /// The share of its tiles that an f32 matrix must fill, and the steps whose
  /// sums it may add up.
  static constexpr double leastFill = 0.04;
  static constexpr int64_t mostSteps = 256;

  bool suits(const Shape &, const Problem &problem) const override {
    return problem.fitsTiles() &&
           problem.matrix.cols <= int64_t(tileSize) << tileColumnBits &&
           (problem.isHalf()
                ? problem.isAccurateOnTensorCores()
                : std::min(problem.longestRow(),
                           problem.matrix.cols / tileSize) <= mostSteps);
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    bool fills = problem.favoursTiles() && problem.matrix.rows >= fillingRows &&
                 problem.matrix.cols >= fillingColumns &&
                 problem.pieces() >= fillingPieces;
    if (problem.isHalf())
      return problem.favourIf(fills, shape) - lead;
    return fills && problem.matrix.isDenserThan(splitShare) &&
                   problem.n() >= splitColumns
               ? problem.favourIf(true, shape) - lead
               : problem.favourIf(false, shape) + 1;
  }
  bool isPromising(const Problem &problem) const override {
    return problem.tilesMayWin();
  }
  Cuttings cuttings(const Shape &, const Problem &problem) const override {
    return problem.listTileCounts(/*byLength=*/false);
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(
        stepTiles, shape.threads * shape.inFlight,
        on.countParts(shape, tileSize),
        on.problem.countTilesAt(on.problem.isHalf() ? 0 : leastFill));
  }
  Arguments arguments(const Work &work) const override {
    return {{}, work.split(), work.starts(), {work.entries(), work.masks()}};
  }
  int32_t height(const Shape &) const override { return tileSize; }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmmTensorTiles, SpMMTensorTilesFamily());

} // namespace sgpu::gpu
