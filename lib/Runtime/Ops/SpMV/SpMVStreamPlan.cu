//===- SpMVStreamPlan.cu - Planning spmv by runs of entries ---------------===//

#include "DotParts.h"
#include "Runtime/Ops/Csr/KernelFamily.h"
#include "Runtime/WorkLists/Items.cuh"
#include "sparse-gpu-rt/detail/kernels/SpMVStream.h"

namespace sgpu::gpu {

/// Runs of up to `capacity` entries; nothing, if `narrow` columns do not fit.
static std::optional<WorkList> planStream(CudaDevice &device,
                                          const Pattern &pattern,
                                          int64_t longestRow, int32_t threads,
                                          int32_t capacity, bool narrow) {
  // A row of more than `longRow` entries has runs of its own. Other rows start
  // a run each `stride` entries, which leaves room for the last one to end.
  constexpr int32_t mostRows = 4096;
  auto longRow =
      static_cast<int32_t>(std::min<int64_t>(longestRow, capacity / 4));
  int32_t stride = capacity - longRow, rows = pattern.rows;
  Indices offsets = pattern.offsets;
  Array<int32_t> rankArray(device, rows + 1);
  int32_t *ranks = rankArray.data();
  forEach(device, rows, [=] __device__(int32_t row) {
    int32_t begin = offsets[row], length = offsets[row + 1] - begin;
    if (length > longRow)
      ranks[row] = ceilDivide(length, capacity);
    else
      ranks[row] = row % mostRows == 0 || begin - offsets[row - 1] > longRow ||
                   begin / stride != offsets[row - 1] / stride;
  });
  scanInPlace(device, ranks, rows);

  WorkList list;
  int32_t count = list.blocks = list.itemBlocks = device.download(ranks + rows);
  list.splitBlocks = longestRow > capacity ? count : 0;
  Item *items = allocateInto<Item>(device, list.items, count);
  forEach(device, count, [=] __device__(int32_t i) {
    int32_t row = rangeOf(ranks, rows, i);
    int32_t begin = offsets[row], length = offsets[row + 1] - begin;
    if (length > longRow) {
      int32_t part = i - ranks[row], skipped = part * capacity;
      items[i] = makeItem(row, begin + skipped, min(capacity, length - skipped),
                          0, part, ceilDivide(length, capacity));
      return;
    }
    int32_t end = i + 1 == count ? rows : rangeOf(ranks, rows, i + 1);
    int32_t laneBits = 0;
    while (laneBits < 5 && (end - row) << (laneBits + 1) <= threads)
      ++laneBits;
    items[i] = makeItem(row, begin, offsets[end] - begin, end - row, laneBits);
  });
  if (narrow && !narrowColumns(device, pattern, list.blocks, list))
    return std::nullopt;
  return list;
}

namespace {
struct SpMVStreamFamily final : KernelFamily<SpMVStream> {
  /// The entries from which it wins on any matrix, and on one whose longest
  /// row is at most `evenness` times the mean.
  static constexpr int64_t anyWork = 2'500'000, evenWork = 75'000;
  static constexpr double evenness = 3;
  /// Rows this long on average have runs of their own, however uneven they are.
  static constexpr double longRow = 640;
  /// Rows this short leave most lanes of `rows` idle.
  static constexpr double shortRow = 2;
  /// Rows between these lengths leave much of each run empty.
  static constexpr double shortOfARun = 200, halfARun = 1024;
  /// So long a row, with this part of all entries, would be many blocks of
  /// `rows`.
  static constexpr int64_t leastHub = 10'000, hubShare = 10;

  bool suits(const Shape &shape, const Problem &problem) const override {
    return problem.matrix.nnz > 0 &&
           problem.longestRow() / (int64_t(shape.threads) * shape.inFlight) <
               (1 << Item::partBits) - 1;
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    bool isEven = problem.matrix.skew() <= evenness ||
                  problem.matrix.meanRow() >= longRow ||
                  problem.matrix.meanRow() < shortRow;
    double mean = problem.matrix.meanRow();
    bool underfills = problem.isBig() && mean >= shortOfARun && mean < halfARun;
    bool isMostlyHubs = problem.longestRow() >
                        std::max(problem.matrix.nnz / hubShare, leastHub);
    return (!underfills && problem.matrix.nnz >
                               (isEven || isMostlyHubs ? evenWork : anyWork)
                ? favoured
                : unfavoured) -
           shape.narrow;
  }
  Cuttings cuttings(const Shape &, const Problem &) const override {
    return {{{0, false}, true}};
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(planStream, on.problem.longestRow(), shape.threads,
                    shape.threads * shape.inFlight, shape.narrow != 0);
  }
  Arguments arguments(const Work &work) const override {
    return {{},
            work.split(),
            work.starts(),
            work.entries(),
            nullptr,
            nullptr,
            0,
            static_cast<uint32_t>(work.list->blocks)};
  }
  void complete(Arguments &arguments, const Shape &,
                const ProductCall &call) const override {
    DotRequest dot = call.dot ? *call.dot : DotRequest();
    arguments.other = dot.other;
    arguments.parts = dot.parts;
    arguments.numParts = dot.numParts;
  }
  std::unique_ptr<ProductPlan> finish(std::unique_ptr<ProductPlan> kernel,
                                      const Shape &shape,
                                      const SharedList &list,
                                      CudaDevice &device) const override {
    if (!shape.dots)
      return kernel;
    return addDot(device, std::move(kernel), list->blocks);
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmvStream, SpMVStreamFamily());

} // namespace sgpu::gpu
