//===- KernelBuilder.h - The vocabulary of a GPU kernel ---------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_KERNELBUILDER_H
#define SPARSE_GPU_CODEGEN_KERNELBUILDER_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "sparse-gpu/CodeGen/Emitter.h"

#include <numeric>

namespace mlir::sparse_gpu {

inline constexpr int warpSize = 32;
inline constexpr unsigned globalSpace = 1;

/// How an access to global memory uses the caches.
enum class Access : uint8_t {
  /// A load of what nothing writes during the kernel.
  ReadOnly,
  Plain,
  /// Of data that will not be needed again.
  Streaming,
  /// Past the L1 cache, for data that blocks exchange.
  Coherent,
};

/// How many of `count` elements one access moves: a power of two, of up to 16
/// bytes.
inline size_t getPieceSize(Type element, size_t count) {
  return std::gcd<size_t, size_t>(count, 16 / getByteSize(element));
}

/// Writes one `gpu.func`, in a `gpu.module` of its own, so that the driver
/// builds only the kernels that run.
class KernelBuilder : public Emitter {
public:
  /// The module starts out detached. The kernel is launched with `threads`
  /// threads a block, and leaves registers for `minBlocks` blocks at a time.
  KernelBuilder(Location loc, StringRef name, int threads, int minBlocks = 1);

  gpu::GPUModuleOp finish();

  /// Appends a parameter.
  Val parameter(Type type);
  /// Appends that many i64 parameters.
  SmallVector<Val> wordParameters(size_t count);
  /// Appends the address of some bytes in global memory.
  Pointer pointerParameter();
  /// Appends a CUtensorMap, which is passed by value, and gives its address.
  Val tensorMapParameter();

  // Pure.
  Val threadIndex();
  Val blockIndex(gpu::Dimension dimension = gpu::Dimension::x);
  Val numBlocks();
  /// The start of the block's dynamic shared memory. The first call aligns it.
  Pointer shared(Type element, int alignment = 128);

  /// The mask of the warp's lanes that are in this thread's run of `lanes`.
  Val groupMask(int lanes);
  /// Four of the eight bytes of two words, one for each nibble of `selector`.
  Val permute(Val low, Val high, int selector);

  /// Loads neighbouring elements in one access, which is aligned to its size;
  /// zeros unless `condition`. An i32 is an address in shared memory.
  SmallVector<Val> loadIf(Val condition, Pointer from, size_t count,
                          Access access = Access::ReadOnly);
  Val loadOneIf(Val condition, Pointer from, Access access = Access::ReadOnly) {
    return loadIf(condition, from, 1, access)[0];
  }
  void storeIf(Val condition, Pointer to, ArrayRef<Val> elements,
               Access access);
  /// Into the cache of that level.
  void prefetch(Pointer line, int level);
  /// Adds 1, or goes from `limit` to 0, and gives the count before. It orders
  /// this block's earlier and later accesses for the whole GPU.
  Val incrementIf(Val condition, Pointer counter, Val limit);
  /// sums[i] += a * b[i]
  void multiplyAddIf(Val condition, Val a, ArrayRef<Val> b, ArrayRef<Var> sums);

  /// From sm_90: until this, the stream's previous kernel may still be running,
  /// and from then on the next one may start. Later loads are never ReadOnly,
  /// since ptxas may move such a load up.
  void awaitPreviousKernel();

  void barrier();
  /// A barrier that tells whether `condition` holds in any thread of the block.
  Val barrierAny(Val condition);

  // The whole warp takes part in these.
  void syncWarp();
  /// The value of lane `source` in this thread's run of `lanes`.
  Val shuffle(Val value, Val source, int lanes);
  /// Shows ptxas that all lanes have this value, so it may use a uniform
  /// register.
  Val uniform(Val value) { return shuffle(value, i32(0), warpSize); }
  Val shuffleXor(Val value, int distance);
  Val warpMaximum(Val value);
  Val ballot(Val condition);
  /// In how many lanes of `mask` the condition holds: below this one, and in
  /// all.
  std::pair<Val, Val> countInLanes(Val condition, Val mask);

  /// Starts to copy `size` bytes to shared memory; those past `valid` are zero.
  void copyAsync(Pointer to, Pointer from, int size, Val valid);
  void commitCopies();
  /// Waits until at most `pending` groups of copies are unfinished.
  void awaitCopies(int pending);

  /// Four 8×8 matrices of 16-bit elements. Each lane points to one row.
  SmallVector<Val> loadMatrices(Pointer row, bool transposed);
  /// sums += A·B, by `mma` m16n8, for a depth of 32 bytes of f16 or bf16, or of
  /// f32 as tf32.
  void multiplyDense(Type element, ArrayRef<Val> a, ArrayRef<Val> b,
                     ArrayRef<Var> sums);
  /// sums += A·B, by `mma.sp` m16n8. Each register of `a` adds 16 bytes to K.
  /// Sums in f16 come in pairs, as i32.
  void multiplySparse(Type element, Type sum, ArrayRef<Val> a, ArrayRef<Val> b,
                      ArrayRef<Var> sums, Val metadata, int selector);

protected:
  bool hasAwaited = false;

private:
  gpu::GPUModuleOp module;
  gpu::GPUFuncOp function;
  SmallVector<unsigned> tensorMaps;
};

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_KERNELBUILDER_H
