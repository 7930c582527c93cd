//===- SpMMTensorWindows.cpp - spmm by windows of rows, on tensor cores ---===//
//
// A warp computes the transpose of its results, so that the window's eight rows
// are the instruction's narrow side.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/Layouts.h"
#include "SpMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMMTensorWindows.h"

namespace mlir::sparse_gpu {
namespace {

class TensorWindowsKernel
    : public FamilyKernel<sgpu::SpMMTensorWindows, SpMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return shape.threads * sumsPerVector * n.sumBytes;
    };
    if (!n.half || !spec.isLinear())
      return {};
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //               lanes vectors width    inFlight threads minBlocks lanesAcross
    {n.has(0, 8),  {{32,   1,      n.piece, 1,       256,    2,        8}}},
    {n.mayHave(8), {{32,   2,      n.piece, 1,       256,    2,        8}}}});
    // clang-format on
  }

  void emit() {
    Val listed = block < in.balance.itemBlocks;
    Var position = variable(
        loadWord(listed, in.starts, itemIndex().widen() * stepRows + g));
    auto columns = variables(4, i32(0));
    Var mask = variable(i32(0));
    auto fetch = [&](Val step) {
      // Eight neighbouring lanes load 128 contiguous bytes of one row of B.
      SmallVector<Val> loaded =
          loadIf(always(),
                 in.entries.as(i32Type()) +
                     (step.widen() * stepColumns + lane / 8 * 4),
                 4);
      for (auto [column, value] : llvm::zip_equal(columns, loaded))
        column.set(value);
      mask.set(loadOneIf(always(), in.masks.as(builder.getI16Type()) +
                                       (step.widen() * stepRows + g))
                   .to(i32Type()) &
               0xFFFF);
    };
    fetch(item.begin);
    awaitOperands();
    loop(item.begin, item.begin + item.length, 1, [&](Val step) {
      Rows rows = loadRows(columns);
      Val bits = mask;
      fetch(step + 1);
      multiply(rows, loadValues(bits, position));
      position.set(position + countBits(bits));
    });

    Val leads = equal(group & ((1 << item.extra) - 1), 0);
    when(block < in.balance.joinedBlocks, [&] { join(leads); });
    when(leads & (item.row >= 0), [&] { storeWindow(); });
  }

private:
  /// Four instructions, each for one pair of a piece's eight columns.
  static constexpr int sumsPerVector = 16;
  /// The words of each of the lane's four rows of B.
  using Rows = std::array<SmallVector<Val>, 4>;

  Rows loadRows(ArrayRef<Var> columns) {
    Rows rows;
    Val first = blockColumn() + lane % 8 * 8;
    for (auto [row, column] : llvm::zip_equal(rows, columns)) {
      Pointer piece = at(csr.first, spec.input, column, first);
      for (int v = 0; v < vectors; ++v)
        row.append(
            loadIf(inside(first + 64 * v), (piece + 64 * v).as(i32Type()), 4));
    }
    return rows;
  }

  /// Row g's values in columns 4t to 4t + 3 of the step, as two words.
  SmallVector<Val> loadValues(Val mask, Val position) {
    Val own = mask >> (4 * t);
    Val first = position + countBits(mask & ((1 << (4 * t)) - 1));
    SmallVector<Val> values;
    for (int q = 0; q < 4; ++q)
      values.push_back(loadValue(notEqual(own & (1 << q), 0),
                                 first + countBits(own & ((1 << q) - 1))));
    return {makeVector({values[0], values[1]}).bitcast(i32Type()),
            makeVector({values[2], values[3]}).bitcast(i32Type())};
  }

  void multiply(const Rows &rows, ArrayRef<Val> values) {
    for (size_t word = 0; word < rows[0].size(); ++word) {
      std::array<Val, 4> b;
      for (int q = 0; q < 4; ++q)
        b[q] = shuffle(rows[q][word], 8 * t + g, warpSize);
      multiplyDense(spec.input,
                    {permute(b[0], b[1], 0x5410), permute(b[0], b[1], 0x7632),
                     permute(b[2], b[3], 0x5410), permute(b[2], b[3], 0x7632)},
                    values, ArrayRef(sums).slice(4 * word, 4));
    }
  }

  /// Adds the sums of the warps that share a window to their leader's.
  void join(Val leads) {
    auto areaOf = [&](Val other) {
      return PartialSums{*this, shared(number), other, shape.threads};
    };
    for (size_t first = 0; first < sums.size(); first += sumsPerVector) {
      ArrayRef<Var> some = ArrayRef(sums).slice(first, sumsPerVector);
      if (first > 0)
        barrier();
      when(negate(leads), [&] { areaOf(thread).store(some); });
      barrier();
      when(leads, [&] {
        loop(1, 1 << item.extra, 1,
             [&](Val other) { areaOf(thread + other * warpSize).addTo(some); });
      });
    }
  }

  /// The thread has rows 2t and 2t + 1, and piece g of every 64 columns.
  void storeWindow() {
    Val firstRow = item.row * stepRows + 2 * t;
    Val firstColumn = blockColumn() + 8 * g;
    auto storePieces = [&] {
      for (int r = 0; r < 2; ++r) {
        for (int v = 0; v < vectors; ++v) {
          SmallVector<Val> piece;
          for (int i = 0; i < 8; ++i)
            piece.push_back(sums[v * sumsPerVector + 2 * i + r]);
          storeAt(firstRow + r < csr.rows, firstRow + r, firstColumn + 64 * v,
                  piece);
        }
      }
    };
    storeUnlessSpoiled(sums, storePieces, [&](Val i) {
      return std::pair(firstRow + i / 8 % 2, firstColumn + i / 16 * 64 + i % 8);
    });
  }

  int vectors = shape.vectors;
  /// The lane's place in a fragment.
  Val g = Fragment::pairOf(lane).row, t = Fragment::pairOf(lane).col;
  WorkItem item = loadBalancedItem(in.balance);
  Sums sums = variables(vectors * sumsPerVector, zero());
};

} // namespace

extern const Family<ProductSpec> spmmTensorWindows =
    familyOf<TensorWindowsKernel>();

} // namespace mlir::sparse_gpu
