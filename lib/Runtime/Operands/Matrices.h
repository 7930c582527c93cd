//===- Matrices.h - Matrices and scalars, as ops get them -------*- C++ -*-===//

#pragma once

#include "Runtime/Core/Device.h"
#include "sparse-gpu-rt/detail/rules/ProductRules.h"

#include <cstring>

namespace sgpu {

/// Refuses a call that breaks one of the shared rules.
inline void require(const std::optional<std::string> &problem) {
  if (problem)
    refuse(*problem);
}
inline void require(const std::optional<Violation> &violation) {
  if (violation)
    refuse(violation->message);
}

/// A CSR matrix with the memory of its arrays.
struct OwnedCsr {
  OwnedCsr() = default;
  /// Allocates arrays for the types and sizes of `shape`.
  OwnedCsr(Device &device, const SgpuCsr &shape);

  SgpuCsr csr{};
  Buffer offsets, columns, values;
};

/// A dense matrix, or a vector as one column.
struct Dense {
  SgpuType type;
  void *values;
  int64_t rows, cols;
  bool rowMajor;
  /// The stride that is not 1.
  int64_t ld;

  int64_t rowStride() const { return rowMajor ? ld : 1; }
  int64_t colStride() const { return rowMajor ? 1 : ld; }
  int64_t positionOf(int64_t row, int64_t col) const {
    return row * rowStride() + col * colStride();
  }
  /// The rows of a row-major matrix, or else the columns.
  int64_t runs() const { return rowMajor ? rows : cols; }
  int64_t runLength() const { return rowMajor ? cols : rows; }
  Dense transposed() const { return {type, values, cols, rows, !rowMajor, ld}; }
  Dense sliceColumns(int64_t first, int64_t count) const {
    Dense slice = *this;
    slice.values = advance(values, first * colStride(), type);
    slice.cols = count;
    return slice;
  }
  Dense sliceRows(int64_t first, int64_t count) const {
    return transposed().sliceColumns(first, count).transposed();
  }
};

/// Dense matrices of one layout, `stride` elements apart.
struct DenseBatch {
  /// The first matrix.
  Dense dense;
  int64_t count = 1, stride = 0;

  /// A batch of one serves every member.
  Dense operator[](int64_t member) const {
    Dense matrix = dense;
    matrix.values =
        advance(dense.values, count == 1 ? 0 : member * stride, dense.type);
    return matrix;
  }
  DenseBatch transposed() const { return {dense.transposed(), count, stride}; }
};

/// The bytes of alpha or beta, in the compute type.
struct Scalar {
  alignas(16) std::array<char, 16> bytes{};

  static Scalar of(SgpuType computeType, double number);
  /// `*given`, or else `fallback`, for a product that gives `output`.
  static Scalar of(SgpuType output, const void *given, int fallback);
  /// The same number, for a product that gives `to` in place of `from`.
  Scalar converted(SgpuType from, SgpuType to) const;

  template <typename T>
  T as() const {
    T value;
    std::memcpy(static_cast<void *>(&value), bytes.data(), sizeof value);
    return value;
  }
};

/// What one pass over a matrix's indices finds.
struct Structure {
  /// Whether all are in range. If not, the rest means nothing.
  bool valid = true;
  /// Whether the columns of every row strictly ascend.
  bool sorted = true;
  int64_t longestRow = 0;
};

/// The values of a sparse matrix, as one column.
inline Dense valuesOf(const SgpuCsr &csr) {
  return {csr.valueType, csr.values, csr.nnz, 1, true, 1};
}

/// The largest power of two, up to 16, that divides an operand's address.
inline int alignmentOf(const void *memory) {
  uintptr_t address = reinterpret_cast<uintptr_t>(memory) | 16;
  return static_cast<int>(address & -address);
}
inline int alignmentOf(const Dense &dense) { return alignmentOf(dense.values); }

/// Whether a matrix's rows are whole runs of `width` neighbouring elements,
/// each of which is aligned to its size, or to 16 bytes.
inline bool hasAlignedRows(const Dense &dense, int64_t width) {
  int64_t size = bytesOf(dense.type),
          unit = std::min<int64_t>(width * size, 16);
  return dense.cols % width == 0 && dense.colStride() == 1 &&
         alignmentOf(dense) >= unit &&
         (dense.rows == 1 || dense.rowStride() * size % unit == 0);
}

/// The most products of this input type that one running sum may take.
///
/// Equal terms round the same way each time, so a chain of n is off by up to
/// n / 4 rounding units. These keep that under 1e-5 in f32, 1e-13 in f64, and
/// 1e-4 for the f32 sums of 16-bit numbers.
constexpr int64_t longestChain(SgpuType input) {
  return input == SGPU_F64 || input == SGPU_COMPLEX_F64 ? 2048
         : input == SGPU_F16 || input == SGPU_BF16      ? 4096
                                                        : 512;
}

} // namespace sgpu
