//===- BitmapWgmma.cpp - Unstructured weights by wgmma --------------------===//
//
// One warp fills a ring of stages: a step's pieces by one bulk copy, and its
// rows of the dense operand by TMA. The sharers, of a warp for each band, take
// the steps in turn. No barrier stops the whole block, so one sharer's loads
// from shared memory fill the other's waits.
//
//===----------------------------------------------------------------------===//

#include "BitmapKernel.h"
#include "CodeGen/Tiles/Ring.h"

namespace mlir::sparse_gpu {
namespace {
using weights::square;

class WgmmaKernel : public FamilyKernel<weights::BitmapWgmma, BitmapKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    if (!spec.hasBitmaps || spec.chip != sgpu::Chip::SM90a)
      return shapes;
    for (int width : listWidths(spec, {16, 32, 64, 128, 256})) {
      // The widest has registers for one sharer, and room for only two whole
      // steps.
      width < 256 ? addShape(shapes, spec, 8, width, 2, Bitmap::cols)
                  : addShape(shapes, spec, 8, width, 1, Bitmap::cols / 2);
      // With these, few rows fill the GPU with fewer parts.
      if (width <= 64)
        addShape(shapes, spec, 4, width, 4, Bitmap::cols);
    }
    for (Shape &shape : shapes)
      shape.threads += shape.borrowsRegisters() ? groupThreads : warpSize;
    return shapes;
  }

  void emit() {
    when(thread < cut.stages, [&] {
      barriers.initialize(thread, i32(1),
                          i32(int64_t(shape.bands()) * warpSize));
    });
    int copier = shape.lanes / warpSize;
    when(equal(warp, copier), [&] { prefetchOperands(); });
    hopper.publishStores();
    barrier();
    awaitOperands();
    // Together, these use up the multiprocessor's registers.
    int copying = 32, multiplying = shape.isWidest() ? 232 : 112;
    when(
        warp >= copier,
        [&] {
          if (shape.borrowsRegisters())
            hopper.lowerRegisters(copying);
          when(equal(warp, copier), [&] { fillRing(); });
          standBy(in.peers);
        },
        [&] {
          if (shape.borrowsRegisters())
            hopper.raiseRegisters(multiplying);
          findStorage();
          Sums sums = variables(shape.slice() / 2, zero());
          forStorage([&](bool inPairs) { multiplySteps(inPairs, sums); });
          storeSums(cut, shape, sums, in.peers);
        });
  }

private:
  /// A warp's place in the ring of stages, and in that of the steps' pieces.
  struct Cursor {
    Val first;
    int stride;
    Var slot, parity, pieceSlot;
  };
  Cursor start(Val first, int stride, int parity) {
    return {first, stride, variable(first), variable(i32(parity)),
            variable(first)};
  }
  Val moveOn(const Cursor &at, Val slot, Val slots) {
    return select(slot + at.stride < slots, slot + at.stride, at.first);
  }
  /// Calls `body(number)` for each stage of a step, once its barrier is
  /// through.
  void forEachStage(const Cursor &at, const Ring &ready,
                    function_ref<void(int)> body) {
    for (int number = 0; number < shape.stagesPerStep(); ++number) {
      hopper.await(ready.inSlot(at.slot.get()), at.parity);
      body(number);
      at.slot.set(moveOn(at, at.slot, cut.stages));
      at.parity.set(at.parity ^ equal(at.slot, at.first).to(i32Type()));
    }
    at.pieceSlot.set(
        shape.stagesPerStep() == 1
            ? at.slot
            : moveOn(at, at.pieceSlot, shape.countPieceSlots<Val>(cut.stages)));
  }
  Pointer findDense(const Cursor &at) {
    return memory + at.slot * dense.bytes();
  }
  Pointer findPieces(const Cursor &at) {
    return memory + (cut.stages * dense.bytes() +
                     at.pieceSlot * (cut.bands * cut.pieceBytes));
  }

  /// Calls `body(step, start, bytes)` for the cursor's steps, with the start in
  /// units of the pieces of the block's first so many `bands`, and their bytes.
  /// The lanes load those for 32 steps, while the last 32 run.
  void forEachStep(const Cursor &at, Val bands,
                   function_ref<void(Val, Val, Val)> body) {
    Val first = block % cut.parts * cut.steps;
    Val end = minimum(first + cut.steps, ceilDivide(csr.cols, Bitmap::cols));
    Var begins = variable(i32(0)), ends = variable(i32(0));
    // Short rows of the dense operand are many requests for few cache lines. So
    // the blocks then start at different steps.
    bool staggers = !dense.alongDepth && shape.slice() <= 32;
    Val count = end - first, ahead = block / cut.parts % maximum(count, 1);
    auto turn = [&](Val step) {
      return staggers ? step + select(step + ahead < end, ahead, ahead - count)
                      : step;
    };
    auto fetch = [&](Val from) {
      Val step = from + own * at.stride;
      begins.set(loadOffset(step < end, firstBand(cut), turn(step)));
      ends.set(loadOffset(step < end, firstBand(cut) + bands, turn(step)));
    };
    int round = warpSize * at.stride;
    fetch(first + at.first);
    loop(first + at.first, end, round, [&](Val from) {
      Val starts = begins, bytes = (ends - begins) * Bitmap::unit;
      fetch(from + round);
      loop(0, minimum(ceilDivide(end - from, at.stride), warpSize), 1,
           [&](Val i) {
             Val start = shuffle(starts, i, warpSize);
             body(turn(from + i * at.stride), start,
                  shuffle(bytes, i, warpSize));
           });
    });
  }
  Val countBands() { return minimum(cut.bands, allBands() - firstBand(cut)); }

