//===- Solvers.h - What iterative solvers are made of -------------*- C -*-===//

#ifndef SPARSE_GPU_RT_SOLVERS_H
#define SPARSE_GPU_RT_SOLVERS_H

#include "sparse-gpu-rt/Products.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum SgpuSolveFlags {
  SGPU_SOLVE_UNIT_DIAGONAL = 1,
  /// A zero on the diagonal is an error. The call waits for the stream.
  SGPU_SOLVE_CHECK_PIVOTS = 2,
} SgpuSolveFlags;

/// sgpuSpSM and sgpuSpSV, with SgpuSolveFlags and a strategy that may be null.
SGPU_API SgpuStatus sgpuSpSMWith(SgpuContext *context,
                                 const SgpuStrategy *strategy,
                                 const void *alpha, SgpuSpMat *a,
                                 SgpuMode modeA, SgpuTriangle triangle,
                                 int32_t flags, const SgpuDnMat *b,
                                 SgpuMode modeB, SgpuDnMat *x);
SGPU_API SgpuStatus sgpuSpSVWith(SgpuContext *context,
                                 const SgpuStrategy *strategy,
                                 const void *alpha, SgpuSpMat *a,
                                 SgpuMode modeA, SgpuTriangle triangle,
                                 int32_t flags, const SgpuDnVec *b,
                                 SgpuDnVec *x);

/// The op `spmv_dot`. `other` has `size` elements of `type`.
SGPU_API SgpuStatus sgpuSpMVDot(SgpuContext *context,
                                const SgpuStrategy *strategy, const void *alpha,
                                SgpuSpMat *a, SgpuMode modeA,
                                const SgpuDnVec *x, const void *beta,
                                SgpuDnVec *y, const void *other, SgpuType type,
                                int64_t size, double *parts, int32_t numParts);

/// The ops `ilu0`, `ic0` and `multicolor`. Each waits for the stream.
SGPU_API SgpuStatus sgpuILU0(SgpuContext *context, SgpuSpMat *a,
                             SgpuSpMat **result);
SGPU_API SgpuStatus sgpuIC0(SgpuContext *context, SgpuSpMat *a,
                            SgpuSpMat **result);
SGPU_API SgpuStatus sgpuMulticolor(SgpuContext *context, SgpuSpMat *a,
                                   void *order, SgpuType type, int64_t count);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_SOLVERS_H
