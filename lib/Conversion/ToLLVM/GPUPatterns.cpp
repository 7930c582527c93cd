//===- GPUPatterns.cpp - Upstream's memory ops and waits as calls ---------===//
//
// Upstream's own lowering makes a stream for each chain of tokens, and cannot
// report a failure.
//
//===----------------------------------------------------------------------===//

#include "RuntimePattern.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static Value getElementBytes(Lowering &l, MemRefType type) {
  Value null = l.create<LLVM::ZeroOp>(l.pointerType());
  Value second = l.create<LLVM::GEPOp>(
      l.pointerType(), l.converter.convertType(type.getElementType()), null,
      ArrayRef<LLVM::GEPArg>{1});
  return l.create<LLVM::PtrToIntOp>(l.rewriter.getI64Type(), second);
}

/// The product of the numbers, or -1 if one is negative or it overflows.
static Value multiplyAll(Lowering &l, Value first, ValueRange rest) {
  Type pair = LLVM::LLVMStructType::getLiteral(
      first.getContext(), {first.getType(), l.rewriter.getI1Type()});
  Value product = first, zero = l.i64(0), invalid = l.i64(-1);
  for (Value factor : rest) {
    Value both = l.create<LLVM::SMulWithOverflowOp>(pair, product, factor);
    Value overflow = l.create<LLVM::ExtractValueOp>(both, 1);
    Value negative = l.create<LLVM::ICmpOp>(
        LLVM::ICmpPredicate::slt, l.create<LLVM::OrOp>(product, factor), zero);
    Value bad = l.create<LLVM::OrOp>(overflow, negative);
    product = l.create<LLVM::SelectOp>(bad, invalid,
                                       l.create<LLVM::ExtractValueOp>(both, 0));
  }
  return product;
}

static bool isContiguous(MemRefType type) {
  return type.getLayout().isIdentity() ||
         memref::isStaticShapeAndContiguousRowMajor(type);
}

static LogicalResult allocate(Lowering &l, const RuntimeFunction &function,
                              MemRefType type, ValueRange dynamicSizes) {
  SmallVector<Value> sizes;
  auto dynamic = dynamicSizes.begin();
  for (int64_t size : type.getShape())
    sizes.push_back(ShapedType::isStatic(size) ? l.i64(size)
                                               : l.lower(*dynamic++));
  Value memory =
      l.call(function, multiplyAll(l, getElementBytes(l, type), sizes),
             l.pointerType())[0];

  SmallVector<Value> strides(sizes.size());
  Value stride = l.i64(1);
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size())))
    strides[dim] =
        std::exchange(stride, l.create<LLVM::MulOp>(stride, sizes[dim]));
  return l.replace(l.pack(type, {memory, sizes, strides}));
}

static Value getAllocation(Lowering &l, Value memref) {
  return l.castPointer(
      MemRefDescriptor(l.lower(memref)).allocatedPtr(l.rewriter, l.loc),
      l.pointerType());
}

static LogicalResult lowerAlloc(gpu::AllocOp op, Lowering &l) {
  MemRefType type = op.getType();
  if (op.getHostShared() || !type.getLayout().isIdentity() ||
      (type.getMemorySpace() && !isInGlobalSpace(type)))
    return l.refuse("cannot allocate a buffer that is host_shared, or "
                    "that has a layout or a memory space other than 1");
  return allocate(l, SGPU_FUNCTION(sgpuAlloc), type, op.getDynamicSizes());
}

static LogicalResult lowerDealloc(gpu::DeallocOp op, Lowering &l) {
  return l.replaceWithCall(SGPU_FUNCTION(sgpuFree),
                           getAllocation(l, op.getMemref()));
}

static LogicalResult lowerAllocScratch(AllocScratchOp op, Lowering &l) {
  return allocate(l, SGPU_FUNCTION(sgpuScratchAlloc), op.getType(),
                  op.getDynamicSizes());
}

static LogicalResult lowerFreeScratch(FreeScratchOp op, Lowering &l) {
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuScratchFree),
      {getAllocation(l, op.getMemref()), l.i32(op.getOnward())});
}

