// RUN: sparse-gpu-opt %s --mlir-print-local-scope -o %t
// RUN: FileCheck %s < %t
// RUN: sparse-gpu-opt %t --mlir-print-local-scope | diff %t -
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt --mlir-print-local-scope | diff %t -
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt --mlir-print-local-scope | diff %t -

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!Csc = !sparse_gpu.sp_mat<?x?xf32, csc, i64>
!Coo = !sparse_gpu.sp_mat<?x?xf32, coo, i32>
!Bsr = !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
!Ell = !sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>
!D = !sparse_gpu.dn_mat<?x?xf32>
!V = !sparse_gpu.dn_vec<?xf32>
!I = memref<?xi32>
!F = memref<?xf32>
!W = memref<?xi8>

// CHECK-LABEL: @formats
func.func @formats(%t: !gpu.async.token, %n: index, %i: !I, %f: !F, %batch: memref<3x?xf32>) {
  // CHECK-NEXT: create_csc {{.*}} {indexBase = 1 : i32} : {{.*}} -> !sparse_gpu.sp_mat<?x?xf32, csc, i64>
  %csc = sparse_gpu.create_csc %n, %n, %i, %i, %f {indexBase = 1 : i32} : !I, !I, !F -> !Csc
  // CHECK-NEXT: create_coo async [%arg0] {{.*}}, memref<3x?xf32> -> !sparse_gpu.sp_mat<?x?xf32, coo, i32>
  %coo, %0 = sparse_gpu.create_coo async [%t] %n, %n, %i, %i, %batch : !I, !I, memref<3x?xf32> -> !Coo
  // CHECK-NEXT: create_bsr {{.*}} -> !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>
  %bsr = sparse_gpu.create_bsr %n, %n, %n, %n, %i, %i, %f : !I, !I, !F -> !Bsr
  // CHECK-NEXT: create_blocked_ell {{.*}} -> !sparse_gpu.sp_mat<?x?xf32, blocked_ell<?x?>, i32>
  %ell = sparse_gpu.create_blocked_ell %n, %n, %n, %i, %f : !I, !F -> !Ell
  // CHECK-NEXT: spmat_get_indices {{.*}} -> memref<?xi32>
  %indices:2 = sparse_gpu.spmat_get_indices %bsr : !Bsr -> !I
  // CHECK-NEXT: validate %{{.*}} {canonical} :
  sparse_gpu.validate %coo {canonical} : !Coo
  // CHECK-NEXT: create_ordered_dn_mat %arg1, %arg1, %arg1, %arg3 order<column_major> :
  %d = sparse_gpu.create_ordered_dn_mat %n, %n, %n, %f order<column_major> : !F -> !D
  %info:4, %1 = sparse_gpu.dn_mat_get_info async [%0] %d : !D
  sparse_gpu.set_strided_batch %d, %n, %n : !D
  %count, %stride = sparse_gpu.get_strided_batch %coo : !Coo
  %values = sparse_gpu.get_values %d : !D -> memref<?x?x?xf32, strided<[?, ?, ?]>>
  sparse_gpu.set_values %ell, %f : !Ell, !F
  // CHECK: cast {{.*}} to !sparse_gpu.any_sp_mat
  %any = sparse_gpu.cast %csc : !Csc to !sparse_gpu.any_sp_mat
  // CHECK-NEXT: cast {{.*}} to !sparse_gpu.any_dense
  %dense = sparse_gpu.cast %d : !D to !sparse_gpu.any_dense
  %raw = sparse_gpu.get_raw %d : !D
  // CHECK: from_raw %{{.*}} {borrowed} :
  %lent = sparse_gpu.from_raw %raw {borrowed} : !D
  %released, %2 = sparse_gpu.release async [%1] %bsr : !Bsr
  return
}

// CHECK-LABEL: @conversions
func.func @conversions(%a: !A, %d: !D, %s: f32) {
  %bsr, %0 = sparse_gpu.convert async %a : !A -> !Bsr
  // CHECK: transpose %arg0 {conjugate} :
  %csc = sparse_gpu.transpose %a {conjugate} : !A -> !Csc
  // CHECK-NEXT: sort %arg0 {sumDuplicates} :
  %sorted = sparse_gpu.sort %a {sumDuplicates} : !A -> !A
  %copy = sparse_gpu.clone %a : !A
  // CHECK: freeze %arg0 : !sparse_gpu.sp_mat<?x?xf32, csr, i32>
  %frozen = sparse_gpu.freeze %a : !A
  // CHECK: convert_values %arg0 : {{.*}} -> !sparse_gpu.sp_mat<?x?xf16, csr, i32>
  %half = sparse_gpu.convert_values %a : !A -> !sparse_gpu.sp_mat<?x?xf16, csr, i32>
  %coo = sparse_gpu.from_dense %d : !D -> !Coo
  // CHECK: to_dense %arg0<transpose>, %arg1 :
  sparse_gpu.to_dense %a<transpose>, %d : !A, !D
  // CHECK-NEXT: add %arg0, %{{.*}}<transpose> beta(%arg2) :
  %sum = sparse_gpu.add %a, %coo<transpose> beta(%s) : !A, !Coo -> !Csc
  // CHECK-NEXT: spgemm %arg0, %arg0 alpha(%arg2) plus(%{{.*}}) beta(%arg2) :
  %c = sparse_gpu.spgemm %a, %a alpha(%s) plus(%coo : !Coo) beta(%s) : !A, !A -> !A
  return
}

// CHECK-LABEL: @solves
func.func @solves(%a: !A, %b: !D, %c: !D, %x: !V, %s: f32) {
  // CHECK-NEXT: spsm %arg0<transpose>, %arg1<transpose>, %arg2 triangle<upper> alpha(%arg4) {unitDiagonal} :
  sparse_gpu.spsm %a<transpose>, %b<transpose>, %c triangle<upper> alpha(%s) {unitDiagonal} : !A, !D, !D
  // CHECK-NEXT: spsv async %arg0, %arg3, %arg3 triangle<lower> :
  %0 = sparse_gpu.spsv async %a, %x, %x triangle<lower> : !A, !V, !V
  return
}

// CHECK-LABEL: @workspaces
func.func @workspaces(%a: !A, %b: !D, %c: !D, %x: !V, %y: !V, %s: f32, %w: !W) {
  %mm, %0 = sparse_gpu.spmm_buffer_size async %a, %b<transpose>, %c beta(%s) : !A, !D, !D
  %mv = sparse_gpu.spmv_buffer_size %a, %x, %y : !A, !V, !V
  %sddmm = sparse_gpu.sddmm_buffer_size %b, %c, %a alpha(%s) : !D, !D, !A
  // CHECK: spmm_preprocess %arg0, %arg1, %arg2 beta(%arg5) workspace(%arg6 : memref<?xi8>) :
  sparse_gpu.spmm_preprocess %a, %b, %c beta(%s) workspace(%w : !W) : !A, !D, !D
  sparse_gpu.spmv_preprocess %a, %x, %y : !A, !V, !V
  sparse_gpu.sddmm_preprocess %b, %c, %a workspace(%w : !W) : !D, !D, !A
  // CHECK: spmm %arg0, %arg1, %arg2 workspace(%arg6 : memref<?xi8>) {accumulate} :
  sparse_gpu.spmm %a, %b, %c workspace(%w : !W) {accumulate} : !A, !D, !D
  return
}
