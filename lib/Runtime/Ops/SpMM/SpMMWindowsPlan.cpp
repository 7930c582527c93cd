//===- SpMMWindowsPlan.cpp - Planning spmm by windows of rows -------------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SpMMWindows.h"

namespace sgpu::gpu {
namespace {
struct SpMMWindowsFamily final : KernelFamily<SpMMWindows> {
  static constexpr double longRow = 128;
  /// The most bytes of a dense row that a group should hold.
  static constexpr int64_t bestSliceBytes = 512;

  bool suits(const Shape &, const Problem &problem) const override {
    return problem.fitsWindows();
  }

  /// A window's bookkeeping weighs more on short dense rows.
  static bool pays(const Problem &problem) {
    constexpr int64_t lanes = 8;
    constexpr double reuseForOneSlice = 2.25, reuseForManyWaves = 2,
                     reuseForTwoSlices = 2.5;
    double reuse = problem.matrix.reuse.of4;
    if (problem.pieces() > 2 * lanes)
      return problem.matrix.favoursWindows();
    if (problem.pieces() > lanes)
      return reuse >= reuseForTwoSlices;
    return problem.pieces() > lanes / 2 &&
           reuse >= (problem.isBig() ? reuseForManyWaves : reuseForOneSlice);
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    int64_t best =
        std::min(problem.n(), bestSliceBytes / bytesOf(problem.first.type));
    // On a dense pattern, the L1 cache gives `rows` the same reuse.
    return problem.favourIf(pays(problem) &&
                                (problem.isBig() || !problem.favoursTiles() ||
                                 problem.matrix.rows < tileSize),
                            shape) +
           distance(shape.slice(), best);
  }
  bool isPromising(const Problem &problem) const override {
    return problem.windowsMayWin();
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    int32_t perLane = problem.isBig()                      ? 16
                      : problem.matrix.meanRow() > longRow ? 8
                                                           : 4;
    return problem.listAccurateSegments(shape, {perLane * shape.lanes, true});
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(balanceWindows, shape.groups(), on.cutting);
  }
  Arguments arguments(const Work &work) const override {
    return {{}, work.balance(), {work.starts(), work.entries()}};
  }
  int32_t height(const Shape &) const override { return windowRows; }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmmWindows, SpMMWindowsFamily());

} // namespace sgpu::gpu
