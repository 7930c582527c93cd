//===- Padding.cpp - Wide kernels for rows that are not aligned -----------===//

#include "Padding.h"
#include "Layouts.h"
#include "ProductPlan.h"

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
/// Runs another plan on copies of the dense operands.
class PaddedPlan final : public ProductPlan {
public:
  PaddedPlan(std::unique_ptr<ProductPlan> inner, LayoutChoice choice)
      : inner(std::move(inner)), choice(choice) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    LayoutCopies(device, call, choice).run(*inner);
  }
  int64_t bytes() const override { return inner->bytes(); }

private:
  std::unique_ptr<ProductPlan> inner;
  LayoutChoice choice;
};
} // namespace

static ProductProblem pad(ProductProblem problem, LayoutChoice choice) {
  // In microseconds.
  constexpr double perCopy = 1.4, perByte = 5e-7;
  for (auto [dense, isCopied] : {std::pair(&problem.first, choice.first),
                                 std::pair(&problem.second, choice.second)})
    if (isCopied) {
      *dense = layOutCopy(*dense, choice.cols);
      problem.copyTime +=
          perCopy + perByte * static_cast<double>(dense->rows) *
                        static_cast<double>(dense->ld * bytesOf(dense->type));
    }
  return problem;
}

Candidates<ProductCall> gpu::rankWithPadding(const ProductFamilies &families,
                                             const ProductProblem &problem) {
  Candidates<ProductCall> all = rank(families, problem);
  LayoutChoice choice =
      choosePadding(problem.strategy, problem.first, problem.second);
  if (!(choice.first || choice.second) || problem.strategy.numVariants == 0 ||
      problem.matrix.nnz == 0)
    return all;
  auto padded = std::make_shared<const ProductProblem>(pad(problem, choice));
  Candidates<ProductCall> more;
  for (Candidate<ProductCall> &it : rank(families, *padded)) {
    if (it.family.empty() ||
        std::any_of(all.begin(), all.end(), [&](const auto &known) {
          return known.variant == it.variant;
        }))
      continue;
    // Wide loads alone do not pay for the copies, or those would be made.
    if (it.cost > favoured / 2)
      it.cost += unfavoured;
    it.worthTiming &= padded->copyTime < padded->estimateGathering();
    it.plan = [padded, choice, plan = it.plan](CudaDevice &device,
                                               const ProductCall &call) {
      std::unique_ptr<ProductPlan> made = plan(device, call);
      if (made)
        made = std::make_unique<PaddedPlan>(std::move(made), choice);
      return made;
    };
    more.push_back(std::move(it));
  }
  all.insert(all.end(), more.begin(), more.end());
  return orderByCost(std::move(all));
}
