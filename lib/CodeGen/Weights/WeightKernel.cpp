//===- WeightKernel.cpp - What the kernels for weights share --------------===//

#include "WeightKernel.h"

#include "CodeGen/Builder/Hopper.h"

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

void WeightKernel::storePieces(const Target &target, const Pieces &pieces,
                               int count) {
  auto locate = [&](Val piece, Val within) {
    Place<Val> place = pieces.locate(piece);
    return Place<Val>{place.row + within * target.downwards,
                      place.col + within - within * target.downwards};
  };
  auto isInside = [&](Place<Val> it) {
    return (it.row < target.size.row) & (it.col < target.size.col);
  };
  auto store = [&](Place<Val> it, ArrayRef<Val> values) {
    Val row = target.first.row + it.row, column = target.first.col + it.col;
    storeResults(always(), target.find(row, column), row, column, values,
                 target.downwards);
  };
  Vals sums = pieces.load(i32(0), count);
  Val isUsual = target.isAligned;
  for (int i = 0; i < count; ++i) {
    ArrayRef<Val> own = ArrayRef(sums).drop_front(size_t(4) * i);
    isUsual = isUsual & (isInside(locate(i32(i), i32(3))) |
                         negate(isInside(locate(i32(i), i32(0)))));
    if (recompute)
      isUsual = isUsual & isFinite(own[0] + own[1] + own[2] + own[3]);
  }
  auto storeAll = [&] {
    for (int i = 0; i < count; ++i) {
      Place<Val> place = locate(i32(i), i32(0));
      when(isInside(place),
           [&] { store(place, ArrayRef(sums).slice(size_t(4) * i, 4)); });
    }
  };
  auto storeOne = [&](Val at) {
    Val i = at % 4;
    Place<Val> own = locate(at / 4, i);
    when(isInside(own), [&] {
      Vals piece = count == 1 ? sums : pieces.load(at / 4, 1);
      Val sum = select(i < 2, select(i < 1, piece[0], piece[1]),
                       select(i < 3, piece[2], piece[3]));
      auto again = [&] {
        return recompute(target.first.row + own.row,
                         target.first.col + own.col);
      };
      store(own, recompute ? valueIf(negate(isFinite(sum)), again, sum) : sum);
    });
  };
  when(isUsual, storeAll,
       [&] { loop(0, i32(int64_t(4) * count), 1, storeOne); });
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

SmallVector<Val> WeightKernel::addLayers(ArrayRef<Pointer> places,
                                         const weights::TileShape &tile,
                                         Val peers) {
  int layer = countResultBytes(tile) / 4 / tile.sharers;
  Sums sums =
      variables(4 * static_cast<int>(places.size()), real(number, -0.0));
  auto addFrom = [&](function_ref<Vals(Pointer)> load) {
    for (int sharer = 0; sharer < tile.sharers; ++sharer) {
      Vals more;
      for (Pointer place : places)
        more.append(load(place + sharer * layer));
      merge(sums, more);
    }
  };
  when(
      peers > 1,
      [&] {
        loop(0, peers, 1, [&](Val rank) {
          addFrom([&](Pointer it) { return Hopper(*this).loadFrom(rank, it); });
        });
      },
      [&] {
        addFrom(
            [&](Pointer it) { return loadIf(always(), it, 4, Access::Plain); });
      });
  return read(sums);
}

void WeightKernel::storeTile(const Target &target,
                             const weights::TileShape &tile, WarpGrid grid,
                             ArrayRef<Var> sums, Val peers) {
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
  Hopper hopper(*this);
  peers = peers ? peers : i32(1);
  when(peers > 1, [&] { hopper.orderCluster(); }, [&] { barrier(); });

  Val shift = select(isDown, i32(llvm::Log2_32(tile.height)),
                     llvm::Log2_32(tile.slice()));
  Val pitch = select(isDown, i32(byColumns.pitch), byRows.pitch);
  // With few warps, only several pieces at a time hide the latency.
  int cells = tile.height * tile.slice(), apart = 4 * shape.lanes;
  int together = std::clamp(cells / apart / 2, 1, 4);
  auto storeSome = [&](Val first) {
    auto findLine = [&](Val number) {
      Val cell = first + number * apart, line = cell >> shift;
      return Place<Val>{line, cell - (line << shift)};
    };
    auto locate = [&](Val number) {
      auto [line, within] = findLine(number);
      return Place<Val>{select(isDown, within, line),
                        select(isDown, line, within)};
    };
    auto load = [&](Val number, int count) {
      SmallVector<Pointer> places;
      for (int i = 0; i < count; ++i) {
        auto [line, within] = findLine(number + i);
        places.push_back(shared(this->number) + (line * pitch + within));
      }
      return addLayers(places, tile, peers);
    };
    storePieces(target, {locate, load}, together);
  };
  loop(block % peers * (together * apart) + thread * 4, cells,
       peers * (together * apart), storeSome);
  // No block may end while another reads its memory.
  when(peers > 1, [&] { hopper.clusterBarrier(); });
}

void WeightKernel::standBy(Val peers) {
  when(peers > 1, [&] {
    barrier();
    Hopper(*this).orderCluster();
    Hopper(*this).clusterBarrier();
  });
}
