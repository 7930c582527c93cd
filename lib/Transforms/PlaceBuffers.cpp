//===- PlaceBuffers.cpp - Host or device memory for each buffer -----------===//

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUPLACEBUFFERSPASS
#include "sparse-gpu/Transforms/Passes.h.inc"
} // namespace mlir::sparse_gpu

using namespace mlir;
using namespace mlir::sparse_gpu;

static void noteDeviceUse(InFlightDiagnostic &error, Operation *use) {
  error.attachNote(use->getLoc())
      << (isa<FunctionOpInterface>(use)
              ? "an entry function's arguments and results are on the GPU"
              : "it is on the GPU because of this op");
}

/// Checks that host code leaves the GPU's buffers alone.
static LogicalResult checkAccess(Operation *op, const BufferUses &uses) {
  for (Value operand : op->getOperands()) {
    BufferUses::Summary summary = uses.lookup(operand);
    if (summary.onHost != op || !summary.onDevice)
      continue;
    InFlightDiagnostic error =
        op->emitOpError() << "would run on the host, but its buffer is on the "
                             "GPU; move the data with gpu.memcpy";
    noteDeviceUse(error, summary.onDevice);
    return error;
  }
  if (auto alloca = dyn_cast<memref::AllocaOp>(op)) {
    if (Operation *use = uses.lookup(alloca).onDevice) {
      InFlightDiagnostic error = op->emitOpError()
                                 << "cannot be on the GPU; use memref.alloc";
      noteDeviceUse(error, use);
      return error;
    }
  }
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

namespace {
struct PlaceBuffersPass
    : sparse_gpu::impl::SparseGPUPlaceBuffersPassBase<PlaceBuffersPass> {
  using Base::Base;

  void runOnOperation() override {
    BufferUses uses(getOperation());
    auto isOnDevice = [&](Value value) {
      return device == Device::Host || uses.lookup(value).onDevice;
    };
    SmallVector<Operation *> moved;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<gpu::GPUModuleOp>(op))
        return WalkResult::skip();
      if (device == Device::CUDA && failed(checkAccess(op, uses)))
        signalPassFailure();
      if (isa<memref::AllocOp, memref::GetGlobalOp>(op)
              ? isOnDevice(op->getResult(0))
              : isa<memref::DeallocOp, memref::CopyOp>(op) &&
                    llvm::any_of(op->getOperands(), isOnDevice))
        moved.push_back(op);
      return WalkResult::advance();
    });
    for (Operation *op : moved) {
      if (failed(checkMovable(op)))
        return signalPassFailure();
      moveToDevice(op);
    }
  }

  void moveToDevice(Operation *op) {
    IRRewriter rewriter(op);
    if (auto alloc = dyn_cast<memref::AllocOp>(op)) {
      rewriter.replaceOpWithNewOp<gpu::AllocOp>(
          op, alloc.getType(), Type(), ValueRange(), alloc.getDynamicSizes(),
          alloc.getSymbolOperands());
    } else if (auto dealloc = dyn_cast<memref::DeallocOp>(op)) {
      rewriter.replaceOpWithNewOp<gpu::DeallocOp>(op, Type(), ValueRange(),
                                                  dealloc.getMemref());
    } else if (auto copy = dyn_cast<memref::CopyOp>(op)) {
      // Loops can copy between any two layouts.
      if (device == Device::Host)
        rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, copy.getSource(),
                                                    copy.getTarget());
      else
        rewriter.replaceOpWithNewOp<gpu::MemcpyOp>(
            op, Type(), ValueRange(), copy.getTarget(), copy.getSource());
    } else if (device == Device::CUDA) {
      op->setAttr(residentAttrName, rewriter.getUnitAttr());
    }
  }
};
} // namespace
