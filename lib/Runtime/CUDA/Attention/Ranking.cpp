//===- Ranking.cpp - Ordering attention kernels by a pattern's statistics -===//
//
// The thresholds come from sweeps on an H100. They decide only the speed.
//
//===----------------------------------------------------------------------===//

#include "../GeneratedPlan.h"
#include "AttentionPlan.h"
#include "sparse-gpu-rt/AttentionABI.h"

#include <algorithm>
#include <cmath>

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
class Ranker {
public:
  Ranker(CudaDevice &device, const AttentionCall &call)
      : nnz(call.view->pattern.csr.nnz), work(nnz * call.out.count),
        longest(call.view->structure.longestRow),
        columns(std::max(call.queries.dense.cols, call.out.dense.cols)),
        mean(static_cast<double>(nnz) /
             static_cast<double>(call.out.dense.rows)),
        density(mean / static_cast<double>(call.keys.dense.rows)),
        multiprocessors(device.multiprocessors) {
    if (!tiny() && call.view->structure.sorted)
      reuse = estimateReuse(device, Pattern::of(call.view->pattern.csr));
  }

  /// Lower is better.
  double cost(const Shape &shape) const {
    if (shape.family == Family::TensorTiles)
      return (work >= (crossesTiles(shape) ? 200'000 : 400'000) &&
                      mean * static_cast<double>(columns) >= 8192 &&
                      (density >= 0.04 || reuse.of16 >= 4)
                  ? -200
                  : 200) -
             crossesTiles(shape);
    if (shape.family == Family::Windows)
      return reuse.of4 >= 1.4 ? -100 : 100;
    double misfit =
        std::abs(std::log2(shape.slice() / static_cast<double>(columns)));
    // Short rows gain more from many warps than from many loads in flight.
    bool deep = minute() || (mean >= 32 && !tiny());
    return 50 * (shape.width == 1) + 4 * misfit + shape.loops +
           ((shape.inFlight > 2) != deep) + ((shape.threads > 256) != minute());
  }

  /// Past this, tiles lose to the other families.
  double mostScores(const Shape &shape) const {
    return static_cast<double>(nnz *
                               (crossesTiles(shape) && columns > 96 ? 18 : 10));
  }

  Cutting cutting(const Shape &shape) const {
    if (shape.family == Family::TensorTiles)
      return {shape.minBlocks * multiprocessors, longest > 160};
    if (shape.family == Family::Windows)
      return {tiny() ? 64 : 256, true};
    if (tiny())
      return {minute() ? 8 : 16, true};
    // Even rows stay in order, so that neighbours share what is in the cache.
    if (longest <= 160)
      return {32, false};
    return {work > 800'000 ? 128 : 64, true};
  }

  bool worthTiming(const Shape &shape, Cutting other) const {
    if (shape.family == Family::TensorTiles)
      return mean >= 32;
    int32_t usual = cutting(shape).segment;
    return (shape.family == Family::Rows || reuse.of4 >= 1.25) &&
           4 * other.segment >= usual && other.segment <= 4 * usual &&
           (other.segment <= usual || other.segment < 4 * longest);
  }

  std::string describe() const {
    auto rounded = [](double number) { return std::round(number * 10) / 10; };
    return concat(nnz, " entries, ", rounded(mean), " a row, at most ", longest,
                  reuse.of4 > 1 ? concat(", each column used ",
                                         rounded(reuse.of4), " times in 4 rows")
                                : "");
  }

private:
  bool tiny() const { return work < 250'000; }
  bool minute() const { return work < 30'000; }

  int64_t nnz, work, longest, columns;
  double mean, density;
  int32_t multiprocessors;
  Reuse reuse;
};
} // namespace

BasicRanking<AttentionCall>
gpu::rankGeneratedKernels(CudaDevice &device, const AttentionCall &call) {
  auto shapeOf = [&](int32_t variant) -> const Shape & {
    return call.strategy.variants[variant].shape;
  };
  std::vector<int32_t> order;
  for (int32_t variant = 0; variant < call.strategy.numVariants; ++variant)
    if (suits(device, shapeOf(variant), call))
      order.push_back(variant);
  BasicRanking<AttentionCall> ranking;
  if (order.empty())
    return ranking;
  Ranker ranker(device, call);
  ranking.statistics = ranker.describe();
  std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
    return std::pair(ranker.cost(shapeOf(a)), a) <
           std::pair(ranker.cost(shapeOf(b)), b);
  });

  for (int32_t variant : order) {
    const Shape &shape = shapeOf(variant);
    double mostScores =
        call.strategy.kernel ? HUGE_VAL : ranker.mostScores(shape);
    bool outclassed = shape.width < shapeOf(order[0]).width;
    for (Cutting cutting : listCuttings(shape, ranker.cutting(shape)))
      ranking.candidates.push_back(
          {concat(shape.name(), cutting.byLength ? "/s" : "/n",
                  cutting.segment),
           shape.name(), !outclassed && ranker.worthTiming(shape, cutting),
           [&device, &call, variant, cutting, mostScores] {
             return makeAttentionPlan(device, call, variant, cutting,
                                      mostScores);
           }});
  }
  return ranking;
}
