//===- SDDMMRows.cpp - sddmm by segments of rows --------------------------===//
//
// A group keeps one row of the left operand in registers across a segment of
// entries, or loops over its slices.
//
//===----------------------------------------------------------------------===//

#include "SDDMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SDDMMRows.h"

namespace mlir::sparse_gpu {
namespace {

class RowsKernel : public FamilyKernel<sgpu::SDDMMRows, SDDMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [](const Shape &) { return 0; };
    // In other types than f32, the left row takes more registers.
    auto blocks = [&](int inF32) {
      return n.bytes == 4 ? inF32 : inF32 * 3 / 4;
    };
    // Large blocks let neighbouring rows share the L1 cache.
    auto large = [&](int low, int high) {
      return n.bytes == 4 && n.has(low, high);
    };
    sgpu::Slicing narrow =
        n.fit(16, n.half && spec.n % 2 == 0 ? 4 : 6, 4, 128, 6);
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                    lanes vectors width    inFlight threads minBlocks   loops
    {n.mayHave(0, 8),   {{8,    1,      n.piece, 4,       128,    blocks(12)}}},
    {n.has(8, 16),      {{8,    2,      n.piece, 4,       128,    blocks(8)}}},
    {n.mayHave(16, 32), {{16,   2,      n.piece, 4,       128,    blocks(8)}}},
    {n.mayHave(32, 64), {{32,   2,      n.piece, 4,       128,    blocks(8)}}},
    {n.mayHave(64),     {{32,   2,      n.piece, 4,       128,    blocks(6)}, 1}},
    {large(16, 32),     {{16,   2,      n.piece, 4,       512,    2}}},
    {large(32, 64),     {{16,   4,      n.piece, 2,       512,    2}}},
    {true,              {{8,    2,      1,       4,       128,    n.bytes > 8 ? 4 : 6}, 1}},
    {n.isRagged(),      {narrow, spec.n > narrow.slice()}}});
    // clang-format on
  }

  void emit() {
    WorkItem item = loadItem(itemIndex());
    Var column = variable(loadColumn(item, i32(0)));
    awaitOperands();
    SmallVector<Val> left;
    if (!shape.loops)
      left = loadLeft(item.row, i32(0));
    auto multiply = [&](ArrayRef<Var> sums, ArrayRef<Val> columns) {
      auto addSlice = [&](Val first) {
        if (shape.loops)
          left = loadLeft(item.row, first);
        for (auto [sum, other] : llvm::zip_equal(sums, columns))
          accumulateDot(sum, left,
                        loadSlice(always(), csr.second, other, first));
      };
      shape.loops ? sumInStretches(sums, addSlice) : addSlice(i32(0));
    };
    sampleSegment(item, column, [](Val same) { return same; }, multiply);
  }

private:
  /// Has `addSlice(first column)` add all of K to `sums`.
  void sumInStretches(ArrayRef<Var> sums, function_ref<void(Val)> addSlice) {
    int length = stretch / (shape.vectors * shape.width) * shape.slice();
    Sums totals = variables(sums.size(), zero());
    loop(0, csr.n, length, [&](Val start) {
      loop(start, minimum(start + length, csr.n), shape.slice(), addSlice);
      carry(sums, totals);
    });
    for (auto [total, sum] : llvm::zip_equal(totals, sums))
      sum.set(total);
  }
};

} // namespace

extern const Family<ProductSpec> sddmmRows = familyOf<RowsKernel>();

} // namespace mlir::sparse_gpu
