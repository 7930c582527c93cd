//===- DensePlan.cpp - Expanding a matrix, and multiplying densely --------===//

#include "Runtime/Ops/Gemm/GemmCall.h"
#include "WeightFamily.h"

namespace sgpu::gpu {
using weights::Bitmap;

/// Whether cuBLAS can write the result itself.
static bool isDirect(const SgpuStrategy &strategy, bool readsOutput,
                     const Dense &first, const Dense &second) {
  return !strategy.fused && !readsOutput && first.rows > 0 &&
         first.rows <= getLongestSum(second.type);
}

void multiplyDensely(CudaDevice &device, const ProductCall &call,
                     const Expansion &expand) {
  auto variants = variantsOf<weights::Finish>(call.strategy);
  if (variants.empty())
    fail(SGPU_UNSUPPORTED, "the program was not compiled for a dense product");
  const Dense &b = call.first, &c = call.second;
  int64_t rows = call.transposed ? b.rows : c.rows,
          cols = call.transposed ? c.rows : b.rows;
  int64_t pitch = roundUp(std::max<int64_t>(cols, 1), Bitmap::cols);
  Scratch room = device.scratch(
      Scratch::Expanded, checkedSize(roundUp(rows, Bitmap::rows), 2 * pitch));
  Dense stored = {b.type, room.memory, rows, cols, true, pitch};
  Dense a = call.transposed ? stored.transposed() : stored;

  weights::Finish::Arguments<Numbers> arguments{};
  arguments.csr = {nullptr,
                   nullptr,
                   a.values,
                   nullptr,
                   toArguments(b),
                   toArguments(c),
                   static_cast<uint32_t>(a.rows),
                   static_cast<uint32_t>(a.cols),
                   static_cast<uint32_t>(b.cols),
                   call.alpha,
                   call.beta};
  arguments.result = describeResult(c);
  arguments.rowStride = a.rowStride();
  arguments.colStride = a.colStride();
  int64_t blocks = int64_t(8) * device.gpu.multiprocessors;
  Scratch more;
  if (isDirect(call.strategy, call.readsOutput(), b, c)) {
    expand(device, call, stored);
    gemm(device, {{a}, {b}, {c}, false, false, call.alpha, {}});
    arguments.isInResult = true;
    // The threads' step through the columns must not overflow.
    blocks = std::min<int64_t>(c.cols, 256);
  } else {
    bool byRows = !arguments.result.downwards;
    Dense sums = {SGPU_F32, nullptr, c.rows,
                  c.cols,   byRows,  roundUp(byRows ? c.cols : c.rows, 4)};
    int64_t bytes = checkedSize(sums.runs(), 4 * sums.ld);
    more = device.scratch(Scratch::Partials, bytes);
    arguments.sums = sums.values = more.memory;
    arguments.sumPitch = sums.ld;
    b.rows == 0 ? device.clear(sums.values, bytes)
                : expand(device, call, stored);
    int64_t longest = getLongestSum(c.type);
    for (int64_t first = 0; first < b.rows; first += longest) {
      int64_t depth = std::min(longest, b.rows - first);
      gemm(device, {{a.sliceColumns(first, depth)},
                    {b.sliceRows(first, depth)},
                    {sums},
                    false,
                    false,
                    Scalar::of(SGPU_F32, 1),
                    Scalar::of(SGPU_F32, first > 0)});
    }
  }
  Parameters parameters;
  parameters.start(arguments)
      .add(&call.firstColumn)
      .add(call.strategy.words, call.strategy.numWords);
  device.launch(call.strategy.variants[variants[0].index].kernel,
                {{blocks, 1, 1}, {variants[0].shape.threads, 1, 1}, 0},
                parameters.data());
}

static double countCells(const ProductProblem &problem) {
  return static_cast<double>(problem.first.rows) *
         static_cast<double>(problem.second.rows);
}

bool mayExpand(const ProductProblem &problem) {
  // With fewer entries, tuning would only waste memory on it.
  constexpr double leastShare = 0.01, mostMemory = 1.0 / 16;
  const MatrixStatistics &matrix = problem.matrix;
  return !variantsOf<weights::Finish>(problem.strategy).empty() &&
         matrix.structure.sorted && matrix.nnz > 0 &&
         (problem.strategy.kernel || matrix.isDenserThan(leastShare)) &&
         2 * countCells(problem) <=
             mostMemory * static_cast<double>(problem.gpu.memoryBytes);
}

static constexpr double bytesPerUs = 3e6;

double estimateExpansion(const ProductProblem &problem, double moreBytes) {
  return (2 * countCells(problem) + moreBytes) / bytesPerUs;
}

double estimateGemm(const ProductProblem &problem, int64_t columns) {
  constexpr double start = 8, productsPerUs = 4e8;
  auto n = static_cast<double>(columns);
  double time =
      start + countCells(problem) * std::max(2 / bytesPerUs, n / productsPerUs);
  if (!isDirect(problem.strategy, false, problem.first, problem.second))
    time += 8 * n * static_cast<double>(problem.second.rows) / bytesPerUs;
  return time;
}

namespace {
using Expander = void (*)(CudaDevice &, const ProductCall &, const Dense &);

template <Expander expand>
struct DenseFamily final : ProductAlgorithm {
  constexpr DenseFamily() noexcept
      : ProductAlgorithm(SGPU_BACKEND_GENERATED, "dense") {}

  /// The bytes that the expansion reads, and writes twice.
  static double countMoreBytes(const ProductProblem &problem) {
    const MatrixStatistics &matrix = problem.matrix;
    auto nnz = static_cast<double>(matrix.nnz);
    if (expand == expandBlocks)
      return 4 * countCells(problem) * nnz / static_cast<double>(matrix.rows) /
             static_cast<double>(matrix.cols);
    return nnz * (expand == expandCsr ? 6 : 2);
  }

  bool suits(const ProductProblem &problem) const override {
    return mayExpand(problem);
  }
  double cost(const ProductProblem &problem) const override {
    double time = estimateExpansion(problem, countMoreBytes(problem)) +
                  estimateGemm(problem, problem.n());
    return expand == expandCsr ? problem.favourIfFaster(time) : time;
  }
  std::unique_ptr<ProductPlan> plan(CudaDevice &device,
                                    const ProductCall &) const override {
    startCublas(device);
    return std::make_unique<DirectPlan>(
        [](CudaDevice &device, const ProductCall &call) {
          multiplyDensely(device, call, expand);
        });
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, expandedCsr, DenseFamily<expandCsr>());
SGPU_DEFINE_LISTED(ProductFamily, expandedBlocks, DenseFamily<expandBlocks>());
SGPU_DEFINE_LISTED(ProductFamily, expandedBitmap, DenseFamily<expandBitmap>());

} // namespace sgpu::gpu
