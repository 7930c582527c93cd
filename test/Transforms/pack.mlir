// RUN: sparse-gpu-opt %s --sparse-gpu-pack --mlir-print-local-scope | FileCheck %s --implicit-check-not='sparse_gpu.pack %'

#left = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>
!H = memref<?x?xf16>
!M = memref<?x?xi16>

// CHECK-LABEL: @shared_until_written
// CHECK-NEXT: %[[W:.*]] = sparse_gpu.pack %arg0, %arg1
// CHECK-NEXT: sparse_gpu.packed_dot %[[W]], %arg2, %arg3
// CHECK-NEXT: sparse_gpu.packed_dot %[[W]], %arg3, %arg2
// CHECK-NEXT: sparse_gpu.destroy_packed %[[W]]
// CHECK-NEXT: sparse_gpu.prune_into
// CHECK-NEXT: %[[NEW:.*]] = sparse_gpu.pack %arg0, %arg1
// CHECK-NEXT: sparse_gpu.packed_dot %[[NEW]]
// CHECK-NEXT: sparse_gpu.destroy_packed %[[NEW]]
func.func @shared_until_written(%v: !H, %m: !M, %x: !H, %y: !H) {
  sparse_gpu.dot_into %v, %x, %m, %y contracting_dims = [1] x [0] {sparsity = #left} : !H, !H, !M, !H
  sparse_gpu.dot_into %v, %y, %m, %x contracting_dims = [1] x [0] {sparsity = #left} : !H, !H, !M, !H
  sparse_gpu.prune_into %v, %v {dimension = 1} : !H, !H
  sparse_gpu.dot_into %v, %x, %m, %y contracting_dims = [1] x [0] {sparsity = #left} : !H, !H, !M, !H
  return
}

// The outer loop writes through a view. The inner two take one.
// CHECK-LABEL: @hoisted
// CHECK: scf.for
// CHECK: %[[W:.*]] = sparse_gpu.pack %
// CHECK-COUNT-2: scf.for
// CHECK-NEXT: sparse_gpu.packed_dot %[[W]]
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: sparse_gpu.destroy_packed %[[W]]
func.func @hoisted(%v: memref<8x8xf16>, %m: !M, %x: !H, %y: !H, %n: index) {
  scf.for %i = %n to %n step %n {
    scf.for %j = %n to %n step %n {
      scf.for %k = %n to %n step %n {
        %view = memref.cast %v : memref<8x8xf16> to !H
        sparse_gpu.dot_into %view, %x, %m, %y contracting_dims = [1] x [0] {sparsity = #left} : !H, !H, !M, !H
      }
    }
    %flat = memref.collapse_shape %v [[0, 1]] : memref<8x8xf16> into memref<64xf16>
    sparse_gpu.prune_into %flat, %flat {dimension = 0} : memref<64xf16>, memref<64xf16>
  }
  return
}

// CHECK-LABEL: @other_weights_each_time
// CHECK: scf.for
// CHECK-NEXT: sparse_gpu.pack %
func.func @other_weights_each_time(%v: !H, %m: !M, %x: !H, %y: !H, %n: index) {
  scf.for %i = %n to %n step %n iter_args(%w = %v) -> !H {
    sparse_gpu.dot_into %w, %x, %m, %y contracting_dims = [1] x [0] {sparsity = #left} : !H, !H, !M, !H
    scf.yield %y : !H
  }
  return
}

// The result is batch, N, M.
// CHECK-LABEL: @rearranged
// CHECK: memref.transpose %arg1 (d0, d1, d2, d3) -> (d2, d1, d3, d0)
// CHECK: sparse_gpu.pack {{.*}} -> !sparse_gpu.packed<2x7x3x8xi8, batch = 1, contracting = 2>
// CHECK: memref.transpose %arg0 (d0, d1, d2, d3) -> (d0, d3, d2, d1)
// CHECK: memref.transpose %arg3 (d0, d1, d2) -> (d0, d2, d1)
// CHECK: sparse_gpu.packed_dot {{.*}} maps [affine_map<(d0, d1, d2) -> (d1)>]
func.func @rearranged(%x: memref<2x5x8x3xi8>, %v: memref<4x7x2x3xi8>, %m: memref<1x7x2x3xi16>,
                      %y: memref<2x5x7xi32>, %bias: memref<7xi32>) {
  sparse_gpu.dot_into %x, %v, %m, %y batching_dims = [0] x [2] contracting_dims = [2, 3] x [0, 3]
      {sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 1, dimension = 0, n = 2, m = 4>}
      : memref<2x5x8x3xi8>, memref<4x7x2x3xi8>, memref<1x7x2x3xi16>, memref<2x5x7xi32>
      epilogue ins(%bias : memref<7xi32>) maps [affine_map<(b, n, m) -> (m)>] {
  ^bb0(%sum: i32, %shift: i32):
    %0 = arith.addi %sum, %shift : i32
    sparse_gpu.yield %0 : i32
  }
  return
}

// CHECK-LABEL: @written_by_linalg
// CHECK: scf.for
// CHECK-NEXT: linalg.copy
// CHECK-NEXT: sparse_gpu.pack %
func.func @written_by_linalg(%v: !H, %m: !M, %x: !H, %y: !H, %n: index) {
  scf.for %i = %n to %n step %n {
    linalg.copy ins(%y : !H) outs(%v : !H)
    sparse_gpu.dot_into %v, %x, %m, %y contracting_dims = [1] x [0] {sparsity = #left} : !H, !H, !M, !H
  }
  return
}
