//===- Forms.h - The ops that the linalg importer knows ---------*- C++ -*-===//
//
// A match describes an op as one of these forms, or declines it. The rewrite of
// a form cannot fail. Neither changes the program, since both work in a Draft.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Draft.h"
#include "Encodings.h"
#include "GenericBody.h"

#include <variant>

namespace mlir::sparse_gpu {

class Formula;

/// A tensor that a linalg op indexes by distinct loops. An absent one is null.
struct IndexedTensor {
  Value tensor;
  BlockArgument element;
  /// The loop of each dimension.
  SmallVector<int64_t> loops;

  RankedTensorType type() const {
    return cast<RankedTensorType>(tensor.getType());
  }
  bool isSparse() const { return tensor && isEncoded(type()); }
  bool isTwoFour() const { return getTwoFourDimension(type()).has_value(); }
  bool has(int64_t loop) const { return llvm::is_contained(loops, loop); }
  /// The dimension of a loop that the tensor has.
  int64_t find(int64_t loop) const {
    return llvm::find(loops, loop) - loops.begin();
  }
  /// The mode that makes `loop` the rows.
  Mode withRows(int64_t loop) const {
    return loops.size() > 1 && loops.back() == loop ? Mode::Transpose
                                                    : Mode::NonTranspose;
  }
};

/// The tensor that a linalg op adds its result to.
struct OutputTensor : IndexedTensor {
  /// What replaces the tensor's elements first, or null.
  Value identity;
  /// Whether the op starts from zeros, or from no entries.
  bool startsAtZero = false;
};

/// out[i, j] += scale * x[i, k] * y[k, j], in any order of dimensions. Each
/// operand may lead with a batch, and a vector lacks j. Of one sparse factor,
/// that is x.
struct ProductForm {
  OutputTensor out;
  IndexedTensor x, y;
  int64_t i = -1, k = -1;
  bool batched = false;
  Monomial scale;
};

/// Sparse times dense, or without y a reduction of x's rows.
struct SpMMForm : ProductForm {
  Reduction reduce = Reduction::Sum;
  /// The term, if it is not the scaled product.
  std::optional<Computation> multiply;
};

/// Dense times dense, at the entries of `sample`, which scale it, or else at
/// those of the output.
struct SampledForm : ProductForm {
  IndexedTensor sample;
};

struct SpGEMMForm : ProductForm {};
struct TwoFourForm : ProductForm {};

/// A fill of an empty sparse tensor with zeros.
struct ZerosForm {
  Value empty;
};

/// A sparse matrix, or the scaled sum of two, in the output's type and order.
struct SumForm {
  OutputTensor out;
  SmallVector<IndexedTensor, 2> terms;
  SmallVector<Monomial, 2> scales;
};

/// A map of the entries of a sampled product that has been imported.
struct EpilogueForm {
  OutputTensor out;
  SampledMatmulOp product;
  /// The types that the entries were rounded to since, the last one first.
  SmallVector<Type> casts;
  BlockArgument entry;
  SmallVector<IndexedTensor> denseInputs;
  Computation map;
};

/// Any other elementwise op on matrices without blocks, that has a value only
/// at their entries.
struct MapForm {
  linalg::GenericOp op;
  std::shared_ptr<Formula> formula;
};

/// An op that makes or inspects a sparse tensor, and describes itself.
struct TensorOpForm {};

using Form =
    std::variant<SpMMForm, SampledForm, SpGEMMForm, TwoFourForm, ZerosForm,
                 SumForm, EpilogueForm, MapForm, TensorOpForm>;
using Match = std::variant<Form, Declined>;

/// The form refers to the op's copy in the draft.
Match matchLinalgOp(Draft &draft);
std::optional<MapForm> matchMap(Draft &draft);
Match matchTensorOp(Operation *op);

/// Builds a form in its draft, and gives what replaces the op's result.
Value rewrite(Draft &draft, const Form &form);
Value rewriteMap(Draft &draft, const MapForm &form);
Value rewriteTensorOp(Draft &draft);

/// Joins an imported map to the one that gives its source, if nothing else
/// needs that.
void fuseMap(MapEntriesOp second);

} // namespace mlir::sparse_gpu
