//===- PrunedLayout.h - Packed weights that are not 2:4 ---------*- C++ -*-===//
//
// These are loop bodies, for either device. A dense form is a 16-bit matrix.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Groups.h"
#include "sparse-gpu-rt/detail/kernels/WeightKernels.h"

namespace sgpu {

/// A dense form, around which all is zero.
struct Cells {
  explicit Cells(const Strided &array)
      : data(reinterpret_cast<uint16_t *>(array.data)), rows(array.sizes[0]),
        cols(array.sizes[1]), down(array.strides[0]), across(array.strides[1]) {
  }

  /// -0 becomes +0.
  SGPU_ON_BOTH uint16_t get(int64_t row, int64_t col) const {
    uint16_t bits =
        row < rows && col < cols ? data[row * down + col * across] : 0;
    return (bits & 0x7FFF) == 0 ? 0 : bits;
  }
  SGPU_ON_BOTH void set(int64_t row, int64_t col, uint16_t bits) const {
    if (row < rows && col < cols)
      data[row * down + col * across] = bits;
  }
  /// The squares of 16 × 16 along a row.
  SGPU_ON_BOTH int64_t squaresAcross() const {
    return (cols + weights::square - 1) / weights::square;
  }

  uint16_t *data;
  int64_t rows, cols, down, across;
};

/// The non-zeros of each square, or its pairs that are not both zero.
struct CountSquare {
  SGPU_ON_BOTH void operator()(int64_t index) const {
    constexpr int side = weights::square;
    int64_t top = index / dense.squaresAcross() * side,
            left = index % dense.squaresAcross() * side;
    uint16_t count = 0;
    for (int at = 0; at < side * side; at += 1 + inPairs) {
      int64_t row = top + at / side, col = left + at % side;
      count += (dense.get(row, col) | dense.get(row, col + inPairs)) != 0;
    }
    counts[index] = count;
  }

  Cells dense;
  uint16_t *counts;
  bool inPairs;
};

/// The bytes of weights in blocks: BSR's values, offsets and columns.
struct PackedBlocks {
  static int64_t countBytes(int64_t rows, int64_t side, int64_t blocks) {
    return blocks * (2 * side * side + 4) + 4 * (rows / side + 1);
  }
  PackedBlocks(void *bytes, int64_t rows, int64_t side, int64_t blocks)
      : values(static_cast<uint16_t *>(bytes)),
        offsets(reinterpret_cast<int32_t *>(values + blocks * side * side)),
        columns(offsets + rows / side + 1), side(side) {}

  /// Where an element is, or null.
  SGPU_ON_BOTH uint16_t *find(int64_t row, int64_t col) const {
    int64_t low = offsets[row / side], end = offsets[row / side + 1];
    for (int64_t high = end; low < high;) {
      int64_t middle = (low + high) / 2;
      (columns[middle] < col / side ? low : high) =
          middle + (columns[middle] < col / side);
    }
    return low < end && columns[low] == col / side
               ? values + (low * side + row % side) * side + col % side
               : nullptr;
  }

  uint16_t *values;
  int32_t *offsets, *columns;
  int64_t side;
};

enum class Copying : uint8_t {
  Pack,
  Unpack,
  /// Zeros that are entries come out as -0.
  MarkEntries
};

/// Copies 16 elements of a row, in either direction.
struct CopyBlockRun {
  SGPU_ON_BOTH void operator()(int64_t index) const {
    int64_t row = index / dense.squaresAcross(),
            left = index % dense.squaresAcross() * weights::square;
    uint16_t *run = blocks.find(row, left);
    for (int at = 0; at < weights::square; ++at)
      if (how != Copying::Pack)
        dense.set(row, left + at,
                  !run                                          ? 0
                  : how == Copying::MarkEntries && run[at] == 0 ? 0x8000
                                                                : run[at]);
      else if (run)
        run[at] = dense.get(row, left + at);
  }

  Cells dense;
  PackedBlocks blocks;
  Copying how;
};

/// The bytes of a weights::Bitmap.
struct PackedBitmap {
  using Bitmap = weights::Bitmap;
  static constexpr int lanes = 32;

  PackedBitmap(void *bytes, int64_t rows, int64_t cols)
      : bands((rows + Bitmap::rows - 1) / Bitmap::rows),
        count((cols + Bitmap::cols - 1) / Bitmap::cols * bands),
        offsets(static_cast<uint32_t *>(bytes)) {}

