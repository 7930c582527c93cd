//===- CWrapper.cpp - The C function that wraps an entry function ---------===//

#include "CFunction.h"
#include "Conversion/ToLLVM/RuntimeModule.h"

#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "sparse-gpu-rt/Linked.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace mlir::sparse_gpu;
using llvm::ArrayRef, llvm::BasicBlock, llvm::dyn_cast, llvm::Function,
    llvm::FunctionType, llvm::SmallVector, llvm::StringRef, llvm::Type,
    llvm::Value;
using mlir::MemRefType, mlir::ShapedType;

static int64_t getElementBytes(MemRefType memref) {
  return mlir::DataLayout().getTypeSize(memref.getElementType());
}

namespace {
/// The members of a lowered memref.
enum Member : unsigned { Allocated, Aligned, Offset, Sizes, Strides };

class Wrapper {
public:
  Wrapper(const CFunction &function, Function *entry, Device device)
      : function(function), entry(entry), device(device),
        module(*entry->getParent()), builder(module.getContext()) {}

  void define() {
    wrapper = declare();
    builder.SetInsertPoint(
        BasicBlock::Create(module.getContext(), "", wrapper));
    context = takeParameter();
    Value *null = llvm::ConstantPointerNull::get(builder.getPtrTy());
    Value *slot = builder.CreateAlloca(builder.getPtrTy());
    if (function.givesCall()) {
      Value *owner = wrapper->getArg(wrapper->arg_size() - 1);
      builder.CreateStore(
          null, builder.CreateSelect(builder.CreateIsNull(owner), slot, owner));
    }
    // This also turns away a null context, and one that has failed before.
    returnIfFailed(call(SGPU_FUNCTION(sgpuAbiExpect),
                        {context, builder.getInt32(SGPU_ABI_VERSION)}));

    for (const CValue &value : function.arguments)
      pass(value);
    SmallVector<Value *> outputs;
    for (const CValue &value : function.results) {
      outputs.push_back(takePointer(value.name));
      for (const CExtent &extent : value.extents)
        outputs.push_back(takePointer(extent.name));
    }
    Value *owner = function.givesCall() ? takePointer("call") : nullptr;

    returnIfFailed(call(SGPU_FUNCTION(sgpuCallBegin), {context, slot}));
    running = builder.CreateLoad(builder.getPtrTy(), slot);
    // This refuses another device before a loop can touch its memory.
    call(SGPU_FUNCTION(sgpuCurrentContext),
         builder.getInt32(static_cast<uint32_t>(device)));
    returnIfFailed(call(SGPU_FUNCTION(sgpuContextStatus), context));
    Value *results = builder.CreateCall(entry, arguments);
    returnIfFailed(call(SGPU_FUNCTION(sgpuContextStatus), context));
    Value *status = call(SGPU_FUNCTION(sgpuCallEnd), running);

    ArrayRef<Value *> pointers = outputs;
    for (auto [position, value] : llvm::enumerate(function.results))
      store(value,
            function.results.size() == 1
                ? results
                : builder.CreateExtractValue(results, position),
            pointers);
    if (owner)
      builder.CreateStore(running, owner);
    else
      call(SGPU_FUNCTION(sgpuCallRelease), running);
    builder.CreateRet(status);
  }

private:
  Function *declare() {
    Type *pointer = builder.getPtrTy();
    SmallVector<Type *> types = {pointer};
    unsigned lowered = 0;
    for (const CValue &value : function.arguments) {
      types.push_back(
          value.spelling.empty() ? pointer : entry->getArg(lowered)->getType());
      types.append(value.extents.size(), builder.getInt64Ty());
      auto memref = dyn_cast<MemRefType>(value.type);
      lowered += memref ? Sizes + 2 * memref.getRank() : 1;
    }
    for (const CValue &value : function.results)
      types.append(1 + value.extents.size(), pointer);
    types.append(function.givesCall(), pointer);
    return Function::Create(
        FunctionType::get(builder.getInt32Ty(), types, false),
        Function::ExternalLinkage, function.name, module);
  }

