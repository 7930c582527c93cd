//===- Composing.h - For a program's own kernels and lowering -----*- C -*-===//

#ifndef SPARSE_GPU_RT_COMPOSING_H
#define SPARSE_GPU_RT_COMPOSING_H

#include "sparse-gpu-rt/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SgpuLaunchConfig {
  /// The grid counts blocks, and each of its sizes is a multiple of the
  /// cluster's. A cluster of more than one block needs sm_90.
  int64_t grid[3], block[3], cluster[3];
  int32_t sharedBytes;
  /// Whether the kernel runs on `stream`, a cudaStream_t of the same GPU. It
  /// still follows the context's earlier work, and precedes its later work.
  int32_t hasStream;
  void *stream;
} SgpuLaunchConfig;

/// sgpuLaunch, with clusters or on another stream.
SGPU_API SgpuStatus sgpuLaunchWith(SgpuContext *context,
                                   const SgpuKernel *kernel,
                                   const SgpuLaunchConfig *config,
                                   void **parameters);

/// An array in device memory, and the tiles of it that TMA is to move.
typedef struct SgpuTiledArray {
  void *data;
  /// Each has `rank` numbers of elements, from the outermost dimension.
  const int64_t *sizes, *strides, *box;
  int32_t rank, elementBytes;
  /// Whether the elements are floats, and if so whether they are bf16.
  int32_t isFloat, isBrainFloat;
  /// The values of CUtensorMapInterleave, CUtensorMapSwizzle,
  /// CUtensorMapL2promotion and CUtensorMapFloatOOBfill.
  int32_t interleave, swizzle, promotion, fill;
} SgpuTiledArray;

/// Makes a CUtensorMap in device memory, which is owned as if it came from
/// sgpuAlloc. Needs sm_90, and cannot be captured in a graph.
SGPU_API SgpuStatus sgpuTensorMapCreate(SgpuContext *context,
                                        const SgpuTiledArray *array,
                                        void **result);

/// sgpuReportFailure if the context has failed, for code that has no branch.
SGPU_API void sgpuReportAnyFailure(SgpuContext *context, const char *location);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_COMPOSING_H
