//===- Entries.h - Mapping, choosing and adding entries -----------*- C -*-===//

#ifndef SPARSE_GPU_RT_ENTRIES_H
#define SPARSE_GPU_RT_ENTRIES_H

#include "sparse-gpu-rt/Descriptors.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The matrix with the same indices and plans, and values of its own in this
/// type, which have yet to be written.
SGPU_API SgpuStatus sgpuSpMatEmptyLike(SgpuContext *context, const SgpuSpMat *a,
                                       SgpuType valueType, SgpuSpMat **result);

/// y[i] = the sum of row i of op(A), which is no batch. y has A's element type.
SGPU_API SgpuStatus sgpuSumRows(SgpuContext *context, SgpuSpMat *a,
                                SgpuMode mode, SgpuDnVec *y);

/// The two arrays of the op `get_landmarks`, with their lengths. They last as
/// long as A's pattern, and serve this context alone. A is CSR or CSC and no
/// batch, with zero-based, contiguous indices of its index type.
SGPU_API SgpuStatus sgpuSpMatGetLandmarks(SgpuContext *context, SgpuSpMat *a,
                                          void **words, int64_t *wordsLength,
                                          void **runs, int64_t *runsLength);

// These take CSR, CSC or COO, and no batch.

/// A frozen matrix whose indices are checked, zero-based, contiguous, sorted
/// and distinct. It shares A's arrays if they are that, and is a copy
/// otherwise. With `asStored` any order does, and nothing is copied.
SGPU_API SgpuStatus sgpuSpMatNormalize(SgpuContext *context, SgpuSpMat *a,
                                       int32_t asStored, SgpuSpMat **result);
/// A frozen matrix with A's indices and plans, in which each entry is 1 over
/// the number of entries in its row. The type is real and no integer.
SGPU_API SgpuStatus sgpuSpMatRowShares(SgpuContext *context, SgpuSpMat *a,
                                       SgpuType valueType, SgpuSpMat **result);
/// The entries whose flag on the device is not zero, in their order; a clone if
/// that is all of them. This waits for the stream.
SGPU_API SgpuStatus sgpuSpMatFilter(SgpuContext *context, SgpuSpMat *a,
                                    const int8_t *flags, int64_t count,
                                    SgpuSpMat **result);
/// Those rows of a CSR matrix whose zero-based numbers, of an index type, are
/// on the device. This waits for the stream.
SGPU_API SgpuStatus sgpuSpMatGatherRows(SgpuContext *context, SgpuSpMat *a,
                                        const void *rows, SgpuType type,
                                        int64_t count, SgpuSpMat **result);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_ENTRIES_H
