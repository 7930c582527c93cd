//===- Hopper.h - The vocabulary that sm_90a adds ---------------*- C++ -*-===//

#pragma once

#include "Assembly.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::sparse_gpu {

inline constexpr int warpsPerGroup = 4, groupThreads = warpsPerGroup * warpSize;

/// A barrier is a pointer to an `mbarrier`. A rank is a block's place in its
/// cluster. Pointers are into this block's shared memory, unless named `from`.
class Hopper {
public:
  explicit Hopper(KernelBuilder &k) : k(k) {}

  /// True in one lane. Unlike a test of the lane's index, this lets ptxas keep
  /// the operands of copies in uniform registers.
  Val elect() {
    return k.wrap(k.create<NVVM::ElectSyncOp>(k.i1Type(), Value()));
  }
  /// Each warp of a group calls these.
  void raiseRegisters(int count) {
    k.create<NVVM::SetMaxRegisterOp>(count,
                                     NVVM::SetMaxRegisterAction::increase);
  }
  void lowerRegisters(int count) {
    k.create<NVVM::SetMaxRegisterOp>(count,
                                     NVVM::SetMaxRegisterAction::decrease);
  }
  /// Of the cluster's threads that have not exited. It orders no accesses.
  void clusterBarrier() {
    k.create<NVVM::ClusterArriveRelaxedOp>(UnitAttr());
    k.create<NVVM::ClusterWaitOp>(UnitAttr());
  }
  /// The same, but it orders them.
  void orderCluster() {
    k.create<NVVM::ClusterArriveOp>(UnitAttr());
    k.create<NVVM::ClusterWaitOp>(UnitAttr());
  }
  /// Of the four warps of one group, which is numbered below 15.
  void groupBarrier(Val group) {
    k.create<NVVM::BarrierOp>(Type(), group + 1, k.i32(groupThreads),
                              NVVM::BarrierReductionAttr(), Value());
  }

  /// Two groups, 0 and 1, take turns. They use the barriers of `groupBarrier`.
  void awaitTurn(Val group) {
    k.create<NVVM::BarrierOp>(Type(), group + 1,
                              k.i32(int64_t(2) * groupThreads),
                              NVVM::BarrierReductionAttr(), Value());
  }
  void giveTurn(Val group) {
    Assembly(k)
        .write("bar.arrive {1}, {2};", group + 1, size_t(2) * groupThreads)
        .emit();
  }

  /// Until this, the stream's previous kernel may still be running.
  void awaitPreviousKernel() {
    k.create<NVVM::GriddepcontrolOp>(NVVM::GridDepActionKind::wait);
  }
  void admitNextKernel() {
    k.create<NVVM::GriddepcontrolOp>(
        NVVM::GridDepActionKind::launch_dependents);
  }

  void initialize(Pointer barrier, Val arrivals) {
    k.create<NVVM::MBarrierInitOp>(barrier, arrivals, Value());
  }
  /// Lets the cluster use the barriers, after the next clusterBarrier.
  void publishBarriers() { k.create<NVVM::FenceMbarrierInitOp>(); }
  void arrive(Pointer barrier) {
    k.create<NVVM::MBarrierArriveOp>(k.i64Type(), barrier, Value());
  }
  void arrive(Pointer barrier, Val rank) {
    k.create<NVVM::MBarrierArriveOp>(Type(), inBlock(rank, barrier), Value());
  }
  /// Arrives, and makes the phase wait for that many bytes to be copied.
  void expect(Pointer barrier, Val bytes) {
    k.create<NVVM::MBarrierArriveExpectTxOp>(k.i64Type(), barrier, bytes,
                                             NVVM::MemScopeKind::CTA,
                                             /*relaxed=*/false, Value());
  }
  /// Waits for the phase of that parity to end.
  void await(Pointer barrier, Val parity, bool acrossBlocks = false) {
    auto spin = k.create<scf::WhileOp>(TypeRange(), ValueRange());
    OpBuilder::InsertionGuard guard(k.builder);
    k.builder.createBlock(&spin.getBefore());
    Value ended = k.create<NVVM::MBarrierTryWaitOp>(
        k.i1Type(), barrier, parity, Value(),
        acrossBlocks ? NVVM::MemScopeKind::CLUSTER : NVVM::MemScopeKind::CTA);
    k.create<scf::ConditionOp>(negate(k.wrap(ended)), ValueRange());
    k.builder.createBlock(&spin.getAfter());
    k.create<scf::YieldOp>();
  }

