//===- SparseDescriptors.cpp - Sparse matrices ----------------------------===//

#include "Descriptors.h"
#include "Runtime/Core/Context.h"

using namespace sgpu;

/// The elements from the first of an array to its last, in a whole batch.
static int64_t countSpan(const SgpuSparse &m, int64_t length, int64_t stride,
                         int64_t batchStride) {
  if (length == 0 || (m.batchCount == 0 && batchStride != 0))
    return 0;
  return checkedSize(std::max<int64_t>(m.batchCount - 1, 0), batchStride,
                     checkedSize(length - 1, stride, 1));
}

static int64_t countValueSpan(const SgpuSparse &m) {
  return countSpan(
      m,
      checkedSize(checkedSize(m.nnz, m.storage.blockRows), m.storage.blockCols),
      1, m.valueBatchStride);
}

static void checkIndices(const Device &device, const SgpuSparse &m,
                         const char *name, const SgpuIndices &array,
                         int64_t length) {
  if (array.type != SGPU_U16 && array.type != SGPU_I32 &&
      array.type != m.storage.indexType)
    refuse("the ", name, " must have the index type, ",
           nameOf(m.storage.indexType), ", or a narrower one");
  if (array.stride < 1)
    refuse("the ", name, " cannot have the stride ", array.stride);
  checkBatch(m.batchCount, array.batchStride);
  checkArray(device, name, array.data, array.type,
             countSpan(m, length, array.stride, array.batchStride));
}

static SgpuSparse checkSparse(const Device &device, SgpuSparse m,
                              int64_t outerLength = -1) {
  SgpuFormat format = m.storage.format;
  checkElementType(m.valueType);
  checkStorage(m.storage);
  checkShape(m.rows, m.cols);
  checkBatch(m.batchCount, m.valueBatchStride);
  if (m.nnz < 0)
    refuse("a matrix cannot have ", m.nnz, " entries");
  if (m.indexBase != 0 && m.indexBase != 1)
    refuse("the index base must be 0 or 1, not ", m.indexBase);
  require(checkSparseSizes(m.storage, m.rows, m.cols, outerLength, m.nnz));
  if (format == SGPU_BLOCKED_ELL)
    m.outer = {nullptr, m.storage.indexType, 1, 0};
  if (m.batchCount == 1) {
    m.outer.batchStride = m.inner.batchStride = m.valueBatchStride = 0;
    m.stacked = 0;
  }
  if (m.stacked && (format != SGPU_CSR || m.outer.batchStride ||
                    m.inner.batchStride || m.valueBatchStride))
    refuse("a stacked batch must be csr, and have no batch strides");
  checkIndices(device, m, hasOffsets(format) ? "offsets" : "rows", m.outer,
               countOuter(m));
  checkIndices(device, m, format == SGPU_CSC ? "rows" : "columns", m.inner,
               m.nnz);
  checkArray(device, "values", m.values, m.valueType, countValueSpan(m));
  return m;
}

SgpuSpMat::SgpuSpMat(const Device &device, const SgpuSparse &arrays)
    : Located(device, description), arrays(checkSparse(device, arrays)) {}

void SgpuSpMat::refusePending(const char *name) const {
  if (pendingEntries)
    refuse(name, " is the result of an SpGEMM that has not been copied yet");
}

void SgpuSpMat::refuseBatch(const char *name) const {
  if (arrays.batchCount != 1)
    refuse(name, " is a batch of ", arrays.batchCount,
           ", but this takes one matrix");
}

void SgpuSpMat::refuseFrozen(const char *name) const {
  if (frozen)
    refuse(name, " is frozen, so its values cannot change");
}

SgpuCsr SgpuSpMat::getCsr(const char *name) const {
  refuseBatch(name);
  const SgpuSparse &m = arrays;
  if (m.storage.format != SGPU_CSR || m.indexBase != 0 || !hasPlainIndices(m))
    refuse(name,
           " must be zero-based csr, with contiguous indices of one type");
  return {m.valueType, indexType(),  m.rows,       m.cols,
          m.nnz,       m.outer.data, m.inner.data, m.values};
}

void SgpuSpMat::checkReplaceable(const char *name) const {
  getCsr(name);
  refuseFrozen(name);
  if (raw)
    refuse(name, " has a raw descriptor, whose pattern cannot change");
}

Term SgpuSpMat::getTerm(Device &device, const char *name, SgpuMode mode,
                        const void *scale) {
  refuseBatch(name);
  return {arrays, checked(mode), toNumber(scale, arrays.valueType),
          isCanonical(device, name)};
}

