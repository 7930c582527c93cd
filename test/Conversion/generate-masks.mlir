// RUN: sparse-gpu-opt %s --sparse-gpu-generate | FileCheck %s --check-prefixes=CHECK,AMPERE --implicit-check-not=wgmma
// RUN: sparse-gpu-opt %s --sparse-gpu-generate=chip=sm_90a | FileCheck %s --check-prefixes=CHECK,HOPPER
// RUN: sparse-gpu-opt %s --sparse-gpu-generate=device=host | FileCheck %s --check-prefix=HOST --implicit-check-not=gpu.module

!X = memref<?x4x?x64xbf16>
!Wide = memref<?x4x?x256xf16>
!Single = memref<?x4x?x64xf32>
!L = memref<?x4x?xf32>

// The score moves into the code.
// CHECK-LABEL: func.func @forward
// CHECK: sparse_gpu.masked_attention
// HOPPER-SAME: "masks.wgmma"
// CHECK-SAME: "masks.mma"
// CHECK-SAME: @masked_forward_rows_
// CHECK-SAME: @masked_forward_rows_strided_
// CHECK-NEXT: return
// HOST-LABEL: func.func @forward
// HOST: sparse_gpu.masked_attention {{.*}}sparse_gpu.variants = @
func.func @forward(%x: !X, %y: !X, %sums: !L, %reach: index) {
  sparse_gpu.masked_attention %x, %x, %x, %y, %sums before(%reach) : !X, !X, !X, !X, !L score {
  ^bb0(%sum: f32, %bias: f32, %i: index, %j: index, %head: index, %lag: index):
    %capped = math.tanh %sum : f32
    sparse_gpu.yield %capped : f32
  }
  return
}

// Wide heads take the gradients of K and V in turn.
// CHECK-LABEL: func.func @wide
// CHECK: sparse_gpu.masked_attention_grad
// CHECK-SAME: @masked_queries_mma_
// CHECK-SAME: @masked_keys_mma_
// CHECK-SAME: @masked_values_mma_
// CHECK-SAME: @masked_both_rows_
func.func @wide(%x: !Wide, %sums: !L, %q: !Wide, %k: !Wide, %v: !Wide) {
  sparse_gpu.masked_attention_grad %x, %x, %x, %x, %sums, %x, %q, %k, %v
      : !Wide, !Wide, !Wide, !Wide, !L, !Wide, !Wide, !Wide, !Wide
  return
}

// CHECK-LABEL: func.func @single
// CHECK-NOT: mma
// CHECK: "masks.rows"
func.func @single(%x: !Single, %y: !Single, %sums: !L) {
  sparse_gpu.masked_attention %x, %x, %x, %y, %sums : !Single, !Single, !Single, !Single, !L
  return
}

// A pattern's plan may run the same kernels.
// CHECK-LABEL: func.func @pattern
// CHECK: sparse_gpu.attention
// CHECK-SAME: "attention.rows"
// HOPPER-SAME: "masks.wgmma"
// CHECK-SAME: "masks.mma"
// CHECK-SAME: "masks.rows"
!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!D = !sparse_gpu.dn_mat<?x64xbf16>
func.func @pattern(%a: !A, %x: !D, %y: !D) {
  sparse_gpu.attention %a, %x, %x, %x, %y : !A, !D, !D, !D, !D
  return
}

// AMPERE: mma.sync
// HOPPER: wgmma.mma_async
