//===- WriteTensorMap.cpp - A tensor map for a program's own kernels ------===//

#include "Composing.h"
#include "Runtime/CUDA/CudaDevice.h"

#include <cuda.h>

using namespace sgpu;
using namespace sgpu::gpu;

static CUtensorMapDataType getDataType(const SgpuTiledArray &array) {
  switch (array.elementBytes) {
  case 1:
    return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  case 2:
    return !array.isFloat       ? CU_TENSOR_MAP_DATA_TYPE_UINT16
           : array.isBrainFloat ? CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
                                : CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  case 4:
    return array.isFloat ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32
                         : CU_TENSOR_MAP_DATA_TYPE_INT32;
  default:
    return array.isFloat ? CU_TENSOR_MAP_DATA_TYPE_FLOAT64
                         : CU_TENSOR_MAP_DATA_TYPE_INT64;
  }
}

void gpu::writeTensorMap(CudaDevice &device, const SgpuTiledArray &array,
                         void *memory) {
  static auto *encode =
      findInDriver<decltype(cuTensorMapEncodeTiled)>("cuTensorMapEncodeTiled");
  if (!encode)
    fail(SGPU_UNAVAILABLE, "the driver lacks cuTensorMapEncodeTiled");
  // A replay would copy from this function's stack.
  if (device.isCapturing())
    refuse("a call that makes a TMA descriptor cannot be captured in a CUDA "
           "graph");

  // The driver counts from the innermost dimension, whose stride it omits.
  std::array<cuuint64_t, 5> sizes{}, pitches{};
  std::array<cuuint32_t, 5> box{}, steps = {1, 1, 1, 1, 1};
  for (int at = 0; at < array.rank; ++at) {
    int dim = array.rank - 1 - at;
    sizes[at] = array.sizes[dim];
    box[at] = array.box[dim];
    if (at > 0)
      pitches[at - 1] = array.strides[dim] * array.elementBytes;
  }
  CUtensorMap map;
  static_assert(sizeof map == tensorMapBytes);
  if (CUresult error =
          encode(&map, getDataType(array), array.rank, array.data, sizes.data(),
                 pitches.data(), box.data(), steps.data(),
                 static_cast<CUtensorMapInterleave>(array.interleave),
                 static_cast<CUtensorMapSwizzle>(array.swizzle),
                 static_cast<CUtensorMapL2promotion>(array.promotion),
                 static_cast<CUtensorMapFloatOOBfill>(array.fill)))
    refuse("cuTensorMapEncodeTiled refuses the array or its box: driver error ",
           static_cast<int>(error));
  device.copy(memory, &map, sizeof map);
}
