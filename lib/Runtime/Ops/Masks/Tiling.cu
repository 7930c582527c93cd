//===- Tiling.cu - tile_mask on a GPU -------------------------------------===//

#include "Runtime/CUDA/CudaTarget.cuh"
#include "Tiling.h"

using namespace sgpu;

masks::TilingCounts masks::tileOnGpu(gpu::CudaDevice &device,
                                     const Tiling &job) {
  device.refuseCapture();
  return tileMask(gpu::CudaTarget{device}, job);
}