  /// For copies: if `condition`, their data is the first to leave the L2 cache.
  Val evictFirstIf(Val condition) {
    auto make = [&](StringRef priority) {
      return Assembly(k, k.i64Type())
          .write("createpolicy.fractional.L2::evict_{1}.b64 {0};", priority)
          .emit(/*hasEffects=*/false)[0];
    };
    Val first = make("first");
    return select(condition, first, make("normal"));
  }
  void prefetch(Pointer from, Val bytes, Val policy) {
    k.create<NVVM::CpAsyncBulkPrefetchOp>(from, bytes, policy);
  }
  void prefetchMap(Val map) {
    k.create<NVVM::PrefetchOp>(NVVM::PrefetchCacheLevelAttr(),
                               NVVM::CacheEvictionPriorityAttr(), map, Value(),
                               /*tensormap=*/true);
  }
  /// With `toPair`, these two deliver to both ranks 0 and 1.
  void copyBulk(Pointer to, Pointer from, Term bytes, Pointer barrier,
                Val policy, bool toPair) {
    k.create<NVVM::CpAsyncBulkGlobalToSharedClusterOp>(
        inCluster(to), from, barrier,
        bytes.value ? bytes.value : k.i32(bytes.number), pairMask(toPair),
        policy);
  }
  void copyBox(Pointer to, Val map, ArrayRef<Val> corner, Pointer barrier,
               bool toPair) {
    k.create<NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp>(
        inCluster(to), map, llvm::to_vector_of<Value>(corner), barrier,
        ValueRange(), pairMask(toPair), Value(), NVVM::TMALoadMode::TILE,
        /*isCTAOnly=*/false, NVVM::CTAGroupKindAttr(), Value());
  }
  /// Four f32 of another block.
  SmallVector<Val> loadFrom(Val rank, Pointer place) {
    return Assembly(k, SmallVector<Type>(4, place.element))
        .write("ld.shared::cluster.v4.f32 {0}, [{1}];", inBlock(rank, place))
        .emit();
  }
  /// Copies four words to another block.
  void send(Val rank, Pointer to, ArrayRef<Val> words, Pointer barrier) {
    Val target = inBlock(rank, to);
    Assembly(k)
        .write("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes."
               "v4.b32 [{1}], {2}, [{3}];",
               target, words, inBlock(rank, barrier))
        .emit();
  }

