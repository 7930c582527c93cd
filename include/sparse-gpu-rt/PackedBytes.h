//===- PackedBytes.h - Packed weights in the caller's memory ------*- C -*-===//
//
// For bindings, whose library must be able to move, save and replace weights.
// The bytes are the same on every device. The rules of Runtime.h hold here too.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_PACKEDBYTES_H
#define SPARSE_GPU_RT_PACKEDBYTES_H

#include "sparse-gpu-rt/Dot.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Where the weights are in the device's memory. `sgpuPackedGet` has the size.
SGPU_API SgpuStatus sgpuPackedGetBytes(SgpuContext *context,
                                       const SgpuPacked *weights,
                                       void **result);

/// A handle over a copy of the bytes of weights that `info` describes, aligned
/// to 16. Those of 2:4 weights may be overwritten with others between
/// products, so these never run on cuSPARSELt, whose plans keep the weights.
/// Nothing happens on the device.
SGPU_API SgpuStatus sgpuPackedBorrow(SgpuContext *context,
                                     const SgpuPackedInfo *info, void *bytes,
                                     SgpuPacked **result);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_PACKEDBYTES_H
