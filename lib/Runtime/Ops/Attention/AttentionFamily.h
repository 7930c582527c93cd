//===- AttentionFamily.h - What attention's families share ------*- C++ -*-===//

#pragma once

#include "AttentionCall.h"
#include "Runtime/Planning/Statistics.h"
#include "Runtime/WorkLists/ListFamily.h"
#include "sparse-gpu-rt/detail/kernels/AttentionKernels.h"

namespace sgpu::gpu {

/// The bytes from one head to the next.
inline int64_t getHeadPitch(const DenseBatch &batch) {
  return batch.count == 1 ? 0 : batch.stride * bytesOf(batch.dense.type);
}

/// An attention, as its families see it. Their thresholds come from sweeps on
/// an H100, and decide only the speed.
struct AttentionProblem {
  GpuDescription gpu;
  SgpuStrategy strategy;
  MatrixStatistics pattern;
  /// Q, K, V and the result. Only their layouts count.
  std::array<DenseBatch, 4> operands;

  int64_t depth() const { return operands.front().dense.cols; }
  int64_t columns() const {
    return std::max(depth(), operands.back().dense.cols);
  }
  int64_t longestRow() const { return pattern.structure.longestRow; }
  /// The scores of all heads.
  int64_t work() const { return pattern.nnz * operands.back().count; }
  bool isTiny() const { return work() < tinyWork; }
  bool isSmall() const { return work() < smallWork; }
  /// Even rows stay in order, so that neighbours share what is in the cache.
  bool hasEvenRows() const { return longestRow() <= evenRow; }
  static constexpr int64_t evenRow = 160;

  /// The conditions of every kernel.
  bool takes(const Slicing &shape) const {
    for (const DenseBatch &batch : operands)
      if (!takesRowsOf(shape, batch.dense) ||
          (shape.exact && batch.dense.cols == 0) ||
          (shape.width > 1 && getHeadPitch(batch) % 16 != 0))
        return false;
    constexpr int64_t tallestGrid = 65535;
    return shape.sharedBytes <= gpu.sharedBytesPerBlock &&
           countSlices(shape, operands.back().dense.cols) <= tallestGrid;
  }
  /// Those of the kernels whose rows share columns.
  bool takesShared(const Slicing &shape) const {
    return depth() <= shape.slice() && pattern.structure.sorted &&
           pattern.cols <= 1 << windowColumnBits;
  }
};

using AttentionFamily = Family<AttentionCall, AttentionProblem>;
Families<AttentionCall, AttentionProblem> listAttentionFamilies();

/// One launch of an attention kernel.
template <typename Arguments>
class AttentionPlan : public Plan<AttentionCall> {
public:
  template <typename Shape>
  AttentionPlan(const AttentionCall &call, const Variant<Shape> &variant,
                Work given, Arguments arguments)
      : work(std::move(given)), variant(variant.index),
        launch{{work.list->blocks,
                countSlices(variant.shape, call.out.dense.cols),
                call.out.count},
               {variant.shape.threads, 1, 1},
               variant.shape.sharedBytes},
        arguments(arguments) {}

  void run(CudaDevice &device, const AttentionCall &call) override {
    arguments.attention = {work.csr(call.view->pattern.csr, call.values.dense,
                                    call.out.dense,
                                    Scalar::of(SGPU_F32, call.scale), {}),
                           toArguments(call.queries.dense),
                           toArguments(call.keys.dense),
                           static_cast<uint32_t>(call.queries.dense.cols),
                           getHeadPitch(call.queries),
                           getHeadPitch(call.keys),
                           getHeadPitch(call.values),
                           getHeadPitch(call.out),
                           work.partials.size() / call.out.count,
                           work.arrivals.size() / call.out.count};
    device.launch(call.strategy.variants[variant].kernel, launch,
                  parameters.start(arguments).data());
  }

  int64_t bytes() const override { return work.bytes(); }

protected:
  Work work;

private:
  int32_t variant;
  LaunchShape launch;
  Arguments arguments;
  Parameters parameters;
};

/// A family whose groups take the items of `analyse`, of Kernel::height rows.
template <typename Kernel, auto analyse>
class BalancedAttention
    : public ListFamily<Kernel, AttentionCall, AttentionProblem> {
public:
  using Problem = AttentionProblem;
  using Shape = typename Kernel::Shape;
  using Arguments = typename Kernel::template Arguments<Numbers>;

  /// All but `attention`, which each call fills in.
  virtual Arguments arguments(const Work &) const = 0;

  std::unique_ptr<Plan<AttentionCall>>
  plan(CudaDevice &device, const AttentionCall &call, const Problem &problem,
       const Variant<Shape> &variant, Cutting cutting) const final {
    const Shape &shape = variant.shape;
    int32_t groups = shape.groups();
    cutting.segment = evenOutChains(
        cutting.segment, problem.longestRow() * Kernel::height, groups);
    Work work(
        device,
        std::make_shared<WorkList>(analyse(
            device, Pattern::of(call.view->pattern.csr), groups, cutting)),
        countSlices(shape, call.out.dense.cols) * call.out.count,
        bytesOf(SGPU_F32) * shape.lanes *
            countAttentionState(shape, Kernel::height));
    Arguments own = arguments(work);
    return std::make_unique<AttentionPlan<Arguments>>(call, variant,
                                                      std::move(work), own);
  }

protected:
  ~BalancedAttention() = default;
};

} // namespace sgpu::gpu
