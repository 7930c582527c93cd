//===- KernelFamily.h - A family of generated product kernels ---*- C++ -*-===//

#pragma once

#include "ProductPlan.h"
#include "Runtime/WorkLists/ListFamily.h"

namespace sgpu::gpu {

using SharedList = std::shared_ptr<const WorkList>;

/// A pattern's work lists in use, by their context, the function that built
/// each and its arguments. Calls with other widths or layouts often want the
/// same.
using SharedLists =
    std::map<std::vector<intptr_t>, std::weak_ptr<const WorkList>>;

/// What a family's `analyse` is given.
struct Analysis {
  CudaDevice &device;
  const ProductProblem &problem;
  const SgpuCsr &csr;
  SharedLists &lists;
  Cutting cutting;

  /// The list of `build(device, pattern, sizes...)`, or null if that gives
  /// none. It is built only if no other plan of the matrix has it.
  template <typename Build, typename... Sizes>
  SharedList share(Build *build, Sizes... sizes) const {
    std::vector<intptr_t> key = {reinterpret_cast<intptr_t>(&device),
                                 reinterpret_cast<intptr_t>(build),
                                 static_cast<intptr_t>(sizes)...};
    SharedList list = lists[key].lock();
    if (!list)
      if (std::optional<WorkList> made =
              build(device, Pattern::of(csr), sizes...))
        lists[key] = list = std::make_shared<const WorkList>(std::move(*made));
    return list;
  }

  /// The launch's slices of the dense operands, which for sddmm are one.
  static int64_t slices(const Slicing &shape, const ProductProblem &problem) {
    return problem.product == Product::SDDMM ? 1
                                             : countSlices(shape, problem.n());
  }
  int64_t slices(const Slicing &shape) const { return slices(shape, problem); }
  /// The bytes of one slice of a row of partial sums.
  int64_t sumBytes(const Slicing &shape) const {
    return shape.slice() * bytesOf(computeTypeOf(problem.output));
  }
  int64_t matrixBytes() const {
    return (csr.rows + csr.nnz) * bytesOf(csr.indexType) +
           csr.nnz * bytesOf(csr.valueType);
  }
  /// The blocks that share a tile of `height` rows, to have about as many in
  /// all as the cutting says. One of them adds up the parts, so more than eight
  /// do not pay; and the parts take memory.
  int32_t countParts(const Slicing &shape, int32_t height) const {
    int64_t tiles = (csr.rows + height - 1) / height * slices(shape);
    int64_t affordable =
        matrixBytes() * 9 / 10 / (tiles * height * sumBytes(shape));
    return static_cast<int32_t>(std::clamp<int64_t>(
        std::min(cutting.segment / tiles, affordable), 1, 8));
  }
};

/// One launch of a generated kernel of a KernelFamily.
template <typename Family>
class KernelPlan final : public ProductPlan {
public:
  KernelPlan(const Family &family, Variant<typename Family::Shape> variant,
             LaunchShape launch, Work given)
      : family(family), variant(variant), launch(launch),
        work(std::move(given)), arguments(family.arguments(work)) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    arguments.csr = work.csr(call.csr, call.first, call.secondByRows(),
                             call.alpha, call.beta);
    family.complete(arguments, variant.shape, call);
    parameters.start(arguments)
        .add(&call.firstColumn)
        .add(call.strategy.words, call.strategy.numWords);
    // The kernel reads its plan before it waits, so the first launch must come
    // after the analysis. An epilogue's loads may move above the wait too.
    LaunchOptions options;
    options.startsEarly = std::exchange(hasRun, true) && variant.shape.waits &&
                          call.strategy.numWords == 0;
    launchKernel(device.stream, call.strategy.variants[variant.index].kernel,
                 launch, options, parameters.data());
  }

  int64_t bytes() const override { return work.bytes(); }

private:
  const Family &family;
  Variant<typename Family::Shape> variant;
  bool hasRun = false;
  LaunchShape launch;
  Work work;
  typename Family::Arguments arguments;
  Parameters parameters;
};

/// The runtime's side of a family for spmm, spmv or sddmm.
template <typename Kernel>
class KernelFamily : public ListFamily<Kernel, ProductCall, ProductProblem> {
public:
  using Problem = ProductProblem;
  using Shape = typename Kernel::Shape;
  using Arguments = typename Kernel::template Arguments<Numbers>;

  /// Null if the analysis shows that the variant does not suit after all.
  virtual SharedList analyse(const Shape &, const Analysis &) const = 0;
  /// All but `csr`, which each call fills in.
  virtual Arguments arguments(const Work &) const = 0;
  /// Fills in the others that differ from call to call.
  virtual void complete(Arguments &, const Shape &, const ProductCall &) const {
  }
  /// The grid's second dimension.
  virtual int64_t countLayers(const Shape &shape,
                              const Problem &problem) const {
    return Analysis::slices(shape, problem);
  }
  /// The rows of the result in a block's partial sums.
  virtual int32_t height(const Shape &) const { return 1; }
  /// Whether it is the one that runs when the others would take too much
  /// memory.
  virtual bool isLastResort() const { return false; }
  /// The whole plan, if that is more than the kernel's launch.
  virtual std::unique_ptr<ProductPlan>
  finish(std::unique_ptr<ProductPlan> kernel, const Shape &, const SharedList &,
         CudaDevice &) const {
    return kernel;
  }

  std::unique_ptr<ProductPlan> plan(CudaDevice &device, const ProductCall &call,
                                    const Problem &problem,
                                    const Variant<Shape> &variant,
                                    Cutting cutting) const final {
    const Shape &shape = variant.shape;
    Analysis analysis = {device, problem, call.csr,
                         call.kept->get<SharedLists>(), cutting};
    SharedList list = analyse(shape, analysis);
    if (!list)
      return nullptr;
    int64_t slices = countLayers(shape, problem);
    int64_t partialBytes = height(shape) * analysis.sumBytes(shape);
    // A tiny matrix has room for the padding.
    int64_t room = std::max<int64_t>(2 * analysis.matrixBytes(), 1 << 16);
    if (!call.strategy.kernel && !isLastResort() &&
        list->bytes() + list->splitBlocks * slices * partialBytes > room)
      return nullptr;
    LaunchShape launch = {
        {list->blocks, slices, 1}, {shape.threads, 1, 1}, shape.sharedBytes};
    return finish(
        std::make_unique<KernelPlan<KernelFamily>>(
            *this, variant, launch, Work(device, list, slices, partialBytes)),
        shape, list, device);
  }

protected:
  ~KernelFamily() = default;
};

} // namespace sgpu::gpu
