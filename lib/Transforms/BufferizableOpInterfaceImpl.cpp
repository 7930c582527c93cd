//===- BufferizableOpInterfaceImpl.cpp - dot becomes dot_into -------------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::sparse_gpu;

namespace {
struct BufferizableDot
    : BufferizableOpInterface::ExternalModel<BufferizableDot, DotOp> {
  bool bufferizesToAllocation(Operation *, Value) const { return true; }
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }
  AliasingValueList getAliasingValues(Operation *, OpOperand &,
                                      const AnalysisState &) const {
    return {};
  }

  static MemRefType getResultType(DotOp dot) {
    return MemRefType::get(dot.getType().getShape(),
                           dot.getType().getElementType());
  }

  FailureOr<BufferLikeType> getBufferType(Operation *op, Value,
                                          const BufferizationOptions &,
                                          const BufferizationState &,
                                          SmallVector<Value> &) const {
    return cast<BufferLikeType>(getResultType(cast<DotOp>(op)));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    auto dot = cast<DotOp>(op);
    Location loc = op->getLoc();
    SmallVector<Value> buffers;
    for (Value operand : op->getOperands()) {
      FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
      if (failed(buffer))
        return failure();
      buffers.push_back(*buffer);
    }

    MemRefType type = getResultType(dot);
    SmallVector<Value> sizes;
    for (auto [dim, source] :
         llvm::enumerate(dot.getDimensions().getResultSources()))
      if (type.isDynamicDim(dim))
        sizes.push_back(rewriter.createOrFold<memref::DimOp>(
            loc, buffers[source.side], source.dim));
    FailureOr<Value> out = options.createAlloc(rewriter, loc, type, sizes);
    if (failed(out))
      return failure();

    DotIntoOp::create(rewriter, loc, Type(), ValueRange(), buffers[0],
                      buffers[1], buffers[2], *out, dot.getSparsity(),
                      dot.getLhsContractingDims(), dot.getRhsContractingDims(),
                      dot.getLhsBatchingDims(), dot.getRhsBatchingDims());
    replaceOpWithBufferizedValues(rewriter, op, *out);
    return success();
  }
};
} // namespace

void sparse_gpu::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, SparseGPUDialect *) {
    DotOp::attachInterface<BufferizableDot>(*context);
    context->loadDialect<arith::ArithDialect, memref::MemRefDialect>();
  });
}