  Value *call(const RuntimeFunction &callee, ArrayRef<Value *> arguments) {
    auto types = llvm::map_to_vector(callee.kinds, [&](int kind) -> Type * {
      if (kind == RuntimeFunction::pointerKind)
        return builder.getPtrTy();
      return kind == RuntimeFunction::voidKind ? builder.getVoidTy()
                                               : builder.getIntNTy(kind);
    });
    auto *type = FunctionType::get(types[0], ArrayRef(types).slice(1), false);
    return builder.CreateCall(module.getOrInsertFunction(callee.name, type),
                              arguments);
  }

  /// A failure's message starts with the function, and any parameter given.
  void returnIfFailed(Value *status, StringRef parameter = "") {
    auto *failed = BasicBlock::Create(module.getContext(), "", wrapper);
    auto *passed = BasicBlock::Create(module.getContext(), "", wrapper);
    builder.CreateCondBr(builder.CreateIsNull(status), passed, failed);
    builder.SetInsertPoint(failed);
    if (!parameter.empty())
      call(SGPU_FUNCTION(sgpuReportFailure),
           {context, builder.CreateGlobalString(function.name + ": " +
                                                parameter.str())});
    if (running) {
      call(SGPU_FUNCTION(sgpuCallEnd), running);
      call(SGPU_FUNCTION(sgpuCallRelease), running);
    }
    builder.CreateRet(status);
    builder.SetInsertPoint(passed);
  }

  void require(Value *holds, StringRef parameter, StringRef message,
               Value *number = nullptr) {
    Value *zero = builder.getInt64(0);
    returnIfFailed(
        call(SGPU_FUNCTION(sgpuRequire),
             {context, builder.CreateZExt(holds, builder.getInt32Ty()),
              builder.CreateGlobalString(message), number ? number : zero,
              zero}),
        parameter);
  }

  Value *takeParameter() { return wrapper->getArg(nextParameter++); }

  Value *takePointer(StringRef name) {
    Value *pointer = takeParameter();
    require(builder.CreateIsNotNull(pointer), name, "the pointer is null");
    return pointer;
  }

  Value *addConstant(llvm::Constant *value) {
    return new llvm::GlobalVariable(module, value->getType(),
                                    /*isConstant=*/true,
                                    Function::PrivateLinkage, value);
  }

  /// The status of checking a handle against its type, or null for other types.
  Value *expect(mlir::Type type, Value *handle) {
    auto i32 = [&](int64_t number) { return builder.getInt32(number); };
    auto i64 = [&](int64_t number) { return builder.getInt64(number); };
    if (auto packed = dyn_cast<PackedType>(type)) {
      sgpu::PackedExtent extent = packed.getExtent();
      Value *sizes = addConstant(
          llvm::ConstantDataArray::get(module.getContext(), extent.sizes));
      return call(SGPU_FUNCTION(sgpuPackedExpect),
                  {context, handle, i32(extent.type), i32(extent.rank()), sizes,
                   i32(extent.batchRank), i32(extent.contractingRank),
                   i32(extent.packing), i32(extent.block)});
    }
    ArrayRef<int64_t> shape = getDescriptorShape(type);
    if (shape.empty())
      return nullptr;
    Value *element = i32(*getRuntimeType(getDescriptorElementType(type)));
    Value *rows = i64(shape[0]), *cols = i64(shape.size() == 2 ? shape[1] : 1);
    auto sparse = dyn_cast<SpMatType>(type);
    if (!sparse)
      return call(SGPU_FUNCTION(sgpuDenseExpect),
                  {context, handle, i32(shape.size()), element, rows, cols});
    SgpuStorage storage = sparse.getStorage();
    return call(SGPU_FUNCTION(sgpuSpMatExpect),
                {context, handle, element, rows, cols,
                 addConstant(llvm::ConstantStruct::getAnon(
                     {i32(storage.format), i32(storage.indexType),
                      i64(storage.blockRows), i64(storage.blockCols)}))});
  }

