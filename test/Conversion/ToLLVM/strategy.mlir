// RUN: sparse-gpu-opt %s --convert-sparse-gpu-to-llvm > %t
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=IDS < %t

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>

// An SgpuVariant is a kernel's three addresses, and those of its family's id and its shape.
// CHECK-DAG: llvm.mlir.global private constant @[[FAMILY:[^(]*]]("spmv.rows\00")
// CHECK-DAG: llvm.mlir.global private constant @[[SHAPE:[^(]*]]() {{.*}} : !llvm.struct<(i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32)>
// CHECK-DAG: llvm.mlir.constant(512 : i32)
// CHECK-DAG: llvm.mlir.addressof @[[FAMILY]] :
// CHECK-DAG: llvm.mlir.addressof @[[SHAPE]] :
// CHECK-DAG: llvm.return {{.*}} : !llvm.struct<(ptr, ptr, ptr, ptr, ptr)>

// The two strategies differ only in a shape, and so in their ids.
// IDS: llvm.mlir.constant([[ID:-?[0-9][0-9][0-9]+]] : i64)
// IDS-NOT: [[ID]]
// IDS: llvm.mlir.constant({{-?[0-9][0-9][0-9]+}} : i64)
// IDS-NOT: [[ID]]
module attributes {gpu.container_module} {
  gpu.binary @m [#gpu.object<#nvvm.target, assembly = "text">]

  func.func @two_shapes(%a: !A, %x: !V, %y: !V) {
    sparse_gpu.spmv %a, %x, %y {sparse_gpu.variants = [[@m::@k, "spmv.rows", array<i32: 4, 1, 1, 4, 256, 1, 4, 0, 128, 0, 0>]]} : !A, !V, !V
    sparse_gpu.spmv %a, %x, %y {sparse_gpu.variants = [[@m::@k, "spmv.rows", array<i32: 4, 1, 1, 4, 256, 1, 4, 0, 512, 0, 0>]]} : !A, !V, !V
    return
  }
}
