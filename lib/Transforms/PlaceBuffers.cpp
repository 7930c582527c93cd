//===- PlaceBuffers.cpp - Host or device memory for each buffer -----------===//

#include "Analysis/Search.h"
#include "HostCopies.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUPLACEBUFFERSPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

/// Reports a fault of a buffer that `use` has put on the GPU.
static LogicalResult refuse(Operation *op, const Twine &fault, Operation *use) {
  InFlightDiagnostic error = op->emitOpError(fault);
  error.attachNote(use->getLoc())
      << (isa<FunctionOpInterface>(use)
              ? "an entry function's arguments and results are on the GPU"
              : "it is on the GPU because of this op");
  return error;
}

/// Checks that host code leaves the GPU's buffers alone.
static LogicalResult checkAccess(Operation *op, const BufferUses &uses) {
  for (Value operand : op->getOperands())
    if (BufferUses::Summary use = uses.lookup(operand);
        use.onHost == op && use.onDevice)
      return refuse(op,
                    Twine("would run on the host, but its buffer is on the "
                          "GPU; move the data with gpu.memcpy") +
                        (isa<CallOpInterface>(op)
                             ? ", or declare it in memory space 1"
                             : ""),
                    use.onDevice);
  if (auto alloca = dyn_cast<memref::AllocaOp>(op))
    if (Operation *use = uses.lookup(alloca).onDevice)
      return refuse(op, "cannot be on the GPU; use memref.alloc", use);
  if (auto global = dyn_cast<memref::GetGlobalOp>(op);
      global && uses.lookup(global).onDevice &&
      (!global.getType().getLayout().isIdentity() ||
       global.getType().getMemorySpace()))
    return op->emitOpError() << "cannot upload a global that has a layout or a "
                                "memory space";
  return success();
}

static LogicalResult checkMovable(Operation *op) {
  constexpr uint64_t runtimeAlignment = 256;
  if (auto alloc = dyn_cast<memref::AllocOp>(op);
      alloc && alloc.getAlignment() > runtimeAlignment)
    return op->emitOpError()
           << "asks for an alignment of " << *alloc.getAlignment()
           << ", but the device gives " << runtimeAlignment;
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<UnrankedMemRefType>))
    return op->emitOpError() << "needs ranked memrefs on the device";
  return success();
}

/// Whether it calls a function that is out of sight, with the GPU's memory.
static bool lendsBuffers(Operation *op, SymbolTableCollection &symbols) {
  auto call = dyn_cast<CallOpInterface>(op);
  if (!call || llvm::none_of(op->getOperandTypes(), isInGlobalSpace))
    return false;
  auto callee = dyn_cast_if_present<FunctionOpInterface>(
      call.resolveCallableInTable(&symbols));
  return !callee || callee.isExternal();
}

/// Drops a request for memory that both sides use. Such a buffer is placed like
/// any other, and the host reaches it by transfers.
static void stopSharing(Operation *op) {
  if (auto alloc = dyn_cast<gpu::AllocOp>(op))
    alloc.setHostShared(false);
  if (!isa<gpu::HostRegisterOp, gpu::HostUnregisterOp>(op))
    return;
  auto unranked = op->getOperand(0).getDefiningOp<memref::CastOp>();
  op->erase();
  if (unranked && unranked->use_empty())
    unranked.erase();
}

static bool hasLayout(Value memref) {
  return !cast<MemRefType>(memref.getType()).getLayout().isIdentity();
}

namespace {
struct PlaceBuffersPass
    : impl::SparseGPUPlaceBuffersPassBase<PlaceBuffersPass> {
  using Base::Base;

  void runOnOperation() override {
    // Some of upstream's lowerings would crash on such an op.
    auto isUnknown = [](Operation *op) { return !op->isRegistered(); };
    if (Operation *op = findOp(getOperation(), isUnknown)) {
      op->emitOpError() << "is not registered, and so cannot be lowered";
      return signalPassFailure();
    }

    BufferUses uses(getOperation());
    auto isOnDevice = [&](Value value) {
      return device == Device::Host || uses.lookup(value).onDevice;
    };
    SymbolTableCollection symbols;
    SmallVector<Operation *> moved;
    DenseSet<Operation *> withinDevice;
    SmallVector<std::pair<Operation *, SmallVector<Value>>> reaching;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<gpu::GPUModuleOp>(op))
        return WalkResult::skip();
      if (device == Device::CUDA && failed(checkAccess(op, uses)))
        signalPassFailure();
      if (device == Device::CUDA && !uses.reachesDevice(op) &&
          lendsBuffers(op, symbols)) {
        OpBuilder before(op);
        gpu::WaitOp::create(before, op->getLoc(), Type(), ValueRange());
      }
      if (isa<memref::AllocOp, memref::GetGlobalOp>(op)
              ? isOnDevice(op->getResult(0))
              : follows(op) && llvm::any_of(op->getOperands(), isOnDevice))
        moved.push_back(op);
      if (isa<memref::CopyOp>(op) &&
          llvm::all_of(op->getOperands(), isOnDevice))
        withinDevice.insert(op);
      if (device == Device::CUDA && uses.reachesDevice(op) &&
          !op->getParentOfType<linalg::LinalgOp>())
        reaching.emplace_back(
            op,
            llvm::filter_to_vector(ValueRange(op->getOperands()), isOnDevice));
      return WalkResult::advance();
    });
    for (auto &[op, buffers] : reaching)
      if (!buffers.empty() && failed(copyForHost(op, buffers)))
        return signalPassFailure();
    for (Operation *op : moved) {
      if (failed(checkMovable(op)))
        return signalPassFailure();
      moveToDevice(op, withinDevice.contains(op));
    }
    llvm::for_each(
        findOps(getOperation(), llvm::IsaPred<gpu::AllocOp, gpu::HostRegisterOp,
                                              gpu::HostUnregisterOp>),
        stopSharing);
  }

  /// Whether an op changes if one of its buffers is on the device.
  bool follows(Operation *op) {
    return isa<memref::DeallocOp, memref::CopyOp>(op) ||
           (device == Device::CUDA &&
            !op->getParentOfType<linalg::LinalgOp>() &&
            isa<linalg::LinalgOp>(op));
  }

  void moveToDevice(Operation *op, bool withinDevice) {
    IRRewriter rewriter(op);
    if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
      rewriter.replaceOpWithNewOp<gpu::AllocOp>(
          op, alloc.getType(), Type(), ValueRange(), alloc.getDynamicSizes(),
          alloc.getSymbolOperands());
    } else if (auto dealloc = dyn_cast<memref::DeallocOp>(op)) {
      rewriter.replaceOpWithNewOp<gpu::DeallocOp>(op, Type(), ValueRange(),
                                                  dealloc.getMemref());
    } else if (auto copy = dyn_cast<memref::CopyOp>(op)) {
      // Loops and kernels can copy between any two layouts.
      if (device == Device::Host ||
          (withinDevice && llvm::any_of(op->getOperands(), hasLayout)))
        moveToDevice(rewriter.replaceOpWithNewOp<linalg::CopyOp>(
                         op, copy.getSource(), copy.getTarget()),
                     withinDevice);
      else
        rewriter.replaceOpWithNewOp<gpu::MemcpyOp>(
            op, Type(), ValueRange(), copy.getTarget(), copy.getSource());
    } else if (device == Device::CUDA) {
      op->setAttr(residentAttrName, rewriter.getUnitAttr());
    }
  }
};
} // namespace
} // namespace mlir::sparse_gpu
