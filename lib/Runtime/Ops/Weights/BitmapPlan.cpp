//===- BitmapPlan.cpp - Planning the kernels for unstructured weights -----===//

#include "Runtime/Ops/Gemm/GemmCall.h"
#include "WeightFamily.h"

namespace sgpu::gpu {
namespace {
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

/// One way to launch a variant on so many columns.
struct Grid : Split {
  Grid(const BitmapShape &shape, const ProductProblem &problem, int64_t n,
       int64_t allSteps, Split split)
      : Split(split), slices(countSlices(shape, n)),
        pieceBytes(std::max<int64_t>(problem.longestRow(), Bitmap::headBytes)),
        steps((allSteps + parts - 1) / parts) {
    int64_t allBands =
        roundUp(problem.matrix.rows, Bitmap::rows) / Bitmap::rows;
    // Large clusters leave some multiprocessors out.
    int64_t all = problem.gpu.multiprocessors * (peers() > 2 ? 10 : 11) / 11;
    tiles = std::max<int64_t>((allBands - 1) / BitmapShape::bands + 1, 1);
    waves = (blocks() - 1) / all + 1;
    // Fewer bands in each block fill the last wave.
    bands =
        std::max<int64_t>(allBands - 1, 0) / (waves * all / (slices * parts)) +
        1;
    tiles = (allBands + bands - 1) / bands;
  }

  int64_t peers() const { return inCluster ? parts : 1; }
  int64_t blocks() const { return tiles * slices * parts; }
  double density() const {
    return static_cast<double>(pieceBytes) / Bitmap::mostBytes;
  }

