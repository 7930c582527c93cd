//===- Tiles.cu - A matrix's entries, tile by tile ------------------------===//

#include "Items.cuh"

#include <numeric>

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
/// The sorted entries, in steps that each lie in one tile.
struct Steps {
  /// It has the entries' positions and places.
  WorkList list;
  int32_t count, bands;
  /// The tiles of a band.
  uint32_t along;
  /// For each entry, its tile, and the steps that start before it.
  Array<uint32_t> tiles;
  Array<int32_t> ranks;
};
} // namespace

static Steps cutSteps(CudaDevice &device, const Pattern &pattern, TileGrid grid,
                      int32_t entriesPerStep) {
  int32_t nnz = pattern.nnz, down = ceilDivide(pattern.rows, grid.height),
          across = ceilDivide(pattern.cols, grid.width);
  int32_t bands = grid.byColumns ? across : down;
  uint32_t along = grid.byColumns ? down : across;
  Array<uint32_t> tileArray(device, nnz);
  Array<uint16_t> placeArray(device, nnz);
  uint32_t *unsortedTiles = tileArray.data();
  uint16_t *unsortedPlaces = placeArray.data();
  forEachEntry(device, pattern, [=] __device__(int32_t row, int32_t at) {
    int32_t column = pattern.columns[at];
    uint32_t i = row / grid.height, j = column / grid.width;
    unsortedTiles[at] = grid.byColumns ? j * along + i : i * along + j;
    int32_t place =
        row % grid.height * grid.pitch + column % grid.width * grid.cellBytes;
    unsortedPlaces[at] = static_cast<uint16_t>(
        grid.swizzled ? place ^ (place >> 3 & 0x70) : place);
  });
  Sorted sorted = sortKeys(device, unsortedTiles, nnz, int64_t(down) * across);
  const uint32_t *tiles = sorted.keys.data(), *order = sorted.order.data();

  // A step starts with each tile, and again when it is full.
  WorkList list;
  auto *places = allocateInto<uint16_t>(device, list.masks, nnz);
  Array<int32_t> rankArray(device, nnz + 1);
  int32_t *ranks = rankArray.data();
  forEach(device, nnz, [=] __device__(int32_t i) {
    places[i] = unsortedPlaces[order[i]];
    int32_t cells = grid.height * grid.width;
    ranks[i] = entriesPerStep >= cells
                   ? i == 0 || tiles[i - 1] != tiles[i]
                   : (i - lowerBound(tiles, max(i - cells, 0), i, tiles[i])) %
                             entriesPerStep ==
                         0;
  });
  scanInPlace(device, ranks, nnz);
  int32_t count = device.download(ranks + nnz);
  list.entries = std::move(sorted.order.buffer);
  return {std::move(list),     count, bands, along, std::move(sorted.keys),
          std::move(rankArray)};
}

std::optional<WorkList> gpu::stepTiles(CudaDevice &device,
                                       const Pattern &pattern,
                                       int32_t entriesPerStep, int32_t parts,
                                       int64_t mostSteps) {
  // These places count elements.
  TileGrid grid = {tileSize, tileSize, 1, tilePitch, false, false};
  Steps cut = cutSteps(device, pattern, grid, entriesPerStep);
  if (cut.count > mostSteps)
    return std::nullopt;
  WorkList &list = cut.list;
  const uint32_t *tiles = cut.tiles.data(), across = cut.along;
  const int32_t *ranks = cut.ranks.data(), nnz = pattern.nnz, count = cut.count,
                down = cut.bands;
  auto *steps =
      allocateInto<uint2>(device, list.starts, count + spareTileSteps);
  forEach(device, count + spareTileSteps, [=] __device__(int32_t step) {
    if (step >= count) {
      steps[step] = {0, 0};
      return;
    }
    uint32_t first = rangeOf(ranks, nnz, step);
    uint32_t end = step + 1 == count ? nnz : rangeOf(ranks, nnz, step + 1);
    steps[step] = {first, tiles[first] % across | (end - first)
                                                      << tileColumnBits};
  });

  list.blocks = list.itemBlocks = down * parts;
  list.splitBlocks = parts > 1 ? list.blocks : 0;
  Item *items = allocateInto<Item>(device, list.items, list.blocks);
  forEach(device, list.blocks, [=] __device__(int32_t block) {
    // The sort keeps the entries of a block of rows in that block's range.
    int32_t tileRow = block / parts, part = block % parts;
    int32_t first = ranks[pattern.offsets[int64_t(tileRow) * tileSize]];
    int32_t all =
        ranks[pattern.offsets[min((tileRow + 1) * tileSize, pattern.rows)]] -
        first;
    items[block] = makePart(tileRow, first, all, part, parts);
  });
  return std::move(list);
}

