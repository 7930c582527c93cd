//===- GeneratePass.cpp - Replacing products with generated code ----------===//

#include "Generate.h"

#include "Analysis/Search.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu-rt/Interop.h"
#include "sparse-gpu-rt/detail/kernels/Variant.h"
#include "sparse-gpu/CodeGen/Solves.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUGENERATEPASS
#include "sparse-gpu/Conversion/Passes.h.inc"
} // namespace mlir::sparse_gpu

using namespace mlir;
using namespace mlir::sparse_gpu;

SmallVector<Value>
sparse_gpu::emitBefore(Operation *op,
                       function_ref<SmallVector<Val>(Emitter &)> body) {
  // A region of its own keeps the scheduling away from the user's code.
  IRRewriter rewriter(op);
  auto region =
      scf::ExecuteRegionOp::create(rewriter, op->getLoc(), TypeRange());
  Block &block = region.getRegion().emplaceBlock();
  Emitter host(OpBuilder::atBlockEnd(&block), op->getLoc());
  auto values = llvm::to_vector_of<Value>(body(host));
  auto yield = host.create<scf::YieldOp>(values);
  Emitter::schedule(region);
  yield.erase();
  rewriter.inlineBlockBefore(&block, op);
  rewriter.eraseOp(region);
  return values;
}

void sparse_gpu::replaceEpilogue(
    EpilogueOpInterface op,
    function_ref<SmallVector<Val>(Emitter &)> getWords) {
  op.getEpilogueInputsMutable().assign(emitBefore(op, getWords));
  op.getEpilogue().getBlocks().clear();
  op.setEpilogueMapsAttr(ArrayAttr::get(op.getContext(), {}));
}

/// Replaces a detached module with a binary that holds its text.
static gpu::BinaryOp defer(OwningOpRef<gpu::GPUModuleOp> module, Chip chip) {
  std::string text = SGPU_DEFERRED_KERNEL + std::string(nameOf(chip)) + "\n";
  llvm::raw_string_ostream out(text);
  module->print(out, OpPrintingFlags().assumeVerified().useLocalScope());
  OpBuilder builder(module->getContext());
  Attribute object = builder.getAttr<gpu::ObjectAttr>(
      builder.getAttr<NVVM::NVVMTargetAttr>(), gpu::CompilationTarget::Offload,
      builder.getStringAttr(text), nullptr, nullptr);
  return gpu::BinaryOp::create(builder, module->getLoc(), module->getName(),
                               nullptr, ArrayRef(object));
}

LogicalResult Kernels::attach(Operation *op, ArrayRef<Variant> variants) {
  // What is wrong with a region must be an error of the compilation.
  bool deferred = defers && llvm::all_of(op->getRegions(),
                                         [](Region &it) { return it.empty(); });
  std::optional<StringRef> wanted = cast<StrategyOpInterface>(op).getKernel();
  Builder builder(op);
  SmallVector<Attribute> listed;
  SmallVector<StringRef> others;
  for (const Variant &variant : variants) {
    if (wanted &&
        !sgpu::matchesKernel(variant.name, wanted->split('/').first)) {
      if (!llvm::is_contained(others, variant.name))
        others.push_back(variant.name);
      continue;
    }
    StringAttr &module = modules[variant.symbol];
    if (!module) {
      gpu::GPUModuleOp made = variant.generate(op->getLoc());
      module =
          deferred ? symbols.insert(defer(made, chip)) : symbols.insert(made);
    }
    auto kernel = FlatSymbolRefAttr::get(op->getContext(), variant.symbol);
    listed.push_back(
        builder.getArrayAttr({SymbolRefAttr::get(module, kernel),
                              builder.getStringAttr(variant.family),
                              builder.getDenseI32ArrayAttr(variant.shape)}));
  }
  if (listed.empty())
    return op->emitOpError() << "has no kernel '" << wanted.value_or("")
                             << "' for these types and sizes; it has "
                             << llvm::join(others, ", ");
  op->setAttr(variantsAttrName, builder.getArrayAttr(listed));
  symbols.getOp()->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                           builder.getUnitAttr());
  return success();
}

static LogicalResult attachSolves(StrategyOpInterface op, Kernels &kernels) {
  if (op.getBackend() == Backend::Library || op->hasAttr(variantsAttrName))
    return success();
  auto matrices = dyn_cast<SpSMOp>(*op);
  SolveSpec spec = {cast<SpMatType>((matrices ? matrices.getSpmatA()
                                              : cast<SpSVOp>(*op).getSpmatA())
                                        .getType())
                        .getElementType(),
                    matrices ? getOperandInfo(matrices.getX()).cols : 1};
  return kernels.attach(op, spec, getSolveFamilies());
}

namespace {
class GeneratePass
    : public sparse_gpu::impl::SparseGPUGeneratePassBase<GeneratePass> {
public:
  using Base::Base;

  void runOnOperation() override {
    Kernels kernels(getOperation(), chip, defer);
    for (Operation *op :
         findOps(getOperation(),
                 llvm::IsaPred<ExtremumGradOp, ScoredAttentionGradOp,
                               ScoredAttentionOp>))
      if (failed(generateFolds(op, kernels, device)))
        signalPassFailure();
    getOperation().walk([&](StrategyOpInterface op) {
      if (failed(generate(op, kernels)))
        signalPassFailure();
    });
  }

private:
  LogicalResult generate(Operation *op, Kernels &kernels) {
    if (auto attention = dyn_cast<AttentionOp>(op))
      return device == Device::CUDA ? attachVariants(attention, kernels)
                                    : success();
    if (isa<MaskedAttentionGradOp, MaskedAttentionOp>(op))
      return attachMaskCode(cast<StrategyOpInterface>(op), kernels, device);
    if (isa<SpSMOp, SpSVOp>(op))
      return device == Device::CUDA
                 ? attachSolves(cast<StrategyOpInterface>(op), kernels)
                 : success();
    if (isa<DotOp>(op))
      return op->emitOpError() << "must be bufferized first; run "
                                  "--sparse-gpu-bufferize";
    if (isa<DotIntoOp>(op))
      return op->emitOpError() << "must be packed first; run --sparse-gpu-pack";
    if (auto dot = dyn_cast<PackedDotOp>(op))
      return device == Device::CUDA ? attachVariants(dot, kernels)
                                    : splitEpilogue(dot);
    auto product = dyn_cast<ProductOpInterface>(op);
    if (!product)
      return success();
    return device == Device::CUDA ? attachVariants(product, kernels)
                                  : attachLoops(product, kernels.symbols);
  }
};
} // namespace
