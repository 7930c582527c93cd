//===- SelectBackends.cpp - Choosing each product's back end --------------===//

#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUSELECTPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

/// The back ends that have an op; none if it is no product.
static sgpu::Support getSupport(Operation *op) {
  if (auto product = dyn_cast<ProductOpInterface>(op)) {
    auto [a, b, c] = product.getDescriptors();
    if (llvm::any_of(product.getDescriptors(), isErased))
      return sgpu::Library;
    if (isFused(op))
      return sgpu::Generated;
    return sgpu::supportOf(product.getProduct(), getOperandInfo(a).type,
                           getOperandInfo(c).type);
  }
  if (auto spgemm = dyn_cast<SpGEMMOp>(op)) {
    SgpuType type = getOperandInfo(spgemm.getSpmatC()).type;
    return spgemm.getMask()
               ? sgpu::Generated
               : sgpu::supportOf(sgpu::Product::SpGEMM, type, type);
  }
  if (isa<AttentionOp, SpGEMMSymbolicOp, SpGEMMNumericOp>(op))
    return sgpu::Generated;
  if (isa<SpSMOp, SpSVOp>(op))
    return sgpu::Both;
  if (isa<SpGEMMCreateDescrOp>(op))
    return sgpu::Library;
  auto dot = dyn_cast<DotOpInterface>(op);
  if (!dot)
    return sgpu::None;
  auto packed = dyn_cast<PackedDotOp>(op);
  if (dot.hasEpilogue() || dot.getConfigAttr() || dot.getDeterministic() ||
      (packed && !packed.isPlainTwoFour()))
    return sgpu::Generated;
  return sgpu::supportOf(*getDotType(dot.getInputElementType()),
                         *getDotType(dot.getOutputType().getElementType()));
}

namespace {
struct SelectPass : impl::SparseGPUSelectPassBase<SelectPass> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](Operation *op) {
      sgpu::Support support = getSupport(op);
      if (support == sgpu::None)
        return;
      if (device == Device::Host)
        remark(op, "runs as loops on the host");
      else if (failed(select(op, support)))
        signalPassFailure();
    });
  }

  void remark(Operation *op, const Twine &text) {
    if (explain)
      emitRemark(op->getLoc()) << "'" << op->getName() << "' " << text;
  }

  LogicalResult select(Operation *op, sgpu::Support support) {
    auto product = dyn_cast<StrategyOpInterface>(op);
    auto described = dyn_cast<ProductOpInterface>(op);
    bool isDot = isa<DotOpInterface>(op);
    StringRef library = isDot ? "cuSPARSELt" : "cuSPARSE";
    auto spgemm = dyn_cast<SpGEMMOp>(op);
    Backend choice = backend;
    StringRef reason = "as asked";
    if (described && described.getAlg()) {
      choice = Backend::Library;
      reason = "since it names an algorithm";
    } else if (described && (described.getWorkspace() ||
                             described.getStep() == SGPU_STEP_BUFFER_SIZE)) {
      choice = Backend::Library;
      reason = "since the program brings the workspace";
      if (product.getBackend() == Backend::Generated ||
          !product.getKernel().value_or("cusparse").starts_with("cusparse"))
        return op->emitOpError()
               << "asks for a generated kernel, which takes no workspace";
    } else if (product && product.getKernel()) {
      choice = product.getKernel()->starts_with("cusparse")
                   ? Backend::Library
                   : Backend::Generated;
      reason = "since it names a kernel";
      if (product.getBackend().value_or(Backend::Auto) != Backend::Auto &&
          product.getBackend() != choice)
        return op->emitOpError() << "names the kernel '" << *product.getKernel()
                                 << "', which is not in its back end";
    } else if (product && product.getBackend()) {
      choice = *product.getBackend();
    } else if (spgemm && spgemm.getBackend()) {
      choice = *spgemm.getBackend();
    }
    // The runtime's general kernel takes what cuSPARSE cannot be trusted with.
    if (choice == Backend::Auto && support == sgpu::Library && described) {
      product.setBackend(choice);
      remark(op, "runs on cuSPARSE or the runtime's general kernel, as the "
                 "runtime chooses for each matrix");
      return success();
    }
    if (choice == Backend::Auto && support != sgpu::Both) {
      choice = support == sgpu::Library ? Backend::Library : Backend::Generated;
      reason = "the only back end that has it";
    }

    if (choice == Backend::Auto && isa<DotOp, DotIntoOp>(op)) {
      choice = Backend::Generated;
      reason = "since its weights are packed on every call";
    }

    if (choice == Backend::Library && described && isFused(op))
      return op->emitOpError() << "has a region or a reduction, which cuSPARSE "
                                  "cannot run; use backend=auto or generated";
    if (choice == Backend::Library && spgemm && spgemm.getMask())
      return op->emitOpError()
             << "has a mask, which the library does not take; "
                "use backend=auto or generated";
    if (choice == Backend::Library && !(support & sgpu::Library))
      return op->emitOpError()
             << "is not in the library with these types"
             << (isDot ? ", or with an epilogue, a config or deterministic"
                       : "")
             << "; use backend=auto or generated";
    if (choice == Backend::Generated && !(support & sgpu::Generated))
      return op->emitOpError() << "has no generated kernel for these types; "
                                  "use backend=auto or library";
    if (product)
      product.setBackend(choice);
    if (spgemm)
      spgemm.setBackend(choice);
    if (isa<SpGEMMOp, SpGEMMSymbolicOp, SpGEMMNumericOp>(op) &&
        choice != Backend::Library)
      remark(op, "runs on the runtime's own kernels");
    else if (choice == Backend::Auto)
      remark(op, "runs on " + library +
                     " or a generated kernel, as the runtime "
                     "chooses for each matrix");
    else
      remark(op,
             Twine("runs on ") +
                 (choice == Backend::Library ? library : "a generated kernel") +
                 ", " + reason);
    return success();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
