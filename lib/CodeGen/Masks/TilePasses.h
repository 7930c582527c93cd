//===- TilePasses.h - Masked attention on tensor cores ----------*- C++ -*-===//
//
// The passes are alike. A group holds its tile of Q and of the result's
// gradient, or of K and V, and the block streams the other side's two. Products
// of the first with the first give the scores, and of the second with the
// second the gradients of their weights. A family says how tiles arrive and
// multiply.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "CodeGen/Tiles/Ring.h"
#include "MaskCode.h"

namespace mlir::sparse_gpu {

/// Where a block's tiles are in shared memory, in bytes.
struct TileLayout {
  static constexpr SwizzledTile tile = {masks::side, 128};
  static constexpr int panelColumns = 64, summaryBytes = masks::side * 8,
                       barrierBytes = 128;

  TileLayout(const MaskSpec &spec, const masks::TileShape &shape)
      : widths{spec.depth, spec.width},
        numOwned(shape.pass == masks::Forward || shape.pass == masks::ForValues
                     ? 1
                     : 2),
        stageBytes(bytesOf(0) + bytesOf(1)),
        ownedBytes(numOwned == 1 ? bytesOf(0) : stageBytes),
        stages(shape.groups * ownedBytes),
        summaries(stages + shape.stages * stageBytes),
        barriers(summaries +
                 (ownsKeys(shape.pass) ? shape.stages * summaryBytes : 0)),
        end(barriers + barrierBytes) {}

  /// Of the first operand of a side, or of the second.
  int panelsOf(int operand) const {
    return (widths[operand] + panelColumns - 1) / panelColumns;
  }
  int bytesOf(int operand) const {
    return panelsOf(operand) * tile.panelBytes();
  }
  int startOf(int operand) const { return operand * bytesOf(0); }

  std::array<int, 2> widths;
  int numOwned, stageBytes, ownedBytes, stages, summaries, barriers, end;
};

class TileKernel : public MaskKernel {
public:
  void emit();

protected:
  using Vals = SmallVector<Val>;

  TileKernel(Location loc, StringRef symbol, const Spec &spec,
             const masks::TileShape &shape)
      : MaskKernel(loc, symbol, spec, shape.threads(), shape.minBlocks),
        plan(shape), layout(spec, shape) {}

  template <typename Header>
  void begin(const ArgumentsOf<Header> &given) {
    args = &given;
  }

  /// One for each pass, or none if a pass finds no room.
  static SmallVector<masks::TileShape> chooseShapes(const Spec &spec,
                                                    bool isHopper);

  /// Starts to copy the block's own tiles.
  virtual void copyOwned(const MaskCode &code) = 0;
  /// Runs `body` for each of a head's steps, with the slot that has its tiles.
  virtual void forEachStep(const MaskCode &code,
                           function_ref<void(Val step, Val slot)> body) = 0;
  /// After this no copy is in flight.
  virtual void drain() = 0;

  /// sums = left · rightᵀ, for two tiles of that width.
  struct Scoring {
    Pointer left, right;
    int width;
    ArrayRef<Var> sums;
  };
  virtual void multiply(ArrayRef<Scoring> products) = 0;
  /// sums += left · right, for up to 64 of a warp's columns in pairs, and a
  /// tile.
  struct Summing {
    Vals left;
    Pointer right;
    ArrayRef<Var> sums;
  };
  virtual void multiply(ArrayRef<Summing> products) = 0;

  /// The two arrays of a side.
  std::array<const Heads *, 2> getArrays(bool isOwned) const {
    if (isOwned == masks::ownsKeys(plan.pass))
      return {&args->keys, &args->values};
    return {&args->queries, &args->outGrad};
  }
  /// Loops over a list. `body` gets each step's number, the step, and the tile
  /// of the one so many `ahead`.
  void walk(Pointer steps, Val count, int ahead,
            function_ref<void(Val, Val, Val)> body);

  const masks::TileShape &plan;
  TileLayout layout;
  const MaskArguments *args = nullptr;
  Val lane = threadIndex() % warpSize, warp = uniform(threadIndex() / warpSize);
  /// The block's first row.
  Val start;
  Pointer memory = shared(builder.getI8Type(), SwizzledTile::alignment);
  Ring stages = {memory + layout.stages, plan.stages, layout.stageBytes};
  Ring summaries = {memory + layout.summaries, plan.stages,
                    TileLayout::summaryBytes};

private:
  friend class TilePass;
};

/// Turns the shapes of a TileKernel into those of its family.
template <typename Shape>
SmallVector<Shape> asShapes(ArrayRef<masks::TileShape> shapes) {
  return llvm::map_to_vector(shapes,
                             [](masks::TileShape it) { return Shape{it}; });
}

} // namespace mlir::sparse_gpu
