// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>

// CHECK-LABEL: @loops
// CHECK-NEXT: sparse_gpu.replay times %arg5 {
// CHECK-NEXT: sparse_gpu.spmv_dot %arg0<transpose>, %arg1, %arg2 dot(%arg3 : memref<?xf32>) into(%arg4 : memref<8xf64>) {accumulate}
// CHECK: sparse_gpu.replay while %arg6 : memref<i32> {
// CHECK-NEXT: gpu.memset
func.func @loops(%a: !A, %x: !V, %y: !V, %w: memref<?xf32>, %parts: memref<8xf64>, %n: index,
                 %test: memref<i32>, %zero: i32) {
  sparse_gpu.replay times %n {
    sparse_gpu.spmv_dot %a<transpose>, %x, %y dot(%w : memref<?xf32>) into(%parts : memref<8xf64>)
        {accumulate} : !A, !V, !V
  }
  sparse_gpu.replay while %test : memref<i32> {
    gpu.memset %test, %zero : memref<i32>, i32
  }
  return
}
