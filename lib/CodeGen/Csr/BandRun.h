//===- BandRun.h - A block's run over bands of tiles ------------*- C++ -*-===//

#pragma once

#include "sparse-gpu/CodeGen/KernelBuilder.h"

namespace mlir::sparse_gpu {

/// An sgpu::TileRun, with its steps.
class BandRun {
public:
  /// A step's first strip, its number of strips, and its tile.
  struct Step {
    void set(const Step &other) const {
      first.set(other.first);
      count.set(other.count);
      tile.set(other.tile);
    }
    Var first, count, tile;
  };

  BandRun(KernelBuilder &k, Pointer items, Pointer steps)
      : k(k), steps(steps.as(k.i32Type())), items(items.as(k.i32Type())) {
    SmallVector<Val> words =
        k.loadIf(k.always(), this->items + k.blockIndex().widen() * 4, 4);
    firstBand = k.uniform(words[0]);
    endBand = k.uniform(words[1]);
    firstStep = k.uniform(words[2]);
    endStep = k.uniform(words[3]);
  }

  /// Runs `body(band, first, end)` with the run's steps in each band.
  void forEachBand(function_ref<void(Val, Val, Val)> body) {
    Pointer starts = items + k.numBlocks().widen() * 4;
    Var first = k.variable(firstStep);
    k.loop(firstBand, endBand, 1, [&](Val band) {
      Val next = k.valueIf(
          band + 1 < endBand,
          [&] { return k.loadOneIf(k.always(), starts + band + 1); }, endStep);
      Val end = k.uniform(next);
      body(band, first, end);
      first.set(end);
    });
  }

  /// Past the run's end, a step has no strips.
  void load(const Step &step, Val number) {
    SmallVector<Val> words =
        k.loadIf(number < endStep, steps + number.widen() * 4, 4);
    step.first.set(words[1]);
    step.count.set(words[2]);
    step.tile.set(words[3]);
  }
  Step load(Val number) {
    Step step = {k.variable(k.i32(0)), k.variable(k.i32(0)),
                 k.variable(k.i32(0))};
    load(step, number);
    return step;
  }

  Val firstBand, endBand, firstStep, endStep;

private:
  KernelBuilder &k;
  Pointer steps, items;
};

} // namespace mlir::sparse_gpu
