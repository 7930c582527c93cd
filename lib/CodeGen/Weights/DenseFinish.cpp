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
        equal(in.numFlags, 0),
        [&] {
          forEachPlace(4, [&](Val line, Val within, Place<Val> place) {
            Pointer sums = in.sums.as(number) + line.widen() * in.sumPitch;
            storePiece(target, place,
                       loadIf(always(), sums + within, 4, Access::Streaming));
          });
        },
        [&] {
          if (!spec.epilogue)
            repair(target);
        });
  }

private:
  /// Visits the result in its order, `step` elements at a time.
  void forEachPlace(int step, function_ref<void(Val, Val, Place<Val>)> body) {
    Val isDown = notEqual(in.result.downwards, 0);
    Val lines = select(isDown, csr.n, csr.rows),
        length = select(isDown, csr.rows, csr.n);
    loop(block, lines, numBlocks(), [&](Val line) {
      loop(thread * step, length, shape.threads * step, [&](Val within) {
        body(line, within,
             {select(isDown, within, line), select(isDown, line, within)});
      });
    });
  }

  void repair(const Target &target) {
    Var any = variable(i32(0));
    loop(thread, in.numFlags, shape.threads,
         [&](Val at) { any.set(any | loadWord(always(), in.flags, at)); });
    when(barrierAny(notEqual(any, 0)), [&] {
      forEachPlace(1, [&](Val, Val, Place<Val> place) {
        Pointer element = target.find(place.row, place.col);
        Val old = loadOneIf(always(), element, Access::Plain);
        when(negate(isFinite(old.to(number))), [&] {
          storeResults(always(), element, place.row, place.col,
                       addEntries(place.row, place.col));
        });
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
