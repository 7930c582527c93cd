//===- Dot.h - The C ABI for 2:4 data and packed weights ----------*- C -*-===//
//
// The rules of Runtime.h on failures, threads and streams hold here too.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_DOT_H
#define SPARSE_GPU_RT_DOT_H

#include "sparse-gpu-rt/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The element types of a view. F32 and I32 are only for results, and I16 is a
/// word of metadata.
typedef SgpuType SgpuDotType;
#define SGPU_DOT_F16 SGPU_F16
#define SGPU_DOT_BF16 SGPU_BF16
#define SGPU_DOT_I8 SGPU_I8
#define SGPU_DOT_E4M3 SGPU_E4M3
#define SGPU_DOT_E5M2 SGPU_E5M2
#define SGPU_DOT_F32 SGPU_F32
#define SGPU_DOT_I32 SGPU_I32
#define SGPU_DOT_I16 SGPU_U16

/// A strided array in the device's memory, of rank 16 at most.
typedef struct SgpuView {
  void *data;
  SgpuDotType type;
  int32_t rank;
  /// In host memory. Strides count elements.
  const int64_t *sizes, *strides;
} SgpuView;

/// Keeps the two largest magnitudes of every four elements along `dimension`.
/// `out` may be `dense` itself.
SGPU_API SgpuStatus sgpuPrune(SgpuContext *context, int64_t dimension,
                              const SgpuView *dense, const SgpuView *out);
/// Refuses input that is not 2:4, and so waits for the stream.
SGPU_API SgpuStatus sgpuCompress(SgpuContext *context, int64_t dimension,
                                 const SgpuView *dense, const SgpuView *values,
                                 const SgpuView *meta);
SGPU_API SgpuStatus sgpuDecompress(SgpuContext *context, int64_t dimension,
                                   const SgpuView *values, const SgpuView *meta,
                                   const SgpuView *out);

/// Weights in the kernels' own layout, with the plans of their products.
///
/// Their dimensions are the batch ones, the rows, and then the contracting
/// ones, of which the last is sparse. Each of the three may have several.
typedef struct SgpuPacked SgpuPacked;

/// Only 2:4 weights may be other than one matrix of f16 or bf16.
typedef enum SgpuPacking {
  SGPU_PACK_TWO_FOUR = 0,
  SGPU_PACK_BLOCKS = 1,
  SGPU_PACK_UNSTRUCTURED = 2,
  /// As a request: whichever suits the weights.
  SGPU_PACK_AUTO = 3,
} SgpuPacking;

typedef struct SgpuPackedInfo {
  SgpuDotType type;
  int32_t rank, batchRank, contractingRank;
  /// Those of the dense form; valid while the handle is.
  const int64_t *sizes;
  /// The device memory that the weights take, without their plans.
  int64_t bytes;
  SgpuPacking packing;
  /// The side of a block; or of unstructured weights, the bytes of the largest
  /// piece.
  int32_t unit;
} SgpuPackedInfo;

/// Copies the arrays, and does not wait.
SGPU_API SgpuStatus sgpuPack(SgpuContext *context, int32_t batchRank,
                             int32_t contractingRank, const SgpuView *values,
                             const SgpuView *meta, SgpuPacked **result);
/// Packs a dense array, and waits. For blocks, a side of 0 leaves the choice
/// open; other formats need 0.
SGPU_API SgpuStatus sgpuPackDense(SgpuContext *context, int32_t batchRank,
                                  int32_t contractingRank, SgpuPacking packing,
                                  int32_t block, const SgpuView *dense,
                                  SgpuPacked **result);
/// Writes the dense form.
SGPU_API SgpuStatus sgpuUnpack(SgpuContext *context, const SgpuPacked *weights,
                               const SgpuView *out);
SGPU_API SgpuStatus sgpuPackedGet(SgpuContext *context,
                                  const SgpuPacked *weights,
                                  SgpuPackedInfo *result);
SGPU_API SgpuStatus sgpuPackedDestroy(SgpuContext *context,
                                      SgpuPacked *weights);

/// out[batch, rows, columns] = weights[batch, rows, K] * dense[batch, K,
/// columns], plus `out` itself if `accumulate`.
///
/// If the strategy's variants have an epilogue, `words` are its arguments;
/// otherwise it is null.
SGPU_API SgpuStatus sgpuDot(SgpuContext *context, const SgpuStrategy *strategy,
                            SgpuPacked *weights, const SgpuView *dense,
                            const SgpuView *out, int32_t accumulate,
                            const int64_t *words, int32_t numWords);

/// The same with the transpose of one matrix of f16 or bf16.
SGPU_API SgpuStatus sgpuDotTransposed(SgpuContext *context,
                                      const SgpuStrategy *strategy,
                                      SgpuPacked *weights,
                                      const SgpuView *dense,
                                      const SgpuView *out, int32_t accumulate,
                                      const int64_t *words, int32_t numWords);

/// Names a file to load if the dynamic linker does not find cuSPARSELt.
SGPU_API void sgpuSetCusparseLtFallback(const char *path);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_DOT_H
