//===- LowerReplays.cpp - A replay as a loop that the runtime steers ------===//

#include "Analysis/Search.h"
#include "RuntimeModule.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu-rt/Replay.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPULOWERREPLAYSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static Value getAddress(ImplicitLocOpBuilder &builder, Value memref) {
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  if (!memref)
    return LLVM::ZeroOp::create(builder, pointer);
  auto toWord = [&](Value index) -> Value {
    return arith::IndexCastOp::create(builder, builder.getI64Type(), index);
  };
  Value base = LLVM::IntToPtrOp::create(
      builder, pointer,
      toWord(memref::ExtractAlignedPointerAsIndexOp::create(builder, memref)));
  Value offset = toWord(
      memref::ExtractStridedMetadataOp::create(builder, memref).getOffset());
  return LLVM::GEPOp::create(builder, pointer, builder.getI32Type(), base,
                             offset);
}

static void lower(ReplayOp op, RuntimeModule &runtime) {
  Location loc = op.getLoc();
  auto builder = ImplicitLocOpBuilder::atBlockBegin(
      loc, &op->getParentOfType<FunctionOpInterface>().front());
  Type i32 = builder.getI32Type(), i64 = builder.getI64Type();
  Value again =
      LLVM::AllocaOp::create(builder, builder.getType<LLVM::LLVMPointerType>(),
                             i32, LLVM::ConstantOp::create(builder, i64, 1));
  auto call = [&](const RuntimeFunction &function,
                  SmallVector<Value> arguments) {
    arguments.insert(arguments.begin(), runtime.getContext(builder, loc));
    RuntimeModule::markFallible(
        runtime.call(builder, loc, function, arguments));
  };

  builder.setInsertionPoint(op);
  Value times =
      op.getTimes()
          ? Value(arith::IndexCastOp::create(builder, i64, op.getTimes()))
          : LLVM::ConstantOp::create(builder, i64, 0);
  times = arith::MaxSIOp::create(builder, times,
                                 LLVM::ConstantOp::create(builder, i64, 0));
  call(SGPU_FUNCTION(sgpuReplayBegin),
       {times, getAddress(builder, op.getTest())});
  auto loop = scf::WhileOp::create(builder, TypeRange(), ValueRange());
  builder.createBlock(&loop.getBefore());
  call(SGPU_FUNCTION(sgpuReplayNext), {again});
  Value word = LLVM::LoadOp::create(builder, i32, again);
  scf::ConditionOp::create(
      builder,
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ne, word,
                            LLVM::ConstantOp::create(builder, i32, 0)),
      ValueRange());
  loop.getAfter().takeBody(op.getRegion());
  builder.setInsertionPointToEnd(loop.getAfterBody());
  scf::YieldOp::create(builder);
  op.erase();
}

namespace {
struct LowerReplaysPass
    : impl::SparseGPULowerReplaysPassBase<LowerReplaysPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> ops = findOps(getOperation(), [](Operation *op) {
      return isa<ReplayOp>(op) && op->getParentOfType<FunctionOpInterface>();
    });
    if (ops.empty())
      return markAllAnalysesPreserved();
    RuntimeModule runtime(getOperation(), device);
    for (Operation *op : ops)
      lower(cast<ReplayOp>(op), runtime);
  }
};
} // namespace
} // namespace mlir::sparse_gpu
