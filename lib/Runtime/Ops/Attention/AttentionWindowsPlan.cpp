//===- AttentionWindowsPlan.cpp - Planning attention by windows -----------===//

#include "AttentionFamily.h"
#include "sparse-gpu-rt/detail/kernels/AttentionWindows.h"

namespace sgpu::gpu {
namespace {
struct AttentionWindowsFamily final
    : BalancedAttention<AttentionWindows, balanceWindows> {
  static constexpr double promisingReuse = 1.25;

  bool suits(const Shape &shape, const Problem &problem) const override {
    return problem.takesShared(shape);
  }
  double cost(const Shape &, const Problem &problem) const override {
    return problem.pattern.favoursWindows() ? favoured : unfavoured;
  }
  bool isPromising(const Problem &problem) const override {
    return problem.pattern.reuse.of4 >= promisingReuse;
  }
  Cuttings cuttings(const Shape &, const Problem &problem) const override {
    return listSegments({problem.isSmall() ? 64 : 128, true},
                        problem.longestRow());
  }

  Arguments arguments(const Work &work) const override {
    return {{}, work.balance(), {work.starts(), work.entries()}};
  }
};
} // namespace

SGPU_DEFINE_LISTED(AttentionFamily, attentionWindows, AttentionWindowsFamily());

} // namespace sgpu::gpu
