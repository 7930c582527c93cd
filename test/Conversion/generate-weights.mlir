// RUN: sparse-gpu-opt %s --sparse-gpu-generate | FileCheck %s --check-prefixes=CHECK,AMPERE --implicit-check-not=bitmap_wgmma
// RUN: sparse-gpu-opt %s --sparse-gpu-generate=chip=sm_90a | FileCheck %s --check-prefixes=CHECK,HOPPER

!Large = !sparse_gpu.sp_mat<?x?xbf16, bsr<16x16>, i32>
!Small = !sparse_gpu.sp_mat<?x?xf64, bsr<3x3>, i32>
!Bits = !sparse_gpu.packed<?x?xbf16, format = unstructured>
!D = !sparse_gpu.dn_mat<?x512xbf16>
!V = !sparse_gpu.dn_vec<?xf64>

// CHECK-LABEL: func.func @large_blocks
// CHECK: sparse_gpu.spmm {{.*}} "weights.block_tiles"
// CHECK-SAME: "weights.finish"
func.func @large_blocks(%a: !Large, %b: !D, %c: !D) {
  sparse_gpu.spmm %a, %b, %c : !Large, !D, !D
  return
}

// CHECK-LABEL: func.func @small_blocks
// CHECK: sparse_gpu.spmv {{.*}} "weights.block_rows"
func.func @small_blocks(%a: !Small, %x: !V, %y: !V) {
  sparse_gpu.spmv %a, %x, %y : !Small, !V, !V
  return
}

// CHECK-LABEL: func.func @unstructured
// AMPERE: sparse_gpu.packed_dot {{.*}}bitmap_mma_128x16
// HOPPER: sparse_gpu.packed_dot {{.*}}bitmap_wgmma_128x16
// CHECK-NOT: "weights.finish"
func.func @unstructured(%w: !Bits, %x: memref<?x16xbf16>, %y: memref<?x16xbf16>) {
  sparse_gpu.packed_dot %w, %x, %y : !Bits, memref<?x16xbf16>, memref<?x16xbf16>
  return
}
