//===- SparseOperand.cpp - A matrix of any format, as CSR -----------------===//

#include "SparseOperand.h"
#include "Grouping.h"

using namespace sgpu;

CsrView &SparseOperand::findView(SgpuMode given, Need need) {
  const SgpuSparse &m = arrays;
  bool transposed = given != SGPU_NON_TRANSPOSE;
  bool inOrder = transposed == (m.storage.format == SGPU_CSC);
  SharedPattern &pattern = *matrix.pattern;
  matrix.refusePending(name);
  if (canBorrow(m) &&
      (inOrder || (m.storage.format == SGPU_CSR && need == Any))) {
    verdict = matrix.checkBorrowed(device, name, need == UncheckedRows);
    CsrView &borrowed = *pattern.views[SharedPattern::Borrowed];
    if (need != SortedRows || borrowed.structure.sorted)
      return borrowed;
  }

  if (need != SortedRows && canGroup(m))
    if (CsrView *grouped = findGroupedView(device, matrix, transposed)) {
      verdict =
          checkGrouped(device, matrix, *grouped, name, need == UncheckedRows);
      return *grouped;
    }

  matrix.validateOnce(device, name);
  std::lock_guard lock(pattern.mutex);
  std::unique_ptr<CsrView> &sorted =
      pattern.views[transposed ? SharedPattern::SortedTranspose
                               : SharedPattern::Sorted];
  if (!sorted) {
    auto made = std::make_unique<CsrView>();
    made->pattern = formatsOn(device)->flatten(
        sharesPattern(m) ? getMember(m, 0) : m, transposed);
    // This also waits, after which other contexts may read the view.
    made->structure = formatsOn(device)
                          ->startInspection(made->pattern.csr, nullptr, nullptr)
                          ->await()
                          .structure;
    sorted = std::move(made);
  }
  return *sorted;
}

SparseOperand::SparseOperand(Device &device, SgpuSpMat &matrix, SgpuMode given,
                             const char *name, Need need)
    : device(device), matrix(matrix), arrays(matrix.arrays), name(name),
      conjugates(given == SGPU_CONJUGATE_TRANSPOSE &&
                 isComplex(arrays.valueType)),
      view(findView(given, need)) {
  bool borrowed = !view.pattern.offsets.get();
  if (borrowed && arrays.storage.format == SGPU_CSR &&
      given != SGPU_NON_TRANSPOSE)
    mode = std::exchange(conjugates, false) ? SGPU_CONJUGATE_TRANSPOSE
                                            : SGPU_TRANSPOSE;
}

void SparseOperand::settle() {
  if (verdict)
    verdict = canGroup(arrays) ? checkGrouped(device, matrix, view, name)
                               : matrix.checkBorrowed(device, name);
}

std::optional<int64_t> SparseOperand::getLongestRow() const {
  std::lock_guard lock(matrix.pattern->mutex);
  return verdict || matrix.pattern->checksLater
             ? std::nullopt
             : std::optional(view.structure.longestRow);
}

void *SparseOperand::valuesOf(int64_t member) const {
  return advance(arrays.values, member * arrays.valueBatchStride,
                 arrays.valueType);
}

SgpuCsr SparseOperand::load(int64_t member, Scratch *room) {
  SgpuCsr csr = view.pattern.csr;
  csr.values = valuesOf(member);
  if (!view.pattern.positions.get() && !conjugates)
    return csr;
  auto gatherInto = [&](void *values) {
    formatsOn(device)->gather(view.pattern, values, csr.values, conjugates);
  };
  if (room && !matrix.frozen) {
    if (!room->memory)
      *room = device.scratch(Scratch::Values,
                             checkedSize(csr.nnz, bytesOf(csr.valueType)));
    gatherInto(room->memory);
    csr.values = room->memory;
    return csr;
  }

  std::lock_guard lock(matrix.mutex);
  auto &[values, gatheredIn] = matrix.viewedValues[{
      &view, &device, matrix.frozen ? member : 0, conjugates}];
  if (!values.get())
    values = Buffer(device, csr.nnz, csr.valueType);
  // A captured gather serves only the rest of its graph.
  if (gatheredIn != 0U && gatheredIn != device.getCapture()) {
    gatherInto(values.get());
    if (matrix.frozen)
      gatheredIn = device.getCapture();
  }
  csr.values = values.get();
  return csr;
}

void SparseOperand::store(const SgpuCsr &loaded, int64_t member) {
  if (view.pattern.positions.get())
    formatsOn(device)->scatter(view.pattern, valuesOf(member), loaded.values);
}
