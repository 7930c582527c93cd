//===- RuntimePattern.cpp - Patterns that call the runtime ----------------===//

#include "RuntimePattern.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

namespace {
struct RuntimePattern : ConvertToLLVMPattern {
  RuntimePattern(StringRef opName, const LLVMTypeConverter &converter,
                 RuntimeModule &runtime, RuntimePatterns::Function lower)
      : ConvertToLLVMPattern(opName, &converter.getContext(), converter, 2),
        runtime(runtime), lower(std::move(lower)) {}

  LogicalResult
  matchAndRewrite(Operation *op, ArrayRef<Value> operands,
                  ConversionPatternRewriter &rewriter) const override {
    Lowering lowering = {op, operands, rewriter, *getTypeConverter(), runtime};
    return lower(lowering);
  }

  RuntimeModule &runtime;
  RuntimePatterns::Function lower;
};
} // namespace

void RuntimePatterns::add(StringRef opName, const Function &lower) {
  patterns.add<RuntimePattern>(opName, converter, runtime, lower);
}

Value Lowering::lower(Value value) {
  size_t position = llvm::find(op->getOperands(), value) - op->operand_begin();
  return position < operands.size() ? operands[position] : value;
}

SmallVector<Value> Lowering::lowerAll(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value it) { return lower(it); });
}

Value Lowering::allocate(Type type) {
  // The room is made in the entry block, lest a loop grow the stack.
  OpBuilder::InsertionGuard guard(rewriter);
  Region *scope = op->getParentRegion();
  while (!scope->getParentOp()->hasTrait<OpTrait::IsIsolatedFromAbove>())
    scope = scope->getParentRegion();
  rewriter.setInsertionPointToStart(&scope->front());
  return create<LLVM::AllocaOp>(pointerType(), type, i32(1));
}

Value Lowering::spill(Value value) {
  if (!value)
    return create<LLVM::ZeroOp>(pointerType());
  Value slot = allocate(lower(value).getType());
  create<LLVM::StoreOp>(lower(value), slot);
  return slot;
}

MemRefParts Lowering::unpack(Value memref) {
  auto type = cast<MemRefType>(memref.getType());
  MemRefDescriptor descriptor(lower(memref));
  MemRefParts parts;
  parts.data = castPointer(descriptor.bufferPtr(rewriter, loc, converter, type),
                           pointerType());
  for (auto [dim, size, stride] :
       llvm::enumerate(type.getShape(), type.getStridesAndOffset().first)) {
    parts.sizes.push_back(ShapedType::isStatic(size)
                              ? i64(size)
                              : descriptor.size(rewriter, loc, dim));
    parts.strides.push_back(ShapedType::isStatic(stride)
                                ? i64(stride)
                                : descriptor.stride(rewriter, loc, dim));
  }
  return parts;
}

MemRefParts Lowering::unpackContiguous(Value memref, StringRef name) {
  MemRefParts parts = unpack(memref);
  requireEqual(parts.strides.back(), i64(1),
               name + " must be contiguous, but the stride is {0}");
  return parts;
}

Value Lowering::pack(MemRefType type, const MemRefParts &parts) {
  auto descriptor =
      MemRefDescriptor::poison(rewriter, loc, converter.convertType(type));
  Value data = castPointer(parts.data, descriptor.getElementPtrType());
  descriptor.setAllocatedPtr(rewriter, loc, data);
  descriptor.setAlignedPtr(rewriter, loc, data);
  descriptor.setConstantOffset(rewriter, loc, 0);
  for (auto [dim, size, stride] : llvm::enumerate(parts.sizes, parts.strides)) {
    descriptor.setSize(rewriter, loc, dim, size);
    descriptor.setStride(rewriter, loc, dim, stride);
  }
  return descriptor;
}

static Value getFieldAddress(Lowering &l, Value address, size_t offset) {
  return l.create<LLVM::GEPOp>(
      l.pointerType(), l.rewriter.getI8Type(), address,
      ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(offset)});
}

