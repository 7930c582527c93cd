// RUN: %{diagnose} %s

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!D = !sparse_gpu.dn_mat<8x8xf32>
func.func @f(%a: !A, %b: !D, %c: !D) {
  // expected-error @+1 {{cannot take the or of 'f32' terms}}
  sparse_gpu.spmm %a, %b, %c {reduce = #sparse_gpu.reduce<or>} : !A, !D, !D
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!D = !sparse_gpu.dn_mat<8x8xf32>
func.func @f(%a: !A, %b: !D, %c: !D, %x: f32) {
  // expected-error @+1 {{takes no alpha or beta with the reduction min}}
  sparse_gpu.spmm %a, %b, %c alpha(%x) {reduce = #sparse_gpu.reduce<min>} : !A, !D, !D
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!D = !sparse_gpu.dn_mat<8x8xf32>
func.func @f(%a: !A, %b: !D, %c: !D) {
  // expected-error @+1 {{asks for cuSPARSE, which takes no region or reduction}}
  sparse_gpu.spmm %a, %b, %c {reduce = #sparse_gpu.reduce<max>, backend = #sparse_gpu.backend<library>} : !A, !D, !D
  return
}

// -----

!D = !sparse_gpu.dn_mat<8x8xf32>
func.func @f(%b: !D, %c: !D, %any: !sparse_gpu.any_sp_mat) {
  // expected-error @+1 {{needs the types of its operands}}
  sparse_gpu.spmm %any, %b, %c {reduce = #sparse_gpu.reduce<max>} : !sparse_gpu.any_sp_mat, !D, !D
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!D = !sparse_gpu.dn_mat<8x8xf32>
func.func @f(%a: !A, %b: !D, %c: !D) {
  // expected-error @+1 {{the multiply region must take ('f32', 'f32')}}
  sparse_gpu.spmm %a, %b, %c : !A, !D, !D multiply {
  ^bb0(%p: f32):
    sparse_gpu.yield %p : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!D = !sparse_gpu.dn_mat<8x8xf32>
func.func @f(%a: !A, %b: !D, %c: !D) {
  // expected-error @+1 {{the epilogue must take ('f32', 'f32')}}
  sparse_gpu.sddmm %b, %c, %a : !D, !D, !A epilogue {
  ^bb0(%p: f32):
    sparse_gpu.yield %p : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!T = tensor<8x4xf32>
func.func @f(%a: !A, %t: !T, %v: tensor<8xf32>) {
  // expected-error @+1 {{the result cannot have rank 1}}
  %r = sparse_gpu.matmul %a, %t, %v : !A, !T, tensor<8xf32>
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
func.func @f(%a: !A, %v: tensor<8xf32>) {
  // expected-error @+1 {{cannot transpose a vector}}
  %r = sparse_gpu.matmul %a, %v<transpose>, %v : !A, tensor<8xf32>, tensor<8xf32>
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!T = tensor<8x4xf32>
// expected-note @+1 {{is defined here}}
func.func @f(%a: !A, %t: !T) {
  // expected-error @+1 {{A has 8 rows but C transposed has 4 rows}}
  %r = sparse_gpu.matmul %a, %t, %t<transpose> : !A, !T, !T
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!T = tensor<8x4xf32>
// expected-note @+1 {{is defined here}}
func.func @f(%a: !A, %t: !T) {
  // expected-error @+1 {{A has 4 columns but B has 8 rows}}
  %r = sparse_gpu.sampled_matmul %t, %t, %a : !T, !T, !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!T = tensor<8x4xf32>
func.func @f(%t: !T) {
  // expected-error @+1 {{the operand has 4 columns but the result has 8}}
  %r = sparse_gpu.from_tensor %t : !T -> !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{the result cannot have 'i1' elements}}
  %r = sparse_gpu.to_tensor %a : !A -> tensor<8x8xi1>
  return
}
