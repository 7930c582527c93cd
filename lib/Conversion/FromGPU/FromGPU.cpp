//===- FromGPU.cpp - Upstream's sparse gpu ops as ours --------------------===//

#include "GPUOpImporter.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Verifier.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_CONVERTGPUTOSPARSEGPUPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

/// What a handle becomes where the op that created it is out of sight.
static Type getErasedType(Type type) {
  if (isa<gpu::SparseSpMatHandleType>(type))
    return AnySpMatType::get(type.getContext());
  if (isa<gpu::SparseDnTensorHandleType>(type))
    return AnyDenseType::get(type.getContext());
  if (isa<gpu::SparseSpGEMMOpHandleType>(type))
    return SpGEMMDescrType::get(type.getContext());
  return nullptr;
}

static bool createsHandle(Operation *op) {
  return op->getNumResults() > 0 && getErasedType(op->getResult(0).getType());
}

LogicalResult GPUOpImporter::run() {
  Operation *before = op->getPrevNode();
  LogicalResult result =
      TypeSwitch<Operation *, LogicalResult>(op)
          .Case<gpu::CreateDnTensorOp, gpu::CreateCsrOp, gpu::CreateCscOp,
                gpu::CreateCooOp, gpu::CreateCooAoSOp, gpu::CreateBsrOp,
                gpu::Create2To4SpMatOp, gpu::DestroyDnTensorOp,
                gpu::DestroySpMatOp, gpu::SpMVOp, gpu::SpMMOp, gpu::SDDMMOp,
                gpu::SpMatGetSizeOp, gpu::SetCsrPointersOp,
                gpu::SpGEMMCreateDescrOp, gpu::SpGEMMDestroyDescrOp,
                gpu::SpGEMMWorkEstimationOrComputeOp, gpu::SpGEMMCopyOp>(
              [&](auto known) { return import(known); })
          .Default([&](Operation *) { return importBufferSize(); });
  if (succeeded(result))
    moveToken(before);
  return result;
}

/// Our ops run in program order, so the last one stands for them all.
void GPUOpImporter::moveToken(Operation *before) {
  auto async = cast<gpu::AsyncOpInterface>(op);
  Value token = async.getAsyncToken();
  Operation *last = op->getPrevNode();
  if (last == before || !isa<gpu::AsyncOpInterface>(last) ||
      !isa<SparseGPUDialect>(last->getDialect())) {
    if (token)
      token.replaceAllUsesWith(gpu::WaitOp::create(builder, token.getType(),
                                                   async.getAsyncDependencies())
                                   .getAsyncToken());
    return;
  }
  for (Value dependency : llvm::reverse(async.getAsyncDependencies()))
    cast<gpu::AsyncOpInterface>(last).addAsyncDependency(dependency);
  if (!token)
    return;
  OperationState state(last->getLoc(), last->getName(), last->getOperands(),
                       last->getResultTypes(), last->getAttrs());
  state.addTypes(token.getType());
  for (Region &region : last->getRegions())
    state.addRegion()->takeBody(region);
  Operation *made = builder.create(state);
  token.replaceAllUsesWith(made->getResults().back());
  last->replaceAllUsesWith(made->getResults().drop_back());
  if (createsHandle(op) && handles.typed.contains(op->getResult(0)) &&
      last->getNumResults() > 0)
    handles.typed[op->getResult(0)] = made->getResult(0);
  last->erase();
}

static LogicalResult importAll(Operation *root) {
  SmallVector<Operation *> creators, users;
  bool hasHandles = false;
  root->walk([&](Operation *op) {
    bool usesHandle = llvm::any_of(op->getOperandTypes(), getErasedType);
    if (auto function = dyn_cast<FunctionOpInterface>(op))
      hasHandles |=
          llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                                function.getResultTypes()),
                       getErasedType);
    hasHandles |= usesHandle || createsHandle(op);
    if (isa_and_present<gpu::GPUDialect>(op->getDialect()) &&
        isa<gpu::AsyncOpInterface>(op) && !isa<gpu::LaunchFuncOp>(op) &&
        (usesHandle || createsHandle(op)))
      (usesHandle ? users : creators).push_back(op);
  });
  if (!hasHandles)
    return success();

  ImportedHandles handles;
  for (Operation *op : llvm::concat<Operation *>(creators, users))
    if (failed(GPUOpImporter(op, handles).run()))
      return failure();
  for (Operation *op : users)
    op->erase();
  for (Operation *op : creators) {
    Value old = op->getResult(0), ours = handles.typed.lookup(old);
    OpBuilder builder(op);
    if (!old.use_empty())
      old.replaceAllUsesWith(isDescriptor(ours.getType())
                                 ? CastOp::create(builder, op->getLoc(),
                                                  getErasedType(old.getType()),
                                                  ours)
                                 : ours);
    op->erase();
  }

  AttrTypeReplacer replacer;
  replacer.addReplacement([](Type type) -> std::optional<Type> {
    Type erased = getErasedType(type);
    return erased ? std::optional(erased) : std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  // Upstream has no verifiers, so this is where most faults come to light.
  return verify(root);
}

namespace {
struct FromGPUPass : impl::ConvertGPUToSparseGPUPassBase<FromGPUPass> {
  void runOnOperation() override {
    if (failed(importAll(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
