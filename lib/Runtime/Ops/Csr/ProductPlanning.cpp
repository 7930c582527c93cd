//===- ProductPlanning.cpp - Finding and running a product's plan ---------===//

#include "Layouts.h"
#include "Padding.h"
#include "ProductPlan.h"
#include "Runtime/CUDA/Cusparse.h"
#include "Runtime/Planning/PlanCache.h"
#include "Runtime/Planning/Selection.h"

using namespace sgpu;
using namespace sgpu::gpu;

static PlanKey getPlanKey(const ProductCall &call) {
  PlanKey key("product");
  key.add(call.strategy);
  key.add(call.product, call.conjugateFirst, alignmentOf(call.csr.values),
          call.workspace.has_value(), call.hasCopies);
  for (const Dense *dense : {&call.first, &call.second})
    key.add(dense->type, dense->rows, dense->cols, dense->rowMajor, dense->ld,
            alignmentOf(*dense));
  // The matrices of a batch in blocks may each have their own indices.
  if (call.blocks)
    key.add(reinterpret_cast<intptr_t>(call.blocks->outer.data),
            reinterpret_cast<intptr_t>(call.blocks->inner.data));
  return key;
}

static std::string getTuningKey(CudaDevice &device, const ProductCall &call) {
  const SgpuCsr &csr = call.csr;
  const SgpuStrategy &strategy = call.strategy;
  std::string key =
      concat(device.name, "; cuSPARSE ", getCusparseVersion(), "; kernels ",
             strategy.id, "; ", nameOf(call.product), " ", strategy.backend,
             " ", strategy.spmmAlg, " ", call.conjugateFirst, "; ", csr.rows,
             "x", csr.cols, " ", csr.nnz, " ", nameOf(csr.valueType), " ",
             nameOf(csr.indexType), " ", fingerprint(device, csr));
  for (const Dense &dense : {call.first, call.second})
    key += concat("; ", dense.rows, "x", dense.cols, " ", nameOf(dense.type),
                  " ", dense.rowStride(), " ", dense.colStride(), " ",
                  alignmentOf(dense));
  return key;
}

std::function<void(const Selection<ProductCall>::Race &)>
gpu::protectOutput(CudaDevice &device, const ProductCall &call) {
  if (!call.readsOutput() && !call.strategy.fused)
    return nullptr;
  return [&](const auto &race) {
    DenseCopy saved(device, call.output());
    saved.read(device, call.output());
    ProductCall trial = call;
    trial.beta = {};
    race(trial);
    saved.write(device, call.output());
  };
}

static std::unique_ptr<ProductPlan>
choosePlan(CudaDevice &device, ProductCall call,
           const ProductFamilies &families) {
  if (call.operand)
    call.structure = call.operand->view.structure;
  const SgpuStrategy &strategy = call.strategy;
  ProductProblem problem = {device.gpu,         strategy,
                            call.product,       {},
                            call.first,         call.secondByRows(),
                            call.output().type, call.blocks != nullptr,
                            call.conjugateFirst};
  bool generates = !call.asksForLibrary();
  const SgpuCsr &csr = call.csr;
  if (generates && strategy.numVariants > 0 && csr.nnz <= mostCounted &&
      fitsKernels(problem.first) && fitsKernels(problem.second)) {
    auto &reuse = call.kept->get<std::optional<Reuse>>();
    // No kernel for one column gains from reuse.
    if (call.product != Product::SpMV && csr.nnz >= smallWork &&
        call.structure.sorted && !reuse)
      reuse = estimateReuse(device, csr);
    problem.matrix = {csr.rows, csr.cols, csr.nnz, call.structure,
                      reuse.value_or(Reuse())};
  } else {
    problem.strategy.numVariants = 0;
  }

  Selection<ProductCall> selection = {nameOf(call.product),
                                      call.hasCopies
                                          ? rank(families, problem)
                                          : rankWithPadding(families, problem),
                                      {},
                                      {},
                                      {}};
  auto isVariant = [](const auto &candidate) {
    return !candidate.family.empty();
  };
  if (std::any_of(selection.candidates.begin(), selection.candidates.end(),
                  isVariant))
    selection.statistics = problem.matrix.describe();
  else if (generates)
    selection.statistics = "operands that no generated kernel takes";
  if (!call.workspace)
    selection.tuningKey = [&] { return getTuningKey(device, call); };
  selection.protect = protectOutput(device, call);
  return selectPlan(device, call, selection);
}

