// RUN: sparse-gpu-opt %s --convert-linalg-to-sparse-gpu=partial | FileCheck %s

// CHECK-LABEL: func.func @frees(%{{.*}}: !sparse_gpu.sp_mat
// CHECK: gpu.memcpy
// CHECK-NEXT: %[[X:.*]] = bufferization.to_tensor %{{[^ ]*}} :
// CHECK: sparse_gpu.matmul
// CHECK-NEXT: bufferization.dealloc_tensor %[[X]]
// CHECK-NEXT: return
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
!S = tensor<4x4xf32, #csr>
!V = tensor<4xf32>
!M = memref<4xf32>
func.func @frees(%a: !S, %from: !M, %to: !M, %y: !V) -> !V {
  gpu.memcpy %to, %from : !M, !M
  %x = bufferization.to_tensor %to : !M to !V
  %sum = linalg.matvec ins(%a, %x : !S, !V) outs(%y : !V) -> !V
  bufferization.dealloc_tensor %x : !V
  bufferization.dealloc_tensor %a : !S
  return %sum : !V
}
