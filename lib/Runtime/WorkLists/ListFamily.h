//===- ListFamily.h - A family whose kernels follow a work list -*- C++ -*-===//

#pragma once

#include "Runtime/Planning/Family.h"
#include "Work.h"

namespace sgpu::gpu {

/// Offers each of its variants that suits, with each of its cuttings.
///
/// Kernel is the struct of the family's header. `problem.takes(shape)` holds
/// the conditions that all of an op's families have.
template <typename Kernel, typename Call, typename Problem>
class ListFamily : public Family<Call, Problem> {
public:
  using Shape = typename Kernel::Shape;
  using Arguments = typename Kernel::template Arguments<Numbers>;

  constexpr ListFamily() noexcept
      : Family<Call, Problem>(SGPU_BACKEND_GENERATED) {}

  /// Whether a variant gives the right result.
  virtual bool suits(const Shape &, const Problem &) const { return true; }
  virtual double cost(const Shape &, const Problem &) const = 0;
  /// Whether the family stands a chance when it is timed.
  virtual bool isPromising(const Problem &) const { return true; }
  /// The usual one first.
  virtual Cuttings cuttings(const Shape &, const Problem &) const = 0;
  virtual std::unique_ptr<Plan<Call>> plan(CudaDevice &, const Call &,
                                           const Problem &,
                                           const Variant<Shape> &,
                                           Cutting) const = 0;

  void offer(const Problem &problem, Candidates<Call> &all) const final {
    std::vector<Variant<Shape>> suiting;
    int32_t widest = 0;
    for (const auto &variant : variantsOf<Kernel>(problem.strategy))
      if (problem.takes(variant.shape) && suits(variant.shape, problem)) {
        suiting.push_back(variant);
        widest = std::max(widest, variant.shape.width);
      }
    for (const Variant<Shape> &variant : suiting) {
      const Shape &shape = variant.shape;
      // Single elements never beat vectors.
      bool promising =
          problem.strategy.kernel ||
          (isPromising(problem) &&
           (shape.width == widest || (shape.narrowBytes && widest <= 2)));
      std::string name = shape.name();
      double price = cost(shape, problem);
      for (CuttingOption option : cuttings(shape, problem))
        all.push_back({name + option.cutting.label(), name, Kernel::id, price,
                       promising && option.worthTiming,
                       [this, &problem, variant, option](CudaDevice &device,
                                                         const Call &call) {
                         return plan(device, call, problem, variant,
                                     option.cutting);
                       }});
    }
  }

protected:
  ~ListFamily() = default;
};

} // namespace sgpu::gpu
