//===- Masks.h - The calls behind masked attention ----------------*- C -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_MASKS_H
#define SPARSE_GPU_RT_DETAIL_MASKS_H

#include "sparse-gpu-rt/Products.h"

#ifdef __cplusplus
extern "C" {
#endif

/// An array of up to four dimensions. Strides count elements.
typedef struct SgpuMaskArray {
  void *data;
  /// 0 if the array is absent.
  int64_t elementBytes;
  int64_t sizes[4], strides[4];
} SgpuMaskArray;

/// Runs `masked_attention`, or its gradient if that has arrays. There is one of
/// the `arrays` for each sgpu::masks::Role. The four numbers may be null.
SGPU_API SgpuStatus sgpuMaskedAttention(
    SgpuContext *context, const SgpuStrategy *strategy,
    const SgpuMaskArray *arrays, const int64_t *before, const int64_t *after,
    const double *scale, const double *dropout);

/// Runs `tile_mask` on the pattern, or if that is null on the first of the five
/// `arrays`, which are in the order of the op's.
SGPU_API SgpuStatus sgpuTileMask(SgpuContext *context, SgpuSpMat *pattern,
                                 const SgpuMaskArray *arrays,
                                 int64_t *numBitmaps, int64_t *numIndices,
                                 int64_t *numEntries);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_DETAIL_MASKS_H
