//===- WeightKernel.cpp - What the kernels for weights share --------------===//

#include "WeightKernel.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

std::string WeightKernel::getSymbol(const Spec &spec,
                                    const sgpu::Slicing &shape,
                                    StringRef name) {
  std::string own = name.str() + (spec.vectorResult ? "_vector" : "");
  if (name.starts_with("blocks"))
    own += llvm::formatv("_{0}{1}x{2}{3}", spec.isEll ? "ell" : "bsr",
                         spec.blockRows, spec.blockCols,
                         spec.transposed ? "t" : "");
  return SparseKernel::getSymbol(spec, shape, own);
}

sgpu::Slicing WeightKernel::asOneGroup(const Spec &spec, int threads,
                                       int columns) {
  sgpu::Slicing shape = {threads, columns, 1, 1, threads, 1, /*lanesAcross=*/1};
  shape.waits = spec.chip >= sgpu::Chip::SM90;
  return shape;
}

SmallVector<int> WeightKernel::listWidths(const Spec &spec,
                                          ArrayRef<int> widths) {
  if (spec.n < 0)
    return SmallVector<int>(widths);
  // The first that holds all columns, and the one before it.
  const int *last = std::lower_bound(widths.begin(), widths.end() - 1, spec.n);
  return {last == widths.begin() ? last : last - 1, last + 1};
}

Val WeightKernel::loadPosition(const Blocks &blocks, Val condition, Val entry) {
  Val isListed = notEqual(blocks.hasPositions, 0);
  Val listed = loadIndex(condition & isListed, blocks.positions, entry);
  return select(isListed, listed, entry);
}

Val WeightKernel::findBlock(const Blocks &blocks, Val position) {
  int cells = spec.blockRows * spec.blockCols;
  if (!spec.isEll)
    return position.widen() * cells;
  Val within = position % blocks.perRow;
  return (position - within).widen() * cells + within.widen() * spec.blockCols;
}

std::pair<Pointer, Val> WeightKernel::findPiece(const Matrix &matrix,
                                                bool byColumns, Val rows,
                                                Val row, Val column) {
  Val exists = (row < rows) & (column < csr.n);
  Val offset = byColumns
                   ? (column.widen() * matrix.colStride + row.widen()) * 2
                   : row.widen() * matrix.pitch.widen() + column.widen() * 2;
  return {
      matrix.values + select(exists, offset, 0),
      select(exists, minimum(byColumns ? rows - row : csr.n - column, 8), 0)};
}
