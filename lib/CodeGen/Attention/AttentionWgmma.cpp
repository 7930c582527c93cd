//===- AttentionWgmma.cpp - Attention's tiles by wgmma --------------------===//
//
// Two groups of four warps each multiply 64 rows. A third loads K and V, splits
// them once for both, and stores them in a ring of two stages. It transposes V,
// since a right factor in tf32 must run along the depth.
//
//===----------------------------------------------------------------------===//

#include "AttentionTiles.h"

namespace mlir::sparse_gpu {
namespace {

constexpr int tileHeight = sgpu::AttentionWgmma::height, groupRows = 64,
              stages = 2, rowBytes = 128;
/// Registers hold so many of a step's sums besides the running ones.
constexpr int partSums = 32;
constexpr int multiplyingWarps = tileHeight / 16;
/// What a thread of each of the three groups has together.
constexpr int registers = 504;

/// Factors in shared memory. V is transposed.
constexpr SwizzledTile keyTile = {sgpu::attentionStep, rowBytes},
                       queryTile = {tileHeight, rowBytes};

/// The places of things in shared memory, in bytes.
struct Layout {
  int64_t depth, n;
  /// The panels of Q and of K, and those of Q's heads that stay in registers.
  int panels = AttentionTiles::pad(depth) / 32, resident = std::min(panels, 2);
  SwizzledTile valueTile = {AttentionTiles::pad(n), rowBytes};
  /// A stage has K's heads and cross words, and then V's.
  int keyBytes = panels * keyTile.panelBytes(),
      valueBytes = valueTile.panelBytes(),
      stageBytes = 2 * (keyBytes + valueBytes);
  /// Q's cross words, and then its other heads.
  int queries = stages * stageBytes;
  /// Each stage's word for each row.
  int masks = queries + (2 * panels - resident) * queryTile.panelBytes();
  /// The ring's barriers, and one in each stage for the second group's turn.
  int barriers = masks + stages * tileHeight * 4,
      end = barriers + 3 * stages * 8;
};

class WgmmaKernel : public FamilyKernel<sgpu::AttentionWgmma, AttentionTiles> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    if (!suits(spec) || spec.chip != sgpu::Chip::SM90a)
      return {};
    Shape shape = {
        getSlicing(multiplyingWarps + warpsPerGroup, /*minBlocks=*/1)};
    shape.sharedBytes = Layout{spec.depth, spec.n}.end;
    return {shape};
  }

  void emit() {
    when(thread < stages, [&] {
      barriers.initialize(thread, i32(groupThreads), i32(groupThreads) * 2);
      hopper.initialize(turns.inSlot(thread), i32(groupThreads));
    });
    barrier();
    hopper.admitNextKernel();
    for (Val *it : {&group, &firstTile, &endTile, &firstStep, &endStep})
      *it = uniform(*it);
    Val warp = group;
    int multiplyingRegisters = pad(valueWidth) == shape.slice() ? 200 : 192;
    when(
        warp >= multiplyingWarps,
        [&] {
          hopper.lowerRegisters(registers - 2 * multiplyingRegisters);
          copySteps();
        },
        [&] {
          hopper.raiseRegisters(multiplyingRegisters);
          multiplyTiles(warp);
        });
  }

private:
  using Pieces = SmallVector<SmallVector<Val>>;

  Val hasPiece(int64_t width) {
    return isBelow(lane * 4, width, shape.slice());
  }
  /// Stores into a factor that is `width` columns wide before its padding.
  void storeWords(Pointer to, ArrayRef<Val> words, int64_t width) {
    storeIf(hasPiece(pad(width)), to.as(i32Type()), words, Access::Plain);
  }

  /// The lane's piece of each row in a half of the warp's share of a step.
  Pieces loadHalf(Val ownColumn, int half, const Matrix &from, int64_t width) {
    Pieces rows;
    for (int i = 0; i < 4; ++i) {
      Val column = shuffle(ownColumn, i32(4 * half + i), share);
      rows.push_back(loadIf(hasPiece(width), at(from, number, column, lane * 4),
                            4, Access::Coherent));
    }
    return rows;
  }

  void prefetchShare(Val ownColumn, const Matrix &from, int64_t width) {
    Val first = lane / share * 32;
    prefetch(at(from, number, ownColumn, minimum(first, width - 1)),
             /*level=*/2);
  }

  /// The order of the rows gives each lane the products that `weigh` wants.
  void storeKeys(Pointer stage, int half, const Pieces &rows) {
    Pointer panel = stage + (lane / 8 * keyTile.panelBytes() +
                             group % warpsPerGroup * (share * rowBytes));
    for (int i = 0; i < 4; ++i) {
      CrossFactor factor = CrossFactor::right(*this, rows[i], /*rounded=*/true);
      Pointer to = panel + keyTile.pieceAt(i32(2 * i + half), lane % 8);
      storeWords(to, factor.heads, keyWidth);
      storeWords(to + layout.keyBytes, factor.cross, keyWidth);
    }
  }

