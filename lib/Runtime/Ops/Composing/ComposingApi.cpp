//===- ComposingApi.cpp - Checks of launches and of tensor maps -----------===//

#include "Composing.h"
#include "Runtime/Core/Context.h"

using namespace sgpu;

static void requireHopper(const Device &device, const char *feature) {
  if (device.computeCapability < 90)
    fail(SGPU_UNSUPPORTED, feature, " needs a GPU of sm_90 or later, which ",
         device.name, " is not");
}

/// Gives the number of blocks in a cluster.
static int64_t checkCluster(const SgpuLaunchConfig &config) {
  constexpr int64_t mostBlocks = 8;
  int64_t blocks = 1;
  for (int axis = 0; axis < 3; ++axis) {
    int64_t size = config.cluster[axis];
    if (size < 1 || size > mostBlocks / blocks)
      refuse("a cluster has 1 to ", mostBlocks, " blocks, not ",
             config.cluster[0], "x", config.cluster[1], "x", config.cluster[2]);
    if (config.grid[axis] % size != 0)
      refuse("the grid's ", config.grid[axis], " blocks along ", "xyz"[axis],
             " are not a multiple of the cluster's ", size);
    blocks *= size;
  }
  return blocks;
}

SgpuStatus sgpuLaunchWith(SgpuContext *context, const SgpuKernel *kernel,
                          const SgpuLaunchConfig *config, void **parameters) {
  return guard(context, [&](Device &device) {
    const char *name = deref(kernel, "the kernel").name;
    if (checkCluster(deref(config, "the configuration")) > 1)
      requireHopper(device, "a cluster");
    if constexpr (withCuda)
      if (gpu::CudaDevice *cuda = device.cuda())
        return gpu::launchWith(*cuda, *kernel, *config, parameters);
    fail(SGPU_UNSUPPORTED, "the host device cannot launch the kernel ", name);
  });
}

/// The rules of cuTensorMapEncodeTiled, which does not say which one is broken.
static void checkTiles(const SgpuTiledArray &array) {
  if (array.rank < 1 || array.rank > 5)
    refuse("TMA needs a rank from 1 to 5, not ", array.rank);
  if (!array.data || !array.sizes || !array.strides || !array.box)
    refuse("TMA needs an array with its sizes, strides and box, not null");
  int64_t bytes = array.elementBytes, last = array.rank - 1;
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
    refuse("TMA needs elements of 1, 2, 4 or 8 bytes, not ", bytes);
  if (array.fill && (!array.isFloat || bytes == 1))
    refuse("TMA can fill with NaN only floats of 16 bits or more");
  if (array.interleave && array.rank < 3)
    refuse("TMA can interleave only from rank 3, not ", array.rank);
  int64_t alignment = array.interleave == 2 ? 32 : 16;
  if (reinterpret_cast<uintptr_t>(array.data) % alignment != 0)
    refuse("TMA needs an array that is aligned to ", alignment, " bytes");
  if (array.strides[last] != 1)
    refuse("TMA needs a last stride of 1, not ", array.strides[last]);
  for (int64_t dim = 0; dim <= last; ++dim) {
    if (array.sizes[dim] < 1 || array.sizes[dim] > int64_t(1) << 32)
      refuse("TMA needs sizes from 1 to 2^32, but dimension ", dim, " has ",
             array.sizes[dim]);
    if (array.box[dim] < 1 || array.box[dim] > 256)
      refuse("TMA needs a box of 1 to 256 along each dimension, but dimension ",
             dim, " has ", array.box[dim]);
    if (int64_t pitch = checkedSize(array.strides[dim], bytes);
        dim < last && (pitch < 0 || pitch % alignment != 0))
      refuse("TMA needs strides that are multiples of ", alignment,
             " bytes, but that of dimension ", dim, " is ", pitch, " bytes");
  }
  if (array.interleave)
    return;
  int64_t row = array.box[last] * bytes;
  if (row % 16 != 0)
    refuse("TMA needs a box whose rows are a multiple of 16 bytes, not ", row);
  if (array.swizzle > 0 && array.swizzle <= 3 && row > 16 << array.swizzle)
    refuse("the box's rows of ", row, " bytes exceed the swizzle of ",
           16 << array.swizzle);
}

SgpuStatus sgpuTensorMapCreate(SgpuContext *context,
                               const SgpuTiledArray *array, void **result) {
  guard(context, [&](Device &device) {
    checkTiles(deref(array, "the array"));
    requireHopper(device, "TMA");
  });
  sgpuAlloc(context, gpu::tensorMapBytes, result);
  return guard(context, [&]([[maybe_unused]] Device &device) {
    if constexpr (withCuda)
      gpu::writeTensorMap(*device.cuda(), *array, *result);
  });
}

void sgpuReportAnyFailure(SgpuContext *context, const char *location) {
  if (sgpuContextStatus(context) != SGPU_SUCCESS)
    sgpuReportFailure(context, location);
}
