//===- ReplayApi.cpp - Steering a replay ----------------------------------===//

#include "Passes.h"
#include "sparse-gpu-rt/Replay.h"

using namespace sgpu;

static std::unique_ptr<Replay> begin(Device &device, uint64_t times,
                                     const int32_t *test) {
  if (test && device.isCapturing())
    refuse("a loop whose test is on the GPU waits for the stream, and so "
           "cannot be captured in a CUDA graph");
  if constexpr (withCuda)
    if (auto *cuda = device.cuda(); cuda && !device.isCapturing())
      return gpu::beginReplay(*cuda, times, test);
  return std::make_unique<Passes>(device, times, test);
}

SgpuStatus sgpuReplayBegin(SgpuContext *context, uint64_t times,
                           const int32_t *test) {
  return guard(context, [&](Device &device) {
    context->replay.reset();
    context->replay = begin(device, times, test);
  });
}

SgpuStatus sgpuReplayNext(SgpuContext *context, int32_t *again) {
  if (again)
    *again = 0;
  return guard(context, [&](Device &) {
    int32_t &out = deref(again, "the result");
    // It is out of the context meanwhile, so its own failures count.
    std::unique_ptr<Replay> replay = std::move(context->replay);
    if (!replay)
      refuse("no replay has begun");
    out = replay->next();
    if (out)
      context->replay = std::move(replay);
  });
}
