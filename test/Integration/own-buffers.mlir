// Tensors in a function do not change what its memrefs mean.
// RUN: cat %S/Inputs/prelude.mlir %s | %{host} -o %t
// RUN: %{run} %t -e frees_a_callees_buffer | FileCheck %s --check-prefix=FREES
// RUN: %{run} %t -e returned_view | FileCheck %s --check-prefix=VIEW

// FREES: [2]
func.func @frees_a_callees_buffer() {
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  %m, %d = call @filled(%c1, %c1, %two) : (index, index, f32) -> (!Matrix, !Dense)
  %t = bufferization.to_tensor %m restrict : !Matrix to tensor<?x?xf32>
  call @print(%m) : (!Matrix) -> ()
  memref.dealloc %m : !Matrix
  return
}

func.func private @from_tensor(%t: tensor<2x2xf32>) -> (!Matrix, !Dense) {
  %m = memref.alloc() : memref<2x2xf32>
  bufferization.materialize_in_destination %t in writable %m : (tensor<2x2xf32>, memref<2x2xf32>) -> ()
  %view = memref.cast %m : memref<2x2xf32> to !Matrix
  %d = sparse_gpu.create_dn_mat %view : !Matrix -> !Dense
  return %view, %d : !Matrix, !Dense
}

// VIEW: [11, 14]
func.func @returned_view() {
  %a = call @a() : () -> !Sparse
  %b = call @b() : () -> !Dense
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %m, %c = call @from_tensor(%zeros) : (tensor<2x2xf32>) -> (!Matrix, !Dense)
  sparse_gpu.spmm %a, %b, %c : !Sparse, !Dense, !Dense
  call @print(%m) : (!Matrix) -> ()
  return
}
