// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

// CHECK-LABEL: @arrays
// CHECK: sparse_gpu.prefix_sum_in_place %arg0 : memref<?xindex>
// CHECK: sparse_gpu.sort_by_key_in_place %arg0 by %arg0 below %arg2 : memref<?xindex>, memref<?xindex>
// CHECK: %[[SUMS:.*]] = sparse_gpu.prefix_sum %arg1 : tensor<8xindex>
// CHECK: sparse_gpu.sort_by_key %[[SUMS]] by %arg1 below %arg2 : tensor<8xindex>, tensor<8xindex>
!T = tensor<8xindex>
func.func @arrays(%m: memref<?xindex>, %t: !T, %n: index) -> !T {
  sparse_gpu.prefix_sum_in_place %m : memref<?xindex>
  sparse_gpu.sort_by_key_in_place %m by %m below %n : memref<?xindex>, memref<?xindex>
  %sums = sparse_gpu.prefix_sum %t : !T
  %sorted = sparse_gpu.sort_by_key %sums by %t below %n : !T, !T
  return %sorted : !T
}
