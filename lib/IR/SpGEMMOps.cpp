//===- SpGEMMOps.cpp - Sparse times sparse --------------------------------===//

#include "Verification.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

template <typename Op>
static LogicalResult verifyMatrices(Op op) {
  Type index = op.getSpmatA().getType().getIndexType();
  for (auto [name, matrix] :
       {std::pair{"B", op.getSpmatB()}, {"C", op.getSpmatC()}}) {
    Type other = matrix.getType().getIndexType();
    if (getRuntimeType(other) != getRuntimeType(index))
      return op.emitOpError() << "A has " << index << " indices but " << name
                              << " has " << other;
  }
  return verifyProduct(op, sgpu::Product::SpGEMM,
                       {op.getSpmatA(), op.getSpmatB(), op.getSpmatC()},
                       op.getModeA(), op.getModeB());
}

template <typename Op>
static LogicalResult verifyStep(Op op) {
  if (failed(verifyMatrices(op)))
    return failure();
  Type element = op.getSpmatC().getType().getElementType();
  if (op.getComputeType() != element)
    return op.emitOpError() << "the compute type is " << op.getComputeType()
                            << " but the matrices have " << element;
  return success();
}

void SpGEMMOp::build(OpBuilder &builder, OperationState &state, Value spmatA,
                     Value spmatB, Mode modeA, Mode modeB) {
  auto a = cast<SpMatType>(spmatA.getType());
  auto type = SpMatType::get(builder.getContext(),
                             {getOperandInfo(spmatA, modeA).opRows(),
                              getOperandInfo(spmatB, modeB).opCols()},
                             a.getElementType(), Format::CSR, a.getIndexType());
  build(builder, state, type, Type(), ValueRange(), spmatA, spmatB, modeA,
        modeB);
}

LogicalResult SpGEMMOp::verify() { return verifyMatrices(*this); }

LogicalResult SpGEMMWorkEstimationOrComputeOp::verify() {
  MemRefType buffer = getBuffer().getType();
  if (failed(verifyStep(*this)) ||
      failed(verifyContiguous(*this, "the buffer", buffer)))
    return failure();
  int64_t size = getStaticSize(getBufferSz());
  if (ShapedType::isDynamic(size))
    return success();
  if (size < 0)
    return emitOpError() << "the buffer size " << size << " is negative";
  if (buffer.hasStaticShape() && size > buffer.getDimSize(0))
    return emitOpError() << "the buffer size is " << size
                         << " but the buffer holds " << buffer.getDimSize(0)
                         << " bytes";
  return success();
}

LogicalResult SpGEMMCopyOp::verify() { return verifyStep(*this); }
