//===- TilingApi.cpp - Checking tile_mask ---------------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Formats/HostTarget.h"
#include "Runtime/Operands/SparseOperand.h"
#include "Tiling.h"

using namespace sgpu;
using namespace sgpu::masks;

static Tiling describe(Device &device, SgpuSpMat *pattern,
                       const SgpuMaskArray *given) {
  Tiling job{};
  job.dense = deref(given, "the arrays");
  std::array<int64_t, 4> shape{};
  std::copy_n(job.dense.sizes, shape.size(), shape.begin());
  if (job.dense.elementBytes == 0) {
    use(device, pattern, "the pattern").refuseBatch("the pattern");
    shape = {1, 1, pattern->arrays.rows, pattern->arrays.cols};
  }
  std::array<SgpuMaskArray, numRoles> arrays{};
  std::copy_n(given + 1, 4, arrays.begin() + Tiles);
  checkArrays(arrays.data(), describeMask(shape), Tiles, Indices);
  requireContiguous(arrays[Tiles], Tiles);
  job.members = checkedSize(shape[0], shape[1]);
  if (arrays[Tiles].sizes[0] != shape[0] || arrays[Tiles].sizes[1] != shape[1])
    refuse("the source has ", job.members,
           " masks, but the tiles have room for ",
           arrays[Tiles].sizes[0] * arrays[Tiles].sizes[1]);
  job.rows = shape[2];
  job.cols = shape[3];
  job.down = countTiles(job.rows);
  job.across = countTiles(job.cols);
  if (int64_t tiles = checkedSize(job.members, job.down * job.across);
      tiles > mostTiles)
    refuse("a mask may have 2^26 tiles, not ", tiles);
  job.tiles = static_cast<int32_t *>(arrays[Tiles].data);
  job.bitmaps = static_cast<uint64_t *>(arrays[Bitmaps].data);
  job.offsets = static_cast<int32_t *>(arrays[Offsets].data);
  job.indices = static_cast<int32_t *>(arrays[Indices].data);
  job.roomForBitmaps = arrays[Bitmaps].sizes[0];
  job.roomForIndices = arrays[Indices].sizes[0];
  if (job.dense.elementBytes == 0) {
    const SgpuCsr &csr = SparseOperand(device, *pattern, SGPU_NON_TRANSPOSE,
                                       "the pattern", SparseOperand::SortedRows)
                             .view.pattern.csr;
    job.offsetsOfPattern = {csr.offsets, csr.indexType, 1, 0};
    job.columns = {csr.columns, csr.indexType, 1, 0};
  }
  return job;
}

static TilingCounts run(Device &device, const Tiling &job) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return tileOnGpu(*cuda, job);
  return tileMask(HostTarget{device}, job);
}

SgpuStatus sgpuTileMask(SgpuContext *context, SgpuSpMat *pattern,
                        const SgpuMaskArray *arrays, int64_t *numBitmaps,
                        int64_t *numIndices, int64_t *numEntries) {
  return guard(context, [&](Device &device) {
    TilingCounts counts = run(device, describe(device, pattern, arrays));
    deref(numBitmaps, "the result") = counts.bitmaps;
    deref(numIndices, "the result") = counts.indices;
    deref(numEntries, "the result") = counts.entries;
  });
}
