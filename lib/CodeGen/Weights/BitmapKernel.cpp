//===- BitmapKernel.cpp - Unstructured weights on tensor cores ------------===//

#include "BitmapKernel.h"

#include "CodeGen/Builder/Assembly.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using weights::square;

void BitmapKernel::findStorage() {
  Val flag = loadOffset(always(), i32(1), ceilDivide(csr.cols, Bitmap::cols));
  hasPairs = notEqual(uniform(flag), 0);
}

/// Where a lane's elements start, from its anchor and its count of them in the
/// same unit. Each may also be four bytes.
Val BitmapKernel::findStart(Val anchor, Val count) {
  Val before = (own >> 1 & 1) - 1;
  return anchor + count * before + shuffleXor(count, 1) * (before + (own & 1));
}
/// `sum` plus the dot product of two words' parts.
Val BitmapKernel::addParts(StringRef instruction, Val parts, size_t bytes,
                           Val sum) {
  return Assembly(*this, i32Type())
      .write("{1}.u32.u32 {0}, {2}, {3}, {4};", instruction, parts, bytes, sum)
      .emit(/*hasEffects=*/false)[0];
}
Val BitmapKernel::getAddress(Pointer piece) {
  return fold<LLVM::PtrToIntOp>(i32Type(), piece);
}

BitmapKernel::FragmentReader BitmapKernel::readPairs(Pointer piece,
                                                     Val hasPiece) {
  Val mask = loadOneIf(hasPiece, piece.as(i32Type()) + own, Access::Plain);
  Val anchor = loadOneIf(
      always(),
      (piece + Bitmap::pairMaskBytes).as(builder.getI16Type()) + own / 4,
      Access::Plain);
  Val next = findStart(getAddress(piece) + anchor.widen(), countBits(mask) * 4);
  return [this, mask, next](int fragment) mutable {
    Vals words;
    for (int bit = 4 * fragment; bit < 4 * fragment + 4; ++bit) {
      // The test of a bit that is not set also clears its register. Each
      // address gets a new register, since a write to the last would wait for
      // its load. `dp4a` can scale only the lowest three bits of a byte to 4.
      int low = bit % 8 % 3, shift = bit % 8 - low;
      Vals both =
          Assembly(*this, {i32Type(), i32Type()})
              .write(
                  "{{ .reg .pred p; .reg .b32 t, u; and.b32 t, {1}, {2}; "
                  "setp.ne.b32 p, t, 0; dp4a.u32.u32 u, t, {3}, {4}; "
                  "@p ld.shared.b32 t, [{4}]; mov.b32 $0, t; mov.b32 $1, u; }",
                  mask >> shift, size_t(1) << (bit - shift),
                  size_t(4) >> low << bit / 8 * 8, next)
              .emit();
      words.push_back(both[0]);
      next = both[1];
    }
    return words;
  };
}

/// A register's lower half is at the start of its elements, and the upper at
/// their end. So one addition serves both.
SmallVector<Val> BitmapKernel::expandTurn(Val mask, Val inPairs, int byte,
                                          Val start) {
  Vals starts = {start};
  for (int pair = 0; pair < 4; ++pair)
    starts.push_back(addParts("dp4a", inPairs >> 2 * pair & 0x03030303,
                              size_t(2) << 8 * byte, starts.back()));
  Assembly assembly(*this, SmallVector<Type>(4, i32Type()));
  std::string bits = assembly.name(mask);
  assembly.write("{{ .reg .pred p<8>; .reg .b32 t<8>;\n");
  for (int bit = 0; bit < 8; ++bit)
    assembly.write("and.b32 t{1}, {2}, {3}; setp.ne.b32 p{1}, t{1}, 0;\n", bit,
                   bits, size_t(1) << (8 * byte + bit));
  for (int pair = 0; pair < 4; ++pair)
    assembly.write("@p{1} ld.shared.u16 t{1}, [{3}]; "
                   "@p{2} ld.shared.u16 t{2}, [{4}+-2];\n",
                   2 * pair, 2 * pair + 1, starts[pair], starts[pair + 1]);
  for (int pair = 0; pair < 4; ++pair)
    assembly.write("mad.lo.u32 ${1}, t{3}, 65536, t{2};\n", pair, 2 * pair,
                   2 * pair + 1);
  return assembly.write("}").emit();
}

/// A fragment is a turn. One word has the counts of four.
BitmapKernel::FragmentReader BitmapKernel::readSingles(Pointer piece,
                                                       Val hasPiece) {
  Vals masks =
      loadIf(hasPiece, piece.as(i32Type()) + own * 2, 2, Access::Plain);
  Vals starts = loadIf(always(), (piece + Bitmap::maskBytes).as(i32Type()), 4,
                       Access::Plain);
  Vals anchors =
      loadIf(always(), (piece + Bitmap::anchorsAt).as(i32Type()) + own / 4 * 2,
             2, Access::Plain);
  Vals inPairs, before;
  for (auto [mask, anchor] : llvm::zip_equal(masks, anchors)) {
    Val twos = mask - (mask >> 1 & 0x55555555);
    Val fours = (twos & 0x33333333) + (twos >> 2 & 0x33333333);
    inPairs.push_back(twos);
    before.push_back(findStart(anchor, (fours + (fours >> 4)) & 0x0F0F0F0F));
  }
  return [=, address = getAddress(piece)](int turn) {
    Val start = addParts("dp2a.lo", starts[turn / 2],
                         size_t(1) << 8 * (turn % 2), address);
    start =
        addParts("dp4a", before[turn / 4], size_t(2) << 8 * (turn % 4), start);
    return expandTurn(masks[turn / 4], inPairs[turn / 4], turn % 4, start);
  };
}

BitmapKernel::Reader BitmapKernel::startReading(Pointer piece, Val exists,
                                                bool inPairs) {
  FragmentReader read =
      inPairs ? readPairs(piece, exists) : readSingles(piece, exists);
  return [read, next = 0](int fragments) mutable {
    Vals words;
    for (int i = 0; i < fragments; ++i)
      words.append(read(next++));
    return words;
  };
}

/// One sum, from its row's entries alone. Four lanes' masks have those.
Val BitmapKernel::addEntries(Val row, Val column) {
  Type wide = builder.getF64Type();
  Var sum = variable(constant(wide, 0));
  Val firstLane = row % 8 * 4, width = select(hasPairs, i32(2), 1);
  auto addPiece = [&](Val which) {
    Val begin = loadOffset(always(), row / square, which);
    Pointer piece = csr.values + begin.widen() * Bitmap::unit;
    Pointer values = (piece + select(hasPairs, i32(Bitmap::pairHeadBytes),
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
  loop(0, ceilDivide(csr.cols, Bitmap::cols), 1,
       [&](Val which) { when(equal(sum, sum), [&] { addPiece(which); }); });
  return sum.get().to(number);
}

void BitmapKernel::storeSums(const Cut &cut, const weights::BitmapShape &tile,
                             ArrayRef<Var> sums, Val peers) {
  recompute = [&](Val row, Val column) { return addEntries(row, column); };
  Target target = getTarget(cut.result, firstBand(cut) * square, blockColumn());
  target.size.row = minimum(target.size.row, cut.bands * square);
  storeTile(target, tile, {tile.bands(), 1}, sums,
            Parts{cut.parts, peers, cut.split});
}