SgpuStatus sgpuSpMatCreate(SgpuContext *context, const SgpuSparse *arrays,
                           SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    return std::make_unique<SgpuSpMat>(device,
                                       deref(arrays, "the description"));
  });
}

SgpuStatus sgpuCsrCreate(SgpuContext *context, SgpuType valueType,
                         SgpuType indexType, int64_t rows, int64_t cols,
                         int64_t nnz, void *offsets, void *columns,
                         void *values, SgpuSpMat **result) {
  SgpuSparse arrays = toSparse(
      {valueType, indexType, rows, cols, nnz, offsets, columns, values});
  return sgpuSpMatCreate(context, &arrays, result);
}

std::unique_ptr<SgpuSpMat> SgpuSpMat::makeEmpty(Device &device,
                                                SgpuType type) const {
  refusePending("the matrix");
  checkElementType(type);
  SgpuSparse others = arrays;
  auto owned = std::make_shared<Buffer>(device, countValueSpan(arrays), type);
  others.valueType = type;
  others.values = owned->get();
  auto twin = std::make_unique<SgpuSpMat>(device, others);
  twin->ownedValues = std::move(owned);
  twin->ownedIndices = ownedIndices;
  twin->pattern = getPattern(*this, type);
  return twin;
}

std::unique_ptr<SgpuSpMat> SgpuSpMat::copyValues(Device &device,
                                                 SgpuType type) const {
  std::unique_ptr<SgpuSpMat> clone = makeEmpty(device, type);
  int64_t count = countValueSpan(arrays);
  auto asRow = [&](const SgpuSparse &m) {
    return Dense{m.valueType, m.values, 1, count, true, count};
  };
  if (type == arrays.valueType)
    device.copy(clone->arrays.values, arrays.values, count * bytesOf(type));
  else
    formatsOn(device)->copyDense({asRow(clone->arrays)}, {asRow(arrays)});
  return clone;
}

std::unique_ptr<SgpuSpMat> SgpuSpMat::freeze(const Device &device) const {
  auto twin = std::make_unique<SgpuSpMat>(device, arrays);
  twin->ownedValues = ownedValues;
  twin->ownedIndices = ownedIndices;
  twin->pendingEntries = pendingEntries;
  twin->pattern = pattern;
  twin->frozen = true;
  return twin;
}

SgpuStatus sgpuSpMatClone(SgpuContext *context, const SgpuSpMat *matrix,
                          SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    const SgpuSpMat &source = use(device, matrix, "the matrix");
    return source.copyValues(device, source.arrays.valueType);
  });
}

SgpuStatus sgpuSpMatFreeze(SgpuContext *context, const SgpuSpMat *matrix,
                           SgpuSpMat **result) {
  return createHandle</*OnHost=*/true>(context, result, [&](Device &device) {
    return use(device, matrix, "the matrix").freeze(device);
  });
}

SgpuStatus sgpuSpMatConvertValues(SgpuContext *context, const SgpuSpMat *matrix,
                                  SgpuType valueType, SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    const SgpuSpMat &source = use(device, matrix, "the matrix");
    checkElementType(valueType);
    require(checkValueConversion(source.arrays.valueType, valueType));
    return source.copyValues(device, valueType);
  });
}

SgpuStatus sgpuCsrSetPointers(SgpuContext *context, SgpuSpMat *matrix,
                              void *offsets, int64_t numOffsets, void *columns,
                              void *values, int64_t numEntries) {
  return guard(context, [&](Device &device) {
    SgpuSparse arrays = use(device, matrix, "the matrix").arrays;
    // The new arrays might not outlive the call.
    context->checkOwned(matrix, "sets the arrays of a matrix");
    matrix->checkReplaceable("the matrix");
    arrays.outer.data = offsets;
    arrays.inner.data = columns;
    arrays.values = values;
    arrays.nnz = numEntries;
    matrix->arrays = checkSparse(device, arrays, numOffsets);
    matrix->forget();
  });
}

SgpuStatus sgpuSpMatSetValues(SgpuContext *context, SgpuSpMat *matrix,
                              void *values, int64_t capacity) {
  return guard(context, [&](Device &device) {
    SgpuSparse &arrays = use(device, matrix, "the matrix").arrays;
    context->checkOwned(matrix, "sets the values of a descriptor");
    matrix->refusePending("the matrix");
    matrix->refuseFrozen("the matrix");
    checkArray(device, "values", values, arrays.valueType,
               countValueSpan(arrays), capacity);
    arrays.values = values;
    if (matrix->raw)
      matrix->raw->update(arrays);
  });
}

