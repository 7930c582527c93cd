//===- AttentionMaskedPlan.cpp - A pattern as a transformer's mask --------===//
//
// The plan holds what tile_mask gives, and runs masked attention's kernels.
//
//===----------------------------------------------------------------------===//

#include "AttentionFamily.h"
#include "Runtime/Ops/Masks/Tiling.h"

namespace sgpu::gpu {
namespace {

class MaskedPlan final : public Plan<AttentionCall> {
public:
  MaskedPlan(CudaDevice &device, const AttentionCall &call) {
    const SgpuCsr &csr = call.view->pattern.csr;
    job.offsetsOfPattern = {csr.offsets, csr.indexType, 1, 0};
    job.columns = {csr.columns, csr.indexType, 1, 0};
    job.members = 1;
    job.rows = csr.rows;
    job.cols = csr.cols;
    job.down = masks::countTiles(job.rows);
    job.across = masks::countTiles(job.cols);
    job.tiles =
        add<int32_t>(device, masks::Tiles, {1, 1, job.down, job.across});
    job.offsets =
        add<int32_t>(device, masks::Offsets, {job.rows + job.cols + 1});
    counts = masks::tileOnGpu(device, job);
  }

  /// Whether most entries are in tiles, which are full enough.
  bool pays() const {
    constexpr int64_t leastFill = 256;
    return counts.entries - counts.indices / 2 >=
           std::max(counts.entries / 2, leastFill * counts.bitmaps);
  }

  void finish(CudaDevice &device, int64_t heads) {
    job.roomForBitmaps = counts.bitmaps;
    job.roomForIndices = counts.indices;
    job.bitmaps =
        add<uint64_t>(device, masks::Bitmaps, {counts.bitmaps, masks::side});
    job.indices = add<int32_t>(device, masks::Indices, {counts.indices});
    masks::tileOnGpu(device, job);
    add<float>(device, masks::LogSums, {1, heads, job.rows});
  }

  void run(CudaDevice &device, const AttentionCall &call) override {
    auto given = arrays;
    int64_t heads = call.out.count,
            keyHeads = std::max(call.keys.count, call.values.count);
    given[masks::Queries] = describe(call.queries, heads);
    given[masks::Keys] = describe(call.keys, keyHeads);
    given[masks::Values] = describe(call.values, keyHeads);
    given[masks::Out] = describe(call.out, heads);
    SgpuStrategy strategy = call.strategy;
    strategy.kernel = nullptr;
    auto rows = static_cast<int32_t>(job.rows),
         cols = static_cast<int32_t>(job.cols);
    masks::runOnGpu(device, {device, strategy, given.data(), 1,
                             static_cast<int32_t>(heads),
                             static_cast<int32_t>(keyHeads), rows, cols, -rows,
                             cols, call.scale, 0});
  }

  int64_t bytes() const override {
    int64_t all = 0;
    for (const Buffer &it : buffers)
      all += it.size();
    return all;
  }

private:
  static SgpuMaskArray describe(const DenseBatch &batch, int64_t heads) {
    const Dense &dense = batch.dense;
    return {dense.values,
            bytesOf(dense.type),
            {1, heads, dense.rows, dense.cols},
            {0, batch.count == 1 ? 0 : batch.stride, dense.rowStride(),
             dense.colStride()}};
  }

  /// Allocates a contiguous array.
  template <typename T>
  T *add(CudaDevice &device, masks::Role role,
         const std::vector<int64_t> &sizes) {
    SgpuMaskArray &array = arrays[role];
    int64_t count = 1;
    for (size_t dim = sizes.size(); dim-- > 0; count *= sizes[dim]) {
      array.sizes[dim] = sizes[dim];
      array.strides[dim] = count;
    }
    array.elementBytes = sizeof(T);
    array.data = buffers.emplace_back(device, count * array.elementBytes).get();
    return static_cast<T *>(array.data);
  }

  masks::Tiling job{};
  masks::TilingCounts counts{};
  std::array<SgpuMaskArray, masks::numRoles> arrays{};
  std::vector<Buffer> buffers;
};

struct MaskedFamily final : Algorithm<AttentionCall, AttentionProblem> {
  constexpr MaskedFamily() noexcept
      : Algorithm(SGPU_BACKEND_GENERATED, masks::asAttention) {}

  bool suits(const AttentionProblem &problem) const override {
    const MatrixStatistics &pattern = problem.pattern;
    int64_t longer = std::max(pattern.rows, pattern.cols);
    bool isAsked = problem.strategy.kernel != nullptr;
    return !variantsOf<masks::Rows>(problem.strategy).empty() &&
           pattern.structure.sorted && longer < masks::longest &&
           longer * problem.operands.back().count <= INT32_MAX &&
           masks::countTiles(pattern.rows) * masks::countTiles(pattern.cols) <=
               masks::mostTiles &&
           (isAsked || isPromising(problem));
  }
  double cost(const AttentionProblem &) const override { return 3 * favoured; }

  std::unique_ptr<Plan<AttentionCall>>
  plan(CudaDevice &device, const AttentionCall &call) const override {
    auto made = std::make_unique<MaskedPlan>(device, call);
    if (!call.strategy.kernel && !made->pays())
      return nullptr;
    made->finish(device, call.out.count);
    return made;
  }

private:
  /// Tensor cores need aligned rows, and a block for most multiprocessors.
  static bool isPromising(const AttentionProblem &problem) {
    const MatrixStatistics &pattern = problem.pattern;
    for (const DenseBatch &it : problem.operands)
      if (it.dense.colStride() != 1 || alignmentOf(it.dense) < 16 ||
          getHeadPitch(it) % 16 != 0)
        return false;
    constexpr int64_t fewestBlocks = 128;
    return pattern.nnz >= masks::side * std::max(pattern.rows, pattern.cols) &&
           masks::countTiles(pattern.rows) * masks::countTiles(pattern.cols) <=
               pattern.nnz &&
           problem.operands.back().count * pattern.rows >=
               fewestBlocks * masks::Step::band;
  }
};
} // namespace

SGPU_DEFINE_LISTED(AttentionFamily, attentionMasked, MaskedFamily());

} // namespace sgpu::gpu
