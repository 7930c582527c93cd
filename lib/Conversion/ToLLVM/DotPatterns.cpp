//===- DotPatterns.cpp - The 2:4 and packed ops as runtime calls ----------===//

#include "RuntimePattern.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The address of a C struct, or an array, with these members.
static Value spillAll(Lowering &l, ValueRange members) {
  Value whole = l.create<LLVM::PoisonOp>(LLVM::LLVMStructType::getLiteral(
      l.rewriter.getContext(), llvm::to_vector(members.getTypes())));
  for (auto [position, member] : llvm::enumerate(members))
    whole = l.create<LLVM::InsertValueOp>(
        whole, member, ArrayRef<int64_t>{static_cast<int64_t>(position)});
  return l.spill(whole);
}

/// The address of a memref's SgpuView.
static Value getView(Lowering &l, Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  MemRefParts parts = l.unpack(memref);
  return spillAll(l, {parts.data, l.i32(*getDotType(type.getElementType())),
                      l.i32(type.getRank()), spillAll(l, parts.sizes),
                      spillAll(l, parts.strides)});
}

template <typename Op>
static LogicalResult lowerTwoFour(Op op, Lowering &l) {
  SmallVector<Value> arguments = {l.i64(op.getDimensionAttr().getInt())};
  for (Value operand : op->getOperands())
    if (isa<MemRefType>(operand.getType()))
      arguments.push_back(getView(l, operand));
  return l.replaceWithCall(
      std::is_same_v<Op, PruneIntoOp>      ? SGPU_FUNCTION(sgpuPrune)
      : std::is_same_v<Op, CompressIntoOp> ? SGPU_FUNCTION(sgpuCompress)
                                           : SGPU_FUNCTION(sgpuDecompress),
      arguments);
}

/// Checks the sizes that only the result's type knows. `array` has
/// one of each `share` elements along its last dimension.
template <typename Op>
static LogicalResult requireSizes(Op op, Lowering &l, Value array, int share) {
  if (llvm::any_of(op.getOperandTypes(), llvm::IsaPred<TensorType>))
    return l.refuse(
        "pack must be bufferized first; run --sparse-gpu-bufferize");
  SmallVector<Value> sizes = l.unpack(array).sizes;
  sizes.back() = l.create<LLVM::MulOp>(sizes.back(), l.i64(share));
  for (auto [dim, declared, size] :
       llvm::enumerate(op.getPacked().getType().getShape(), sizes))
    if (ShapedType::isStatic(declared) &&
        cast<MemRefType>(array.getType()).isDynamicDim(dim))
      l.requireEqual(size, l.i64(declared),
                     "dimension " + Twine(dim) +
                         " is {0}, but the packed type says {1}");
  return success();
}

static LogicalResult lowerPack(PackOp op, Lowering &l) {
  if (failed(requireSizes(op, l, op.getValues(), 2)))
    return failure();
  PackedType type = op.getPacked().getType();
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuPack),
      {l.i32(type.getBatch()), l.i32(type.getContracting()),
       getView(l, op.getValues()), getView(l, op.getMeta())});
}

static LogicalResult lowerPackDense(PackDenseOp op, Lowering &l) {
  if (failed(requireSizes(op, l, op.getDense(), 1)))
    return failure();
  sgpu::PackedExtent type = op.getPacked().getType().getExtent();
  return l.replaceWithCall(SGPU_FUNCTION(sgpuPackDense),
                           {l.i32(type.batchRank), l.i32(type.contractingRank),
                            l.i32(type.packing), l.i32(type.block),
                            getView(l, op.getDense())});
}

static LogicalResult lowerDot(PackedDotOp op, Lowering &l) {
  if (!op.getEpilogue().empty())
    return l.refuse("an epilogue must be generated first; run "
                    "--sparse-gpu-generate");
  FailureOr<Value> strategy = l.getStrategy();
  if (failed(strategy))
    return failure();
  SmallVector<Value> words = l.lowerAll(op.getEpilogueInputs());
  return l.replaceWithCall(
      op.getTransposed() ? SGPU_FUNCTION(sgpuDotTransposed)
                         : SGPU_FUNCTION(sgpuDot),
      {*strategy, op.getWeights(), getView(l, op.getDense()),
       getView(l, op.getOut()), l.i32(op.getAccumulate()),
       op.hasEpilogue() ? spillAll(l, words) : l.spill(Value()),
       l.i32(words.size())});
}

void sparse_gpu::addDotPatterns(RuntimePatterns &patterns) {
  patterns.add(lowerTwoFour<PruneIntoOp>, lowerTwoFour<CompressIntoOp>,
               lowerTwoFour<DecompressIntoOp>, lowerPack, lowerPackDense,
               lowerDot);
  patterns.addCall<DestroyPackedOp>(SGPU_FUNCTION(sgpuPackedDestroy));
}
