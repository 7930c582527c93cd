//===- BitmapTiles.cpp - Unstructured weights on tensor cores -------------===//
//
// A warp copies its pieces as they are, and expands them from shared memory
// straight into the registers of its fragments.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Builder/Hopper.h"
#include "WeightKernel.h"

namespace mlir::sparse_gpu {
namespace {
using weights::Bitmap;
using weights::square;

class BitmapKernel : public FamilyKernel<weights::BitmapTiles, WeightKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    if (!spec.hasBitmaps)
      return shapes;
    auto add = [&](int width, int sharers, bool onWgmma) {
      Shape it = {{asOneGroup(spec, Shape::bands * sharers * warpSize, width)}};
      it.height = Shape::bands * square;
      it.depth = sharers * Bitmap::cols;
      it.sharers = sharers;
      it.onWgmma = onWgmma;
      it.sharedBytes = countResultBytes(it);
      for (bool byColumns : {false, true}) {
        it.firstByColumns = byColumns;
        shapes.push_back(it);
      }
    };
    bool isHopper = spec.chip == sgpu::Chip::SM90a;
    for (int width : listWidths(spec, {16, 32, 64, 128}))
      add(width, isHopper || width < 128 ? 2 : 1, isHopper);
    // Any GPU has room for this one, however full the pieces are.
    add(16, 1, isHopper);
    if (isHopper && (spec.n < 0 || spec.n > 64))
      add(128, 1, isHopper);
    return shapes;
  }

  void emit() {
    recompute = [&](Val row, Val column) { return addEntries(row, column); };
    WorkItem item = {};
    item.parts = in.parts;
    item.part = block % in.parts;
    Val tile = block / in.parts, firstStep = item.part * in.steps;
    Val steps =
        minimum(in.steps, ceilDivide(csr.cols, shape.depth) - firstStep);
    Val band = tile * Shape::bands + warp % Shape::bands;
    Val piece = (firstStep + own) * shape.sharers + sharer;
    Val exists = (band * square < csr.rows) & (piece < across) & (own < steps);
    Val policy;
    if (shape.onWgmma) {
      policy = hopper.evictFirstIf(csr.n <= shape.slice());
      when(own < in.stages,
           [&] { hopper.initialize(findArrival(own), i32(1)); });
      hopper.publishStores();
      barrier();
    }
    awaitOperands();
    hasPairs =
        notEqual(uniform(loadWord(always(), csr.offsets,
                                  ceilDivide(csr.rows, square) * across + 1)),
                 0);
    Val begin = loadWord(exists, csr.offsets, band * across + piece);
    Val length =
        loadWord(exists, csr.offsets, band * across + piece + 1) - begin;

    auto fill = [&](Val step, Val slot) {
      Val deepest = (firstStep + step) * shape.depth;
      dense.copy(*this, shape.threads, findDense(slot),
                 [&](Val column, Val deep) {
                   return findPiece(csr.first, shape.firstByColumns, csr.cols,
                                    deepest + deep, blockColumn() + column);
                 });
      Val start = shuffle(begin, step, warpSize);
      Val bytes = shuffle(length, step, warpSize) * Bitmap::unit;
      Pointer from = csr.values + start.widen() * Bitmap::unit;
      if (shape.onWgmma)
        return when(hopper.elect(), [&] {
          hopper.expect(findArrival(slot), bytes);
          when(bytes > 0, [&] {
            hopper.copyBulk(findPieceIn(slot), from, bytes, findArrival(slot),
                            policy, /*toPair=*/false);
          });
        });
      loop(own * 16, bytes, 16 * warpSize, [&](Val at) {
        copyAsync(findPieceIn(slot) + at, from + at, 16, i32(16));
      });
    };
    Val ahead = in.stages - 1;
    loop(0, ahead, 1, [&](Val step) {
      when(step < steps, [&] { fill(step, step); });
      commitCopies();
    });
    Sums sums = variables(shape.slice() / 2, zero());
    Var slot = variable(i32(0)), phase = variable(i32(0)),
        last = variable(ahead);
    loop(0, steps, 1, [&](Val step) {
      for (int stages = 2; stages <= Shape::mostStages; ++stages)
        when(equal(in.stages, stages), [&] { awaitCopies(stages - 2); });
      if (shape.onWgmma)
        hopper.publishStores();
      barrier();
      when(step + ahead < steps, [&] { fill(step + ahead, last); });
      commitCopies();
      if (shape.onWgmma)
        hopper.await(findArrival(slot), phase);
      Val hasPiece = shuffle(length, step, warpSize) > 0;
      Pointer stored = findPieceIn(slot);
      when(
          hasPairs, [&] { multiply(slot, readPairs(stored, hasPiece), sums); },
          [&] { multiply(slot, readSingles(stored, hasPiece), sums); });
      last.set(slot);
      phase.set(select(equal(slot, ahead), 1 - phase, phase));
      slot.set(select(equal(slot, ahead), 0, slot + 1));
    });
    awaitCopies(0);
    when(joinBlocks(in.split, item, sums), [&] {
      storeTile(getTarget(in.result, tile * shape.height, blockColumn()), shape,
                {Shape::bands, 1}, sums);
    });
  }

private:
  Pointer findDense(Val slot) { return memory + slot * dense.bytes(); }
  /// The barrier that tells the warp of its piece.
  Pointer findArrival(Val slot) {
    return (memory + in.arrivals).as(i64Type()) +
           (warp * Shape::mostStages + slot);
  }
  Pointer findPieceIn(Val slot) {
    return findDense(in.stages) +
           (slot * (shape.threads / warpSize) + warp) * in.pieceBytes;
  }

