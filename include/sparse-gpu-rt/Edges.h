//===- Edges.h - Products on a list of edges, with no matrix ------*- C -*-===//

#ifndef SPARSE_GPU_RT_EDGES_H
#define SPARSE_GPU_RT_EDGES_H

#include "sparse-gpu-rt/Descriptors.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The ends of `count` edges, as zero-based numbers on the device.
typedef struct SgpuEdges {
  const void *sources, *targets;
  /// In elements, between the numbers of neighbouring edges.
  int64_t stride;
  int64_t count;
  /// SGPU_I32 or SGPU_I64.
  SgpuType type;
} SgpuEdges;

/// The op `aggregate`. It keeps nothing of the edges, and does not wait.
SGPU_API SgpuStatus sgpuAggregate(SgpuContext *context, const SgpuEdges *edges,
                                  int32_t mean, int32_t transposed,
                                  const SgpuDnMat *x, SgpuDnMat *out);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_EDGES_H
