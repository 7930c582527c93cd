// RUN: sparse-gpu-opt %s --sparse-gpu-generate | sparse-gpu-opt --sparse-gpu-generate | FileCheck %s
// RUN: sparse-gpu-opt %s --sparse-gpu-generate=chip=sm_90a | FileCheck %s --check-prefix=HOPPER
// RUN: sparse-gpu-opt %s --sparse-gpu-generate=device=host \
// RUN:   | FileCheck %s --check-prefix=HOST --implicit-check-not=gpu.func --implicit-check-not='epilogue ins'

!W = !sparse_gpu.packed<?x?xbf16>

// CHECK: gpu.container_module
// CHECK-LABEL: @plain
// CHECK: sparse_gpu.packed_dot {{.*}}sparse_gpu.variants
// CHECK-NEXT: sparse_gpu.packed_dot {{.*}}{backend = #sparse_gpu.backend<library>} :
func.func @plain(%w: !W, %b: memref<16x3xbf16>, %c: memref<5x3xbf16>) {
  sparse_gpu.packed_dot %w, %b, %c : !W, memref<16x3xbf16>, memref<5x3xbf16>
  sparse_gpu.packed_dot %w, %b, %c {backend = #sparse_gpu.backend<library>} : !W, memref<16x3xbf16>, memref<5x3xbf16>
  return
}

// The words are two sizes, an address and a stride.
// CHECK-LABEL: @fused
// CHECK: sparse_gpu.require {{.*}}dimension 0 of epilogue input 0
// CHECK: sparse_gpu.packed_dot async {{.*}} : i64, i64, i64, i64) maps [] generated
// HOST-LABEL: @fused
// HOST: sparse_gpu.require {{.*}}dimension 0 of epilogue input 0
// HOST: %[[SUMS:.*]] = sparse_gpu.alloc_scratch
// HOST: sparse_gpu.packed_dot %arg1, %arg2, %[[SUMS]]
// HOST-COUNT-2: scf.for
// HOST: sparse_gpu.free_scratch %[[SUMS]]
// HOST: gpu.wait async [%arg0]
func.func @fused(%t: !gpu.async.token, %w: !W, %b: memref<?x?xbf16>, %c: memref<?x?xf32>, %bias: memref<?xf32>) {
  %done = sparse_gpu.packed_dot async [%t] %w, %b, %c : !W, memref<?x?xbf16>, memref<?x?xf32>
      epilogue ins(%bias : memref<?xf32>) maps [affine_map<(i, j) -> (i)>] {
  ^bb0(%sum: f32, %shift: f32):
    %0 = arith.addf %sum, %shift : f32
    sparse_gpu.yield %0 : f32
  }
  return
}

// CHECK: gpu.func
// CHECK: mma.sp::ordered_metadata

// HOPPER: llvm.func @dot_wgmma_64x8{{.*}}nvvm.grid_constant
// HOPPER: nvvm.cp.async.bulk.tensor
// HOPPER: wgmma.mma_async.sp.sync.aligned.m64n8k32.f32.bf16.bf16
