//===- BitmapGrid.h - A bitmap kernel's launches and times ------*- C++ -*-===//

#pragma once

#include "WeightFamily.h"

#include <cmath>

namespace sgpu::gpu::bitmaps {
using weights::Bitmap;
using weights::BitmapShape;

/// How many blocks share a tile's steps, and whether they form a cluster.
struct Split {
  int64_t parts;
  bool inCluster;

  std::string name() const {
    return concat(inCluster ? "/cluster" : "/split", parts);
  }
};

/// A part of the result: so many columns of the bands from `firstBand` on.
struct Share {
  int64_t firstBand, columns;
};

/// One way to launch a variant on a share.
struct Grid : Split {
  Grid(const BitmapShape &shape, const ProductProblem &problem, Share share,
       int64_t allSteps, Split split)
      : Split(split), firstBand(share.firstBand),
        slices(countSlices(shape, share.columns)),
        pieceBytes(std::max<int64_t>(problem.longestRow(), Bitmap::headBytes)),
        steps((allSteps + parts - 1) / parts) {
    int64_t allBands =
        roundUp(problem.matrix.rows, Bitmap::rows) / Bitmap::rows - firstBand;
    // Large clusters leave some multiprocessors out.
    int64_t all = problem.gpu.multiprocessors * (peers() > 2 ? 6 : 7) / 7;
    tiles = std::max<int64_t>((allBands - 1) / shape.bands() + 1, 1);
    waves = (blocks() - 1) / all + 1;
    // Fewer bands in each block fill the last wave.
    bands =
        std::max<int64_t>(allBands - 1, 0) / (waves * all / (slices * parts)) +
        1;
    tiles = (allBands + bands - 1) / bands;
  }

  int64_t peers() const { return inCluster ? parts : 1; }
  int64_t blocks() const { return tiles * slices * parts; }
  bool fits(const ProductProblem &problem) const {
    return stages > 0 && sharedBytes <= problem.gpu.sharedBytesPerBlock;
  }
  double density() const {
    return static_cast<double>(pieceBytes) / Bitmap::mostBytes;
  }

  int64_t firstBand, slices, pieceBytes, steps, tiles, waves, bands;
  /// A family sets these. With no stages, the ring does not fit.
  int64_t stages = 0, sharedBytes = 0;
};

/// The most that each of two blocks on a multiprocessor can have.
inline int64_t halveSharedBytes(const ProductProblem &problem) {
  return (problem.gpu.sharedBytesPerBlock - 1024) / 2;
}

/// Those that a tile of eight bands would have, with as many sums.
inline double countColumns(const BitmapShape &shape) {
  return shape.slice() * shape.bands() / 8.0;
}

struct OnMma : weights::BitmapMma {
  static int64_t getStepDepth(const Shape &shape) { return shape.depth; }
  static int64_t getMostSteps(const Shape &, const ProductProblem &) {
    return Shape::mostSteps;
  }

  static void layOutRing(Grid &grid, const Shape &shape,
                         const ProductProblem &problem) {
    int64_t stageBytes =
        shape.denseBytes() + shape.threads / 32 * grid.pieceBytes;
    int64_t stages =
        std::min<int64_t>({problem.gpu.sharedBytesPerBlock / stageBytes,
                           grid.steps + 1, Shape::mostStages});
    grid.stages = stages < 2 ? 0 : stages;
    grid.sharedBytes =
        std::max<int64_t>(stages * stageBytes, shape.sharedBytes);
  }

  static double estimateStep(const Grid &grid, const Shape &shape) {
    constexpr double base = 0.16, perDensity = 1, perColumn = 0.016,
                     alone = 1.25;
    return (base + perDensity * grid.density() + perColumn * shape.slice()) *
           (shape.sharers == 1 ? alone : shape.sharers);
  }

  static void complete(Arguments<Numbers> &, const Grid &, const Shape &,
                       const Dense &) {}
};

struct OnWgmma : weights::BitmapWgmma {
  static int64_t countBarrierBytes(const Shape &shape) {
    return int64_t(16) * shape.mostStages();
  }
  static int64_t getStepDepth(const Shape &) { return Bitmap::cols; }
  static int64_t getMostSteps(const Shape &shape,
                              const ProductProblem &problem) {
    return getLongestSum(problem.second.type) / Bitmap::cols * shape.sharers;
  }