  /// Gives the four registers of each fragment of a piece, in their order.
  using Reader = std::function<Vals(int fragment)>;

  /// The sum of the lanes before this one.
  Val addBefore(Val mine) {
    Val sum = mine;
    for (size_t apart = 1; apart < warpSize; apart *= 2)
      sum = Assembly(*this, i32Type())
                .write("{{ .reg .pred p; .reg .b32 t; "
                       "shfl.sync.up.b32 t|p, {0}, {1}, 0, -1; "
                       "@p add.u32 {0}, {0}, t; }",
                       apart)
                .tie(0, sum)
                .emit()[0];
    return sum - mine;
  }
  /// `sum` plus the dot product of two words' parts.
  Val addParts(StringRef instruction, Val parts, size_t bytes, Val sum) {
    return Assembly(*this, i32Type())
        .write("{1}.u32.u32 {0}, {2}, {3}, {4};", instruction, parts, bytes,
               sum)
        .emit(/*hasEffects=*/false)[0];
  }
  Val getAddress(Pointer piece) {
    return fold<LLVM::PtrToIntOp>(i32Type(), piece);
  }

  Reader readPairs(Pointer piece, Val hasPiece) {
    Val mask = loadOneIf(hasPiece, piece.as(i32Type()) + own, Access::Plain);
    Val next = getAddress(piece) + Bitmap::pairMaskBytes +
               addBefore(countBits(mask)) * 4;
    return [this, mask, next](int fragment) mutable {
      Vals words;
      for (int bit = 4 * fragment; bit < 4 * fragment + 4; ++bit) {
        // The test of a bit that is not set also clears its register.
        Vals both =
            Assembly(*this, {i32Type(), i32Type()})
                .write("{{ .reg .pred p; .reg .b32 t; and.b32 t, {1}, {2}; "
                       "setp.ne.b32 p, t, 0; @p ld.shared.b32 t, [$1]; "
                       "@p add.u32 $1, $1, 4; mov.b32 $0, t; }",
                       mask, size_t(1) << bit)
                .tie(1, next)
                .emit();
        words.push_back(both[0]);
        next = both[1];
      }
      return words;
    };
  }

  /// A register's lower half is at the start of its elements, and the upper at
  /// their end. So one addition serves both.
  Vals expandTurn(Val mask, Val inPairs, int byte, Val start) {
    Vals starts = {start};
    for (int pair = 0; pair < 4; ++pair)
      starts.push_back(addParts("dp4a", inPairs >> 2 * pair & 0x03030303,
                                size_t(2) << 8 * byte, starts.back()));
    Assembly assembly(*this, SmallVector<Type>(4, i32Type()));
    std::string bits = assembly.name(mask);
    assembly.write("{{ .reg .pred p<8>; .reg .b32 t<8>;\n");
    for (int bit = 0; bit < 8; ++bit)
      assembly.write("and.b32 t{1}, {2}, {3}; setp.ne.b32 p{1}, t{1}, 0;\n",
                     bit, bits, size_t(1) << (8 * byte + bit));
    for (int pair = 0; pair < 4; ++pair)
      assembly.write("@p{1} ld.shared.u16 t{1}, [{3}]; "
                     "@p{2} ld.shared.u16 t{2}, [{4}+-2];\n",
                     2 * pair, 2 * pair + 1, starts[pair], starts[pair + 1]);
    for (int pair = 0; pair < 4; ++pair)
      assembly.write("mad.lo.u32 ${1}, t{3}, 65536, t{2};\n", pair, 2 * pair,
                     2 * pair + 1);
    return assembly.write("}").emit();
  }

  /// A fragment is a turn. The lanes add up the counts of four in one word.
  Reader readSingles(Pointer piece, Val hasPiece) {
    Vals masks =
        loadIf(hasPiece, piece.as(i32Type()) + own * 2, 2, Access::Plain);
    Vals starts = loadIf(always(), (piece + Bitmap::maskBytes).as(i32Type()), 4,
                         Access::Plain);
    Vals inPairs, before;
    for (Val mask : masks) {
      Val twos = mask - (mask >> 1 & 0x55555555);
      Val fours = (twos & 0x33333333) + (twos >> 2 & 0x33333333);
      inPairs.push_back(twos);
      before.push_back(addBefore((fours + (fours >> 4)) & 0x0F0F0F0F));
    }
    return [=, address = getAddress(piece)](int turn) {
      Val start = addParts("dp2a.lo", starts[turn / 2],
                           size_t(1) << 8 * (turn % 2), address);
      start = addParts("dp4a", before[turn / 4], size_t(2) << 8 * (turn % 4),
                       start);
      return expandTurn(masks[turn / 4], inPairs[turn / 4], turn % 4, start);
    };
  }

