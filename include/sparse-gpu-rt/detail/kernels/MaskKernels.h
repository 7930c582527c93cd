//===- MaskKernels.h - The kernels of masked attention ----------*- C++ -*-===//
//
// A pass owns the queries or the keys, and goes over the others. Its tile
// kernel runs first, if one suits. Its row kernel then adds the scattered
// entries, and does again each row that the tiles have marked with a NaN: on
// tensor cores, a weight of 0 does not keep out an Inf. Without tiles, it does
// all.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_DETAIL_KERNELS_MASKKERNELS_H
#define SPARSE_GPU_RT_DETAIL_KERNELS_MASKKERNELS_H

#include "sparse-gpu-rt/detail/kernels/Variant.h"
#include "sparse-gpu-rt/detail/rules/MaskRules.h"

namespace sgpu::masks {

/// What all these kernels are called where `attention` runs a pattern on them.
inline constexpr const char *asAttention = "masked";

/// What a pass computes. Wide heads have no registers for the last two at once.
enum Pass : int32_t { Forward, ForQueries, ForBoth, ForKeys, ForValues };
constexpr bool ownsKeys(Pass pass) { return pass >= ForBoth; }

/// Two tiles of the owned side are a band, and share a list of steps.
struct alignas(16) Step {
  /// The kinds of tile. A positive one counts a bitmap from 1.
  static constexpr int32_t empty = 0, full = -1, cut = -2;
  static constexpr int band = 2 * side;

  /// Of the other side.
  int32_t tile;
  /// Unless it is full, a tile is also subject to the window and the ids.
  int32_t firstKind, secondKind;
};

/// What stands before a list's steps.
struct alignas(16) ListHead {
  int32_t count;
  /// The band that runs in the place of this one. Long ones go first.
  int32_t band;
  /// In a side's first list: whether its tiles have marked any row.
  int32_t hasMarks;
};

/// An array with its strides in bytes, which are 0 where it has no dimension.
template <typename T>
struct Heads {
  typename T::Address data;
  typename T::Long batch, head, row, column;

  auto members() { return std::tie(data, batch, head, row, column); }
};

template <typename T>
struct Arguments {
  Heads<T> queries, keys, values, out, logSums, outGrad, queriesGrad, keysGrad,
      valuesGrad, queryIds, keyIds, bias;
  /// The lists of steps, whose rows are bands, and the offsets of the scattered
  /// entries. Both are those of the owned side.
  Heads<T> steps, offsets;
  typename T::Address bitmaps, indices, seed;
  /// The pass for the queries leaves these for the keys', in B×H×`padded` rows:
  /// pairs of the log sum (or +inf) and the mean of the weights' gradients.
  typename T::Address summaries;
  /// If there are scattered entries, its tiles leave these for its rows, in the
  /// shape of Q: a mean of the keys, or NaNs if they had none.
  Heads<T> centres;
  /// The bits of two doubles.
  typename T::Long scale, dropout;
  typename T::Int batch, heads, keyHeads, rows, cols, padded, numIndices;
  /// The least and the most that a key may be past its query.
  typename T::Int low, high;
  /// Whether a tile kernel has run.
  typename T::Int follows;

  auto members() {
    return std::tie(queries, keys, values, out, logSums, outGrad, queriesGrad,
                    keysGrad, valuesGrad, queryIds, keyIds, bias, steps,
                    offsets, bitmaps, indices, seed, summaries, centres, scale,
                    dropout, batch, heads, keyHeads, rows, cols, padded,
                    numIndices, low, high, follows);
  }
};

/// A few lanes take one row of one head, entry by entry. The host's function
/// takes an array of 64-bit words: the pass, and then the same arguments.
struct Rows {
  static constexpr const char *id = "masks.rows";
  static constexpr int32_t threads = 128;

  struct Shape {
    Pass pass;
    /// The lanes of a row, and whether they load 16 bytes at a time.
    int32_t lanes, isAligned;

    std::string name() const { return isAligned ? "rows" : "rows_strided"; }
  };
  template <typename T>
  using Arguments = masks::Arguments<T>;
};

/// Each group of four warps owns a tile's rows, on tensor cores.
struct TileShape {
  Pass pass;
  int32_t groups, stages, minBlocks, sharedBytes;

  int32_t threads() const { return 128 * groups; }
};

/// By `mma`, with `cp.async`.
struct Mma {
  static constexpr const char *id = "masks.mma";

  struct Shape : TileShape {
    std::string name() const { return "mma"; }
  };
  template <typename T>
  using Arguments = masks::Arguments<T>;
};

/// By `wgmma`, with TMA.
struct Wgmma {
  static constexpr const char *id = "masks.wgmma";

  struct Shape : TileShape {
    std::string name() const { return "wgmma"; }
  };
  template <typename T>
  struct Arguments : masks::Arguments<T> {
    /// Their boxes are 64 rows of 128 bytes.
    typename T::Map ofQueries, ofKeys, ofValues, ofOutGrad;

    auto members() {
      return std::tuple_cat(masks::Arguments<T>::members(),
                            std::tie(ofQueries, ofKeys, ofValues, ofOutGrad));
    }
  };
};

} // namespace sgpu::masks

#endif // SPARSE_GPU_RT_DETAIL_KERNELS_MASKKERNELS_H