  void requireArray(const CValue &value, Value *data, Value *count) {
    require(builder.CreateOr(builder.CreateIsNotNull(data),
                             builder.CreateIsNull(count)),
            value.name, "the pointer to {0} elements is null", count);
    // A GPU loads a complex number whole; the host, by its parts.
    auto memref = llvm::cast<MemRefType>(value.type);
    bool inParts = device == Device::Host &&
                   llvm::isa<mlir::ComplexType>(memref.getElementType());
    Value *alignment =
        builder.getInt64(getElementBytes(memref) / (inParts ? 2 : 1));
    Value *address = builder.CreatePtrToInt(data, builder.getInt64Ty());
    require(builder.CreateIsNull(builder.CreateURem(address, alignment)),
            value.name, "the pointer is not aligned to {0} bytes", alignment);
  }

  void passMemRef(const CValue &value, MemRefType memref) {
    auto constants = [&](ArrayRef<int64_t> numbers) {
      return llvm::map_to_vector(numbers, [&](int64_t number) -> Value * {
        return builder.getInt64(number);
      });
    };
    auto [writtenStrides, offset] = memref.getStridesAndOffset();
    auto sizes = constants(memref.getShape());
    auto strides = constants(writtenStrides);
    Value *data = takeParameter();
    for (const CExtent &extent : value.extents) {
      Value *number = takeParameter();
      (extent.isStride ? strides : sizes)[extent.dim] = number;
      if (!extent.isStride)
        require(builder.CreateIsNotNeg(number), extent.name,
                "the size {0} is negative", number);
    }

    Value *count = builder.getInt64(1), *overflow = builder.getFalse();
    for (int64_t dim : llvm::reverse(llvm::seq(memref.getRank()))) {
      if (memref.getLayout().isIdentity())
        strides[dim] = count;
      Value *product = builder.CreateBinaryIntrinsic(
          llvm::Intrinsic::smul_with_overflow, count, sizes[dim]);
      overflow =
          builder.CreateOr(overflow, builder.CreateExtractValue(product, 1));
      count = builder.CreateExtractValue(product, 0);
    }
    require(builder.CreateNot(overflow), value.name,
            "the product of the sizes is too large to count");
    requireArray(value, data, count);

    // The caller points at the first element, whatever offset the type has.
    offset = ShapedType::isStatic(offset) ? offset : 0;
    Value *base = builder.CreatePtrAdd(
        data, builder.getInt64(-offset * getElementBytes(memref)));
    llvm::append_values(arguments, data, base, builder.getInt64(offset));
    arguments.append(sizes);
    arguments.append(strides);
  }

  void pass(const CValue &value) {
    if (auto memref = dyn_cast<MemRefType>(value.type))
      return passMemRef(value, memref);
    if (value.spelling.empty()) {
      Type *type = entry->getArg(arguments.size())->getType();
      return arguments.push_back(builder.CreateAlignedLoad(
          type, takePointer(value.name), llvm::Align(1)));
    }
    arguments.push_back(takeParameter());
    if (Value *status = expect(value.type, arguments.back()))
      returnIfFailed(status, value.name);
  }

  /// Stores a result through the first of `pointers`, and drops those.
  void store(const CValue &value, Value *result, ArrayRef<Value *> &pointers) {
    auto give = [&](Value *part) {
      if (part->getType()->isIntegerTy(1))
        part = builder.CreateZExt(part, builder.getInt8Ty());
      builder.CreateAlignedStore(part, pointers.consume_front(),
                                 llvm::Align(1));
    };
    auto memref = dyn_cast<MemRefType>(value.type);
    if (!memref)
      return give(result);
    Value *skipped =
        builder.CreateMul(builder.CreateExtractValue(result, Offset),
                          builder.getInt64(getElementBytes(memref)));
    give(builder.CreatePtrAdd(builder.CreateExtractValue(result, Aligned),
                              skipped));
    for (const CExtent &extent : value.extents)
      give(builder.CreateExtractValue(
          result, {extent.isStride ? Strides : Sizes, extent.dim}));
  }

  const CFunction &function;
  Function *entry, *wrapper = nullptr;
  Device device;
  llvm::Module &module;
  llvm::IRBuilder<> builder;
  Value *context = nullptr;
  /// The SgpuCall, once it has begun.
  Value *running = nullptr;
  unsigned nextParameter = 0;
  /// The arguments of the entry function.
  SmallVector<Value *> arguments;
};
} // namespace

void mlir::sparse_gpu::defineForC(const CFunction &function, Function *entry,
                                  Device device) {
  Wrapper(function, entry, device).define();
}
