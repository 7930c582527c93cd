//===- SDDMMWindowsPlan.cpp - Planning sddmm by windows of rows -----------===//

#include "Runtime/Ops/Csr/KernelFamily.h"
#include "sparse-gpu-rt/detail/kernels/SDDMMWindows.h"

namespace sgpu::gpu {
namespace {
struct SDDMMWindowsFamily final : KernelFamily<SDDMMWindows> {
  bool suits(const Shape &shape, const Problem &problem) const override {
    return problem.fitsWindows() && problem.n() <= shape.slice();
  }
  double cost(const Shape &shape, const Problem &problem) const override {
    return problem.favourIf(problem.matrix.favoursWindows(), shape);
  }
  bool isPromising(const Problem &problem) const override {
    return problem.windowsMayWin();
  }
  Cuttings cuttings(const Shape &, const Problem &problem) const override {
    constexpr double longRow = 16;
    int32_t segment = !problem.isBig()                     ? 32
                      : problem.matrix.meanRow() < longRow ? 64
                                                           : 128;
    return listSegments({segment, true}, problem.longestRow());
  }

  SharedList analyse(const Shape &shape, const Analysis &on) const override {
    return on.share(cutWindows, shape.groups(), on.cutting);
  }
  Arguments arguments(const Work &work) const override {
    return {{}, {work.starts(), work.entries()}};
  }
};
} // namespace

SGPU_DEFINE_LISTED(ProductFamily, sddmmWindows, SDDMMWindowsFamily());

} // namespace sgpu::gpu
