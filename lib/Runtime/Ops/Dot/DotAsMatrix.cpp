//===- DotAsMatrix.cpp - A dot that is not on plain 2:4 kernels -----------===//

#include "DotCall.h"
#include "Runtime/Ops/Weights/WeightFamily.h"

namespace sgpu::gpu {

/// A vector or a matrix, unless neither of its strides is 1.
static std::optional<Dense> asDense(const Strided &array) {
  int64_t rows = array.sizes[0], cols = array.rank == 2 ? array.sizes[1] : 1;
  int64_t down = rows > 1 ? array.strides[0] : cols,
          across = cols > 1 ? array.strides[1] : 1;
  Dense dense = {array.type, array.data, rows, cols, true, down};
  if (across != 1 || down < cols)
    dense = {array.type, array.data, rows, cols, false, across};
  return (dense.rowMajor || (down == 1 && across >= rows)) && fitsKernels(dense)
             ? std::optional(dense)
             : std::nullopt;
}

static void multiplyMatrix(CudaDevice &device, SgpuPacked &weights,
                           ProductCall call) {
  const PackedExtent &extent = weights.extent;
  if (extent.packing == SGPU_PACK_BLOCKS && !call.transposed)
    return multiplyBlocks(device, call, *weights.matrix, false, {call.first},
                          {call.second}, 1);
  if (extent.packing == SGPU_PACK_UNSTRUCTURED) {
    PackedBitmap bitmap = weights.bitmap();
    call.csr = {extent.type,     SGPU_I32,          extent.sizes[0],
                extent.sizes[1], weights.bytes / 2, bitmap.offsets,
                nullptr,         bitmap.pieces()};
    call.structure.longestRow = weights.unit;
    call.kept = &weights.kept;
    if (!call.transposed)
      return multiplyBitmap(device, call);
  }
  device.note("spmm: dense (as it is transposed)");
  auto unpack = [&](CudaDevice &, const ProductCall &, const Dense &to) {
    weights.unpack(device,
                   {static_cast<char *>(to.values),
                    to.type,
                    2,
                    2,
                    {to.rows, to.cols},
                    {to.ld, 1}},
                   Copying::MarkEntries);
  };
  multiplyDensely(device, call,
                  extent.packing == SGPU_PACK_UNSTRUCTURED
                      ? Expansion(expandBitmap)
                      : unpack);
}

void multiplyAsMatrix(CudaDevice &device, const DotCall &dot) {
  const Strided &b = dot.dense.array, &c = dot.out.array;
  if (dot.out.cols() > mostCounted)
    refuse("the dense operand must have under 2^31 - 2^16 columns, not ",
           dot.out.cols());
  ProductCall call{};
  call.product = Product::SpMM;
  call.strategy = dot.strategy;
  call.transposed = dot.transposed;
  call.alpha = Scalar::of(SGPU_F32, 1);
  call.beta = Scalar::of(SGPU_F32, dot.accumulate);
  if (dot.words) {
    // They start with the result's sizes.
    call.strategy.fused = 1;
    call.strategy.words = dot.words + c.rank;
    call.strategy.numWords = dot.numWords - c.rank;
  }
  auto place = [&](const Strided &array, std::optional<DenseRoom> &room,
                   bool reads) {
    if (std::optional<Dense> dense = asDense(array))
      return *dense;
    const Strided &copy = room.emplace(device, array.extent()).array;
    if (reads)
      sgpu::loop(device, array.count(), CopyElement{copy, array});
    int64_t cols = array.count(1, array.rank);
    return Dense{copy.type, copy.data, copy.sizes[0], cols, true, cols};
  };
  std::optional<DenseRoom> first, second;
  call.first = place(b, first, /*reads=*/true);
  call.second = place(c, second, dot.accumulate);
  multiplyMatrix(device, *dot.weights, call);
  if (second)
    sgpu::loop(device, c.count(), CopyElement{c, second->array});
}

} // namespace sgpu::gpu