  void multiply(Val slot, const Reader &expand, ArrayRef<Var> sums) {
    // It calls `use` for two fragments at a time, which the tensor cores take
    // while the lanes expand the next.
    auto forEachPair = [&](function_ref<void(int deep, ArrayRef<Val>)> use) {
      for (int deep = 0; deep < Bitmap::cols; deep += 2 * square) {
        Vals both = expand(deep / square);
        both.append(expand(deep / square + 1));
        use(deep, both);
      }
    };
    Val firstDeep = sharer * Bitmap::cols;
    if (!shape.onWgmma)
      return forEachPair([&](int deep, ArrayRef<Val> pair) {
        for (int second : {0, 1})
          for (int column = 0; column < shape.slice(); column += square) {
            Vals both = dense.load(*this, findDense(slot), {i32(0), firstDeep},
                                   {column, deep + second * square}, true);
            for (size_t half : {0, 1})
              multiplyDense(spec.input, pair.slice(size_t(4) * second, 4),
                            ArrayRef(both).slice(2 * half, 2),
                            sums.slice(column / 2 + 4 * half, 4));
          }
      });

    SwizzledTile tile = dense.tile();
    Val start = hopper.describe(
        findDense(slot) + (dense.alongDepth ? tile.startOf(0, firstDeep * 2)
                                            : tile.startOf(firstDeep, 0)),
        tile.describe(dense.alongDepth));
    hopper.pin(sums);
    hopper.multiplyAll([&] {
      forEachPair([&](int deep, ArrayRef<Val> pair) {
        hopper.fence();
        for (int second : {0, 1}) {
          int at = deep + second * square;
          hopper.multiplyDense(spec.input, pair.slice(size_t(4) * second, 4),
                               dense.alongDepth ? tile.seek(start, 0, 2 * at)
                                                : tile.seek(start, at, 0),
                               sums, /*adds=*/true, /*transposesA=*/false,
                               /*transposesB=*/!dense.alongDepth);
        }
      });
    });
    hopper.pin(sums);
  }

  /// One sum, from its row's entries alone. Four lanes' masks have those.
  Val addEntries(Val row, Val column) {
    Type wide = builder.getF64Type();
    Var sum = variable(constant(wide, 0));
    Val firstLane = row % 8 * 4, width = select(hasPairs, i32(2), 1);
    auto addPiece = [&](Val which) {
      Val begin =
          loadWord(always(), csr.offsets, row / square * across + which);
      Pointer piece = csr.values + begin.widen() * Bitmap::unit;
      Pointer values = (piece + select(hasPairs, i32(Bitmap::pairMaskBytes),
                                       Bitmap::headBytes))
                           .as(spec.input);
      Var next = variable(i32(0));
      // The masks' bytes, in the order of their elements.
      loop(0, Bitmap::maskBytes / width, 1, [&](Val place) {
        Val lane = select(hasPairs, place / 4, place % warpSize);
        Val byte = select(hasPairs, place % 4, place / warpSize);
        Val bits = loadOneIf(always(), piece + (lane * 8 / width + byte))
                       .widen()
                       .widen();
        Val first = next;
        next.set(first + countBits(bits) * width);
        when(equal(lane / 4 * 4, firstLane), [&] {
          loop(0, width * 8, 1, [&](Val i) {
            Val bit = i / width, element = byte * 8 * width + i;
            Val deep = which * Bitmap::cols + element / 4 * 8 + lane % 4 * 2 +
                       element % 2;
            Val a = loadOneIf(
                notEqual(bits >> bit & 1, 0) &
                    equal(element / 2 % 2, row / 8 % 2),
                values + (first + countBits(bits & ((1 << bit) - 1)) * width +
                          i % width));
            Val b = loadOneIf(notEqual(a.bitcast(builder.getI16Type()), 0),
                              at(csr.first, spec.input, deep, column));
            sum.set(fma(a.to(number).to(wide), b.to(number).to(wide), sum));
          });
        });
      });
    };
    loop(0, across, 1,
         [&](Val which) { when(equal(sum, sum), [&] { addPiece(which); }); });
    return sum.get().to(number);
  }

  Hopper hopper{*this};
  Factor dense = {shape.slice(), shape.depth, shape.firstByColumns != 0};
  Pointer memory = shared(builder.getI8Type(), SwizzledTile::alignment);
  Val own = thread % warpSize, warp = uniform(thread / warpSize);
  Val sharer = warp / Shape::bands, hasPairs;
  /// The pieces of a band.
  Val across = ceilDivide(csr.cols, Bitmap::cols);
};

} // namespace

extern const Family<ProductSpec> bitmapTiles = familyOf<BitmapKernel>();

} // namespace mlir::sparse_gpu
