//===- TensorMap.h - Describing dense matrices to TMA -----------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Matrices.h"

namespace sgpu::gpu {

/// A CUtensorMap, which a kernel takes by value.
struct alignas(128) TensorMap {
  std::array<uint64_t, 16> words;
};

/// What one copy moves: parts of some rows, or of columns if those are the
/// contiguous runs. Their bytes are swizzled if they are 32, 64 or 128.
struct Box {
  int32_t runs, bytes;
};

/// The coordinates are those along a run, of the run, and of the matrix. What
/// lies outside reads as zero. All runs must be aligned to 16 bytes.
TensorMap describeToTma(const DenseBatch &matrices, Box box);

/// A size, and the bytes between neighbours along it.
struct Axis {
  int64_t size, pitch;
};
/// The same for up to five axes, of which the first is along a run, and
/// elements of so many bytes.
TensorMap describeToTma(void *data, int64_t bytes, const Axis *axes,
                        size_t rank, Box box);

} // namespace sgpu::gpu
