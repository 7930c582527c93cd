//===- SparseGPUPatterns.cpp - sparse_gpu ops as runtime calls ------------===//

#include "RuntimePattern.h"
#include "Variants.h"

#include "sparse-gpu/IR/SparseGPU.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

//===----------------------------------------------------------------------===//
// Descriptors
//===----------------------------------------------------------------------===//

/// Checks a new descriptor's sizes against those in its type.
static void requireShape(Lowering &l, Value descriptor, ValueRange sizes) {
  for (auto [dim, declared, size] :
       llvm::enumerate(getDescriptorShape(descriptor.getType()), sizes))
    if (ShapedType::isStatic(declared))
      l.requireEqual(size, l.i64(declared),
                     "dimension " + Twine(dim) +
                         " is {0}, but the descriptor's type says {1}");
}

/// The offsets, columns and values of a create_csr or set_csr_pointers.
template <typename Op>
static std::array<MemRefParts, 3>
unpackCsrArrays(Op op, typename Op::Adaptor adaptor, Lowering &l) {
  std::array arrays = {l.unpack(op.getOffsets(), adaptor.getOffsets()),
                       l.unpack(op.getColumns(), adaptor.getColumns()),
                       l.unpack(op.getValues(), adaptor.getValues())};
  for (auto [name, array] :
       llvm::zip_equal(std::array{"offsets", "columns", "values"}, arrays))
    l.requireEqual(array.strides[0], l.i64(1),
                   Twine(name) + " must be contiguous, but the stride is {0}");
  l.requireEqual(arrays[1].sizes[0], arrays[2].sizes[0],
                 "there are {0} column indices but {1} values");
  return arrays;
}

static Value typeOf(Lowering &l, Type type) {
  return l.i32(*getRuntimeType(getDescriptorElementType(type)));
}

static LogicalResult lowerCreateCsr(CreateCsrOp op,
                                    CreateCsrOp::Adaptor adaptor, Lowering &l) {
  auto [offsets, columns, values] = unpackCsrArrays(op, adaptor, l);
  Value rows = adaptor.getRows(), cols = adaptor.getCols();
  requireShape(l, op.getSpmat(), {rows, cols});
  l.requireEqual(offsets.sizes[0], l.create<LLVM::AddOp>(rows, l.i64(1)),
                 "there are {0} offsets, but the rows need {1}");
  SpMatType type = op.getSpmat().getType();
  return l.replace(
      l.call(SGPU_FUNCTION(sgpuCsrCreate),
             {typeOf(l, type), typeOf(l, type.getIndexType()), rows, cols,
              values.sizes[0], offsets.data, columns.data, values.data},
             l.pointerType()));
}

static LogicalResult lowerSetCsrPointers(SetCsrPointersOp op,
                                         SetCsrPointersOp::Adaptor adaptor,
                                         Lowering &l) {
  auto [offsets, columns, values] = unpackCsrArrays(op, adaptor, l);
  l.call(SGPU_FUNCTION(sgpuCsrSetPointers),
         {adaptor.getSpmat(), offsets.data, offsets.sizes[0], columns.data,
          values.data, values.sizes[0]});
  return l.replace();
}

static SmallVector<Value> getSize(Lowering &l, Value matrix) {
  Type i64 = l.rewriter.getI64Type();
  return l.call(SGPU_FUNCTION(sgpuSpMatGetSize), matrix, {i64, i64, i64});
}

static LogicalResult
lowerGetSize(SpMatGetSizeOp, SpMatGetSizeOp::Adaptor adaptor, Lowering &l) {
  return l.replace(getSize(l, adaptor.getSpmat()));
}

template <typename Op>
static LogicalResult lowerCreateDense(Op op, typename Op::Adaptor adaptor,
                                      Lowering &l) {
  MemRefParts memref = l.unpack(op.getMemref(), adaptor.getMemref());
  requireShape(l, op.getDescriptor(), memref.sizes);
  SmallVector<Value> arguments = {typeOf(l, op.getDescriptor().getType()),
                                  memref.data};
  arguments.append(memref.sizes);
  arguments.append(memref.strides);
  return l.replace(l.call(isa<CreateDnMatOp>(op.getOperation())
                              ? SGPU_FUNCTION(sgpuDnMatCreate)
                              : SGPU_FUNCTION(sgpuDnVecCreate),
                          arguments, l.pointerType()));
}

static RuntimeFunction getDestructor(Type type) {
  if (isa<SpMatType>(type))
    return SGPU_FUNCTION(sgpuSpMatDestroy);
  if (isa<DnMatType>(type))
    return SGPU_FUNCTION(sgpuDnMatDestroy);
  if (isa<DnVecType>(type))
    return SGPU_FUNCTION(sgpuDnVecDestroy);
  return SGPU_FUNCTION(sgpuSpGEMMDestroyDescr);
}