  int64_t slices, pieceBytes, steps, tiles, waves, bands;
  /// A family sets these. With no stages, the ring does not fit.
  int64_t stages = 0, sharedBytes = 0;
};

/// The most that each of two blocks on a multiprocessor can have.
int64_t halveSharedBytes(const ProductProblem &problem) {
  return (problem.gpu.sharedBytesPerBlock - 1024) / 2;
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
  static constexpr int64_t barrierBytes = int64_t(16) * Shape::mostStages;

  static int64_t getStepDepth(const Shape &) { return Bitmap::cols; }
  static int64_t getMostSteps(const Shape &shape,
                              const ProductProblem &problem) {
    return getLongestSum(problem.second.type) / Bitmap::cols * shape.sharers;
  }

  static void layOutRing(Grid &grid, const Shape &shape,
                         const ProductProblem &problem) {
    // A slot always has the same sharer, which thus sees each phase of its
    // barrier. Past two steps for each, a ring that leaves no room for the next
    // kernel loses more than it gains.
    for (int64_t stages = shape.sharers; stages <= Shape::mostStages;
         stages += shape.sharers) {
      int64_t ring =
          stages * shape.denseBytes() +
          shape.countPieceSlots(stages) * grid.bands * grid.pieceBytes;
      int64_t bytes = std::max<int64_t>(ring, shape.sharedBytes) + barrierBytes;
      bool isEnough = shape.sharers > 1 && stages > int64_t(2) * shape.sharers;
      if (bytes > (isEnough ? halveSharedBytes(problem)
                            : problem.gpu.sharedBytesPerBlock))
        return;
      grid.stages = stages < 2 ? 0 : stages;
      grid.sharedBytes = bytes;
    }
  }

  static double estimateStep(const Grid &grid, const Shape &shape) {
    // Warps that have no band take time too, but no bytes.
    constexpr double base = 0.02, perDensity = 1.1, perColumn = 0.0037,
                     starved = 1.3;
    double share = (static_cast<double>(grid.bands) / Shape::bands + 1) / 2;
    return (base + perDensity * grid.density() * share +
            perColumn * shape.slice()) *
           (grid.stages < 4 ? starved : 1);
  }

  static void complete(Arguments<Numbers> &arguments, const Grid &grid,
                       const Shape &shape, const Dense &dense) {
    arguments.barriers = static_cast<uint32_t>(grid.sharedBytes - barrierBytes);
    arguments.peers = static_cast<uint32_t>(grid.peers());
    if (dense.rows == 0)
      return;
    Dense byRows = shape.firstByColumns ? dense.transposed() : dense;
    // The pitch of a single run need not be aligned.
    int64_t pitch =
        byRows.rows > 1 ? byRows.rowStride() : roundUp(byRows.cols, 8);
    std::array axes = {Axis{byRows.cols, 2}, Axis{byRows.rows, 2 * pitch}};
    int32_t runs = shape.firstByColumns ? shape.slice() : shape.depth;
    arguments.map =
        describeToTma(dense.values, 2, axes.data(), axes.size(),
                      {runs, std::min(shape.denseBytes() / runs, 128)});
  }
};

template <typename Kernel>
class BitmapPlan : public ProductPlan {
public:
  BitmapPlan(CudaDevice &device, const Variant<typename Kernel::Shape> &variant,
             Grid grid)
      : variant(variant), grid(grid),
        work(device, listBlocks(grid), grid.slices,
             int64_t(2) * variant.shape.threads * variant.shape.slice()) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    arguments.csr =
        work.csr(call.csr, call.first, call.second, call.alpha, call.beta);
    arguments.cut = {work.split(),
                     describeResult(call.second),
                     static_cast<uint32_t>(grid.parts),
                     static_cast<uint32_t>(grid.bands),
                     static_cast<uint32_t>(grid.steps),
                     static_cast<uint32_t>(grid.stages),
                     static_cast<uint32_t>(grid.pieceBytes)};
    Kernel::complete(arguments, grid, variant.shape, call.first);
    parameters.start(arguments)
        .add(&call.firstColumn)
        .add(call.strategy.words, call.strategy.numWords);
    // An epilogue's loads may move above the kernel's wait.
    LaunchOptions options;
    options.cluster[0] = grid.peers();
    options.startsEarly = variant.shape.waits && call.strategy.numWords == 0;
    launchKernel(device.stream, call.strategy.variants[variant.index].kernel,
                 {{grid.tiles * grid.parts, grid.slices, 1},
                  {variant.shape.threads, 1, 1},
                  static_cast<int32_t>(grid.sharedBytes)},
                 options, parameters.data());
  }
  int64_t bytes() const override { return work.bytes(); }

protected:
  typename Kernel::template Arguments<Numbers> arguments{};
  Variant<typename Kernel::Shape> variant;

private:
  static SharedList listBlocks(const Grid &grid) {
    WorkList list;
    if (grid.parts > grid.peers())
      list.splitBlocks = static_cast<int32_t>(grid.tiles * grid.parts);
    return std::make_shared<const WorkList>(std::move(list));
  }

  Grid grid;
  Work work;
  Parameters parameters;
};

/// An expansion alone leaves the tensor cores idle. So the kernel writes the
/// weights out while it multiplies one slice, and cuBLAS takes the others.
struct ThenDensePlan final : BitmapPlan<OnWgmma> {
  using BitmapPlan::BitmapPlan;

  void run(CudaDevice &device, const ProductCall &call) override {
    int64_t width = variant.shape.slice();
    multiplyDensely(device, call.sliceColumns(width, call.first.cols - width),
                    [&](CudaDevice &, const ProductCall &, const Dense &to) {
                      arguments.expanded = to.values;
                      arguments.expands = true;
                      BitmapPlan::run(device, call.sliceColumns(0, width));
                    });
  }
};

template <typename Kernel>
struct BitmapFamily final : ProductFamily {
  using Shape = typename Kernel::Shape;
  static constexpr bool isWgmma = std::is_same_v<Kernel, OnWgmma>;

  constexpr BitmapFamily() noexcept : ProductFamily(SGPU_BACKEND_GENERATED) {}

