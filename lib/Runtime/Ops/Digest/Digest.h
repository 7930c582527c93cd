//===- Digest.h - A number that changes when an array does ------*- C++ -*-===//
//
// It is the sum of a hash of each word with its position. The hash is a
// bijection, so two different words at one position never give the same.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Runtime/Operands/Formats/Entries.h"

namespace sgpu {

SGPU_ON_DEVICE inline uint64_t hashWord(uint64_t word, int64_t position) {
  word += (static_cast<uint64_t>(position) + 1) * 0x9E3779B97F4A7C15;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
  word = (word ^ word >> 27) * 0x94D049BB133111EB;
  return word ^ word >> 31;
}

/// Waits for a digest, and gives it. Any thread may call it, and many times.
using PendingDigest = std::function<uint64_t()>;

namespace gpu {
PendingDigest startDigest(CudaDevice &device, const void *data, int64_t bytes);
} // namespace gpu

} // namespace sgpu
