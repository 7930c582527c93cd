//===- Products.h - Products and triangular solves ----------------*- C -*-===//

#ifndef SPARSE_GPU_RT_PRODUCTS_H
#define SPARSE_GPU_RT_PRODUCTS_H

#include "sparse-gpu-rt/Descriptors.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SgpuSpGEMMDescr SgpuSpGEMMDescr;

/// cuSPARSE's algorithms of the same names. The numbers are our own.
typedef enum SgpuSpMMAlg {
  SGPU_SPMM_DEFAULT = 0,
  SGPU_SPMM_CSR_ALG1 = 1,
  SGPU_SPMM_CSR_ALG2 = 2,
  SGPU_SPMM_CSR_ALG3 = 3,
  SGPU_SPMM_COO_ALG1 = 4,
  SGPU_SPMM_COO_ALG2 = 5,
  SGPU_SPMM_COO_ALG3 = 6,
  SGPU_SPMM_COO_ALG4 = 7,
  SGPU_SPMM_BLOCKED_ELL_ALG1 = 8,
  SGPU_SPMM_BSR_ALG1 = 9,
} SgpuSpMMAlg;

typedef enum SgpuSpGEMMKind {
  SGPU_SPGEMM_WORK_ESTIMATION = 0,
  SGPU_SPGEMM_COMPUTE = 1,
} SgpuSpGEMMKind;

typedef enum SgpuBackend {
  SGPU_BACKEND_AUTO = 0,
  SGPU_BACKEND_LIBRARY = 1,
  SGPU_BACKEND_GENERATED = 2,
} SgpuBackend;

/// A generated kernel of a product; see detail/kernels/Variant.h.
typedef struct SgpuVariant SgpuVariant;

/// How a product may run. Null is cuSPARSE, where it is right. The host ignores
/// it.
typedef struct SgpuStrategy {
  SgpuBackend backend;
  SgpuSpMMAlg spmmAlg;
  /// Non-zero asks for the same bits on every run.
  int32_t deterministic;
  int32_t numVariants;
  const SgpuVariant *variants;
  /// Equal for two strategies only if their variants and `kernel` are.
  uint64_t id;
  /// If not null, only the candidates whose names start with this may run.
  const char *kernel;
  /// Non-zero makes a null beta stand for 1. The host heeds this too.
  int32_t accumulate;
  /// Non-zero if the product has a region or another reduction, so that only
  /// the variants can run it, or on the host the function below.
  int32_t fused;
  /// Takes an sgpu::HostArguments.
  void (*hostLoops)(const void *arguments);
  /// What an epilogue's code needs to know of its inputs.
  const int64_t *words;
  int64_t numWords;
} SgpuStrategy;

// Alpha and beta have the output's type, or f32 for a 16-bit output. Null
// stands for alpha = 1 and beta = 0. With beta = 0 the output is not read. In a
// batch, each input has one matrix or as many as the output.

/// C = alpha * op(A) * op(B) + beta * C
SGPU_API SgpuStatus sgpuSpMM(SgpuContext *context, const SgpuStrategy *strategy,
                             const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                             const SgpuDnMat *b, SgpuMode modeB,
                             const void *beta, SgpuDnMat *c);
/// y = alpha * op(A) * x + beta * y
SGPU_API SgpuStatus sgpuSpMV(SgpuContext *context, const SgpuStrategy *strategy,
                             const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                             const SgpuDnVec *x, const void *beta,
                             SgpuDnVec *y);
/// C = alpha * op(A) * op(B) + beta * C, at the entries that C has
SGPU_API SgpuStatus sgpuSDDMM(SgpuContext *context,
                              const SgpuStrategy *strategy, const void *alpha,
                              const SgpuDnMat *a, SgpuMode modeA,
                              const SgpuDnMat *b, SgpuMode modeB,
                              const void *beta, SgpuSpMat *c);

typedef enum SgpuStep {
  SGPU_STEP_RUN = 0,
  /// Only finds the bytes of workspace that the product needs.
  SGPU_STEP_BUFFER_SIZE = 1,
  /// Only analyses the matrix. A workspace then holds the analysis, and nothing
  /// else may write to it for as long as the product is run with it.
  SGPU_STEP_PREPROCESS = 2,
} SgpuStep;

/// Memory of the caller's for cuSPARSE to work in, with any alignment.
typedef struct SgpuWorkspace {
  void *memory;
  int64_t bytes;
} SgpuWorkspace;

// One step of the same three products. With a workspace, and when its size is
// asked for, they run on cuSPARSE. `needed` may be null.

