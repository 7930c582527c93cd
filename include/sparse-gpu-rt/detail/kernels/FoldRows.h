//===- FoldRows.h - A fold over segments of rows ----------------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_FOLDROWS_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_FOLDROWS_H

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace sgpu {

/// A group takes a balanced item, and each of its teams one head. A grid's y
/// goes over the rest of the heads.
struct FoldRows {
  static constexpr const char *id = "fold.rows";

  /// Its `lanesAcross` are those of a team. Its `vectors` are the 16 bytes that
  /// a lane aims to hold of a head, and its `width` is 1 if it takes any
  /// strides.
  struct Shape : Slicing {
    /// What a lane has for a row's other parts.
    int32_t stateBytes = 0;

    std::string name() const { return "rows" + label(); }
  };

  /// The strategy's words follow.
  template <typename T>
  struct Arguments {
    /// Of this, only the pattern and the items.
    CsrArguments<T> csr;
    BalancedArguments<T> balance;
    /// Where each entry is stored, or null if that is where the kernel has it.
    typename T::Address positions;
    typename T::Int heads;

    auto members() { return std::tie(csr, balance, positions, heads); }
  };

  /// What the host's function takes.
  struct HostArguments {
    const void *offsets, *columns, *positions;
    int64_t rows, heads;
    const int64_t *words;
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_FOLDROWS_H
