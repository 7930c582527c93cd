//===- DescriptorOps.cpp - Creating and querying descriptors --------------===//

#include "Verification.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// Checks the arrays of a create_csr or set_csr_pointers.
template <typename Op>
static LogicalResult verifyCsrArrays(Op op, int64_t rows, int64_t cols) {
  SpMatType matrix = op.getSpmat().getType();
  MemRefType offsets = op.getOffsets().getType();
  MemRefType columns = op.getColumns().getType();
  MemRefType values = op.getValues().getType();
  for (auto [name, array, element] :
       {std::tuple{"offsets", offsets, matrix.getIndexType()},
        {"columns", columns, matrix.getIndexType()},
        {"values", values, matrix.getElementType()}}) {
    if (array.getElementType() != element)
      return op.emitOpError() << name << " are " << array.getElementType()
                              << " but the matrix needs " << element;
    if (failed(verifyContiguous(op, name, array)))
      return failure();
  }
  if (differ(columns.getDimSize(0), values.getDimSize(0)))
    return op.emitOpError()
           << "has " << columns.getDimSize(0) << " column indices but "
           << values.getDimSize(0) << " values";
  if (auto problem = sgpu::checkCsrSizes(
          *getRuntimeType(matrix.getIndexType()), rows, cols,
          offsets.getDimSize(0),
          std::max(columns.getDimSize(0), values.getDimSize(0))))
    return op.emitOpError() << *problem;
  return success();
}

void CreateCsrOp::build(OpBuilder &builder, OperationState &state, Value rows,
                        Value cols, Value offsets, Value columns,
                        Value values) {
  auto type = SpMatType::get(
      builder.getContext(), {getStaticSize(rows), getStaticSize(cols)},
      getElementTypeOrSelf(values), Format::CSR, getElementTypeOrSelf(offsets));
  build(builder, state, type, Type(), ValueRange(), rows, cols, offsets,
        columns, values);
}

LogicalResult CreateCsrOp::verify() {
  std::array<int64_t, 2> sizes = {getStaticSize(getRows()),
                                  getStaticSize(getCols())};
  for (auto [dim, unit] : {std::pair{0, " rows"}, {1, " columns"}}) {
    int64_t declared = getSpmat().getType().getShape()[dim];
    if (sizes[dim] < 0 && ShapedType::isStatic(sizes[dim]))
      return emitOpError() << "cannot have " << sizes[dim] << unit;
    if (differ(sizes[dim], declared))
      return emitOpError() << "is given " << sizes[dim] << unit
                           << " but its result has " << declared;
    sizes[dim] = std::max(sizes[dim], declared);
  }
  return verifyCsrArrays(*this, sizes[0], sizes[1]);
}

LogicalResult SetCsrPointersOp::verify() {
  ArrayRef<int64_t> shape = getSpmat().getType().getShape();
  return verifyCsrArrays(*this, shape[0], shape[1]);
}

static LogicalResult verifyDescribes(Operation *op, MemRefType memref,
                                     Type descriptor) {
  Type element = getDescriptorElementType(descriptor);
  if (memref.getElementType() != element)
    return op->emitOpError() << "the memref has " << memref.getElementType()
                             << " elements but the result has " << element;
  for (auto [dim, size] : llvm::enumerate(getDescriptorShape(descriptor)))
    if (differ(memref.getDimSize(dim), size))
      return op->emitOpError()
             << "dimension " << dim << " is " << memref.getDimSize(dim)
             << " in the memref but " << size << " in the result";
  return success();
}

template <typename Descriptor>
static void buildDense(OperationState &state, Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  state.addOperands(memref);
  state.addTypes(Descriptor::get(type.getContext(), type.getShape(),
                                 type.getElementType()));
}

void CreateDnMatOp::build(OpBuilder &, OperationState &state, Value memref) {
  buildDense<DnMatType>(state, memref);
}

LogicalResult CreateDnMatOp::verify() {
  MemRefType type = getMemref().getType();
  if (failed(verifyDescribes(*this, type, getDescriptor().getType())))
    return failure();
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (failed(type.getStridesAndOffset(strides, offset)))
    return emitOpError() << "the memref must have a strided layout";

  // The stride of a dimension of size 0 or 1 is never used.
  auto isUnused = [&](int dim) {
    return !type.isDynamicDim(dim) && type.getDimSize(dim) <= 1;
  };
  auto mayBeInner = [&](int inner) {
    int outer = 1 - inner;
    bool unit = isUnused(inner) || !differ(strides[inner], 1);
    bool apart = isUnused(outer) || ShapedType::isDynamic(strides[outer]) ||
                 strides[outer] >= std::max<int64_t>(type.getDimSize(inner), 0);
    return unit && apart;
  };
  if (!mayBeInner(1) && !mayBeInner(0))
    return emitOpError() << type
                         << " is neither row-major nor column-major: one "
                            "stride must be 1, and the other must step over a "
                            "whole row or column";
  return success();
}

void CreateDnVecOp::build(OpBuilder &, OperationState &state, Value memref) {
  buildDense<DnVecType>(state, memref);
}

LogicalResult CreateDnVecOp::verify() {
  MemRefType type = getMemref().getType();
  if (failed(verifyDescribes(*this, type, getDescriptor().getType())))
    return failure();
  return verifyContiguous(*this, "the memref", type);
}

LogicalResult RequireOp::verify() {
  if (getNumbers().size() > 2)
    return emitOpError() << "takes at most 2 numbers, not "
                         << getNumbers().size();
  return success();
}

LogicalResult RequireOp::canonicalize(RequireOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}
