//===- Descriptors.h - Sparse and dense descriptors ---------------*- C -*-===//

#ifndef SPARSE_GPU_RT_DESCRIPTORS_H
#define SPARSE_GPU_RT_DESCRIPTORS_H

#include "sparse-gpu-rt/Core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SgpuSpMat SgpuSpMat;
typedef struct SgpuDnMat SgpuDnMat;
typedef struct SgpuDnVec SgpuDnVec;

typedef enum SgpuMode {
  SGPU_NON_TRANSPOSE = 0,
  SGPU_TRANSPOSE = 1,
  SGPU_CONJUGATE_TRANSPOSE = 2,
} SgpuMode;

/// The most matrices in a batch, as in cuSPARSE.
enum { SGPU_MAX_BATCH = 65535 };

// Descriptors borrow the arrays that they are given. Sizes and strides count
// elements. A `capacity` is the length of an array, or -1 if that is unknown.
// Outside a call, the functions that destroy also take a null context.

/// The device on which a descriptor of any kind was created.
SGPU_API void sgpuDescriptorDevice(const void *descriptor, SgpuDevice *device,
                                   int32_t *ordinal);

//===----------------------------------------------------------------------===//
// Sparse matrices
//===----------------------------------------------------------------------===//

typedef enum SgpuFormat {
  SGPU_CSR = 0,
  SGPU_CSC = 1,
  SGPU_COO = 2,
  SGPU_BSR = 3,
  SGPU_BLOCKED_ELL = 4,
} SgpuFormat;

typedef struct SgpuStorage {
  SgpuFormat format;
  /// SGPU_I32 or SGPU_I64.
  SgpuType indexType;
  /// 1 and 1, unless the format has blocks.
  int64_t blockRows, blockCols;
} SgpuStorage;

typedef struct SgpuIndices {
  void *data;
  /// The matrix's index type, or a narrower one.
  SgpuType type;
  /// From one index to the next, and from one matrix of a batch to the next.
  int64_t stride, batchStride;
} SgpuIndices;

/// The outer and inner arrays, and the values, of each format:
/// - CSR: row offsets, columns, and a value for each column.
/// - CSC: column offsets, rows, and a value for each row.
/// - COO: rows, columns, and a value for each pair.
/// - BSR: offsets of the rows of blocks, block columns, and row-major blocks.
/// - Blocked-ELL: none, block columns, and a row-major matrix.
///
/// Blocked-ELL has the same number of square blocks in each row of blocks, side
/// by side in the values. The column -1 marks a block that is padding. In every
/// format, entries may be unsorted or repeated; repeated ones add up.
typedef struct SgpuSparse {
  SgpuStorage storage;
  SgpuType valueType;
  /// 0 or 1: the first offset, and the number of the first row and column.
  int32_t indexBase;
  int64_t rows, cols;
  /// The inner indices of one matrix: its entries, or its blocks.
  int64_t nnz;
  SgpuIndices outer, inner;
  void *values;
  int64_t valueBatchStride;
  /// 1 for one matrix. An array with a batch stride of 0 serves them all.
  int64_t batchCount;
  /// Non-zero for a batch of CSR matrices whose rows follow each other in one
  /// set of arrays. Then `nnz` is their total, and the batch strides are 0.
  int32_t stacked;
} SgpuSparse;

/// The first use checks the indices, which must not change
/// afterwards. The values may change between any two calls.
SGPU_API SgpuStatus sgpuSpMatCreate(SgpuContext *context,
                                    const SgpuSparse *arrays,
                                    SgpuSpMat **result);
SGPU_API SgpuStatus sgpuSpMatGet(SgpuContext *context, const SgpuSpMat *matrix,
                                 SgpuSparse *result);
/// `nnz` counts the values of one matrix, those inside blocks included.
SGPU_API SgpuStatus sgpuSpMatGetSize(SgpuContext *context,
                                     const SgpuSpMat *matrix, int64_t *rows,
                                     int64_t *cols, int64_t *nnz);

typedef enum SgpuArray {
  SGPU_OUTER = 0,
  SGPU_INNER = 1,
  SGPU_VALUES = 2,
} SgpuArray;

