//===- SparseKernel.h - What the CSR kernel families share ------*- C++ -*-===//

#pragma once

#include "CodeGen/Builder/FamilyKernel.h"
#include "CodeGen/Tiles/SplitSum.h"
#include "ProductArithmetic.h"
#include "RowWidth.h"

namespace mlir::sparse_gpu {

/// An sgpu::Item, unpacked.
struct WorkItem {
  Val row, begin, length, extra, part, parts;
  /// `part` and `parts`, as one word.
  Val tail;
};

/// The column of an entry of a window, and whether a row of the window has it.
inline Val getWindowColumn(Val entry) {
  return entry & ((1 << sgpu::windowColumnBits) - 1);
}
inline Val hasWindowRow(Val entry, Val row) {
  return notEqual(entry & (1 << (sgpu::windowColumnBits + row)), 0);
}

/// A kernel whose groups of lanes take items of a CSR matrix, and hold slices
/// of dense rows. Of a product with the matrix, the first dense operand is the
/// factor, and the second the result.
class SparseKernel : public KernelBuilder {
public:
  using Spec = ProductSpec;
  static std::string getSymbol(const Spec &spec, const sgpu::Slicing &shape,
                               StringRef name);
  virtual ~SparseKernel() = default;
  gpu::GPUModuleOp finish();

protected:
  using Matrix = sgpu::DenseArguments<Parameters>;
  using Split = sgpu::SplitArguments<Parameters>;
  using Balance = sgpu::BalancedArguments<Parameters>;
  using Sums = std::vector<Var>;

  SparseKernel(Location loc, StringRef symbol, const Spec &spec,
               const sgpu::Slicing &shape);
  template <typename Header>
  void begin(ArgumentsOf<Header> &in) {
    csr = in.csr;
    if (!spec.epilogue)
      return;
    firstColumn = parameter(i64Type());
    words = wordParameters(spec.epilogue->countWords());
  }

  const ProductSpec &spec;
  const sgpu::Slicing &shape;
  /// The type of products and sums.
  Type number;
  sgpu::CsrArguments<Parameters> csr;
  Val thread, block;
  /// The thread's group in the block, and its lane in that.
  Val group, lane;
  /// For an epilogue: the number of the launch's first column, and its words.
  Val firstColumn;
  SmallVector<Val> words;

  /// Before this, a product may read only its plan and the matrix's indices.
  virtual void awaitOperands() {
    if (shape.waits)
      awaitPreviousKernel();
  }

  ProductArithmetic arithmetic;
  Val zero() { return constant(number, 0); }
  Val identity() { return arithmetic.identity(); }
  /// A family that takes a product that is not linear has to say whether the
  /// term exists; the idle lanes of the others pass zeros.
  void accumulate(Var sum, Val a, Val b, Val exists = {}) {
    Val more = arithmetic.accumulate(sum, a, b);
    sum.set(spec.isLinear() || !spec.isFused() ? more
                                               : select(exists, more, sum));
  }
  void add(Var sum, Val more) { sum.set(arithmetic.combine(sum, more)); }
  /// Adds up over the lanes that are `distance` apart, in runs of `limit`.
  void addAcross(Var sum, int distance, Term limit) {
    Val lanes = limit.value ? limit.value : i32(limit.number);
    for (; distance < warpSize; distance *= 2)
      when(distance < lanes, [&] { add(sum, shuffleXor(sum, distance)); });
  }
  /// Moves `sums` into `totals`, as one chain of additions would lose bits.
  void carry(ArrayRef<Var> sums, ArrayRef<Var> totals) {
    for (auto [total, sum] : llvm::zip_equal(totals, sums)) {
      add(total, sum);
      sum.set(zero());
    }
  }
  /// Turns whole sums into neighbouring elements of the result, of which the
  /// first is at `row` and `column`, and writes them. They lie along a row,
  /// unless `downwards` is 1. It gives the last.
  Val storeResults(Val condition, Pointer to, Val row, Val column,
                   ArrayRef<Val> sums, Val downwards = {});

  // The plan and the sparse matrix.
  /// The position of this group's item, where each group has one.
  Val itemIndex() { return block * shape.groups() + group; }
  WorkItem loadItem(Val position);
  /// This group's item in a plan that lists its empty rows apart.
  WorkItem loadBalancedItem(const Balance &balance);
  /// A 32-bit word of one of the plan's arrays; 0 unless `condition`.
  Val loadWord(Val condition, Pointer array, Val position) {
    return loadOneIf(condition, array.as(i32Type()) + position);
  }
  /// The same for an array that has `count` words at each position.
  SmallVector<Val> loadWords(Val condition, Pointer array, Val position,
                             int count) {
    return loadIf(condition, array.as(i32Type()) + position.widen() * count,
                  count);
  }
  /// The low 32 bits of an offset or a column index; 0 unless `condition`.
  Val loadIndex(Val condition, Pointer array, Val position) {
    Pointer indices = array.as(builder.getIntegerType(8 * spec.indexBytes));
    return loadOneIf(condition, (indices + position).as(i32Type()));
  }
  Val loadValue(Val condition, Val position) {
    return loadOneIf(condition, csr.values.as(spec.input) + position);
  }

