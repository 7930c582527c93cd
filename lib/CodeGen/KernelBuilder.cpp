//===- KernelBuilder.cpp - The vocabulary of a GPU kernel -----------------===//

#include "sparse-gpu/CodeGen/KernelBuilder.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr unsigned globalSpace = 1, sharedSpace = 3;
static constexpr StringLiteral sharedName = "shared_memory";

KernelBuilder::KernelBuilder(Location loc, StringRef name, int threads,
                             int minBlocks)
    : Emitter(OpBuilder(loc.getContext()), loc),
      module(create<gpu::GPUModuleOp>(name)) {
  builder.setInsertionPointToStart(module.getBody());
  function = create<gpu::GPUFuncOp>(name, builder.getFunctionType({}, {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(),
                    builder.getUnitAttr());
  function.setKnownBlockSize(ArrayRef<int32_t>{threads, 1, 1});
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    builder.getI32IntegerAttr(minBlocks));
  builder.setInsertionPointToStart(&function.front());
}

gpu::GPUModuleOp KernelBuilder::finish() {
  create<gpu::ReturnOp>();
  function.setFunctionType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  schedule(function);
  return module;
}

Val KernelBuilder::parameter(Type type) {
  return wrap(function.front().addArgument(type, loc));
}

Pointer KernelBuilder::pointerParameter(Type element) {
  return {parameter(builder.getType<LLVM::LLVMPointerType>(globalSpace)),
          element};
}

Val KernelBuilder::threadIndex() {
  return fold<gpu::ThreadIdOp>(gpu::Dimension::x).to(i32Type());
}

Val KernelBuilder::blockIndex(gpu::Dimension dimension) {
  return fold<gpu::BlockIdOp>(dimension).to(i32Type());
}

Pointer KernelBuilder::shared(Type element) {
  auto global = module.lookupSymbol<LLVM::GlobalOp>(sharedName);
  if (!global) {
    OpBuilder top(function);
    global = LLVM::GlobalOp::create(
        top, loc, LLVM::LLVMArrayType::get(top.getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, sharedName, Attribute(),
        /*alignment=*/128, sharedSpace);
  }
  return {wrap(create<LLVM::AddressOfOp>(global)), element};
}

void KernelBuilder::barrier() { create<gpu::BarrierOp>(); }

void KernelBuilder::copyAsync(Pointer to, Pointer from, int size, Val valid) {
  // Only whole 16-byte copies can pass the L1 cache by.
  create<NVVM::CpAsyncOp>(to.address.value, from.address.value, size,
                          size == 16 ? NVVM::LoadCacheModifierKind::CG
                                     : NVVM::LoadCacheModifierKind::CA,
                          valid.value);
}

void KernelBuilder::commitCopies() { create<NVVM::CpAsyncCommitGroupOp>(); }

void KernelBuilder::awaitCopies(int pending) {
  create<NVVM::CpAsyncWaitGroupOp>(pending);
}

static Type getQuadType(Type member) {
  return LLVM::LLVMStructType::getLiteral(member.getContext(),
                                          SmallVector<Type>(4, member));
}

SmallVector<Val> KernelBuilder::loadMatrices(Pointer row, bool transposed) {
  Val quad = wrap(create<NVVM::LdMatrixOp>(
      getQuadType(i32Type()), row.address.value, 4,
      transposed ? NVVM::MMALayout::col : NVVM::MMALayout::row,
      builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
      NVVM::LdStMatrixEltType::B16));
  return {quad[0], quad[1], quad[2], quad[3]};
}

/// The registers of a fragment, in the types that NVVM's ops take.
static SmallVector<Value> asFragment(Type element, ArrayRef<Val> registers) {
  return llvm::map_to_vector(registers, [&](Val word) -> Value {
    return element.isF16() ? word.bitcast(VectorType::get({2}, element)) : word;
  });
}

void KernelBuilder::multiplySparse(Type element, ArrayRef<Val> a,
                                   ArrayRef<Val> b, ArrayRef<Var> sums,
                                   Val metadata, int selector) {
  auto type = element.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  auto op = create<NVVM::MmaSpOp>(
      getQuadType(builder.getF32Type()), asFragment(element, a),
      asFragment(element, b),
      llvm::map_to_vector(sums, [](Var sum) { return sum.get().value; }),
      metadata.value, i32(selector).value, ArrayRef<int64_t>{16, 8, 32},
      std::nullopt, std::array{type, type});
  op.setOrderedMetadata(true);
  for (auto [position, sum] : llvm::enumerate(sums))
    sum.set(wrap(op)[static_cast<int>(position)]);
}
