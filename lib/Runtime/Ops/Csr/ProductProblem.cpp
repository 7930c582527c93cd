//===- ProductProblem.cpp - What a product's costs depend on --------------===//

#include "ProductProblem.h"

using namespace sgpu;
using namespace sgpu::gpu;

double ProductProblem::libraryCost() const {
  // cuSPARSE's one deterministic spmm is slower than even the general kernel.
  return strategy.deterministic && product == Product::SpMM ? 2 * generalCost
                                                            : generalCost / 2;
}

double ProductProblem::estimateGathering() const {
  // These are for a matrix dense enough that the L1 cache helps.
  constexpr double perGatheredByte = 4.5e-7, perPanelByte = 2e-7;
  bool isShort = pieces() <= 8;
  double start = isHalf() && product == Product::SpMM ? 3.2
                 : isShort                            ? 1.7
                                                      : 2.5;
  double perByte = isHalf() || pieces() <= 16 ? 7.4e-8 : 5.2e-8;
  // Idle lanes take as long as the others.
  int64_t held = !isShort   ? (pieces() + 15) / 16 * 16
                 : isHalf() ? (pieces() > 4 ? 8 : 6)
                            : pieces();
  // The blocks that share a row of spmm's have to meet.
  constexpr double sharedRow = 200, joining = 1.5;
  if (product == Product::SpMM && !isHalf() && matrix.meanRow() >= sharedRow)
    start += joining;
  // The panels of sddmm's tiles are read in order, and once.
  return start +
         perByte * static_cast<double>(16 * held) *
             static_cast<double>(matrix.nnz) +
         (product == Product::SDDMM ? perPanelByte : perGatheredByte) *
             gatheredBytes();
}

/// The share of that time which windows would take.
static double getWindowShare(const ProductProblem &problem) {
  constexpr double overhead = 2.3, overheadOnTensorCores = 1.3;
  return (problem.isHalf() ? overheadOnTensorCores : overhead) /
         problem.matrix.reuse.of4;
}

bool ProductProblem::reusePaysForCopies() const {
  return copyTime == 0 ||
         copyTime < (1 - getWindowShare(*this)) * estimateGathering();
}

double ProductProblem::favourIfFaster(double time) const {
  constexpr double narrowLoads = 1.15;
  double gathering = estimateGathering() * (copyTime > 0 ? narrowLoads : 1);
  time += copyTime;
  // A tall matrix has enough windows to fill the GPU.
  if (product == Product::SpMM && matrix.rows > 8 * matrix.cols &&
      matrix.reuse.of4 >= highReuse)
    gathering *= std::min(getWindowShare(*this), 1.0);
  // Below this time, launches decide, and the estimates are too coarse.
  constexpr double leastTime = 5;
  return time < gathering && gathering >= leastTime
             ? 2 * favoured + time / gathering
             : 2 * unfavoured - gathering / time;
}

Cuttings ProductProblem::listAccurateSegments(const Slicing &shape,
                                              Cutting usual,
                                              int64_t sharers) const {
  int64_t longest = longestRow();
  Cuttings all = listSegments(usual, longest), accurate;
  for (CuttingOption option : all) {
    int64_t segment = option.cutting.segment;
    // An item's sum, and then those of the blocks that share its row.
    if (isAccurate(std::min(longest, segment) / sharers +
                   longest / segment / shape.groups() / shape.groups()))
      accurate.push_back(option);
  }
  // Nothing else can run a fused product.
  return accurate.empty() && strategy.fused ? all : accurate;
}

int64_t gpu::countCallsToPay(int64_t nnz, int64_t rowBytes) {
  // In microseconds. A plan saves a search and a launch, and some of the time
  // that the entries take, each of which reads at least a sector.
  constexpr double analysis = 400, analysisPerEntry = 2e-5;
  constexpr double saved = 4, savedPerByte = 4e-8;
  auto entries = static_cast<double>(nnz);
  double bytes = entries * static_cast<double>(std::max<int64_t>(rowBytes, 32));
  return static_cast<int64_t>(
      std::ceil((analysis + analysisPerEntry * entries) /
                (saved + savedPerByte * bytes)));
}
