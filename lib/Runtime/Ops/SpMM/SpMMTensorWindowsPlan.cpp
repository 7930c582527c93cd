//===- SpMMTensorWindowsPlan.cpp - Planning windows on tensor cores -------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SpMMTensorWindows.h"

namespace sgpu::gpu {
namespace {
struct SpMMTensorWindowsFamily final : KernelFamily<SpMMTensorWindows> {
  static_assert(SpMMTensorWindows::stepRows == stepRows &&
                SpMMTensorWindows::stepColumns == stepColumns);
  /// With fewer rows, a warp to a window leaves the GPU idle.
  static constexpr int64_t fillingRows = 4096;
  static constexpr double promisingReuse = 1.5;
  /// Rows this long fill their steps, even if only a taller window has reuse.
  static constexpr double longRow = 64, tallReuse = 2.25;
  /// The pieces of a dense row that fill a warp, and the reuse that pays for a
  /// half-empty one.
  static constexpr int64_t fillingPieces = 8;
  static constexpr double reuseForFew = 2.5;

  bool suits(const Shape &, const Problem &problem) const override {
    return problem.isRegular() && problem.isAccurateOnTensorCores();
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    const MatrixStatistics &matrix = problem.matrix;
    bool shares =
        matrix.reuse.of4 >= (2 * problem.pieces() > fillingPieces
                                 ? Problem::highReuse
                                 : reuseForFew) ||
        (matrix.reuse.of16 >= tallReuse && matrix.meanRow() >= longRow &&
         problem.pieces() > fillingPieces);
    return problem.favourIf(shares && matrix.rows >= fillingRows, shape);
  }
  bool isPromising(const Problem &problem) const override {
    return problem.matrix.reuse.of16 >= promisingReuse;
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    if (problem.isBig() || countSlices(shape, problem.n()) > 1)
      return listSegments({64, true}, problem.longestRow(), /*shorter=*/32);
    Cutting usual = shape.vectors == 1 ? Cutting{4, true} : Cutting{8, false};
    return listSegments(usual, problem.longestRow(), /*shorter=*/4,
                        /*longer=*/32);
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(balanceSteps, shape.groups(), on.cutting);
  }
  Arguments arguments(const Work &work) const override {
    return {{}, work.balance(), work.starts(), work.entries(), work.masks()};
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmmTensorWindows, SpMMTensorWindowsFamily());

} // namespace sgpu::gpu
