// RUN: sparse-gpu-opt %s --sparse-gpu-place-buffers | FileCheck %s
// RUN: sparse-gpu-opt %s --sparse-gpu-place-buffers=device=host | FileCheck %s --check-prefix=HOST

// HOST-NOT: memref.{{alloc|dealloc|copy}}
// HOST: linalg.copy
// HOST-NOT: memref.{{alloc|dealloc|copy}}

!M = memref<4xf32>
!V = !sparse_gpu.dn_vec<4xf32>

memref.global "private" constant @ones : !M = dense<1.0>

func.func private @describe(%m: !M) {
  %v = sparse_gpu.create_dn_vec %m : !M -> !V
  return
}

// CHECK-LABEL: @staging
// CHECK-NEXT: %[[STAGE:.*]] = memref.alloc()
// CHECK-NEXT: %[[DEVICE:.*]] = gpu.alloc
// CHECK-NEXT: memref.store
// CHECK-NEXT: gpu.memcpy %[[DEVICE]], %[[STAGE]]
// CHECK-NEXT: call
// CHECK-NEXT: memref.dealloc %[[STAGE]]
// CHECK-NEXT: gpu.dealloc %[[DEVICE]]
func.func @staging(%x: f32, %i: index) {
  %host = memref.alloc() : !M
  %device = memref.alloc() : !M
  memref.store %x, %host[%i] : !M
  memref.copy %host, %device : !M to !M
  call @describe(%device) : (!M) -> ()
  memref.dealloc %host : !M
  memref.dealloc %device : !M
  return
}

// CHECK-LABEL: @through_selects_and_loops
// CHECK-COUNT-2: gpu.alloc
// CHECK-NEXT: memref.get_global @ones : memref<4xf32> {sparse_gpu.resident}
func.func @through_selects_and_loops(%which: i1, %n: index) -> !M {
  %a = memref.alloc() : !M
  %b = memref.alloc() : !M
  %ones = memref.get_global @ones : !M
  %first = arith.select %which, %a, %ones : !M
  %last = scf.for %i = %n to %n step %n iter_args(%m = %first) -> !M {
    scf.yield %b : !M
  }
  return %last : !M
}
