//===- ProductOps.cpp - Products with dense operands ----------------------===//

#include "Verification.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult verifyProductOp(ProductOpInterface op) {
  return verifyProduct(op, op.getProduct(), op.getDescriptors(), op.getModeA(),
                       op.getModeB());
}

LogicalResult SpMMOp::verify() {
  if (failed(verifyProductOp(*this)))
    return failure();
  std::optional<SpMMAlg> alg = getAlg();
  if (!alg)
    return success();
  if (getBackend() == Backend::Generated)
    return emitOpError() << "names a cuSPARSE algorithm but asks for the "
                            "generated back end";
  if (getKernel())
    return emitOpError() << "names both a cuSPARSE algorithm and a kernel";
  if (auto problem = sgpu::checkSpMMAlg(static_cast<SgpuSpMMAlg>(*alg),
                                        getOperandInfo(getSpmatA(), getModeA()),
                                        getOperandInfo(getDnmatB(), getModeB()),
                                        getDeterministic()))
    return emitOpError() << *problem;
  return success();
}

LogicalResult SpMVOp::verify() { return verifyProductOp(*this); }

LogicalResult SDDMMOp::verify() {
  if (getModeA() == Mode::ConjugateTranspose ||
      getModeB() == Mode::ConjugateTranspose)
    return emitOpError() << "cannot conjugate an operand";
  return verifyProductOp(*this);
}
