//===- SparseOperand.h - A matrix of any format, as CSR ---------*- C++ -*-===//

#pragma once

#include "Descriptors.h"

namespace sgpu {

/// op(A) for one call. The view is made on first use, which checks the indices.
/// It covers one matrix of a batch that shares its pattern, and otherwise all
/// of them, along a diagonal.
class SparseOperand {
  Device &device;
  SgpuSpMat &matrix;
  const SgpuSparse &arrays;
  const char *name;
  bool conjugates;

public:
  /// What the caller needs of the view. All but the first leave it no mode.
  enum Need : uint8_t {
    Any,
    /// Rows in any order, whose indices may not have been checked yet.
    UncheckedRows,
    Rows,
    SortedRows
  };

  SparseOperand(Device &device, SgpuSpMat &matrix, SgpuMode given,
                const char *name, Need need = Any);

  /// Waits for the check, after which the view has its structure.
  void settle();

  /// The view's longest row, unless it depends on timing whether that is known.
  std::optional<int64_t> getLongestRow() const;

  /// The view with the current values of one member of the batch.
  /// Gathered ones may go into `room`, if a call has only one such operand.
  SgpuCsr load(int64_t member = 0, Scratch *room = nullptr);
  /// Brings what was written to those values back to the matrix.
  void store(const SgpuCsr &loaded, int64_t member);

  /// What is still to be applied to the view.
  SgpuMode mode = SGPU_NON_TRANSPOSE;
  /// Until the indices are checked: as in Inspection.
  const int32_t *verdict = nullptr;
  CsrView &view;

private:
  CsrView &findView(SgpuMode given, Need need);
  void *valuesOf(int64_t member) const;
};

} // namespace sgpu
