//===- TileStrips.h - A warp's strips of a tile's entries -------*- C++ -*-===//

#pragma once

#include "CodeGen/Builder/FamilyKernel.h"

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace mlir::sparse_gpu {

/// Holds a lane's entries of some strips; see sgpu::stripEntries.
class TileStrips {
public:
  static constexpr int perLane = sgpu::stripEntries / warpSize;

  TileStrips(KernelBuilder &k, const sgpu::TileArguments<Parameters> &tiles,
             int entries)
      : count(entries / perLane), positions(k.variables(entries, k.i32(0))),
        pairs(k.variables(entries / 2, k.i32(0))), k(k), tiles(tiles) {}

  /// Makes the list's `strip` the own strip `s`. Unless `condition`, that gets
  /// no entries.
  void load(int s, Val condition, Val strip) {
    Val own = strip * warpSize + k.threadIndex() % warpSize;
    auto fill = [&](ArrayRef<Var> all, Pointer array, int words) {
      Pointer from = array.as(k.i32Type()) + own.widen() * words;
      for (auto [i, word] : llvm::enumerate(k.loadIf(condition, from, words)))
        all[size_t(s) * words + i].set(word);
    };
    fill(positions, tiles.positions, perLane);
    fill(pairs, tiles.places, perLane / 2);
  }

  /// The place of entry `e`, from these or from earlier `pairs`.
  Val placeOf(ArrayRef<Var> from, int e) const {
    return k.permute(from[e / 2], k.i32(0), e % 2 ? 0x4432 : 0x4410);
  }
  static Val exists(Val place) { return notEqual(place, 0); }
  static Pointer locate(Pointer tile, Val place) {
    Type byte = place.emitter->builder.getI8Type();
    return (tile.as(byte) + -1 + place).as(tile.element);
  }

  int count;
  std::vector<Var> positions, pairs;

private:
  KernelBuilder &k;
  sgpu::TileArguments<Parameters> tiles;
};

} // namespace mlir::sparse_gpu
