//===- Merging.h - Sums and subsets of entries, with no sort ----*- C++ -*-===//
//
// Each entry finds its own place in the result, from the marks before it. So
// the work is even, however long a row is.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Marks.h"

namespace sgpu {

/// A zero-based CSR or CSC matrix, whose runs strictly ascend.
template <typename Index>
struct SortedRuns {
  explicit SortedRuns(const SgpuSparse &m)
      : runs{static_cast<const Index *>(m.outer.data), countOuter(m) - 1,
             m.nnz},
        indices(static_cast<const Index *>(m.inner.data)) {}

  struct Found {
    /// Where the entry is, or would be.
    Index at;
    bool exists;
  };
  SGPU_ON_DEVICE Found find(int64_t run, Index index) const {
    Index low = runs.offsets[run], end = runs.offsets[run + 1];
    for (Index high = end; low < high;) {
      Index middle = low + ((high - low) >> 1);
      if (indices[middle] < index)
        low = middle + 1;
      else
        high = middle;
    }
    return {low, low < end && indices[low] == index};
  }

  Runs<Index> runs;
  const Index *indices;
};

/// The sum of two canonical terms whose runs are those of the result.
template <typename Index, typename Target>
OwnedSparse merge(Target target, const Term &first, const Term &second,
                  const Operand &shape, const SgpuStorage &storage) {
  SortedRuns<Index> a(first.matrix), b(second.matrix);
  Marked onlyInB =
      target.mark(b.runs, [=] SGPU_ON_DEVICE(int64_t at, int64_t run) {
        return !a.find(run, b.indices[at]).exists;
      });
  OwnedSparse sum(target.device, storage, shape,
                  a.runs.entries + onlyInB.total);

  Marks marks = onlyInB.marks;
  TermValues<Target> x(first), y(second);
  Elements<Target> values{sum.matrix.values, shape.type};
  auto *offsets = static_cast<Index *>(sum.matrix.outer.data),
       *indices = static_cast<Index *>(sum.matrix.inner.data);
  target.forEachEntry(a.runs, [=] SGPU_ON_DEVICE(int64_t at, int64_t run) {
    Index index = a.indices[at];
    Number value = x[at];
    auto found = b.find(run, index);
    if (found.exists)
      value = value + y[found.at];
    int64_t to = at + marks.countBefore(found.at);
    indices[to] = index;
    values.store(to, value);
  });
  if (onlyInB.total > 0)
    target.forEachEntry(b.runs, [=] SGPU_ON_DEVICE(int64_t at, int64_t run) {
      if (!marks.has(at))
        return;
      Index index = b.indices[at];
      Number value = y[at];
      int64_t to = marks.countBefore(at) + a.find(run, index).at;
      indices[to] = index;
      values.store(to, value);
    });
  target.forEach(a.runs.count + 1, [=] SGPU_ON_DEVICE(int64_t run) {
    offsets[run] = static_cast<Index>(a.runs.offsets[run] +
                                      marks.countBefore(b.runs.offsets[run]));
  });
  return sum;
}

/// The entries whose flag is set, or nothing if that is all of them.
template <typename Target>
std::optional<OwnedSparse> filterEntries(Target target, SgpuSparse m,
                                         const int8_t *flags) {
  Marked kept = target.mark(
      Runs<int64_t>{nullptr, 1, m.nnz},
      [=] SGPU_ON_DEVICE(int64_t at, int64_t) { return flags[at] != 0; });
  if (kept.total == m.nnz)
    return std::nullopt;
  OwnedSparse result(target.device, m.storage, {m.valueType, m.rows, m.cols},
                     kept.total);

  Marks marks = kept.marks;
  SgpuType index = m.storage.indexType;
  void *outer = result.matrix.outer.data, *inner = result.matrix.inner.data;
  Elements<Target> from{m.values, m.valueType},
      values{result.matrix.values, m.valueType};
  int64_t offsets = m.storage.format == SGPU_COO ? 0 : countOuter(m);
  target.forEach(std::max(m.nnz, offsets), [=] SGPU_ON_DEVICE(int64_t at) {
    if (at < offsets)
      storeIndex(outer, index, at,
                 marks.countBefore(loadIndex(m.outer, 0, at) - m.indexBase));
    if (at >= m.nnz || !marks.has(at))
      return;
    int64_t to = marks.countBefore(at);
    int64_t within = loadIndex(m.inner, 0, at) - m.indexBase;
    values.store(to, from.load(at));
    storeIndex(inner, index, to, within);
    if (offsets == 0)
      storeIndex(outer, index, to, loadIndex(m.outer, 0, at) - m.indexBase);
  });
  return result;
}

/// The rows of a CSR matrix that `rows` lists.
template <typename Target>
OwnedSparse gatherRuns(Target target, SgpuSparse m, SgpuIndices rows,
                       int64_t count) {
  int64_t bad = target.findFirst(count, [=] SGPU_ON_DEVICE(int64_t at) {
    int64_t row = loadIndex(rows, 0, at);
    return row < 0 || row >= m.rows;
  });
  if (bad >= 0)
    refuse("the row at position ", bad, " is ",
           downloadIndex(target.device, rows, 0, bad), ", but the matrix has ",
           m.rows, " rows");
  Buffer startBuffer(target.device, checkedSize(count, 1, 1), SGPU_I64);
  auto *starts = startBuffer.get<int64_t>();
  target.forEach(count + 1, [=] SGPU_ON_DEVICE(int64_t at) {
    int64_t row = at == 0 ? 0 : loadIndex(rows, 0, at - 1);
    starts[at] =
        at == 0 ? 0
                : loadIndex(m.outer, 0, row + 1) - loadIndex(m.outer, 0, row);
  });
  OwnedSparse result(target.device, m.storage, {m.valueType, count, m.cols},
                     target.accumulate(count + 1, starts));

  SgpuType index = m.storage.indexType;
  void *outer = result.matrix.outer.data, *inner = result.matrix.inner.data;
  Elements<Target> from{m.values, m.valueType},
      values{result.matrix.values, m.valueType};
  target.forEach(count + 1, [=] SGPU_ON_DEVICE(int64_t at) {
    storeIndex(outer, index, at, starts[at]);
  });
  target.forEachEntry(
      Runs<int64_t>{starts, count, result.matrix.nnz},
      [=] SGPU_ON_DEVICE(int64_t to, int64_t run) {
        int64_t at = loadIndex(m.outer, 0, loadIndex(rows, 0, run)) -
                     m.indexBase + to - starts[run];
        storeIndex(inner, index, to, loadIndex(m.inner, 0, at) - m.indexBase);
        values.store(to, from.load(at));
      });
  return result;
}

} // namespace sgpu
