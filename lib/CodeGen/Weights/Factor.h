//===- Factor.h - A 16-bit factor in shared memory --------------*- C++ -*-===//

#pragma once

#include "CodeGen/Tiles/Layouts.h"
#include "sparse-gpu/CodeGen/KernelBuilder.h"

namespace mlir::sparse_gpu {

/// One step's tile of either factor of a product: `extent` rows of the left one
/// or columns of the right one, by `depth`. Both are powers of two from 16.
struct Factor {
  int extent, depth;
  /// Whether neighbours in memory differ in their depth.
  bool alongDepth;

  int bytes() const { return 2 * extent * depth; }
  int lines() const { return alongDepth ? extent : depth; }
  SwizzledTile tile() const {
    return {lines(), std::min(bytes() / lines(), 128)};
  }

  /// Where eight neighbours are, and how many of them exist. The address must
  /// be valid even if none does.
  using Source = function_ref<std::pair<Pointer, Val>(Val outer, Val deep)>;

  /// Starts to copy it, with all `threads` of the block.
  void copy(KernelBuilder &k, int threads, Pointer to, Source source) const {
    int pieces = bytes() / lines() / 16, together = threads / pieces;
    Val piece = k.threadIndex() % pieces, first = k.threadIndex() / pieces;
    for (int line = 0; line < lines(); line += together)
      k.when(together > lines() ? first < lines() : k.always(), [&] {
        auto [from, count] = alongDepth ? source(first + line, piece * 8)
                                        : source(piece * 8, first + line);
        // The swizzle repeats after eight lines.
        k.copyAsync(to + tile().at(first + line % 8, piece * 16) +
                        tile().startOf(line - line % 8, 0),
                    from, 16, count * 2);
      });
  }

  /// The registers of 16 × 16 elements, at `offset` from a warp's `corner`: of
  /// a left fragment, or of two right ones. A row is an outer place, and a
  /// column a depth.
  SmallVector<Val> load(KernelBuilder &k, Pointer start, Place<Val> corner,
                        Place<int> offset, bool isRight) const {
    Val matrix = k.threadIndex() / 8 % 4;
    Place<Val> own = {corner.row + (isRight ? matrix / 2 : matrix % 2) * 8,
                      corner.col + (isRight ? matrix % 2 : matrix / 2) * 8};
    if (!alongDepth) {
      std::swap(own.row, own.col);
      std::swap(offset.row, offset.col);
    }
    int within = 2 * offset.col % tile().span;
    return k.loadMatrices(
        start + tile().at(own.row + k.threadIndex() % 8, own.col * 2 + within) +
            tile().startOf(offset.row, 2 * offset.col - within),
        !alongDepth);
  }
};

} // namespace mlir::sparse_gpu
