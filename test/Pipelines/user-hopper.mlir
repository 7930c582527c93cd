// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline=chip=sm_90a -o %t
// RUN: FileCheck %s < %t
// RUN: mlir-translate --mlir-to-llvmir %t -o /dev/null
// RUN: not sparse-gpu-opt %s --sparse-gpu-pipeline 2>&1 | FileCheck %s --check-prefix=AMPERE
// RUN: sed '/^  gpu.module/,/^  }/d; /gpu.launch_func/,+1d' %s | not %{host} 2>&1 | FileCheck %s --check-prefix=HOST

// A hand-written kernel takes a TMA descriptor, and runs in clusters on a stream.
// CHECK-LABEL: llvm.func @main(
// CHECK: llvm.call @sgpuAlloc
// CHECK: llvm.call @sgpuTensorMapCreate
// CHECK: llvm.store %arg1, %{{.*}} : !llvm.ptr, !llvm.ptr
// CHECK: llvm.call @sgpuLaunchWith
// CHECK: gpu.binary @own {{.*}}fence.proxy.tensormap{{.*}}prefetch.tensormap
// AMPERE: error: a kernel needs sm_90 or later for 'nvvm.{{.*}}', but is compiled for sm_80; set `chip`
// HOST: error: cannot make a TMA descriptor on the host device
!Map = !nvgpu.tensormap.descriptor<tensor = memref<8x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
module attributes {gpu.container_module} {
  func.func @main(%n: index, %stream: !llvm.ptr) {
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %m = memref.alloc(%n) : memref<?x64xf32>
    %any = memref.cast %m : memref<?x64xf32> to memref<*xf32>
    %map = nvgpu.tma.create.descriptor %any box[%c8, %c32] : memref<*xf32> -> !Map
    gpu.launch_func <%stream : !llvm.ptr> @own::@kernel clusters in (%n, %n, %n)
        blocks in (%c8, %c8, %c8) threads in (%c8, %c8, %c8) args(%map : !Map)
    return
  }
  gpu.module @own {
    gpu.func @kernel(%map: !Map) kernel {
      nvgpu.tma.prefetch.descriptor %map : !Map
      gpu.return
    }
  }
}
