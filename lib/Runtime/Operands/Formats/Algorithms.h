//===- Algorithms.h - Formats, on any target --------------------*- C++ -*-===//

#pragma once

#include "Merging.h"
#include "Sorting.h"

namespace sgpu {

template <typename Target>
class FormatsOn : public Formats {
public:
  explicit FormatsOn(Target target) : target(target) {}

  std::optional<Fault> findFault(const SgpuSparse &matrix,
                                 bool canonical) override {
    TermEntries<Target> entries(Term{matrix});
    SgpuSparse m = matrix;
    SgpuFormat format = m.storage.format;
    int64_t members = m.stacked || sharesPattern(m) ? 1 : m.batchCount;
    int64_t length = entries.outerLength, base = m.indexBase;
    if (hasOffsets(format)) {
      int64_t bad = target.findFirst(members * length, [=] SGPU_ON_DEVICE(
                                                           int64_t i) {
        int64_t at = i % length, offset = loadIndex(m.outer, i / length, at);
        return (at == 0 ? offset != base
                        : offset < loadIndex(m.outer, i / length, at - 1)) ||
               offset > m.nnz + base ||
               (at == length - 1 && offset != m.nnz + base);
      });
      if (bad >= 0)
        return Fault{Fault::Offset, bad / length, bad % length};
    }

    int64_t limit = format == SGPU_CSC ? m.rows : m.cols / m.storage.blockCols;
    std::optional<Fault> first;
    // Each search stops short of what the one before has found.
    int64_t count = members * m.nnz;
    for (Fault::Kind kind : {Fault::Row, Fault::Inner, Fault::Order}) {
      if ((kind == Fault::Row && format != SGPU_COO) ||
          (kind == Fault::Order && !canonical))
        continue;
      int64_t bad = target.findFirst(count, [=] SGPU_ON_DEVICE(int64_t i) {
        int64_t member = i / m.nnz, at = i % m.nnz;
        int64_t index =
            loadIndex(kind == Fault::Row ? m.outer : m.inner, member, at);
        if (format == SGPU_BLOCKED_ELL && index == -1)
          return false;
        if (kind != Fault::Order)
          return index < base ||
                 index - base >= (kind == Fault::Row ? m.rows : limit);
        if (at == 0)
          return false;
        int64_t step =
            entries.findRun(member, at) - entries.findRun(member, at - 1);
        // Padding comes last in its run.
        int64_t before = loadIndex(m.inner, member, at - 1);
        return step < 0 || (step == 0 && (index <= before || before < 0));
      });
      if (bad >= 0) {
        first = Fault{kind, bad / m.nnz, bad % m.nnz};
        count = bad;
      }
    }
    return first;
  }

  bool hasPadding(const SgpuSparse &matrix) override {
    SgpuSparse m = matrix;
    int64_t members = sharesPattern(m) ? 1 : m.batchCount;
    return target.findFirst(members * m.nnz, [=] SGPU_ON_DEVICE(int64_t i) {
      return loadIndex(m.inner, i / m.nnz, i % m.nnz) < 0;
    }) >= 0;
  }

  bool hasRowOver(const SgpuSparse &matrix, int64_t most) override {
    SgpuSparse m = matrix;
    int64_t blocks = most / m.storage.blockCols;
    if (m.storage.format == SGPU_BLOCKED_ELL)
      return m.nnz > blocks * (m.rows / m.storage.blockRows);
    int64_t members = m.stacked || sharesPattern(m) ? 1 : m.batchCount;
    int64_t runs = countOuter(m) - 1;
    return target.findFirst(members * runs, [=] SGPU_ON_DEVICE(int64_t i) {
      return loadIndex(m.outer, i / runs, i % runs + 1) -
                 loadIndex(m.outer, i / runs, i % runs) >
             blocks;
    }) >= 0;
  }

  int64_t findMissingDiagonal(const SgpuCsr &csr) override {
    SgpuSparse m = toSparse(csr);
    return target.findFirst(m.rows, [=] SGPU_ON_DEVICE(int64_t row) {
      int64_t start = loadIndex(m.outer, 0, row),
              length = loadIndex(m.outer, 0, row + 1) - start;
      int64_t at = partitionPoint(length, [&](int64_t i) {
        return loadIndex(m.inner, 0, start + i) < row;
      });
      return at == length || loadIndex(m.inner, 0, start + at) != row;
    });
  }

