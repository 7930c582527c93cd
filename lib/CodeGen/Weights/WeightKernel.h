//===- WeightKernel.h - What the kernels for weights share ------*- C++ -*-===//

#pragma once

#include "CodeGen/Csr/SparseKernel.h"
#include "Factor.h"

#include "sparse-gpu-rt/detail/kernels/WeightKernels.h"

namespace mlir::sparse_gpu {

namespace weights = sgpu::weights;

/// How the warps of a block lie over its sums.
struct WarpGrid {
  int down, across;
};

class WeightKernel : public SparseKernel {
public:
  static std::string getSymbol(const Spec &spec, const sgpu::Slicing &shape,
                               StringRef name);

protected:
  using SparseKernel::SparseKernel;
  using Vals = SmallVector<Val>;
  using Blocks = weights::BlockArguments<Parameters>;
  using Result = weights::ResultArguments<Parameters>;

  /// Whether the terms are products of real numbers, which add up.
  static bool isPlainSum(const Spec &spec) {
    return spec.isLinear() && spec.reduce == Reduction::Sum;
  }
  static bool suitsTensorCores(const Spec &spec) {
    return isPlainSum(spec) && getByteSize(spec.input) == 2;
  }
  /// The size of a block, once the mode is applied.
  static Place<int> getBlock(const Spec &spec) {
    return spec.transposed ? Place<int>{spec.blockCols, spec.blockRows}
                           : Place<int>{spec.blockRows, spec.blockCols};
  }
  /// One group, of all threads, for a slice of so many columns.
  static sgpu::Slicing asOneGroup(const Spec &spec, int threads, int columns);
  /// Of these widths of a slice, those that may suit the spec's.
  static SmallVector<int> listWidths(const Spec &spec, ArrayRef<int> widths);

  // Blocks.
  /// An entry's place among the stored blocks.
  Val loadPosition(const Blocks &blocks, Val condition, Val entry);
  /// Where such a block starts in the values, and the elements between its
  /// rows.
  Val findBlock(const Blocks &blocks, Val position);
  Val getPitch(const Blocks &blocks) {
    return spec.isEll ? blocks.perRow * spec.blockCols : i32(spec.blockCols);
  }

  /// The source of a copy: eight neighbours of a dense operand with `rows` and
  /// `csr.n` columns, from that place on.
  std::pair<Pointer, Val> findPiece(const Matrix &matrix, bool byColumns,
                                    Val rows, Val row, Val column);

  /// A part of the result.
  struct Target {
    Place<Val> first, size;
    Val downwards, isAligned;
    /// From a place in the whole result.
    std::function<Pointer(Val row, Val column)> find;
  };
  /// The second operand, from that place on.
  Target getTarget(const Result &result, Val row, Val column);
  /// A *line* of the target is contiguous in memory, and a *piece* is four sums
  /// of one. These pieces are all at the same place `within` their lines.
  struct Pieces {
    Val firstLine, linesApart, within;
    /// The sums of so many pieces, from the one in that line on.
    function_ref<Vals(Val line, int count)> load;
  };
  void storePieces(const Target &target, const Pieces &pieces, int count);
  /// So many neighbouring blocks have sums of one tile. If they are `peers` in
  /// a cluster, each adds up and stores a share. Otherwise that is 1, and the
  /// last to leave its sums in the `split`'s memory stores all.
  struct Parts {
    Val count, peers;
    const Split &split;
  };
  /// Stores the fragments of the group's warps, by way of the shared memory.
  void storeTile(const Target &target, const weights::TileShape &tile,
                 WarpGrid grid, ArrayRef<Var> sums,
                 std::optional<Parts> parts = {});
  /// The warps outside the group call this meanwhile. They could just exit, but
  /// racecheck would wait for them at a cluster's barrier.
  void standBy(Val peers);
  static int countResultBytes(const weights::TileShape &tile);

  /// If it is set, this gives each sum that is not finite again.
  std::function<Val(Val row, Val column)> recompute;
  Val isFinite(Val number) { return equal(number * 0, 0); }

private:
  void stageTile(const weights::TileShape &tile, WarpGrid grid,
                 ArrayRef<Var> sums, Val isDown);
  /// Adds the pieces at these places in shared memory, of all peers and
  /// sharers.
  void addLayers(ArrayRef<Var> sums, ArrayRef<Pointer> places,
                 const weights::TileShape &tile, Val peers);
  /// The same in global memory, for so many parts that are `pitch` apart.
  void addPartials(ArrayRef<Var> sums, ArrayRef<Pointer> places, Val count,
                   int pitch);
};

} // namespace mlir::sparse_gpu