template <typename Op>
static LogicalResult lowerDestroy(Op op, typename Op::Adaptor adaptor,
                                  Lowering &l) {
  l.call(getDestructor(op.getDescriptor().getType()), adaptor.getDescriptor());
  return l.replace();
}

static LogicalResult lowerRequire(RequireOp op, RequireOp::Adaptor adaptor,
                                  Lowering &l) {
  l.require(adaptor.getCondition(), op.getMessage(), adaptor.getNumbers());
  return l.replace();
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

template <typename Op>
static LogicalResult lowerProduct(Op op, typename Op::Adaptor adaptor,
                                  Lowering &l) {
  FailureOr<StringAttr> strategy = getStrategy(op, l.runtime);
  if (failed(strategy))
    return failure();
  ValueRange descriptors =
      adaptor.getOperands().drop_front(op.getAsyncDependencies().size());
  SmallVector<Value> arguments = {l.addressOf(*strategy),
                                  l.spill(adaptor.getAlpha()), descriptors[0],
                                  l.i32(op.getModeA()), descriptors[1]};
  if (op.getProduct() != sgpu::Product::SpMV)
    arguments.push_back(l.i32(op.getModeB()));
  arguments.append({l.spill(adaptor.getBeta()), descriptors[2]});
  // In the order of sgpu::Product.
  std::array functions = {SGPU_FUNCTION(sgpuSpMM), SGPU_FUNCTION(sgpuSpMV),
                          SGPU_FUNCTION(sgpuSDDMM)};
  l.call(functions[static_cast<size_t>(op.getProduct())], arguments);
  return l.replace();
}

static LogicalResult lowerSpGEMM(SpGEMMOp op, SpGEMMOp::Adaptor adaptor,
                                 Lowering &l) {
  Value result = l.call(SGPU_FUNCTION(sgpuSpGEMM),
                        {adaptor.getSpmatA(), l.i32(op.getModeA()),
                         adaptor.getSpmatB(), l.i32(op.getModeB())},
                        l.pointerType())[0];
  if (llvm::any_of(op.getSpmatC().getType().getShape(), ShapedType::isStatic))
    requireShape(l, op.getSpmatC(), ValueRange(getSize(l, result)).drop_back());
  return l.replace(result);
}

static LogicalResult lowerCreateDescr(SpGEMMCreateDescrOp,
                                      SpGEMMCreateDescrOp::Adaptor,
                                      Lowering &l) {
  return l.replace(
      l.call(SGPU_FUNCTION(sgpuSpGEMMCreateDescr), {}, l.pointerType()));
}

static LogicalResult lowerStep(SpGEMMWorkEstimationOrComputeOp op,
                               SpGEMMWorkEstimationOrComputeOp::Adaptor adaptor,
                               Lowering &l) {
  MemRefParts buffer = l.unpack(op.getBuffer(), adaptor.getBuffer());
  l.requireEqual(buffer.strides[0], l.i64(1),
                 "the buffer must be contiguous, but the stride is {0}");
  return l.replace(
      l.call(SGPU_FUNCTION(sgpuSpGEMMWorkEstimationOrCompute),
             {adaptor.getDesc(), l.i32(op.getKind()), adaptor.getSpmatA(),
              l.i32(op.getModeA()), adaptor.getSpmatB(), l.i32(op.getModeB()),
              adaptor.getSpmatC(), adaptor.getBufferSz(), buffer.data,
              buffer.sizes[0]},
             l.rewriter.getI64Type()));
}

static LogicalResult lowerCopy(SpGEMMCopyOp op, SpGEMMCopyOp::Adaptor adaptor,
                               Lowering &l) {
  l.call(SGPU_FUNCTION(sgpuSpGEMMCopy),
         {adaptor.getDesc(), adaptor.getSpmatA(), l.i32(op.getModeA()),
          adaptor.getSpmatB(), l.i32(op.getModeB()), adaptor.getSpmatC()});
  return l.replace();
}

void sparse_gpu::addSparseGPUPatterns(RuntimePatterns &patterns) {
  patterns.add(lowerCreateCsr);
  patterns.add(lowerSetCsrPointers);
  patterns.add(lowerGetSize);
  patterns.add(lowerCreateDense<CreateDnMatOp>);
  patterns.add(lowerCreateDense<CreateDnVecOp>);
  patterns.add(lowerDestroy<DestroySpMatOp>);
  patterns.add(lowerDestroy<DestroyDnMatOp>);
  patterns.add(lowerDestroy<DestroyDnVecOp>);
  patterns.add(lowerDestroy<SpGEMMDestroyDescrOp>);
  patterns.add(lowerRequire);
  patterns.add(lowerProduct<SpMMOp>);
  patterns.add(lowerProduct<SpMVOp>);
  patterns.add(lowerProduct<SDDMMOp>);
  patterns.add(lowerSpGEMM);
  patterns.add(lowerCreateDescr);
  patterns.add(lowerStep);
  patterns.add(lowerCopy);
}
