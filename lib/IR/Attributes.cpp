//===- Attributes.cpp - Enums and attributes ------------------------------===//

#include "sparse-gpu/IR/SparseGPU.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

#include "sparse-gpu/IR/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "sparse-gpu/IR/Attributes.cpp.inc"

void SparseGPUDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "sparse-gpu/IR/Attributes.cpp.inc"
      >();
}

LogicalResult SparsityAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                   SparsityType type, int64_t index,
                                   int64_t dimension, int64_t n, int64_t m) {
  if (type != SparsityType::StructuredNM)
    return emitError() << "the sparsity type must be structured_n_m";
  if (index != 0 && index != 1)
    return emitError() << "the sparse operand's index must be 0 or 1, not "
                       << index;
  if (dimension < 0)
    return emitError() << "the sparse dimension " << dimension
                       << " is negative";
  if (n <= 0 || n >= m)
    return emitError() << "keeping " << n << " of every " << m
                       << " elements needs 0 < n < m";
  return success();
}
