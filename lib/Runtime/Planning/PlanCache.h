//===- PlanCache.h - The plans that a handle keeps --------------*- C++ -*-===//

#pragma once

#include "Plan.h"
#include "Runtime/CUDA/CudaDevice.h"
#include "Runtime/Core/Keeper.h"

#include <algorithm>
#include <functional>
#include <list>
#include <mutex>

namespace sgpu::gpu {

/// All of a call but its handle that a plan depends on.
class PlanKey {
public:
  /// Enough for the sizes and strides of two views of the highest rank.
  static constexpr size_t capacity = 80;

  /// The name of an op stands for the type of its plans.
  explicit PlanKey(std::string_view op) : op(op) {}

  template <typename... Numbers>
  void add(Numbers... more) {
    ((numbers.at(count++) = static_cast<int64_t>(more)), ...);
  }
  /// Adds what the call's candidates depend on.
  void add(const SgpuStrategy &strategy) {
    add(strategy.id, strategy.backend, strategy.spmmAlg,
        strategy.deterministic);
  }

  bool operator==(const PlanKey &other) const {
    return count == other.count && op == other.op &&
           std::equal(numbers.begin(), numbers.begin() + count,
                      other.numbers.begin());
  }
  /// For the key of a tuning.
  std::string text() const;

private:
  std::string_view op;
  size_t count = 0;
  std::array<int64_t, capacity> numbers{};
};

/// The most recently used plans of one handle, for all ops and contexts.
class PlanCache {
public:
  /// The plan for `key` among those that are `kept`; `make()` gives it the
  /// first time, and `succeed()` once that is due, under the keeper's lock.
  ///
  /// Unless the graph holds the handle's own memory too, a plan cannot be made
  /// during a capture.
  template <typename Call, typename Make, typename Succeed = std::nullptr_t>
  static std::shared_ptr<Plan<Call>>
  get(CudaDevice &device, Keeper &kept, const PlanKey &key, Make make,
      bool handleIsCaptured = false, Succeed succeed = nullptr) {
    std::lock_guard lock(kept.mutex);
    auto &cache = kept.get<PlanCache>();
    std::shared_ptr<AnyPlan> plan = cache.find(device, key, succeed);
    if (!plan)
      plan = cache.insert(device, key, make, handleIsCaptured);
    return std::static_pointer_cast<Plan<Call>>(std::move(plan));
  }

private:
  using Maker = std::function<std::shared_ptr<AnyPlan>()>;
  std::shared_ptr<AnyPlan> find(CudaDevice &device, const PlanKey &key,
                                const Maker &succeed);
  std::shared_ptr<AnyPlan> insert(CudaDevice &device, const PlanKey &key,
                                  const Maker &make, bool handleIsCaptured);

  struct Entry {
    PlanKey key;
    std::shared_ptr<Device> device;
    uint32_t flags;
    std::shared_ptr<AnyPlan> plan;
    std::string notes;
    /// A graph may replay it at any time, so it must stay.
    bool captured;
  };
  /// The most recently used first.
  std::list<Entry> entries;
};

} // namespace sgpu::gpu
