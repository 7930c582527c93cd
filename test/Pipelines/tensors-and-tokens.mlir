// A function with tensors may also wait for tokens.
// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline | FileCheck %s

// CHECK: llvm.call @sgpuCopy
// CHECK: llvm.call @sgpuSynchronize
func.func @main(%t: tensor<4xf32>, %out: memref<4xf32>) {
  %m = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
  %ready = gpu.wait async
  %done = gpu.memcpy async [%ready] %out, %m : memref<4xf32>, memref<4xf32>
  gpu.wait [%done]
  return
}
