//===- StepsHost.cpp - Laying out the lists of steps, and making them -----===//

#include "Runtime/Core/Interrupts.h"
#include "Steps.h"

using namespace sgpu;
using namespace sgpu::masks;

static void listOnHost(const Listing &listing) {
  for (const Ids &ids : {listing.queryIds, listing.keyIds})
    for (int64_t member = 0; ids.ranges && member < ids.array.sizes[0];
         ++member)
      for (int64_t row = 0; row < ids.array.sizes[1]; ++row, spend()) {
        IdRange &range = ids.ranges[member * ids.tiles + row / side];
        int64_t id = ids.load(member, row);
        range = row % side == 0 ? IdRange{id, id}
                                : IdRange{std::min(range.least, id),
                                          std::max(range.most, id)};
      }
  for (int64_t number = 0; number < listing.numLists; ++number) {
    Listing::List list = listing.getList(number);
    int32_t count = 0;
    for (int64_t tile = list.first; tile < list.end; ++tile, spend())
      if (Step step = listing.getStep(list, tile);
          step.firstKind != Step::empty || step.secondKind != Step::empty)
        list.steps[++count] = step;
    list.finish(count);
  }
}

StepLists::StepLists(const Call &call) {
  const SgpuMaskArray *arrays = call.arrays;
  for (Role role : {QueryIds, KeyIds, Tiles})
    batch = std::max(batch, arrays[role].sizes[0]);
  heads = std::max(heads, arrays[Tiles].sizes[1]);
  int64_t span = std::max<int64_t>(int64_t(call.high) - call.low, 0);
  std::array<int64_t, 2> lengths = {call.rows, call.cols}, counts{};
  for (int own = 0; own <= call.isGradient(); ++own) {
    sides[own].bands = (lengths[own] + Step::band - 1) / Step::band;
    sides[own].pitch = 1 + std::min(countTiles(lengths[1 - own]),
                                    countTiles(span + Step::band) + 1);
    counts[own] =
        checkedSize(batch * heads, sides[own].bands * sides[own].pitch);
  }
  std::array<Ids, 2> ids = {{{arrays[QueryIds], countTiles(call.rows), nullptr},
                             {arrays[KeyIds], countTiles(call.cols), nullptr}}};
  auto countRanges = [](const Ids &it) { return it.array.sizes[0] * it.tiles; };
  static_assert(sizeof(Step) == sizeof(IdRange));
  memory = call.device.scratch(
      Scratch::Marks, checkedSize(counts[0] + counts[1] + countRanges(ids[0]) +
                                      countRanges(ids[1]),
                                  sizeof(Step)));
  sides[0].steps = static_cast<Step *>(memory.memory);
  sides[1].steps = sides[0].steps + counts[0];
  if (call.has(QueryIds)) {
    ids[0].ranges = reinterpret_cast<IdRange *>(sides[1].steps + counts[1]);
    ids[1].ranges = ids[0].ranges + countRanges(ids[0]);
  }

  Listing listing = {call.rows,
                     call.cols,
                     call.low,
                     call.high,
                     ids[0],
                     ids[1],
                     arrays[Tiles],
                     arrays[Bitmaps].sizes[0],
                     sides[0],
                     sides[1],
                     batch * heads,
                     heads,
                     batch * heads * (sides[0].bands + sides[1].bands)};
  if constexpr (withCuda)
    if (auto *cuda = call.device.cuda()) {
      listOnGpu(*cuda, listing);
      return;
    }
  listOnHost(listing);
}
