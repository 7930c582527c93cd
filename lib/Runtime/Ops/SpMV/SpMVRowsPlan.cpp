//===- SpMVRowsPlan.cpp - Planning spmv by balanced rows ------------------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SpMVRows.h"

namespace sgpu::gpu {
namespace {
struct SpMVRowsFamily final : KernelFamily<SpMVRows> {
  /// The mean rows that keep 8, 16 and 32 lanes busy.
  static constexpr double rowFor8 = 14, rowFor16 = 40, rowFor32 = 100;
  /// The entries from which a lane of 16 or more takes two steps, and four.
  static constexpr int64_t workFor2 = 350'000, workFor4 = Problem::bigWork;

  double cost(const Shape &shape, const Problem &problem) const override {
    double mean = problem.matrix.meanRow();
    return distance(shape.lanes, mean >= rowFor32   ? 32
                                 : mean >= rowFor16 ? 16
                                 : mean >= rowFor8  ? 8
                                                    : 4);
  }
  Cuttings cuttings(const Shape &shape, const Problem &problem) const override {
    int64_t nnz = problem.matrix.nnz, longest = problem.longestRow();
    int32_t steps = shape.lanes < 16 || nnz < workFor2 ? 1
                    : nnz < workFor4                   ? 2
                                                       : 4;
    // Another step takes less time than joining a row's blocks.
    int64_t perStep = int64_t(shape.inFlight) * shape.threads;
    if (steps == 1 && longest > perStep && longest <= 2 * perStep)
      steps = 2;
    // Items of a step or two are alike without sorting.
    return problem.listAccurateSegments(
        shape, {steps * shape.inFlight * shape.lanes, steps > 2},
        /*sharers=*/shape.lanes);
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(balanceRows, shape.groups(), on.cutting);
  }
  Arguments arguments(const Work &work) const override {
    return {{}, work.balance()};
  }
  bool isLastResort() const override { return true; }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, spmvRows, SpMVRowsFamily());

} // namespace sgpu::gpu
