// RUN: sparse-gpu-opt %s --sparse-gpu-select --sparse-gpu-generate | FileCheck %s
// RUN: sparse-gpu-opt %s --sparse-gpu-select=backend=library --sparse-gpu-generate | FileCheck %s --check-prefix=LIBRARY

!A = !sparse_gpu.sp_mat<?x?xcomplex<f32>, csr, i32>
!V = !sparse_gpu.dn_vec<?xcomplex<f32>>
!D = !sparse_gpu.dn_mat<?x64xcomplex<f32>>

// CHECK-LABEL: func.func @solves
// CHECK: sparse_gpu.spsv {{.*}}@solve_levels_t{{[0-9]+}}n1_cf32, "solve.levels"
// CHECK: sparse_gpu.spsm {{.*}}@solve_levels_t256n4_cf32, "solve.levels"
// CHECK: ld.relaxed.gpu.global
// LIBRARY-NOT: gpu.module
// LIBRARY: sparse_gpu.spsm {{.*}}library
// LIBRARY-NOT: gpu.module
func.func @solves(%a: !A, %x: !V, %xs: !D) {
  sparse_gpu.spsv %a, %x, %x triangle<lower> : !A, !V, !V
  sparse_gpu.spsm %a, %xs, %xs triangle<upper> : !A, !D, !D
  return
}
