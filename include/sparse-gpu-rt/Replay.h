//===- Replay.h - Loops that stay on the device -------------------*- C -*-===//

#ifndef SPARSE_GPU_RT_REPLAY_H
#define SPARSE_GPU_RT_REPLAY_H

#include "sparse-gpu-rt/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Begins the op `replay`: with `times`, unless there is a `test`.
SGPU_API SgpuStatus sgpuReplayBegin(SgpuContext *context, uint64_t times,
                                    const int32_t *test);
/// The caller runs the body for as long as this gives an `again` other than 0.
/// That may be fewer times than the device does. A failure ends the loop.
SGPU_API SgpuStatus sgpuReplayNext(SgpuContext *context, int32_t *again);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_REPLAY_H
