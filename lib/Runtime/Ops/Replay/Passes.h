//===- Passes.h - A replay whose every pass the host runs -------*- C++ -*-===//

#pragma once

#include "Runtime/Core/Context.h"

namespace sgpu {

class Passes : public Replay {
public:
  Passes(Device &device, uint64_t times, const int32_t *test)
      : device(device), times(times), test(test) {}

  bool next() override {
    bool goesOn = test ? done == 0 || holds() : done < times;
    done += goesOn;
    return goesOn;
  }

protected:
  bool holds() const {
    int32_t word = 0;
    device.copy(&word, test, sizeof word);
    return word != 0;
  }

  Device &device;
  uint64_t times, done = 0;
  const int32_t *test;
};

namespace gpu {
/// One that goes on as a CUDA graph.
std::unique_ptr<Replay> beginReplay(CudaDevice &device, uint64_t times,
                                    const int32_t *test);
} // namespace gpu

} // namespace sgpu
