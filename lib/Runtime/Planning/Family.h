//===- Family.h - An op's ways to run, and their ranking --------*- C++ -*-===//

#pragma once

#include "Plan.h"
#include "sparse-gpu-rt/detail/kernels/Variant.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <vector>

namespace sgpu::gpu {

/// Costs order an op's candidates: lower is better. Where an op has no model of
/// time, a family adds its variants' misfit, of a few units, to one of these.
inline constexpr double favoured = -100, unfavoured = 100;

/// The octaves between two sizes.
inline double distance(int64_t a, int64_t b) {
  return std::abs(std::log2(static_cast<double>(a) / static_cast<double>(b)));
}

/// A plan that has yet to be made.
template <typename Call>
struct Candidate {
  /// VARIANT/PLAN, or just a name.
  std::string name;
  /// Shared by the candidates that run one kernel on different plans.
  std::string variant;
  /// The `id` of a generated kernel's family; otherwise empty.
  std::string_view family;
  double cost;
  bool worthTiming;
  /// Gives null if the analysis shows that it does not suit.
  std::function<std::unique_ptr<Plan<Call>>(CudaDevice &, const Call &)> plan;
};

template <typename Call>
using Candidates = std::vector<Candidate<Call>>;

/// One entry of an op's list: some kernels, or an algorithm of a library.
///
/// A Problem is plain data: a call's `strategy`, statistics, layouts and a
/// GpuDescription. It outlives the candidates. All but making a plan is a pure
/// function of it, and so is tested without a GPU.
template <typename Call, typename Problem>
class Family {
public:
  /// The back end that it belongs to, library or generated.
  const SgpuBackend backend;

  /// Adds the candidates that give the right result.
  virtual void offer(const Problem &problem, Candidates<Call> &all) const = 0;

protected:
  constexpr explicit Family(SgpuBackend backend) noexcept : backend(backend) {}
  /// Trivial, since a thread may still be planning while the process exits.
  ~Family() = default;
};

template <typename Call, typename Problem>
using Families = std::vector<const Family<Call, Problem> *>;

/// In an op's list: the family of that name, which its plan's file defines.
#define SGPU_LISTED(Type, name)                                                \
  [] {                                                                         \
    extern const Type &name;                                                   \
    return &name;                                                              \
  }()

/// In that file: gives the name to an object, which lasts for ever.
#define SGPU_DEFINE_LISTED(Type, name, ...)                                    \
  extern const Type &name;                                                     \
  static const auto name##Object = __VA_ARGS__;                                \
  const Type &name = name##Object

/// A family of one candidate.
template <typename Call, typename Problem>
class Algorithm : public Family<Call, Problem> {
public:
  constexpr Algorithm(SgpuBackend backend, const char *name) noexcept
      : Family<Call, Problem>(backend), name(name) {}

  const char *name;
  virtual bool suits(const Problem &) const { return true; }
  /// Of equal costs, the first in the list wins.
  virtual double cost(const Problem &) const { return 0; }
  virtual bool worthTiming() const { return true; }
  virtual std::unique_ptr<Plan<Call>> plan(CudaDevice &device,
                                           const Call &call) const = 0;

  void offer(const Problem &problem, Candidates<Call> &all) const final {
    if (suits(problem))
      all.push_back({name,
                     name,
                     {},
                     cost(problem),
                     worthTiming(),
                     [this](CudaDevice &device, const Call &call) {
                       return plan(device, call);
                     }});
  }

protected:
  ~Algorithm() = default;
};

/// One of a strategy's generated kernels.
template <typename Shape>
struct Variant {
  /// Its place in the strategy. A plan outlives the program that it was made
  /// for, but its key makes this the same kernel in every call that it serves.
  int32_t index;
  Shape shape;
};

/// Those of one family, whose header is Kernel's.
template <typename Kernel, typename Shape = typename Kernel::Shape>
std::vector<Variant<Shape>> variantsOf(const SgpuStrategy &strategy) {
  std::vector<Variant<Shape>> found;
  for (int32_t index = 0; index < strategy.numVariants; ++index)
    if (const SgpuVariant &it = strategy.variants[index];
        std::string_view(it.family) == Kernel::id)
      found.push_back({index, *static_cast<const Shape *>(it.shape)});
  return found;
}

/// Equal costs keep their order.
template <typename Call>
Candidates<Call> orderByCost(Candidates<Call> all) {
  std::multimap<double, Candidate<Call>> ordered;
  for (Candidate<Call> &candidate : std::exchange(all, {}))
    ordered.emplace(candidate.cost, std::move(candidate));
  for (auto &[cost, candidate] : ordered)
    all.push_back(std::move(candidate));
  return all;
}

/// The candidates that the strategy allows, the most likely winner first.
template <typename Call, typename Problem>
Candidates<Call> rank(const Families<Call, Problem> &families,
                      const Problem &problem) {
  const SgpuStrategy &strategy = problem.strategy;
  Candidates<Call> all;
  for (const auto *family : families)
    if (strategy.backend == SGPU_BACKEND_AUTO ||
        strategy.backend == family->backend)
      family->offer(problem, all);
  if (strategy.kernel)
    all.erase(std::remove_if(all.begin(), all.end(),
                             [&](const Candidate<Call> &it) {
                               return !matchesKernel(it.name, strategy.kernel);
                             }),
              all.end());
  return orderByCost(std::move(all));
}

} // namespace sgpu::gpu
