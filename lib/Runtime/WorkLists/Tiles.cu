//===- Tiles.cu - A matrix's entries, tile by tile ------------------------===//

#include "Items.cuh"

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
/// The sorted entries, in steps that each lie in one tile.
struct Steps {
  /// It has the entries' positions and places.
  WorkList list;
  int32_t count, down;
  uint32_t across;
  /// For each entry, its tile, and the steps that start before it.
  Array<uint32_t> tiles;
  Array<int32_t> ranks;
};
} // namespace

static Steps cutSteps(CudaDevice &device, const Pattern &pattern,
                      int32_t entriesPerStep) {
  int32_t nnz = pattern.nnz, down = ceilDivide(pattern.rows, tileSize);
  uint32_t across = ceilDivide(pattern.cols, tileSize);
  Array<uint32_t> tileArray(device, nnz);
  Array<uint16_t> placeArray(device, nnz);
  uint32_t *unsortedTiles = tileArray.data();
  uint16_t *unsortedPlaces = placeArray.data();
  forEachEntry(device, pattern, [=] __device__(int32_t row, int32_t at) {
    int32_t column = pattern.columns[at];
    unsortedTiles[at] = row / tileSize * across + column / tileSize;
    unsortedPlaces[at] =
        static_cast<uint16_t>(row % tileSize * tilePitch + column % tileSize);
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
    int32_t first =
        lowerBound(tiles, max(i - tileSize * tileSize, 0), i, tiles[i]);
    ranks[i] = (i - first) % entriesPerStep == 0;
  });
  scanInPlace(device, ranks, nnz);
  int32_t count = device.download(ranks + nnz);
  list.entries = std::move(sorted.order.buffer);
  return {std::move(list),     count, down, across, std::move(sorted.keys),
          std::move(rankArray)};
}

std::optional<WorkList> gpu::stepTiles(CudaDevice &device,
                                       const Pattern &pattern,
                                       int32_t entriesPerStep, int32_t parts,
                                       int64_t mostSteps) {
  Steps cut = cutSteps(device, pattern, entriesPerStep);
  if (cut.count > mostSteps)
    return std::nullopt;
  WorkList &list = cut.list;
  const uint32_t *tiles = cut.tiles.data(), across = cut.across;
  const int32_t *ranks = cut.ranks.data(), nnz = pattern.nnz, count = cut.count,
                down = cut.down;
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

std::optional<WorkList>
gpu::listTiles(CudaDevice &device, const Pattern &pattern, int64_t mostTiles) {
  Steps cut = cutSteps(device, pattern, tileSize * tileSize);
  if (cut.count > mostTiles)
    return std::nullopt;
  const uint32_t *tiles = cut.tiles.data(), across = cut.across;
  const int32_t *ranks = cut.ranks.data(), nnz = pattern.nnz, count = cut.count;
  cut.list.blocks = cut.list.itemBlocks = count;
  Item *items = allocateInto<Item>(device, cut.list.items, count);
  forEach(device, count, [=] __device__(int32_t i) {
    int32_t first = rangeOf(ranks, nnz, i);
    int32_t end = i + 1 == count ? nnz : rangeOf(ranks, nnz, i + 1);
    items[i] = makeItem(static_cast<int32_t>(tiles[first] / across), first,
                        end - first);
    items[i].partAndParts = tiles[first] % across;
  });
  return std::move(cut.list);
}
