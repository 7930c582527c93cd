// RUN: sparse-gpu-opt %s --allow-unregistered-dialect --sparse-gpu-partial-pipeline \
// RUN:   | mlir-opt --allow-unregistered-dialect \
// RUN:   | FileCheck %s --check-prefixes=CHECK,WAIT --implicit-check-not=gpu.binary --implicit-check-not=@sgpuAlloc
// RUN: sparse-gpu-opt %s --allow-unregistered-dialect --sparse-gpu-partial-pipeline=wait=false \
// RUN:   | FileCheck %s --implicit-check-not=@sgpuSynchronize --implicit-check-not='gpu.wait ['
// RUN: sparse-gpu-opt %s --allow-unregistered-dialect --sparse-gpu-partial-pipeline=memory=true \
// RUN:   | FileCheck %s --check-prefix=MEMORY --implicit-check-not=gpu.alloc

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>
!M = memref<?xf32>

// Our kernels are compiled, and theirs is not.
// CHECK: llvm.mlir.global {{.*}}.target sm_80
// CHECK: gpu.module @theirs {
// CHECK-NEXT: gpu.func @kernel
module attributes {gpu.container_module} {
  gpu.module @theirs {
    gpu.func @kernel(%m: !M) kernel { gpu.return }
  }

  // CHECK-LABEL: func.func @mixed(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: index)
  // CHECK: %{{.*}}, %[[READY:.*]] = gpu.alloc async
  // WAIT: gpu.wait [%[[READY]]]
  // WAIT-NOT: @sgpuSynchronize
  // CHECK: llvm.call @sgpuDnVecCreate
  // WAIT-NOT: @sgpuSynchronize
  // CHECK: llvm.call @sgpuSpMV
  // CHECK: llvm.call @sgpuReportAnyFailure
  // WAIT: llvm.call @sgpuSynchronize
  // CHECK: %[[DONE:.*]] = gpu.wait async
  // CHECK-NEXT: gpu.launch_func async [%[[DONE]]] @theirs::@kernel
  // CHECK-NEXT: scf.for {{.*}} iter_args(%[[Y:[^ ]*]] = %{{.*}}) -> (!llvm.ptr)
  // CHECK: llvm.call @sgpuDnVecDestroy(%{{.*}}, %[[Y]])
  // WAIT: llvm.call @sgpuSynchronize
  // CHECK: "their.op"() : () -> !llvm.ptr
  // MEMORY: llvm.call @sgpuAlloc
  // MEMORY: gpu.launch_func
  func.func @mixed(%a: !A, %x: !V, %n: index) {
    %t0 = gpu.wait async
    %m, %t1 = gpu.alloc async [%t0] (%n) : !M
    %y, %t2 = sparse_gpu.create_dn_vec async [%t1] %m : !M -> !V
    %t3 = sparse_gpu.spmv async [%t2] %a, %x, %y : !A, !V, !V
    %t4 = gpu.launch_func async [%t3] @theirs::@kernel blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%m : !M)
    %last = scf.for %i = %n to %n step %n iter_args(%inner = %y) -> !V {
      sparse_gpu.destroy_dn_vec %inner : !V
      %next = "their.op"() : () -> !V
      scf.yield %next : !V
    }
    return
  }

  // Upstream's wait would destroy a stream that another op still needs.
  // CHECK-LABEL: func.func @shared_token(
  // WAIT: %[[COPY:.*]] = gpu.wait async [%arg0]
  // WAIT-NEXT: gpu.wait [%[[COPY]]]
  // CHECK: llvm.call @sgpuDnVecDestroy
  // CHECK: gpu.wait async [%arg0]
  func.func @shared_token(%t: !gpu.async.token, %x: !V) {
    %ours = sparse_gpu.destroy_dn_vec async [%t] %x : !V
    %theirs = gpu.wait async [%t]
    return
  }
}
