// Nothing but the products and their copies is left in a loop.
// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline=device=host --mlir-disable-threading \
// RUN:   --mlir-print-ir-after=sparse-gpu-hoist -o /dev/null 2>&1 | FileCheck %s

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#two_four = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])}>
!S = tensor<?x?xf32, #csr>
!V = tensor<?xf32>
!W = tensor<32x32xf16, #two_four>
!H = tensor<32x32xf16>

// CHECK-LABEL: func.func @vectors
// CHECK-COUNT-2: sparse_gpu.create_dn_vec
// CHECK: scf.for
// CHECK-NEXT: sparse_gpu.spmv
// CHECK-NEXT: sparse_gpu.spmv
// CHECK-NEXT: {{^ *[}]$}}
// CHECK-NEXT: sparse_gpu.destroy_dn_vec
// CHECK-NEXT: sparse_gpu.destroy_dn_vec
// CHECK-NEXT: sparse_gpu.destroy_sp_mat
// CHECK-NEXT: return
func.func @vectors(%a: !S, %x: !V, %y: !V, %n: index) -> !V {
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c1 to %n step %c1 iter_args(%old = %y) -> !V {
    %once = linalg.matvec ins(%a, %x : !S, !V) outs(%old : !V) -> !V
    %twice = linalg.vecmat ins(%x, %a : !V, !S) outs(%once : !V) -> !V
    scf.yield %twice : !V
  }
  return %last : !V
}

// CHECK-LABEL: func.func @weights
// CHECK: sparse_gpu.compress_into
// CHECK-NOT: sparse_gpu.compress_into
// CHECK: sparse_gpu.pack {{%}}
// CHECK-NOT: sparse_gpu.pack {{%}}
// CHECK: scf.for
// CHECK-NEXT: sparse_gpu.packed_dot
// CHECK-NEXT: sparse_gpu.packed_dot
// CHECK-NEXT: {{^ *[}]$}}
func.func @weights(%w: !W, %x: !H, %y: !H, %n: index) -> !H {
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c1 to %n step %c1 iter_args(%old = %y) -> !H {
    %once = linalg.matmul ins(%w, %x : !W, !H) outs(%old : !H) -> !H
    %twice = linalg.matmul ins(%w, %x : !W, !H) outs(%once : !H) -> !H
    scf.yield %twice : !H
  }
  return %last : !H
}

// CHECK-LABEL: func.func @made_inside
// CHECK: sparse_gpu.transpose
// CHECK: sparse_gpu.compress_into
// CHECK: sparse_gpu.pack
// CHECK: scf.for
// CHECK-NOT: {{transpose|compress_into|sparse_gpu.pack }}
// CHECK: return
func.func @made_inside(%a: !S, %v: !V, %w: !H, %h: !H, %count: index) -> (!V, !H) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %count step %c1 iter_args(%x = %v, %y = %h) -> (!V, !H) {
    %size = tensor.dim %a, %c0 : !S
    %empty = tensor.empty(%size, %size) : !S
    %t = linalg.transpose ins(%a : !S) outs(%empty : !S) permutation = [1, 0]
    %nextX = linalg.matvec ins(%t, %x : !S, !V) outs(%v : !V) -> !V
    %weights = sparse_tensor.convert %w : !H to !W
    %nextY = func.call @layer(%weights, %y, %h) : (!W, !H, !H) -> !H
    scf.yield %nextX, %nextY : !V, !H
  }
  return %r#0, %r#1 : !V, !H
}

func.func private @layer(%w: !W, %x: !H, %start: !H) -> !H {
  %y = linalg.matmul ins(%w, %x : !W, !H) outs(%start : !H) -> !H
  return %y : !H
}
