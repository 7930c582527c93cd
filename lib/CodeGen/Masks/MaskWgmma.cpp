//===- MaskWgmma.cpp - A mask's tiles by wgmma and TMA --------------------===//
//
// No warp is set aside for the copies, since it would cost the others a third
// of their registers. The first refills a slot some time after it has used it.
// So the groups need not keep pace, and one multiplies during the other's
// softmax.
//
//===----------------------------------------------------------------------===//

#include "TilePasses.h"

namespace mlir::sparse_gpu {
namespace {

class WgmmaKernel final : public FamilyKernel<masks::Wgmma, TileKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    if (spec.chip != Chip::SM90a)
      return {};
    return asShapes<Shape>(chooseShapes(spec, /*isHopper=*/true));
  }

private:
  void inOneLane(Val condition, Body body) {
    when(condition & equal(warp, 0), [&] { when(hopper.elect(), body); });
  }

  /// Copies the first `count` operands of a side, from one row on.
  void copyTiles(const MaskCode &code, bool isOwned, int count, Val row,
                 Pointer to, Pointer barrier) {
    bool areKeys = isOwned == code.ownsKeys;
    std::array<Val, 2> maps = {areKeys ? in.ofKeys : in.ofQueries,
                               areKeys ? in.ofValues : in.ofOutGrad};
    for (int operand = 0; operand < count; ++operand)
      for (int panel = 0; panel < layout.panelsOf(operand); ++panel)
        hopper.copyBox(
            to + (layout.startOf(operand) + panel * layout.tile.panelBytes()),
            maps[operand],
            {i32(int64_t(panel) * TileLayout::panelColumns), row,
             areKeys ? code.keyHead : code.head, code.member},
            barrier, /*toPair=*/false);
  }

  void copyOwned(const MaskCode &code) override {
    inOneLane(always(), [&] {
      for (int slot = 0; slot < shape.stages; ++slot)
        barriers.initialize(i32(slot), i32(1), i32(shape.threads()));
      hopper.initialize(ownedBarrier, i32(1));
      hopper.publishBarriers();
      hopper.expect(ownedBarrier, i32(layout.stages));
      for (int group = 0; group < shape.groups; ++group)
        copyTiles(code, true, layout.numOwned, start + group * masks::side,
                  memory + group * layout.ownedBytes, ownedBarrier);
    });
    barrier();
  }

  /// `step` counts those of all heads.
  void fill(const MaskCode &code, Val step, Val tile) {
    Pointer full = barriers.full.at(step);
    Val row = tile * masks::side;
    barriers.awaitFree(step);
    hopper.expect(full, i32(layout.stageBytes +
                            (code.ownsKeys ? TileLayout::summaryBytes : 0)));
    copyTiles(code, false, 2, row, stages.at(step), full);
    if (code.ownsKeys)
      hopper.copyBulk(summaries.at(step), in.summaries + code.number(row) * 8,
                      TileLayout::summaryBytes, full, Val(), /*toPair=*/false);
  }

  void forEachStep(const MaskCode &code,
                   function_ref<void(Val, Val)> body) override {
    Pointer steps = code.findSteps(start);
    Val count = uniform(load(steps)[0]), before = done;
    int lag = shape.stages > 2 && shape.groups > 1, ahead = shape.stages - lag;
    inOneLane(always(), [&] {
      loop(0, minimum(count, ahead), 1, [&](Val number) {
        fill(code, before + number, load(steps + number + 1)[0]);
      });
    });
    hopper.await(ownedBarrier, i32(0));
    walk(steps, count, ahead, [&](Val number, Val step, Val laterTile) {
      barriers.await(barriers.full, before + number);
      body(step, stages.slotOf(before + number));
      hopper.arrive(barriers.free.at(before + number));
      inOneLane(number + ahead < count,
                [&] { fill(code, before + number + ahead, laterTile); });
    });
    done.set(before + count);
  }
  void drain() override {}

  /// A tile's descriptors, which differ in their lower half alone.
  struct Descriptors {
    Val at(int row, int byte) const {
      Val low = TileLayout::tile.seek(first, row, byte);
      return low.emitter->makeVector({low, high})
          .bitcast(low.emitter->i64Type());
    }
    Val first, high;
  };
  /// The shuffle keeps them in uniform registers, and within the loop.
  Descriptors describe(Pointer tile, bool depthAlongRows) {
    uint64_t fields = layout.tile.describe(depthAlongRows);
    return {uniform(hopper.describe(tile, fields).to(i32Type())),
            i32(static_cast<int64_t>(fields >> 32))};
  }

  void multiply(ArrayRef<Scoring> products) override {
    SmallVector<std::array<Descriptors, 2>> tiles;
    for (const Scoring &it : products)
      tiles.push_back({describe(it.left, true), describe(it.right, true)});
    hopper.multiplyAll([&] {
      for (auto [it, tile] : llvm::zip_equal(products, tiles))
        for (int byte = 0; byte < 2 * it.width; byte += 32)
          hopper.multiplyDense(spec.element, tile[0].at(0, byte),
                               tile[1].at(0, byte), it.sums,
                               /*adds=*/byte > 0);
    });
    for (const Scoring &it : products)
      hopper.pin(it.sums);
  }

  void multiply(ArrayRef<Summing> products) override {
    SmallVector<std::pair<Vals, Descriptors>> factors;
    for (const Summing &it : products) {
      factors.push_back({hopper.pin(it.left), describe(it.right, false)});
      hopper.pin(it.sums);
    }
    hopper.multiplyAll([&] {
      for (auto [it, factor] : llvm::zip_equal(products, factors))
        for (int row = 0; row < static_cast<int>(4 * it.left.size()); row += 16)
          hopper.multiplyDense(spec.element,
                               ArrayRef(factor.first).slice(row / 4, 4),
                               factor.second.at(row, 0), it.sums,
                               /*adds=*/true, /*transposesA=*/false,
                               /*transposesB=*/true);
    });
    for (const Summing &it : products)
      hopper.pin(it.sums);
  }

  Hopper hopper{*this};
  RingBarriers barriers{*this, memory + layout.barriers, shape.stages};
  Pointer ownedBarrier = barriers.free.end();
  /// The steps of the earlier heads.
  Var done = variable(i32(0));
};

} // namespace

extern const Family<MaskSpec> maskWgmma = familyOf<WgmmaKernel>();

} // namespace mlir::sparse_gpu
