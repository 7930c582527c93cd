//===- ProductPatterns.cpp - Products and conversions as calls ------------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/Solvers.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult lowerProduct(ProductOpInterface op, Lowering &l) {
  FailureOr<Value> strategy = l.getStrategy();
  if (failed(strategy))
    return failure();
  auto [a, b, c] = op.getDescriptors();
  if (auto fused = dyn_cast<EpilogueOpInterface>(l.op))
    strategy = l.addWords(*strategy, fused.getEpilogueInputs());
  SmallVector<Value> arguments = {*strategy, l.spill(op.getAlpha()), a,
                                  l.i32(op.getModeA()), b};
  if (op.getProduct() != sgpu::Product::SpMV)
    arguments.push_back(l.i32(op.getModeB()));
  arguments.append({l.spill(op.getBeta()), c});
  if (auto dot = dyn_cast<SpMVDotOp>(l.op)) {
    MemRefParts other = l.unpackContiguous(dot.getOther(), "the other vector");
    arguments.append({other.data, l.i32(getOperandInfo(c).type), other.sizes[0],
                      l.unpackContiguous(dot.getParts(), "the parts").data,
                      l.i32(dot.getParts().getType().getDimSize(0))});
    return l.replaceWithCall(SGPU_FUNCTION(sgpuSpMVDot), arguments);
  }
  // Both lists are in the order of sgpu::Product.
  std::array functions = {SGPU_FUNCTION(sgpuSpMM), SGPU_FUNCTION(sgpuSpMV),
                          SGPU_FUNCTION(sgpuSDDMM)};
  std::array steps = {SGPU_FUNCTION(sgpuSpMMStep), SGPU_FUNCTION(sgpuSpMVStep),
                      SGPU_FUNCTION(sgpuSDDMMStep)};
  auto product = static_cast<size_t>(op.getProduct());
  if (op.getStep() == SGPU_STEP_RUN && !op.getWorkspace())
    return l.replaceWithCall(functions[product], arguments);

  Value workspace;
  if (Value memref = op.getWorkspace()) {
    MemRefParts parts = l.unpackContiguous(memref, "the workspace");
    workspace = l.record<SgpuWorkspace>(
        {{offsetof(SgpuWorkspace, memory), parts.data},
         {offsetof(SgpuWorkspace, bytes), parts.sizes[0]}});
  }
  arguments.append({l.i32(op.getStep()), workspace ? workspace : l.spill({})});
  SmallVector<Value> needed =
      l.call(steps[product], arguments, l.rewriter.getI64Type());
  return l.replace(
      ValueRange(needed).take_front(op.getStep() == SGPU_STEP_BUFFER_SIZE));
}

static LogicalResult lowerGemm(GemmOp op, Lowering &l) {
  return l.replaceWithCall(SGPU_FUNCTION(sgpuGemm),
                           {l.spill(op.getAlpha()), op.getDnmatA(),
                            l.i32(op.getModeA()), op.getDnmatB(),
                            l.i32(op.getModeB()), l.spill(op.getBeta()),
                            l.i32(op.getAccumulate()), op.getDnmatC()});
}

template <typename Op>
static LogicalResult lowerConvert(Op op, Lowering &l) {
  Mode mode = Mode::NonTranspose;
  bool sums = true;
  if constexpr (std::is_same_v<Op, TransposeOp>)
    mode = op.getConjugate() ? Mode::ConjugateTranspose : Mode::Transpose;
  if constexpr (std::is_same_v<Op, SortOp>)
    sums = op.getSumDuplicates();
  return l.produce(SGPU_FUNCTION(sgpuSpMatConvert),
                   {op.getSource(), l.i32(mode),
                    l.storageOf(op.getResult().getType()), l.i32(sums)});
}

static LogicalResult lowerAdd(AddOp op, Lowering &l) {
  return l.produce(SGPU_FUNCTION(sgpuSpMatAdd),
                   {l.spill(op.getAlpha()), op.getSpmatA(),
                    l.i32(op.getModeA()), l.spill(op.getBeta()), op.getSpmatB(),
                    l.i32(op.getModeB()),
                    l.storageOf(op.getResult().getType())});
}

static LogicalResult lowerFromDense(FromDenseOp op, Lowering &l) {
  return l.produce(SGPU_FUNCTION(sgpuDenseToSparse),
                   {op.getSource(), l.storageOf(op.getResult().getType())});
}

static LogicalResult lowerConvertValues(ConvertValuesOp op, Lowering &l) {
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuSpMatConvertValues),
      {op.getSource(), l.i32(getOperandInfo(op.getResult()).type)});
}

static LogicalResult lowerToDense(ToDenseOp op, Lowering &l) {
  return l.replaceWithCall(SGPU_FUNCTION(sgpuSparseToDense),
                           {op.getSpmat(), l.i32(op.getMode()), op.getDnmat()});
}

static LogicalResult lowerAggregate(AggregateOp op, Lowering &l) {
  MemRefParts edges = l.unpack(op.getEdges());
  l.requireEqual(edges.sizes[0], l.i64(2), "the edges have {0} rows, not {1}");
  Type index = op.getEdges().getType().getElementType();
  Value sources = edges.data,
        targets = l.create<LLVM::GEPOp>(l.pointerType(), index, sources,
                                        edges.strides[0]);
  if (op.getReversed())
    std::swap(sources, targets);
  Value list =
      l.record<SgpuEdges>({{offsetof(SgpuEdges, sources), sources},
                           {offsetof(SgpuEdges, targets), targets},
                           {offsetof(SgpuEdges, stride), edges.strides[1]},
                           {offsetof(SgpuEdges, count), edges.sizes[1]},
                           {offsetof(SgpuEdges, type),
                            l.i32(index.isInteger(32) ? SGPU_I32 : SGPU_I64)}});
  return l.replaceWithCall(SGPU_FUNCTION(sgpuAggregate),
                           {list, l.i32(op.getMean()),
                            l.i32(op.getTransposed()), op.getX(), op.getOut()});
}

void sparse_gpu::addProductPatterns(RuntimePatterns &patterns) {
  patterns.addFor<SpMMOp, SpMMBufferSizeOp, SpMMPreprocessOp, SpMVOp,
                  SpMVBufferSizeOp, SpMVDotOp, SpMVPreprocessOp, SDDMMOp,
                  SDDMMBufferSizeOp, SDDMMPreprocessOp>(lowerProduct);
  patterns.add(lowerConvert<ConvertOp>, lowerConvert<SortOp>,
               lowerConvert<TransposeOp>, lowerAdd, lowerGemm, lowerFromDense,
               lowerConvertValues, lowerToDense, lowerAggregate);
  patterns.addCall<CloneOp>(SGPU_FUNCTION(sgpuSpMatClone));
  patterns.addCall<FreezeOp>(SGPU_FUNCTION(sgpuSpMatFreeze));
}