  Flattened flatten(const SgpuSparse &matrix, bool transposed) override {
    SgpuMode mode = transposed ? SGPU_TRANSPOSE : SGPU_NON_TRANSPOSE;
    Operand shape = {matrix.valueType,
                     checkedSize(matrix.rows, matrix.batchCount),
                     checkedSize(matrix.cols, matrix.batchCount), mode};
    TermEntries<Target> source(Term{matrix, mode});
    SgpuType index = matrix.storage.indexType;
    if (auto problem = checkSparseSizes(csrStorage(index), shape.rows,
                                        shape.cols, -1, source.count))
      refuse("all in all, ", *problem);
    SortedEntries sorted = sortEntries(target, source, csrStorage(index),
                                       shape.opRows(), shape.opCols());
    SortedEntries::Keys keys = sorted.keys();

    Flattened result;
    result.offsets =
        Buffer(target.device, checkedSize(shape.opRows(), 1, 1), index);
    result.columns = Buffer(target.device, keys.count, index);
    SgpuCsr csr =
        result.csr = {shape.type,           index,      shape.opRows(),
                      shape.opCols(),       keys.count, result.offsets.get(),
                      result.columns.get(), nullptr};
    auto *positions = sorted.entries.template get<int64_t>();
    target.forEach(csr.rows + 1, [=] SGPU_ON_DEVICE(int64_t row) {
      storeIndex(csr.offsets, index, row, keys.countBefore(row));
    });
    target.forEach(csr.nnz, [=] SGPU_ON_DEVICE(int64_t i) {
      storeIndex(csr.columns, index, i, keys.minors[i]);
      positions[i] = source.position(positions[i]);
    });
    if (target.findFirst(csr.nnz, [=] SGPU_ON_DEVICE(int64_t i) {
          return positions[i] != i;
        }) < 0)
      return result;
    // The members of a batch may lie further apart than an index can count.
    SgpuType type = result.positionType =
        matrix.batchCount == 1 ? index : SGPU_I64;
    result.positions = Buffer(target.device, csr.nnz, type);
    target.forEach(csr.nnz,
                   [=, to = result.positions.get()] SGPU_ON_DEVICE(int64_t i) {
                     storeIndex(to, type, i, positions[i]);
                   });
    return result;
  }

  OwnedSparse combine(const Term &first, const Term *second,
                      const SgpuStorage &storage, bool sumDuplicates) override {
    const SgpuSparse &m = first.matrix;
    Operand shape = {m.valueType, m.rows, m.cols, first.mode};
    auto needsNoSort = [&](const Term &term) {
      return term.canonical && canBorrow(term.matrix) &&
             term.matrix.storage.indexType == storage.indexType &&
             (storage.format == SGPU_CSR || storage.format == SGPU_CSC);
    };
    if (!needsNoSort(first) ||
        (second ? !needsNoSort(*second)
                : first.scale.real != 1 || first.scale.imaginary != 0))
      return assemble(target, listEntries(first, second), shape, storage,
                      sumDuplicates);
    if (!second)
      return copyCanonical(first, storage);

    std::array<Term, 2> terms = {first, *second};
    std::array<std::optional<OwnedSparse>, 2> copies;
    for (size_t i = 0; i < terms.size(); ++i)
      if (!hasRunsOf(terms[i], storage))
        terms[i] = {copies[i].emplace(copyCanonical(terms[i], storage)).matrix,
                    SGPU_NON_TRANSPOSE, terms[i].scale};
    return storage.indexType == SGPU_I32
               ? merge<int32_t>(target, terms[0], terms[1], shape, storage)
               : merge<int64_t>(target, terms[0], terms[1], shape, storage);
  }

  std::optional<OwnedSparse> filter(const SgpuSparse &matrix,
                                    const int8_t *flags) override {
    return filterEntries(target, matrix, flags);
  }

  OwnedSparse gatherRows(const SgpuSparse &matrix, const SgpuIndices &rows,
                         int64_t count) override {
    return gatherRuns(target, matrix, rows, count);
  }

  OwnedSparse fromDense(const Dense &dense,
                        const SgpuStorage &storage) override {
    DenseEntries<Target> source{{dense.values, dense.type},
                                dense.cols,
                                dense.rowStride(),
                                dense.colStride()};
    // Counting by runs keeps the scratch far smaller than the matrix.
    constexpr int64_t run = 32;
    int64_t size = dense.rows * dense.cols, runs = (size + run - 1) / run;
    Buffer counts(target.device, runs, SGPU_I64);
    auto *ends = counts.get<int64_t>();
    target.forEach(runs, [=] SGPU_ON_DEVICE(int64_t i) {
      int64_t found = 0;
      for (int64_t at = i * run; at < size && at < (i + 1) * run; ++at)
        found += !source.isZero(at);
      ends[i] = found;
    });
    source.count = target.accumulate(runs, ends);
    Buffer listed(target.device, source.count, SGPU_I64);
    auto *elements = listed.get<int64_t>();
    target.forEach(runs, [=] SGPU_ON_DEVICE(int64_t i) {
      for (int64_t at = i * run, next = i == 0 ? 0 : ends[i - 1];
           next < ends[i]; ++at)
        if (!source.isZero(at))
          elements[next++] = at;
    });
    source.elements = elements;
    return assemble(target, source, {dense.type, dense.rows, dense.cols},
                    storage, true);
  }

