//===- SpMMWgmma.cpp - spmm as a dense product, by wgmma ------------------===//
//
// Some warps each make a tile of A dense in their own slot of a ring, beside
// its rows of B. Two groups of four warps multiply the tiles. They compute the
// transposed product, since only the left factor can come from registers, where
// an f32 B is split.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Csr/BandRun.h"
#include "CodeGen/Csr/TileStrips.h"
#include "CodeGen/Tiles/CrossFactor.h"
#include "CodeGen/Tiles/Ring.h"
#include "SpMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMMWgmma.h"

namespace mlir::sparse_gpu {
namespace {

constexpr int tileBytes = sgpu::SpMMWgmma::tileBytes, groupColumns = 64,
              multiplyingWarps = 2 * warpsPerGroup;
/// The instructions for each factor of a tile.
constexpr int depths = tileBytes / 32;

class WgmmaKernel : public FamilyKernel<sgpu::SpMMWgmma, SpMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    if (spec.chip != sgpu::Chip::SM90a || n.bytes > 4 || !spec.isLinear() ||
        spec.isFused())
      return {};
    auto sharedBytes = [&](const Shape &shape) {
      return shape.fillers * (getSlotBytes(shape, n.half) + 16);
    };
    bool wide = !n.half && n.mayHave(16);
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                          lanes vectors width    inFlight threads minBlocks height fillers
    {!n.half && n.has(8, 16), {{16,   1,      n.piece, 32,      384,    1},       128,   4}},
    {wide,                    {{32,   1,      n.piece, 32,      384,    1},       128,   4}},
    {wide,                    {{32,   1,      n.piece, 32,      512,    1},       64,    6}},
    {n.half && n.mayHave(2),  {{16,   1,      n.piece, 40,      512,    1},       128,   6}},
    {n.half && n.mayHave(2),  {{16,   1,      n.piece, 40,      512,    1},       64,    8}}});
    // clang-format on
  }

  void emit() {
    when(thread < shape.fillers, [&] {
      barriers.initialize(thread, i32(warpSize + 1), i32(multiplyingWarps));
    });
    hopper.publishBarriers();
    barrier();
    when(equal(thread, 0), [&] { hopper.prefetchMap(in.map); });
    // The multiplying warps hold their sums twice in f32, and a factor.
    int registers = groupRows + 56;
    int fillingGroups = shape.threads / groupThreads - 2;
    int spare = 65536 / shape.threads / 8 * 8;
    bool trades = isSplit && registers > spare;
    when(
        warp >= multiplyingWarps,
        [&] {
          if (trades)
            hopper.lowerRegisters(
                (spare - 2 * (registers - spare) / fillingGroups) / 8 * 8);
          when(warp - multiplyingWarps < shape.fillers,
               [&] { fillSlot(warp - multiplyingWarps); });
        },
        [&] {
          if (trades)
            hopper.raiseRegisters(registers);
          multiplyBands();
        });
  }

