//===- SparseArrays.h - A sparse tensor as its arrays -----------*- C++ -*-===//
//
// Any sparse tensor can be held as the arrays of upstream's storage layout,
// with no spare room, and a few numbers. The arrays are dense tensors like any
// other, so bufferization shares, copies and frees them.
//
// While the pass runs, casts join a tensor to its parts.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Analysis/SparseTensors.h"

#include "mlir/Dialect/SparseTensor/IR/SparseTensorStorageLayout.h"

namespace mlir::sparse_gpu {

/// A field of upstream's storage specifier.
struct SpecifierField {
  sparse_tensor::StorageSpecifierKind kind;
  /// Absent for the values.
  std::optional<sparse_tensor::Level> level;
};

/// The parts of one type of sparse tensor: its arrays, and then its numbers.
struct SparseLayout {
  explicit SparseLayout(Type type);

  SmallVector<RankedTensorType> arrays;
  /// Where the specifier has the length of each array.
  SmallVector<SpecifierField> lengths;
  /// The size of each level, and then a slice's offsets and strides.
  SmallVector<SpecifierField> numbers;
};

/// The types, with each sparse tensor's parts in its place.
SmallVector<Type> getPartTypes(TypeRange types);
/// The same for values.
SmallVector<Value> split(ImplicitLocOpBuilder &builder, ValueRange values);
/// The reverse: one value for each of `types`.
SmallVector<Value> join(ImplicitLocOpBuilder &builder, TypeRange types,
                        ValueRange parts);

Value getDimSize(ImplicitLocOpBuilder &builder, Value tensor, int64_t dim);
/// The length of an array, apart from any batch.
Value getLength(ImplicitLocOpBuilder &builder, Value array);
/// An array's memory, for reading.
Value getMemory(ImplicitLocOpBuilder &builder, Value array);

/// The one of `numbers` at a position that is known to be in range.
Value pick(ImplicitLocOpBuilder &builder, ArrayRef<Value> numbers,
           Value position);

/// Replaces an op that only reads a part, and says whether it was one.
bool answerQuery(Operation *op);

/// A tensor with other widths or another element type, by dense ops on its
/// arrays. The call fails if the indices do not fit.
Value castArrays(ImplicitLocOpBuilder &builder, Value tensor, Type wanted);
/// Replaces a conversion that is such a cast, and says whether it was one.
bool answerCast(Operation *op);

/// Replaces an `assemble` or a `disassemble` with dense ops on the arrays, if
/// its levels allow that, and says whether it did.
bool answerAssembly(Operation *op);

/// Makes every batch level a dense one, unless the program could tell.
void flattenBatches(Operation *root);

/// What a level counts: a dimension's blocks, or the places within one. A whole
/// dimension has blocks of 1.
struct LevelAxis {
  unsigned dim;
  int64_t block;
  bool isWithin;
};
/// That of each level, unless one has another form.
std::optional<SmallVector<LevelAxis>> getLevelAxes(Type tensor);

/// Upstream's map from blocked levels back to dimensions has those without
/// blocks first, wherever they belong. This gives each encoding the right one.
void mendInverseMaps(Operation *root);
/// Has the call fail if an op's result would end in a part of a block.
void requireWholeBlocks(Operation *op);

/// Has functions, calls, loops and branches pass parts in place of tensors.
void passParts(Operation *root);

/// Replaces each to_tensor and from_tensor of a sparse tensor with copies of
/// arrays. Another encoding than the descriptor's own takes a conversion too.
void lowerDescriptorCopies(Operation *root);

} // namespace mlir::sparse_gpu
