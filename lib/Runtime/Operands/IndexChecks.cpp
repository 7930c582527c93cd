//===- IndexChecks.cpp - Checking a sparse matrix's indices once ----------===//

#include "Grouping.h"
#include "Runtime/Core/Context.h"

using namespace sgpu;

/// The caller holds the pattern's lock.
static CsrView &getBorrowedView(SgpuSpMat &matrix) {
  std::unique_ptr<CsrView> &view =
      matrix.pattern->views[SharedPattern::Borrowed];
  if (!view) {
    view = std::make_unique<CsrView>();
    view->pattern.csr = borrowCsr(matrix.arrays);
  }
  return *view;
}

const int32_t *SgpuSpMat::checkBorrowed(Device &device, const char *name,
                                        bool mayGoAhead) {
  std::lock_guard lock(pattern->mutex);
  // What the runtime has made is valid from the start, but has no view yet.
  if (pattern->validated && pattern->views[SharedPattern::Borrowed] &&
      !pattern->inspection)
    return nullptr;
  if (!pattern->inspection)
    pattern->inspection =
        formatsOn(device)->startInspection(borrowCsr(arrays), nullptr, nullptr);
  CsrView &view = getBorrowedView(*this);
  std::shared_ptr<Inspection> inspection = pattern->inspection;
  std::optional<Findings> found = inspection->poll();
  if (!found && mayGoAhead && pattern->checksLater)
    if (const int32_t *verdict = inspection->getVerdict(device)) {
      if (!inspection->isOwed.exchange(true))
        device.lateChecks.emplace_back([inspection, shape = arrays, name] {
          std::optional<Findings> late = inspection->poll();
          if (late && !late->structure.valid &&
              inspection->isOwed.exchange(false))
            refuse("in an earlier product, ",
                   describeFault(shape, name, late->fault, late->badIndex));
          return late.has_value();
        });
      return verdict;
    }
  if (!found)
    found = inspection->await();
  pattern->inspection = nullptr;
  if (!found->structure.valid) {
    // The next use looks again, and waits.
    inspection->isOwed = pattern->checksLater = false;
    refuse(describeFault(arrays, name, found->fault, found->badIndex));
  }
  view.structure = found->structure;
  pattern->validated = true;
  return nullptr;
}

void SgpuSpMat::validateOnce(Device &device, const char *name) {
  refusePending(name);
  std::unique_lock lock(pattern->mutex);
  if (pattern->validated)
    return;
  if (canBorrow(arrays)) {
    lock.unlock();
    checkBorrowed(device, name);
    return;
  }
  validate(device, arrays, name);
  if (hasBlocks(arrays.storage.format))
    pattern->blocks = {
        arrays.storage.format == SGPU_BLOCKED_ELL &&
            formatsOn(device)->hasPadding(arrays),
        formatsOn(device)->hasRowOver(
            arrays, std::min(longestChain(arrays.valueType), arrays.cols))};
  pattern->validated = true;
}

bool SgpuSpMat::isCanonical(Device &device, const char *name) {
  validateOnce(device, name);
  if (arrays.indexBase != 0 || arrays.batchCount != 1 ||
      !hasPlainIndices(arrays) || hasBlocks(arrays.storage.format))
    return false;
  std::unique_lock lock(pattern->mutex);
  if (pattern->canonical)
    return *pattern->canonical;
  bool canonical = false;
  if (canBorrow(arrays)) {
    lock.unlock();
    checkBorrowed(device, name);
    lock.lock();
    canonical = getBorrowedView(*this).structure.sorted;
  } else {
    canonical = !formatsOn(device)->findFault(arrays, /*canonical=*/true);
  }
  pattern->canonical = canonical;
  return canonical;
}

SgpuStatus sgpuSpMatCheck(SgpuContext *context, SgpuSpMat *matrix,
                          const void *outer, const void *inner, int32_t waits) {
  return guard(context, [&](Device &device) {
    const char *name = "the matrix";
    use(device, matrix, name).refusePending(name);
    const SgpuSparse &m = matrix->arrays;
    if (outer && !(hasPlainIndices(m) && (m.stacked || sharesPattern(m))))
      refuse("only one pair of contiguous index arrays can be filled");
    device.reportLateFaults();
    // A capture cannot check, but the copies must be made.
    if (canBorrow(m) && !device.isCapturing()) {
      SharedPattern &pattern = *matrix->pattern;
      std::lock_guard lock(pattern.mutex);
      pattern.checksLater = !waits;
      if (outer && pattern.views[SharedPattern::Borrowed])
        refuse("the indices of the matrix are in use");
      if (outer)
        pattern.inspection = formatsOn(device)->startInspection(
            getBorrowedView(*matrix).pattern.csr, outer, inner);
    } else if (outer) {
      device.copy(m.outer.data, outer, countOuter(m) * bytesOf(m.outer.type));
      device.copy(m.inner.data, inner, m.nnz * bytesOf(m.inner.type));
    }
    if (canGroup(m)) {
      std::lock_guard lock(matrix->pattern->mutex);
      matrix->pattern->checksLater = !waits;
    }
    if (!waits)
      return;
    matrix->validateOnce(device, name);
    device.reportLateFaults();
  });
}
