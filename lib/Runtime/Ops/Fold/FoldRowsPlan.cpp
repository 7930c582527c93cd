//===- FoldRowsPlan.cpp - Planning a fold by segments of rows -------------===//

#include "FoldCall.h"
#include "Runtime/Planning/PlanCache.h"
#include "Runtime/Planning/Selection.h"
#include "Runtime/WorkLists/ListFamily.h"
#include "Runtime/WorkLists/SegmentRule.h"
#include "sparse-gpu-rt/detail/kernels/FoldRows.h"

namespace sgpu::gpu {
namespace {
using Shape = FoldRows::Shape;

struct FoldProblem {
  GpuDescription gpu;
  SgpuStrategy strategy;
  MatrixStatistics pattern;
  int64_t heads;
  bool aligned;

  int64_t countLayers(const Slicing &shape) const {
    int64_t teams = shape.lanes / shape.lanesAcross;
    return (heads + teams - 1) / teams;
  }
  bool takes(const Slicing &shape) const {
    constexpr int64_t tallestGrid = 65535;
    return (aligned || shape.width == 1) && countLayers(shape) <= tallestGrid &&
           shape.sharedBytes <= gpu.sharedBytesPerBlock;
  }
};

class FoldPlan final : public Plan<FoldCall> {
public:
  FoldPlan(Work given, const Variant<Shape> &variant, int64_t layers)
      : work(std::move(given)), variant(variant.index),
        launch{{work.list->blocks, layers, 1},
               {variant.shape.threads, 1, 1},
               variant.shape.sharedBytes} {}

  void run(CudaDevice &device, const FoldCall &call) override {
    const Flattened &pattern = call.view->pattern;
    FoldRows::Arguments<Numbers> arguments = {
        work.csr(pattern.csr, {}, {}, {}, {}), work.balance(),
        pattern.positions.get(), static_cast<uint32_t>(call.heads)};
    const SgpuStrategy &strategy = call.strategy;
    device.launch(strategy.variants[variant].kernel, launch,
                  parameters.start(arguments)
                      .add(strategy.words, strategy.numWords)
                      .data());
  }
  int64_t bytes() const override { return work.bytes(); }

private:
  Work work;
  int32_t variant;
  LaunchShape launch;
  Parameters parameters;
};

struct FoldRowsFamily final : ListFamily<FoldRows, FoldCall, FoldProblem> {
  double cost(const Shape &shape, const FoldProblem &) const override {
    return shape.width == 1 ? unfavoured : 0;
  }
  Cuttings cuttings(const Shape &shape,
                    const FoldProblem &problem) const override {
    constexpr SegmentRule rule = {/*scale=*/2.55, /*growth=*/0.7, /*least=*/8,
                                  /*most=*/256, /*joinEntries=*/16};
    int64_t longest = problem.pattern.structure.longestRow;
    int32_t segment = rule.choose(problem.gpu, problem.pattern, shape,
                                  problem.countLayers(shape));
    return listSegments({evenOutChains(segment, longest, shape.groups()), true},
                        longest);
  }
  std::unique_ptr<Plan<FoldCall>> plan(CudaDevice &device, const FoldCall &call,
                                       const FoldProblem &problem,
                                       const Variant<Shape> &variant,
                                       Cutting cutting) const override {
    const Shape &shape = variant.shape;
    int64_t layers = problem.countLayers(shape);
    Work work(device,
              std::make_shared<WorkList>(
                  balanceRows(device, Pattern::of(call.view->pattern.csr),
                              shape.groups(), cutting)),
              layers, int64_t(shape.lanes) * shape.stateBytes);
    return std::make_unique<FoldPlan>(std::move(work), variant, layers);
  }
};
} // namespace

/// A fold may read what it writes, and so is never timed.
static std::unique_ptr<Plan<FoldCall>> choosePlan(CudaDevice &device,
                                                  const FoldCall &call) {
  const SgpuCsr &csr = call.view->pattern.csr;
  if (std::max({csr.rows, csr.cols, csr.nnz}) > mostCounted)
    failForNoCandidate(call.strategy);
  FoldProblem problem = {
      device.gpu,
      call.strategy,
      {csr.rows, csr.cols, csr.nnz, call.view->structure, {}},
      call.heads,
      call.aligned};
  static const FoldRowsFamily rows;
  return selectPlan<FoldCall>(device, call,
                              {"fold",
                               rank<FoldCall, FoldProblem>({&rows}, problem),
                               problem.pattern.describe(),
                               {},
                               {}});
}

void fold(CudaDevice &device, const FoldCall &call) {
  PlanKey key("fold");
  key.add(call.strategy);
  key.add(call.heads, call.aligned);
  PlanCache::get<FoldCall>(device, call.view->kept, key, [&] {
    return choosePlan(device, call);
  })->run(device, call);
}

} // namespace sgpu::gpu
