//===- DotApi.cpp - Packing weights, and checking a product on them -------===//

#include "DotCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"
#include "sparse-gpu-rt/Linked.h"
#include "sparse-gpu-rt/PackedBytes.h"

#include <numeric>

using namespace sgpu;

DenseRoom::DenseRoom(Device &device, const Extent &extent) {
  array.type = extent.type;
  array.rank = static_cast<int>(extent.rank());
  array.elementBytes = static_cast<int>(bytesOf(extent.type));
  int64_t count = 1;
  for (int dim = array.rank - 1; dim >= 0; --dim) {
    array.sizes[dim] = extent.sizes[dim];
    array.strides[dim] =
        std::exchange(count, checkedSize(count, extent.sizes[dim]));
  }
  memory = Buffer(device, count, extent.type);
  array.data = memory.get<char>();
}

static PackedLayout layOutGroups(const PackedExtent &extent) {
  auto count = [&](int64_t first, int64_t last) {
    return std::accumulate(extent.sizes.begin() + first,
                           extent.sizes.begin() + last, int64_t(1),
                           std::multiplies());
  };
  return {extent.type, count(0, extent.batchRank),
          count(extent.batchRank, extent.contractingFrom()),
          count(extent.contractingFrom(), extent.rank())};
}

/// The blocks that take so many bytes, rounded down.
static int64_t countBlocks(const PackedExtent &extent, int64_t bytes) {
  auto taken = [&](int64_t blocks) {
    return PackedBlocks::countBytes(extent.sizes[0], extent.block, blocks);
  };
  return std::max<int64_t>(bytes - taken(0), 0) / (taken(1) - taken(0));
}

SgpuPacked::SgpuPacked(Device &device, PackedExtent given, int64_t bytes,
                       int64_t unit, void *borrowed)
    : Located(device, description), extent(std::move(given)), bytes(bytes),
      unit(unit), layout(layOutGroups(extent)),
      owned(borrowed ? Buffer() : Buffer(device, bytes)),
      data(borrowed ? borrowed : owned.get()), captured(device.isCapturing()) {
  if (extent.packing != SGPU_PACK_BLOCKS)
    return;
  SgpuSparse arrays =
      describeShape({SGPU_BSR, SGPU_I32, unit, unit},
                    {extent.type, extent.sizes[0], extent.sizes[1]},
                    countBlocks(extent, bytes));
  PackedBlocks places(data, arrays.rows, unit, arrays.nnz);
  arrays.outer.data = places.offsets;
  arrays.inner.data = places.columns;
  arrays.values = places.values;
  matrix = std::make_unique<SgpuSpMat>(device, arrays);
}

std::unique_ptr<SgpuPacked> sgpu::pack(Device &device, int batchRank,
                                       int contractingRank,
                                       const Strided &values,
                                       const Strided &meta) {
  int sparse = values.rank - 1;
  PackedExtent extent = {scaleExtent(values.extent(), sparse, 2, 4), batchRank,
                         contractingRank};
  auto packed = std::make_unique<SgpuPacked>(device, extent,
                                             layOutGroups(extent).bytes(), 0);
  auto run = [&](const auto &body) { loop(device, body.count(), body); };
  if (PackRun::takes(values, contractingRank))
    run(PackRun(values, meta, packed->groups()));
  else
    run(PackWord{{values, meta, sparse}, packed->groups()});
  return packed;
}

SgpuStatus sgpuPack(SgpuContext *context, int32_t batchRank,
                    int32_t contractingRank, const SgpuView *values,
                    const SgpuView *meta, SgpuPacked **result) {
  return createHandle(context, result, [&](Device &device) {
    Strided kept = Strided::of(values, "the value array");
    Strided words = Strided::of(meta, "the metadata");
    require(checkRoles(kept.rank, batchRank, contractingRank));
    require(checkCompressed(kept.rank - 1, kept.extent(), words.extent()));
    return pack(device, batchRank, contractingRank, kept, words);
  });
}