  /// The L2 cache is coherent, so this is safe even if the previous kernel is
  /// still writing the table.
  void prefetchOperands() {
    hopper.prefetchMap(in.map);
    Val step = block % cut.parts * cut.steps + own;
    when(step < ceilDivide(csr.cols, Bitmap::cols), [&] {
      prefetch(csr.offsets.as(i32Type()) + (step * allBands() + firstBand(cut)),
               2);
    });
  }

  void fillRing() {
    Val policy = hopper.evictFirstIf(csr.n <= shape.slice());
    Cursor at = start(i32(0), 1, /*parity=*/1);
    forEachStep(at, countBands(), [&](Val step, Val begin, Val bytes) {
      forEachStage(at, barriers.free, [&](int stage) {
        when(hopper.elect(), [&] {
          Pointer full = barriers.full.inSlot(at.slot.get());
          hopper.expect(full, (stage == 0 ? bytes : i32(0)) + dense.bytes());
          if (stage == 0)
            hopper.copyBulk(findPieces(at),
                            csr.values + begin.widen() * Bitmap::unit, bytes,
                            full, policy, /*toPair=*/false);
          copyDense(findDense(at), step * Bitmap::cols + stage * shape.depth,
                    full);
        });
      });
    });
  }

  void copyDense(Pointer to, Val deep, Pointer full) {
    Val along = blockColumn(), across = deep;
    if (dense.alongDepth)
      std::swap(along, across);
    SwizzledTile tile = dense.tile();
    for (int byte = 0; byte < dense.bytes() / tile.rows; byte += tile.span)
      hopper.copyBox(to + tile.startOf(0, byte), in.map,
                     {along + byte / 2, across, i32(0)}, full,
                     /*toPair=*/false);
  }

  void multiplySteps(bool inPairs, ArrayRef<Var> sums) {
    Cursor at = start(warp / shape.bands(), shape.sharers, /*parity=*/0);
    Val band = warp % shape.bands(), hasPiece = band < countBands();
    Var last = variable(i32(-1));
    auto release = [&](Val slot) { hopper.arrive(barriers.free.inSlot(slot)); };
    hopper.pin(sums);
    forEachStep(at, select(hasPiece, band, 0), [&](Val step, Val, Val before) {
      Reader expand;
      forEachStage(at, barriers.full, [&](int stage) {
        if (stage == 0)
          expand = startReading(findPieces(at) + before, hasPiece, inPairs);
        Vals words = multiplyStage(findDense(at), expand, sums);
        if (shape.isWidest())
          when(notEqual(in.expands, 0) & hasPiece, [&] {
            writeOut(words, firstBand(cut) + band,
                     step * Bitmap::cols + stage * shape.depth);
          });
        // With no other sharer, a stage is multiplied while the next expands.
        bool lags = shape.isWidest();
        hopper.awaitGroups(lags);
        if (!lags)
          return release(at.slot);
        when(last >= 0, [&] { release(last); });
        last.set(at.slot);
      });
    });
    hopper.awaitGroups(0);
    hopper.pin(sums);
  }

  /// The tensor cores take some fragments while the lanes expand the next. It
  /// gives the last ones.
  Vals multiplyStage(Pointer from, const Reader &expand, ArrayRef<Var> sums) {
    int together = shape.isWidest() ? 4 : shape.borrowsRegisters() ? 1 : 2;
    SwizzledTile tile = dense.tile();
    Val first = hopper.describe(from, tile.describe(dense.alongDepth));
    Vals words;
    for (int deep = 0; deep < shape.depth; deep += together * square) {
      // There are registers for only two rounds of fragments.
      if (deep > 0 && shape.borrowsRegisters()) {
        hopper.commitGroup();
        hopper.awaitGroups(1);
      }
      words = expand(together);
      hopper.fence();
      for (int i = 0; i < together; ++i) {
        int at = deep + i * square;
        hopper.multiplyDense(spec.input,
                             ArrayRef(words).slice(size_t(4) * i, 4),
                             dense.alongDepth ? tile.seek(first, 0, 2 * at)
                                              : tile.seek(first, at, 0),
                             sums, /*adds=*/true, /*transposesA=*/false,
                             /*transposesB=*/!dense.alongDepth);
      }
    }
    hopper.commitGroup();
    return words;
  }

  /// Neighbouring lanes trade registers, so that four write a whole sector.
  void writeOut(ArrayRef<Val> words, Val band, Val deep) {
    Val isOdd = notEqual(own % 2, 0);
    Val pitch =
        (ceilDivide(csr.cols, Bitmap::cols) * (Bitmap::cols / 2)).widen();
    Pointer corner =
        in.expanded.as(i32Type()) + ((band * square + own / 4).widen() * pitch +
                                     (deep / 2 + own % 2 * 4 + (own & 2)));
    for (size_t first = 0; first < words.size(); first += 4)
      for (size_t lower : {0, 1}) {
        Val left = words[first + lower], right = words[first + lower + 2];
        Val other = shuffleXor(select(isOdd, left, right), 1);
        storeIf(always(), corner + pitch * (8 * lower) + 2 * first,
                {select(isOdd, other, left), select(isOdd, right, other)},
                Access::Plain);
      }
  }

  Hopper hopper{*this};
  const Cut &cut = in.cut;
  Factor dense = {shape.slice(), shape.depth, shape.firstByColumns != 0};
  RingBarriers barriers{*this, memory + in.barriers, shape.mostStages()};
};

} // namespace

extern const Family<ProductSpec> bitmapWgmma = familyOf<WgmmaKernel>();

} // namespace mlir::sparse_gpu
