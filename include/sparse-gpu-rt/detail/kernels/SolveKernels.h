//===- SolveKernels.h - The kernel for triangular solves --------*- C++ -*-===//
//
// A row's *level* is one more than the highest of those that it needs. Its
// *rank* is its place once the rows are sorted by level.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_SOLVEKERNELS_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_SOLVEKERNELS_H

#include "sparse-gpu-rt/detail/kernels/Variant.h"

namespace sgpu::solves {

/// The entries that a lane waits for at once.
inline constexpr int inFlight = 4;

/// What a warp solves: `count` ranks of one level, with 2^`laneBits` lanes
/// each. Until the rank `gate` is solved its turn is far off, and it watches
/// only that one. -1 is no gate.
struct alignas(16) Turn {
  int32_t first, count, laneBits, gate;
};

/// A rank: its row, its entries in the plan, and the place of its diagonal
/// among the values, if it has one.
struct alignas(16) RankedRow {
  int32_t row, begin, length, diagonal;
};

/// An entry off the diagonal: the rank of its column, and its place among the
/// values.
struct alignas(8) Dependency {
  int32_t rank, place;
};

template <typename T>
struct StridedArguments {
  typename T::Address values;
  typename T::Long rowStride, colStride;

  auto members() { return std::tie(values, rowStride, colStride); }
};

/// One launch, in which a row waits for the values that it needs. A block takes
/// its turns by a ticket, so that all before them have been started.
struct Levels {
  static constexpr const char *id = "solve.levels";

  struct Shape {
    /// A lane solves for `width` right-hand sides, which are one slice.
    int32_t threads, width, sharedBytes;

    std::string name() const {
      return "levels_t" + std::to_string(threads) + "n" + std::to_string(width);
    }
  };
  template <typename T>
  struct Arguments {
    typename T::Address turns, rows, dependencies, values;
    /// The last ticket that was given out, and the solution by slices and
    /// ranks. All their bits are set before a launch, and no solution has that
    /// NaN.
    typename T::Address ticket, solved;
    StridedArguments<T> b, x;
    typename T::Int numTurns, size, n, unitDiagonal, conjugatesB;
    typename T::Number alpha;

    auto members() {
      return std::tie(turns, rows, dependencies, values, ticket, solved, b, x,
                      numTurns, size, n, unitDiagonal, conjugatesB, alpha);
    }
  };
};

} // namespace sgpu::solves

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_SOLVEKERNELS_H
