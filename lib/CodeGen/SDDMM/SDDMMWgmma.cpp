//===- SDDMMWgmma.cpp - sddmm as a dense product, by wgmma ----------------===//
//
// A band's rows of the right operand stay in shared memory. Each group of four
// warps takes some of its tiles, round by round along K, and passes the sums
// through shared memory to the entries. A warp has a ring of its own for its
// left rows, on their way to registers.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Csr/BandRun.h"
#include "CodeGen/Tiles/CrossFactor.h"
#include "CodeGen/Tiles/Ring.h"
#include "SDDMMTileKernel.h"

#include "sparse-gpu-rt/detail/kernels/SDDMMWgmma.h"

namespace mlir::sparse_gpu {
namespace {

using Header = sgpu::SDDMMWgmma;
/// The instructions for each factor in a round.
constexpr int depths = Header::roundBytes / 32;
constexpr SwizzledTile box = {Header::warpRows, Header::roundBytes};

/// The places of things in shared memory, in bytes.
struct Layout {
  const Header::Shape &shape;
  bool half;
  int slots = shape.threads / warpSize * shape.stages;
  /// Each round has a panel of the right operand: in f32, one of heads and one
  /// of cross words.
  int round = (half ? 1 : 2) * shape.columns * Header::roundBytes;
  int boxes = shape.vectors * round, sums = boxes + slots * box.panelBytes();
  int barriers = sums + shape.sides() * Header::height * shape.pitch() * 4,
      end = barriers + slots * 8;
};

class WgmmaKernel : public FamilyKernel<Header, SDDMMTileKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    if (spec.chip != sgpu::Chip::SM90a || n.bytes > 4 || !spec.isLinear())
      return {};
    auto sharedBytes = [&](const Shape &shape) {
      return Layout{shape, n.half}.end;
    };
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                    lanes vectors width    inFlight threads minBlocks columns stages
    {n.has(0, 8),       {{8,    1,      n.piece, 8,       128,    3},       128,    1}},
    {n.mayHave(8, 32),  {{8,    4,      n.piece, 8,       384,    1},       96,     2}},
    {n.has(32, 64),     {{8,    8,      n.piece, 8,       384,    1},       64,     1}}});
    // clang-format on
  }

  void emit() {
    when(warpLane < shape.stages,
         [&] { hopper.initialize(arrivals.inSlot(warpLane), i32(1)); });
    hopper.publishBarriers();
    syncWarp();
    when(equal(thread, 0), [&] { hopper.prefetchMap(in.map); });
    TileStrips strips(*this, in.bands.tiles, shape.inFlight);
    Pointer area =
        (memory + layout.sums).as(number) + side * (height * shape.pitch());
    run.forEachBand([&](Val band, Val first, Val end) {
      // Each lane holds one of the group's steps.
      BandRun::Step steps = run.load(first + side + warpLane * shape.sides());
      Val count = ceilDivide(maximum(end - first - side, 0), shape.sides());
      awaitOperands();
      Pieces right = loadPanel(band * shape.columns);
      Lookahead ahead = {steps.tile, count, variable(i32(0)), variable(i32(0))};
      for (int stage = 0; stage < shape.stages; ++stage)
        copyBox(ahead, taken + stage);
      barrier();
      storePanel(right);
      hopper.publishStores();
      barrier();
      loop(0, count, 1, [&](Val i) {
        Val firstStrip = shuffle(steps.first, i, warpSize);
        Share share = shareOf(firstStrip, shuffle(steps.count, i, warpSize));
        Val firstRow = shuffle(steps.tile, i, warpSize) * height;
        loadStrips(strips, share);
        Sums sums = variables(shape.columns / 2, zero());
        auto multiply = [&](Val round) { multiplyRound(round, sums, ahead); };
        shape.vectors == 1 ? multiply(i32(0)) : loop(0, rounds, 1, multiply);
        hopper.groupBarrier(side);
        spread(sums, {warpRows, shape.columns}, area + warpRow * shape.pitch(),
               shape.pitch());
        hopper.groupBarrier(side);
        sample(strips, share, area, shape.pitch(), firstRow,
               band * shape.columns);
      });
    });
  }