private:
  /// A slot has a tile, in f32 as heads and cross words, and then its rows of
  /// B.
  static int getTileBytes(const Shape &shape, bool half) {
    return (half ? 1 : 2) * shape.height * tileBytes;
  }
  static int getSlotBytes(const Shape &shape, bool half) {
    return getTileBytes(shape, half) +
           (half ? shape.slice() : shape.boxBytes() / 4) * tileBytes;
  }
  Pointer locateB(Val slot) {
    return ring.inSlot(slot) + getTileBytes(shape, !isSplit);
  }

  void fillSlot(Val slot) {
    Pointer tile =
        ring.inSlot(slot).as(isSplit ? i32Type() : builder.getI16Type());
    TileStrips strips(*this, in.bands.tiles, shape.inFlight);
    Sums values = variables(shape.inFlight, i32(0));
    auto forEachEntry = [&](Val count, function_ref<void(int)> body) {
      unrolled(count, strips.count, 1, [&](int s) {
        for (int e = 0; e < TileStrips::perLane; ++e)
          body(s * TileStrips::perLane + e);
      });
    };
    auto loadStrips = [&](Val first, Val count) {
      unrolled(count, strips.count, 1,
               [&](int s) { strips.load(s, always(), first + s); });
    };
    auto loadValues = [&](Val count) {
      forEachEntry(
          count, [&](int e) { values[e].set(loadBits(strips.positions[e])); });
    };
    // Where a tile has few entries, it is faster to take them out again than to
    // clear both of its panels.
    Sums oldPairs = variables(isSplit ? strips.pairs.size() : 0, i32(0));
    Var oldCount = variable(i32(strips.count + 1)), parity = variable(i32(1));
    auto undo = [&] {
      forEachEntry(oldCount, [&](int e) {
        put(tile, strips.placeOf(oldPairs, e), {i32(0), i32(0)});
      });
    };

    BandRun::Step step = run.load(run.firstStep + slot);
    loop(run.firstStep + slot, run.endStep, shape.fillers, [&](Val number) {
      Val first = step.first, count = uniform(step.count),
          firstRow = step.tile * depth;
      loadStrips(first, count);
      run.load(step, number + shape.fillers);
      awaitOperands();
      loadValues(count);
      hopper.await(barriers.free.inSlot(slot), parity);
      parity.set(parity ^ 1);
      when(hopper.elect(), [&] { copyB(slot, firstRow); });
      when(
          isSplit ? oldCount > strips.count : always(), [&] { clear(slot); },
          undo);
      syncWarp();
      oldCount.set(count);
      loop(0, count, strips.count, [&](Val done) {
        Val left = count - done;
        forEachEntry(left, [&](int e) {
          put(tile, strips.placeOf(strips.pairs, e), encode(values[e]));
        });
        when(left > strips.count, [&] {
          loadStrips(first + done + strips.count, left - strips.count);
          loadValues(left - strips.count);
        });
      });
      hopper.publishStores();
      hopper.arrive(barriers.full.inSlot(slot));
      for (auto [old, pair] : llvm::zip(oldPairs, strips.pairs))
        old.set(pair);
    });
  }

  /// A value in a word. To widen one afterwards would be to wait for its load.
  Val loadBits(Val position) {
    return Assembly(*this, i32Type())
        .write("ld.global.u{1} {0}, [{2}];",
               size_t(8) * getByteSize(spec.input),
               csr.values.as(spec.input) + position.widen())
        .emit()[0];
  }
  /// What those bits become in each panel of a tile.
  SmallVector<Val> encode(Val bits) {
    if (!isSplit)
      return {bits.to(builder.getI16Type())};
    CrossFactor factor = CrossFactor::right(*this, bits.bitcast(number));
    return {factor.heads[0], factor.cross[0]};
  }
  void put(Pointer tile, Val place, ArrayRef<Val> words) {
    for (auto [panel, word] : llvm::enumerate(words))
      storeIf(TileStrips::exists(place),
              TileStrips::locate(tile, place) + panel * tileA.panelBytes() / 4,
              word, Access::Plain);
  }
  void clear(Val slot) {
    for (int at = 0; at < getTileBytes(shape, !isSplit); at += warpSize * 16)
      store(ring.inSlot(slot) + warpLane * 16 + at,
            constant(VectorType::get({4}, i32Type()), 0));
  }

  /// Starts to copy the block's slice of a tile's rows of B.
  void copyB(Val slot, Val firstRow) {
    Pointer full = barriers.full.inSlot(slot);
    int bytes = ring.pitch - getTileBytes(shape, !isSplit),
        boxBytes = depth * shape.boxBytes();
    hopper.expect(full, i32(bytes));
    for (int box = 0; box < bytes / boxBytes; ++box)
      hopper.copyBox(locateB(slot) + box * boxBytes, in.map,
                     {blockColumn() + box * groupColumns, firstRow, i32(0)},
                     full,
                     /*toPair=*/false);
  }

  /// The lane's two columns of an f32 B, at its depths of a tile.
  SmallVector<Val> loadB(Val slot) {
    PaddedTile rows = {depth, shape.boxBytes() / 4};
    Pointer first = locateB(slot).as(number) + rows.at(t, ownColumn);
    SmallVector<Val> numbers;
    for (int row = 0; row < depth; row += 4)
      numbers.append(
          loadIf(always(), first + rows.at(row, 0), 2, Access::Plain));
    return numbers;
  }

  void multiplyBands() {
    Sums sums = variables(groupRows / 2, zero());
    awaitOperands();
    // One group multiplies while the other adds up and splits.
    if (isSplit)
      when(equal(side, 1), [&] { hopper.giveTurn(i32(0)); });
    RingBarriers::Cursor cursor = barriers.startToUse();
    run.forEachBand([&](Val band, Val firstStep, Val endStep) {
      for (Var sum : sums)
        sum.set(zero());
      barriers.forEachStep(cursor, firstStep, endStep, [&](Val, Val slot) {
        Val a = hopper.describe(ring.inSlot(slot) + groupRow * tileBytes,
                                tileA.describe());
        Sums own = isSplit ? multiplySplit(a, slot) : multiply(a, slot, sums);
        when(equal(warpLane, 0),
             [&] { hopper.arrive(barriers.free.inSlot(slot)); });
        hopper.pin(own);
        for (size_t i = 0; isSplit && i < sums.size(); ++i)
          add(sums[i], own[i]);
      });
      storeSlot(band, sums);
    });
    if (isSplit)
      when(equal(side, 0), [&] { hopper.awaitTurn(side); });
  }

  /// Tensor cores round towards zero as they add, so an f32 step has sums of
  /// its own.
  Sums multiplySplit(Val a, Val slot) {
    CrossFactor b = CrossFactor::left(*this, loadB(slot));
    b.pin(hopper);
    Sums own = variables(groupRows / 2, zero());
    hopper.awaitTurn(side);
    hopper.multiplyAll([&] {
      b.multiply(hopper, tileA, a, own);
      hopper.giveTurn(1 - side);
    });
    return own;
  }

  Sums multiply(Val a, Val slot, const Sums &sums) {
    Val b = hopper.describe(locateB(slot) +
                                groupColumn / groupColumns * tileB.panelBytes(),
                            tileB.describe(/*depthAlongRows=*/false));
    hopper.multiplyAll([&] {
      for (int i = 0; i < depths; ++i)
        hopper.multiplyDense(spec.input, tileB.seek(b, 16 * i, 0),
                             tileA.seek(a, 0, 32 * i), sums, /*adds=*/true,
                             /*transposesA=*/true);
    });
    return sums;
  }

  void storeSlot(Val band, ArrayRef<Var> sums) {
    Fragment transposed = {Fragment::bandRows, groupRows};
    Val own = groupRow + 2 * t, left = csr.rows - band * shape.height - own;
    Val firstRow = (block + band) * shape.height + own,
        column = blockColumn() + ownColumn;
    for (int row = 0; row < groupRows; row += row % 2 ? 7 : 1) {
      Val pair[] = {sums[transposed.indexOf(0, row)],
                    sums[transposed.indexOf(8, row)]};
      Pointer to = at(csr.second, number, firstRow + row, column);
      if (isSplit)
        storeIf((row < left) & inside(column), to, pair, Access::Plain);
      else
        for (int i : {0, 1})
          storeIf((row < left) & inside(column + 8 * i), to + 8 * i, pair[i],
                  Access::Plain);
    }
  }

  bool isSplit = spec.input.isF32();
  /// The columns of a tile.
  int depth = tileBytes / static_cast<int>(getByteSize(spec.input));
  SwizzledTile tileA = {shape.height, tileBytes}, tileB = {depth, tileBytes};
  Hopper hopper{*this};
  Ring ring = {shared(builder.getI8Type(), SwizzledTile::alignment),
               shape.fillers, getSlotBytes(shape, !isSplit)};
  RingBarriers barriers{*this, ring.end(), shape.fillers};
  BandRun run{*this, csr.items, in.bands.steps};

  Val warp = uniform(thread / warpSize), warpLane = thread % warpSize;
  Val side = warp / warpsPerGroup;
  Val g = warpLane / 4, t = warpLane % 4;
  /// The two groups share a slice's columns, or else a tile's rows.
  bool sideBySide = shape.slice() > groupColumns;
  int groupRows = sideBySide ? shape.height : shape.height / 2;
  Val groupRow = side * (shape.height - groupRows),
      groupColumn = side * (shape.slice() - groupColumns);
  /// The first of the lane's two columns in the slice. In f32 they are
  /// neighbours.
  Val ownColumn = groupColumn + warp % warpsPerGroup * Fragment::bandRows +
                  g * (1 + isSplit);
};

} // namespace

extern const Family<ProductSpec> spmmWgmma = familyOf<WgmmaKernel>();

} // namespace mlir::sparse_gpu
