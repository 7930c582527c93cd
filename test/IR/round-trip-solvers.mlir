// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

!A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
!V = !sparse_gpu.dn_vec<?xf64>

// CHECK-LABEL: @factors
// CHECK-NEXT: sparse_gpu.multicolor %arg0, %arg1 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>, memref<?xi64>
// CHECK-NEXT: sparse_gpu.ilu0 %arg0 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>
// CHECK-NEXT: sparse_gpu.ic0 %arg0 : !sparse_gpu.sp_mat<?x?xf64, csr, i32>
func.func @factors(%a: !A, %order: memref<?xi64>) -> (!A, !A) {
  sparse_gpu.multicolor %a, %order : !A, memref<?xi64>
  %lu = sparse_gpu.ilu0 %a : !A
  %l = sparse_gpu.ic0 %a : !A
  return %lu, %l : !A, !A
}

// CHECK-LABEL: @options
// CHECK-NEXT: sparse_gpu.spsv {{.*}} {checkPivots, deterministic, kernel = "levels"}
func.func @options(%a: !A, %x: !V) {
  sparse_gpu.spsv %a, %x, %x triangle<lower> {checkPivots, deterministic, kernel = "levels"} : !A, !V, !V
  return
}
