//===- BitmapMma.cpp - Unstructured weights by mma.sync -------------------===//
//
// Each warp copies its own pieces, and all copy the dense operand.
//
//===----------------------------------------------------------------------===//

#include "BitmapKernel.h"

namespace mlir::sparse_gpu {
namespace {
using weights::square;

class MmaKernel : public FamilyKernel<weights::BitmapMma, BitmapKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    if (!spec.hasBitmaps || spec.chip == sgpu::Chip::SM90a)
      return shapes;
    for (int width : listWidths(spec, {16, 32, 64, 128})) {
      int sharers = width < 128 ? 2 : 1;
      addShape(shapes, spec, 8, width, sharers, sharers * Bitmap::cols);
    }
    // Any GPU has room for this one, however full the pieces are.
    addShape(shapes, spec, 8, 16, 1, Bitmap::cols);
    return shapes;
  }

  void emit() {
    awaitOperands();
    findStorage();
    Val firstStep = block % cut.parts * cut.steps;
    Val steps =
        minimum(cut.steps, ceilDivide(csr.cols, shape.depth) - firstStep);
    Val within = warp % shape.bands(), band = firstBand(cut) + within;
    Val piece = (firstStep + own) * shape.sharers + sharer;
    Val exists = (within < cut.bands) & (band < allBands()) &
                 (piece < ceilDivide(csr.cols, Bitmap::cols)) & (own < steps);
    Val begin = loadOffset(exists, band, piece);
    Val length = loadOffset(exists, band + 1, piece) - begin;

    auto fill = [&](Val step, Val slot) {
      Val deepest = (firstStep + step) * shape.depth;
      dense.copy(*this, shape.threads, findDense(slot),
                 [&](Val column, Val deep) {
                   return findPiece(csr.first, shape.firstByColumns, csr.cols,
                                    deepest + deep, blockColumn() + column);
                 });
      Val start = shuffle(begin, step, warpSize);
      Val bytes = shuffle(length, step, warpSize) * Bitmap::unit;
      Pointer from = csr.values + start.widen() * Bitmap::unit;
      loop(own * 16, bytes, 16 * warpSize, [&](Val at) {
        copyAsync(findPieceIn(slot) + at, from + at, 16, i32(16));
      });
    };
    Val ahead = cut.stages - 1;
    loop(0, ahead, 1, [&](Val step) {
      when(step < steps, [&] { fill(step, step); });
      commitCopies();
    });
    Sums sums = variables(shape.slice() / 2, zero());
    Var slot = variable(i32(0)), last = variable(ahead);
    loop(0, steps, 1, [&](Val step) {
      for (int stages = 2; stages <= Shape::mostStages; ++stages)
        when(equal(cut.stages, stages), [&] { awaitCopies(stages - 2); });
      barrier();
      when(step + ahead < steps, [&] { fill(step + ahead, last); });
      commitCopies();
      Val hasPiece = shuffle(length, step, warpSize) > 0;
      forStorage([&](bool inPairs) {
        multiply(slot, startReading(findPieceIn(slot), hasPiece, inPairs),
                 sums);
      });
      last.set(slot);
      slot.set(select(equal(slot, ahead), 0, slot + 1));
    });
    awaitCopies(0);
    storeSums(cut, shape, sums, i32(1));
  }

private:
  Pointer findDense(Val slot) { return memory + slot * dense.bytes(); }
  Pointer findPieceIn(Val slot) {
    return findDense(cut.stages) +
           (slot * (shape.threads / warpSize) + warp) * cut.pieceBytes;
  }

  void multiply(Val slot, const Reader &expand, ArrayRef<Var> sums) {
    for (int deep = 0; deep < Bitmap::cols; deep += square) {
      Vals fragment = expand(1);
      for (int column = 0; column < shape.slice(); column += square) {
        Vals both =
            dense.load(*this, findDense(slot), {i32(0), sharer * Bitmap::cols},
                       {column, deep}, true);
        for (size_t half : {0, 1})
          multiplyDense(spec.input, fragment, ArrayRef(both).slice(2 * half, 2),
                        sums.slice(column / 2 + 4 * half, 4));
      }
    }
  }

  const Cut &cut = in.cut;
  Factor dense = {shape.slice(), shape.depth, shape.firstByColumns != 0};
  Val sharer = warp / shape.bands();
};

} // namespace

extern const Family<ProductSpec> bitmapMma = familyOf<MmaKernel>();

} // namespace mlir::sparse_gpu
