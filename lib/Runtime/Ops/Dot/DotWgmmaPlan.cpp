//===- DotWgmmaPlan.cpp - Planning the 2:4 product by wgmma ---------------===//

#include "DotLaunch.h"
#include "sparse-gpu-rt/detail/kernels/DotWgmma.h"

namespace sgpu::gpu {

/// A box is one panel of a stage, or the half of it that a block fetches for a
/// pair.
static TensorMap mapPanels(const Matrices &b, const DotLaunch &launch) {
  const DotTile &shape = launch.tile;
  bool byRows = !shape.runsAlongK();
  Dense first = {shape.factorBytes() == 1 ? SGPU_I8 : SGPU_F16,
                 b.data,
                 b.rows,
                 b.cols,
                 byRows,
                 byRows ? b.rowStride : b.colStride};
  return describeToTma(
      {first, b.batch, b.batchStride},
      {static_cast<int32_t>(shape.runs() / launch.clusterRows), shape.span()});
}

static DotWgmma::Shape shapeOf(const DotLaunch &launch) {
  return {launch.tile};
}

/// Unless K is split, the blocks stay, and take tiles in turn.
static int64_t countBlocks(const GpuDescription &gpu, const DotCall &call,
                           const DotLaunch &launch) {
  int64_t tiles = launch.tiles(call.weights->layout),
          sharers = launch.sharers();
  return sharers * (launch.split == 1
                        ? std::min(tiles, gpu.multiprocessors / sharers)
                        : tiles);
}

namespace {
/// One launch, or two that share the columns.
using Launches = std::vector<DotLaunch>;

class WgmmaPlan final : public DotKernelPlan {
public:
  WgmmaPlan(CudaDevice &device, const DotCall &call, const Launches &launches)
      : DotKernelPlan(device, call, launches.front().tile,
                      countPartials(device.gpu, call, launches)),
        launches(launches) {}

private:
  static int64_t countPartials(const GpuDescription &gpu, const DotCall &call,
                               const Launches &launches) {
    int64_t sums = 0;
    for (const DotLaunch &launch : launches)
      if (launch.hasStretches(call))
        sums = std::max(sums, countBlocks(gpu, call, launch) * launch.split *
                                  launch.tile.rows * launch.tile.cols);
    return sums;
  }

  void start(CudaDevice &device, const DotCall &call, const Matrices &b,
             const Matrices &c) override {
    for (const DotLaunch &launch : launches) {
      DotWgmma::Arguments<Numbers> arguments = {
          describe(call, launch, b, c),
          static_cast<uint32_t>(launch.clusterRows),
          static_cast<uint32_t>(launch.clusterCols), launch.streamsWeights()};
      TensorMap map = mapPanels(b, launch);
      parameters.start(arguments).add(call.words, call.numWords).add(&map);
      DotWgmma::Shape shape = shapeOf(launch);
      launchKernel(device.stream, call.strategy.variants[launch.variant].kernel,
                   {{countBlocks(device.gpu, call, launch), launch.split, 1},
                    {shape.threads(), 1, 1},
                    shape.sharedBytes()},
                   {{launch.sharers(), launch.split, 1}, /*startsEarly=*/true},
                   parameters.data());
    }
  }

  Launches launches;
};

struct WgmmaFamily final : DotFamily {
  constexpr WgmmaFamily() noexcept : Family(SGPU_BACKEND_GENERATED) {}

  /// All ways to compute the columns from `firstCol` on.
  static Launches listLaunches(const DotProblem &problem, int64_t firstCol) {
    Launches all;
    for (const auto &[index, shape] : variantsOf<DotWgmma>(problem.strategy)) {
      DotLaunch whole = {index, shape, firstCol, problem.n};
      Launches splits = listSplits(problem, whole, shape.sharedBytes());
      if (splits.empty())
        continue;
      all.insert(all.end(), splits.begin(), splits.end());
      if (problem.weights.m > shape.rows && shape.runs() % 16 == 0)
        all.emplace_back(whole).clusterRows = 2;
      if (whole.tilesAcross() > 1)
        all.emplace_back(whole).clusterCols = 2;
    }
    return all;
  }

  static double cost(const DotProblem &problem, const Launches &launches) {
    constexpr double earlyLaunchCost = 800, clusterCost = 2000;
    // The bytes a cycle that the blocks of a cluster exchange.
    constexpr double exchangeRate = 12;
    // The early prefetch saves time only where a call reads its weights once.
    int64_t hidden =
        problem.n <= DotLaunch::streamingCols ? DotWgmma::earlyStages : 0;
    int64_t all = problem.gpu.multiprocessors;
    double total = 0;
    for (const DotLaunch &launch : launches) {
      double rows = launch.tile.rows, cols = launch.tile.cols;
      // wgmma is as fast as it reads its operands from shared memory. Large
      // clusters leave some multiprocessors out.
      total += costOf(problem, launch,
                      {earlyLaunchCost, rows / 64 * (cols + 32),
                       clusterCost + 2 * rows * cols / exchangeRate,
                       launch.split > 2 ? all * 10 / 11 : all, hidden});
    }
    // Of two that tie, the pair that shares the dense operand reads less.
    constexpr double tieBreak = 1e-3;
    total -= launches.front().clusterRows > 1 ? tieBreak : 0;
    return total + copyCostOf(problem, launches.front().tile);
  }

  /// Leaves the columns of a partly filled last wave to smaller tiles, if there
  /// is one.
  static Launches cutOffLastWave(const DotProblem &problem, DotLaunch launch) {
    int64_t clusters = problem.gpu.multiprocessors / launch.sharers();
    int64_t across = launch.tiles(problem.weights) / clusters * clusters /
                     launch.tilesDown(problem.weights);
    if (launch.split > 1 || across == 0 || across == launch.tilesAcross())
      return {};
    launch.endCol = across * launch.clusterCols * launch.tile.cols;
    Launches best;
    for (const DotLaunch &rest : listLaunches(problem, launch.endCol))
      if (rest.tile.denseOrder == launch.tile.denseOrder &&
          (best.empty() || cost(problem, {launch, rest}) < cost(problem, best)))
        best = {launch, rest};
    return best;
  }

  void offer(const DotProblem &problem,
             Candidates<DotCall> &all) const override {
    for (const DotLaunch &whole : listLaunches(problem, 0))
      for (const Launches &launches :
           {Launches{whole}, cutOffLastWave(problem, whole)}) {
        std::string name;
        for (const DotLaunch &launch : launches)
          name += (name.empty() ? "" : "+") + shapeOf(launch).name() +
                  launch.label();
        if (!launches.empty())
          all.push_back(
              {name, name, DotWgmma::id, cost(problem, launches), true,
               [launches](CudaDevice &device, const DotCall &call) {
                 return std::make_unique<WgmmaPlan>(device, call, launches);
               }});
      }
  }
};
} // namespace

SGPU_DEFINE_LISTED(DotFamily, dotWgmma, WgmmaFamily());

} // namespace sgpu::gpu