/// Makes sure that the call's workspace holds what its plan needs. Only an
/// explicit preprocessing is trusted to stay there.
static void preprocess(CudaDevice &device, const ProductCall &call,
                       const SgpuWorkspace &workspace,
                       const std::shared_ptr<ProductPlan> &plan) {
  if (workspace.bytes < plan->workspaceBytes())
    refuse("the workspace holds ", workspace.bytes,
           " bytes, but the product needs ", plan->workspaceBytes());
  struct Holding {
    void *memory;
    std::weak_ptr<ProductPlan> plan;
  };
  std::lock_guard lock(call.kept->mutex);
  auto &holdings = call.kept->get<std::list<Holding>>();
  for (const Holding &it : holdings)
    if (call.step == SGPU_STEP_RUN && it.memory == workspace.memory &&
        it.plan.lock() == plan)
      return;
  holdings.remove_if([&](const Holding &it) {
    return it.memory == workspace.memory || it.plan.expired() ||
           it.plan.lock() == plan;
  });
  plan->preprocess(device, call);
  if (call.step == SGPU_STEP_PREPROCESS && workspace.memory)
    holdings.push_back({workspace.memory, plan});
}

namespace {
/// Runs the general kernel, until a plan would have saved its own cost.
class Probation final : public DirectPlan {
public:
  Probation(const GeneralProduct &general, int64_t calls)
      : DirectPlan(general.run), calls(calls) {}

  void run(CudaDevice &device, const ProductCall &call) override {
    --calls;
    DirectPlan::run(device, call);
  }
  /// A graph is made to be replayed, and cannot change its kernel.
  bool isDue(CudaDevice &device) const override {
    return calls <= 0 || device.isRehearsing || device.isCapturing();
  }

private:
  int64_t calls;
};
} // namespace

static std::shared_ptr<ProductPlan> findPlan(CudaDevice &device,
                                             const ProductCall &call,
                                             ProductFamilies (*list)(),
                                             const GeneralProduct &general) {
  auto choose = [&] { return choosePlan(device, call, list()); };
  // Blocks need no analysis, so a graph can have a plan of its own.
  if (call.blocks && device.isCapturing())
    return choose();
  if (!call.mayPlanLater(device.flags))
    return PlanCache::get<ProductCall>(device, *call.kept, getPlanKey(call),
                                       choose);

  auto wait = [&]() -> std::unique_ptr<ProductPlan> {
    int64_t calls = countCallsToPay(call.csr.nnz,
                                    call.first.cols * bytesOf(call.first.type));
    device.note(nameOf(call.product), ": ", general.name,
                " (a plan would pay after ", calls, " calls)");
    return std::make_unique<Probation>(general, calls);
  };
  auto succeed = [&] {
    call.operand->settle();
    // cuSPARSE may not start beside a capture, and is not needed.
    ProductCall ours = call;
    ours.strategy.backend = SGPU_BACKEND_GENERATED;
    std::unique_ptr<ProductPlan> plan;
    auto analyse = [&] { plan = choosePlan(device, ours, list()); };
    device.isCapturing() ? device.runBesideCapture(analyse) : analyse();
    return plan;
  };
  return PlanCache::get<ProductCall>(device, *call.kept, getPlanKey(call), wait,
                                     /*handleIsCaptured=*/false, succeed);
}

int64_t gpu::multiply(CudaDevice &device, const ProductCall &given,
                      ProductFamilies (*list)(),
                      const GeneralProduct &general) {
  if (!given.strategy.fused &&
      (given.isSampled() ? given.first.cols : given.csr.nnz) == 0) {
    if (given.step == SGPU_STEP_RUN)
      scale(device, given.output(), given.beta);
    return 0;
  }
  LayoutCopies copies(device, given, chooseCopies(given));
  ProductCall &call = copies.call;
  std::shared_ptr<ProductPlan> plan = findPlan(device, call, list, general);
  call.verdict = call.operand ? call.operand->verdict : nullptr;
  if (call.workspace && call.step != SGPU_STEP_BUFFER_SIZE)
    preprocess(device, call, *call.workspace, plan);
  // A candidate that has lost a race may have set it.
  if (call.dot)
    call.dot->isDone = false;
  if (call.step == SGPU_STEP_RUN)
    copies.run(*plan);
  return plan->workspaceBytes();
}
