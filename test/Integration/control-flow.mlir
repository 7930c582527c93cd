// Descriptors pass through loops, selects, branches and indirect calls.
// RUN: cat %S/Inputs/prelude.mlir %s | %{host} | %{run} | FileCheck %s
// RUN: cat %S/Inputs/prelude.mlir %s | sparse-gpu-opt --inline --emit-bytecode | %{host} | %{run} | FileCheck %s

func.func private @square(%s: !Sparse) -> !Sparse {
  %r = sparse_gpu.spgemm %s, %s : !Sparse, !Sparse -> !Sparse
  sparse_gpu.destroy_sp_mat %s : !Sparse
  return %r : !Sparse
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = call @a() : () -> !Sparse
  %function = func.constant @square : (!Sparse) -> !Sparse
  %ready = gpu.wait async
  // This is diag(5, 9).
  %gram = sparse_gpu.spgemm %a, %a<transpose> : !Sparse, !Sparse -> !Sparse
  %power, %done = scf.for %i = %c0 to %c2 step %c1 iter_args(%s = %gram, %token = %ready) -> (!Sparse, !gpu.async.token) {
    %size:3, %next = sparse_gpu.spmat_get_size async [%token] %s : !Sparse
    %r = func.call_indirect %function(%s) : (!Sparse) -> !Sparse
    scf.yield %r, %next : !Sparse, !gpu.async.token
  }
  gpu.wait [%done]
  %rows, %cols, %entries = sparse_gpu.spmat_get_size %power : !Sparse
  %is_square = arith.cmpi eq, %rows, %cols : index
  %chosen = arith.select %is_square, %power, %a : !Sparse
  cf.cond_br %is_square, ^print(%chosen : !Sparse), ^stop
^print(%s: !Sparse):
  // CHECK: [625, 0]
  // CHECK-NEXT: [0, 6561]
  call @print_sparse(%s) : (!Sparse) -> ()
  return
^stop:
  return
}
