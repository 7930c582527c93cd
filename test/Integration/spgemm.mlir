// The one-line and the step-by-step example give the same products.
// DEFINE: %{rename} = sed -e '/^!Sparse/d' -e 's/func @main/func private @multiply/'
// RUN: %{rename} %{root}/examples/spgemm.mlir > %t
// RUN: cat %S/Inputs/prelude.mlir %t %s | %{host} | %{run} | FileCheck %s
// RUN: %{rename} %{root}/examples/spgemm_steps.mlir > %t
// RUN: cat %S/Inputs/prelude.mlir %t %s | %{host} | %{run} | FileCheck %s

func.func @main() {
  %a = call @a() : () -> !Sparse

  // CHECK: {{^5$}}
  // CHECK: [1, 0, 2]
  // CHECK-NEXT: [0, 9, 0]
  // CHECK-NEXT: [2, 0, 4]
  %gram = sparse_gpu.spgemm %a<transpose>, %a : !Sparse, !Sparse -> !Sparse
  call @print_sparse(%gram) : (!Sparse) -> ()

  // CHECK: {{^3$}}
  // CHECK: [5, 0, 10]
  // CHECK-NEXT: [0, 27, 0]
  %c = call @multiply(%a, %gram) : (!Sparse, !Sparse) -> !Sparse
  sparse_gpu.destroy_sp_mat %gram : !Sparse
  call @print_sparse(%c) : (!Sparse) -> ()
  return
}
