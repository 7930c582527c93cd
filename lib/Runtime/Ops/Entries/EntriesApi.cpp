//===- EntriesApi.cpp - Checking the calls that choose entries ------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Descriptors.h"
#include "Runtime/Operands/Landmarks.h"
#include "sparse-gpu-rt/Entries.h"

using namespace sgpu;

static SgpuSpMat &useEntries(Device &device, SgpuSpMat *given) {
  SgpuSpMat &matrix = use(device, given, "the matrix");
  matrix.refuseBatch("the matrix");
  if (SgpuFormat format = matrix.arrays.storage.format; hasBlocks(format))
    refuse("the matrix must be csr, csc or coo, not ", nameOf(format));
  matrix.validateOnce(device, "the matrix");
  return matrix;
}

/// Some entries of `whole`, which are in order if those are.
static std::unique_ptr<SgpuSpMat> adoptPart(Device &device, OwnedSparse part,
                                            SgpuSpMat &whole) {
  auto matrix = std::make_unique<SgpuSpMat>(device, std::move(part));
  matrix->pattern->validated = true;
  if (whole.isCanonical(device, "the matrix"))
    matrix->pattern->canonical = true;
  return matrix;
}

SgpuStatus sgpuSpMatEmptyLike(SgpuContext *context, const SgpuSpMat *a,
                              SgpuType valueType, SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    return use(device, a, "the matrix").makeEmpty(device, valueType);
  });
}

SgpuStatus sgpuSpMatNormalize(SgpuContext *context, SgpuSpMat *a,
                              int32_t asStored, SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    SgpuSpMat &matrix = useEntries(device, a);
    const SgpuSparse &m = matrix.arrays;
    if (asStored && (m.indexBase != 0 || !hasPlainIndices(m)))
      refuse("to stay as they are stored, the matrix's indices must be "
             "zero-based, contiguous and of its index type");
    if (asStored || matrix.isCanonical(device, "the matrix"))
      return matrix.freeze(device);
    auto copy = std::make_unique<SgpuSpMat>(
        device, formatsOn(device)->combine({m}, nullptr, m.storage, true));
    copy->pattern->canonical = copy->pattern->validated = copy->frozen = true;
    return copy;
  });
}

SgpuStatus sgpuSpMatGetLandmarks(SgpuContext *context, SgpuSpMat *a,
                                 void **words, int64_t *wordsLength,
                                 void **runs, int64_t *runsLength) {
  return guard(context, [&](Device &device) {
    SgpuSpMat &matrix = useEntries(device, a);
    if (!canBorrow(matrix.arrays))
      refuse("only csr and csc with zero-based, contiguous indices of their "
             "index type have landmarks");
    SgpuCsr csr = borrowCsr(matrix.arrays);
    using Any = Landmarks<int32_t>;
    void *memory = deref(words, "the words") =
        getLandmarks(device, matrix.pattern->kept, csr);
    int64_t length = deref(wordsLength, "the length") =
        2 * Any::countWords(csr);
    deref(runs, "the runs") = advance(memory, length, csr.indexType);
    deref(runsLength, "the length") = Any::countSlots(csr);
  });
}

SgpuStatus sgpuSpMatFilter(SgpuContext *context, SgpuSpMat *a,
                           const int8_t *flags, int64_t count,
                           SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    SgpuSpMat &matrix = useEntries(device, a);
    const SgpuSparse &m = matrix.arrays;
    if (count != m.nnz)
      refuse("there are ", count, " flags but ", m.nnz, " entries");
    checkArray(device, "flags", flags, SGPU_I8, count);
    std::optional<OwnedSparse> kept = formatsOn(device)->filter(m, flags);
    return kept ? adoptPart(device, std::move(*kept), matrix)
                : matrix.copyValues(device, m.valueType);
  });
}

SgpuStatus sgpuSpMatGatherRows(SgpuContext *context, SgpuSpMat *a,
                               const void *rows, SgpuType type, int64_t count,
                               SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    SgpuSpMat &matrix = useEntries(device, a);
    const SgpuSparse &m = matrix.arrays;
    if (m.storage.format != SGPU_CSR)
      refuse("the matrix must be csr, not ", nameOf(m.storage.format));
    if (type != SGPU_I32 && type != SGPU_I64)
      refuse("the numbers of the rows must be i32 or i64");
    checkShape(count, m.cols);
    checkArray(device, "rows", rows, type, count);
    SgpuIndices numbers = {const_cast<void *>(rows), type, 1, 0};
    return adoptPart(device, formatsOn(device)->gatherRows(m, numbers, count),
                     matrix);
  });
}
