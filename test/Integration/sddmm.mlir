// RUN: cat %S/Inputs/prelude.mlir %s | %{host} | %{run} | FileCheck %s

func.func @main() {
  %c2 = arith.constant 2 : index
  %two = arith.constant 2.0 : f32
  %ten = arith.constant 10.0 : f32
  %a = call @a() : () -> !Sparse
  %b = call @b() : () -> !Dense
  %twos:2 = call @filled(%c2, %c2, %two) : (index, index, f32) -> (!Matrix, !Dense)

  // Each row of the product is [6 14 22], and A stores [1.5 1 0.5 3] in columns [2 0 2 1].
  // The two entries of column 2 become 59 and 49.
  // CHECK: [22, 0, 108]
  // CHECK-NEXT: [0, 58, 0]
  sparse_gpu.sddmm %twos#1, %b<transpose>, %a alpha(%two) beta(%ten) : !Dense, !Dense, !Sparse
  call @print_sparse(%a) : (!Sparse) -> ()
  return
}
