//===- RequireShapes.cpp - Run-time checks for dense linalg ---------------===//

#include "RequireShapes.h"
#include "IR/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUREQUIRESHAPESPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

void requireShapes(linalg::LinalgOp op) {
  OpBuilder builder(op);
  requireShapes(op, [&](Value operand, int64_t dim) {
    return linalg::createOrFoldDimOp(builder, op.getLoc(), operand, dim);
  });
}

void requireShapes(linalg::LinalgOp op,
                   function_ref<Value(Value, int64_t)> getSize) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  SmallVector<std::pair<Value, std::string>> firsts(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [dim, index] :
         llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      Value size = getSize(operand.get(), static_cast<int64_t>(dim));
      std::string name = ("dimension " + Twine(dim) + " of operand " +
                          Twine(operand.getOperandNumber()))
                             .str();
      auto &[first, firstName] = firsts[loop.getPosition()];
      if (!first) {
        first = size;
        firstName = name;
        continue;
      }
      Value same = builder.createOrFold<arith::CmpIOp>(
          loc, arith::CmpIPredicate::eq, first, size);
      RequireOp::create(
          builder, loc, same,
          (firstName + Twine(" is {0} but ") + name + " is {1}").str(),
          ValueRange{first, size});
    }
  }
}

/// Requires that the sizes of each group make up the dimension that it splits.
/// The op then becomes a plain view, since upstream's lowering of it crashes on
/// a group with two dynamic sizes.
static void requireGroups(memref::ExpandShapeOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto source = memref::ExtractStridedMetadataOp::create(builder, op.getSrc());
  MemRefType type = op.getType();
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape(),
                            strides(sizes.size());
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  auto prefer = [&](int64_t known, Value computed) -> OpFoldResult {
    if (ShapedType::isStatic(known))
      return builder.getIndexAttr(known);
    return computed;
  };
  for (auto [group, size, stride] :
       llvm::zip_equal(op.getReassociationIndices(), source.getSizes(),
                       source.getStrides())) {
    Value count = arith::ConstantIndexOp::create(builder, 1);
    for (int64_t dim : llvm::reverse(group)) {
      Value part =
          getValueOrCreateConstantIndexOp(builder, op.getLoc(), sizes[dim]);
      sizes[dim] = prefer(type.getDimSize(dim), part);
      strides[dim] = prefer(knownStrides[dim],
                            builder.createOrFold<arith::MulIOp>(stride, count));
      count = builder.createOrFold<arith::MulIOp>(count, part);
    }
    requireThat(builder, size, arith::CmpIPredicate::eq, count,
                "a dimension of size {0} cannot be split into {1} elements");
  }
  op.replaceAllUsesWith(
      memref::ReinterpretCastOp::create(builder, type, source.getBaseBuffer(),
                                        prefer(knownOffset, source.getOffset()),
                                        sizes, strides)
          .getResult());
  op.erase();
}

namespace {
struct RequireShapesPass
    : impl::SparseGPURequireShapesPassBase<RequireShapesPass> {
  void runOnOperation() override {
    getOperation().walk([](linalg::LinalgOp op) {
      if (op.hasPureBufferSemantics() && op.hasDynamicShape())
        requireShapes(op);
    });
    getOperation().walk([](memref::ExpandShapeOp op) {
      if (op.getType().getNumDynamicDims() >
              op.getSrcType().getNumDynamicDims() &&
          !op->getParentOfType<linalg::LinalgOp>())
        requireGroups(op);
    });
  }
};
} // namespace
} // namespace mlir::sparse_gpu
