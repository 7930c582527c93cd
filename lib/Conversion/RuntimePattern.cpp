//===- RuntimePattern.cpp - Patterns that call the runtime ----------------===//

#include "RuntimePattern.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

Value Lowering::allocate(Type type) {
  // In the entry block, so that a loop does not grow the stack.
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.setInsertionPointToStart(
      &op->getParentOfType<FunctionOpInterface>().front());
  return create<LLVM::AllocaOp>(pointerType(), type, i32(1));
}

Value Lowering::spill(Value value) {
  if (!value)
    return create<LLVM::ZeroOp>(pointerType());
  Value slot = allocate(value.getType());
  create<LLVM::StoreOp>(value, slot);
  return slot;
}

MemRefParts Lowering::unpack(Value original, Value lowered) {
  auto type = cast<MemRefType>(original.getType());
  MemRefDescriptor descriptor(lowered);
  MemRefParts parts;
  parts.data = descriptor.bufferPtr(rewriter, loc, converter, type);
  if (parts.data.getType() != pointerType())
    parts.data = create<LLVM::AddrSpaceCastOp>(pointerType(), parts.data);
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

SmallVector<Value> Lowering::call(const RuntimeFunction &function,
                                  ArrayRef<Value> arguments,
                                  TypeRange results) {
  SmallVector<Value> slots =
      llvm::map_to_vector(results, [&](Type type) { return allocate(type); });
  SmallVector<Value> all = {runtime.getContext(rewriter, loc)};
  all.append(arguments.begin(), arguments.end());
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
