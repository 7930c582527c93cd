// RUN: %{diagnose} %s

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<4x8xf32, csc, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{can change only the element type}}
  %c = sparse_gpu.map_entries %a : !A -> !B {
  ^bb0(%i: index, %j: index, %x: f32):
    sparse_gpu.yield_entry %x : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<4x8xf64, csr, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{gives 'f64' elements, but its body yields 'f32'}}
  %c = sparse_gpu.map_entries %a : !A -> !B {
  ^bb0(%i: index, %j: index, %x: f32):
    sparse_gpu.yield_entry %x : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<?x9xf32, csr, i32>
func.func @f(%a: !A, %b: !B) {
  // expected-error @+1 {{the source has 8 columns but another matrix has 9}}
  %c = sparse_gpu.map_entries %a with(%b : !B) : !A -> !A {
  ^bb0(%i: index, %j: index, %x: f32, %y: f32, %in_b: i1):
    sparse_gpu.yield_entry %x : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<4x8xf32, bsr<2x2>, i32>
func.func @f(%a: !A, %b: !B) {
  // expected-error @+1 {{takes csr, csc or coo}}
  %c = sparse_gpu.map_entries %a with(%b : !B) : !A -> !A {
  ^bb0(%i: index, %j: index, %x: f32, %y: f32, %in_b: i1):
    sparse_gpu.yield_entry %x : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<4x8xf32, csc, i32>
func.func @f(%a: !A, %b: !B) {
  // expected-error @+1 {{needs a body that takes ('index', 'index', 'f32', 'f32', 'i1')}}
  %c = sparse_gpu.map_entries %a with(%b : !B) : !A -> !A {
  ^bb0(%i: index, %j: index, %x: f32):
    sparse_gpu.yield_entry %x : f32
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{needs a body that ends in sparse_gpu.yield_entry}}
  %c = sparse_gpu.map_entries %a : !A -> !A {
  ^bb0(%i: index, %j: index, %x: f32):
    sparse_gpu.yield %x : f32
  }
  return
}

// -----

!B = !sparse_gpu.sp_mat<4x8xf32, bsr<2x2>, i32>
func.func @f(%b: !B) {
  // expected-error @+1 {{takes csr, csc or coo}}
  %c = sparse_gpu.normalize %b : !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<4x8xf32, csr, i64>
func.func @f(%a: !A) {
  // expected-error @+1 {{can change only the element type}}
  %c = sparse_gpu.empty_like %a : !A -> !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
func.func @f(%a: !A, %m: memref<?xi8, strided<[2]>>) {
  // expected-error @+1 {{the flags must be contiguous, but the stride is 2}}
  %c = sparse_gpu.filter %a by %m : !A, memref<?xi8, strided<[2]>>
  return
}

// -----

!B = !sparse_gpu.sp_mat<4x8xf32, csc, i32>
func.func @f(%b: !B, %m: memref<?xi32>) {
  // expected-error @+1 {{takes csr, not}}
  %c = sparse_gpu.gather_rows %b[%m] : !B, memref<?xi32> -> !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<?x9xf32, csr, i32>
func.func @f(%a: !A, %m: memref<?xi32>) {
  // expected-error @+1 {{can change only the number of rows}}
  %c = sparse_gpu.gather_rows %a[%m] : !A, memref<?xi32> -> !B
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
func.func @f(%a: !A, %m: memref<3xi32>) {
  // expected-error @+1 {{is given 3 rows but its result has 4}}
  %c = sparse_gpu.gather_rows %a[%m] : !A, memref<3xi32> -> !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @f(%a: !A, %y: !V) {
  // expected-error @+1 {{A transposed has 8 rows but y has 4}}
  sparse_gpu.sum_rows %a<transpose>, %y : !A, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf64>
func.func @f(%a: !A, %y: !V) {
  // expected-error @+1 {{A has f32 elements but y has f64}}
  sparse_gpu.sum_rows %a, %y : !A, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xi8, csr, i32>
!V = !sparse_gpu.dn_vec<4xi8>
func.func @f(%a: !A, %y: !V) {
  // expected-error @+1 {{cannot add up i8 elements}}
  sparse_gpu.sum_rows %a, %y : !A, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xi32, csr, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{the shares must be f16, bf16, f32 or f64, not i32}}
  %s = sparse_gpu.row_shares %a : !A -> !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, bsr<2x2>, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{takes csr, csc or coo, not}}
  %s = sparse_gpu.row_shares %a : !A -> !A
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, coo, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{takes csr or csc, not}}
  %w, %r = sparse_gpu.get_landmarks %a : !A -> memref<?xi32>
  return
}

// -----

!A = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
func.func @f(%a: !A) {
  // expected-error @+1 {{gives 'memref<?xi32>', not 'memref<?xi64>'}}
  %w, %r = sparse_gpu.get_landmarks %a : !A -> memref<?xi64>
  return
}
