//===- TensorMap.cpp - Describing dense matrices to TMA -------------------===//

#include "TensorMap.h"
#include "Driver.h"

#include <cuda.h>

using namespace sgpu;
using namespace sgpu::gpu;

TensorMap gpu::describeToTma(const DenseBatch &matrices, Box box) {
  const Dense &dense = matrices.dense;
  int64_t bytes = bytesOf(dense.type);
  std::array axes = {Axis{dense.runLength(), bytes},
                     Axis{dense.runs(), dense.ld * bytes},
                     Axis{matrices.count, matrices.stride * bytes}};
  return describeToTma(dense.values, bytes, axes.data(), axes.size(), box);
}

TensorMap gpu::describeToTma(void *data, int64_t bytes, const Axis *axes,
                             size_t rank, Box box) {
  static auto *encode =
      findInDriver<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (!encode)
    fail(SGPU_UNAVAILABLE, "the driver lacks cuTensorMapEncodeTiled");
  std::array<cuuint64_t, 5> sizes{}, pitches{};
  for (size_t i = 0; i < rank; ++i) {
    sizes.at(i) = axes[i].size;
    pitches.at(i) = axes[i].pitch;
  }
  std::array<cuuint32_t, 5> steps = {1, 1, 1, 1, 1}, extents = steps;
  extents[0] = static_cast<cuuint32_t>(box.bytes / bytes);
  extents[1] = box.runs;
  TensorMap map;
  static_assert(sizeof map == sizeof(CUtensorMap));
  if (CUresult error =
          encode(reinterpret_cast<CUtensorMap *>(&map),
                 bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                 : bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                              : CU_TENSOR_MAP_DATA_TYPE_UINT32,
                 rank, data, sizes.data(), pitches.data() + 1, extents.data(),
                 steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                 box.bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                 : box.bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                 : box.bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                   : CU_TENSOR_MAP_SWIZZLE_NONE,
                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
    fail(SGPU_UNSUPPORTED, "TMA cannot read ", axes[1].size, " runs of ",
         axes[0].size, " elements that are ", axes[1].pitch,
         " bytes apart: driver error ", static_cast<int>(error));
  return map;
}