/// One array, and its length from the first matrix of a batch to the last.
/// Fails for indices that are strided, or narrower than the index type.
SGPU_API SgpuStatus sgpuSpMatGetArray(SgpuContext *context,
                                      const SgpuSpMat *matrix, SgpuArray array,
                                      void **data, int64_t *length);
/// Gives the matrix other values in the same pattern. Its analysis stays.
SGPU_API SgpuStatus sgpuSpMatSetValues(SgpuContext *context, SgpuSpMat *matrix,
                                       void *values, int64_t capacity);
/// Fails unless the matrix is of this kind. A negative size matches any.
SGPU_API SgpuStatus sgpuSpMatExpect(SgpuContext *context,
                                    const SgpuSpMat *matrix, SgpuType valueType,
                                    int64_t rows, int64_t cols,
                                    const SgpuStorage *storage);
/// Fails, naming the first bad offset or index, if there is one. If `canonical`
/// is not 0, so is an entry that is repeated or out of order. Waits.
SGPU_API SgpuStatus sgpuSpMatValidate(SgpuContext *context,
                                      const SgpuSpMat *matrix,
                                      int32_t canonical);
SGPU_API SgpuStatus sgpuSpMatDestroy(SgpuContext *context, SgpuSpMat *matrix);

/// The commonest case: one CSR matrix, zero-based, with one type of indices.
typedef struct SgpuCsr {
  SgpuType valueType, indexType;
  int64_t rows, cols, nnz;
  /// rows + 1, nnz and nnz elements.
  void *offsets, *columns, *values;
} SgpuCsr;

SGPU_API SgpuStatus sgpuCsrCreate(SgpuContext *context, SgpuType valueType,
                                  SgpuType indexType, int64_t rows,
                                  int64_t cols, int64_t nnz, void *offsets,
                                  void *columns, void *values,
                                  SgpuSpMat **result);
SGPU_API SgpuStatus sgpuCsrGet(SgpuContext *context, const SgpuSpMat *matrix,
                               SgpuCsr *result);
/// A matrix that owns a copy of the values, and shares the indices and all that
/// is worked out from them. Either may be destroyed first. Borrowed indices
/// must outlive both.
SGPU_API SgpuStatus sgpuSpMatClone(SgpuContext *context,
                                   const SgpuSpMat *matrix, SgpuSpMat **result);
/// A matrix on the same arrays, whose values nothing will change while it
/// lives. A product that needs them in another order then gathers them only
/// once. Either may be destroyed first, and no call writes to the result.
SGPU_API SgpuStatus sgpuSpMatFreeze(SgpuContext *context,
                                    const SgpuSpMat *matrix,
                                    SgpuSpMat **result);
/// A clone, with the values rounded to another real floating-point type.
SGPU_API SgpuStatus sgpuSpMatConvertValues(SgpuContext *context,
                                           const SgpuSpMat *matrix,
                                           SgpuType valueType,
                                           SgpuSpMat **result);
/// Gives the matrix other arrays, of the stated lengths, and drops its plans.
SGPU_API SgpuStatus sgpuCsrSetPointers(SgpuContext *context, SgpuSpMat *matrix,
                                       void *offsets, int64_t numOffsets,
                                       void *columns, void *values,
                                       int64_t numEntries);

//===----------------------------------------------------------------------===//
// Dense matrices and vectors
//===----------------------------------------------------------------------===//

typedef enum SgpuOrder {
  SGPU_ROW_MAJOR = 0,
  SGPU_COLUMN_MAJOR = 1,
} SgpuOrder;

typedef struct SgpuDense {
  SgpuType type;
  SgpuOrder order;
  int64_t rows, cols;
  /// From one row to the next, or in column-major order one column.
  int64_t ld;
  void *values;
  int64_t batchCount, batchStride;
} SgpuDense;

SGPU_API SgpuStatus sgpuDnMatCreateOrdered(SgpuContext *context, SgpuType type,
                                           void *values, int64_t capacity,
                                           int64_t rows, int64_t cols,
                                           int64_t ld, SgpuOrder order,
                                           SgpuDnMat **result);
/// Finds the order from the strides, of which one must be 1. The capacity is
/// what the matrix spans.
SGPU_API SgpuStatus sgpuDnMatCreate(SgpuContext *context, SgpuType type,
                                    void *values, int64_t rows, int64_t cols,
                                    int64_t rowStride, int64_t colStride,
                                    SgpuDnMat **result);
