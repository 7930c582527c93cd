//===- SlotJoin.h - Making C of the sums that runs have left ----*- C++ -*-===//

#pragma once

#include "Runtime/Ops/Csr/ProductCall.h"
#include "Runtime/WorkLists/WorkLists.h"

namespace sgpu::gpu {

/// Adds up the slots of each band in their order. `slots` has `height` rows of
/// f32 sums for each of the list's, and C has aligned rows.
void joinSlots(CudaDevice &device, const ProductCall &call,
               const WorkList &list, const Dense &slots, int32_t height);

} // namespace sgpu::gpu
