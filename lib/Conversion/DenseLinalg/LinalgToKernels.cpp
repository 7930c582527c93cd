//===- LinalgToKernels.cpp - Dense linalg ops become launches -------------===//

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/CodeGen/Emitter.h"
#include "sparse-gpu/CodeGen/Linalg.h"
#include "sparse-gpu/CodeGen/Math.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_CONVERTLINALGTOKERNELSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static constexpr StringLiteral subject = "a linalg op on the GPU";

static WalkResult checkInBody(Operation *op) {
  if (isa<linalg::IndexOp, linalg::YieldOp, memref::LoadOp, memref::DimOp,
          affine::AffineApplyOp, scf::IfOp, scf::ForOp, scf::WhileOp,
          scf::YieldOp, scf::ConditionOp>(op))
    return WalkResult::advance();
  if (!llvm::is_contained({"arith", "complex", "index", "math"},
                          op->getName().getDialectNamespace()))
    return emitError(op->getLoc())
           << subject << " cannot hold '" << op->getName()
           << "'; it can only compute, branch and load";
  for (Type type :
       llvm::concat<const Type>(llvm::to_vector(op->getOperandTypes()),
                                llvm::to_vector(op->getResultTypes())))
    if (!isKernelNumber(type))
      return emitError(op->getLoc())
             << subject << " cannot compute with " << type;
  return WalkResult::advance();
}

static bool isMemset(linalg::FillOp fill) {
  auto type = cast<MemRefType>(fill.output().getType());
  return type.getLayout().isIdentity() &&
         fill.value().getType() == type.getElementType() &&
         isKernelNumber(type.getElementType());
}

static LogicalResult convert(linalg::LinalgOp op) {
  if (!op->hasAttr(residentAttrName)) {
    emitLoops(op);
    return success();
  }
  if (auto fill = dyn_cast<linalg::FillOp>(*op); fill && isMemset(fill)) {
    OpBuilder builder(op);
    gpu::MemsetOp::create(builder, op.getLoc(), Type(), ValueRange(),
                          fill.output(), fill.value());
    return success();
  }
  if (op.getBlock()->walk<WalkOrder::PreOrder>(checkInBody).wasInterrupted())
    return failure();
  for (gpu::LaunchOp launch : emitLaunches(op)) {
    if (failed(sinkOperationsIntoLaunchOp(launch, [](Operation *outer) {
          return outer->hasTrait<OpTrait::ConstantLike>();
        })))
      return failure();
    if (failed(expandMath(launch.getBody())))
      return failure();
    Emitter::schedule(launch);
  }
  return success();
}

namespace {
struct LinalgToKernelsPass
    : impl::ConvertLinalgToKernelsPassBase<LinalgToKernelsPass> {
  void runOnOperation() override {
    SmallVector<linalg::LinalgOp> ops;
    getOperation()->walk<WalkOrder::PreOrder>([&](linalg::LinalgOp op) {
      if (op->hasAttr(residentAttrName) ||
          (op.hasPureBufferSemantics() && sumsFloats(op)))
        ops.push_back(op);
      return WalkResult::skip();
    });
    for (linalg::LinalgOp op : ops) {
      if (failed(convert(op)))
        return signalPassFailure();
      op->erase();
    }
  }
};
} // namespace
} // namespace mlir::sparse_gpu
