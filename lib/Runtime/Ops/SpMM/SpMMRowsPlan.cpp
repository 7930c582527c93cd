//===- SpMMRowsPlan.cpp - Planning spmm by balanced rows ------------------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SpMMRows.h"

namespace sgpu::gpu {
namespace {
struct SpMMRowsFamily final : KernelFamily<SpMMRows> {
  /// The pieces of a dense row that fill 4, 8 and 16 lanes.
  static constexpr int64_t narrow = 4, medium = 8, wide = 16;
  /// Rows this short on average leave a group of that many lanes idle.
  static constexpr double fewFor8Lanes = 4, fewForOrder = 8;
  static constexpr double manyFor32Lanes = 24, manyFor8InFlight = 12;
  /// Up to these lengths, rows are even enough to stay in their order, and to
  /// keep 16 lanes busy.
  static constexpr int64_t evenRow = 160, moderateRow = 512;
  /// The pieces of dense rows that the GPU has in flight.
  static constexpr int64_t piecesInFlight = 130'000;
  static constexpr int64_t halfAWave = 500'000;
  static constexpr double scalarCost = 10;

  static double narrowMisfit(const Shape &shape, const Problem &problem) {
    double mean = problem.matrix.meanRow();
    if (shape.isPaired())
      return distance(shape.inFlight, mean < manyFor8InFlight ? 4 : 8) / 2;
    bool isShort = mean < fewFor8Lanes || problem.isTiny();
    return 1 + distance(shape.lanes, isShort ? 8 : 16);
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
      lanes = problem.matrix.meanRow() < fewFor8Lanes ? 4 : 8,
      vectors = 8 / lanes;
    else if (problem.isHalf())
      vectors = problem.isTiny() ? 1 : 2;
    else if (pieces > wide &&
             (problem.isBig() ? problem.matrix.isDenserThan(Problem::denseShare)
                              : problem.matrix.meanRow() >= manyFor32Lanes))
      lanes = 32, vectors = 1;
    else if (pieces > wide && problem.isBig() &&
             problem.longestRow() <= moderateRow)
      lanes = 16;
    return distance(shape.lanes, lanes) + distance(shape.vectors, vectors) +
           2 * problem.waste(shape);
  }

  /// As long as it can be while uneven rows still give every lane some items.
  static int32_t longSegment(const Problem &problem) {
    constexpr int64_t shortest = 64, usual = 256, most = 1024;
    int64_t longest = problem.longestRow();
    int64_t segment = longest > usual
                          ? std::min(longestChain(problem.first.type), most)
                          : usual;
    while (segment > shortest &&
           static_cast<double>(longest) > 2 * problem.matrix.meanRow() &&
           problem.matrix.nnz * problem.pieces() < segment * piecesInFlight)
      segment /= 2;
    return static_cast<int32_t>(segment);
  }

  /// As long as it can be while a matrix of a single wave fills the GPU.
  static int32_t shortSegment(const Problem &problem) {
    if (problem.isHalf())
      return problem.isTiny()                 ? 8
             : problem.isSmall()              ? 16
             : problem.matrix.nnz < halfAWave ? 32
                                              : 64;
    constexpr double itemsOfOnePiece = 24'000;
    double items =
        itemsOfOnePiece / std::sqrt(static_cast<double>(problem.pieces()));
    int32_t segment = 128;
    while (segment > 8 &&
           static_cast<double>(problem.matrix.nnz) < segment * items)
      segment /= 2;
    return segment;
  }

  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    bool uneven = problem.longestRow() > evenRow || problem.isSmall();
    if (problem.isBig())
      return problem.listAccurateSegments(shape,
                                          {longSegment(problem), uneven});
    bool isShort = problem.matrix.meanRow() < fewForOrder &&
                   (problem.isHalf() || problem.pieces() <= medium);
    return problem.listAccurateSegments(
        shape, {shortSegment(problem), uneven || isShort});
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
