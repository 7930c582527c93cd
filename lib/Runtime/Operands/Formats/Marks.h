//===- Marks.h - A bit for each entry, and how many come before -*- C++ -*-===//
//
// A `Target` makes these, and has one more step that goes over runs:
//
//   forEachEntry(runs, body)      body(at, run) for each entry
//   mark(runs, test)              the entries at which test(at, run) holds;
//                                 waits for their number
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Entries.h"

namespace sgpu {

/// The entries of a matrix, in its rows or columns.
template <typename Index>
struct Runs {
  /// If null, the entries are all in run 0.
  const Index *offsets;
  int64_t count, entries;
};

struct Marks {
  struct alignas(8) Word {
    uint32_t bits;
    /// The marks of the tile's earlier words.
    uint32_t before;
  };
  static constexpr int wordBits = 5;

  SGPU_ON_DEVICE bool has(int64_t at) const {
    return words[at >> wordBits].bits >> (at & 31) & 1;
  }
  /// `at` may be the number of entries.
  SGPU_ON_DEVICE int64_t countBefore(int64_t at) const {
    Word word = words[at >> wordBits];
    uint32_t lower = word.bits & ((1U << (at & 31)) - 1);
#ifdef __CUDACC__
    return tileStarts[at >> tileBits] + word.before + __popc(lower);
#else
    return tileStarts[at >> tileBits] + word.before + __builtin_popcount(lower);
#endif
  }

  Word *words;
  /// The marks of the earlier tiles.
  int64_t *tileStarts;
  int tileBits;
};

/// Marks with their memory, which lasts until the device makes the next ones.
struct Marked {
  Marked(Device &device, int64_t entries, int tileBits)
      : tiles((entries >> tileBits) + 1) {
    int64_t words = tiles << (tileBits - Marks::wordBits);
    room = device.scratch(Scratch::Marks, (words + tiles) * 8);
    marks = {static_cast<Marks::Word *>(room.memory),
             static_cast<int64_t *>(room.memory) + words, tileBits};
  }

  Marks marks{};
  int64_t tiles, total = 0;
  Scratch room;
};

} // namespace sgpu
