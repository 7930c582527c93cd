//===- Grouping.h - Views of a list of entries, with no wait ----*- C++ -*-===//
//
// A COO matrix that `checksLater` is only grouped by row, and each row keeps
// the order of its entries. One in a row that does not exist comes after the
// last row's end, so the check of the view finds both kinds of bad index.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Descriptors.h"

namespace sgpu {

/// Whether the arrays are one plain list of entries, which is not empty.
inline bool canGroup(const SgpuSparse &m) {
  return m.storage.format == SGPU_COO && m.indexBase == 0 &&
         hasPlainIndices(m) && sharesPattern(m) && m.nnz > 0;
}

/// The view of a matrix that `canGroup`, or null unless it `checksLater`.
CsrView *findGroupedView(Device &device, SgpuSpMat &matrix, bool transposed);

/// As `SgpuSpMat::checkBorrowed`, for such a view.
const int32_t *checkGrouped(Device &device, SgpuSpMat &matrix, CsrView &view,
                            const char *name, bool mayGoAhead = false);

namespace gpu {
/// Fills the buffers of a pattern whose `csr` has its sizes. `rows` and
/// `columns` have its index type.
void groupEntries(CudaDevice &device, const void *rows, const void *columns,
                  Flattened &pattern);
} // namespace gpu

} // namespace sgpu