  SGPU_ON_BOTH int64_t tableBytes() const {
    return (4 * (count + 1) / Bitmap::unit + 1) * Bitmap::unit;
  }
  SGPU_ON_BOTH bool hasPairs() const { return offsets[count + 1] != 0; }
  SGPU_ON_BOTH char *pieces() const {
    return reinterpret_cast<char *>(offsets) + tableBytes();
  }

  /// A piece's first row and column.
  SGPU_ON_BOTH int64_t topOf(int64_t piece) const {
    return piece % bands * Bitmap::rows;
  }
  SGPU_ON_BOTH int64_t leftOf(int64_t piece) const {
    return piece / bands * Bitmap::cols;
  }

  int64_t bands, count;
  uint32_t *offsets;
};

/// One lane's share of a piece. Packing starts from zeros, and writes all masks
/// before any values.
struct CopyLane {
  enum Step : uint8_t { PackMask, PackValues, Unpack };
  using Bitmap = weights::Bitmap;

  SGPU_ON_BOTH void operator()(int64_t index) const {
    int64_t number = index / PackedBitmap::lanes,
            lane = index % PackedBitmap::lanes;
    char *piece =
        bitmap.pieces() + int64_t(bitmap.offsets[number]) * Bitmap::unit;
    int64_t top = bitmap.topOf(number) + lane / 4,
            left = bitmap.leftOf(number) + lane % 4 * 2;
    // A bit stands for `width` elements, and a turn of pairs is all of them.
    int width = bitmap.hasPairs() ? 2 : 1, bytes = 8 / width,
        turns = width == 1 ? Bitmap::turns : 1, perTurn = bytes / turns;
    auto *masks = reinterpret_cast<uint8_t *>(piece);
    auto *next = reinterpret_cast<uint16_t *>(
        piece + (width == 1 ? Bitmap::headBytes : Bitmap::pairHeadBytes));
    auto skip = [&](int turn, int64_t first, int64_t end) {
      for (int64_t other = first; step != PackMask && other < end; ++other)
        for (int byte = turn * perTurn; byte < (turn + 1) * perTurn; ++byte)
          next += int64_t(width) * countBits(masks[other * bytes + byte]);
    };
    for (int turn = 0; turn < turns; ++turn) {
      uint16_t *start = next;
      skip(turn, 0, lane);
      if (step == PackValues && lane % 4 == 2)
        writeAnchor(piece, turn, lane / 4, start, next);
      for (int64_t at = turn * 64 / turns; at < (turn + 1) * 64 / turns; ++at) {
        int64_t row = top + at / 2 % 2 * 8, col = left + at / 4 * 8 + at % 2;
        uint8_t &mask = masks[lane * bytes + at / width / 8];
        int64_t bit = at / width % 8;
        if (step == PackMask)
          mask |= (dense.get(row, col) != 0) << bit;
        else if (step == Unpack)
          dense.set(row, col, mask >> bit & 1 ? *next++ : 0);
        else if (mask >> bit & 1)
          *next++ = dense.get(row, col);
      }
      skip(turn, lane + 1, PackedBitmap::lanes);
    }
  }

  /// The turn's elements begin at `start`, and the anchor's lane's at `own`.
  SGPU_ON_BOTH void writeAnchor(char *piece, int turn, int64_t anchor,
                                const uint16_t *start,
                                const uint16_t *own) const {
    auto *halves = reinterpret_cast<uint16_t *>(piece);
    if (bitmap.hasPairs()) {
      halves[Bitmap::pairMaskBytes / 2 + anchor] =
          static_cast<uint16_t>(2 * (own - halves));
      return;
    }
    if (anchor == 0)
      halves[Bitmap::maskBytes / 2 + turn] =
          static_cast<uint16_t>(2 * (start - halves));
    reinterpret_cast<uint8_t *>(
        piece)[Bitmap::anchorsAt + anchor * Bitmap::turns + turn] =
        static_cast<uint8_t>(own - start);
  }

  static SGPU_ON_BOTH int countBits(uint8_t byte) {
#ifdef __CUDA_ARCH__
    return __popc(byte);
#else
    return __builtin_popcount(byte);
#endif
  }

  Cells dense;
  PackedBitmap bitmap;
  Step step;
};

/// Copies an element between two arrays of one shape and type.
struct CopyElement {
  SGPU_ON_BOTH void operator()(int64_t index) const {
    to.store(to.offsetOf(index), from.load(from.offsetOf(index)));
  }

  Strided to, from;
};

} // namespace sgpu
