//===- Sorting.h - From entries in any order to a format --------*- C++ -*-===//
//
// A `Target` is a device with four parallel steps, which it may run in any
// order of `i`:
//
//   forEach(count, body)          body(i)
//   findFirst(count, test)        the least i for which test(i) holds, or -1
//   sort(count, keys, values, limit)
//                                 stable; of buffers of int64_t, keys <= limit
//   accumulate(count, numbers)    running sums in place; returns the total
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Entries.h"

namespace sgpu {

/// Entries in the order of a storage. The major key is the run that an offset
/// points to. The minor one counts values along that run, block by block.
struct SortedEntries {
  struct Keys {
    const int64_t *entries, *majors, *minors;
    /// Without the padding, which comes last.
    int64_t count;

    SGPU_ON_DEVICE int64_t countBefore(int64_t major) const {
      return partitionPoint(count,
                            [&](int64_t i) { return majors[i] < major; });
    }
    /// Whether `i` is the first of its block of `size` values.
    SGPU_ON_DEVICE bool starts(int64_t i, int64_t size) const {
      return i == 0 || majors[i] != majors[i - 1] ||
             minors[i] / size != minors[i - 1] / size;
    }
    /// The sum of entry `i` and of its repeats.
    template <typename Entries>
    SGPU_ON_DEVICE Number sum(const Entries &source, int64_t i) const {
      Number total = source.value(entries[i]);
      for (++i; i < count && !starts(i, 1); ++i)
        total = total + source.value(entries[i]);
      return total;
    }
  };

  Keys keys() const {
    return {entries.get<int64_t>(), majors.get<int64_t>(),
            minors.get<int64_t>(), count};
  }

  Buffer entries, majors, minors;
  int64_t count;
};

/// Sets keys[i] to the major or minor key of entries[i].
template <typename Target, typename Entries>
void computeKeys(Target target, Entries source, SgpuStorage storage,
                 int64_t padding, bool major, const int64_t *entries,
                 int64_t *keys) {
  target.forEach(source.count, [=] SGPU_ON_DEVICE(int64_t i) {
    Place at = source.place(entries[i]);
    int64_t height = storage.blockRows, width = storage.blockCols;
    if (at.row < 0)
      keys[i] = major ? padding : 0;
    else if (storage.format == SGPU_CSC)
      keys[i] = major ? at.col : at.row;
    else
      keys[i] = major ? at.row / height
                      : (at.col / width * height + at.row % height) * width +
                            at.col % width;
  });
}

template <typename Target, typename Entries>
SortedEntries sortEntries(Target target, Entries source, SgpuStorage storage,
                          int64_t rows, int64_t cols) {
  if (storage.format == SGPU_CSC)
    std::swap(rows, cols);
  int64_t count = source.count, runs = rows / storage.blockRows;
  Buffer entries(target.device, count, SGPU_I64),
      keys(target.device, count, SGPU_I64);
  target.forEach(count, [to = entries.get<int64_t>()] SGPU_ON_DEVICE(
                            int64_t i) { to[i] = i; });
  for (bool major : {false, true}) {
    computeKeys(target, source, storage, runs, major, entries.get<int64_t>(),
                keys.get<int64_t>());
    target.sort(count, keys, entries,
                major ? runs : checkedSize(cols, storage.blockRows));
  }
  Buffer minors(target.device, count, SGPU_I64);
  computeKeys(target, source, storage, runs, false, entries.get<int64_t>(),
              minors.get<int64_t>());
  int64_t padding = target.findFirst(
      count, [majors = keys.get<int64_t>(), runs] SGPU_ON_DEVICE(int64_t i) {
        return majors[i] == runs;
      });
  return {std::move(entries), std::move(keys), std::move(minors),
          padding < 0 ? count : padding};
}

template <typename Target, typename Entries>
OwnedSparse assemble(Target target, Entries source, Operand shape,
                     SgpuStorage storage, bool sums) {
  if (auto problem = checkSparseSizes(storage, shape.opRows(), shape.opCols()))
    refuse("the result's ", *problem);
  SortedEntries sorted =
      sortEntries(target, source, storage, shape.opRows(), shape.opCols());
  SortedEntries::Keys keys = sorted.keys();
  int64_t size = checkedSize(storage.blockRows, storage.blockCols);
  sums |= storage.format == SGPU_BSR;

  // How many blocks have started, up to and with each entry.
  Buffer startedBuffer(target.device, keys.count, SGPU_I64);
  auto *started = startedBuffer.get<int64_t>();
  target.forEach(keys.count, [=] SGPU_ON_DEVICE(int64_t i) {
    started[i] = !sums || keys.starts(i, size);
  });
  OwnedSparse result(target.device, storage, shape,
                     target.accumulate(keys.count, started));

  SgpuSparse out = result.matrix;
  Elements<Target> values{out.values, out.valueType};
  if (size > 1)
    target.forEach(out.nnz * size,
                   [=] SGPU_ON_DEVICE(int64_t i) { values.store(i, {}); });
  target.forEach(keys.count, [=] SGPU_ON_DEVICE(int64_t i) {
    if (sums && !keys.starts(i, 1))
      return;
    int64_t block = started[i] - 1;
    values.store(block * size + keys.minors[i] % size,
                 sums ? keys.sum(source, i) : source.value(keys.entries[i]));
    if (i > 0 && started[i - 1] == started[i])
      return;
    storeIndex(out.inner.data, storage.indexType, block, keys.minors[i] / size);
    if (storage.format == SGPU_COO)
      storeIndex(out.outer.data, storage.indexType, block, keys.majors[i]);
  });
  if (storage.format != SGPU_COO)
    target.forEach(countOuter(out), [=] SGPU_ON_DEVICE(int64_t run) {
      int64_t before = keys.countBefore(run);
      storeIndex(out.outer.data, storage.indexType, run,
                 before == 0 ? 0 : started[before - 1]);
    });
  return result;
}

} // namespace sgpu
