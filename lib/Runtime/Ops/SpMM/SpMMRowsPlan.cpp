//===- SpMMRowsPlan.cpp - Planning spmm by balanced rows ------------------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SpMMRows.h"

namespace sgpu::gpu {
namespace {
struct SpMMRowsFamily final : KernelFamily<SpMMRows> {
  /// The pieces of a dense row that fill 4, 8 and 16 lanes.
  static constexpr int64_t narrow = 4, medium = 8, wide = 16;
  /// Rows this short on average leave a group of that many lanes idle.
  static constexpr double fewFor8Lanes = 4;
  static constexpr double manyFor32Lanes = 20, manyFor16Lanes = 12,
                          manyInManyWaves = 40, manyFor8InFlight = 20;
  /// So many rows fill the GPU, even in groups of 4 lanes.
  static constexpr int64_t fillingRows = 32'000;
  static constexpr double fewFor4Lanes = 6, fewHalvesFor4Lanes = 16;
  /// From this work, narrow slices keep the rows of B that hubs use in the
  /// cache.
  static constexpr int64_t hubWork = 900'000;
  static constexpr double manyDespiteHubs = 100;
  /// Up to these skews, rows are alike; and their items, if most rows are cut.
  static constexpr double alikeRows = 3, alikeItems = 4.5;
  /// Up to this length, rows are even enough for a warp of two groups.
  static constexpr int64_t evenRow = 160;
  static constexpr double scalarCost = 10;

  static double narrowMisfit(const Shape &shape, const Problem &problem) {
    double mean = problem.matrix.meanRow();
    if (shape.isPaired())
      return distance(shape.inFlight, mean < manyFor8InFlight ? 4 : 8) / 2;
    bool isShort = mean < fewFor8Lanes || problem.isTiny();
    // A second slice reads the matrix again.
    return static_cast<double>(countSlices(shape, problem.n())) +
           distance(shape.lanes, isShort ? 8 : 16) / 2;
  }

  static bool takesFourLanes(const Problem &problem) {
    return problem.matrix.rows >= fillingRows &&
           problem.matrix.meanRow() <
               (problem.isHalf() ? fewHalvesFor4Lanes : fewFor4Lanes);
  }

  /// The lanes for dense rows that could fill a warp.
  static int32_t countWideLanes(const Problem &problem) {
    const MatrixStatistics &matrix = problem.matrix;
    bool hasHubs = matrix.nnz >= hubWork && matrix.skew() >= alikeItems;
    if (matrix.meanRow() >= (hasHubs ? manyDespiteHubs : manyFor32Lanes))
      return 32;
    return matrix.meanRow() < fewFor8Lanes ||
                   (problem.isSmall() && !problem.isTiny())
               ? 16
               : 8;
  }

  double cost(const Shape &shape, const Problem &problem) const override {
    if (shape.narrowBytes)
      return scalarCost / 2 + narrowMisfit(shape, problem);
    if (problem.isNarrow(shape))
      return scalarCost +
             distance(shape.slice(), std::min<int64_t>(problem.n(), 32));
    int64_t pieces = problem.pieces();
    int32_t lanes = 8, vectors = 2;
    if (pieces <= narrow)
      lanes = 4, vectors = 1;
    else if (pieces <= medium)
      lanes = takesFourLanes(problem) ? 4 : 8, vectors = 8 / lanes;
    else if (problem.isHalf() && pieces % (2 * wide) == 0)
      lanes = problem.matrix.meanRow() >= manyFor16Lanes ? 16 : 8;
    else if (problem.isHalf())
      vectors = problem.isTiny() ? 1 : 2;
    else if (pieces > wide)
      lanes = countWideLanes(problem), vectors = lanes == 32 ? 1 : 2;
    else if (problem.matrix.meanRow() >=
             (problem.isBig() ? manyInManyWaves : manyFor16Lanes))
      lanes = 16, vectors = 1;
    return distance(shape.lanes, lanes) + distance(shape.vectors, vectors) +
           2 * problem.waste(shape);
  }

  /// Whether a warp's items are alike without sorting, which would part the
  /// neighbours that share what is in the cache.
  static bool staysInOrder(const Shape &shape, const Problem &problem,
                           int32_t segment) {
    const MatrixStatistics &matrix = problem.matrix;
    int32_t leastLanes = shape.narrowBytes && problem.isHalf() ? 32 : 16;
    if (shape.lanes >= leastLanes && problem.longestRow() <= evenRow &&
        !problem.isSmall())
      return true;
    if (shape.lanes == 32 || matrix.meanRow() >= segment)
      return matrix.skew() < alikeItems;
    return problem.pieces() > wide && matrix.skew() < alikeRows;
  }

  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    constexpr int64_t shortest = 8, longest = 1024;
    SegmentRule rule = {/*scale=*/problem.isHalf() ? 2.35 : 3.6,
                        /*growth=*/problem.isHalf() ? 0.75 : 0.66,
                        problem.isTiny() ? shortest
                                         : int64_t(2) * shape.inFlight,
                        std::min(longestChain(problem.first.type), longest),
                        /*joinEntries=*/32};
    int32_t segment = rule.choose(problem.gpu, problem.matrix, shape,
                                  countSlices(shape, problem.n()));
    return problem.listAccurateSegments(
        shape, {segment, !staysInOrder(shape, problem, segment)});
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(balanceRows, shape.groups(), on.cutting);
  }
  Arguments arguments(const Work &work) const override {
    return {{}, work.balance()};
  }
  bool isLastResort() const override { return true; }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmmRows, SpMMRowsFamily());

} // namespace sgpu::gpu
