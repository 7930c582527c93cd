//===- HostTarget.h - Parallel algorithms' steps on the CPU -----*- C++ -*-===//

#pragma once

#include "Marks.h"
#include "Runtime/Operands/HostLoops.h"

#include <Eigen/Core>
#include <algorithm>

namespace sgpu {

struct HostTarget {
  using F16 = Eigen::half;
  using BF16 = Eigen::bfloat16;

  static void add(int32_t *total, int32_t more) { *total += more; }

  template <typename Body>
  void forEach(int64_t count, Body body) const {
    for (int64_t i = 0; i < count; ++i, spend())
      body(i);
  }

  template <typename Test>
  int64_t findFirst(int64_t count, Test test) const {
    for (int64_t i = 0; i < count; ++i, spend())
      if (test(i))
        return i;
    return -1;
  }

  template <typename Index, typename Body>
  void forEachEntry(const Runs<Index> &runs, Body body) const {
    for (int64_t at = 0, run = 0; at < runs.entries; ++at, spend()) {
      while (runs.offsets && runs.offsets[run + 1] <= at)
        ++run;
      body(at, run);
    }
  }

  template <typename Index, typename Test>
  Marked mark(const Runs<Index> &runs, Test test) const {
    // A tile is one word.
    Marked marked(device, runs.entries, Marks::wordBits);
    Marks::Word *words = marked.marks.words;
    std::fill_n(words, marked.tiles, Marks::Word{});
    forEachEntry(runs, [&](int64_t at, int64_t run) {
      words[at >> Marks::wordBits].bits |= uint32_t(test(at, run)) << (at & 31);
    });
    for (int64_t tile = 0; tile < marked.tiles; ++tile) {
      marked.marks.tileStarts[tile] = marked.total;
      marked.total += __builtin_popcount(words[tile].bits);
    }
    return marked;
  }

  static void sort(int64_t count, Buffer &keys, Buffer &values, int64_t) {
    // The position in between makes it stable.
    std::vector<std::array<int64_t, 3>> rows(count);
    for (int64_t i = 0; i < count; ++i)
      rows[i] = {keys.get<int64_t>()[i], i, values.get<int64_t>()[i]};
    std::sort(rows.begin(), rows.end(), host::isBelow);
    for (int64_t i = 0; i < count; ++i) {
      keys.get<int64_t>()[i] = rows[i][0];
      values.get<int64_t>()[i] = rows[i][2];
    }
  }

  static int64_t accumulate(int64_t count, int64_t *numbers) {
    std::partial_sum(numbers, numbers + count, numbers);
    return count == 0 ? 0 : numbers[count - 1];
  }

  Device &device;
};

} // namespace sgpu
