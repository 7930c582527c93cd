//===- RequireApart.cpp - Run-time checks for overlapping arrays ----------===//
//
// The other passes take the arguments of an entry function to be apart, and an
// epilogue reads its inputs while the result is being written.
//
//===----------------------------------------------------------------------===//

#include "Analysis/PlainDescriptors.h"
#include "RuntimeModule.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "sparse-gpu-rt/Apart.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/Conversion/Passes.h"
#include "sparse-gpu/IR/SparseGPU.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUREQUIREAPARTPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

namespace {
struct Operand {
  Value value;
  std::string name;
  bool written;
};

/// Writes one call of sgpuRequireApart.
class Requirement {
public:
  Requirement(RuntimeModule &runtime, Operation *before, Location loc)
      : runtime(runtime), builder(loc, before),
        entry(&before->getParentOfType<FunctionOpInterface>().front()),
        pointer(builder.getType<LLVM::LLVMPointerType>()) {}

  void emit(ArrayRef<Operand> operands) {
    SmallVector<Value> words;
    for (const Operand &operand : operands)
      words.append(describe(operand));
    Location loc = builder.getLoc();
    RuntimeModule::markFallible(
        runtime.call(builder, loc, SGPU_FUNCTION(sgpuRequireApart),
                     {runtime.getContext(builder, loc), spill(words),
                      word(llvm::range_size(operands))}));
  }

private:
  Value word(int64_t number) {
    return LLVM::ConstantOp::create(builder, builder.getI64Type(), number);
  }
  Value word(Value index) {
    return arith::IndexCastOp::create(builder, builder.getI64Type(), index);
  }

  /// The address of these words, each an i64 or a pointer.
  Value spill(ArrayRef<Value> words) {
    Type i64 = builder.getI64Type();
    Value start;
    {
      // The room is made in the entry block, lest a loop grow the stack.
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToStart(entry);
      start = LLVM::AllocaOp::create(builder, pointer, i64,
                                     word(llvm::range_size(words)));
    }
    for (auto [position, value] : llvm::enumerate(words))
      LLVM::StoreOp::create(
          builder, value,
          LLVM::GEPOp::create(
              builder, pointer, i64, start,
              ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(position)}));
    return start;
  }

  /// The members of an SgpuOperand.
  SmallVector<Value> describe(const Operand &operand) {
    Value name = LLVM::AddressOfOp::create(builder, pointer,
                                           runtime.getString(operand.name));
    auto type = dyn_cast<MemRefType>(operand.value.getType());
    if (!type) {
      auto handle =
          UnrealizedConversionCastOp::create(builder, pointer, operand.value);
      handle->setAttr(inspectsAttrName, builder.getUnitAttr());
      Value zero = word(0);
      return {name, handle.getResult(0), word(operand.written), zero, zero,
              zero};
    }
    auto parts =
        memref::ExtractStridedMetadataOp::create(builder, operand.value);
    SmallVector<Value> extents;
    for (auto [size, stride] : llvm::zip(parts.getSizes(), parts.getStrides()))
      extents.append({word(size), word(stride)});
    auto bytes = static_cast<int64_t>(
        llvm::PowerOf2Ceil(DataLayout().getTypeSize(type.getElementType())));
    Value base = word(
        memref::ExtractAlignedPointerAsIndexOp::create(builder, operand.value));
    Value offset = word(parts.getOffset()), element = word(bytes);
    Value start = LLVM::AddOp::create(
        builder, base, LLVM::MulOp::create(builder, offset, element));
    return {name,
            start,
            word(operand.written),
            element,
            word(type.getRank()),
            spill(extents)};
  }

  RuntimeModule &runtime;
  ImplicitLocOpBuilder builder;
  Block *entry;
  Type pointer;
};
} // namespace

static bool hasElements(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return isDescriptor(type);
  Type element = memref.getElementType();
  return memref.isStrided() &&
         (element.isIntOrIndexOrFloat() || isa<ComplexType>(element));
}

/// Whether there are two operands that must be apart.
static bool mayClash(ArrayRef<Operand> operands) {
  return operands.size() > 1 &&
         llvm::any_of(operands, std::mem_fn(&Operand::written));
}

