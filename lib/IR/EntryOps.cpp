//===- EntryOps.cpp - Mapping, choosing and adding entries ----------------===//

#include "Verification.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult verifyNoBlocks(Operation *op, SpMatType type) {
  if (type.getBlockShape().empty())
    return success();
  return op->emitOpError() << "takes csr, csc or coo, not " << type
                           << "; convert it first";
}

static LogicalResult verifyRetyped(Operation *op, SpMatType from,
                                   SpMatType to) {
  if (from.clone(to.getElementType()) == to)
    return success();
  return op->emitOpError() << "can change only the element type, but takes "
                           << from << " and gives " << to;
}

LogicalResult MapEntriesOp::verify() {
  SpMatType type = getSource().getType();
  if (failed(verifyNoBlocks(*this, type)) ||
      failed(verifyRetyped(*this, type, getType())))
    return failure();
  Builder builder(getContext());
  SmallVector<Type> wanted(2, builder.getIndexType());
  wanted.push_back(type.getElementType());
  for (Value other : getOthers()) {
    auto own = cast<SpMatType>(other.getType());
    sgpu::Operand shape = getOperandInfo(getSource());
    shape.type = getOperandInfo(other).type;
    if (failed(verifyNoBlocks(*this, own)) ||
        failed(report(*this,
                      sgpu::checkAlike("the source", shape, "another matrix",
                                       getOperandInfo(other)))))
      return failure();
    wanted.append({own.getElementType(), builder.getI1Type()});
  }

  Block &body = getBody().front();
  if (!llvm::equal(body.getArgumentTypes(), wanted))
    return emitOpError() << "needs a body that takes (" << wanted << "), not ("
                         << body.getArgumentTypes() << ")";
  auto yield = body.empty() ? nullptr : dyn_cast<YieldEntryOp>(body.back());
  if (!yield)
    return emitOpError() << "needs a body that ends in sparse_gpu.yield_entry";
  if (yield.getValue().getType() != getType().getElementType())
    return emitOpError() << "gives " << getType().getElementType()
                         << " elements, but its body yields "
                         << yield.getValue().getType();
  return success();
}

LogicalResult NormalizeOp::verify() {
  return verifyNoBlocks(*this, getSource().getType());
}

LogicalResult GetLandmarksOp::verify() {
  SpMatType type = getSpmat().getType();
  if (type.getFormat() != Format::CSR && type.getFormat() != Format::CSC)
    return emitOpError() << "takes csr or csc, not " << type;
  auto expected = MemRefType::get({ShapedType::kDynamic}, type.getIndexType());
  if (getWords().getType() != expected)
    return emitOpError() << "gives " << expected << ", not "
                         << getWords().getType();
  return success();
}

LogicalResult SumRowsOp::verify() {
  return report(*this, sgpu::checkRowSums(getOperandInfo(getSpmat(), getMode()),
                                          getOperandInfo(getSums())));
}

LogicalResult EmptyLikeOp::verify() {
  return verifyRetyped(*this, getSource().getType(), getResult().getType());
}

LogicalResult RowSharesOp::verify() {
  SpMatType type = getSource().getType();
  return failure(failed(verifyNoBlocks(*this, type)) ||
                 failed(verifyRetyped(*this, type, getResult().getType())) ||
                 failed(report(*this, sgpu::checkShares(
                                          getOperandInfo(getResult()).type))));
}

LogicalResult FilterOp::verify() {
  return failure(
      failed(verifyNoBlocks(*this, getSource().getType())) ||
      failed(verifyContiguous(*this, "the flags", getFlags().getType())));
}

LogicalResult GatherRowsOp::verify() {
  SpMatType from = getSource().getType(), to = getResult().getType();
  if (from.getFormat() != Format::CSR)
    return emitOpError() << "takes csr, not " << from << "; convert it first";
  if (SpMatType::get(getContext(), {to.getShape()[0], from.getShape()[1]},
                     from.getElementType(), Format::CSR,
                     from.getIndexType()) != to)
    return emitOpError() << "can change only the number of rows, but takes "
                         << from << " and gives " << to;
  MemRefType rows = getRows().getType();
  if (differ(rows.getDimSize(0), to.getShape()[0]))
    return emitOpError() << "is given " << rows.getDimSize(0)
                         << " rows but its result has " << to.getShape()[0];
  return verifyContiguous(*this, "the rows", rows);
}
