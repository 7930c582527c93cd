//===- Linked.h - For programs compiled ahead of time -------------*- C -*-===//

#ifndef SPARSE_GPU_RT_LINKED_H
#define SPARSE_GPU_RT_LINKED_H

#include "sparse-gpu-rt/Dot.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Goes up with each release, since kernels and their plans change together.
enum { SGPU_ABI_VERSION = 2 };

/// Fails unless `version` is this runtime's.
SGPU_API SgpuStatus sgpuAbiExpect(SgpuContext *context, int32_t version);

/// Fails unless the weights are of this kind. A negative size matches any.
SGPU_API SgpuStatus sgpuPackedExpect(SgpuContext *context,
                                     const SgpuPacked *weights, SgpuType type,
                                     int32_t rank, const int64_t *sizes,
                                     int32_t batchRank, int32_t contractingRank,
                                     SgpuPacking packing, int32_t block);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_LINKED_H
