//===- PackedOps.cpp - Products on packed weights -------------------------===//

#include "Verification.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

sgpu::PackedExtent PackedType::getExtent() const {
  return {{*getDotType(getElementType()), getShape()},
          getBatch(),
          getContracting(),
          static_cast<SgpuPacking>(getFormat()),
          getBlock()};
}

LogicalResult PackedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, Type elementType,
                                 int64_t batch, int64_t contracting,
                                 Packing format, int64_t block) {
  std::optional<SgpuType> type = getDotType(elementType);
  if (!type)
    return emitError() << "cannot pack " << elementType << " elements";
  if (sgpu::Problem problem =
          sgpu::checkPacked({{*type, shape},
                             batch,
                             contracting,
                             static_cast<SgpuPacking>(format),
                             block}))
    return emitError() << *problem;
  return success();
}

sgpu::MmaRequest MmaConfigAttr::getRequest() const {
  auto convert = [](Type type) {
    return type ? getDotType(type) : std::nullopt;
  };
  return {convert(getComponentType()), convert(getResultComponentType()),
          getM(), getN(), getK()};
}

LogicalResult
MmaConfigAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                      Type component, Type result, std::optional<int64_t> m,
                      std::optional<int64_t> n, std::optional<int64_t> k) {
  for (Type type : {component, result})
    if (type && !getDotType(type))
      return emitError() << "no 2:4 instruction has " << type << " components";
  for (std::optional<int64_t> size : {m, n, k})
    if (size.value_or(1) <= 0)
      return emitError() << "the size " << *size << " is not positive";
  return success();
}

LogicalResult PackOp::verify() {
  sgpu::PackedExtent packed = getPacked().getType().getExtent();
  if (packed.packing != SGPU_PACK_TWO_FOUR)
    return emitOpError() << "gives the format two_four, not "
                         << sgpu::packingNames[packed.packing]
                         << "; use pack_dense";
  return verifyExtents(*this, {getValues().getType(), getMeta().getType()},
                       [&](ArrayRef<sgpu::Extent> all) {
                         return checkDecompress(all[0].rank() - 1, all[0],
                                                all[1], packed);
                       });
}

LogicalResult PackDenseOp::verify() {
  return verifyExtents(
      *this, {getDense().getType()}, [&](ArrayRef<sgpu::Extent> all) {
        return checkExtent("the result", getPacked().getType().getExtent(),
                           all[0]);
      });
}

LogicalResult PackedDotOp::verify() {
  if (getConfigAttr() && !isPlainTwoFour())
    return emitOpError() << "has a config, which only a product on 2:4 "
                            "weights takes that is not transposed";
  if (getOut() == getDense() ||
      llvm::is_contained(getEpilogueInputs(), getOut()))
    return emitOpError() << "writes its result over an input";
  if (failed(verifyDotTypes(*this)))
    return failure();
  return verifyExtents(*this, {getDense().getType(), getOut().getType()},
                       [&](ArrayRef<sgpu::Extent> all) {
                         return checkPackedDot(
                             getWeights().getType().getExtent(), all[0], all[1],
                             getTransposed());
                       });
}
