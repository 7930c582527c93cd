//===- SpMMWgmmaPlan.cpp - Planning spmm by wgmma -------------------------===//

#include "Runtime/Ops/Csr/WgmmaFamily.h"
#include "SlotJoin.h"
#include "sparse-gpu-rt/detail/kernels/SpMMWgmma.h"

namespace sgpu::gpu {
namespace {
/// The kernel, and then the joining of each band's slots.
class JoinedPlan final : public ProductPlan {
public:
  JoinedPlan(std::unique_ptr<ProductPlan> kernel, SharedList list,
             int32_t height)
      : kernel(std::move(kernel)), list(std::move(list)), height(height) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    int64_t rows = int64_t(list->slots) * height, n = call.first.cols;
    Scratch room = device.scratch(Scratch::Partials,
                                  checkedSize(rows, n * bytesOf(SGPU_F32)));
    ProductCall inner = call;
    inner.second = {SGPU_F32, room.memory, rows, n, true, n};
    kernel->run(device, inner);
    joinSlots(device, call, *list, inner.second, height);
  }
  int64_t bytes() const override { return kernel->bytes(); }
  bool writesAnyRows() const override { return true; }

private:
  std::unique_ptr<ProductPlan> kernel;
  SharedList list;
  int32_t height;
};

struct SpMMWgmmaFamily final : WgmmaFamily<SpMMWgmma> {
  /// These keep the sums within their tolerance: the steps of one slot, and the
  /// columns, which bound the slots of a band.
  static constexpr int32_t mostSteps = 128, mostColumns = 1 << 20;
  /// The join counts C's elements in 32 bits.
  static constexpr int64_t mostResults = INT32_MAX;

  bool suits(const Shape &, const Problem &problem) const override {
    const MatrixStatistics &matrix = problem.matrix;
    return problem.isRegular() && matrix.cols <= mostColumns &&
           matrix.rows * std::max(problem.n(), matrix.cols / 1024) <=
               mostResults;
  }
  double estimate(const Shape &shape, const Problem &problem) const override {
    bool isTall = shape.height > 64;
    double start =
        problem.isHalf() ? (isTall ? 6.4 : 4.8) : (isTall ? 7.1 : 5.5);
    double step = problem.isHalf()      ? (isTall ? 0.43 : 0.31)
                  : shape.slice() < 128 ? 0.46
                                        : (isTall ? 0.75 : 0.49);
    int64_t width = SpMMWgmma::tileBytes / bytesOf(problem.first.type);
    auto slices = static_cast<double>(countSlices(shape, problem.n()));
    double steps = problem.countTiles(shape.height, width) * slices;
    // The slots are written and read, besides C. The L2 cache hides that for
    // the first results.
    constexpr double perEntry = 1.7e-6, perResult = 3e-6, cachedResults = 2e6;
    auto results = static_cast<double>(problem.matrix.rows * problem.n());
    return start + step * steps / problem.gpu.multiprocessors +
           perEntry * static_cast<double>(problem.matrix.nnz) * slices +
           perResult * std::max(results - cachedResults, 0.0);
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    auto bytes = static_cast<int32_t>(bytesOf(on.problem.first.type));
    TileGrid grid = {shape.height,         SpMMWgmma::tileBytes / bytes, bytes,
                     SpMMWgmma::tileBytes,
                     /*swizzled=*/true,
                     /*byColumns=*/false};
    return on.share(
        runBands, grid, on.problem.gpu.multiprocessors, on.slices(shape),
        mostSteps,
        /*emptyStep=*/shape.height / 8,
        on.problem.countTilesAt(leastFill, grid.height * grid.width));
  }
  void complete(Arguments &arguments, const Shape &shape,
                const ProductCall &call) const override {
    auto rows =
        static_cast<int32_t>(SpMMWgmma::tileBytes / bytesOf(call.first.type));
    arguments.map = mapRows(call.first, {rows, shape.boxBytes()});
  }
  std::unique_ptr<ProductPlan> finish(std::unique_ptr<ProductPlan> kernel,
                                      const Shape &shape,
                                      const SharedList &list,
                                      CudaDevice &) const override {
    return std::make_unique<JoinedPlan>(std::move(kernel), list, shape.height);
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmmWgmma, SpMMWgmmaFamily());

} // namespace sgpu::gpu
