//===- Partial.cpp - Lowering our ops among another compiler's ------------===//

#include "Partial.h"
#include "Analysis/Search.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu-rt/Core.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUADDEXITSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

bool IsOurs::operator()(Operation *op) const {
  if (!op)
    return false;
  if (isa<gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp, gpu::MemsetOp>(op))
    return withMemory;
  if (isa<memref::GetGlobalOp>(op))
    return op->hasAttr(residentAttrName);
  return isa_and_present<SparseGPUDialect>(op->getDialect());
}

static void awaitOthers(gpu::AsyncOpInterface op, IsOurs isOurs) {
  OpBuilder builder(op);
  for (Value token : op.getAsyncDependencies()) {
    if (isOurs(token.getDefiningOp()))
      continue;
    // Upstream's lowering of a wait destroys the token's stream.
    if (!token.hasOneUse())
      token = gpu::WaitOp::create(builder, op.getLoc(), token.getType(), token)
                  .getAsyncToken();
    gpu::WaitOp::create(builder, op.getLoc(), Type(), token);
  }
}

/// Gives the other ops that follow `op` a new token in place of its own.
static void startChain(gpu::AsyncOpInterface op, IsOurs isOurs) {
  Value token = op.getAsyncToken();
  if (!token || llvm::all_of(token.getUsers(), isOurs))
    return;
  OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  token.replaceUsesWithIf(
      gpu::WaitOp::create(builder, op.getLoc(), token.getType(), ValueRange())
          .getAsyncToken(),
      [&](OpOperand &use) { return !isOurs(use.getOwner()); });
}

/// Whether more of our work comes before any op that could see that of `op`.
static bool continuesRun(Operation *op, IsOurs isOurs) {
  for (op = op->getNextNode(); op; op = op->getNextNode()) {
    if (isOurs(op) && isa<gpu::AsyncOpInterface>(op))
      return true;
    if (!isOurs(op) && !isMemoryEffectFree(op))
      break;
  }
  return false;
}

void separateFromOtherOps(ModuleOp module, RuntimeModule &runtime,
                          IsOurs isOurs, bool waits) {
  SmallVector<Operation *> ops = findOps(module, [&](Operation *op) {
    return isOurs(op) && isa<gpu::AsyncOpInterface>(op);
  });
  for (Operation *op : ops) {
    if (waits)
      awaitOthers(cast<gpu::AsyncOpInterface>(op), isOurs);
    startChain(cast<gpu::AsyncOpInterface>(op), isOurs);
  }
  if (!waits || runtime.getDevice() == Device::Host)
    return;
  for (Operation *op : ops) {
    if (continuesRun(op, isOurs))
      continue;
    OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
    RuntimeModule::markFallible(
        runtime.call(builder, op->getLoc(), SGPU_FUNCTION(sgpuSynchronize),
                     runtime.getContext(builder, op->getLoc())));
  }
}

void replaceDescriptorTypes(ModuleOp module) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](Type type) -> std::optional<Type> {
    if (isa<SparseGPUDialect>(type.getDialect()))
      return LLVM::LLVMPointerType::get(type.getContext());
    return std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

namespace {
struct AddExitsPass : impl::SparseGPUAddExitsPassBase<AddExitsPass> {
  using Base::Base;

  void runOnOperation() override {
    RuntimeModule(getOperation(), device).addExits();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
