//===- WgmmaFamily.h - What the plans of wgmma tiles share ------*- C++ -*-===//

#pragma once

#include "KernelFamily.h"

namespace sgpu::gpu {

/// A family of WgmmaTiles, which is ranked by an estimate of its time.
template <typename Kernel>
class WgmmaFamily : public KernelFamily<Kernel> {
public:
  using Shape = typename Kernel::Shape;

  /// The share of its tiles that a matrix must fill.
  static constexpr double leastFill = 0.01;

  /// In microseconds, if every tile has entries.
  virtual double estimate(const Shape &, const ProductProblem &) const = 0;

  double cost(const Shape &shape, const ProductProblem &problem) const final {
    return problem.favourIfFaster(estimate(shape, problem));
  }
  bool isPromising(const ProductProblem &problem) const final {
    return problem.tilesMayWin();
  }
  Cuttings cuttings(const Shape &, const ProductProblem &) const final {
    return {{{0, false}, true}};
  }
  typename KernelFamily<Kernel>::Arguments
  arguments(const Work &work) const final {
    return {{}, work.bands(), {}};
  }

protected:
  ~WgmmaFamily() = default;
};

} // namespace sgpu::gpu
