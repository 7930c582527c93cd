//===- BitmapPlan.cpp - Planning the kernel for unstructured weights ------===//

#include "WeightFamily.h"

namespace sgpu::gpu {
namespace {
using weights::Bitmap;
using Shape = weights::BitmapShape;

/// One way to launch a variant.
struct Grid {
  Grid(const Shape &shape, const ProductProblem &problem, int64_t wanted)
      : tiles((problem.matrix.rows + shape.height - 1) / shape.height),
        slices(countSlices(shape, problem.n())),
        pieceBytes(std::max<int64_t>(problem.longestRow(), Bitmap::headBytes)) {
    int64_t all = countSteps(shape, problem);
    steps = (all + wanted - 1) / wanted;
    parts = (all + steps - 1) / steps;
    int64_t stageBytes = shape.denseBytes() + shape.threads / 32 * pieceBytes,
            room = problem.gpu.sharedBytesPerBlock - barrierBytes;
    // Two blocks hide each other's start and end.
    int64_t half = (room - barrierBytes - 1024) / 2;
    shares = blocks() > problem.gpu.multiprocessors && shape.minBlocks > 1 &&
             std::max<int64_t>(2 * stageBytes, shape.sharedBytes) <= half;
    stages = std::min<int64_t>(
        {(shares ? half : room) / stageBytes, steps + 1, Shape::mostStages});
    sharedBytes = std::max<int64_t>(stages * stageBytes, shape.sharedBytes) +
                  barrierBytes;
  }

  static int64_t countSteps(const Shape &shape, const ProductProblem &problem) {
    return std::max<int64_t>(problem.matrix.cols - 1, 0) / shape.depth + 1;
  }
  int64_t blocks() const { return tiles * slices * parts; }

  /// Those of bulk copies come last: one for each warp and stage.
  static constexpr int64_t barrierBytes =
      int64_t(8) * 2 * Shape::bands * Shape::mostStages;
  int64_t tiles, slices, pieceBytes, steps, parts, stages, sharedBytes;
  bool shares;
};

class BitmapPlan final : public ProductPlan {
public:
  BitmapPlan(CudaDevice &device, const Variant<Shape> &variant, Grid grid)
      : variant(variant), grid(grid),
        work(device, listBlocks(grid), grid.slices,
             int64_t(4) * variant.shape.height * variant.shape.slice() *
                 variant.shape.sharers) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    arguments = {
        work.csr(call.csr, call.first, call.second, call.alpha, call.beta),
        work.split(),
        describeResult(call.second),
        static_cast<uint32_t>(grid.parts),
        static_cast<uint32_t>(grid.steps),
        static_cast<uint32_t>(grid.stages),
        static_cast<uint32_t>(grid.pieceBytes),
        static_cast<uint32_t>(grid.sharedBytes - Grid::barrierBytes)};
    parameters.start(arguments)
        .add(&call.firstColumn)
        .add(call.strategy.words, call.strategy.numWords);
    // An epilogue's loads may move above the kernel's wait.
    LaunchOptions options;
    options.startsEarly = variant.shape.waits && call.strategy.numWords == 0;
    launchKernel(device.stream, call.strategy.variants[variant.index].kernel,
                 {{grid.tiles * grid.parts, grid.slices, 1},
                  {variant.shape.threads, 1, 1},
                  static_cast<int32_t>(grid.sharedBytes)},
                 options, parameters.data());
  }
  int64_t bytes() const override { return work.bytes(); }

private:
  static SharedList listBlocks(const Grid &grid) {
    WorkList list;
    if (grid.parts > 1)
      list.splitBlocks = static_cast<int32_t>(grid.tiles * grid.parts);
    return std::make_shared<const WorkList>(std::move(list));
  }

  Variant<Shape> variant;
  Grid grid;
  Work work;
  weights::BitmapArguments<Numbers> arguments{};
  Parameters parameters;
};

struct BitmapFamily final : ProductFamily {
  constexpr BitmapFamily() noexcept : ProductFamily(SGPU_BACKEND_GENERATED) {}

  static double estimate(const Shape &shape, const Grid &grid,
                         const ProductProblem &problem) {
    // A piece's cycles are mostly those of shared memory.
    constexpr double start = 2.5, cyclesPerUs = 1700, perPiece = 35,
                     perDensity = 210, perColumn = 1.1, alone = 1.25;
    constexpr double joining = 1, perPart = 0.4, perPartColumn = 0.006;
    double density = static_cast<double>(grid.pieceBytes) / Bitmap::mostBytes;
    double cycles = perPiece + perDensity * density +
                    perColumn * shape.slice() * (shape.onWgmma ? 1 : 3);
    int64_t waves = (grid.blocks() - 1) / problem.gpu.multiprocessors + 1;
    double time =
        cycles / cyclesPerUs *
        static_cast<double>(waves * (grid.steps + 1) * shape.threads) / 32;
    if (shape.sharers == 1 && !grid.shares)
      time *= alone;
    if (grid.parts > 1)
      time += joining + static_cast<double>(grid.parts) *
                            (perPart + perPartColumn * shape.slice() *
                                           static_cast<double>(waves));
    return start + time;
  }

  void offer(const ProductProblem &problem,
             Candidates<ProductCall> &all) const override {
    constexpr int64_t moreParts = 8;
    for (const auto &variant :
         variantsOf<weights::BitmapTiles>(problem.strategy)) {
      const Shape &shape = variant.shape;
      if (isReadByColumns(problem.first) != (shape.firstByColumns != 0))
        continue;
      int64_t fewest =
          (Grid::countSteps(shape, problem) - 1) / Shape::mostSteps + 1;
      for (int64_t parts = fewest; parts < fewest + moreParts; ++parts) {
        Grid grid(shape, problem, parts);
        if (grid.parts != parts || grid.stages < 2 ||
            grid.sharedBytes > problem.gpu.sharedBytesPerBlock)
          continue;
        all.push_back(
            {concat(shape.name(), "/split", parts), shape.name(),
             weights::BitmapTiles::id, estimate(shape, grid, problem),
             parts == fewest ||
                 grid.blocks() <= 8 * int64_t(problem.gpu.multiprocessors),
             [variant, grid](CudaDevice &device, const ProductCall &) {
               return std::make_unique<BitmapPlan>(device, variant, grid);
             }});
      }
    }
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, bitmapTiles, BitmapFamily());

} // namespace sgpu::gpu
