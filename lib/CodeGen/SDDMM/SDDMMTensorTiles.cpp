//===- SDDMMTensorTiles.cpp - sddmm as a dense product, tile by tile ------===//
//
// For matrices whose tiles are nearly dense. Slices of both operands pass
// through shared memory, and so do the tile's sums, on the way to its entries.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/Ring.h"
#include "CodeGen/Tiles/SplitFactor.h"
#include "SDDMMTileKernel.h"

#include "sparse-gpu-rt/detail/kernels/SDDMMTensorTiles.h"

namespace mlir::sparse_gpu {
namespace {

using sgpu::tileSize;

class TensorTilesKernel
    : public FamilyKernel<sgpu::SDDMMTensorTiles, SDDMMTileKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [](const Shape &) { return stages * 2 * factor.size(); };
    if (!spec.isLinear() || n.bytes > 4)
      return {};
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //               lanes vectors width    inFlight threads minBlocks
    {n.mayHave(0), {{8,    1,      n.piece, 4,       128,    n.half ? 4 : 3}}}});
    // clang-format on
  }

  void emit() {
    TileStrips strips(*this, in.tiles, shape.inFlight);
    Share share = shareOf(item.begin, item.length);
    loadStrips(strips, share);
    awaitOperands();

    Val steps = ceilDivide(csr.n, shape.slice());
    for (int step = 0; step < stages - 1; ++step)
      refill(*this, ring, step < steps, [&] { copySlices(i32(step)); });
    loop(0, steps, 1, [&](Val step) {
      awaitStep(*this, ring);
      Val next = step + (stages - 1);
      refill(*this, ring, next < steps, [&] { copySlices(next); });
      multiply(ring.at(step));
    });
    barrier();
    if (spec.input.isF32())
      carry(small, sums);
    spread(sums, square,
           shared(number) + (warpRow * sgpu::tilePitch + warpColumn),
           sgpu::tilePitch);
    barrier();
    sample(strips, share, shared(number), sgpu::tilePitch, firstRow,
           firstOther);
  }

private:
  static constexpr int stages = 3;
  /// A slice of a tile's rows of one operand, in bytes.
  static constexpr PaddedTile factor = {tileSize, 128 + 16};
  /// A warp's sums.
  static constexpr Fragment square = {32, 32};

  void copySlices(Val step) {
    Val column = step * shape.slice() + lane * shape.width;
    auto copy = [&](Pointer to, const Matrix &matrix, Val first, Val rows) {
      for (int row = 0; row < tileSize; row += shape.groups()) {
        Val exists = (first + group + row < rows) & inside(column);
        copyAsync(to + factor.at(group + row, lane * 16),
                  at(matrix, spec.input, select(exists, first + group + row, 0),
                     select(inside(column), column, 0)),
                  16, select(exists, i32(16), 0));
      }
    };
    copy(ring.at(step), csr.first, firstRow, csr.rows);
    copy(ring.at(step) + factor.size(), csr.second, firstOther, csr.cols);
  }

  void multiply(Pointer slices) {
    auto [row, piece] = Fragment::sourceOf(warpLane, 16);
    Pointer left = slices + factor.at(warpRow + row, piece * 16);
    Pointer right = slices + factor.at(tileSize + warpColumn + row, piece * 16);
    for (int byte = 0; byte < 128; byte += 32) {
      SmallVector<SplitFactor, 2> bands;
      for (int m = 0; m < square.rows; m += 16)
        bands.emplace_back(spec.input, loadMatrices(left + factor.at(m, byte),
                                                    /*transposed=*/false));
      for (int n = 0; n < square.cols; n += 16) {
        SmallVector<Val> b =
            loadMatrices(right + factor.at(n, byte), /*transposed=*/false);
        for (int i : {0, 1}) {
          SplitFactor other(spec.input, {b[i], b[i + 2]});
          for (int m = 0; m < square.rows; m += 16) {
            int first = square.indexOf(m, n + 8 * i);
            bands[m / 16].multiply(*this, other, ArrayRef(sums).slice(first, 4),
                                   ArrayRef(small).slice(first, 4));
          }
        }
      }
    }
  }

  Val warp = thread / warpSize, warpLane = thread % warpSize;
  Val warpRow = warp / 2 * square.rows, warpColumn = warp % 2 * square.cols;
  Ring ring = {shared(builder.getI8Type()), stages, 2 * factor.size()};
  WorkItem item = loadItem(block);
  Val firstRow = item.row * tileSize, firstOther = item.tail * tileSize;
  Sums sums = variables(square.size(), zero()),
       small = variables(square.size(), zero());
};

} // namespace

extern const Family<ProductSpec> sddmmTensorTiles =
    familyOf<TensorTilesKernel>();

} // namespace mlir::sparse_gpu