  static void layOutRing(Grid &grid, const Shape &shape,
                         const ProductProblem &problem) {
    grid.stages = 0;
    // A slot always has the same sharer, which thus sees each phase of its
    // barrier. Past two steps for each, a ring in over half of the memory is
    // slower.
    for (int64_t stages = shape.sharers; stages <= shape.mostStages();
         stages += shape.sharers) {
      int64_t ring =
          stages * shape.denseBytes() +
          shape.countPieceSlots(stages) * grid.bands * grid.pieceBytes;
      int64_t bytes =
          std::max<int64_t>(ring, shape.sharedBytes) + countBarrierBytes(shape);
      bool isEnough = shape.sharers > 1 && stages > int64_t(2) * shape.sharers;
      if (bytes > (isEnough ? halveSharedBytes(problem)
                            : problem.gpu.sharedBytesPerBlock))
        return;
      grid.stages = stages < 2 ? 0 : stages;
      grid.sharedBytes = bytes;
    }
  }

  static double estimateStep(const Grid &grid, const Shape &shape) {
    // Warps that have no band take time too, but no bytes. The expansion and
    // the multiplication overlap in part.
    constexpr double base = 0.045, perDensity = 0.069, overlapping = 0.004,
                     perColumn = 0.0007, shortRows = 0.03, starved = 1.3;
    double expanding =
        base + perDensity * grid.density() *
                   static_cast<double>(grid.bands + shape.bands());
    // A low tile's steps are too short to hide the copies of short rows.
    if (shape.bands() < 8 && shape.slice() <= 32 && !shape.firstByColumns)
      expanding += shortRows;
    double columns = countColumns(shape);
    return (std::hypot(expanding, overlapping * columns) +
            perColumn * columns) *
           (grid.stages < 4 ? starved : 1);
  }

  static void complete(Arguments<Numbers> &arguments, const Grid &grid,
                       const Shape &shape, const Dense &dense) {
    arguments.barriers =
        static_cast<uint32_t>(grid.sharedBytes - countBarrierBytes(shape));
    arguments.peers = static_cast<uint32_t>(grid.peers());
    if (dense.rows == 0)
      return;
    int32_t runs = shape.firstByColumns ? shape.slice() : shape.depth;
    arguments.map = mapRows(shape.firstByColumns ? dense.transposed() : dense,
                            {runs, std::min(shape.denseBytes() / runs, 128)});
  }
};

/// They start with the fewest parts.
template <typename Kernel>
std::vector<Grid> listGrids(const typename Kernel::Shape &shape,
                            const ProductProblem &problem, Share share) {
  constexpr int64_t moreParts = 8, mostPeers = 4;
  int64_t steps = std::max<int64_t>(problem.matrix.cols - 1, 0) /
                      Kernel::getStepDepth(shape) +
                  1;
  int64_t fewest = (steps - 1) / Kernel::getMostSteps(shape, problem) + 1;
  std::vector<Grid> grids;
  for (int64_t parts = fewest; parts < fewest + moreParts; ++parts)
    for (bool inCluster : {false, true}) {
      if (inCluster &&
          !(std::is_same_v<Kernel, OnWgmma> && parts > 1 && parts <= mostPeers))
        continue;
      Grid grid(shape, problem, share, steps, {parts, inCluster});
      Kernel::layOutRing(grid, shape, problem);
      if ((parts - 1) * grid.steps < steps && grid.fits(problem))
        grids.push_back(grid);
    }
  return grids;
}

template <typename Kernel>
double estimate(const typename Kernel::Shape &shape, const Grid &grid) {
  constexpr double start = 1, perWave = 1.9, storing = 0.014;
  auto parts = static_cast<double>(grid.parts);
  double columns = countColumns(shape);
  double joining = grid.parts == 1  ? 0
                   : grid.inCluster ? 0.9 + 0.006 * (parts - 1) * columns
                                    : 0.9 + 0.01 * parts * columns;
  return start + static_cast<double>(grid.waves) *
                     (perWave + storing * columns + joining +
                      static_cast<double>(grid.steps) *
                          Kernel::estimateStep(grid, shape));
}

} // namespace sgpu::gpu::bitmaps
