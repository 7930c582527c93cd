//===- Entries.h - Reading any format, entry by entry -----------*- C++ -*-===//
//
// This runs on both devices. Types are told apart at run time: the work is
// bound by memory, and one kernel then serves them all.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Formats.h"

#ifdef __CUDACC__
#define SGPU_ON_DEVICE __device__
#else
#define SGPU_ON_DEVICE
#endif

namespace sgpu {

SGPU_ON_DEVICE inline int64_t loadIndex(const SgpuIndices &array,
                                        int64_t member, int64_t at) {
  at = member * array.batchStride + at * array.stride;
  if (array.type == SGPU_U16)
    return static_cast<const uint16_t *>(array.data)[at];
  return array.type == SGPU_I32 ? static_cast<const int32_t *>(array.data)[at]
                                : static_cast<const int64_t *>(array.data)[at];
}

SGPU_ON_DEVICE inline void storeIndex(void *array, SgpuType type, int64_t at,
                                      int64_t index) {
  if (type == SGPU_I32)
    static_cast<int32_t *>(array)[at] = static_cast<int32_t>(index);
  else
    static_cast<int64_t *>(array)[at] = index;
}

/// The first of `count` positions at which `isBelow` no longer holds.
template <typename Predicate>
SGPU_ON_DEVICE int64_t partitionPoint(int64_t count, Predicate isBelow) {
  int64_t low = 0;
  while (low < count) {
    int64_t middle = low + (count - low) / 2;
    if (isBelow(middle))
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

/// `Target` names the device's 16-bit types.
template <typename Target>
struct Elements {
  void *data;
  SgpuType type;

  template <typename T>
  SGPU_ON_DEVICE T &as(int64_t at) const {
    return static_cast<T *>(data)[at];
  }

  SGPU_ON_DEVICE Number load(int64_t at, bool conjugate = false) const {
    double sign = conjugate ? -1 : 1;
    switch (type) {
    case SGPU_F16:
      return {static_cast<float>(as<typename Target::F16>(at))};
    case SGPU_BF16:
      return {static_cast<float>(as<typename Target::BF16>(at))};
    case SGPU_F32:
      return {as<float>(at)};
    case SGPU_F64:
      return {as<double>(at)};
    case SGPU_COMPLEX_F32:
      return {as<float>(2 * at), sign * as<float>(2 * at + 1)};
    case SGPU_COMPLEX_F64:
      return {as<double>(2 * at), sign * as<double>(2 * at + 1)};
    case SGPU_I8:
      return {static_cast<double>(as<int8_t>(at))};
    default:
      return {static_cast<double>(as<int32_t>(at))};
    }
  }

  SGPU_ON_DEVICE void store(int64_t at, Number number) const {
    auto narrow = static_cast<float>(number.real);
    switch (type) {
    case SGPU_F16:
      as<typename Target::F16>(at) = typename Target::F16(narrow);
      break;
    case SGPU_BF16:
      as<typename Target::BF16>(at) = typename Target::BF16(narrow);
      break;
    case SGPU_F32:
      as<float>(at) = narrow;
      break;
    case SGPU_F64:
      as<double>(at) = number.real;
      break;
    case SGPU_COMPLEX_F32:
      as<float>(2 * at) = narrow;
      as<float>(2 * at + 1) = static_cast<float>(number.imaginary);
      break;
    case SGPU_COMPLEX_F64:
      as<double>(2 * at) = number.real;
      as<double>(2 * at + 1) = number.imaginary;
      break;
    case SGPU_I8:
      as<int8_t>(at) = static_cast<int8_t>(static_cast<int64_t>(number.real));
      break;
    default:
      as<int32_t>(at) = static_cast<int32_t>(static_cast<int64_t>(number.real));
    }
  }
};

SGPU_ON_DEVICE inline Number operator+(Number x, Number y) {
  return {x.real + y.real, x.imaginary + y.imaginary};
}

/// The values of a term, by their positions.
template <typename Target>
struct TermValues {
  explicit TermValues(const Term &term)
      : values{term.matrix.values, term.matrix.valueType}, scale(term.scale),
        conjugates(term.mode == SGPU_CONJUGATE_TRANSPOSE) {}

  SGPU_ON_DEVICE Number operator[](int64_t at) const {
    Number x = values.load(at, conjugates), s = scale;
    // A real scale leaves an infinity alone, and 0 hides even a NaN.
    if (s.imaginary == 0)
      return s.real == 0 ? Number{}
                         : Number{s.real * x.real, s.real * x.imaginary};
    return {s.real * x.real - s.imaginary * x.imaginary,
            s.real * x.imaginary + s.imaginary * x.real};
  }

  Elements<Target> values;
  Number scale;
  bool conjugates;
};

struct Place {
  /// The row is -1 for padding.
  int64_t row, col;
};

/// The stored values of a term, in their order; those of a batch, as if its
/// matrices stood along a diagonal.
template <typename Target>
struct TermEntries {
  explicit TermEntries(const Term &term)
      : term(term), values(term), outerLength(countOuter(term.matrix)),
        perMember(countValues(term.matrix)),
        count(checkedSize(perMember,
                          term.matrix.stacked ? 1 : term.matrix.batchCount)) {}

  /// The row, column or row of blocks that an inner index belongs to.
  SGPU_ON_DEVICE int64_t findRun(int64_t member, int64_t at) const {
    const SgpuSparse &m = term.matrix;
    if (m.storage.format == SGPU_COO)
      return loadIndex(m.outer, member, at) - m.indexBase;
    if (m.storage.format == SGPU_BLOCKED_ELL)
      return at / (m.nnz / (m.rows / m.storage.blockRows));
    return partitionPoint(
               outerLength,
               [&](int64_t run) {
                 return loadIndex(m.outer, member, run) - m.indexBase <= at;
               }) -
           1;
  }

  SGPU_ON_DEVICE Place place(int64_t entry) const {
    const SgpuSparse &m = term.matrix;
    int64_t member = entry / perMember, at = entry % perMember;
    int64_t height = m.storage.blockRows, width = m.storage.blockCols;
    int64_t row = 0, block = 0;
    if (m.storage.format == SGPU_BLOCKED_ELL) {
      int64_t rowLength = perMember / m.rows;
      row = at / rowLength;
      block = row / height * (rowLength / width) + at % rowLength / width;
    } else {
      block = at / (height * width);
      row = findRun(member, block) * height + at / width % height;
    }
    int64_t inner = loadIndex(m.inner, member, block);
    if (inner < 0)
      return {-1, 0};
    int64_t col = (inner - m.indexBase) * width + at % width;
    Place place =
        m.storage.format == SGPU_CSC ? Place{col, row} : Place{row, col};
    place.col += (m.stacked ? row / m.rows : member) * m.cols;
    place.row += member * m.rows;
    return term.mode == SGPU_NON_TRANSPOSE ? place
                                           : Place{place.col, place.row};
  }

  SGPU_ON_DEVICE int64_t position(int64_t entry) const {
    return entry / perMember * term.matrix.valueBatchStride + entry % perMember;
  }

  SGPU_ON_DEVICE Number value(int64_t entry) const {
    return values[position(entry)];
  }

  Term term;
  TermValues<Target> values;
  int64_t outerLength, perMember, count;
};

/// The entries of one term, and then those of another.
template <typename Target>
struct SumEntries {
  SGPU_ON_DEVICE Place place(int64_t entry) const {
    return entry < first.count ? first.place(entry)
                               : second.place(entry - first.count);
  }
  SGPU_ON_DEVICE Number value(int64_t entry) const {
    return entry < first.count ? first.value(entry)
                               : second.value(entry - first.count);
  }

  TermEntries<Target> first, second;
  int64_t count;
};

/// Some elements of a dense matrix, by their numbers in row-major order.
template <typename Target>
struct DenseEntries {
  SGPU_ON_DEVICE Place placeOf(int64_t element) const {
    return {element / cols, element % cols};
  }
  SGPU_ON_DEVICE Number valueOf(int64_t element) const {
    return values.load(element / cols * rowStride + element % cols * colStride);
  }
  SGPU_ON_DEVICE bool isZero(int64_t element) const {
    Number number = valueOf(element);
    return number.real == 0 && number.imaginary == 0;
  }
  SGPU_ON_DEVICE Place place(int64_t entry) const {
    return placeOf(elements[entry]);
  }
  SGPU_ON_DEVICE Number value(int64_t entry) const {
    return valueOf(elements[entry]);
  }

  Elements<Target> values;
  int64_t cols, rowStride, colStride;
  const int64_t *elements = nullptr;
  int64_t count = 0;
};

} // namespace sgpu
