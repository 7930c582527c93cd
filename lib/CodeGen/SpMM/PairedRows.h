//===- PairedRows.h - Whole words of 16-bit rows of odd length --*- C++ -*-===//
//
// A load takes about as long whatever its width. So lanes load aligned words,
// although every other row starts in the middle of one. Word w of such a row
// has columns 2w - 1 and 2w, and the sum of the former moves to its owner at
// the end.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "CodeGen/Builder/FamilyKernel.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace mlir::sparse_gpu {

/// Adds multiples of rows of B to a lane's sums, which are of pairs of columns.
class PairedRows {
public:
  PairedRows(KernelBuilder &k, const sgpu::Slicing &shape, Type element,
             const sgpu::DenseArguments<Parameters> &b, Val rows, int n,
             Val lane)
      : k(k), shape(shape), element(element), b(b), lane(lane), lastWord(n / 2),
        early(
            k.variables(shape.vectors, k.constant(k.builder.getF32Type(), 0))) {
    first = select(isOdd(b.values), k.i32(0), -1);
    last = select(isOdd(startOf(rows - 1)), k.i32(-1), rows - 1);
  }

  /// Whether one of the lane's `columns` is a row of B that needs care.
  Val hasEnd(ArrayRef<Var> columns) const {
    Val found = negate(k.always());
    for (Var column : columns)
      found = found | equal(column, first) | equal(column, last);
    return found;
  }

  /// Adds `factors` times those rows, of which the first `count` exist.
  void add(ArrayRef<Var> sums, ArrayRef<Val> rows,
           function_ref<SmallVector<Val>()> factors, Val count, bool careful) {
    SmallVector<Val> shifts, words;
    for (auto [j, row] : llvm::enumerate(rows)) {
      Pointer start = startOf(row) + 4 * lane;
      shifts.push_back(isOdd(start));
      Pointer aligned = {k.fold<LLVM::IntToPtrOp>(start.address.type(),
                                                  (bitsOf(start) & -4).value),
                         k.i32Type()};
      for (int v = 0; v < shape.vectors; ++v)
        words.push_back(loadWord(j < count, aligned, v, row, careful));
    }
    for (auto [j, factor] : llvm::enumerate(factors()))
      for (int v = 0; v < shape.vectors; ++v) {
        Val pair =
            words[j * shape.vectors + v].bitcast(VectorType::get({2}, element));
        Val numbers[] = {pair[0].to(factor.type()), pair[1].to(factor.type())};
        k.multiplyAddIf(shifts[j], factor, numbers,
                        {early[v], sums[size_t(2) * v]});
        k.multiplyAddIf(negate(shifts[j]), factor, numbers,
                        sums.slice(size_t(2) * v, 2));
      }
  }

  /// The whole warp calls this.
  void finish(ArrayRef<Var> sums) {
    for (int v = 0; v < shape.vectors; ++v)
      sums[2 * v + 1].set(sums[2 * v + 1] + takeFromNextWord(early, v, 1));
  }

  /// Stores the row of C that starts at `start` as aligned pairs, and the one
  /// element that is left. The whole warp calls this too.
  void store(ArrayRef<Var> sums, Pointer start,
             function_ref<void(Val exists, Val column, ArrayRef<Val>)> put) {
    Val shifts = isOdd(start, static_cast<int>(getByteSize(start.element)));
    for (int v = 0; v < shape.vectors; ++v) {
      Val word = lane + v * shape.lanes, next = takeFromNextWord(sums, v, 2);
      Val even = sums[size_t(2) * v], odd = sums[2 * v + 1];
      put(word < lastWord, 2 * word + select(shifts, k.i32(1), 0),
          {select(shifts, odd, even), select(shifts, next, odd)});
    }
    Val end = sums[size_t(2) * (lastWord / shape.lanes)];
    put(equal(lane, select(shifts, k.i32(0), lastWord % shape.lanes)),
        select(shifts, k.i32(0), 2 * lastWord), select(shifts, sums[0], end));
  }

private:
  /// The first of the `each` numbers that the word after the lane's word `v`
  /// has.
  Val takeFromNextWord(ArrayRef<Var> numbers, size_t v, size_t each) {
    Val given = numbers[each * v];
    if (each * (v + 1) < numbers.size())
      given = select(equal(lane, 0), numbers[each * (v + 1)], given);
    return k.shuffle(given, (lane + 1) % shape.lanes, shape.lanes);
  }
  /// The words at B's two ends may be only half in it.
  Val loadWord(Val exists, Pointer aligned, int v, Val row, bool careful) {
    Val word = lane + v * shape.lanes;
    Pointer from = aligned + v * shape.lanes;
    if (v >= lastWord / shape.lanes)
      exists = exists & (word <= lastWord);
    if (!careful)
      return k.loadOneIf(exists, from);
    Pointer halves = from.as(k.builder.getI16Type());
    Val low = k.loadOneIf(exists & (notEqual(word, 0) | notEqual(row, first)),
                          halves);
    Val high = k.loadOneIf(
        exists & (notEqual(word, lastWord) | notEqual(row, last)), halves + 1);
    return low.widen() | high.widen() << 16;
  }
  Pointer startOf(Val row) const {
    return b.values + row.widen() * b.pitch.widen();
  }
  Val bitsOf(Pointer place) {
    return k.fold<LLVM::PtrToIntOp>(k.i64Type(), place);
  }
  Val isOdd(Pointer place, int elementBytes = 2) {
    return notEqual(bitsOf(place).to(k.i32Type()) & elementBytes, 0);
  }

  KernelBuilder &k;
  const sgpu::Slicing &shape;
  Type element;
  sgpu::DenseArguments<Parameters> b;
  Val lane;
  int lastWord;
  /// The first row and the last, if their words reach past B, or else -1.
  Val first, last;
  /// The sums of columns 2w - 1.
  std::vector<Var> early;
};

} // namespace mlir::sparse_gpu
