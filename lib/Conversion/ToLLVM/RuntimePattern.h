//===- RuntimePattern.h - Patterns that call the runtime --------*- C++ -*-===//

#pragma once

#include "RuntimeModule.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "sparse-gpu/IR/SparseGPU.h"

namespace mlir::sparse_gpu {

/// A lowered memref.
struct MemRefParts {
  /// The address of the first element.
  Value data;
  SmallVector<Value> sizes, strides;
};

/// What the lowering of one op needs. Each method emits at once, so two calls
/// belong in a braced list, whose order C++ fixes. The op's own operands may be
/// given to `spill`, `unpack` and the calls, which take their lowered values.
struct Lowering {
  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(rewriter, loc, std::forward<Args>(args)...);
  }

  /// What an operand of the op has become. Any other value stays.
  Value lower(Value value);
  SmallVector<Value> lowerAll(ValueRange values);

  Type pointerType() { return rewriter.getType<LLVM::LLVMPointerType>(); }
  template <typename T>
  Value i32(T number) {
    return create<LLVM::ConstantOp>(rewriter.getI32Type(),
                                    static_cast<int64_t>(number));
  }
  Value i64(int64_t number) {
    return create<LLVM::ConstantOp>(rewriter.getI64Type(), number);
  }
  Value addressOf(StringAttr global) {
    return create<LLVM::AddressOfOp>(pointerType(), global);
  }
  /// The same address, in the address space of `type`.
  Value castPointer(Value address, Type type) {
    return address.getType() == type
               ? address
               : create<LLVM::AddrSpaceCastOp>(type, address);
  }
  /// Room on the function's stack.
  Value allocate(Type type);
  /// The address of a copy of `value`; null if there is no value.
  Value spill(Value value);
  MemRefParts unpack(Value memref);
  /// Unpacks a memref whose last stride must be 1.
  MemRefParts unpackContiguous(Value memref, StringRef name);
  /// A memref that starts at `parts.data`.
  Value pack(MemRefType type, const MemRefParts &parts);

  /// A member of a C struct, by its offset.
  using Field = std::pair<size_t, Value>;
  /// The address of a struct whose other members are zero.
  template <typename Struct>
  Value record(ArrayRef<Field> fields) {
    return record(sizeof(Struct), fields);
  }
  Value record(size_t bytes, ArrayRef<Field> fields);
  Value loadField(Value address, size_t offset, Type type);
  /// The address of a type's SgpuStorage.
  Value storageOf(SpMatType type);
  /// The address of the op's SgpuStrategy, with its generated code.
  FailureOr<Value> getStrategy();
  /// The address of a copy of that, with these words.
  Value addWords(Value strategy, ValueRange words);

  /// Calls `function` in the current context, and leaves if it fails. Its last
  /// parameters point to `results`, which are returned.
  SmallVector<Value> call(const RuntimeFunction &function,
                          ArrayRef<Value> arguments, TypeRange results = {});
  void require(Value condition, StringRef message, ValueRange numbers);
  /// In `message`, {0} and {1} stand for the two values.
  void requireEqual(Value actual, Value expected, const Twine &message);

  /// Requires of a descriptor all that `type` says.
  void requireType(Value descriptor, Type type);

  LogicalResult refuse(StringRef reason) { return op->emitError(reason); }

  /// Replaces the op with `values`, and a token if it gives one. All work is on
  /// one stream in program order, so a token carries nothing.
  LogicalResult replace(ValueRange values = {});
  /// Replaces the op with a call that gives its results.
  LogicalResult replaceWithCall(const RuntimeFunction &function,
                                ArrayRef<Value> arguments);
  /// The same for a sparse matrix, which must then have the result's type.
  LogicalResult produce(const RuntimeFunction &function,
                        ArrayRef<Value> arguments);

  Operation *op;
  ArrayRef<Value> operands;
  ConversionPatternRewriter &rewriter;
  const LLVMTypeConverter &converter;
  RuntimeModule &runtime;
  Location loc = op->getLoc();
};

/// Adds patterns that call the runtime, ahead of any upstream one.
struct RuntimePatterns {
  using Function = std::function<LogicalResult(Lowering &)>;
  void add(StringRef opName, const Function &lower);

  /// Adds each function for the op that it takes.
  template <typename... Ops>
  void add(LogicalResult (*...lower)(Ops, Lowering &)) {
    (addFor<Ops>(lower), ...);
  }
  /// Adds one function for several ops, whose interface it takes.
  template <typename... Ops, typename Op>
  void addFor(LogicalResult (*lower)(Op, Lowering &)) {
    for (StringRef name : {Ops::getOperationName()...})
      add(name, [=](Lowering &l) { return lower(cast<Op>(l.op), l); });
  }
  /// For an op whose operands and results are those of `function`.
  template <typename Op>
  void addCall(const RuntimeFunction &function) {
    add(Op::getOperationName(), [=](Lowering &l) {
      size_t tokens = cast<Op>(l.op).getAsyncDependencies().size();
      return l.replaceWithCall(function, l.operands.drop_front(tokens));
    });
  }

  RewritePatternSet &patterns;
  const LLVMTypeConverter &converter;
  RuntimeModule &runtime;
};

void addArrayPatterns(RuntimePatterns &patterns);
void addAttentionPatterns(RuntimePatterns &patterns);
void addDescriptorPatterns(RuntimePatterns &patterns);
void addEntryPatterns(RuntimePatterns &patterns);
void addMaskPatterns(RuntimePatterns &patterns);
void addProductPatterns(RuntimePatterns &patterns);
void addSolvePatterns(RuntimePatterns &patterns);
void addSpGEMMPatterns(RuntimePatterns &patterns);
void addDotPatterns(RuntimePatterns &patterns);
void addGPUPatterns(RuntimePatterns &patterns);
void addLaunchPatterns(RuntimePatterns &patterns);

} // namespace mlir::sparse_gpu
