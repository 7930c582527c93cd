//===- BitmapKernel.h - Unstructured weights on tensor cores ----*- C++ -*-===//
//
// A block copies pieces as they are. Each warp expands those of its band from
// shared memory straight into the registers of its fragments.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "WeightKernel.h"

namespace mlir::sparse_gpu {

class BitmapKernel : public WeightKernel {
protected:
  using WeightKernel::WeightKernel;
  using Bitmap = weights::Bitmap;
  using Cut = weights::BitmapArguments<Parameters>;

  /// Adds a shape for each order of the dense operand.
  template <typename Shape>
  static void addShape(SmallVector<Shape> &shapes, const Spec &spec, int bands,
                       int width, int sharers, int depth) {
    Shape it = {{{asOneGroup(spec, bands * sharers * warpSize, width)}}};
    it.height = bands * weights::square;
    it.depth = depth;
    it.sharers = sharers;
    it.sharedBytes = countResultBytes(it);
    for (bool byColumns : {false, true}) {
      it.firstByColumns = byColumns;
      shapes.push_back(it);
    }
  }

  /// Finds out how the pieces are stored, which all that reads them must know.
  void findStorage();
  Val allBands() { return ceilDivide(csr.rows, weights::square); }
  /// Of this block.
  Val firstBand(const Cut &cut) {
    return cut.firstBand + block / cut.parts * cut.bands;
  }
  /// Where a piece starts, in units; 0 unless `condition`.
  Val loadOffset(Val condition, Val band, Val across) {
    return loadWord(condition, csr.offsets, across * allBands() + band);
  }

  /// Gives the registers of so many further fragments of a piece.
  using Reader = std::function<Vals(int fragments)>;
  /// For a piece in shared memory, which is all zeros unless it `exists`.
  Reader startReading(Pointer piece, Val exists, bool inPairs);
  /// Calls `body(inPairs)` for the way that the pieces are stored.
  void forStorage(function_ref<void(bool)> body) {
    when(hasPairs, [&] { body(true); }, [&] { body(false); });
  }

  /// Joins the sums of the blocks that share these rows, and stores them. The
  /// `peers` are as in `Parts`.
  void storeSums(const Cut &cut, const weights::BitmapShape &tile,
                 ArrayRef<Var> sums, Val peers);

  Pointer memory = shared(builder.getI8Type(), SwizzledTile::alignment);
  Val own = thread % warpSize, warp = uniform(thread / warpSize);

private:
  using FragmentReader = std::function<Vals(int fragment)>;
  FragmentReader readPairs(Pointer piece, Val hasPiece);
  FragmentReader readSingles(Pointer piece, Val hasPiece);
  Vals expandTurn(Val mask, Val inPairs, int byte, Val start);
  Val findStart(Val anchor, Val count);
  Val addParts(StringRef instruction, Val parts, size_t bytes, Val sum);
  Val getAddress(Pointer piece);
  Val addEntries(Val row, Val column);

  Val hasPairs;
};

} // namespace mlir::sparse_gpu
