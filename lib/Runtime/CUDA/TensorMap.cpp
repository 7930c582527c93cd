//===- TensorMap.cpp - Describing dense matrices to TMA -------------------===//

#include "TensorMap.h"
#include "Driver.h"

#include <cuda.h>

using namespace sgpu;
using namespace sgpu::gpu;

TensorMap gpu::describeToTma(const DenseBatch &matrices, Box box) {
  static auto *encode =
      findInDriver<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (!encode)
    fail(SGPU_UNAVAILABLE, "the driver lacks cuTensorMapEncodeTiled");
  const Dense &dense = matrices.dense;
  auto bytes = static_cast<cuuint32_t>(bytesOf(dense.type));
  std::array sizes = {static_cast<cuuint64_t>(dense.runLength()),
                      static_cast<cuuint64_t>(dense.runs()),
                      static_cast<cuuint64_t>(matrices.count)};
  std::array pitches = {static_cast<cuuint64_t>(dense.ld) * bytes,
                        static_cast<cuuint64_t>(matrices.stride) * bytes};
  std::array<cuuint32_t, 3> extents = {box.bytes / bytes,
                                       static_cast<cuuint32_t>(box.runs), 1},
                            steps = {1, 1, 1};
  TensorMap map;
  static_assert(sizeof map == sizeof(CUtensorMap));
  if (CUresult error =
          encode(reinterpret_cast<CUtensorMap *>(&map),
                 bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                 : bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                              : CU_TENSOR_MAP_DATA_TYPE_UINT32,
                 3, dense.values, sizes.data(), pitches.data(), extents.data(),
                 steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                 box.bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                 : box.bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                 : box.bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                   : CU_TENSOR_MAP_SWIZZLE_NONE,
                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE))
    fail(SGPU_UNSUPPORTED, "TMA cannot read a ", dense.rows, "x", dense.cols,
         " matrix with a stride of ", dense.ld, ": driver error ",
         static_cast<int>(error));
  return map;
}