  static std::vector<Grid> listGrids(const Shape &shape,
                                     const ProductProblem &problem, int64_t n) {
    constexpr int64_t moreParts = 8, mostPeers = 4;
    int64_t steps = std::max<int64_t>(problem.matrix.cols - 1, 0) /
                        Kernel::getStepDepth(shape) +
                    1;
    int64_t fewest = (steps - 1) / Kernel::getMostSteps(shape, problem) + 1;
    std::vector<Grid> grids;
    for (int64_t parts = fewest; parts < fewest + moreParts; ++parts)
      for (bool inCluster : {false, true}) {
        if (inCluster && !(isWgmma && parts > 1 && parts <= mostPeers))
          continue;
        Grid grid(shape, problem, n, steps, {parts, inCluster});
        Kernel::layOutRing(grid, shape, problem);
        if ((parts - 1) * grid.steps < steps && grid.stages > 0 &&
            grid.sharedBytes <= problem.gpu.sharedBytesPerBlock)
          grids.push_back(grid);
      }
    return grids;
  }

  static double estimate(const Shape &shape, const Grid &grid) {
    constexpr double start = 2, perWave = 3;
    auto parts = static_cast<double>(grid.parts);
    double columns = shape.slice() * shape.sharers;
    double joining = grid.parts == 1  ? 0
                     : grid.inCluster ? 1 + 0.0065 * (parts - 1) * columns
                                      : 1.2 + (0.02 + 0.004 * parts) * columns;
    return start + static_cast<double>(grid.waves) *
                       (perWave + joining +
                        static_cast<double>(grid.steps) *
                            Kernel::estimateStep(grid, shape));
  }

  void offer(const ProductProblem &problem,
             Candidates<ProductCall> &all) const override {
    constexpr int64_t fewWaves = 8;
    for (const auto &variant : variantsOf<Kernel>(problem.strategy)) {
      const Shape &shape = variant.shape;
      if (isReadByColumns(problem.first) != (shape.firstByColumns != 0))
        continue;
      std::vector<Grid> grids = listGrids(shape, problem, problem.n());
      for (const Grid &grid : grids)
        all.push_back(
            {shape.name() + grid.name(), shape.name(), Kernel::id,
             estimate(shape, grid),
             &grid == grids.data() || grid.waves <= fewWaves,
             [variant, grid](CudaDevice &device, const ProductCall &) {
               return std::make_unique<BitmapPlan<Kernel>>(device, variant,
                                                           grid);
             }});
      if constexpr (isWgmma)
        if (shape.isWidest() && problem.n() > shape.slice() &&
            mayExpand(problem))
          offerThenDense(problem, variant, all);
    }
  }

  static void offerThenDense(const ProductProblem &problem,
                             const Variant<Shape> &variant,
                             Candidates<ProductCall> &all) {
    constexpr double writing = 1.15;
    const Shape &shape = variant.shape;
    // cuBLAS has tiles like the widest, so a slice less pays only with a wave
    // less.
    auto countWaves = [&](int64_t n) {
      return Grid(shape, problem, n, 1, {1, false}).waves;
    };
    if (countWaves(problem.n() - shape.slice()) == countWaves(problem.n()))
      return;
    double least =
        estimateExpansion(problem, 2 * static_cast<double>(problem.matrix.nnz));
    for (const Grid &grid : listGrids(shape, problem, shape.slice()))
      all.push_back(
          {shape.name() + grid.name() + "+dense", shape.name() + "+dense",
           Kernel::id,
           std::max(least, writing * estimate(shape, grid)) +
               estimateGemm(problem, problem.n() - shape.slice()),
           true, [variant, grid](CudaDevice &device, const ProductCall &) {
             startCublas(device);
             return std::make_unique<ThenDensePlan>(device, variant, grid);
           }});
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, bitmapMma, BitmapFamily<OnMma>());
SGPU_DEFINE_LISTED(ProductFamily, bitmapWgmma, BitmapFamily<OnWgmma>());

} // namespace sgpu::gpu