void SgpuPacked::unpack(Device &device, const Strided &out, Copying how) const {
  if (extent.packing == SGPU_PACK_BLOCKS)
    return loop(device, out.count() / weights::square,
                CopyBlockRun{Cells(out), blocks(), how});
  if (extent.packing == SGPU_PACK_UNSTRUCTURED)
    return loop(device, bitmap().count * PackedBitmap::lanes,
                CopyLane{Cells(out), bitmap(), CopyLane::Unpack});
  int sparse = out.rank - 1;
  loop(device, out.count() / 4,
       ExpandGroup<PackedGroups>{groups(),
                                 {out, sparse, out.sizes[sparse] / 4}});
}

SgpuStatus sgpuUnpack(SgpuContext *context, const SgpuPacked *weights,
                      const SgpuView *out) {
  return guard(context, [&](Device &device) {
    Strided to = Strided::of(out, "the result");
    require(checkExtent("the result", to.extent(),
                        use(device, weights, "the packed operand").extent));
    weights->unpack(device, to);
  });
}

SgpuStatus sgpuPackedGet(SgpuContext *context, const SgpuPacked *weights,
                         SgpuPackedInfo *result) {
  return guard(context, [&](Device &) {
    const PackedExtent &extent = deref(weights, "the packed operand").extent;
    deref(result, "the result") = {extent.type,
                                   static_cast<int32_t>(extent.rank()),
                                   static_cast<int32_t>(extent.batchRank),
                                   static_cast<int32_t>(extent.contractingRank),
                                   extent.sizes.data(),
                                   weights->bytes,
                                   extent.packing,
                                   static_cast<int32_t>(weights->unit)};
  });
}

SgpuStatus sgpuPackedGetBytes(SgpuContext *context, const SgpuPacked *weights,
                              void **result) {
  return guard(context, [&](Device &device) {
    deref(result, "the result") =
        use(device, weights, "the packed operand").data;
  });
}

/// The nearest to `bytes` that such weights can take.
static int64_t countBytes(const PackedExtent &extent, int64_t bytes) {
  if (extent.packing == SGPU_PACK_TWO_FOUR)
    return layOutGroups(extent).bytes();
  if (extent.packing == SGPU_PACK_BLOCKS)
    return PackedBlocks::countBytes(extent.sizes[0], extent.block,
                                    countBlocks(extent, bytes));
  PackedBitmap shape(nullptr, extent.sizes[0], extent.sizes[1]);
  return std::max(bytes, shape.tableBytes() +
                             shape.count * weights::Bitmap::pairHeadBytes);
}

SgpuStatus sgpuPackedBorrow(SgpuContext *context, const SgpuPackedInfo *info,
                            void *bytes, SgpuPacked **result) {
  return guard(context, [&](Device &device) {
    SgpuPacked *&handle = deref(result, "the result");
    const SgpuPackedInfo &given = deref(info, "the description");
    // The dense form has no memory; this view checks its type and sizes.
    std::vector<int64_t> strides(std::max(given.rank, 0));
    SgpuView view = {bytes, given.type, given.rank, given.sizes,
                     strides.data()};
    Strided dense = Strided::of(&view, "the packed operand");
    bool hasBlocks = given.packing == SGPU_PACK_BLOCKS;
    PackedExtent extent = {dense.extent(), given.batchRank,
                           given.contractingRank, given.packing,
                           hasBlocks ? given.unit : 0};
    require(checkPacked(extent));
    if (given.packing == SGPU_PACK_AUTO || (hasBlocks && given.unit == 0))
      refuse("packed bytes must have one format, and one size of blocks");
    if (int64_t right = countBytes(extent, given.bytes); given.bytes != right)
      refuse("these weights take ", right, " bytes when packed, not ",
             given.bytes);
    if (reinterpret_cast<uintptr_t>(bytes) % 16 != 0)
      refuse("packed weights must be aligned to 16 bytes");
    handle = context->adopt(std::make_unique<SgpuPacked>(
        device, extent, given.bytes, given.unit, bytes));
  });
}