  /// The order of the columns is that of the sums.
  void storeValues(Pointer stage, int half, const Pieces &rows) {
    Val row = lane / 8 * 32 + lane % 4 * 2 + lane / 4 % 2;
    Pointer to =
        stage +
        layout.valueTile.pieceAt(row, group % warpsPerGroup * 2 + half) +
        2 * layout.keyBytes;
    for (int f = 0; f < 4; ++f, to = to + 8 * rowBytes) {
      CrossFactor factor = CrossFactor::right(
          *this, {rows[0][f], rows[1][f], rows[2][f], rows[3][f]},
          /*rounded=*/true);
      storeWords(to, factor.heads, valueWidth);
      storeWords(to + layout.valueBytes, factor.cross, valueWidth);
    }
  }

  void copySteps() {
    const Matrix &values = csr.first;
    Var column = variable(loadColumn(firstStep));
    Var nextColumn = variable(loadColumn(firstStep + 1));
    loop(0, endStep - firstStep, 1, [&](Val i) {
      Pieces firstKeys = loadHalf(column, 0, keys, keyWidth);
      Pieces lastKeys = loadHalf(column, 1, keys, keyWidth);
      Pieces firstValues = loadHalf(column, 0, values, valueWidth);
      Val row = thread % height;
      Val mask =
          loadOneIf(always(), locateWords(in.masks, firstStep + i) + row);
      prefetchShare(nextColumn, keys, keyWidth);
      prefetchShare(nextColumn, values, valueWidth);
      Val laterColumn = loadColumn(firstStep + i + 2);

      barriers.awaitFree(i);
      renewLane();
      Pointer stage = ring.at(i);
      storeKeys(stage, 0, firstKeys);
      // Only now are there registers for these.
      Pieces lastValues = loadHalf(column, 1, values, valueWidth);
      storeKeys(stage, 1, lastKeys);
      storeValues(stage, 0, firstValues);
      storeValues(stage, 1, lastValues);
      storeIf(always(), masks.at(i) + row, mask, Access::Plain);
      hopper.publishStores();
      hopper.arrive(barriers.full.at(i));
      column.set(nextColumn);
      nextColumn.set(laterColumn);
    });
  }

  /// Stores the warp's rows of Q, and gives the fragments that stay resident.
  Pieces loadQuery(Val tile, Val warp) {
    Val ownRow = loadOneIf(always(), locateWords(in.starts, tile) +
                                         (warp * 16 + lane % 16));
    Pieces rows;
    for (int i = 0; i < 16; ++i) {
      Val row = shuffle(ownRow, i32(i), 16);
      rows.push_back(loadIf((row >= 0) & hasPiece(keyWidth),
                            at(queries, number, row, lane * 4), 4));
    }
    SmallVector<CrossFactor> factors =
        llvm::map_to_vector(rows, [&](ArrayRef<Val> numbers) {
          return CrossFactor::left(*this, numbers);
        });

    Pointer band = memory + layout.queries + warp * (16 * rowBytes);
    auto storeRows = [&](Val panel, SmallVector<Val> CrossFactor::*words) {
      for (auto [i, factor] : llvm::enumerate(factors))
        storeWords(band + panel * queryTile.panelBytes() +
                       queryTile.pieceAt(i32(i), lane % 8),
                   factor.*words, keyWidth);
    };
    // The resident heads pass through the place of their cross words.
    Val panel = lane / 8;
    storeRows(select(panel < layout.resident, panel,
                     panel + (layout.panels - layout.resident)),
              &CrossFactor::heads);
    syncWarp();
    Pieces heads;
    auto [row, piece] = Fragment::sourceOf(lane, Fragment::bandRows);
    for (int i = 0; i < 4 * layout.resident; ++i)
      heads.push_back(
          loadMatrices(band + i / 4 * queryTile.panelBytes() +
                           queryTile.pieceAt(row, piece + i % 4 * 2),
                       /*transposed=*/false));
    syncWarp();
    storeRows(panel, &CrossFactor::cross);
    hopper.publishStores();
    hopper.groupBarrier(warp / warpsPerGroup);
    return heads;
  }

