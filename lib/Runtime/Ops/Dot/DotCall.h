//===- DotCall.h - Packed weights, and a product on them --------*- C++ -*-===//

#pragma once

#include "PackedLayout.h"
#include "PrunedLayout.h"
#include "Runtime/Operands/Descriptors.h"

struct SgpuPacked : sgpu::Located {
  static constexpr std::string_view description = "packed weights";

  /// Allocates the bytes, unless it is given some to borrow.
  SgpuPacked(sgpu::Device &device, sgpu::PackedExtent extent, int64_t bytes,
             int64_t unit, void *borrowed = nullptr);

  bool isBorrowed() const { return data != owned.get(); }
  // The bytes, in each of the formats.
  sgpu::PackedGroups groups() const {
    return {layout, static_cast<char *>(data)};
  }
  sgpu::PackedBlocks blocks() const {
    return {data, extent.sizes[0], unit, matrix->arrays.nnz};
  }
  sgpu::PackedBitmap bitmap() const {
    return {data, extent.sizes[0], extent.sizes[1]};
  }
  /// Writes the dense form.
  void unpack(sgpu::Device &device, const sgpu::Strided &out,
              sgpu::Copying how = sgpu::Copying::Unpack) const;

  sgpu::PackedExtent extent;
  /// These two are as in SgpuPackedInfo.
  int64_t bytes, unit;
  /// For 2:4 weights.
  sgpu::PackedLayout layout;
  sgpu::Buffer owned;
  void *data;
  /// For blocks: the same, as a BSR matrix.
  std::unique_ptr<SgpuSpMat> matrix;
  /// Whether it was made during the capture of a CUDA graph.
  bool captured;
  /// The plans of their products.
  sgpu::Keeper kept;
};

namespace sgpu {

/// A contiguous array with its memory.
struct DenseRoom {
  DenseRoom(Device &device, const Extent &extent);

  Buffer memory;
  Strided array{};
};

/// The first group with more than two non-zeros, or -1. It waits.
int64_t findCrowdedGroup(Device &device, const Strided &dense,
                         int64_t dimension);
// These two take arrays that have been checked.
void compress(Device &device, int64_t dimension, const Strided &dense,
              const Strided &values, const Strided &meta);
std::unique_ptr<SgpuPacked> pack(Device &device, int batchRank,
                                 int contractingRank, const Strided &values,
                                 const Strided &meta);

/// An array whose dimensions are the batch, the rows and then the columns.
struct DotOperand {
  Strided array;
  int rowsFrom, colsFrom;

  int64_t batch() const { return array.count(0, rowsFrom); }
  int64_t rows() const { return array.count(rowsFrom, colsFrom); }
  int64_t cols() const { return array.count(colsFrom, array.rank); }
};

/// One product, whose operands are checked and whose output is not empty.
struct DotCall {
  SgpuStrategy strategy;
  SgpuPacked *weights;
  DotOperand dense, out;
  bool accumulate;
  /// The epilogue's arguments; null if there is no epilogue.
  const int64_t *words;
  int32_t numWords;
  bool transposed;

  bool isPlainTwoFour() const {
    return weights->extent.packing == SGPU_PACK_TWO_FOUR && !transposed;
  }
};

namespace host {
void multiply(Device &device, const DotCall &call);
} // namespace host

namespace gpu {
void multiply(CudaDevice &device, const DotCall &call);
/// For a call that is not plain 2:4.
void multiplyAsMatrix(CudaDevice &device, const DotCall &call);
} // namespace gpu

} // namespace sgpu