  /// A `wgmma` descriptor with these other fields. Adding n moves it by 16n
  /// bytes.
  Val describe(Pointer matrix, uint64_t fields) {
    // In a cluster, the higher bits of an address hold the block's rank.
    Val address = k.fold<LLVM::PtrToIntOp>(k.i32Type(), matrix);
    return ((address & 0x3FFFF) >> 4).widen() | fields;
  }
  /// Lets `wgmma` see what this thread has stored, after the next barrier.
  void publishStores() {
    Assembly(k).write("fence.proxy.async.shared::cta;").emit();
  }
  /// Keeps LLVM from moving arithmetic on these among the multiplications.
  SmallVector<Val> pin(ArrayRef<Val> values) {
    Assembly assembly(k, llvm::map_to_vector(values, std::mem_fn(&Val::type)));
    for (auto [position, value] : llvm::enumerate(values))
      assembly.tie(position, value);
    return assembly.emit();
  }
  void pin(ArrayRef<Var> variables) { Assembly(k, variables).emit(); }
  /// Runs the multiplications of `body`, and waits for them. None may stay in
  /// flight, since `wgmma` reads its metadata register while it runs, and ptxas
  /// does not keep that register for it.
  void multiplyAll(Emitter::Body body, Emitter::Body meanwhile = nullptr) {
    fence();
    body();
    commitGroup();
    if (meanwhile)
      meanwhile();
    awaitGroups(0);
  }
  /// With these, dense multiplications can stay in flight.
  void commitGroup() { k.create<NVVM::WgmmaGroupSyncAlignedOp>(); }
  void awaitGroups(int pending) {
    k.create<NVVM::WgmmaWaitGroupSyncOp>(pending);
  }
  /// Stands between those of different shapes that add to the same sums.
  void fence() { k.create<NVVM::WgmmaFenceAlignedOp>(); }
  /// sums = A·B, or += if it `adds`, for a depth of 32 bytes of f16 or bf16, or
  /// of f32 as tf32. A is the four registers of a fragment, or a descriptor.
  /// In 16 bits, a descriptor may be of a transpose.
  void multiplyDense(Type element, ArrayRef<Val> a, Val b, ArrayRef<Var> sums,
                     bool adds = true, bool transposesA = false,
                     bool transposesB = false) {
    // After the signs of A and B, 16 bits in shared memory say if they
    // transpose.
    std::string transposes;
    if (!element.isF32())
      transposes = std::string(a.size() > 1  ? ""
                               : transposesA ? ", 1"
                                             : ", 0") +
                   (transposesB ? ", 1" : ", 0");
    Assembly(k, sums, /*reads=*/adds)
        .write("wgmma.mma_async.sync.aligned.m64n{1}k{2}.f32.{3}.{3} "
               "{0}, {4}, {5}, {6}, 1, 1{7};",
               2 * sums.size(), 32 / getByteSize(element),
               element.isF32() ? "tf32" : Assembly::name(element), a, b, adds,
               transposes)
        .emit();
  }
  /// sums += A·B, by `wgmma.mma_async.sp`, for either kind of A. Sums in f16
  /// come in pairs, as i32.
  void multiplySparse(Type element, Type sum, ArrayRef<Val> a, Val b,
                      bool rowMajorB, ArrayRef<Var> sums, Val metadata,
                      int selector) {
    // Floats have the signs of A and B, and 16 bits in shared memory say if
    // they transpose.
    std::string options = element.isInteger() ? "" : ", 1, 1";
    if (getByteSize(element) == 2)
      options +=
          std::string(a.size() > 1 ? "" : ", 0") + (rowMajorB ? ", 1" : ", 0");
    Assembly(k, sums)
        .write("wgmma.mma_async.sp.sync.aligned.m64n{1}k{2}.{3}.{4}.{4} "
               "{0}, {5}, {6}, {7}, {8}, 1{9};",
               8 * sums.size() / getByteSize(sum), 64 / getByteSize(element),
               sum, element, a, b, metadata, selector, options)
        .emit();
  }

private:
  /// A block's own addresses are valid in the cluster's space as they are.
  Val inCluster(Pointer pointer) {
    Val address = k.fold<LLVM::PtrToIntOp>(k.i64Type(), pointer);
    return k.fold<LLVM::IntToPtrOp>(clusterPointer, address.value);
  }
  Val inBlock(Val rank, Pointer pointer) {
    return k.wrap(k.create<NVVM::MapaOp>(clusterPointer, pointer, rank));
  }
  Value pairMask(bool toPair) {
    return toPair ? k.constant(k.builder.getI16Type(), 0b11) : Val();
  }

  KernelBuilder &k;
  Type clusterPointer = k.builder.getType<LLVM::LLVMPointerType>(
      static_cast<unsigned>(NVVM::NVVMMemorySpace::SharedCluster));
};

} // namespace mlir::sparse_gpu
