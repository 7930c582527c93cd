// RUN: sparse-gpu-opt %s --split-input-file --verify-diagnostics

func.func @op() {
  // expected-error @+1 {{needs either 'times' or 'while'}}
  sparse_gpu.replay {
  ^bb0:
  }
  return
}

// -----

func.func @op(%n: index, %x: memref<index>) {
  // expected-error @+1 {{cannot repeat 'memref.store'}}
  sparse_gpu.replay times %n {
    // expected-note @+1 {{it is here}}
    memref.store %n, %x[] : memref<index>
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @op(%n: index, %a: !A, %x: !V) {
  // expected-error @+1 {{cannot repeat 'sparse_gpu.spsv'}}
  sparse_gpu.replay times %n {
    // expected-note @+1 {{it is here}}
    sparse_gpu.spsv %a, %x, %x triangle<lower> {checkPivots} : !A, !V, !V
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @op(%a: !A, %x: !V, %y: !V, %w: memref<?xf64>, %parts: memref<8xf64>) {
  // expected-error @+1 {{needs descriptors of 'f64' as its other vector is}}
  sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<?xf64>) into(%parts : memref<8xf64>) : !A, !V, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @op(%a: !A, %x: !V, %y: !V, %w: memref<5xf32>, %parts: memref<8xf64>) {
  // expected-error @+1 {{y has 4 elements, but the other vector has 5}}
  sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<5xf32>) into(%parts : memref<8xf64>) : !A, !V, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @op(%a: !A, %x: !V, %y: !V, %w: memref<4xf32>, %parts: memref<?xf64>) {
  // expected-error @+1 {{needs a static number of parts from 1 to 65536}}
  sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<4xf32>) into(%parts : memref<?xf64>) : !A, !V, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @op(%a: !A, %x: !V, %y: !V, %w: memref<4xf32, strided<[2]>>, %parts: memref<8xf64>) {
  // expected-error @+1 {{the other vector}}
  sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<4xf32, strided<[2]>>) into(%parts : memref<8xf64>) : !A, !V, !V
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<4xf32>
func.func @op(%a: !A, %x: !V, %y: !V, %w: memref<4xf32>, %parts: memref<8xf64>, %room: memref<?xi8>) {
  // expected-error @+1 {{takes no workspace}}
  sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<4xf32>) into(%parts : memref<8xf64>) workspace(%room : memref<?xi8>) : !A, !V, !V
  return
}
