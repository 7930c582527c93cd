//===- RowWidth.h - Choosing shapes by the width of dense rows --*- C++ -*-===//

#pragma once

#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"
#include "sparse-gpu/CodeGen/Products.h"

namespace mlir::sparse_gpu {

/// What a spec says of its dense rows. The families' tables come from sweeps on
/// an H100. Each variant adds to the size of a program.
class RowWidth {
public:
  /// For a product, whose wide kernels may get copies of its rows, padded to
  /// whole pieces.
  explicit RowWidth(const ProductSpec &spec) : RowWidth(spec, spec.n, spec.n) {
    waits = spec.chip >= sgpu::Chip::SM90;
    if (!spec.isFused() && 2 * n >= piece)
      other = n = (n + piece - 1) / piece * piece;
    pieces = n / piece;
  }
  /// For a kernel with rows of `other` elements too, whose groups hold `held`.
  RowWidth(const ProductSpec &spec, int64_t other, int64_t held)
      : bytes(getByteSize(spec.input)), piece(16 / bytes), half(bytes == 2),
        spec(spec), n(spec.n), other(other), pieces(held / piece) {}

  /// Whether a row is known not to be whole pieces, and is worth kernels of its
  /// own.
  bool isRagged() const {
    return spec.n > 8 && spec.n <= 4096 && spec.n % piece != 0 && bytes > 1;
  }
  /// For such a row: `lanes` take it in equal slices, by the widest accesses
  /// that divide it. Each has up to so many `registers` of it.
  sgpu::Slicing fit(int lanes, int registers, int inFlight, int threads,
                    int minBlocks) const {
    int width = std::gcd(static_cast<int>(spec.n % piece), piece);
    int most = std::max(std::min(registers / std::max(width * bytes / 4, 1),
                                 2 * registers / width),
                        1);
    int64_t vectors =
        llvm::divideCeil(std::max<int64_t>(spec.n, 1), int64_t(lanes) * width);
    vectors = llvm::divideCeil(vectors, llvm::divideCeil(vectors, most));
    sgpu::Slicing shape = {lanes,   static_cast<int32_t>(vectors),
                           width,   inFlight,
                           threads, minBlocks};
    shape.narrowBytes = width * bytes;
    return shape;
  }
  /// For 16-bit rows of odd length, which a group takes whole, in words.
  sgpu::Slicing pair(int inFlight, int threads, int minBlocks) const {
    int lanes = spec.n < 64 ? 8 : 16;
    auto vectors =
        static_cast<int32_t>(std::max<int64_t>(spec.n, 1) / 2 / lanes + 1);
    sgpu::Slicing shape = {lanes, vectors, 2, inFlight, threads, minBlocks};
    shape.narrowBytes = 2;
    return shape;
  }

  /// Whether a row is over `low` 16-byte pieces and `high` at most, for sure.
  bool has(int64_t low, int64_t high = INT64_MAX) const {
    return !isDynamic() && mayHave(low, high);
  }
  bool mayHave(int64_t low, int64_t high = INT64_MAX) const {
    auto isWhole = [&](int64_t size) { return size < 0 || size % piece == 0; };
    return isWhole(n) && isWhole(other) && (isDynamic() || pieces > low) &&
           pieces <= high;
  }

  /// Completes the shapes whose condition holds, if they fit the chip.
  template <typename Shape>
  SmallVector<Shape>
  choose(function_ref<int(const Shape &)> sharedBytes,
         std::initializer_list<std::pair<bool, Shape>> table) const {
    SmallVector<Shape> shapes;
    for (auto [wanted, shape] : table) {
      auto fills = [slice = shape.slice()](int64_t size) {
        return size > 0 && size % slice == 0;
      };
      shape.exact =
          fills(n) && fills(other) && (shape.width == piece || n == spec.n);
      shape.waits = waits;
      shape.sharedBytes = sharedBytes(shape);
      if (wanted && shape.sharedBytes <= mostSharedBytesOf(spec.chip))
        shapes.push_back(shape);
    }
    return shapes;
  }

  /// The size of an element and of a sum, and the elements of a piece.
  int bytes, piece, sumBytes = std::max(bytes, 4);
  bool half;

private:
  bool isDynamic() const { return spec.n < 0 || other < 0; }

  const ProductSpec &spec;
  int64_t n, other, pieces;
  bool waits = false;
};

} // namespace mlir::sparse_gpu
