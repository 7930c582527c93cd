//===- Shares.h - The values of row_shares ----------------------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Formats/Formats.h"

namespace sgpu::gpu {

/// Writes each entry's share at its position in `stored`. If the pattern has
/// positions, it also writes them in its own order to `viewed`. The offsets
/// need not have been checked.
void writeShares(CudaDevice &device, const Flattened &pattern, void *stored,
                 void *viewed);

} // namespace sgpu::gpu
