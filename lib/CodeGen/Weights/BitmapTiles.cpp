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
      add(width, width < 128 ? 2 : 1, isHopper);
    // Any GPU has room for this one, however full the pieces are.
    add(16, 1, isHopper);
    if (true) {
      add(16, 2, false);
      add(16, 1, false);
      add(128, 2, isHopper);
      add(64, 1, isHopper);
    }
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
    awaitOperands();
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
    Var slot = variable(i32(0)), last = variable(ahead);
    loop(0, steps, 1, [&](Val step) {
      for (int stages = 2; stages <= Shape::mostStages; ++stages)
        when(equal(in.stages, stages), [&] { awaitCopies(stages - 2); });
      if (shape.onWgmma)
        hopper.publishStores();
      barrier();
      when(step + ahead < steps, [&] { fill(step + ahead, last); });
      commitCopies();
      multiply(slot, shuffle(length, step, warpSize) > 0, sums);
      last.set(slot);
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
  Pointer findPieceIn(Val slot) {
    return findDense(in.stages) +
           (slot * (shape.threads / warpSize) + warp) * in.pieceBytes;
  }

  /// The registers of two fragments, from 16 bits of `mask`. `next` is the
  /// address of their first element, and moves past their last.
  ///
  /// A register's lower half is at the start of its elements, and the upper at
  /// their end. So one addition serves both.
  Vals expand(Val mask, int firstBit, Var next) {
    Val counts = mask - (mask >> 1 & 0x55555555);
    Vals words;
    for (int byte = firstBit / 8; byte < firstBit / 8 + 2; ++byte) {
      Vals starts = {next};
      for (int pair = 0; pair < 4; ++pair)
        starts.push_back(Assembly(*this, i32Type())
                             .write("dp4a.u32.u32 {0}, {1}, {2}, {3};",
                                    counts >> 2 * pair & 0x03030303,
                                    size_t(2) << 8 * byte, starts.back())
                             .emit(/*hasEffects=*/false)[0]);
      next.set(starts.back());
      // The test of a bit that is not set also clears its element.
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
      words.append(assembly.write("}").emit());
    }
    return words;
  }

  void multiply(Val slot, Val hasPiece, ArrayRef<Var> sums) {
    Pointer piece = findPieceIn(slot);
    Vals masks =
        loadIf(hasPiece, piece.as(i32Type()) + own * 2, 2, Access::Plain);
    Val mine = countBits(masks[0]) + countBits(masks[1]), upToHere = mine;
    for (int apart = 1; apart < warpSize; apart *= 2) {
      Val more = shuffle(upToHere, own - apart, warpSize);
      upToHere = upToHere + select(own >= apart, more, 0);
    }
    Var next = variable(fold<LLVM::PtrToIntOp>(i32Type(), piece) +
                        Bitmap::maskBytes + (upToHere - mine) * 2);
    // It calls `use` for two fragments at a time, which the tensor cores take
    // while the lanes expand the next.
    auto forEachPair = [&](function_ref<void(int deep, ArrayRef<Val>)> use) {
      for (int deep = 0; deep < Bitmap::cols; deep += 2 * square)
        use(deep, expand(masks[deep / 64], deep / 2 % 32, next));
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
    Val firstWord = row % 8 * 8;
    auto addPiece = [&](Val which) {
      Val begin =
          loadWord(always(), csr.offsets, row / square * across + which);
      Pointer piece = csr.values + begin.widen() * Bitmap::unit;
      Pointer values = (piece + Bitmap::maskBytes).as(spec.input);
      Var before = variable(i32(0));
      loop(0, firstWord + 8, 1, [&](Val word) {
        Var rest = variable(loadWord(always(), piece, word));
        Val count = countBits(rest);
        loop(0, select(word >= firstWord, count, 0), 1, [&](Val i) {
          Val bit = countBits((rest - 1) & (rest ^ -1));
          rest.set(rest & (rest - 1));
          Val deep = which * Bitmap::cols + word % 2 * 64 + bit / 4 * 8 +
                     word / 2 % 4 * 2 + bit % 2;
          Val isOwn = equal(bit / 2 % 2, row / 8 % 2);
          Val a = loadOneIf(isOwn, values + (before + i));
          Val b = loadOneIf(isOwn, at(csr.first, spec.input, deep, column));
          sum.set(fma(a.to(number).to(wide), b.to(number).to(wide), sum));
        });
        before.set(before + count);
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
  Val sharer = warp / Shape::bands;
  /// The pieces of a band.
  Val across = ceilDivide(csr.cols, Bitmap::cols);
};

} // namespace

extern const Family<ProductSpec> bitmapTiles = familyOf<BitmapKernel>();

} // namespace mlir::sparse_gpu
