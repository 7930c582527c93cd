//===- Entries.h - Mapping and choosing a matrix's entries --------*- C -*-===//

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

// These take CSR, CSC or COO, and no batch.

/// A frozen matrix whose indices are checked, zero-based, contiguous, sorted
/// and distinct. It shares A's arrays if they are that, and is a copy
/// otherwise. With `asStored` any order does, and nothing is copied.
SGPU_API SgpuStatus sgpuSpMatNormalize(SgpuContext *context, SgpuSpMat *a,
                                       int32_t asStored, SgpuSpMat **result);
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