/// A solve may work in place, and refuses any other overlap itself.
template <typename Solve>
static bool isOnlySolved(Value argument, ArrayRef<Operand> operands) {
  auto solve =
      argument.hasOneUse() ? dyn_cast<Solve>(*argument.user_begin()) : nullptr;
  return solve && solve.getB() == argument &&
         llvm::all_of(operands, [&](const Operand &other) {
           return !other.written || other.value == solve.getX();
         });
}

static SmallVector<Operand> getOperands(func::FuncOp function,
                                        const BufferUses &uses) {
  SmallVector<Operand> operands;
  for (BlockArgument argument : function.getArguments())
    if (hasElements(argument.getType()))
      operands.push_back({argument,
                          "argument " + std::to_string(argument.getArgNumber()),
                          uses.isSeenWritten(argument)});
  return llvm::filter_to_vector(operands, [&](const Operand &it) {
    return !isOnlySolved<SpSMOp>(it.value, operands) &&
           !isOnlySolved<SpSVOp>(it.value, operands);
  });
}

/// The memref behind a dense descriptor that nothing changes, or else itself.
static Value findMemRef(Value result) {
  Operation *source = result.getDefiningOp();
  return source && isPlainDescriptor(source) ? source->getOperand(0) : result;
}

/// Whether they are two allocations, or one and an argument of its function.
static bool arePlainlyApart(Value a, Value b) {
  auto isFresh = [](Value it) {
    return isa_and_present<gpu::AllocOp, memref::AllocOp>(it.getDefiningOp());
  };
  auto isGiven = [](Value it) {
    auto argument = dyn_cast<BlockArgument>(it);
    return argument && argument.getOwner()->isEntryBlock() &&
           isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
  };
  return a != b &&
         (isFresh(a) ? isFresh(b) || isGiven(b) : isGiven(a) && isFresh(b));
}

static SmallVector<Operand> getOperands(EpilogueOpInterface op) {
  SmallVector<Operand> operands;
  for (auto [position, input] : llvm::enumerate(op.getEpilogueInputs()))
    if (hasElements(input.getType()))
      operands.push_back(
          {input, "epilogue input " + std::to_string(position), false});
  if (auto product = dyn_cast<ProductOpInterface>(*op))
    operands.push_back({product.getDescriptors()[2], "the result", true});
  else if (auto dot = dyn_cast<PackedDotOp>(*op))
    operands.push_back({dot.getOut(), "the result", true});
  // A check would keep a loop from staying on the GPU.
  if (!operands.empty() && operands.back().written)
    llvm::erase_if(operands, [result = findMemRef(operands.back().value)](
                                 const Operand &it) {
      return !it.written && arePlainlyApart(it.value, result);
    });
  return operands;
}

namespace {
struct RequireApartPass
    : impl::SparseGPURequireApartPassBase<RequireApartPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    BufferUses uses(module);
    SmallVector<std::pair<func::FuncOp, SmallVector<Operand>>> entries;
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic() && !function.isExternal())
        if (auto operands = getOperands(function, uses); mayClash(operands))
          entries.emplace_back(function, operands);

    // The program's own calls may pass one array twice, so they go to a copy.
    SymbolTable symbols(module);
    for (func::FuncOp entry : llvm::make_first_range(entries)) {
      if (!uses.isCalled(entry))
        continue;
      func::FuncOp copy = entry.clone();
      copy.setPrivate();
      if (failed(SymbolTable::replaceAllSymbolUses(entry, symbols.insert(copy),
                                                   module))) {
        entry.emitError("cannot find this function's uses");
        return signalPassFailure();
      }
    }

    RuntimeModule runtime(module, device);
    for (auto &[entry, operands] : entries)
      Requirement(runtime, &entry.front().front(), entry.getLoc())
          .emit(operands);
    for (auto function : module.getOps<FunctionOpInterface>())
      function.walk([&](EpilogueOpInterface op) {
        if (auto operands = getOperands(op); mayClash(operands))
          Requirement(runtime, op, op.getLoc()).emit(operands);
      });
  }
};
} // namespace
} // namespace mlir::sparse_gpu
