//===- Layouts.h - Where the elements of a tile are -------------*- C++ -*-===//
//
// Each function takes plain integers as well as a kernel's values.
//
//===----------------------------------------------------------------------===//

#pragma once

#include <cstdint>

namespace mlir::sparse_gpu {

template <typename T>
struct Place {
  T row, col;
};

/// A warp's sums in registers, as `mma` and `wgmma` leave them: bands of 16
/// rows, in each of which a lane has four sums of every eight columns.
struct Fragment {
  static constexpr int bandRows = 16;
  int rows, cols;

  /// The sums of a lane.
  constexpr int size() const { return rows * cols / 32; }
  /// The row of a lane's first two sums, and which pair of columns they are.
  template <typename T>
  static Place<T> pairOf(T lane) {
    return {lane / 4, lane % 4};
  }
  /// How far a lane's sum `i` is from its first.
  template <typename T>
  Place<T> offsetOf(T i) const {
    return {i / (cols / 2) * bandRows + halfOf(i) * 8,
            i / 4 % (cols / 8) * 8 + i % 2};
  }
  /// The inverse of `offsetOf`.
  int indexOf(int row, int col) const {
    return row / bandRows * (cols / 2) + col / 8 * 4 + row / 8 % 2 * 2 +
           col % 2;
  }
  /// 0 if sum `i` is in the upper of the lane's two rows of a band, or else 1.
  template <typename T>
  static T halfOf(T i) {
    return i / 2 % 2;
  }

  /// The row and the 16-byte piece to which a lane points for `ldmatrix`, so
  /// that it loads a factor that is 8, 16 or 32 rows tall, piece by piece.
  template <typename T>
  static Place<T> sourceOf(T lane, int height) {
    return {lane % height, lane / height};
  }
};

/// A tile in shared memory whose rows are padded to start in different banks.
struct PaddedTile {
  int rows, pitch;

  constexpr int size() const { return rows * pitch; }
  template <typename Row, typename Col>
  auto at(Row row, Col col) const {
    return row * pitch + col;
  }
};

/// The fields of a `wgmma` descriptor but for its address, from two offsets in
/// bytes, and the width of a swizzled row or 0.
constexpr uint64_t describeMatrix(int leading, int stride, int swizzle) {
  uint64_t mode = swizzle == 32 ? 3 : swizzle == 64 ? 2 : swizzle == 128;
  return mode << 62 | uint64_t(stride / 16) << 32 |
         uint64_t(leading / 16) << 16;
}

/// A tile in shared memory as TMA writes it and `wgmma` reads it: panels whose
/// rows are `span` bytes, and whose 16-byte pieces are swizzled. Offsets count
/// bytes, from an address that is a multiple of `alignment`.
struct SwizzledTile {
  static constexpr int alignment = 1024;
  int rows, span;

  constexpr int panelBytes() const { return rows * span; }
  /// The offset before the swizzle, which TMA and `wgmma` apply themselves.
  template <typename Row, typename Byte>
  auto startOf(Row row, Byte byte) const {
    return (byte / span * rows + row) * span + byte % span;
  }
  template <typename Row, typename Byte>
  auto at(Row row, Byte byte) const {
    return swizzle(startOf(row, byte));
  }
  template <typename T>
  T swizzle(T offset) const {
    return offset ^ (offset >> 3 & (span - 16));
  }
  /// `at` for a piece of the first panel, in fewer steps if the row is known.
  template <typename T>
  T pieceAt(T row, T piece) const {
    return row * span + (piece ^ row / (128 / span) % (span / 16)) * 16;
  }

  /// The fields for a factor whose depth runs along the rows, or down them.
  uint64_t describe(bool depthAlongRows = true) const {
    return describeMatrix(depthAlongRows ? 16 : panelBytes(), 8 * span, span);
  }
  /// Moves a descriptor of the tile on to that place.
  template <typename T>
  T seek(T descriptor, int row, int byte) const {
    return descriptor + startOf(row, byte) / 16;
  }
};

/// Slots of `pitch` elements in shared memory, which steps take in turn.
template <typename Address>
struct RingLayout {
  Address start;
  int slots, pitch;

  template <typename T>
  T slotOf(T step) const {
    return step % slots;
  }
  /// The parity of a slot's barrier in that step, or `laps` uses later.
  template <typename T>
  T parityOf(T step, int laps = 0) const {
    return (step / slots + laps) % 2;
  }
  template <typename T>
  Address inSlot(T slot) const {
    return start + slot * pitch;
  }
  template <typename T>
  Address at(T step) const {
    return inSlot(slotOf(step));
  }
  Address end() const { return inSlot(slots); }
};

} // namespace mlir::sparse_gpu
