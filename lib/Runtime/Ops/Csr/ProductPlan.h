//===- ProductPlan.h - The plans that the three products share --*- C++ -*-===//

#pragma once

#include "ProductProblem.h"

namespace sgpu::gpu {

using ProductPlan = Plan<ProductCall>;
using ProductAlgorithm = Algorithm<ProductCall, ProductProblem>;

/// A Selection's `protect` for this call, which must outlive it.
std::function<void(const std::function<void(const ProductCall &)> &)>
protectOutput(CudaDevice &device, const ProductCall &call);

/// A plan that runs another on stand-ins for some of the operands.
class Adapter : public ProductPlan {
public:
  /// The call that the inner plan gets.
  virtual ProductCall substitute(ProductCall call) const = 0;

  void preprocess(CudaDevice &device, const ProductCall &call) override {
    inner->preprocess(device, substitute(call));
  }
  int64_t workspaceBytes() const override { return inner->workspaceBytes(); }

  std::unique_ptr<ProductPlan> inner;
};

/// A plan that holds nothing.
class DirectPlan : public ProductPlan {
public:
  using Run = void (*)(CudaDevice &, const ProductCall &);
  explicit DirectPlan(Run kernel) : kernel(kernel) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    kernel(device, call);
  }
  int64_t bytes() const override { return 0; }

private:
  Run kernel;
};

/// The runtime's own kernel of an op, which is deterministic and accurate.
class GeneralProduct final : public ProductAlgorithm {
public:
  constexpr explicit GeneralProduct(DirectPlan::Run run) noexcept
      : ProductAlgorithm(SGPU_BACKEND_GENERATED, generalKernel), run(run) {}

  bool suits(const ProductProblem &problem) const override {
    return !problem.strategy.fused &&
           problem.strategy.spmmAlg == SGPU_SPMM_DEFAULT;
  }
  double cost(const ProductProblem &) const override {
    return ProductProblem::generalCost;
  }
  std::unique_ptr<ProductPlan> plan(CudaDevice &,
                                    const ProductCall &) const override {
    return std::make_unique<DirectPlan>(run);
  }

  DirectPlan::Run run;
};

// The inner plan of these two adapters writes plain row-major sums, in the
// compute type and with no alpha or beta. A kernel of ours makes the result of
// them.

/// For spmm and spmv: cuts the rows into pieces of at most `longest` entries,
/// which become the rows of the inner call.
std::unique_ptr<Adapter> cutRows(CudaDevice &device, const ProductCall &call,
                                 int64_t longest);

/// For sddmm: the inner call has each entry once, in sorted rows.
std::unique_ptr<Adapter> dropRepeats(CudaDevice &device,
                                     const ProductCall &call);

} // namespace sgpu::gpu
