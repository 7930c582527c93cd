// RUN: sparse-gpu-opt %s --split-input-file --verify-diagnostics

!A = !sparse_gpu.sp_mat<3x4xf64, csr, i32>
func.func @op(%a: !A) {
  // expected-error @+1 {{A is 3 by 4, but must be square}}
  %f = sparse_gpu.ilu0 %a : !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf16, csr, i32>
func.func @op(%a: !A) {
  // expected-error @+1 {{cannot solve in f16; it takes f32, f64 and their complex forms}}
  %f = sparse_gpu.ic0 %a : !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<3x4xf32, csr, i32>
func.func @op(%a: !A, %order: memref<?xi32>) {
  // expected-error @+1 {{A is 3 by 4, but must be square}}
  sparse_gpu.multicolor %a, %order : !A, memref<?xi32>
  return
}

// -----

!A = !sparse_gpu.sp_mat<3x3xf32, csr, i32>
func.func @op(%a: !A, %order: memref<4xi32>) {
  // expected-error @+1 {{A has 3 rows but the order has 4}}
  sparse_gpu.multicolor %a, %order : !A, memref<4xi32>
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
func.func @op(%a: !A, %order: memref<?xi64, strided<[2]>>) {
  // expected-error @+1 {{the order must be contiguous, but the stride is 2}}
  sparse_gpu.multicolor %a, %order : !A, memref<?xi64, strided<[2]>>
  return
}
