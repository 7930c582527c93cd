// RUN: cat %S/Inputs/prelude.mlir %s | %{host} | %{run} | FileCheck %s

func.func @main() {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %nan = arith.constant 0x7FC00000 : f32
  %two = arith.constant 2.0 : f32
  %minus = arith.constant -1.0 : f32
  %a = call @a() : () -> !Sparse
  %b = call @b() : () -> !Dense

  // Without beta, C is not read.
  // CHECK: [11, 14]
  // CHECK-NEXT: [9, 12]
  %m, %c = call @filled(%c2, %c2, %nan) : (index, index, f32) -> (!Matrix, !Dense)
  sparse_gpu.spmm %a, %b, %c : !Sparse, !Dense, !Dense
  call @print(%m) : (!Matrix) -> ()

  // -AB + 2C is C again.
  // CHECK: [11, 14]
  // CHECK-NEXT: [9, 12]
  %done = sparse_gpu.spmm async %a, %b, %c alpha(%minus) beta(%two) : !Sparse, !Dense, !Dense
  gpu.wait [%done]
  call @print(%m) : (!Matrix) -> ()

  // CHECK: [1, 3, 5]
  // CHECK-NEXT: [6, 12, 18]
  // CHECK-NEXT: [2, 6, 10]
  %square, %d = call @filled(%c3, %c3, %nan) : (index, index, f32) -> (!Matrix, !Dense)
  sparse_gpu.spmm %a<transpose>, %b<transpose>, %d : !Sparse, !Dense, !Dense
  call @print(%square) : (!Matrix) -> ()

  // The result goes, column-major, into the middle of a larger matrix.
  // CHECK: [2, 2, 2, 2]
  // CHECK-NEXT: [2, 11, 9, 2]
  // CHECK-NEXT: [2, 14, 12, 2]
  %large:2 = call @filled(%c3, %c4, %two) : (index, index, f32) -> (!Matrix, !Dense)
  %middle = memref.subview %large#0[1, 1] [2, 2] [1, 1] : !Matrix to memref<2x2xf32, strided<[?, 1], offset: ?>>
  %turned = memref.transpose %middle (i, j) -> (j, i) : memref<2x2xf32, strided<[?, 1], offset: ?>> to memref<2x2xf32, strided<[1, ?], offset: ?>>
  %view = sparse_gpu.create_dn_mat %turned : memref<2x2xf32, strided<[1, ?], offset: ?>> -> !Dense
  sparse_gpu.spmm %a, %b, %view : !Sparse, !Dense, !Dense
  call @print(%large#0) : (!Matrix) -> ()
  return
}
