//===- ProductOps.cpp - Products with dense operands ----------------------===//

#include "Epilogue.h"
#include "Verification.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult verifyAlg(ProductOpInterface op, SpMMAlg alg) {
  if (op.getBackend() == Backend::Generated)
    return op.emitOpError() << "names a cuSPARSE algorithm but asks for the "
                               "generated back end";
  if (op.getKernel())
    return op.emitOpError() << "names both a cuSPARSE algorithm and a kernel";
  auto [a, b, c] = op.getDescriptors();
  if (isErased(a) || isErased(b))
    return success();
  return report(op,
                sgpu::checkSpMMAlg(static_cast<SgpuSpMMAlg>(alg),
                                   cast<SpMatType>(a.getType()).getStorage(),
                                   getOperandInfo(a, op.getModeA()),
                                   getOperandInfo(b, op.getModeB()),
                                   op.getDeterministic()));
}

static LogicalResult verifyDot(SpMVDotOp op) {
  constexpr int64_t mostParts = 65536;
  MemRefType other = op.getOther().getType(), parts = op.getParts().getType();
  if (op.getWorkspace())
    return op.emitOpError() << "takes no workspace";
  for (Value it : cast<ProductOpInterface>(*op).getDescriptors())
    if (isErased(it) ||
        getDescriptorElementType(it.getType()) != other.getElementType())
      return op.emitOpError()
             << "needs descriptors of " << other.getElementType()
             << " as its other vector is, not " << it.getType();
  if (int64_t rows = getOperandInfo(op.getDnY()).rows;
      rows >= 0 && other.hasStaticShape() && rows != other.getDimSize(0))
    return op.emitOpError()
           << "y has " << rows << " elements, but the other vector has "
           << other.getDimSize(0);
  if (parts.getDimSize(0) < 1 || parts.getDimSize(0) > mostParts)
    return op.emitOpError() << "needs a static number of parts from 1 to "
                            << mostParts << ", not " << parts;
  if (failed(verifyContiguous(op, "the other vector", other)))
    return failure();
  return verifyContiguous(op, "the parts", parts);
}

LogicalResult sparse_gpu::detail::verifyProductOp(ProductOpInterface op) {
  if (auto dot = dyn_cast<SpMVDotOp>(*op); dot && failed(verifyDot(dot)))
    return failure();
  if (op.getProduct() == sgpu::Product::SDDMM &&
      (op.getModeA() == Mode::ConjugateTranspose ||
       op.getModeB() == Mode::ConjugateTranspose))
    return op.emitOpError() << "cannot conjugate an operand";
  if (op.getBeta() && op.getAccumulate())
    return op.emitOpError() << "has both a beta and 'accumulate'";
  if ((op.getAlpha() || op.getBeta()) && isErased(op.getDescriptors()[2]))
    return op.emitOpError() << "needs the type of its result for alpha or "
                               "beta; cast the descriptor";
  if (Value workspace = op.getWorkspace();
      workspace &&
      failed(verifyContiguous(op, "the workspace",
                              cast<MemRefType>(workspace.getType()))))
    return failure();
  if (failed(verifyProduct(op, op.getProduct(), op.getDescriptors(),
                           op.getModeA(), op.getModeB())))
    return failure();
  if (failed(verifyFusion(op, op.getProduct(), op.getDescriptors(),
                          op.getAlpha() || op.getBeta())))
    return failure();
  std::optional<SpMMAlg> alg = op.getAlg();
  if (isFused(op) &&
      (alg || op.getWorkspace() || op.getBackend() == Backend::Library))
    return op.emitOpError()
           << "asks for cuSPARSE, which takes no region or reduction";
  return alg ? verifyAlg(op, *alg) : success();
}
