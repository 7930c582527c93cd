//===- KernelBuilder.cpp - The vocabulary of a GPU kernel -----------------===//

#include "sparse-gpu/CodeGen/KernelBuilder.h"

#include "Assembly.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr StringLiteral sharedName = "shared_memory";
static constexpr unsigned sharedSpace = 3;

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
  if (tensorMaps.empty())
    return module;

  // The lowering of a `gpu.func` drops `llvm.byval`, so a kernel with tensor
  // maps becomes an `llvm.func` at once.
  function.front().getTerminator()->erase();
  create<LLVM::ReturnOp>(ValueRange());
  builder.setInsertionPoint(function);
  auto kernel = create<LLVM::LLVMFuncOp>(
      function.getName(),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  function.getArgumentTypes()));
  kernel.getBody().takeBody(function.getBody());
  using Names = NVVM::NVVMDialect;
  kernel->setAttr(Names::getKernelFuncAttrName(), builder.getUnitAttr());
  kernel->setAttr(Names::getMaxntidAttrName(),
                  function.getKnownBlockSizeAttr());
  kernel->setAttr(Names::getMinctasmAttrName(),
                  function->getAttr(Names::getMinctasmAttrName()));
  Type bytes = LLVM::LLVMArrayType::get(builder.getI8Type(), 128);
  for (unsigned position : tensorMaps) {
    kernel.setArgAttr(position, LLVM::LLVMDialect::getByValAttrName(),
                      TypeAttr::get(bytes));
    kernel.setArgAttr(position, LLVM::LLVMDialect::getAlignAttrName(),
                      builder.getI64IntegerAttr(64));
    kernel.setArgAttr(position, Names::getGridConstantAttrName(),
                      builder.getUnitAttr());
  }
  function.erase();
  return module;
}

Val KernelBuilder::parameter(Type type) {
  return wrap(function.front().addArgument(type, loc));
}

SmallVector<Val> KernelBuilder::wordParameters(size_t count) {
  SmallVector<Val> words;
  while (words.size() < count)
    words.push_back(parameter(i64Type()));
  return words;
}

Pointer KernelBuilder::pointerParameter() {
  return {parameter(builder.getType<LLVM::LLVMPointerType>(globalSpace)),
          builder.getI8Type()};
}

Val KernelBuilder::tensorMapParameter() {
  tensorMaps.push_back(function.front().getNumArguments());
  return parameter(builder.getType<LLVM::LLVMPointerType>());
}

Val KernelBuilder::threadIndex() {
  return fold<gpu::ThreadIdOp>(gpu::Dimension::x).to(i32Type());
}

Val KernelBuilder::blockIndex(gpu::Dimension dimension) {
  return fold<gpu::BlockIdOp>(dimension).to(i32Type());
}

Val KernelBuilder::numBlocks() {
  return fold<gpu::GridDimOp>(gpu::Dimension::x).to(i32Type());
}

