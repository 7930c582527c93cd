//===- Entries.h - Lists of points, with their values -----------*- C++ -*-===//

#pragma once

#include "ArrayBuilder.h"

namespace mlir::sparse_gpu {

/// A point, whose coordinates that a list does not have are null, and perhaps
/// its value.
struct Entry {
  Vals point;
  Val value;
};

/// Functions of a point's coordinates.
using Keys = SmallVector<AffineExpr>;

/// Distinct points, ascending in `order`.
struct Entries {
  Val count;
  Keys order;
  /// Emits the code that gives the entry at a position.
  std::function<Entry(Val)> at;
};

/// Whether one list of keys comes before another as long.
Val precedes(ArrayBuilder &b, ArrayRef<Val> left, ArrayRef<Val> right);

/// Every point of a box, with no values, in this order if that costs nothing.
Entries listBox(ArrayBuilder &b, ArrayRef<Val> sizes,
                ArrayRef<AffineExpr> order);

/// The same entries, computed once and then read from arrays.
Entries store(ArrayBuilder &b, const Entries &entries);

/// The entries at the `chosen` positions. This waits for their count.
Entries filter(ArrayBuilder &b, const Entries &entries,
               function_ref<Val(Val)> chosen);

/// The same entries, in an order that starts with `wanted`. Their coordinates
/// are below `sizes`.
Entries sort(ArrayBuilder &b, const Entries &entries,
             ArrayRef<AffineExpr> wanted, ArrayRef<Val> sizes);

/// Whether an entry differs in these keys from the one before it.
Val startsRun(ArrayBuilder &b, const Entries &entries,
              ArrayRef<AffineExpr> keys, Val at);

/// Two lists of one order, as one. A point that both have comes twice.
Entries merge(ArrayBuilder &b, const Entries &left, const Entries &right);

} // namespace mlir::sparse_gpu