  void toDense(const Term &term, const Dense &dense) override {
    SumEntries<Target> source = listEntries(term, nullptr);
    Elements<Target> out{dense.values, dense.type};
    int64_t length = dense.runLength(), ld = dense.ld;
    int64_t rowStride = dense.rowStride(), colStride = dense.colStride();
    target.forEach(dense.rows * dense.cols, [=] SGPU_ON_DEVICE(int64_t i) {
      out.store(i / length * ld + i % length, {});
    });
    if (term.canonical)
      return target.forEach(source.count, [=] SGPU_ON_DEVICE(int64_t i) {
        Place at = source.place(i);
        out.store(at.row * rowStride + at.col * colStride, source.value(i));
      });
    SortedEntries sorted = sortEntries(target, source, csrStorage(SGPU_I64),
                                       dense.rows, dense.cols);
    SortedEntries::Keys keys = sorted.keys();
    target.forEach(keys.count, [=] SGPU_ON_DEVICE(int64_t i) {
      if (keys.starts(i, 1))
        out.store(keys.majors[i] * rowStride + keys.minors[i] * colStride,
                  keys.sum(source, i));
    });
  }

  void gather(const Flattened &pattern, void *to, const void *from,
              bool conjugates) override {
    moveValues(pattern, to, from, /*scatters=*/false, conjugates);
  }
  void scatter(const Flattened &pattern, void *to, const void *from) override {
    moveValues(pattern, to, from, /*scatters=*/true, /*conjugates=*/false);
  }
  /// Public, as nvcc asks of a method with a kernel in it.
  void moveValues(const Flattened &pattern, void *to, const void *from,
                  bool scatters, bool conjugates) {
    SgpuType type = pattern.csr.valueType;
    Elements<Target> out{to, type}, in{const_cast<void *>(from), type};
    SgpuIndices positions = {pattern.positions.get(), pattern.positionType, 1,
                             0};
    target.forEach(pattern.csr.nnz, [=] SGPU_ON_DEVICE(int64_t i) {
      int64_t other = positions.data ? loadIndex(positions, 0, i) : i;
      out.store(scatters ? other : i,
                in.load(scatters ? i : other, conjugates));
    });
  }

  void copyDense(const DenseBatch &to, const DenseBatch &from,
                 bool conjugate) override {
    // In the order of the destination's memory.
    Dense a = to.dense.rowMajor ? to.dense : to.dense.transposed();
    Dense b = to.dense.rowMajor ? from.dense : from.dense.transposed();
    Elements<Target> out{a.values, a.type}, in{b.values, b.type};
    int64_t toStride = to.stride,
            fromStride = from.count == 1 ? 0 : from.stride;
    int64_t rowStride = b.rowStride(), colStride = b.colStride();
    target.forEach(to.count * a.rows * a.cols, [=] SGPU_ON_DEVICE(int64_t i) {
      int64_t member = i / a.cols / a.rows, row = i / a.cols % a.rows,
              col = i % a.cols;
      out.store(member * toStride + row * a.ld + col,
                in.load(member * fromStride + row * rowStride + col * colStride,
                        conjugate));
    });
  }

private:
  /// Whether a CSR or CSC term has its entries in the order of another such.
  static bool hasRunsOf(const Term &term, const SgpuStorage &storage) {
    return (term.matrix.storage.format == storage.format) ==
           (term.mode == SGPU_NON_TRANSPOSE);
  }

  /// Such a term, without its scale, in that storage.
  OwnedSparse copyCanonical(const Term &term, const SgpuStorage &storage) {
    const SgpuSparse &m = term.matrix;
    Device &device = target.device;
    Flattened pattern;
    pattern.csr = borrowCsr(m);
    if (!hasRunsOf(term, storage))
      pattern = flatten(m, m.storage.format == SGPU_CSR);
    OwnedSparse copy(device, storage, {m.valueType, m.rows, m.cols, term.mode},
                     m.nnz);
    device.copy(copy.outer.get(), pattern.csr.offsets, copy.outer.size());
    device.copy(copy.inner.get(), pattern.csr.columns, copy.inner.size());
    if (bool conjugates = term.mode == SGPU_CONJUGATE_TRANSPOSE;
        conjugates || pattern.positions.get())
      gather(pattern, copy.values.get(), m.values, conjugates);
    else
      device.copy(copy.values.get(), m.values, copy.values.size());
    return copy;
  }

  static SumEntries<Target> listEntries(const Term &first, const Term *second) {
    TermEntries<Target> a(first), b(second ? *second : first);
    return {a, b, a.count + (second ? b.count : 0)};
  }

  Target target;
};

} // namespace sgpu
