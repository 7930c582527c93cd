//===- Folds.h - Running generated code over each row -------------*- C -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_FOLDS_H
#define SPARSE_GPU_RT_DETAIL_FOLDS_H

#include "sparse-gpu-rt/Products.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Runs the strategy's kernels, or its `hostLoops`, for each head and each row
/// of op(pattern). Some kernels take only words that are `aligned`.
SGPU_API SgpuStatus sgpuFoldRows(SgpuContext *context,
                                 const SgpuStrategy *strategy,
                                 SgpuSpMat *pattern, SgpuMode mode,
                                 int64_t heads, int32_t aligned);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_DETAIL_FOLDS_H
