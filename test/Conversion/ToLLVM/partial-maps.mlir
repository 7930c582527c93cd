// RUN: sparse-gpu-opt %s --sparse-gpu-partial-pipeline=device=host | FileCheck %s --implicit-check-not=sparse_gpu.map_entries

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>

// CHECK-LABEL: func.func @negate
// CHECK: llvm.call @sgpuSpMatEmptyLike
// CHECK: linalg.generic
// CHECK: arith.negf
func.func @negate(%a: !A) -> !A {
  %r = "sparse_gpu.map_entries"(%a) ({
  ^bb0(%row: index, %column: index, %x: f32):
    %y = arith.negf %x : f32
    "sparse_gpu.yield_entry"(%y) : (f32) -> ()
  }) : (!A) -> !A
  return %r : !A
}
