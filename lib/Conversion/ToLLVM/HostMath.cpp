//===- HostMath.cpp - The host's math ops, and calls of the C library -----===//

#include "HostMath.h"
#include "Analysis/Search.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "sparse-gpu/CodeGen/Math.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUEXPANDMATHPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

/// LLVM has no intrinsic for these. Upstream would lower the last two through
/// `exp` and `log`, which loses a small argument.
static bool needsCall(Operation *op) {
  return isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
             math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>(op) &&
         isa<Float16Type, Float32Type, Float64Type, Float80Type, Float128Type>(
             getElementTypeOrSelf(op->getResult(0))) &&
         !op->getParentOfType<gpu::GPUModuleOp>();
}

/// Replaces a unary op on a vector with one for each element.
static void unroll(Operation *op) {
  auto type = dyn_cast<VectorType>(op->getResult(0).getType());
  if (!type || type.isScalable())
    return;
  IRRewriter rewriter(op);
  Location loc = op->getLoc();
  Value all = op->getOperand(0);
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  for (int64_t index = 0; index < type.getNumElements(); ++index) {
    SmallVector<int64_t> position = delinearize(index, strides);
    Value one = vector::ExtractOp::create(rewriter, loc, all, position);
    Operation *scalar =
        rewriter.create(loc, op->getName().getIdentifier(), one, one.getType());
    all = vector::InsertOp::create(rewriter, loc, scalar->getResult(0), all,
                                   position);
  }
  rewriter.replaceOp(op, all);
}

static LogicalResult replaceWithCall(Operation *op, SymbolTable &symbols) {
  OpBuilder builder(op);
  Location loc = op->getLoc();
  Type type = op->getResult(0).getType();
  Type number = type.isF16() ? builder.getF32Type() : type;
  StringRef suffix = number.isF32()    ? "f"
                     : number.isF80()  ? "l"
                     : number.isF128() ? "f128"
                                       : "";
  std::string name = (op->getName().stripDialect() + suffix).str();
  FunctionType signature = builder.getFunctionType(number, number);
  if (!symbols.lookup(name)) {
    auto declaration = func::FuncOp::create(loc, name, signature);
    declaration.setPrivate();
    symbols.insert(declaration);
  }
  auto callee = symbols.lookup<func::FuncOp>(name);
  if (!callee || !callee.isDeclaration() ||
      callee.getFunctionType() != signature)
    return op->emitOpError()
           << "calls the C library's " << name << ", so the program's own @"
           << name << " needs another name";
  Value argument =
      convertScalarToDtype(builder, loc, op->getOperand(0), number, false);
  Value result =
      func::CallOp::create(builder, loc, callee, argument).getResult(0);
  op->getResult(0).replaceAllUsesWith(
      convertScalarToDtype(builder, loc, result, type, false));
  op->erase();
  return success();
}

LogicalResult callMathLibrary(ModuleOp module) {
  llvm::for_each(findOps(module, needsCall), unroll);
  SymbolTable symbols(module);
  for (Operation *op : findOps(module, needsCall))
    if (op->getResult(0).getType().isFloat() &&
        failed(replaceWithCall(op, symbols)))
      return failure();
  return success();
}

namespace {
struct ExpandMathPass : impl::SparseGPUExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override {
    getOperation()->walk(refineComplex);
    getOperation()->walk(expandCompound);
    getOperation()->walk([](Operation *op) {
      if (isa_and_present<math::MathDialect>(op->getDialect()))
        widen(op);
    });
  }
};
} // namespace
} // namespace mlir::sparse_gpu
