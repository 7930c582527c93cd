//===- BlockPlans.cpp - Planning the kernels that read blocks -------------===//

#include "WeightFamily.h"

namespace sgpu::gpu {
namespace {

/// The bytes that reach a multiprocessor in a microsecond.
constexpr double rate = 45e3;

/// What the families have in common.
template <typename Kernel>
struct BlockFamily : KernelFamily<Kernel> {
  using Shape = typename Kernel::Shape;
  using Arguments = typename KernelFamily<Kernel>::Arguments;

  /// A program for weights of any block size has the kernels of all.
  static bool hasSize(const Shape &shape, const ProductProblem &problem) {
    return problem.second.rows == problem.matrix.rows * shape.blockRows;
  }
  void complete(Arguments &arguments, const Shape &shape,
                const ProductCall &call) const override {
    arguments.csr.rows *= shape.blockRows;
    arguments.csr.cols *= shape.blockCols;
    arguments.blocks = {
        call.positions, call.positions != nullptr,
        static_cast<uint32_t>(countBlocksSideBySide(*call.blocks))};
  }
  bool isLastResort() const override { return true; }

protected:
  ~BlockFamily() = default;
};

struct TilesFamily final : BlockFamily<weights::BlockTiles> {
  /// The fewest bytes that repay a block of their own.
  static constexpr double fewestBytes = 200e3;

  bool suits(const Shape &shape, const Problem &problem) const override {
    return hasSize(shape, problem) &&
           isReadByColumns(problem.first) == (shape.firstByColumns != 0);
  }
  int64_t countLayers(const Shape &shape,
                      const Problem &problem) const override {
    return countSlices(shape, problem.n()) * (shape.blockRows / shape.height);
  }
  /// What a block of threads copies for one of the matrix.
  static double countBytes(const Shape &shape) {
    return 2.0 * shape.blockCols * (shape.height + shape.slice());
  }
  double countAllBytes(const Shape &shape, const Problem &problem) const {
    return countBytes(shape) * static_cast<double>(problem.matrix.nnz) *
           static_cast<double>(countLayers(shape, problem));
  }
  int32_t chooseSegment(const Shape &shape, const Problem &problem) const {
    double share = countAllBytes(shape, problem) / problem.gpu.multiprocessors;
    double longest =
        countBytes(shape) * static_cast<double>(problem.longestRow());
    int32_t most = weights::longestItem / (shape.blockCols / weights::square);
    double wanted = longest > 2 * std::max(share, fewestBytes)
                        ? std::max(share, fewestBytes) / countBytes(shape)
                        : most;
    // Items are rounded up to four entries.
    return std::max(static_cast<int32_t>(std::min<double>(wanted, most)) / 4,
                    1) *
           4;
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    constexpr double start = 3;
    double longest = countBytes(shape) *
                     static_cast<double>(std::min<int64_t>(
                         problem.longestRow(), chooseSegment(shape, problem)));
    return start +
           std::max(countAllBytes(shape, problem) / problem.gpu.multiprocessors,
                    longest) /
               rate;
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    int32_t usual = chooseSegment(shape, problem);
    Cuttings all = {{{usual, true}, true}};
    for (int32_t segment = 256; segment >= 4; segment /= 2)
      if (segment < usual)
        all.push_back({{segment, true},
                       segment < problem.longestRow() &&
                           4 * int64_t(segment) > problem.longestRow()});
    return all;
  }

  SharedList analyse(const Shape &, const Analysis &on) const override {
    return on.share(balanceRows, 1, on.cutting);
  }
  int32_t height(const Shape &shape) const override {
    return shape.height * shape.sharers;
  }
  Arguments arguments(const Work &work) const override {
    return {{}, work.balance(), {}, {}};
  }
  void complete(Arguments &arguments, const Shape &shape,
                const ProductCall &call) const override {
    BlockFamily::complete(arguments, shape, call);
    arguments.result = describeResult(call.second);
  }
};

struct SamplesFamily final : BlockFamily<weights::BlockSamples> {
  bool suits(const Shape &shape, const Problem &problem) const override {
    return isReadByColumns(problem.first) == (shape.firstByColumns != 0) &&
           isReadByColumns(problem.second) == (shape.secondByColumns != 0);
  }
  int64_t countLayers(const Shape &shape, const Problem &) const override {
    return int64_t(shape.blockRows / shape.height) *
           (shape.blockCols / shape.slice());
  }
  double cost(const Shape &, const Problem &) const override { return 0; }
  Cuttings cuttings(const Shape &, const Problem &) const override {
    return {{{0, false}, true}};
  }
  SharedList analyse(const Shape &, const Analysis &on) const override {
    WorkList list;
    list.blocks = static_cast<int32_t>(on.csr.nnz);
    list.items = expandRows(on.device, on.csr);
    return std::make_shared<const WorkList>(std::move(list));
  }
  Arguments arguments(const Work &) const override { return {}; }
};

WorkList balanceNarrowly(CudaDevice &device, const Pattern &pattern,
                         int32_t groups, Cutting cutting) {
  WorkList list = balanceRows(device, pattern, groups, cutting);
  narrowColumns(device, pattern, list.itemBlocks * groups, list);
  return list;
}

struct RowsFamily final : BlockFamily<weights::BlockRows> {
  double cost(const Shape &shape, const Problem &problem) const override {
    // A step of the loop takes as long, however many lanes are idle.
    constexpr double start = 3, perLoad = 0.001;
    // For one column, three steps are enough to hide a row's start and end.
    if (constexpr double bestSteps = 3; problem.n() == 1 && shape.slice() == 1)
      return std::abs(std::log2(problem.matrix.meanRow() / shape.together() /
                                shape.inFlight / bestSteps)) /
             64;
    double steps = std::ceil(problem.matrix.meanRow() / shape.together()) + 2;
    double warps = static_cast<double>(problem.matrix.rows *
                                       countSlices(shape, problem.n())) *
                   shape.lanes / warpLanes;
    return start + perLoad * steps * (2 + shape.width) * shape.held() *
                       shape.blockCols * warps / problem.gpu.multiprocessors;
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    constexpr int32_t steps = 32, unevenSkew = 2;
    int32_t usual = evenOutChains(steps * shape.together(),
                                  problem.longestRow(), shape.groups());
    bool isUneven = problem.matrix.skew() > unevenSkew;
    return {{{usual, isUneven}, true},
            {{usual, !isUneven}, true},
            {{usual / 4, true}, usual / 4 < problem.longestRow()}};
  }
  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(shape.slice() == 1 ? balanceNarrowly : balanceRows,
                    shape.groups(), on.cutting);
  }
  int32_t height(const Shape &shape) const override {
    return shape.lanes / shape.lanesAcross * shape.held();
  }
  Arguments arguments(const Work &work) const override {
    return {{},
            work.balance(),
            {},
            work.entries(),
            work.starts(),
            work.entries() != nullptr};
  }
  static constexpr int warpLanes = 32;
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, blockTiles, TilesFamily());
SGPU_DEFINE_LISTED(ProductFamily, blockSamples, SamplesFamily());
SGPU_DEFINE_LISTED(ProductFamily, blockRows, RowsFamily());

} // namespace sgpu::gpu
