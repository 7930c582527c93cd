// RUN: sparse-gpu-opt %s --split-input-file --sparse-gpu-pipeline | FileCheck %s
// RUN: %if ptxas %{ sparse-gpu-opt %s --split-input-file --sparse-gpu-pipeline=format=cubin -o %t %}

// A module keeps its targets, and the launch takes the object that it selects.
// CHECK: llvm.mlir.global {{.*}}.target sm_90a
// CHECK: llvm.call @sgpuLaunch
// CHECK: gpu.binary @own {{.*}}chip = "sm_86"{{.*}}chip = "sm_90a"
// CHECK-NOT: sm_80
// CHECK: gpu.binary @plain {{.*}}chip = "sm_80"
module attributes {gpu.container_module} {
  gpu.module @own <#gpu.select_object<1>> [#nvvm.target<chip = "sm_86", features = "+ptx80">,
                                           #nvvm.target<chip = "sm_90a", features = "+ptx80">] {
    gpu.func @nothing() kernel { gpu.return }
  }
  gpu.module @plain {
    gpu.func @nothing() kernel { gpu.return }
  }
  func.func @main(%n: index) {
    gpu.launch_func @own::@nothing blocks in (%n, %n, %n) threads in (%n, %n, %n)
    return
  }
}

// -----

// CHECK: gpu.binary @main_kernel {{.*}}cp.async{{.*}}ldmatrix{{.*}}mma.sync
!Shared = memref<16x16xf16, #gpu.address_space<workgroup>>
func.func @main(%a: memref<16x16xf16>, %c: memref<32x2x2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%i, %j, %k) in (%gi = %c1, %gj = %c1, %gk = %c1)
             threads(%x, %y, %z) in (%bx = %c32, %by = %c1, %bz = %c1) workgroup(%tile: memref<16x16xf16, #gpu.address_space<workgroup>>) {
    %row = arith.remui %x, %c16 : index
    %half = arith.divui %x, %c16 : index
    %column = arith.muli %half, %c8 : index
    %copy = nvgpu.device_async_copy %a[%row, %column], %tile[%row, %column], 8 : memref<16x16xf16> to !Shared
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    gpu.barrier
    %left = nvgpu.ldmatrix %tile[%row, %column] {numTiles = 4 : i32, transpose = false} : !Shared -> vector<4x2xf16>
    %ones = arith.constant dense<1.0> : vector<2x2xf16>
    %zeros = arith.constant dense<0.0> : vector<2x2xf32>
    %sums = nvgpu.mma.sync(%left, %ones, %zeros) {mmaShape = [16, 8, 16]}
        : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    vector.transfer_write %sums, %c[%x, %c0, %c0] {in_bounds = [true, true]} : vector<2x2xf32>, memref<32x2x2xf32>
    gpu.terminator
  }
  return
}

// -----

// The function that is out of sight finds the buffer filled.
// CHECK-LABEL: llvm.func @in_space_1(
// CHECK: llvm.call @sgpuAlloc
// CHECK: llvm.call @sgpuFill
// CHECK: llvm.call @sgpuSynchronize
// CHECK: llvm.call @theirs({{.*}}) : (!llvm.ptr<1>, !llvm.ptr<1>
// CHECK: llvm.call @sgpuCopy
// CHECK: llvm.call @sgpuFree
func.func private @theirs(memref<?xf32, 1>)
func.func @in_space_1(%n: index, %value: f32, %out: memref<?xf32>) {
  %m = memref.alloc(%n) : memref<?xf32, 1>
  linalg.fill ins(%value : f32) outs(%m : memref<?xf32, 1>)
  call @theirs(%m) : (memref<?xf32, 1>) -> ()
  gpu.memcpy %out, %m : memref<?xf32>, memref<?xf32, 1>
  memref.dealloc %m : memref<?xf32, 1>
  return
}

// -----

// CHECK-LABEL: llvm.func @product_in_global_space(
// CHECK: llvm.call @sgpuAlloc
// CHECK: llvm.call @sgpuSpMV
// CHECK: llvm.call @sgpuFree
!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>
!M = memref<?xf32, #gpu.address_space<global>>
func.func @product_in_global_space(%a: !A, %x: !V, %n: index) {
  %m = gpu.alloc(%n) : !M
  %y = sparse_gpu.create_dn_vec %m : !M -> !V
  sparse_gpu.spmv %a, %x, %y : !A, !V, !V
  sparse_gpu.destroy_dn_vec %y : !V
  gpu.dealloc %m : !M
  return
}
