//===- DenseFinish.cpp - From a dense product to the result ---------------===//

#include "WeightKernel.h"

namespace mlir::sparse_gpu {
namespace {

class FinishKernel : public FamilyKernel<weights::Finish, WeightKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    // With fewer columns, nothing repays the expansion.
    constexpr int64_t narrowest = 256;
    if (spec.product != sgpu::Product::SpMM || !suitsTensorCores(spec) ||
        (spec.n >= 0 && spec.n < narrowest && !spec.mustExpand))
      return {};
    Shape it = {asOneGroup(spec, 256, 1)};
    it.waits = false;
    return {it};
  }

  void emit() {
    recompute = [&](Val row, Val column) { return addEntries(row, column); };
    Target target = getTarget(in.result, i32(0), i32(0));
    when(
        equal(in.isInResult, 0), [&] { storeSums(target); },
        [&] {
          if (!spec.epilogue)
            repair(target);
        });
  }

private:
  /// Goes through the result in its order.
  void storeSums(const Target &target) {
    Val isDown = notEqual(in.result.downwards, 0);
    Val lines = select(isDown, csr.n, csr.rows),
        length = select(isDown, csr.rows, csr.n);
    loop(block, lines, numBlocks(), [&](Val line) {
      Pointer sums = in.sums.as(number) + line.widen() * in.sumPitch;
      loop(thread * 4, length, shape.threads * 4, [&](Val within) {
        auto load = [&](Val, int) {
          return loadIf(always(), sums + within, 4, Access::Streaming);
        };
        storePieces(target, {line, i32(0), within, load}, 1);
      });
    });
  }

  /// An Inf or NaN in B leaves no sum of its column finite, since it meets the
  /// zeros too. So the first row tells which columns to compute again.
  void repair(const Target &target) {
    auto isSpoilt = [&](Val row, Val column) {
      Val old =
          loadOneIf(row < csr.rows, target.find(row, column), Access::Plain);
      return negate(isFinite(old.to(number)));
    };
    auto repairColumn = [&](Val column) {
      loop(thread, csr.rows, shape.threads, [&](Val row) {
        when(isSpoilt(row, column), [&] {
          storeResults(always(), target.find(row, column), row, column,
                       addEntries(row, column));
        });
      });
    };
    Var any = variable(negate(always()));
    loop(block + thread * numBlocks(), csr.n, shape.threads * numBlocks(),
         [&](Val column) { any.set(any | isSpoilt(i32(0), column)); });
    when(barrierAny(any), [&] {
      loop(block, csr.n, numBlocks(), [&](Val column) {
        when(barrierAny(isSpoilt(i32(0), column)),
             [&] { repairColumn(column); });
      });
    });
  }

  Val addEntries(Val row, Val column) {
    constexpr int stretch = 64;
    Type wide = builder.getF64Type();
    Var sum = variable(constant(wide, 0));
    Pointer entries = csr.values.as(spec.input) + row.widen() * in.rowStride;
    auto addOne = [&](Val deep) {
      Val a = loadOneIf(always(), entries + deep.widen() * in.colStride);
      Val b = loadOneIf(notEqual(a.bitcast(builder.getI16Type()), 0),
                        at(csr.first, spec.input, deep, column));
      sum.set(fma(a.to(number).to(wide), b.to(number).to(wide), sum));
    };
    // Nothing undoes a NaN.
    loop(0, csr.cols, stretch, [&](Val first) {
      when(equal(sum, sum),
           [&] { loop(first, minimum(first + stretch, csr.cols), 1, addOne); });
    });
    return sum.get().to(number);
  }
};

} // namespace

extern const Family<ProductSpec> denseFinish = familyOf<FinishKernel>();

} // namespace mlir::sparse_gpu