  /// The small cross terms come first, so that fewer additions round the sum.
  Sums multiplyKeys(const Pieces &heads, Val query, Val stage) {
    auto left = [&](int i) { return queryTile.seek(query, 0, 32 * i); };
    auto right = [&](int i) { return keyTile.seek(stage, 0, 32 * i); };
    int count = 4 * layout.panels, resident = 4 * layout.resident;
    Sums products = variables(scores.size(), zero());
    hopper.multiplyAll([&] {
      for (int i = 0; i < count; ++i)
        hopper.multiplyDense(builder.getBF16Type(), left(i), right(count + i),
                             products, /*adds=*/i > 0);
      hopper.fence();
      for (int i = 0; i < count; ++i)
        hopper.multiplyDense(number,
                             i < resident
                                 ? heads[i]
                                 : SmallVector<Val>{left(count + i - resident)},
                             right(i), products);
    });
    hopper.pin(products);
    return products;
  }

  /// The part of the sums from `first` on.
  Sums multiplyValues(ArrayRef<CrossFactor> weights, Val values, int first) {
    Sums more = variables(std::min<int>(sums.size() - first, partSums), zero());
    auto right = [&](size_t i) {
      return layout.valueTile.seek(values, 2 * first, 32 * i);
    };
    hopper.multiplyAll([&] {
      for (auto [i, factor] : llvm::enumerate(weights))
        hopper.multiplyDense(builder.getBF16Type(), factor.cross,
                             right(i) + layout.valueBytes / 16, more,
                             /*adds=*/i > 0);
      hopper.fence();
      for (auto [i, factor] : llvm::enumerate(weights))
        hopper.multiplyDense(number, factor.heads, right(i), more);
    });
    return more;
  }

  void multiplyStep(Val i, const Pieces &heads, Val query, Val side) {
    Val stage = hopper.describe(ring.at(i), keyTile.describe());
    // Hoisted, the descriptors of Q's fragments would fill the registers.
    Sums products = multiplyKeys(heads, hopper.pin(query)[0], stage);
    when(equal(side, 0), [&] { hopper.arrive(turns.at(i)); });
    auto [weights, factors] = weigh(products, loadRowWords(masks.at(i)));
    for (CrossFactor &factor : weights)
      factor.pin(hopper);
    hopper.pin(totals);
    for (size_t first = 0; first < sums.size(); first += partSums) {
      Sums more =
          multiplyValues(weights, stage + 2 * layout.keyBytes / 16, first);
      hopper.pin(more);
      ArrayRef<Var> part = ArrayRef(sums).slice(first, more.size());
      for (auto [j, sum] : llvm::enumerate(part))
        sum.set(fma(sum, factors[Fragment::halfOf(j)], more[j]));
      hopper.pin(part);
    }
  }

  /// Runs `body(i)` while the block's step i is in its stage. The second
  /// group follows the first, so that one multiplies while the other takes its
  /// softmax.
  void takeSteps(Val side, Val first, Val end, function_ref<void(Val)> body) {
    loop(first, end, 1, [&](Val i) {
      barriers.await(barriers.full, i);
      when(equal(side, 1), [&] { barriers.await(turns, i); });
      body(i);
      hopper.arrive(barriers.free.at(i));
    });
  }

  /// Hides from ptxas that the lane stays the same. Or it would compute dozens
  /// of addresses before a loop, and spill them.
  void renewLane() { setLane(shuffle(thread % warpSize, thread, warpSize)); }

  void multiplyTiles(Val warp) {
    Val side = warp / warpsPerGroup;
    Val query =
        hopper.describe(memory + layout.queries + side * (groupRows * rowBytes),
                        queryTile.describe());
    Pointer starts = csr.items.as(i32Type()) + in.itemBlocks.widen() * 4;
    Var first = variable(i32(0));
    loop(firstTile, endTile, 1, [&](Val tile) {
      Val end =
          minimum(loadOneIf(always(), starts + tile + 1), endStep) - firstStep;
      end = uniform(end);
      // The last tile may have no rows for the second group.
      when(
          tile * height + side * groupRows < csr.rows,
          [&] {
            renewLane();
            Pieces heads = loadQuery(tile, warp);
            clearState();
            takeSteps(side, first, end,
                      [&](Val i) { multiplyStep(i, heads, query, side); });
            renewLane();
            storeState(tile, block + tile);
            hopper.groupBarrier(side);
          },
          [&] { takeSteps(side, first, end, [](Val) {}); });
      first.set(end);
    });
  }

  Hopper hopper{*this};
  Layout layout{keyWidth, valueWidth};
  Pointer memory = shared(builder.getI8Type(), SwizzledTile::alignment);
  Ring ring = {memory, stages, layout.stageBytes};
  Ring masks = {(memory + layout.masks).as(i32Type()), stages, height};
  RingBarriers barriers{*this, memory + layout.barriers, stages};
  Ring turns = {barriers.free.end(), stages, 1};
};

} // namespace

extern const Family<AttentionSpec> attentionWgmma = familyOf<WgmmaKernel>();

} // namespace mlir::sparse_gpu
