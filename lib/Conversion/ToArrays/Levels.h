//===- Levels.h - Reading and making a sparse tensor's levels ---*- C++ -*-===//

#pragma once

#include "Entries.h"

#include "mlir/Dialect/SparseTensor/IR/SparseTensorType.h"

namespace mlir::sparse_gpu {

/// Whether a tensor's elements fit kernels; and if it is sparse, whether its
/// entries are sorted and distinct, and leave no gaps in its arrays.
bool hasPlainLevels(Type tensor);

/// The keys of a tensor's levels, where `indices` are those of its dimensions.
Keys getLevelOrder(Type tensor, AffineMap indices);

/// A sparse tensor of that kind. `indices` gives its dimensions of a point, and
/// is a projected permutation.
class StoredTensor {
public:
  StoredTensor(ArrayBuilder &b, Value tensor, AffineMap indices);

  /// Its entries, in its own order, each of which searches the positions.
  Entries list() const;
  /// The positions of the values that agree with a point in the first `depth`
  /// levels. That is all of them, or all but the last.
  std::pair<Val, Val> find(ArrayRef<Val> point, size_t depth) const;
  /// Whether there is an entry at a point, and its value or else zero.
  std::pair<Val, Val> lookUp(ArrayRef<Val> point) const;
  /// The coordinate at a position of a level.
  Val getCoordinate(size_t level, Val at) const;
  /// The same pattern with other values.
  Value withValues(Value others, Type wanted) const;

  Keys order;
  Value values;

private:
  Value getPositions(size_t level) const;

  ArrayBuilder &b;
  sparse_tensor::SparseTensorType type;
  AffineMap indices;
  SmallVector<Value> parts;
  Vals sizes;
};

/// A sparse tensor of entries with values, whose coordinates are below `sizes`.
Value assemble(ArrayBuilder &b, const Entries &entries, ArrayRef<Val> sizes,
               AffineMap indices, Type wanted);

} // namespace mlir::sparse_gpu