SGPU_API SgpuStatus sgpuDnMatCreateBatch(SgpuContext *context, SgpuType type,
                                         void *values, int64_t count,
                                         int64_t rows, int64_t cols,
                                         int64_t batchStride, int64_t rowStride,
                                         int64_t colStride, SgpuDnMat **result);
SGPU_API SgpuStatus sgpuDnMatGet(SgpuContext *context, const SgpuDnMat *matrix,
                                 SgpuDense *result);
/// Gives the matrix other memory, in the same layout.
SGPU_API SgpuStatus sgpuDnMatSetValues(SgpuContext *context, SgpuDnMat *matrix,
                                       void *values, int64_t capacity);
/// Gives it other memory, in that memory's layout. Rows and columns must stay.
SGPU_API SgpuStatus sgpuDnMatSetView(SgpuContext *context, SgpuDnMat *matrix,
                                     void *values, int64_t count, int64_t rows,
                                     int64_t cols, int64_t batchStride,
                                     int64_t rowStride, int64_t colStride);
SGPU_API SgpuStatus sgpuDnMatSetStridedBatch(SgpuContext *context,
                                             SgpuDnMat *matrix, int64_t count,
                                             int64_t stride);
SGPU_API SgpuStatus sgpuDnMatDestroy(SgpuContext *context, SgpuDnMat *matrix);

/// The stride must be 1.
SGPU_API SgpuStatus sgpuDnVecCreate(SgpuContext *context, SgpuType type,
                                    void *values, int64_t size, int64_t stride,
                                    SgpuDnVec **result);
/// Describes the vector as a matrix of one column.
SGPU_API SgpuStatus sgpuDnVecGet(SgpuContext *context, const SgpuDnVec *vector,
                                 SgpuDense *result);
SGPU_API SgpuStatus sgpuDnVecSetValues(SgpuContext *context, SgpuDnVec *vector,
                                       void *values, int64_t capacity);
SGPU_API SgpuStatus sgpuDnVecDestroy(SgpuContext *context, SgpuDnVec *vector);

/// Fails unless `dense` is a vector (rank 1) or a matrix (rank 2) of this kind.
/// A negative size matches any.
SGPU_API SgpuStatus sgpuDenseExpect(SgpuContext *context, const void *dense,
                                    int32_t rank, SgpuType type, int64_t rows,
                                    int64_t cols);

//===----------------------------------------------------------------------===//
// cuSPARSE's own descriptors
//===----------------------------------------------------------------------===//

// `raw` is a cusparseDnMatDescr_t or a cusparseSpMatDescr_t. These functions
// need the cuSPARSE library, but no GPU. Our setters update the raw descriptor;
// nothing else may change it while ours lives.

typedef enum SgpuOwnership {
  /// Ours destroys the raw descriptor, if it is created at all.
  SGPU_ADOPT = 0,
  /// The raw descriptor stays the caller's, and must outlive ours.
  SGPU_BORROW = 1,
} SgpuOwnership;

SGPU_API SgpuStatus sgpuDnMatFromRaw(SgpuContext *context, void *raw,
                                     SgpuOwnership ownership,
                                     SgpuDnMat **result);
/// cuSPARSE has no way to read a BSR matrix or a sparse batch's strides, so
/// those are refused.
SGPU_API SgpuStatus sgpuSpMatFromRaw(SgpuContext *context, void *raw,
                                     SgpuOwnership ownership,
                                     SgpuSpMat **result);
/// Lends the raw descriptor, which is made if there is none yet.
SGPU_API SgpuStatus sgpuDnMatGetRaw(SgpuContext *context, SgpuDnMat *matrix,
                                    void **raw);
SGPU_API SgpuStatus sgpuSpMatGetRaw(SgpuContext *context, SgpuSpMat *matrix,
                                    void **raw);
/// Destroys our descriptor, and leaves the raw one to the caller.
SGPU_API SgpuStatus sgpuDnMatRelease(SgpuContext *context, SgpuDnMat *matrix,
                                     void **raw);
SGPU_API SgpuStatus sgpuSpMatRelease(SgpuContext *context, SgpuSpMat *matrix,
                                     void **raw);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_DESCRIPTORS_H
