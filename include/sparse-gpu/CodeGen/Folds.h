//===- Folds.h - Code that folds the entries of each row --------*- C++ -*-===//
//
// A fold is written once, for a Team: the lanes that work on one head of one
// row. On the host a team is one lane, which computes in f64.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_CODEGEN_FOLDS_H
#define SPARSE_GPU_CODEGEN_FOLDS_H

#include "sparse-gpu/CodeGen/Products.h"

#include <deque>

namespace mlir::sparse_gpu {

/// An operand of a fold, as [node, head, element].
struct FoldArray {
  /// The address, and then the bytes between neighbours along each of those.
  static constexpr size_t wordCount = 4;

  Value memref;
  /// The memref's dimension for each of the three, or -1 where it has none.
  std::array<int, 3> dims;
  /// The elements of one head.
  int64_t extent;
  /// Whether the lanes share those out. If not, each has them all.
  bool isSplit;
  /// Its place among the fold's arrays.
  size_t number;

  Type getElement() const { return getElementTypeOrSelf(memref); }
};

class Team {
public:
  using Vals = SmallVector<Val>;

  /// An entry of the row, or past its end column 0.
  struct Entry {
    Val exists, column, position;
  };
  using Merge = function_ref<void(ArrayRef<Val> other)>;

  /// A lane's elements of a node, as `number`s; zeros unless `condition`.
  /// Integers stay as they are.
  virtual Vals load(Val condition, const FoldArray &array, Val node) = 0;
  virtual void store(Val condition, const FoldArray &array, Val node,
                     ArrayRef<Val> elements) = 0;
  /// How many elements a lane has, and whether one of them is no padding.
  virtual size_t countHeld(const FoldArray &array) = 0;
  virtual Val holds(const FoldArray &array, size_t element) = 0;
  /// Adds up a number that each lane has made of its elements of `array`. All
  /// lanes of a warp take part.
  virtual Val addUp(const FoldArray &array, Val own) = 0;

  /// The same for all teams that share the row.
  virtual Entry getFirstEntry() = 0;
  /// Goes over the team's part of the row, some entries at a time.
  virtual void forEachStep(function_ref<void(ArrayRef<Entry>)> step) = 0;
  /// Has `merge` take the states of the row's other parts into `state`, and
  /// tells whether this team then has the whole. Zeros stand for no entries.
  virtual Val join(ArrayRef<Var> state, Merge merge) = 0;
  /// One of the spec's `scalars`.
  Val getScalar(size_t index) {
    return scalars[index].bitcast(e.builder.getF64Type());
  }

  Emitter &e;
  Type number;
  /// An idle team has no row, and may only take part in the steps.
  Val hasRow, row, head, heads;

protected:
  Team(Emitter &emitter, Type number) : e(emitter), number(number) {}
  ~Team() = default;

  Vals scalars;
};

/// One pass over a pattern. Of a ProductSpec it has the chip and the index, and
/// as its `input` the type that it computes in.
struct FoldSpec : ProductSpec {
  /// Null if the memref is.
  const FoldArray *add(Value memref, std::array<int, 3> dims,
                       bool isSplit = true);
  size_t countWords() const {
    return arrays.size() * FoldArray::wordCount + scalars.size();
  }

  /// With the arrays' types and the `formulas`, it tells the code.
  std::string name;
  SmallVector<Region *> formulas;
  std::deque<FoldArray> arrays;
  /// Numbers in f64, whose words follow the arrays'.
  SmallVector<Value> scalars;
  /// Negative if dynamic.
  int64_t heads = 1;
  bool readsPositions = false;
  /// What `join` takes: a lane's elements of these, and so many more numbers.
  SmallVector<const FoldArray *> joined;
  int joinedNumbers = 0;
  std::function<void(Team &)> emit;
};

/// The elements that a lane loads at once, if the array is aligned to that many
/// or to 16 bytes. Arrays of one extent agree in it.
int getPieceLength(const FoldSpec &spec, const FoldArray &array);

Families<FoldSpec> getFoldFamilies();
/// For the host: a detached function, SgpuStrategy's `hostLoops`.
func::FuncOp generateFoldLoops(Location loc, const FoldSpec &spec);

// Each of these fills in a spec. The passes of a gradient go over the rows, and
// then over the columns. What the first leaves for the second is in `between`.

void describeFold(ScoredAttentionOp op, FoldSpec &spec);
/// `between` is M×H×4.
void describeFold(ScoredAttentionGradOp op, bool overColumns, Value between,
                  FoldSpec &spec);

/// Some columns of an extremum_grad.
struct ExtremumPart {
  bool isMaximum;
  Value values, b, cGrad, bGrad, aGrad;
  /// Two of the shape of `cGrad`.
  std::array<Value, 2> between;
};
void describeFold(const ExtremumPart &part, bool overColumns, FoldSpec &spec);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_FOLDS_H
