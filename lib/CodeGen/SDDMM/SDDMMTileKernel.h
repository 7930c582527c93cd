//===- SDDMMTileKernel.h - What sddmm's dense tiles share -------*- C++ -*-===//

#pragma once

#include "CodeGen/Csr/TileStrips.h"
#include "CodeGen/Tiles/Layouts.h"
#include "SDDMMKernel.h"

namespace mlir::sparse_gpu {

/// A kernel that computes whole tiles on tensor cores, and keeps their entries.
class SDDMMTileKernel : public SDDMMKernel {
protected:
  using SDDMMKernel::SDDMMKernel;

  /// Leaves a warp's sums in shared memory, in rows that are `pitch` apart.
  void spread(ArrayRef<Var> sums, Fragment fragment, Pointer to, int pitch) {
    auto [row, pair] = Fragment::pairOf(thread % warpSize);
    Pointer first = to + (row * pitch + pair * 2);
    for (int i = 0; i < fragment.size(); i += 2) {
      auto [down, across] = fragment.offsetOf(i);
      store(first + (down * pitch + across),
            makeVector({sums[i], sums[i + 1]}));
    }
  }

  /// Four warps share a tile's strips. These are the warp's own: the first, and
  /// how many of the tile's start there.
  struct Share {
    Val first, left;
  };
  static constexpr int sharers = 4;
  Share shareOf(Val firstStrip, Val count) {
    Val own = thread / warpSize % sharers;
    return {firstStrip + own, count - own};
  }
  void loadStrips(TileStrips &strips, Share share) {
    for (int s = 0; s < strips.count; ++s)
      strips.load(s, s * sharers < share.left, share.first + s * sharers);
  }

  /// Stores a tile's entries from there. The first of the strips are loaded.
  void sample(TileStrips &strips, Share share, Pointer sums, int pitch,
              Val firstRow, Val firstColumn) {
    int batch = strips.count * sharers;
    loop(0, share.left, batch, [&](Val done) {
      SmallVector<Val> positions = read(strips.positions), places;
      for (size_t e = 0; e < positions.size(); ++e)
        places.push_back(strips.placeOf(strips.pairs, static_cast<int>(e)));
      Share rest = {share.first + done + batch, share.left - done - batch};
      when(rest.left > 0, [&] { loadStrips(strips, rest); });
      Sums found;
      for (Val place : places)
        found.push_back(variable(loadOneIf(TileStrips::exists(place),
                                           TileStrips::locate(sums, place),
                                           Access::Plain)));
      auto forEachEntry = [&](function_ref<void(size_t, Val, Val, Val)> body) {
        for (auto [e, place] : llvm::enumerate(places))
          body(e, TileStrips::exists(place), firstRow + place / 4 / pitch,
               firstColumn + place / 4 % pitch);
      };
      // The tail of an Inf is a NaN.
      if (spec.input.isF32()) {
        Val probe = zero();
        for (Var sum : found)
          probe = fma(sum, zero(), probe);
        when(notEqual(probe, 0), [&] {
          forEachEntry([&](size_t e, Val exists, Val row, Val column) {
            when(exists, [&] { found[e].set(multiplyPlainly(row, column)); });
          });
        });
      }
      forEachEntry([&](size_t e, Val exists, Val row, Val column) {
        storeEntry(exists, positions[e], row, column, found[e]);
      });
    });
  }

private:
  Val multiplyPlainly(Val row, Val column) {
    Var sum = variable(zero());
    loop(0, csr.n, 1, [&](Val k) {
      Val left = loadOneIf(always(), at(csr.first, spec.input, row, k));
      accumulate(sum, left,
                 loadOneIf(always(), at(csr.second, spec.input, column, k)));
    });
    return sum;
  }
};

} // namespace mlir::sparse_gpu
