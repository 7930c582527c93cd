// A descriptor borrows its memref, which must not be freed while the descriptor lives.
// RUN: sparse-gpu-opt %s --sparse-gpu-bufferize --canonicalize --buffer-deallocation-simplification \
// RUN:   --canonicalize | FileCheck %s

!V = !sparse_gpu.dn_vec<4xf32>

// CHECK-LABEL: @returned_descriptor
// CHECK-NOT: dealloc{{ }}
// CHECK: return
func.func @returned_descriptor(%x: f32) -> !V {
  %t = tensor.splat %x : tensor<4xf32>
  %m = bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>
  %v = sparse_gpu.create_dn_vec %m : memref<4xf32> -> !V
  return %v : !V
}

// CHECK-LABEL: @used_in_a_later_block
// CHECK-NOT: dealloc{{ }}
// CHECK: sparse_gpu.spmv
func.func @used_in_a_later_block(%a: !sparse_gpu.sp_mat<4x4xf32, csr, i32>, %y: !V, %x: f32, %run: i1) {
  %t = tensor.splat %x : tensor<4xf32>
  %m = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
  %v = sparse_gpu.create_dn_vec %m : memref<4xf32> -> !V
  cf.cond_br %run, ^multiply, ^stop
^multiply:
  sparse_gpu.spmv %a, %v, %y : !sparse_gpu.sp_mat<4x4xf32, csr, i32>, !V, !V
  return
^stop:
  return
}