private:
  using Pieces = SmallVector<SmallVector<Val>>;

  /// The next box to copy, among the rounds of a group's steps.
  struct Lookahead {
    Val tiles, count;
    Var step, round;
  };

  /// Starts to copy that box, if there is one, as the warp's box `number`.
  void copyBox(const Lookahead &ahead, Val number) {
    Val tile = shuffle(ahead.tiles, ahead.step, warpSize);
    when(ahead.step < ahead.count, [&] {
      when(hopper.elect(), [&] {
        hopper.expect(arrivals.at(number), i32(box.panelBytes()));
        hopper.copyBox(
            boxes.at(number), in.map,
            {ahead.round * (8 * shape.width), tile * height + warpRow, i32(0)},
            arrivals.at(number), /*toPair=*/false);
      });
    });
    Val isLast = equal(ahead.round + 1, rounds);
    ahead.step.set(select(isLast, ahead.step + 1, ahead.step));
    ahead.round.set(select(isLast, 0, ahead.round + 1));
  }

  /// A group of lanes takes some of a band's rows of the right operand.
  void forEachPiece(function_ref<void(Val row, int round)> body) {
    for (int first = 0; first < shape.columns; first += shape.groups())
      for (int round = 0; round < shape.vectors; ++round)
        body(group + first, round);
  }
  Pieces loadPanel(Val firstRow) {
    Val rows = minimum(csr.cols - firstRow, shape.columns);
    Pieces pieces;
    forEachPiece([&](Val row, int round) {
      Val column = pieceColumn(i32(0), round);
      Pointer from = at(csr.second, spec.input, firstRow + row, column);
      pieces.push_back(loadIf((row < rows) & inside(column),
                              from.as(isSplit ? number : i32Type()), 4));
    });
    return pieces;
  }
  void storePanel(ArrayRef<SmallVector<Val>> pieces) {
    forEachPiece([&](Val row, int round) {
      Pointer to = memory + panel.pieceAt(row, lane) + round * layout.round;
      auto put = [&](Pointer place, ArrayRef<Val> words) {
        storeIf(row < shape.columns, place.as(i32Type()), words, Access::Plain);
      };
      ArrayRef<Val> piece = pieces.consume_front();
      if (!isSplit)
        return put(to, piece);
      CrossFactor factor = CrossFactor::right(*this, piece);
      put(to, factor.heads);
      put(to + panel.panelBytes(), factor.cross);
    });
  }

  /// The lane's fragments of the next box.
  CrossFactor takeBox() {
    hopper.await(arrivals.at(taken.get()), arrivals.parityOf(taken.get()));
    auto [row, piece] = Fragment::sourceOf(warpLane, warpRows);
    CrossFactor left;
    for (int i = 0; i < depths; ++i)
      left.heads.append(
          loadMatrices(boxes.at(taken.get()) + box.pieceAt(row, piece + 2 * i),
                       /*transposed=*/false));
    if (isSplit) {
      auto asNumber = [&](Val word) { return word.bitcast(number); };
      left =
          CrossFactor::left(*this, llvm::map_to_vector(left.heads, asNumber));
      left.pin(hopper);
    }
    return left;
  }

  void multiplyRound(Val round, const Sums &sums, const Lookahead &ahead) {
    Val right =
        hopper.describe(memory + round * layout.round, panel.describe());
    CrossFactor left = takeBox();
    // Tensor cores round towards zero as they add, so in f32 a round has sums
    // of its own.
    bool restarts = isSplit && shape.vectors > 1;
    Sums own = restarts ? variables(sums.size(), zero()) : sums;
    if (!isSplit)
      hopper.pin(sums);
    auto refill = [&] {
      syncWarp();
      copyBox(ahead, taken + shape.stages);
      taken.set(taken + 1);
    };
    hopper.multiplyAll(
        [&] {
          if (isSplit)
            return left.multiply(hopper, panel, right, own);
          for (int i = 0; i < depths; ++i)
            hopper.multiplyDense(spec.input,
                                 ArrayRef(left.heads).slice(size_t(4) * i, 4),
                                 panel.seek(right, 0, 32 * i), own);
        },
        refill);
    hopper.pin(own);
    for (size_t i = 0; restarts && i < sums.size(); ++i)
      add(sums[i], own[i]);
  }

  bool isSplit = spec.input.isF32();
  Val rounds =
      shape.vectors == 1 ? i32(1) : ceilDivide(csr.n, int64_t(8) * shape.width);
  Hopper hopper{*this};
  BandRun run{*this, csr.items, in.bands.steps};
  Val warp = uniform(thread / warpSize), warpLane = thread % warpSize;
  Val side = warp / warpsPerGroup, warpRow = warp % warpsPerGroup * warpRows;

  Layout layout{shape, !isSplit};
  SwizzledTile panel = {shape.columns, roundBytes};
  Pointer memory = shared(builder.getI8Type(), SwizzledTile::alignment);
  Ring boxes = {memory + layout.boxes +
                    warp * (shape.stages * box.panelBytes()),
                shape.stages, box.panelBytes()};
  Ring arrivals = {(memory + layout.barriers).as(i64Type()) +
                       warp * shape.stages,
                   shape.stages, 1};
  /// The boxes that the warp has taken.
  Var taken = variable(i32(0));
};

} // namespace

extern const Family<ProductSpec> sddmmWgmma = familyOf<WgmmaKernel>();

} // namespace mlir::sparse_gpu