SGPU_API SgpuStatus sgpuSpMMStep(SgpuContext *context,
                                 const SgpuStrategy *strategy,
                                 const void *alpha, SgpuSpMat *a,
                                 SgpuMode modeA, const SgpuDnMat *b,
                                 SgpuMode modeB, const void *beta, SgpuDnMat *c,
                                 SgpuStep step, const SgpuWorkspace *workspace,
                                 int64_t *needed);
SGPU_API SgpuStatus sgpuSpMVStep(SgpuContext *context,
                                 const SgpuStrategy *strategy,
                                 const void *alpha, SgpuSpMat *a,
                                 SgpuMode modeA, const SgpuDnVec *x,
                                 const void *beta, SgpuDnVec *y, SgpuStep step,
                                 const SgpuWorkspace *workspace,
                                 int64_t *needed);
SGPU_API SgpuStatus sgpuSDDMMStep(
    SgpuContext *context, const SgpuStrategy *strategy, const void *alpha,
    const SgpuDnMat *a, SgpuMode modeA, const SgpuDnMat *b, SgpuMode modeB,
    const void *beta, SgpuSpMat *c, SgpuStep step,
    const SgpuWorkspace *workspace, int64_t *needed);

typedef enum SgpuTriangle {
  SGPU_LOWER = 0,
  SGPU_UPPER = 1,
} SgpuTriangle;

/// Solves op(T) * X = alpha * op(B), where T is a triangle of A, with ones on
/// its diagonal if `unitDiagonal` is not 0. X may be B.
SGPU_API SgpuStatus sgpuSpSM(SgpuContext *context, const void *alpha,
                             SgpuSpMat *a, SgpuMode modeA,
                             SgpuTriangle triangle, int32_t unitDiagonal,
                             const SgpuDnMat *b, SgpuMode modeB, SgpuDnMat *x);
SGPU_API SgpuStatus sgpuSpSV(SgpuContext *context, const void *alpha,
                             SgpuSpMat *a, SgpuMode modeA,
                             SgpuTriangle triangle, int32_t unitDiagonal,
                             const SgpuDnVec *b, SgpuDnVec *x);

/// alpha * op(A) * op(B) + beta * D, as a new CSR matrix that owns its arrays.
/// The product keeps only the entries that the mask has too. The mask and D may
/// be null, and a null scalar stands for 1. Waits for the stream.
SGPU_API SgpuStatus sgpuSpGEMM(SgpuContext *context, SgpuBackend backend,
                               int32_t deterministic, const void *alpha,
                               SgpuSpMat *a, SgpuMode modeA, SgpuSpMat *b,
                               SgpuMode modeB, SgpuSpMat *mask,
                               const void *beta, SgpuSpMat *d,
                               SgpuSpMat **result);
/// The entries of the same product, with values of zero.
SGPU_API SgpuStatus sgpuSpGEMMSymbolic(SgpuContext *context, SgpuSpMat *a,
                                       SgpuMode modeA, SgpuSpMat *b,
                                       SgpuMode modeB, SgpuSpMat *mask,
                                       SgpuSpMat **result);
/// C = alpha * op(A) * op(B) + beta * C, at the entries that C has. Null stands
/// for alpha = 1 and beta = 0. Only the first call on three matrices waits.
SGPU_API SgpuStatus sgpuSpGEMMNumeric(SgpuContext *context,
                                      int32_t deterministic, const void *alpha,
                                      SgpuSpMat *a, SgpuMode modeA,
                                      SgpuSpMat *b, SgpuMode modeB,
                                      const void *beta, SgpuSpMat *c);

// op(A) * op(B) by cuSPARSE's protocol, in the caller's memory.

SGPU_API SgpuStatus sgpuSpGEMMCreateDescr(SgpuContext *context,
                                          SgpuSpGEMMDescr **result);
/// With `bufferSize` 0, gives the bytes that the step needs; otherwise runs it.
/// `capacity` is the buffer's real size.
SGPU_API SgpuStatus sgpuSpGEMMWorkEstimationOrCompute(
    SgpuContext *context, SgpuSpGEMMDescr *descr, SgpuSpGEMMKind kind,
    SgpuSpMat *a, SgpuMode modeA, SgpuSpMat *b, SgpuMode modeB, SgpuSpMat *c,
    int64_t bufferSize, void *buffer, int64_t capacity, int64_t *result);
SGPU_API SgpuStatus sgpuSpGEMMCopy(SgpuContext *context, SgpuSpGEMMDescr *descr,
                                   SgpuSpMat *a, SgpuMode modeA, SgpuSpMat *b,
                                   SgpuMode modeB, SgpuSpMat *c);
SGPU_API SgpuStatus sgpuSpGEMMDestroyDescr(SgpuContext *context,
                                           SgpuSpGEMMDescr *descr);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_PRODUCTS_H