/// An item for each tile that has entries, with its band in place of a row.
static std::optional<WorkList> listStrips(CudaDevice &device,
                                          const Pattern &pattern, TileGrid grid,
                                          int64_t mostTiles) {
  Steps cut = cutSteps(device, pattern, grid, INT32_MAX);
  const int32_t *ranks = cut.ranks.data(), nnz = pattern.nnz, count = cut.count;
  if (count > std::min<int64_t>(mostTiles, (INT32_MAX - nnz) / stripEntries))
    return std::nullopt;
  Array<int32_t> entryArray(device, count + 1), stripArray(device, count + 1);
  int32_t *firstEntries = entryArray.data(), *firstStrips = stripArray.data();
  forEach(device, count + 1, [=] __device__(int32_t i) {
    firstEntries[i] = i == count ? nnz : rangeOf(ranks, nnz, i);
  });
  forEach(device, count, [=] __device__(int32_t i) {
    firstStrips[i] =
        ceilDivide(firstEntries[i + 1] - firstEntries[i], stripEntries);
  });
  scanInPlace(device, firstStrips, count);

  WorkList list;
  list.blocks = list.itemBlocks = count;
  const uint32_t *tiles = cut.tiles.data(), along = cut.along;
  Item *items = allocateInto<Item>(device, list.items, count);
  forEach(device, count, [=] __device__(int32_t i) {
    uint32_t tile = tiles[firstEntries[i]];
    items[i] = makeItem(static_cast<int32_t>(tile / along), firstStrips[i],
                        firstStrips[i + 1] - firstStrips[i]);
    items[i].partAndParts = tile % along;
  });

  int32_t padded = device.download(firstStrips + count) * stripEntries;
  auto *positions = allocateInto<uint32_t>(device, list.entries, padded);
  auto *places = allocateInto<uint16_t>(device, list.masks, padded);
  const auto *sortedPositions = cut.list.entries.get<uint32_t>();
  const auto *sortedPlaces = cut.list.masks.get<uint16_t>();
  forEach(device, padded, [=] __device__(int32_t at) {
    // The lanes' first entries are neighbours, so that their values are too.
    constexpr int perLane = stripEntries / warpLanes;
    int32_t strip = at / stripEntries, i = rangeOf(firstStrips, count, strip);
    int32_t entry = firstEntries[i] + (strip - firstStrips[i]) * stripEntries +
                    at % perLane * warpLanes + at % stripEntries / perLane;
    bool exists = entry < firstEntries[i + 1];
    positions[at] = sortedPositions[exists ? entry : firstEntries[i + 1] - 1];
    places[at] = exists ? sortedPlaces[entry] + 1 : 0;
  });
  return list;
}

std::optional<WorkList>
gpu::listTiles(CudaDevice &device, const Pattern &pattern, int64_t mostTiles) {
  return listStrips(device, pattern,
                    {tileSize, tileSize, 4, 4 * tilePitch, false, false},
                    mostTiles);
}

std::optional<WorkList> gpu::runBands(CudaDevice &device,
                                      const Pattern &pattern, TileGrid grid,
                                      int64_t wave, int64_t layers,
                                      int32_t mostSteps, int32_t emptyStep,
                                      int64_t mostTiles) {
  std::optional<WorkList> list = listStrips(device, pattern, grid, mostTiles);
  if (!list)
    return list;
  list->starts = std::move(list->items);
  std::vector<Item> steps(list->blocks);
  device.copy(steps.data(), list->starts.get(), list->starts.size());
  int32_t bands = grid.byColumns ? ceilDivide(pattern.cols, grid.width)
                                 : ceilDivide(pattern.rows, grid.height);
  std::vector<int32_t> starts(bands + 1);
  Dealing dealing = {wave, layers, mostSteps, /*crosses=*/true, emptyStep, {0}};
  for (const Item &step : steps) {
    ++starts[step.row + 1];
    dealing.times.push_back(dealing.times.back() + emptyStep +
                            step.lengthAndExtra);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  listRuns(device, starts, dealing, *list);
  return list;
}

template <typename T>
static Buffer upload(CudaDevice &device, const std::vector<T> &elements) {
  Array<T> array(device, static_cast<int64_t>(elements.size()));
  device.copy(array.data(), elements.data(), array.buffer.size());
  return std::move(array.buffer);
}

void gpu::listRuns(CudaDevice &device, const std::vector<int32_t> &starts,
                   const Dealing &dealing, WorkList &list) {
  std::vector<TileRun> runs = dealSteps(starts, dealing);
  list.blocks = list.itemBlocks = static_cast<int32_t>(runs.size());
  std::vector<int32_t> items;
  std::vector<int2> ranges(starts.size() - 1);
  for (int32_t block = 0; block < list.blocks; ++block) {
    const TileRun &run = runs[block];
    items.insert(items.end(),
                 {run.firstTile, run.endTile, run.firstStep, run.endStep});
    for (int32_t tile = run.firstTile; tile < run.endTile; ++tile) {
      int32_t slot = block + (dealing.crosses ? tile : 0);
      int2 &range = ranges[tile];
      range = {range.y > 0 ? range.x : slot, slot + 1};
      list.mostSlots = std::max(list.mostSlots, range.y - range.x);
      list.slots = range.y;
    }
  }
  items.insert(items.end(), starts.begin(), starts.end());
  list.items = upload(device, items);
  list.slotRanges = upload(device, ranges);
}
