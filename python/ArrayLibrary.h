//===- ArrayLibrary.h - An array library, seen from C++ ---------*- C++ -*-===//

#pragma once

#include "Context.h"

#include <array>
#include <optional>

namespace sgpu::python {

/// The place and layout of a dense array, which its Python object keeps alive.
struct ArrayView {
  static constexpr int maxRank = 16;
  /// What `ordinal` is if the array is not on a CUDA GPU.
  static constexpr int onHost = -1, elsewhere = -2;

  /// Whether the two have one device, element type and rank.
  bool isOfKind(const ArrayView &other) const {
    return ordinal == other.ordinal && element == other.element &&
           rank == other.rank;
  }
  /// Whether the two differ in nothing but their addresses, and the size of one
  /// dimension.
  bool isLike(const ArrayView &other, int exceptDim = -1) const;
  int getElementBytes() const { return element % 256 / 8; }

  void *data;
  int ordinal;
  /// DLPack's type code, times 256, plus the bits of an element.
  int element;
  int rank;
  std::array<int64_t, maxRank> sizes, strides;
};

struct ExchangeTable;

/// What C++ needs of a `Library` of sparse_gpu/_core/library.py.
class ArrayLibrary {
public:
  explicit ArrayLibrary(nb::handle library);

  bool is(const ArrayLibrary &other) const { return self.is(other.self); }
  ArrayView read(nb::handle array) const;
  /// Nothing, if it is not the library's or cannot be described.
  std::optional<ArrayView> tryToRead(nb::handle array) const;
  /// The library's current stream, or else the context's.
  Stream getStream(const Context &context, int ordinal) const;

private:
  nb::object self, arrayType, exportArray, currentStream, reserve;
  /// Null if the library lacks DLPack's C interface.
  const ExchangeTable *exchange = nullptr;
};

/// Calls an `Allocator` of library.py, for an array beside `like`.
nb::object allocateArray(nb::handle make, nb::handle like, const int64_t *sizes,
                         int rank);

void bindArrayLibrary(nb::module_ &module);

} // namespace sgpu::python
