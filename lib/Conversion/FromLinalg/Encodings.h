//===- Encodings.h - Sparse tensors as descriptors --------------*- C++ -*-===//
//
// While the pass runs, casts that change nothing join the tensors that are left
// to the descriptors that replace them.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Analysis/SparseTensors.h"
#include "IR/Rewriting.h"

namespace mlir::sparse_gpu {

/// The dimension of a 2:4 tensor along which it is sparse.
std::optional<int64_t> getTwoFourDimension(Type type);

/// What an encoded type becomes: a sp_mat, or for 2:4 the plain tensor. If
/// nothing serves, this says why at `loc` and gives null.
Type convertEncoded(Type type, Location loc);

/// Why nothing serves for an encoded type, if that is so.
std::optional<std::string> findObstacle(Type type);

/// Which encoded types of one program are imported.
class ImportedTypes {
public:
  explicit ImportedTypes(Operation *root);

  const std::optional<std::string> &findObstacle(Type type);
  /// A type that is not imported stays.
  Type convert(Type type);
  /// Whether an op takes or gives a batch that would be imported.
  bool hasBatch(Operation *op);
  /// Keeps all batches as they are. Their descriptors serve only products.
  void leaveBatches();

private:
  /// No op makes a batch, so only a caller can bring one.
  bool takesBatches = false;
  DenseMap<Type, std::optional<std::string>> obstacles;
};

/// The value that an imported op gave in place of `tensor`, or null.
Value findImported(Value tensor);

/// Builds ops on the descriptors of sparse tensors, whose types must convert.
struct DescriptorBuilder {
  DescriptorBuilder(Location loc, const OpBuilder &at)
      : loc(loc), builder(loc, at) {}

  /// What an encoded tensor becomes. Any other value stays.
  Value unwrap(Value tensor);
  /// A descriptor or a tensor as a tensor of `type`, in that type's storage.
  Value wrap(Value value, Type type);
  /// op(matrix) as a `type`, whose elements may be other floats.
  Value convert(Value matrix, SpMatType type, Mode mode = Mode::NonTranspose);
  /// Asks the matrix that has the pattern first, so that a product which is
  /// fused into another is not kept for its sizes.
  SpMatGetSizeOp measure(Value matrix);
  Value getSize(Value tensor, int64_t dim);
  /// Our indices may be wider than the encoding's, which must hold them too.
  void requireWidths(Value tensor);

  Location loc;
  ImplicitLocOpBuilder builder;
};

/// Has an op whose dense result is only cast or converted to a sparse tensor
/// make that itself.
void makeResultsSparse(Operation *root);

/// Rewrites the maps whose body upstream cannot take. One into a dense tensor
/// gets dense inputs, and one that plainly keeps zeros a `sparse_tensor.unary`.
void spellOutZeroRules(Operation *root);
/// Whether a map is one of those, and might not keep zeros.
bool needsDenseResult(Operation *map);

/// Puts the ops that build each tensor entry by entry into one declined op.
void groupInsertions(Operation *root);

/// Gives functions, calls, loops and choices the imported types, and replaces
/// the casts.
void retype(Operation *root, ImportedTypes &types);

/// Moves the making of invariant sparse tensors out of loops, and inlines the
/// functions that take 2:4 ones.
void shareSparseTensors(Operation *root);

/// Sees to it that each of these descriptors, none of which is a cast, is
/// destroyed exactly once.
void addDestructions(ArrayRef<Value> matrices);

} // namespace mlir::sparse_gpu
