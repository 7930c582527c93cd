//===- Tuning.h - Timing the candidates -------------------------*- C++ -*-===//

#pragma once

#include "Family.h"
#include "Stopwatch.h"

#include <map>

namespace sgpu::gpu {

/// The plan that a call gets.
template <typename Call>
struct Choice {
  /// Null if nothing could be chosen.
  std::unique_ptr<Plan<Call>> plan;
  std::string name, reason;
};

/// Notes why a candidate drops out. A failure of the device ends the call.
inline void passOver(Device &device, const char *op, const std::string &name,
                     const Failure &failure) {
  if (failure.status == SGPU_DEVICE_FAILURE)
    throw failure;
  device.note(op, ": passed over ", name, ": ", failure.what());
}

/// Times each variant's usual plan, and then the others of those that came
/// close. It runs the call many times.
template <typename Call>
Choice<Call> race(CudaDevice &device, const char *op, const Call &call,
                  const Candidates<Call> &candidates) {
  Choice<Call> winner;
  double best = INFINITY;
  Stopwatch stopwatch(device);
  auto enter = [&](const Candidate<Call> &candidate) -> double {
    try {
      auto plan = candidate.plan(device, call);
      if (!plan)
        return INFINITY;
      double time = stopwatch.time([&] { plan->run(device, call); }, best);
      device.note(op, ": timed ", candidate.name, ": ",
                  std::round(time * 100) / 100, " us");
      if (time < best) {
        best = time;
        winner = {std::move(plan), candidate.name, "the fastest when timed"};
      }
      return time;
    } catch (const Failure &failure) {
      passOver(device, op, candidate.name, failure);
      return INFINITY;
    }
  };

  std::map<std::string, double> usual;
  std::vector<const Candidate<Call> *> others;
  for (const auto &candidate : candidates) {
    if (!candidate.worthTiming)
      continue;
    if (usual.count(candidate.variant))
      others.push_back(&candidate);
    else
      usual[candidate.variant] = enter(candidate);
  }
  double cutoff = 1.5 * best;
  for (const auto *candidate : others)
    if (usual[candidate->variant] < cutoff)
      enter(*candidate);
  return winner;
}

} // namespace sgpu::gpu