  // The dense operands.
  Pointer at(const Matrix &matrix, Type element, Val row, Val col);
  /// Whether a column of the dense operands exists.
  Val inside(Val column) { return shape.exact ? always() : column < csr.n; }
  /// The first column of the lane's piece `vector`, in the slice from `first`.
  Val pieceColumn(Val first, int vector) {
    return first + (lane + vector * shape.lanes) * shape.width;
  }
  /// The first column of the slice that this block computes.
  Val blockColumn() { return blockIndex(gpu::Dimension::y) * shape.slice(); }
  /// The lane's elements of a slice of a row; zeros unless `condition`.
  SmallVector<Val> loadSlice(Val condition, const Matrix &matrix, Val row,
                             Val first, Access access = Access::ReadOnly);
  /// Stores neighbouring elements of the second operand, if their column
  /// exists.
  void storeAt(Val condition, Val row, Val column, ArrayRef<Val> sums) {
    storeResults(condition & inside(column),
                 at(csr.second, spec.output, row, column), row, column, sums);
  }
  /// Stores an element of a second operand that is a vector.
  Val storeRow(Val condition, Val row, Val sum) {
    return storeResults(condition, csr.second.values.as(spec.output) + row, row,
                        i32(0), sum);
  }
  /// Stores the lane's sums of the block's slice of a row.
  void storeSlice(Val condition, Val row, ArrayRef<Var> sums);

  // A panel: slices of some dense rows, in shared memory.
  /// Starts to copy up to `rows` rows, for the caller to commit. Columns past n
  /// become zeros.
  void copyRows(Pointer to, const Matrix &matrix, int rows, Val firstRow,
                Val firstColumn);
  /// A row's address as an i32. Lanes hand this round, not the row, or ptxas
  /// would work out the base of shared memory again at every load.
  Val stagedRow(Val row);
  /// The lane's elements of that row.
  SmallVector<Val> loadStaged(Val address);

  // Products of dense rows, each of which a group's lanes share.
  void accumulateDot(Var sum, ArrayRef<Val> left, ArrayRef<Val> right) {
    for (auto [a, b] : llvm::zip_equal(left, right))
      accumulate(sum, a, b);
  }
  /// Reduces n sums over n lanes that are `stride` apart, with n - 1 shuffles:
  /// each round halves the sums that a lane keeps. Lane i * stride gets sum i.
  Var reduceTransposing(ArrayRef<Var> sums, int stride);
  /// The products of a window's rows with each of n others. Lane 4j + r holds
  /// row q ^ r as `left[q]`, and gets what its run of 4n lanes has of row r
  /// times `right[j]`.
  Var multiplyWindow(ArrayRef<SmallVector<Val>> left,
                     ArrayRef<SmallVector<Val>> right);

  // Rows that several groups or blocks share. Sums meet in a fixed order.
  /// How they meet: by `add`, one by one.
  virtual void merge(ArrayRef<Var> sums, ArrayRef<Val> more) {
    for (auto [sum, other] : llvm::zip_equal(sums, more))
      add(sum, other);
  }
  /// Adds up the sums of the items of a row, and tells whether this group now
  /// holds them. It uses the start of shared memory.
  Val joinItems(const Balance &balance, const WorkItem &item,
                ArrayRef<Var> sums);
  /// The same for blocks that split one tile, in which each thread has its own
  /// sums.
  Val joinBlocks(const Split &split, const WorkItem &item, ArrayRef<Var> sums);

  /// The numbers in shared memory that `joinItems` uses for a slice of sums.
  static int countJoinedSums(const sgpu::Slicing &shape) {
    return shape.threads / warpSize * shape.slice();
  }

private:
  /// The same for all blocks that share the item's row, in this slice.
  Val getSlot(const Split &split, const WorkItem &item) {
    return blockIndex(gpu::Dimension::y) * split.splitBlocks + block -
           item.part;
  }
  SplitSum getSum(const Split &split, const WorkItem &item) {
    return {*this, split.arrivals.as(i32Type()) + getSlot(split, item),
            item.parts};
  }
  /// Where `lanes` threads of one of those blocks leave `count` sums each.
  PartialSums getPartials(const Split &split, const WorkItem &item, Val part,
                          Val lane, int lanes, size_t count) {
    Val first = (getSlot(split, item) + part).widen() * (lanes * count);
    return {*this, split.partials.as(number) + first, lane, lanes};
  }
  void joinGroups(Val lanes, ArrayRef<Var> sums);
};

} // namespace mlir::sparse_gpu
