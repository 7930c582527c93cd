//===- BitmapPlan.cpp - Planning the kernels for unstructured weights -----===//

#include "BitmapGrid.h"
#include "Runtime/Ops/Gemm/GemmCall.h"

namespace sgpu::gpu {
namespace {
using namespace bitmaps;

template <typename Kernel>
class BitmapPlan : public ProductPlan {
public:
  BitmapPlan(CudaDevice &device, const Variant<typename Kernel::Shape> &variant,
             Grid grid)
      : variant(variant), grid(grid),
        work(device, listBlocks(grid), grid.slices,
             int64_t(4) * variant.shape.height * variant.shape.slice()) {
    arguments.cut = {work.split(),
                     {},
                     static_cast<uint32_t>(grid.parts),
                     static_cast<uint32_t>(grid.bands),
                     static_cast<uint32_t>(grid.steps),
                     static_cast<uint32_t>(grid.firstBand),
                     static_cast<uint32_t>(grid.stages),
                     static_cast<uint32_t>(grid.pieceBytes)};
  }

  void run(CudaDevice &device, const ProductCall &call) override {
    arguments.csr =
        work.csr(call.csr, call.first, call.second, call.alpha, call.beta);
    arguments.cut.result = describeResult(call.second);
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

/// One launch for the rows that fill whole waves, and one with smaller shares
/// for the others.
struct TwoLaunches final : ProductPlan {
  void run(CudaDevice &device, const ProductCall &call) override {
    most->run(device, call);
    rest->run(device, call);
  }
  int64_t bytes() const override { return most->bytes() + rest->bytes(); }

  std::unique_ptr<ProductPlan> most, rest;
};

template <typename Kernel>
struct BitmapFamily final : ProductFamily {
  using Shape = typename Kernel::Shape;
  using Variants = std::vector<Variant<Shape>>;

  constexpr BitmapFamily() noexcept : ProductFamily(SGPU_BACKEND_GENERATED) {}

  static Candidate<ProductCall> describe(const Variant<Shape> &variant,
                                         const Grid &grid, bool worthTiming) {
    const Shape &shape = variant.shape;
    return {shape.name() + grid.name(),
            shape.name(),
            Kernel::id,
            estimate<Kernel>(shape, grid),
            worthTiming,
            [variant, grid](CudaDevice &device, const ProductCall &) {
              return std::make_unique<BitmapPlan<Kernel>>(device, variant,
                                                          grid);
            }};
  }

  void offer(const ProductProblem &problem,
             Candidates<ProductCall> &all) const override {
    constexpr int64_t fewWaves = 8;
    Variants variants;
    for (const auto &it : variantsOf<Kernel>(problem.strategy))
      if (isReadByColumns(problem.first) == (it.shape.firstByColumns != 0))
        variants.push_back(it);
    for (const auto &variant : variants) {
      const Shape &shape = variant.shape;
      std::vector<Grid> grids =
          listGrids<Kernel>(shape, problem, {0, problem.n()});
      for (const Grid &grid : grids)
        all.push_back(describe(
            variant, grid, &grid == grids.data() || grid.waves <= fewWaves));
      if (!grids.empty() && grids[0].waves > 1)
        offerTwoLaunches(problem, variant, grids[0], variants, all);
      if constexpr (std::is_same_v<Kernel, OnWgmma>)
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
      return Grid(shape, problem, {0, n}, 1, {1, false}).waves;
    };
    if (countWaves(problem.n() - shape.slice()) == countWaves(problem.n()))
      return;
    double least =
        estimateExpansion(problem, 2 * static_cast<double>(problem.matrix.nnz));
    for (const Grid &grid :
         listGrids<Kernel>(shape, problem, {0, shape.slice()}))
      all.push_back(
          {shape.name() + grid.name() + "+dense", shape.name() + "+dense",
           Kernel::id,
           std::max(least, writing * estimate<Kernel>(shape, grid)) +
               estimateGemm(problem, problem.n() - shape.slice()),
           true, [variant, grid](CudaDevice &device, const ProductCall &) {
             startCublas(device);
             return std::make_unique<ThenDensePlan>(device, variant, grid);
           }});
  }

  static void offerTwoLaunches(const ProductProblem &problem,
                               const Variant<Shape> &variant, Grid grid,
                               const Variants &forRest,
                               Candidates<ProductCall> &all) {
    grid.bands = variant.shape.bands();
    grid.tiles =
        --grid.waves * problem.gpu.multiprocessors / (grid.slices * grid.parts);
    Kernel::layOutRing(grid, variant.shape, problem);
    if (grid.tiles == 0 || !grid.fits(problem))
      return;
    Candidate<ProductCall> most = describe(variant, grid, true), rest{};
    for (const auto &other : forRest)
      for (const Grid &it : listGrids<Kernel>(
               other.shape, problem, {grid.tiles * grid.bands, problem.n()}))
        if (!rest.plan || estimate<Kernel>(other.shape, it) < rest.cost)
          rest = describe(other, it, true);
    if (!rest.plan)
      return;
    all.push_back({most.name + "+" + rest.name, most.variant, Kernel::id,
                   most.cost + rest.cost, true,
                   [most, rest](CudaDevice &device, const ProductCall &call) {
                     auto both = std::make_unique<TwoLaunches>();
                     both->most = most.plan(device, call);
                     both->rest = rest.plan(device, call);
                     return both;
                   }});
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, bitmapMma, BitmapFamily<OnMma>());
SGPU_DEFINE_LISTED(ProductFamily, bitmapWgmma, BitmapFamily<OnWgmma>());

} // namespace sgpu::gpu
