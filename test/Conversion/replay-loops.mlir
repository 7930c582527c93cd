// RUN: sparse-gpu-opt %s --sparse-gpu-bufferize --canonicalize --sparse-gpu-place-buffers \
// RUN:   --sparse-gpu-fuse-vectors --convert-linalg-to-kernels --sparse-gpu-hoist \
// RUN:   --sparse-gpu-replay-loops=explain --verify-diagnostics | FileCheck %s

!M = memref<?xf32>
!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>

// CHECK-LABEL: @counted
// CHECK-NOT: gpu.alloc
// CHECK: sparse_gpu.replay times
// CHECK-NEXT: sparse_gpu.spmv {{.*$}}
// CHECK-NEXT: }
func.func @counted(%a: !A, %x: !V, %y: !V, %low: index, %high: index, %step: index) {
  // expected-remark @+1 {{'scf.for' stays on the GPU}}
  scf.for %i = %low to %high step %step {
    sparse_gpu.spmv %a, %x, %y {accumulate} : !A, !V, !V
  }
  return
}

// The launch that ends the total also starts it, and makes the test.
// CHECK-LABEL: @tested
// CHECK: sparse_gpu.replay while %[[TEST:.*]] : memref<i32> {
// CHECK-COUNT-2: gpu.launch blocks
// CHECK-NOT: gpu.launch blocks
// CHECK: arith.cmpf ogt
// CHECK: memref.store {{.*}}, %[[TEST]][]
// CHECK-NOT: gpu.launch blocks
// CHECK: gpu.memcpy
// CHECK-LABEL: @scaled
func.func @tested(%x: !M, %first: f32, %enough: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %copy = memref.alloca() : memref<f32>
  %total = memref.alloc() : memref<f32>
  // expected-remark @+1 {{'scf.while' stays on the GPU}}
  %last = scf.while (%norm = %first) : (f32) -> f32 {
    %far = arith.cmpf ogt, %norm, %enough : f32
    scf.condition(%far) %norm : f32
  } do {
  ^bb0(%old: f32):
    linalg.square ins(%x : !M) outs(%x : !M)
    linalg.fill ins(%zero : f32) outs(%total : memref<f32>)
    linalg.dot ins(%x, %x : !M, !M) outs(%total : memref<f32>)
    gpu.memcpy %copy, %total : memref<f32>, memref<f32>
    %new = memref.load %copy[] : memref<f32>
    scf.yield %new : f32
  }
  return %last : f32
}

func.func @scaled(%a: !A, %x: !V, %y: !V, %n: i32) {
  %one = arith.constant 1 : i32
  // expected-remark @+1 {{is run by the host, since 'sparse_gpu.spmv' needs a number that changes}}
  scf.for %i = %one to %n step %one : i32 {
    %alpha = arith.sitofp %i : i32 to f32
    sparse_gpu.spmv %a, %x, %y alpha(%alpha) : !A, !V, !V
  }
  return
}

func.func @swaps(%a: !A, %x: !V, %y: !V, %low: index, %high: index, %step: index) {
  // expected-remark @+1 {{is run by the host, since it carries a !sparse_gpu.dn_vec<?xf32>}}
  scf.for %i = %low to %high step %step iter_args(%from = %x, %to = %y) -> (!V, !V) {
    sparse_gpu.spmv %a, %from, %to : !A, !V, !V
    scf.yield %to, %from : !V, !V
  }
  return
}

func.func private @report()
func.func @calls(%a: !A, %x: !V, %y: !V, %low: index, %high: index, %step: index) {
  // expected-remark @+1 {{is run by the host, since it holds 'func.call'}}
  scf.for %i = %low to %high step %step {
    sparse_gpu.spmv %a, %x, %y : !A, !V, !V
    func.call @report() : () -> ()
  }
  return
}

func.func @counts_on_the_host(%a: !A, %x: !V, %y: !V, %n: i32) -> i32 {
  %one = arith.constant 1 : i32
  // expected-remark @+1 {{is run by the host, since the host would have to wait for its numbers}}
  %product = scf.for %i = %one to %n step %one iter_args(%old = %one) -> i32 : i32 {
    sparse_gpu.spmv %a, %x, %y : !A, !V, !V
    %new = arith.muli %old, %i : i32
    scf.yield %new : i32
  }
  return %product : i32
}
