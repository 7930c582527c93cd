//===- TileSteps.h - The steps of attention's tiles -------------*- C++ -*-===//

#pragma once

#include "AttentionCall.h"
#include "Runtime/WorkLists/WorkLists.h"

namespace sgpu::gpu {

/// Tiles of `height` rows, for `cutting.segment` blocks at a time, whose runs
/// may `cross` tiles. The rows must be sorted, without repeated columns.
/// Nothing, if the kernel would compute more than `mostScores`.
std::optional<WorkList> planAttentionTiles(CudaDevice &device,
                                           const Pattern &pattern,
                                           int32_t height, bool cross,
                                           Cutting cutting, int64_t heads,
                                           int64_t mostScores);

/// Writes the result, from the states that the kernel left in `partials`.
void joinAttentionTiles(CudaDevice &device, const AttentionCall &call,
                        const WorkList &list, int32_t height,
                        const float *partials);

} // namespace sgpu::gpu
