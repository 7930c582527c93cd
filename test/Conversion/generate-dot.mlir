// RUN: sparse-gpu-opt %s --sparse-gpu-generate | FileCheck %s --implicit-check-not=sparse_gpu.dot_into
// RUN: sparse-gpu-opt %s --sparse-gpu-generate=device=host \
// RUN:   | FileCheck %s --check-prefix=HOST --implicit-check-not=gpu.launch_func --implicit-check-not=sparse_gpu.dot_into

#sparse = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>

// CHECK: gpu.container_module
// CHECK-LABEL: @static_sizes
// CHECK-NOT: sparse_gpu.require
// CHECK: gpu.launch_func
// HOST-LABEL: @static_sizes
// HOST: scf.for
func.func @static_sizes(%a: memref<5x8xbf16>, %b: memref<16x3xbf16>, %m: memref<5x1xi16>, %c: memref<5x3xf32>) {
  sparse_gpu.dot_into %a, %b, %m, %c contracting_dims = [1] x [0] {sparsity = #sparse}
      : memref<5x8xbf16>, memref<16x3xbf16>, memref<5x1xi16>, memref<5x3xf32>
  return
}

// CHECK-LABEL: @dynamic_sizes
// CHECK-COUNT-6: sparse_gpu.require
// CHECK: gpu.launch_func
// CHECK: %[[DONE:.*]] = gpu.wait async [%arg0]
// CHECK: return %[[DONE]]
func.func @dynamic_sizes(%t: !gpu.async.token, %a: memref<?x?xf16>, %b: memref<?x?xf16>, %m: memref<?x?xi16>, %c: memref<?x?xf32>) -> !gpu.async.token {
  %done = sparse_gpu.dot_into async [%t] %a, %b, %m, %c contracting_dims = [1] x [0] {sparsity = #sparse}
      : memref<?x?xf16>, memref<?x?xf16>, memref<?x?xi16>, memref<?x?xf32>
  return %done : !gpu.async.token
}

// CHECK: gpu.func
// CHECK: nvvm.mma.sp.sync {{.*}}orderedMetadata
