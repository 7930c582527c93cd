// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

!A = !sparse_gpu.sp_mat<?x8xf32, csr, i32>
!B = !sparse_gpu.sp_mat<4x?xf16, coo, i64>
!H = !sparse_gpu.sp_mat<?x8xf16, csr, i32>

// CHECK-LABEL: @map
// CHECK: sparse_gpu.map_entries %arg0 with(%arg1 : !sparse_gpu.sp_mat<4x?xf16, coo, i64>) {asStored}
// CHECK-SAME: : !sparse_gpu.sp_mat<?x8xf32, csr, i32> -> !sparse_gpu.sp_mat<?x8xf16, csr, i32> {
// CHECK: sparse_gpu.yield_entry %arg5 if %arg6 : f16
func.func @map(%a: !A, %b: !B) -> !H {
  %c = sparse_gpu.map_entries %a with(%b : !B) {asStored} : !A -> !H {
  ^bb0(%i: index, %j: index, %x: f32, %y: f16, %in_b: i1):
    sparse_gpu.yield_entry %y if %in_b : f16
  }
  return %c : !H
}

// CHECK-LABEL: @parts
// CHECK: %[[N:.*]] = sparse_gpu.normalize %arg0 {asStored} :
// CHECK: %[[F:.*]] = sparse_gpu.filter %[[N]] by %arg1 :
// CHECK: %[[G:.*]] = sparse_gpu.gather_rows %[[F]][%arg2] :
// CHECK: sparse_gpu.empty_like %[[G]] :
func.func @parts(%a: !A, %flags: memref<?xi8>, %rows: memref<?xindex>) -> !H {
  %n = sparse_gpu.normalize %a {asStored} : !A
  %f = sparse_gpu.filter %n by %flags : !A, memref<?xi8>
  %g = sparse_gpu.gather_rows %f[%rows] : !A, memref<?xindex> -> !A
  %e = sparse_gpu.empty_like %g : !A -> !H
  return %e : !H
}

// CHECK-LABEL: @rows
// CHECK: %[[S:.*]] = sparse_gpu.row_shares %arg0 :
// CHECK: sparse_gpu.sum_rows %[[S]]<transpose>, %arg1 :
// CHECK: sparse_gpu.get_landmarks %arg0 : {{.*}} -> memref<?xi32>
func.func @rows(%a: !A, %y: !sparse_gpu.dn_vec<8xf16>) {
  %s = sparse_gpu.row_shares %a : !A -> !H
  sparse_gpu.sum_rows %s<transpose>, %y : !H, !sparse_gpu.dn_vec<8xf16>
  %words, %runs = sparse_gpu.get_landmarks %a : !A -> memref<?xi32>
  return
}