/// Reads a matrix that is complete.
template <typename Body>
static SgpuStatus query(SgpuContext *context, const SgpuSpMat *matrix,
                        Body body) {
  return guard(context, [&](Device &device) {
    use(device, matrix, "the matrix").refusePending("the matrix");
    body(device, matrix->arrays);
  });
}

SgpuStatus sgpuSpMatGet(SgpuContext *context, const SgpuSpMat *matrix,
                        SgpuSparse *result) {
  return query(context, matrix, [&](Device &, const SgpuSparse &m) {
    deref(result, "the result") = m;
  });
}

SgpuStatus sgpuCsrGet(SgpuContext *context, const SgpuSpMat *matrix,
                      SgpuCsr *result) {
  return query(context, matrix, [&](Device &, const SgpuSparse &) {
    deref(result, "the result") = matrix->getCsr("the matrix");
  });
}

SgpuStatus sgpuSpMatGetArray(SgpuContext *context, const SgpuSpMat *matrix,
                             SgpuArray array, void **data, int64_t *length) {
  return query(context, matrix, [&](Device &, const SgpuSparse &m) {
    if (array == SGPU_VALUES) {
      deref(data, "the result") = m.values;
      deref(length, "the result") = countValueSpan(m);
      return;
    }
    if (!hasPlainIndices(m))
      refuse(
          "the matrix's indices are strided, or narrower than its index type");
    const SgpuIndices &indices = array == SGPU_OUTER ? m.outer : m.inner;
    deref(data, "the result") = indices.data;
    deref(length, "the result") = countSpan(
        m, array == SGPU_OUTER ? countOuter(m) : m.nnz, 1, indices.batchStride);
  });
}

SgpuStatus sgpuSpMatValidate(SgpuContext *context, const SgpuSpMat *matrix,
                             int32_t canonical) {
  return query(context, matrix, [&](Device &device, const SgpuSparse &m) {
    validate(device, m, "the matrix", canonical != 0);
  });
}

SgpuStatus sgpuSpMatGetSize(SgpuContext *context, const SgpuSpMat *matrix,
                            int64_t *rows, int64_t *cols, int64_t *nnz) {
  return guard(context, [&](Device &device) {
    const SgpuSparse &m = use(device, matrix, "the matrix").arrays;
    deref(rows, "rows") = m.rows;
    deref(cols, "cols") = m.cols;
    deref(nnz, "nnz") = matrix->pendingEntries.value_or(countValues(m));
  });
}

SgpuStatus sgpuSpMatExpect(SgpuContext *context, const SgpuSpMat *matrix,
                           SgpuType valueType, int64_t rows, int64_t cols,
                           const SgpuStorage *storage) {
  return guard(context, [&](Device &device) {
    expectOperand(use(device, matrix, "the descriptor").operand(),
                  {valueType, rows, cols});
    SgpuStorage actual = matrix->arrays.storage,
                declared = deref(storage, "the storage");
    if (declared.blockRows < 0)
      declared.blockRows = actual.blockRows;
    if (declared.blockCols < 0)
      declared.blockCols = actual.blockCols;
    auto spell = [](const SgpuStorage &it) {
      return concat(nameOf(it.format),
                    hasBlocks(it.format)
                        ? concat("<", it.blockRows, "x", it.blockCols, ">")
                        : "",
                    " with ", nameOf(it.indexType), " indices");
    };
    checkStorage(declared);
    if (spell(actual) != spell(declared))
      refuse("the matrix is ", spell(actual),
             ", but the descriptor's type says ", spell(declared));
  });
}

SgpuStatus sgpuSpMatDestroy(SgpuContext *context, SgpuSpMat *matrix) {
  return destroyDescriptor(context, matrix);
}

SgpuStatus sgpuSpMatWithValues(SgpuContext *context, const SgpuSpMat *matrix,
                               SgpuType valueType, void *values, int64_t count,
                               int64_t batchStride, SgpuSpMat **result) {
  return createHandle</*OnHost=*/true>(context, result, [&](Device &device) {
    use(device, matrix, "the matrix").refusePending("the matrix");
    SgpuSparse arrays = matrix->arrays;
    if (!sharesPattern(arrays))
      refuse("a batch of several patterns cannot take other values");
    arrays.valueType = valueType;
    arrays.values = values;
    arrays.batchCount = count;
    arrays.valueBatchStride = batchStride;
    auto twin = std::make_unique<SgpuSpMat>(device, arrays);
    twin->ownedIndices = matrix->ownedIndices;
    twin->pattern = getPattern(*matrix, valueType);
    return twin;
  });
}
