//===- SpMVStream.h - spmv by runs of entries -------------------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_SPMVSTREAM_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_SPMVSTREAM_H

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

namespace sgpu {

/// A block's products pass through shared memory, `inFlight` for each thread.
/// An item is `length` entries of `extra` whole rows, with 2^`part` lanes a
/// row; if `extra` is 0, a part of one long row.
struct SpMVStream {
  static constexpr const char *id = "spmv.stream";

  struct Shape : Slicing {
    /// Whether columns are 16-bit offsets from an item's lowest.
    int32_t narrow;
    /// Whether it is for `spmv_dot`.
    int32_t dots;

    std::string name() const {
      return narrow ? "stream_narrow" : "stream_wide";
    }
  };

  template <typename T>
  struct Arguments {
    CsrArguments<T> csr;
    SplitArguments<T> split;
    /// If narrow: each item's lowest column, and each entry's offset from it.
    typename T::Address starts, entries;
    /// For `spmv_dot`, unless `numParts` is 0. Each block writes its own part,
    /// and zeros to every `blocks`th after it.
    typename T::Address other, parts;
    typename T::Int numParts, blocks;

    auto members() {
      return std::tie(csr, split, starts, entries, other, parts, numParts,
                      blocks);
    }
  };
};

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_SPMVSTREAM_H