Pointer KernelBuilder::shared(Type element, int alignment) {
  auto global = module.lookupSymbol<LLVM::GlobalOp>(sharedName);
  if (!global) {
    OpBuilder top(function);
    global = LLVM::GlobalOp::create(
        top, loc, LLVM::LLVMArrayType::get(top.getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, sharedName, Attribute(),
        alignment, sharedSpace);
  }
  return {wrap(create<LLVM::AddressOfOp>(global)), element};
}

Val KernelBuilder::groupMask(int lanes) {
  return i32((int64_t(1) << lanes) - 1) << (threadIndex() & (warpSize - lanes));
}

Val KernelBuilder::permute(Val low, Val high, int selector) {
  return fold<NVVM::PermuteOp>(i32Type(), low, high, i32(selector),
                               NVVM::PermuteMode::DEFAULT);
}

void KernelBuilder::awaitPreviousKernel() {
  for (auto action : {NVVM::GridDepActionKind::wait,
                      NVVM::GridDepActionKind::launch_dependents})
    create<NVVM::GriddepcontrolOp>(action);
  hasAwaited = true;
}

void KernelBuilder::barrier() { create<gpu::BarrierOp>(); }

Val KernelBuilder::barrierAny(Val condition) {
  auto any =
      builder.getAttr<NVVM::BarrierReductionAttr>(NVVM::BarrierReduction::OR);
  auto op = create<NVVM::BarrierOp>(i32Type(), Value(), Value(), any,
                                    condition.to(i32Type()));
  return notEqual(wrap(op.getRes()), 0);
}

void KernelBuilder::syncWarp() { create<NVVM::SyncWarpOp>(i32(-1)); }

static Val shuffleWords(KernelBuilder &k, NVVM::ShflKind kind, Val value,
                        Val offset, int lanes) {
  if (int count = static_cast<int>(getByteSize(value.type())) / 4; count > 1) {
    Val words = value.bitcast(VectorType::get({count}, k.i32Type()));
    SmallVector<Val> moved;
    for (int i = 0; i < count; ++i)
      moved.push_back(shuffleWords(k, kind, words[i], offset, lanes));
    return k.makeVector(moved).bitcast(value.type());
  }
  // PTX packs the mask of a run's lanes above the highest lane.
  Val bounds = k.i32((warpSize - lanes) << 8 | (warpSize - 1));
  return k.wrap(k.create<NVVM::ShflOp>(value.type(), k.i32(-1), value, offset,
                                       bounds, kind, UnitAttr()));
}

Val KernelBuilder::shuffle(Val value, Val source, int lanes) {
  return shuffleWords(*this, NVVM::ShflKind::idx, value, source, lanes);
}

Val KernelBuilder::shuffleXor(Val value, int distance) {
  return shuffleWords(*this, NVVM::ShflKind::bfly, value, i32(distance),
                      warpSize);
}

Val KernelBuilder::warpMaximum(Val value) {
  return wrap(
      create<NVVM::ReduxOp>(i32Type(), value, NVVM::ReduxKind::MAX, i32(-1)));
}

Val KernelBuilder::ballot(Val condition) {
  return wrap(create<NVVM::VoteSyncOp>(i32Type(), i32(-1), condition,
                                       NVVM::VoteSyncKind::ballot));
}

std::pair<Val, Val> KernelBuilder::countInLanes(Val condition, Val mask) {
  Val votes = ballot(condition);
  Val below = mask & ((1 << (threadIndex() % warpSize)) - 1);
  return {countBits(votes & below), countBits(votes & mask)};
}

void KernelBuilder::copyAsync(Pointer to, Pointer from, int size, Val valid) {
  // Only whole 16-byte copies can pass the L1 cache by.
  create<NVVM::CpAsyncOp>(to, from, size,
                          size == 16 ? NVVM::LoadCacheModifierKind::CG
                                     : NVVM::LoadCacheModifierKind::CA,
                          valid);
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
      getQuadType(i32Type()), row, 4,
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

void KernelBuilder::multiplyDense(Type element, ArrayRef<Val> a,
                                  ArrayRef<Val> b, ArrayRef<Var> sums) {
  if (element.isF32()) {
    Assembly(*this, sums)
        .write("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
               "{0}, {1}, {2}, {0};",
               a, b)
        .emit();
    return;
  }
  auto type = element.isF16() ? NVVM::MMATypes::f16 : NVVM::MMATypes::bf16;
  Val quad = wrap(create<NVVM::MmaOp>(
      getQuadType(builder.getF32Type()), asFragment(element, a),
      asFragment(element, b), llvm::to_vector_of<Value>(read(sums)),
      ArrayRef<int64_t>{16, 8, 16}, std::nullopt, std::nullopt,
      std::array{type, type},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col}));
  for (auto [position, sum] : llvm::enumerate(sums))
    sum.set(quad[position]);
}

// MLIR's op for this has the wrong number of registers in fp8.
void KernelBuilder::multiplySparse(Type element, Type sum, ArrayRef<Val> a,
                                   ArrayRef<Val> b, ArrayRef<Var> sums,
                                   Val metadata, int selector) {
  Assembly(*this, sums)
      .write("mma.sp::ordered_metadata.sync.aligned.m16n8k{1}.row.col."
             "{2}.{3}.{3}.{2} {0}, {4}, {5}, {0}, {6}, {7};",
             16 * a.size() / getByteSize(element), sum, element, a, b, metadata,
             selector)
      .emit();
}
