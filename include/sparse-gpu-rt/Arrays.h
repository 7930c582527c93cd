//===- Arrays.h - Scans and sorts of index arrays -----------------*- C -*-===//

#ifndef SPARSE_GPU_RT_ARRAYS_H
#define SPARSE_GPU_RT_ARRAYS_H

#include "sparse-gpu-rt/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Adds to each of `count` numbers on the device all those before it.
SGPU_API SgpuStatus sgpuPrefixSum(SgpuContext *context, uint64_t *numbers,
                                  int64_t count);

/// A stable sort of the numbers, by those low bits of their keys that a number
/// below `limit` can have.
SGPU_API SgpuStatus sgpuSortByKey(SgpuContext *context, uint64_t *numbers,
                                  const uint64_t *keys, int64_t count,
                                  uint64_t limit);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_ARRAYS_H
