//===- TwoFourApi.cpp - Pruning, compressing and decompressing ------------===//

#include "DotCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"

using namespace sgpu;

static Lines groupsOf(const Strided &dense, int64_t dimension) {
  return {dense, dimension, dense.sizes[dimension] / 4};
}

static std::array<Strided, 2> getCompressed(const SgpuView *values,
                                            const SgpuView *meta) {
  return {Strided::of(values, "the value array"),
          Strided::of(meta, "the metadata")};
}

SgpuStatus sgpuPrune(SgpuContext *context, int64_t dimension,
                     const SgpuView *dense, const SgpuView *out) {
  return guard(context, [&](Device &device) {
    Strided from = Strided::of(dense, "the dense array");
    Strided to = Strided::of(out, "the result");
    require(checkPrune(dimension, from.extent(), to.extent()));
    bool inPlace = from.data == to.data;
    for (int dim = 0; dim < from.rank; ++dim)
      inPlace &= from.sizes[dim] == 1 || from.strides[dim] == to.strides[dim];
    if (!inPlace)
      refuseOverlap(from, to);
    refuseSelfOverlap(to);
    loop(device, from.count() / 4,
         PruneGroup{groupsOf(from, dimension), groupsOf(to, dimension)});
  });
}

/// A group as a slice of the dense array, such as [3, 8:12].
static std::string describeGroup(const Strided &dense, int64_t dimension,
                                 int64_t index) {
  std::string text = "]";
  for (int dim = dense.rank - 1; dim >= 0; --dim) {
    int64_t size = dense.sizes[dim] / (dim == dimension ? 4 : 1);
    int64_t at = index % size;
    index /= size;
    text = concat(
        dim == 0 ? "[" : ", ",
        dim == dimension ? concat(4 * at, ":", 4 * at + 4) : concat(at), text);
  }
  return text;
}

int64_t sgpu::findCrowdedGroup(Device &device, const Strided &dense,
                               int64_t dimension) {
  if (device.isCapturing())
    refuse("compress waits for its check of the input, so it cannot be "
           "captured in a CUDA graph");
  int64_t groups = dense.count() / 4, first = groups;
  Buffer found(device, sizeof first);
  device.fill(found.get(), 1, &first, sizeof first);
  loop(device, groups,
       FindCrowdedGroup{groupsOf(dense, dimension),
                        found.get<unsigned long long>()});
  device.copy(&first, found.get(), sizeof first);
  return first < groups ? first : -1;
}

void sgpu::compress(Device &device, int64_t dimension, const Strided &dense,
                    const Strided &values, const Strided &meta) {
  if (int64_t first = findCrowdedGroup(device, dense, dimension); first >= 0)
    refuse("the input is not 2:4: the group at ",
           describeGroup(dense, dimension, first),
           " has more than two non-zeros; prune it first, with the option "
           "prune, or pack a 16-bit matrix in the format auto");
  int64_t steps = meta.sizes[dimension];
  loop(device, meta.count(),
       CompressWord{{dense, dimension, steps},
                    {values, dimension, steps},
                    {meta, dimension, steps},
                    dense.sizes[dimension] / 4});
}

SgpuStatus sgpuCompress(SgpuContext *context, int64_t dimension,
                        const SgpuView *dense, const SgpuView *values,
                        const SgpuView *meta) {
  return guard(context, [&](Device &device) {
    Strided from = Strided::of(dense, "the dense array");
    auto [kept, words] = getCompressed(values, meta);
    require(
        checkCompress(dimension, from.extent(), kept.extent(), words.extent()));
    refuseOverlap(from, kept);
    refuseOverlap(from, words);
    refuseOverlap(kept, words);
    refuseSelfOverlap(kept);
    refuseSelfOverlap(words);
    compress(device, dimension, from, kept, words);
  });
}

SgpuStatus sgpuDecompress(SgpuContext *context, int64_t dimension,
                          const SgpuView *values, const SgpuView *meta,
                          const SgpuView *out) {
  return guard(context, [&](Device &device) {
    auto [kept, words] = getCompressed(values, meta);
    Strided to = Strided::of(out, "the result");
    require(
        checkDecompress(dimension, kept.extent(), words.extent(), to.extent()));
    refuseOverlap(kept, to);
    refuseOverlap(words, to);
    refuseSelfOverlap(to);
    loop(device, to.count() / 4,
         ExpandGroup<CompressedGroups>{{kept, words, dimension},
                                       groupsOf(to, dimension)});
  });
}
