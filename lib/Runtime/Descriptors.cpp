//===- Descriptors.cpp - Sparse and dense descriptors ---------------------===//

#include "Descriptors.h"
#include "Context.h"

using namespace sgpu;

static void checkElementType(SgpuType type) {
  if (static_cast<unsigned>(type) >= SGPU_I64)
    refuse("type ", type, " is no element type");
}

static void checkShape(int64_t rows, int64_t cols) {
  if (rows < 0 || cols < 0)
    refuse("a matrix cannot have ", rows, " rows and ", cols, " columns");
}

static void checkArray(const Device &device, const char *name,
                       const void *array, bool empty, SgpuType type) {
  if (empty)
    return;
  if (!array)
    refuse("the ", name, " are null");
  // A GPU loads a complex number whole; the host, by its parts.
  int64_t parts = isComplex(type) && device.kind == SGPU_DEVICE_HOST ? 2 : 1;
  if (reinterpret_cast<uintptr_t>(array) % (bytesOf(type) / parts) != 0)
    refuse("the ", name, " are not aligned to their type, ", nameOf(type));
}

static void checkCsr(const Device &device, const SgpuCsr &csr,
                     int64_t numOffsets) {
  checkElementType(csr.valueType);
  if (csr.indexType != SGPU_I32 && csr.indexType != SGPU_I64)
    refuse("indices must be i32 or i64");
  checkShape(csr.rows, csr.cols);
  if (csr.nnz < 0)
    refuse("a matrix cannot have ", csr.nnz, " entries");
  if (auto problem =
          checkCsrSizes(csr.indexType, csr.rows, csr.cols, numOffsets, csr.nnz))
    refuse(*problem);
  checkArray(device, "offsets", csr.offsets, false, csr.indexType);
  checkArray(device, "columns", csr.columns, csr.nnz == 0, csr.indexType);
  checkArray(device, "values", csr.values, csr.nnz == 0, csr.valueType);
}

Structure SgpuSpMat::getStructure(Device &device, const char *name) {
  std::lock_guard lock(mutex);
  if (pendingEntries)
    refuse(name, " is the result of an SpGEMM that has not been copied yet");
  if (structure)
    return *structure;

  Structure found = device.inspect(csr);
  auto read = [&](const void *array, int64_t position) {
    return withIndexType(csr.indexType, [&](auto index) -> int64_t {
      device.copy(&index,
                  static_cast<const decltype(index) *>(array) + position,
                  sizeof index);
      return index;
    });
  };
  if (found.badOffset >= 0)
    refuse("offset ", found.badOffset, " of ", name, " is ",
           read(csr.offsets, found.badOffset),
           ", but the offsets must ascend from 0 to the number of entries, ",
           csr.nnz);
  if (found.badColumn >= 0)
    refuse("entry ", found.badColumn, " of ", name, " is in column ",
           read(csr.columns, found.badColumn), ", but ", name, " has ",
           csr.cols, " columns");
  structure = found;
  return found;
}

SgpuStatus sgpuCsrCreate(SgpuContext *context, SgpuType valueType,
                         SgpuType indexType, int64_t rows, int64_t cols,
                         int64_t nnz, void *offsets, void *columns,
                         void *values, SgpuSpMat **result) {
  return guard(context, [&](Device &device) {
    SgpuSpMat *&out = deref(result, "the result");
    SgpuCsr csr = {valueType, indexType, rows,    cols,
                   nnz,       offsets,   columns, values};
    checkCsr(device, csr, -1);
    out = context->adopt(std::make_unique<SgpuSpMat>(device, csr));
  });
}

SgpuStatus sgpuCsrSetPointers(SgpuContext *context, SgpuSpMat *matrix,
                              void *offsets, int64_t numOffsets, void *columns,
                              void *values, int64_t numEntries) {
  return guard(context, [&](Device &device) {
    SgpuCsr csr = use(device, matrix, "the matrix").csr;
    // The new arrays might not outlive the call.
    context->checkOwned(matrix, "sets the arrays of a matrix");
    csr.offsets = offsets;
    csr.columns = columns;
    csr.values = values;
    csr.nnz = numEntries;
    checkCsr(device, csr, numOffsets);
    matrix->csr = csr;
    matrix->forget();
  });
}

SgpuStatus sgpuCsrGet(SgpuContext *context, const SgpuSpMat *matrix,
                      SgpuCsr *result) {
  return guard(context, [&](Device &) {
    if (deref(matrix, "the matrix").pendingEntries)
      refuse("the matrix is the result of an SpGEMM that was never copied");
    deref(result, "the result") = matrix->csr;
  });
}

SgpuStatus sgpuSpMatGetSize(SgpuContext *context, const SgpuSpMat *matrix,
                            int64_t *rows, int64_t *cols, int64_t *nnz) {
  return guard(context, [&](Device &) {
    const SgpuCsr &csr = deref(matrix, "the matrix").csr;
    deref(rows, "rows") = csr.rows;
    deref(cols, "cols") = csr.cols;
    deref(nnz, "nnz") = matrix->pendingEntries.value_or(csr.nnz);
  });
}

SgpuStatus sgpuSpMatDestroy(SgpuContext *context, SgpuSpMat *matrix) {
  return destroyDescriptor(context, matrix);
}

static Dense describeDense(const Device &device, SgpuType type, void *values,
                           int64_t rows, int64_t cols, int64_t rowStride,
                           int64_t colStride) {
  checkElementType(type);
  checkShape(rows, cols);
  bool empty = rows == 0 || cols == 0;
  checkArray(device, "values", values, empty, type);
  // The stride of a dimension of size 1 is never used.
  if (empty || rows == 1)
    rowStride = std::max<int64_t>(cols, 1);
  if (empty || cols == 1)
    colStride = 1;
  if (colStride == 1 && rowStride >= cols)
    return {type, values, rows, cols, true, rowStride};
  if ((rowStride == 1 || rows == 1) && colStride >= rows)
    return {type, values, rows, cols, false, colStride};
  refuse("a ", rows, " by ", cols, " matrix with strides ", rowStride, " and ",
         colStride, " is neither row-major nor column-major");
}

SgpuStatus sgpuDnMatCreate(SgpuContext *context, SgpuType type, void *values,
                           int64_t rows, int64_t cols, int64_t rowStride,
                           int64_t colStride, SgpuDnMat **result) {
  return guard(context, [&](Device &device) {
    SgpuDnMat *&out = deref(result, "the result");
    out = context->adopt(std::make_unique<SgpuDnMat>(
        device,
        describeDense(device, type, values, rows, cols, rowStride, colStride)));
  });
}

SgpuStatus sgpuDnMatDestroy(SgpuContext *context, SgpuDnMat *matrix) {
  return destroyDescriptor(context, matrix);
}

SgpuStatus sgpuDnVecCreate(SgpuContext *context, SgpuType type, void *values,
                           int64_t size, int64_t stride, SgpuDnVec **result) {
  return guard(context, [&](Device &device) {
    SgpuDnVec *&out = deref(result, "the result");
    if (size > 1 && stride != 1)
      refuse("the vector must be contiguous, but the stride is ", stride);
    out = context->adopt(std::make_unique<SgpuDnVec>(
        device, describeDense(device, type, values, size, 1, 1, 1)));
  });
}

SgpuStatus sgpuDnVecDestroy(SgpuContext *context, SgpuDnVec *vector) {
  return destroyDescriptor(context, vector);
}
