// RUN: sparse-gpu-opt %s --sparse-gpu-select | FileCheck %s -DCHOICE=auto
// RUN: sparse-gpu-opt %s --sparse-gpu-select='backend=library' | FileCheck %s -DCHOICE=library
// RUN: sparse-gpu-opt %s --sparse-gpu-select='explain' --verify-diagnostics
// RUN: not sparse-gpu-opt %s --sparse-gpu-select='backend=generated' 2>&1 | FileCheck %s --check-prefix=GENERATED
// RUN: sparse-gpu-opt %s --sparse-gpu-select='device=host backend=generated explain' 2>&1 | FileCheck %s --check-prefix=HOST

// HOST-COUNT-4: remark: 'sparse_gpu.{{[a-z]+}}' runs as loops on the host

!A = !sparse_gpu.sp_mat<?x?xcomplex<f32>, csr, i32>
!D = !sparse_gpu.dn_mat<?x?xcomplex<f32>>

func.func @choices(%a: !A, %b: !D, %c: !D) {
  // CHECK: sparse_gpu.spmm {{.*}} {alg = #sparse_gpu.spmm_alg<csr_alg2>, backend = #sparse_gpu.backend<library>}
  // expected-remark @+1 {{runs on cuSPARSE, since it names an algorithm}}
  sparse_gpu.spmm %a, %b, %c {alg = #sparse_gpu.spmm_alg<csr_alg2>} : !A, !D, !D
  // expected-remark @+1 {{runs on cuSPARSE, as asked}}
  sparse_gpu.spmm %a, %b, %c {backend = #sparse_gpu.backend<library>} : !A, !D, !D
  // CHECK: sparse_gpu.sddmm {{.*}} {backend = #sparse_gpu.backend<[[CHOICE]]>}
  // GENERATED-NOT: error:
  // expected-remark @+1 {{runs on cuSPARSE or a generated kernel}}
  sparse_gpu.sddmm %b, %c, %a : !D, !D, !A
  // GENERATED: select.mlir:[[@LINE+2]]:8: error: 'sparse_gpu.spgemm' op has no generated kernel
  // expected-remark @+1 {{runs on cuSPARSE, the only back end that has it}}
  %s = sparse_gpu.spgemm %a, %a : !A, !A -> !A
  return
}
