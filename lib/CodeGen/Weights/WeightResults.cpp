//===- WeightResults.cpp - From a tile's sums to the result ---------------===//

#include "WeightKernel.h"

#include "CodeGen/Builder/Hopper.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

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
  Val isDown = notEqual(target.downwards, 0);
  Val lines = select(isDown, target.size.col, target.size.row),
      length = select(isDown, target.size.row, target.size.col);
  auto locate = [&](Val line, Val within) {
    return Place<Val>{target.first.row + select(isDown, within, line),
                      target.first.col + select(isDown, line, within)};
  };
  auto store = [&](Val condition, Place<Val> it, ArrayRef<Val> values) {
    storeResults(condition, target.find(it.row, it.col), it.row, it.col, values,
                 target.downwards);
  };
  Vals sums = pieces.load(pieces.firstLine, count);
  Val isUsual = target.isAligned & (pieces.within + 3 < length);
  if (recompute) {
    Vals totals = sums;
    for (size_t i = 0; i + 1 < totals.size(); i += 2)
      totals.push_back(totals[i] + totals[i + 1]);
    isUsual = isUsual & isFinite(totals.back());
  }
  auto storeAll = [&] {
    for (int i = 0; i < count; ++i) {
      Val line = pieces.firstLine + pieces.linesApart * i;
      auto storeIf = [&](Val condition) {
        store(condition, locate(line, pieces.within),
              ArrayRef(sums).slice(size_t(4) * i, 4));
      };
      // An epilogue loads its operands whatever the condition.
      spec.epilogue ? when(line < lines, [&] { storeIf(always()); })
                    : storeIf(line < lines);
    }
  };
  auto storeOne = [&](Val at) {
    Val i = at % 4, line = pieces.firstLine + at / 4 * pieces.linesApart;
    when((line < lines) & (pieces.within + i < length), [&] {
      Place<Val> own = locate(line, pieces.within + i);
      Vals piece = count == 1 ? sums : pieces.load(line, 1);
      Val sum = select(i < 2, select(i < 1, piece[0], piece[1]),
                       select(i < 3, piece[2], piece[3]));
      auto again = [&] { return recompute(own.row, own.col); };
      store(always(), own,
            recompute ? valueIf(negate(isFinite(sum)), again, sum) : sum);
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

void WeightKernel::addLayers(ArrayRef<Var> sums, ArrayRef<Pointer> places,
                             const weights::TileShape &tile, Val peers) {
  int layer = countResultBytes(tile) / 4 / tile.sharers;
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
}

void WeightKernel::addPartials(ArrayRef<Var> sums, ArrayRef<Pointer> places,
                               Val count, int pitch) {
  int together = places.size() > 2 ? 2 : 4;
  loop(0, count, together, [&](Val first) {
    SmallVector<Vals> more(together);
    for (int i = 0; i < together; ++i)
      for (Pointer place : places)
        more[i].append(loadIf(first + i < count,
                              place + (first + i).widen() * pitch, 4,
                              Access::Coherent));
    for (ArrayRef<Val> part : more)
      merge(sums, part);
  });
}

void WeightKernel::stageTile(const weights::TileShape &tile, WarpGrid grid,
                             ArrayRef<Var> sums, Val isDown) {
  Fragment fragment = {tile.height / grid.down, tile.slice() / grid.across};
  int layer = countResultBytes(tile) / 4 / tile.sharers;
  Val warp = thread / warpSize;
  Place<Val> pair = Fragment::pairOf(thread % warpSize);
  Val row = warp % grid.down * fragment.rows + pair.row;
  Val column = warp / grid.down % grid.across * fragment.cols + pair.col * 2;
  Pointer own = shared(number) + warp / (grid.down * grid.across) * layer;
  PaddedTile byRows = layOutSums(tile, false),
             byColumns = layOutSums(tile, true);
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
}

void WeightKernel::storeTile(const Target &target,
                             const weights::TileShape &tile, WarpGrid grid,
                             ArrayRef<Var> sums, std::optional<Parts> parts) {
  Hopper hopper(*this);
  Val isDown = notEqual(target.downwards, 0);
  Val peers = parts ? parts->peers : i32(1);
  barrier();
  stageTile(tile, grid, sums, isDown);
  when(peers > 1, [&] { hopper.orderCluster(); }, [&] { barrier(); });

  Val shift = select(isDown, i32(llvm::Log2_32(tile.height)),
                     llvm::Log2_32(tile.slice()));
  Val pitch = select(isDown, i32(layOutSums(tile, true).pitch),
                     layOutSums(tile, false).pitch);
  Val lines = select(isDown, minimum(target.size.col, tile.slice()),
                     minimum(target.size.row, tile.height));
  Val length = select(isDown, target.size.row, target.size.col);
  // With few warps, only several pieces at a time hide the latency.
  int cells = tile.height * tile.slice();
  int together = std::clamp(cells / (8 * shape.lanes), 1, 4);
  Val apart = i32(int64_t(4) * shape.lanes) >> shift,
      ownLine = thread * 4 >> shift;
  Val within = thread * 4 - (ownLine << shift);
  auto forEachRound = [&](function_ref<void(Val line)> body) {
    loop(block % peers * apart * together + ownLine,
         select(within < length, lines, 0), peers * apart * together, body);
  };
  auto listPieces = [&](Pointer start, Val pitch, Val line, int count) {
    SmallVector<Pointer> places;
    for (int i = 0; i < count; ++i)
      places.push_back(start + ((line + apart * i) * pitch + within));
    return places;
  };
  auto loadStaged = [&](Val line, int count, Val ofPeers,
                        ArrayRef<Var> totals) {
    addLayers(totals, listPieces(shared(number), pitch, line, count), tile,
              ofPeers);
  };

  Val meets = parts ? parts->count > peers : negate(always());
  Val own = block + blockIndex(gpu::Dimension::y) * numBlocks();
  Val leader = parts ? own - block % parts->count : own;
  auto listPartials = [&](Val ofBlock, Val line, int count) {
    return listPieces(parts->split.partials.as(number) +
                          ofBlock.widen() * cells,
                      i32(1) << shift, line, count);
  };
  Var holds = variable(always());
  if (parts)
    when(meets, [&] {
      forEachRound([&](Val line) {
        Sums totals = variables(4 * together, real(number, -0.0));
        loadStaged(line, together, i32(1), totals);
        for (auto [i, place] :
             llvm::enumerate(listPartials(own, line, together)))
          storeIf(always(), place, read(ArrayRef(totals).slice(4 * i, 4)),
                  Access::Coherent);
      });
      holds.set(SplitSum{*this, parts->split.arrivals.as(i32Type()) + leader,
                         parts->count}
                    .arriveLast());
    });

  auto load = [&](Val line, int count) {
    Sums totals = variables(4 * count, real(number, -0.0));
    auto fromShared = [&] { loadStaged(line, count, peers, totals); };
    auto fromGlobal = [&] {
      addPartials(totals, listPartials(leader, line, count), parts->count,
                  cells);
    };
    parts ? when(meets, fromGlobal, fromShared) : fromShared();
    return read(totals);
  };
  when(holds, [&] {
    forEachRound([&](Val line) {
      storePieces(target, {line, apart, within, load}, together);
    });
  });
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