static LogicalResult lowerMemcpy(gpu::MemcpyOp op, Lowering &l) {
  MemRefType toType = op.getDst().getType(), fromType = op.getSrc().getType();
  bool contiguous = isContiguous(toType) && isContiguous(fromType);
  if (!contiguous &&
      (toType.getRank() > 2 || !toType.isStrided() || !fromType.isStrided()))
    return l.refuse("can copy only contiguous buffers, or strided "
                    "ones of rank 2 at most");
  MemRefParts to = l.unpack(op.getDst());
  MemRefParts from = l.unpack(op.getSrc());
  for (auto [dim, size] : llvm::enumerate(from.sizes))
    l.requireEqual(size, to.sizes[dim],
                   "dimension " + Twine(dim) +
                       " is {0} in the source but {1} in the destination");

  Value element = getElementBytes(l, toType);
  if (contiguous || toType.getRank() == 0) {
    Value bytes = multiplyAll(l, element, to.sizes);
    return l.replaceWithCall(
        SGPU_FUNCTION(sgpuCopy),
        {to.data, bytes, from.data, bytes, bytes, l.i64(1)});
  }

  auto inBytes = [&](Value count) -> Value {
    return l.create<LLVM::MulOp>(count, element);
  };
  Value run = element;
  int outer = 0;
  if (toType.getRank() == 2) {
    SmallVector<int64_t> strides = toType.getStridesAndOffset().first;
    outer = strides[0] == 1 && strides[1] != 1 ? 1 : 0;
    for (const MemRefParts &side : {to, from})
      l.requireEqual(side.strides[1 - outer], l.i64(1),
                     "cannot copy between these layouts: an inner stride is "
                     "{0}, not {1}");
    run = inBytes(to.sizes[1 - outer]);
  }
  return l.replaceWithCall(SGPU_FUNCTION(sgpuCopy),
                           {to.data, inBytes(to.strides[outer]), from.data,
                            inBytes(from.strides[outer]), run,
                            to.sizes[outer]});
}

static LogicalResult lowerMemset(gpu::MemsetOp op, Lowering &l) {
  MemRefType type = op.getDst().getType();
  if (!isContiguous(type))
    return l.refuse("can fill only a contiguous buffer");
  MemRefParts memref = l.unpack(op.getDst());
  return l.replaceWithCall(SGPU_FUNCTION(sgpuFill),
                           {memref.data, multiplyAll(l, l.i64(1), memref.sizes),
                            l.spill(op.getValue()), getElementBytes(l, type)});
}

static LogicalResult lowerWait(gpu::WaitOp op, Lowering &l) {
  if (!op.getAsyncToken())
    l.call(SGPU_FUNCTION(sgpuSynchronize), {});
  return l.replace();
}

static LogicalResult lowerResidentGlobal(memref::GetGlobalOp op, Lowering &l) {
  if (!op->hasAttr(residentAttrName))
    return failure();
  MemRefType type = op.getType();
  Value elements = l.i64(type.getNumElements());
  Value memory =
      l.call(SGPU_FUNCTION(sgpuResidentGlobal),
             {l.addressOf(l.runtime.getResidentSlot(op.getNameAttr())),
              l.addressOf(op.getNameAttr().getAttr()),
              l.create<LLVM::MulOp>(elements, getElementBytes(l, type))},
             l.pointerType())[0];
  return l.replace(Value(MemRefDescriptor::fromStaticShape(
      l.rewriter, l.loc, l.converter, type, memory)));
}

static LogicalResult lowerAssert(cf::AssertOp op, Lowering &l) {
  SmallVector<StringRef> pieces;
  op.getMsg().split(pieces, '{');
  l.require(l.lower(op.getArg()), llvm::join(pieces, "{{"), {});
  return l.replace();
}

void sparse_gpu::addGPUPatterns(RuntimePatterns &patterns) {
  patterns.add(lowerAlloc, lowerDealloc, lowerAllocScratch, lowerFreeScratch,
               lowerMemcpy, lowerMemset, lowerWait, lowerResidentGlobal,
               lowerAssert);
}
