//===- AttentionTilesPlan.cpp - Planning attention on tensor cores --------===//

#include "AttentionFamily.h"
#include "TileSteps.h"
#include "sparse-gpu-rt/detail/kernels/AttentionTiles.h"

namespace sgpu::gpu {
namespace {
using TileArguments = AttentionTileArguments<Numbers>;

/// The kernel, and then the joining of each tile's parts.
class TilesPlan final : public AttentionPlan<TileArguments> {
public:
  template <typename Shape>
  TilesPlan(const AttentionCall &call, const Variant<Shape> &variant, Work work,
            TileArguments arguments, int32_t height)
      : AttentionPlan(call, variant, std::move(work), arguments),
        height(height) {}

  void run(CudaDevice &device, const AttentionCall &call) override {
    AttentionPlan::run(device, call);
    joinAttentionTiles(device, call, *work.list, height,
                       work.partials.get<float>());
  }

private:
  int32_t height;
};

/// Where one of the two kernels is the fastest.
struct Reach {
  /// The work from which it wins, on any rows and on those that `rows` has to
  /// split; and its lead over the other.
  int64_t leastWork, leastSplitWork;
  double lead;
  /// The most scores that it may compute for each entry: for dense rows of up
  /// to `wide` columns, and for longer ones.
  int64_t narrowScores, wideScores;
};

template <typename Kernel>
struct TilesFamily final : ListFamily<Kernel, AttentionCall, AttentionProblem> {
  using Problem = AttentionProblem;
  using Shape = typename Kernel::Shape;
  /// The products of a row that hide a tile's setup.
  static constexpr double fillingRow = 8192;
  static constexpr double denseShare = 0.04, payingReuse = 4, promisingRow = 32;
  /// From this reuse in four rows, windows get as much with no padding.
  static constexpr double windowReuse = 2.5;
  static constexpr int64_t wide = 96;
  static constexpr double splitRow = 256;

  constexpr explicit TilesFamily(Reach reach) noexcept : reach(reach) {}

  bool suits(const Shape &shape, const Problem &problem) const override {
    // A tile and a column make one 32-bit key.
    return problem.takesShared(shape) &&
           (problem.pattern.rows / AttentionMma::height + 1) *
                   problem.pattern.cols <=
               UINT32_MAX;
  }
  double cost(const Shape &, const Problem &problem) const override {
    const MatrixStatistics &pattern = problem.pattern;
    double mean = pattern.meanRow();
    bool wins = problem.work() >= (mean < splitRow ? reach.leastWork
                                                   : reach.leastSplitWork) &&
                mean * static_cast<double>(problem.columns()) >= fillingRow &&
                (mean / static_cast<double>(pattern.cols) >= denseShare ||
                 (pattern.reuse.of16 >= payingReuse &&
                  pattern.reuse.of4 < windowReuse));
    return 2 * (wins ? favoured : unfavoured) - reach.lead;
  }
  bool isPromising(const Problem &problem) const override {
    return problem.pattern.meanRow() >= promisingRow;
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    return listBlockCounts(shape.minBlocks * problem.gpu.multiprocessors,
                           !problem.hasEvenRows());
  }

  std::unique_ptr<Plan<AttentionCall>>
  plan(CudaDevice &device, const AttentionCall &call, const Problem &problem,
       const Variant<Shape> &variant, Cutting cutting) const override {
    int64_t each =
        problem.columns() > wide ? reach.wideScores : reach.narrowScores;
    auto tiles = planAttentionTiles(
        device, Pattern::of(call.view->pattern.csr), Kernel::height,
        Kernel::crossesTiles, cutting, call.out.count,
        call.strategy.kernel ? INT64_MAX : each * problem.pattern.nnz);
    if (!tiles)
      return nullptr;
    Work work(device, std::make_shared<WorkList>(std::move(*tiles)), 0, 0);
    work.partials = Buffer(device,
                           call.out.count * work.list->slots * Kernel::height *
                               (call.out.dense.cols + tileStateExtra),
                           SGPU_F32);
    TileArguments arguments = {{},
                               static_cast<uint32_t>(work.list->itemBlocks),
                               work.starts(),
                               work.entries(),
                               work.masks(),
                               work.partials.get()};
    return std::make_unique<TilesPlan>(call, variant, std::move(work),
                                       arguments, Kernel::height);
  }

  Reach reach;
};
} // namespace

SGPU_DEFINE_LISTED(AttentionFamily, attentionMma,
                   TilesFamily<AttentionMma>({400'000, 400'000, 0, 10, 10}));
SGPU_DEFINE_LISTED(AttentionFamily, attentionWgmma,
                   TilesFamily<AttentionWgmma>({smallWork, 100'000, 1, 10,
                                                18}));

} // namespace sgpu::gpu
