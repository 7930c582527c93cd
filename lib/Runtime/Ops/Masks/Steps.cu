//===- Steps.cu - Making the lists of steps on a GPU ----------------------===//

#include "Runtime/CUDA/Parallel.cuh"
#include "Steps.h"

using namespace sgpu;
using namespace sgpu::gpu;
using namespace sgpu::masks;

/// A warp takes a tile of either side.
static void findRanges(CudaDevice &device, Ids first, Ids second) {
  int64_t before = first.array.sizes[0] * first.tiles;
  forEachGroup(
      device, before + second.array.sizes[0] * second.tiles, warpLanes,
      [=] __device__(int64_t number, int lane) {
        const Ids &ids = number < before ? first : second;
        number -= number < before ? 0 : before;
        auto load = [&](int at) {
          return ids.load(
              number / ids.tiles,
              min(number % ids.tiles * side + at, ids.array.sizes[1] - 1));
        };
        int64_t a = load(lane), b = load(lane + warpLanes);
        IdRange range = {min(a, b), max(a, b)};
        for (int apart = 1; apart < warpLanes; apart *= 2)
          range = {min(range.least, __shfl_xor_sync(~0U, range.least, apart)),
                   max(range.most, __shfl_xor_sync(~0U, range.most, apart))};
        if (lane == 0)
          ids.ranges[number] = range;
      });
}

/// A warp counts the bands that have more steps than its own.
static void sortBands(CudaDevice &device, Listing listing) {
  forEachGroup(
      device, listing.numLists, warpLanes,
      [=] __device__(int64_t number, int lane) {
        Listing::List list = listing.getList(number);
        int32_t count = list.getHead().count, rank = 0;
        for (int64_t other = lane; other < list.own.bands; other += warpLanes) {
          int32_t theirs = list.getHead(other - list.band).count;
          rank += theirs > count || (theirs == count && other < list.band);
        }
        rank = __reduce_add_sync(~0U, rank);
        if (lane == 0)
          list.getHead(rank - list.band).band = static_cast<int32_t>(list.band);
      });
}

void masks::listOnGpu(CudaDevice &device, const Listing &given) {
  Listing listing = given;
  if (listing.queryIds.ranges)
    findRanges(device, listing.queryIds, listing.keyIds);
  forEachGroup(
      device, listing.numLists, warpLanes,
      [=] __device__(int64_t number, int lane) {
        Listing::List list = listing.getList(number);
        int32_t count = 0;
        for (int64_t at = list.first; at < list.end; at += warpLanes) {
          Step step = {};
          if (at + lane < list.end)
            step = listing.getStep(list, at + lane);
          bool counts = (step.firstKind | step.secondKind) != Step::empty;
          uint32_t votes = __ballot_sync(~0U, counts);
          if (counts)
            list.steps[count + 1 + __popc(votes & ((1U << lane) - 1))] = step;
          count += __popc(votes);
        }
        if (lane == 0)
          list.finish(count);
      });
  // With more bands than this, the last to end matters little.
  constexpr int64_t mostSorted = 1024;
  if ((listing.queryIds.ranges || listing.tiles.elementBytes != 0) &&
      std::max(listing.byQueries.bands, listing.byKeys.bands) <= mostSorted)
    sortBands(device, listing);
}
