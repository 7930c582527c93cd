// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline | FileCheck %s
// RUN: not %{host} %s 2>&1 | FileCheck %s --check-prefix=HOST

// CHECK: llvm.call @sgpuLaunch
// CHECK: gpu.binary {{.*}}.entry main_kernel
func.func @main(%m: memref<?xf32>, %n: index, %value: f32) {
  // HOST: user-kernel.mlir:[[@LINE+1]]:3: error: cannot launch a kernel on the host device
  gpu.launch blocks(%i, %j, %k) in (%gi = %n, %gj = %n, %gk = %n) threads(%x, %y, %z) in (%bx = %n, %by = %n, %bz = %n) {
    memref.store %value, %m[%x] : memref<?xf32>
    gpu.terminator
  }
  return
}