Value Lowering::record(size_t bytes, ArrayRef<Field> fields) {
  Value address = spill(create<LLVM::ZeroOp>(LLVM::LLVMArrayType::get(
      rewriter.getI64Type(), llvm::divideCeil(bytes, 8))));
  for (auto [offset, value] : fields)
    create<LLVM::StoreOp>(value, getFieldAddress(*this, address, offset));
  return address;
}

Value Lowering::loadField(Value address, size_t offset, Type type) {
  return create<LLVM::LoadOp>(type, getFieldAddress(*this, address, offset));
}

Value Lowering::storageOf(SpMatType type) {
  auto [format, indexType, blockRows, blockCols] = type.getStorage();
  return addressOf(runtime.getStruct({static_cast<int32_t>(format),
                                      static_cast<int32_t>(indexType),
                                      blockRows, blockCols}));
}

void Lowering::requireType(Value descriptor, Type type) {
  ArrayRef<int64_t> shape = getDescriptorShape(type);
  SmallVector<Value> arguments = {
      descriptor, i32(*getRuntimeType(getDescriptorElementType(type))),
      i64(shape[0]), i64(shape.size() == 2 ? shape[1] : 1)};
  auto sparse = dyn_cast<SpMatType>(type);
  if (sparse)
    arguments.push_back(storageOf(sparse));
  else
    arguments.insert(arguments.begin() + 1, i32(shape.size()));
  call(sparse ? SGPU_FUNCTION(sgpuSpMatExpect) : SGPU_FUNCTION(sgpuDenseExpect),
       arguments);
}

SmallVector<Value> Lowering::call(const RuntimeFunction &function,
                                  ArrayRef<Value> arguments,
                                  TypeRange results) {
  SmallVector<Value> slots = llvm::map_to_vector(results, [&](Type type) {
    return runtime.isPartial() ? spill(create<LLVM::ZeroOp>(type))
                               : allocate(type);
  });
  SmallVector<Value> all = {runtime.getContext(rewriter, loc)};
  all.append(lowerAll(arguments));
  all.append(slots);
  RuntimeModule::markFallible(runtime.call(rewriter, loc, function, all));
  for (auto [slot, type] : llvm::zip_equal(slots, results))
    slot = create<LLVM::LoadOp>(type, slot);
  return slots;
}

void Lowering::require(Value condition, StringRef message, ValueRange numbers) {
  auto number = [&](size_t position) {
    return position < numbers.size() ? numbers[position] : i64(0);
  };
  call(SGPU_FUNCTION(sgpuRequire),
       {create<LLVM::ZExtOp>(rewriter.getI32Type(), condition),
        addressOf(runtime.getString(message)), number(0), number(1)});
}

void Lowering::requireEqual(Value actual, Value expected,
                            const Twine &message) {
  if (!isEqualConstantIntOrValue(actual, expected))
    require(create<LLVM::ICmpOp>(LLVM::ICmpPredicate::eq, actual, expected),
            message.str(), {actual, expected});
}

LogicalResult Lowering::replace(ValueRange values) {
  SmallVector<Value> all(values);
  if (all.size() < op->getNumResults())
    all.push_back(create<LLVM::ZeroOp>(pointerType()));
  rewriter.replaceOp(op, all);
  return success();
}

LogicalResult Lowering::replaceWithCall(const RuntimeFunction &function,
                                        ArrayRef<Value> arguments) {
  SmallVector<Type> results;
  for (Type type : op->getResultTypes())
    if (!isa<gpu::AsyncTokenType>(type))
      results.push_back(converter.convertType(type));
  return replace(call(function, arguments, results));
}

LogicalResult Lowering::produce(const RuntimeFunction &function,
                                ArrayRef<Value> arguments) {
  Value result = call(function, arguments, pointerType())[0];
  requireType(result, op->getResult(0).getType());
  return replace(result);
}
