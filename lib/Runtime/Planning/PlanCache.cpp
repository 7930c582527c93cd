//===- PlanCache.cpp - The plans that a handle keeps ----------------------===//

#include "PlanCache.h"

using namespace sgpu;
using namespace sgpu::gpu;

std::string PlanKey::text() const {
  std::string text(op);
  for (size_t i = 0; i < count; ++i)
    text += concat(" ", numbers[i]);
  return text;
}

std::shared_ptr<AnyPlan> PlanCache::find(CudaDevice &device, const PlanKey &key,
                                         const Maker &succeed) {
  auto found =
      std::find_if(entries.begin(), entries.end(), [&](const Entry &it) {
        return it.device.get() == &device && it.flags == device.flags &&
               it.key == key;
      });
  if (found == entries.end())
    return nullptr;
  entries.splice(entries.begin(), entries, found);
  if (found->plan->isDue(device)) {
    size_t noted = device.notes.size();
    found->plan = succeed();
    found->notes = device.notes.substr(noted);
  } else if (device.flags & SGPU_CONTEXT_REPEAT_NOTES) {
    device.notes += found->notes;
  }
  found->captured = found->captured || device.isCapturing();
  return found->plan;
}

std::shared_ptr<AnyPlan> PlanCache::insert(CudaDevice &device,
                                           const PlanKey &key,
                                           const Maker &make,
                                           bool handleIsCaptured) {
  constexpr size_t capacity = 64;
  if (!handleIsCaptured)
    device.refuseCapture();
  size_t noted = device.notes.size();
  std::shared_ptr<AnyPlan> made = make();
  entries.remove_if(
      [](const Entry &it) { return !it.captured && it.plan->isStale(); });
  auto oldest = std::find_if(entries.rbegin(), entries.rend(),
                             [](const Entry &it) { return !it.captured; });
  if (entries.size() >= capacity && oldest != entries.rend())
    entries.erase(std::next(oldest).base());
  entries.push_front({key, device.shared_from_this(), device.flags, made,
                      device.notes.substr(noted), handleIsCaptured});
  return made;
}
