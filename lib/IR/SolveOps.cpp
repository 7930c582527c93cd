//===- SolveOps.cpp - Solves and factorisations ---------------------------===//

#include "Verification.h"

#include "sparse-gpu-rt/detail/rules/FactorRules.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

template <typename Op>
static LogicalResult verifySolve(Op op, bool vectors, Mode modeB) {
  return report(op, sgpu::checkSolve(
                        vectors, getOperandInfo(op.getSpmatA(), op.getModeA()),
                        getOperandInfo(op.getB(), modeB),
                        getOperandInfo(op.getX())));
}

LogicalResult SpSMOp::verify() {
  if (getB() == getX() && getModeB() != Mode::NonTranspose)
    return emitOpError() << "cannot solve in place with a transposed B";
  return verifySolve(*this, false, getModeB());
}

LogicalResult SpSVOp::verify() {
  return verifySolve(*this, true, Mode::NonTranspose);
}

LogicalResult ILU0Op::verify() {
  return report(*this, sgpu::checkFactors(getOperandInfo(getSource())));
}

LogicalResult IC0Op::verify() {
  return report(*this, sgpu::checkFactors(getOperandInfo(getSource())));
}

LogicalResult MulticolorOp::verify() {
  MemRefType order = getOrder().getType();
  SgpuType type = order.getElementType().isInteger(32) ? SGPU_I32 : SGPU_I64;
  return failure(
      failed(report(*this, sgpu::checkOrder(getOperandInfo(getSource()), type,
                                            order.getDimSize(0)))) ||
      failed(verifyContiguous(*this, "the order", order)));
}
