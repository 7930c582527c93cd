//===- KernelBuilder.h - The vocabulary of a GPU kernel ---------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_KERNELBUILDER_H
#define SPARSE_GPU_CODEGEN_KERNELBUILDER_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "sparse-gpu/CodeGen/Emitter.h"

namespace mlir::sparse_gpu {

inline constexpr int warpSize = 32;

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
  Pointer pointerParameter(Type element);

  // Pure.
  Val threadIndex();
  Val blockIndex(gpu::Dimension dimension = gpu::Dimension::x);
  /// The start of the block's dynamic shared memory.
  Pointer shared(Type element);

  void barrier();

  /// Starts to copy `size` bytes to shared memory; those past `valid` are zero.
  void copyAsync(Pointer to, Pointer from, int size, Val valid);
  void commitCopies();
  /// Waits until at most `pending` groups of copies are unfinished.
  void awaitCopies(int pending);

  /// Four 8×8 matrices of 16-bit elements. Each lane points to one row.
  SmallVector<Val> loadMatrices(Pointer row, bool transposed);
  /// sums += A·B, by `mma.sp` m16n8k32 on f16 or bf16.
  void multiplySparse(Type element, ArrayRef<Val> a, ArrayRef<Val> b,
                      ArrayRef<Var> sums, Val metadata, int selector);

private:
  gpu::GPUModuleOp module;
  gpu::GPUFuncOp function;
};

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_KERNELBUILDER_H