SgpuStatus sgpuPackedDestroy(SgpuContext *context, SgpuPacked *weights) {
  return destroyDescriptor(context, weights);
}

SgpuStatus sgpuPackedExpect(SgpuContext *context, const SgpuPacked *weights,
                            SgpuType type, int32_t rank, const int64_t *sizes,
                            int32_t batchRank, int32_t contractingRank,
                            SgpuPacking packing, int32_t block) {
  return guard(context, [&](Device &device) {
    const PackedExtent &actual = use(device, weights, "the handle").extent;
    require(checkExtent("the packed operand", actual,
                        {type, {sizes, sizes + rank}}));
    if (actual.batchRank != batchRank ||
        actual.contractingRank != contractingRank)
      refuse("the weights have ", actual.batchRank, " batch and ",
             actual.contractingRank, " contracting dimensions, not ", batchRank,
             " and ", contractingRank);
    if (packing != SGPU_PACK_AUTO && packing != actual.packing)
      refuse("the weights have the format ", packingNames[actual.packing],
             ", not ", packingNames.at(packing));
    if (block != 0 && block != actual.block)
      refuse("the weights have blocks of ", actual.block, ", not ", block);
  });
}

static SgpuStatus dot(SgpuContext *context, const SgpuStrategy *strategy,
                      SgpuPacked *weights, bool transposed,
                      const SgpuView *dense, const SgpuView *out,
                      int32_t accumulate, const int64_t *words,
                      int32_t numWords) {
  return guard(context, [&](Device &device) {
    const PackedExtent &a = use(device, weights, "the packed operand").extent;
    Strided b = Strided::of(dense, "the dense operand");
    Strided c = Strided::of(out, "the result");
    require(checkDotTypes(a.type, c.type, accumulate, words));
    require(checkPackedDot(a, b.extent(), c.extent(), transposed));
    refuseOverlap(b, c);
    refuseSelfOverlap(c);
    if (c.count() == 0)
      return;

    auto batchRank = static_cast<int>(a.batchRank);
    DotCall call = {
        strategy ? *strategy : SgpuStrategy(),
        weights,
        {b, batchRank, batchRank + static_cast<int>(a.contractingRank)},
        {c, batchRank, static_cast<int>(a.contractingFrom())},
        accumulate != 0,
        words,
        numWords,
        transposed};
    if (call.strategy.backend == SGPU_BACKEND_LIBRARY &&
        !call.isPlainTwoFour() && device.cuda())
      refuse("cuSPARSELt takes only 2:4 weights, which are not transposed");
    if (weights->isBorrowed()) {
      if (call.strategy.backend == SGPU_BACKEND_LIBRARY)
        refuse("cuSPARSELt would not see a change of borrowed weights");
      call.strategy.backend = SGPU_BACKEND_GENERATED;
    }
    if constexpr (withCuda)
      if (auto *cuda = device.cuda())
        return call.isPlainTwoFour() ? gpu::multiply(*cuda, call)
                                     : gpu::multiplyAsMatrix(*cuda, call);
    if (words)
      refuse("an epilogue's words are for kernels, which the host cannot run");
    device.note("dot: host loops");
    host::multiply(device, call);
  });
}

SgpuStatus sgpuDot(SgpuContext *context, const SgpuStrategy *strategy,
                   SgpuPacked *weights, const SgpuView *dense,
                   const SgpuView *out, int32_t accumulate,
                   const int64_t *words, int32_t numWords) {
  return dot(context, strategy, weights, false, dense, out, accumulate, words,
             numWords);
}

SgpuStatus sgpuDotTransposed(SgpuContext *context, const SgpuStrategy *strategy,
                             SgpuPacked *weights, const SgpuView *dense,
                             const SgpuView *out, int32_t accumulate,
                             const int64_t *words, int32_t numWords) {
  return dot(context, strategy, weights, true, dense, out, accumulate, words,
             numWords);
}

#if !SPARSE_GPU_WITH_CUDA
void sgpuSetCusparseLtFallback(const char *) {}
#endif
