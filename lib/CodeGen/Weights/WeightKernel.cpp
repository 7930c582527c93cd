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

WeightKernel::Target WeightKernel::getTarget(const Result &result, Val row,
                                             Val column) {
  return {{row, column},
          {csr.rows - row, csr.n - column},
          result.downwards,
          notEqual(result.isAligned, 0),
          [this](Val row, Val column) {
            return at(csr.second, spec.output, row, column);
          }};
}

void WeightKernel::storePiece(const Target &target, Place<Val> place,
                              ArrayRef<Val> sums) {
  auto move = [&](Val by) {
    return Place<Val>{place.row + by * target.downwards,
                      place.col + by - by * target.downwards};
  };
  auto isInside = [&](Place<Val> it) {
    return (it.row < target.size.row) & (it.col < target.size.col);
  };
  auto store = [&](Place<Val> it, ArrayRef<Val> values) {
    Val row = target.first.row + it.row, column = target.first.col + it.col;
    storeResults(always(), target.find(row, column), row, column, values,
                 target.downwards);
  };
  Val isUsual = target.isAligned & isInside(move(i32(3)));
  if (recompute)
    isUsual = isUsual & isFinite(sums[0] + sums[1] + sums[2] + sums[3]);
  auto storeOne = [&](Val i) {
    Val sum = select(i < 2, select(i < 1, sums[0], sums[1]),
                     select(i < 3, sums[2], sums[3]));
    Place<Val> own = move(i);
    when(isInside(own), [&] {
      auto again = [&] {
        return recompute(target.first.row + own.row,
                         target.first.col + own.col);
      };
      store(own, recompute ? valueIf(negate(isFinite(sum)), again, sum) : sum);
    });
  };
  when(
      isUsual, [&] { store(place, sums); },
      [&] { loop(i32(0), select(isInside(place), i32(4), 0), 1, storeOne); });
}

/// The tile's sums by rows or by columns, with pitches that spread the lanes of
/// a fragment over the banks.
static PaddedTile layOutSums(const weights::TileShape &tile, bool downwards) {
  return downwards ? PaddedTile{tile.slice(), tile.height + 4}
                   : PaddedTile{tile.height, tile.slice() + 8};
}

int WeightKernel::countResultBytes(const weights::TileShape &tile) {
  return 4 * tile.sharers *
         std::max(layOutSums(tile, false).size(),
                  layOutSums(tile, true).size());
}

void WeightKernel::storeTile(const Target &target,
                             const weights::TileShape &tile, WarpGrid grid,
                             ArrayRef<Var> sums) {
  Fragment fragment = {tile.height / grid.down, tile.slice() / grid.across};
  int layer = countResultBytes(tile) / 4 / tile.sharers;
  Val warp = thread / warpSize, isDown = notEqual(target.downwards, 0);
  Place<Val> pair = Fragment::pairOf(thread % warpSize);
  Val row = warp % grid.down * fragment.rows + pair.row;
  Val column = warp / grid.down % grid.across * fragment.cols + pair.col * 2;
  Pointer own = shared(number) + warp / (grid.down * grid.across) * layer;
  PaddedTile byRows = layOutSums(tile, false),
             byColumns = layOutSums(tile, true);
  barrier();
  when(
      isDown,
      [&] {
        for (int i = 0; i < fragment.size(); ++i)
          store(own + byColumns.at(column, row) +
                    byColumns.at(fragment.offsetOf(i).col,
                                 fragment.offsetOf(i).row),
                sums[i]);
      },
      [&] {
        for (int i = 0; i < fragment.size(); i += 2)
          storeIf(
              always(),
              own + byRows.at(row, column) +
                  byRows.at(fragment.offsetOf(i).row, fragment.offsetOf(i).col),
              read(sums.slice(i, 2)), Access::Plain);
      });
  barrier();

  Val shift = select(isDown, i32(llvm::Log2_32(tile.height)),
                     llvm::Log2_32(tile.slice()));
  Val pitch = select(isDown, i32(byColumns.pitch), byRows.pitch);
  loop(thread * 4, tile.height * tile.slice(), 4 * shape.lanes, [&](Val first) {
    Val line = first >> shift, within = first - (line << shift);
    Pointer place = shared(number) + (line * pitch + within);
    Vals piece = loadIf(always(), place, 4, Access::Plain);
    for (int other = 1; other < tile.sharers; ++other)
      for (auto [sum, more] :
           llvm::zip_equal(piece, loadIf(always(), place + other * layer, 4,
                                         Access::Plain)))
        sum = sum + more;
    storePiece(target,
               {select(isDown, within, line), select(isDown, line, within)},
               piece);
  });
}
