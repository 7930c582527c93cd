//===- SparseGPU.h - The sparse_gpu dialect ---------------------*- C++ -*-===//

#ifndef SPARSE_GPU_IR_SPARSEGPU_H
#define SPARSE_GPU_IR_SPARSEGPU_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "sparse-gpu-rt/MmaConfigs.h"
#include "sparse-gpu-rt/detail/rules/ProductRules.h"
#include "sparse-gpu/IR/Enums.h"

#include "sparse-gpu/IR/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "sparse-gpu/IR/Attributes.h.inc"

#define GET_TYPEDEF_CLASSES
#include "sparse-gpu/IR/Types.h.inc"

namespace mlir::sparse_gpu {

/// The runtime's name for an element or index type, if it has one.
std::optional<SgpuType> getRuntimeType(Type type);

/// The sizes and element type of a sp_mat, dn_mat or dn_vec, or of the matrix
/// or vector in a tensor.
ArrayRef<int64_t> getDescriptorShape(Type descriptor);
Type getDescriptorElementType(Type descriptor);

/// Whether a descriptor's type says nothing about it.
inline bool isErased(Value descriptor) {
  return isa<AnySpMatType, AnyDenseType>(descriptor.getType());
}
inline bool isDescriptor(Type type) {
  return isa<SpMatType, DnMatType, DnVecType, AnySpMatType, AnyDenseType>(type);
}

/// The type of alpha and beta in a product that writes to `descriptor`.
Type getComputeType(Type descriptor);

/// What the shared rules need to know of a descriptor.
sgpu::Operand getOperandInfo(Value descriptor, Mode mode = Mode::NonTranspose);

/// Lists the kernels that have been generated for a product.
inline constexpr StringLiteral variantsAttrName = "sparse_gpu.variants";

/// The runtime's name for an element type of the 2:4 ops, if it has one.
std::optional<SgpuType> getDotType(Type type);

/// The roles of a dot's dimensions. Side 0 is the left operand.
struct DotDimensions {
  struct Source {
    unsigned side;
    int64_t dim;
  };

  std::array<int64_t, 2> ranks;
  std::array<ArrayRef<int64_t>, 2> batching, contracting;

  /// Where each dimension of the result comes from.
  SmallVector<Source> getResultSources() const;
};

} // namespace mlir::sparse_gpu

#include "sparse-gpu/IR/Interfaces.h.inc"

namespace mlir::sparse_gpu {
/// Whether a product has an epilogue, or another multiplication or reduction.
bool isFused(Operation *op);
} // namespace mlir::sparse_gpu

namespace mlir::sparse_gpu::detail {
// What the ops of one family share.
LogicalResult verifyCreation(CreateSparseOpInterface op);
LogicalResult verifyProductOp(ProductOpInterface op);
LogicalResult simplifyProduct(ProductOpInterface op, MutableOperandRange alpha,
                              MutableOperandRange beta,
                              PatternRewriter &rewriter);
LogicalResult eraseIfUnused(Operation *destroy, PatternRewriter &rewriter);
} // namespace mlir::sparse_gpu::detail

#define GET_OP_CLASSES
#include "sparse-gpu/IR/Ops.h.inc"

#endif // SPARSE_GPU_IR_SPARSEGPU_H
