// Tensors, linalg and descriptors in one function.
// RUN: cat %S/Inputs/prelude.mlir %s | %{host} | %{run} | FileCheck %s

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %a = call @a() : () -> !Sparse
  %start = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %eightfold = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %start) -> tensor<3xf32> {
    %empty = tensor.empty() : tensor<3xf32>
    %twice = linalg.add ins(%t, %t : tensor<3xf32>, tensor<3xf32>) outs(%empty : tensor<3xf32>) -> tensor<3xf32>
    scf.yield %twice : tensor<3xf32>
  }
  %in = bufferization.to_buffer %eightfold read_only : tensor<3xf32> to memref<3xf32>
  %out = memref.alloc() : memref<2xf32>
  %x = sparse_gpu.create_dn_vec %in : memref<3xf32> -> !Vector
  %y = sparse_gpu.create_dn_vec %out : memref<2xf32> -> !Vector
  sparse_gpu.spmv %a, %x, %y : !Sparse, !Vector, !Vector
  %result = bufferization.to_tensor %out restrict : memref<2xf32> to tensor<2xf32>
  // CHECK: {{^56$}}
  %first = tensor.extract %result[%c0] : tensor<2xf32>
  vector.print %first : f32
  memref.dealloc %out : memref<2xf32>
  return
}
