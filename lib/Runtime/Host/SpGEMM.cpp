//===- SpGEMM.cpp - Gustavson's algorithm on the CPU ----------------------===//

#include "Rows.h"

#include <algorithm>

using namespace sgpu;
using namespace sgpu::host;

namespace {
/// Counts the result in `compute`, and forms it in `copy`.
class HostSpGEMM : public SpGEMMJob {
public:
  HostSpGEMM(const Factor &a, const Factor &b)
      : a(a), b(b), left(a.csr, a.operand().transposed()),
        right(b.csr, b.operand().transposed()) {
    // Renumber the columns in use, so that a wide matrix needs no wide scratch.
    for (const Rows::Entry &entry : right.entries)
      usedColumns.push_back(entry.column);
    std::sort(usedColumns.begin(), usedColumns.end());
    usedColumns.erase(std::unique(usedColumns.begin(), usedColumns.end()),
                      usedColumns.end());
    for (Rows::Entry &entry : right.entries)
      entry.column = std::lower_bound(usedColumns.begin(), usedColumns.end(),
                                      entry.column) -
                     usedColumns.begin();
  }

  int64_t compute(void *, int64_t) override {
    int64_t nnz = 0;
    forEachRow([](const Rows::Entry &, const Rows::Entry &) {},
               [&](int64_t, const std::vector<int64_t> &columns) {
                 nnz += static_cast<int64_t>(columns.size());
               });
    return productShape(a, b, nnz).nnz;
  }

  void copy(const SgpuCsr &result) override {
    withIndexType(result.indexType, [&](auto index) {
      using Index = decltype(index);
      if (result.valueType == SGPU_F32)
        form<Index, float>(result);
      else if (result.valueType == SGPU_F64)
        form<Index, double>(result);
      else if (result.valueType == SGPU_COMPLEX_F32)
        form<Index, std::complex<float>>(result);
      else
        form<Index, std::complex<double>>(result);
    });
  }

private:
  /// Calls `product` for each pair of entries that meet in a row of the result,
  /// and then `finish` with the row's columns, in any order.
  template <typename OnProduct, typename OnRow>
  void forEachRow(OnProduct product, OnRow finish) const {
    std::vector<int64_t> lastRow(usedColumns.size(), -1), columns;
    for (int64_t row = 0; row < left.size(); ++row) {
      columns.clear();
      for (const Rows::Entry &x : left[row]) {
        for (const Rows::Entry &y : right[x.column]) {
          if (std::exchange(lastRow[y.column], row) != row)
            columns.push_back(y.column);
          product(x, y);
        }
      }
      finish(row, columns);
    }
  }

  template <typename Index, typename T>
  void form(const SgpuCsr &result) const {
    auto valueOf = [](const Factor &factor, const Rows::Entry &entry) {
      Wide<T> value = static_cast<const T *>(factor.csr.values)[entry.position];
      return conjugateIf(factor.mode == SGPU_CONJUGATE_TRANSPOSE, value);
    };
    std::vector<Wide<T>> sums(usedColumns.size());
    auto *offsets = static_cast<Index *>(result.offsets);
    Index next = offsets[0] = 0;
    forEachRow(
        [&](const Rows::Entry &x, const Rows::Entry &y) {
          sums[y.column] += valueOf(a, x) * valueOf(b, y);
        },
        [&](int64_t row, std::vector<int64_t> &columns) {
          std::sort(columns.begin(), columns.end());
          for (int64_t column : columns) {
            static_cast<Index *>(result.columns)[next] =
                static_cast<Index>(usedColumns[column]);
            static_cast<T *>(result.values)[next++] =
                static_cast<T>(std::exchange(sums[column], {}));
          }
          offsets[row + 1] = next;
        });
  }

  Factor a, b;
  Rows left, right;
  std::vector<int64_t> usedColumns;
};
} // namespace

std::unique_ptr<SpGEMMJob> host::startSpGEMM(const Factor &a, const Factor &b) {
  return std::make_unique<HostSpGEMM>(a, b);
}
