//===- General.cuh - What the products' general kernels share ---*- C++ -*-===//
//
// These kernels need no analysis, count in 64 bits, and take every type and
// stride. They run a matrix's first products, and what no other kernel can.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "ProductPlan.h"
#include "Runtime/CUDA/Arrays.h"
#include "Runtime/CUDA/Parallel.cuh"
#include "Runtime/CUDA/Sums.cuh"

namespace sgpu::gpu {

/// Neighbouring elements, which move in accesses of up to 16 bytes.
template <typename T, int Width>
struct alignas(sizeof(T) * Width < 16 ? sizeof(T) * Width : 16) Piece {
  T elements[Width];
};

/// The elements of a wide piece. More than eight sums take too many registers.
template <typename In>
inline constexpr int wideWidth = sizeof(In) == 1 ? 8 : 16 / sizeof(In);

/// A dense operand, whose rows are read in pieces.
template <typename In, int Width>
struct Input {
  explicit Input(const Dense &dense)
      : bytes(static_cast<const char *>(dense.values)),
        pitch(dense.rowStride() * sizeof(In)),
        step(dense.colStride() * sizeof(In)) {}

  __device__ const char *startOf(int64_t column) const {
    return bytes + column * (Width > 1 ? sizeof(In) : step);
  }
  static __device__ Piece<In, Width> load(const char *address) {
    return *reinterpret_cast<const Piece<In, Width> *>(address);
  }

  const char *bytes;
  /// The bytes between rows, and between columns.
  int64_t pitch, step;
};

template <typename Out, int Width>
__device__ void storePiece(const Result<Out> &c, int64_t row, int64_t col,
                           const Piece<SumOf<Out>, Width> &sums) {
  auto &place = reinterpret_cast<Piece<Out, Width> &>(c.at(row, col));
  Piece<Out, Width> piece = {};
  if (c.readsOld())
    piece = place;
#pragma unroll
  for (int i = 0; i < Width; ++i)
    piece.elements[i] = c.finish(sums.elements[i], piece.elements[i]);
  place = piece;
}

/// A matrix whose indices may yet turn out to be bad.
struct Unchecked {
  explicit Unchecked(const ProductCall &call)
      : offsets(call.csr.offsets, call.csr.indexType),
        columns(call.csr.columns, call.csr.indexType), rows(call.csr.rows),
        nnz(call.csr.nnz), verdict(call.verdict) {}

  __device__ bool isBad() const { return verdict && *verdict != 0; }

  Words offsets, columns;
  int64_t rows, nnz;
  const int32_t *verdict;
};

/// What a product with a bad matrix gives.
template <typename Sum>
__device__ Sum getPoison() {
  if constexpr (std::is_integral_v<Sum>)
    return 0;
  else
    return Sum(NAN);
}

/// The base-2 logarithm of `wanted` lanes, rounded up, within a warp.
inline int countLaneBits(int64_t wanted) {
  return wanted <= 1 ? 0 : std::min(bitsBelow(wanted), 5);
}

/// Calls `f` with a value of the input type, one of the result's, and the width
/// of a piece as an integral constant.
template <typename F>
void withPieces(const ProductCall &call, F f) {
  auto withWidth = [&](auto in, auto out) {
    constexpr int wide = wideWidth<decltype(in)>;
    if (hasAlignedRows(call.first, wide) &&
        hasAlignedRows(call.secondByRows(), wide))
      f(in, out, std::integral_constant<int, wide>());
    else
      f(in, out, std::integral_constant<int, 1>());
  };
  withResultType(call.output().type, [&](auto out) {
    using Out = decltype(out);
    SgpuType input = call.first.type;
    if constexpr (std::is_same_v<Out, float>) {
      if (input == SGPU_F16)
        return withWidth(__half(), out);
      if (input == SGPU_BF16)
        return withWidth(__nv_bfloat16(), out);
    }
    if constexpr (std::is_same_v<Out, float> || std::is_same_v<Out, uint32_t>)
      if (input == SGPU_I8)
        return withWidth(int8_t(), out);
    withWidth(out, out);
  });
}

} // namespace sgpu::gpu
