// RUN: sparse-gpu-opt %s --convert-gpu-to-sparse-gpu --mlir-print-local-scope | FileCheck %s --implicit-check-not='{{[ !]}}gpu.{{sp|sddmm|create|destroy|set}}'
// RUN: %{host} %s -o %t

!Sparse = !gpu.sparse.spmat_handle
!Dense = !gpu.sparse.dntensor_handle
!Token = !gpu.async.token
!I = memref<?xi32>
!F = memref<?xf32>
!W = memref<?xi8>

// CHECK-LABEL: @formats
func.func @formats(%i: memref<8xi32>, %narrow: memref<5xi16>, %wide: memref<4xindex>, %f: memref<4x4xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  // CHECK: create_csr {{.*}} : memref<5xi16>, memref<4xindex>, memref<4xf32{{.*}} -> !sparse_gpu.sp_mat<4x2xf32, csr, index>
  %csr = gpu.create_csr %c4, %c2, %c4, %narrow, %wide, %f : memref<5xi16>, memref<4xindex>, memref<4x4xf32>
  // CHECK: create_csc {{.*}} : memref<3xi16{{.*}} -> !sparse_gpu.sp_mat<4x2xf32, csc, i32>
  %csc = gpu.create_csc %c4, %c2, %c4, %narrow, %narrow, %f : memref<5xi16>, memref<5xi16>, memref<4x4xf32>
  // CHECK: create_coo {{.*}} -> !sparse_gpu.sp_mat<4x2xf32, coo, i32>
  %coo = gpu.create_coo %c4, %c2, %c4, %i, %i, %f : memref<8xi32>, memref<8xi32>, memref<4x4xf32>
  // CHECK: create_coo {{.*}} : memref<4xi32, strided<[2]>>, memref<4xi32, strided<[2], offset: 1>>,
  %aos = gpu.create_coo_aos %c4, %c2, %c4, %i, %f : memref<8xi32>, memref<4x4xf32>
  // CHECK: create_bsr {{.*}} : memref<5xi32{{.*}}, memref<2xi32{{.*}}, memref<4xf32{{.*}} -> !sparse_gpu.sp_mat<4x4xf32, bsr<1x2>, i32>
  %bsr = gpu.create_bsr %c4, %c2, %c2, %c1, %c2, %i, %i, %f : memref<8xi32>, memref<8xi32>, memref<4x4xf32>
  // CHECK: %[[M:.*]] = sparse_gpu.create_dn_mat %arg3 :
  %matrix = gpu.create_dn_tensor %f, %c4, %c4 : index, index into memref<4x4xf32>
  // CHECK: create_ordered_dn_mat %c4, %c2, %c2, %{{.*}} order<row_major> :
  %packed = gpu.create_dn_tensor %f, %c4, %c2 : index, index into memref<4x4xf32>
  // CHECK: %[[V:.*]] = sparse_gpu.create_dn_vec {{.*}} -> !sparse_gpu.dn_vec<2xf32>
  %vector = gpu.create_dn_tensor %f, %c2 : index into memref<4x4xf32>
  // CHECK: destroy_dn_mat %[[M]] :
  gpu.destroy_dn_tensor %matrix
  // CHECK: destroy_dn_vec %[[V]] :
  gpu.destroy_dn_tensor %vector
  // CHECK: destroy_sp_mat
  gpu.destroy_sp_mat %bsr
  return
}

// CHECK-LABEL: @dynamic_and_empty
func.func @dynamic_and_empty(%n: index, %i: !I, %f: !F, %none: memref<0xi32>,
                             %m: memref<?x?xf32, strided<[?, 1], offset: ?>>, %flat: memref<0x?xf32, 1>) {
  %zero = arith.constant 0 : index
  // CHECK: "the op needs {0} offsets, but the memref holds {1}"
  // CHECK: "the op needs {0} values, but the memref holds {1}"
  // CHECK: create_bsr {{.*}} -> !sparse_gpu.sp_mat<?x?xf32, bsr<?x?>, i32>
  %bsr = gpu.create_bsr %n, %n, %n, %n, %n, %i, %i, %f : !I, !I, !F
  // CHECK: create_coo {{.*}} -> !sparse_gpu.sp_mat<0x0xf32, coo, i32>
  %empty = gpu.create_coo_aos %zero, %zero, %zero, %none, %f : memref<0xi32>, !F
  // CHECK: "dimension 1 is {0}, but {1} in the memref"
  // CHECK-NEXT: create_dn_mat %arg4
  %d = gpu.create_dn_tensor %m, %n, %n : index, index into memref<?x?xf32, strided<[?, 1], offset: ?>>
  // CHECK: create_dn_vec {{.*}}, 1> -> !sparse_gpu.dn_vec<0xf32>
  %v = gpu.create_dn_tensor %flat, %zero : index into memref<0x?xf32, 1>
  return
}

// CHECK-LABEL: @products(%arg0: !sparse_gpu.any_sp_mat, %arg1: !sparse_gpu.any_dense,
func.func @products(%a: !Sparse, %b: !Dense, %c: !Dense, %w: !W, %t: !Token, %u: !Token) -> (index, index, index) {
  // CHECK: %[[MV:.*]] = arith.constant 0 : index
  // CHECK-NEXT: %[[T0:.*]] = gpu.wait async [%arg4]
  %mv, %0 = gpu.spmv_buffer_size async [%t] %a, %b, %c into f32
  // CHECK-NEXT: %[[T1:.*]] = sparse_gpu.spmv async [%[[T0]], %arg5] %arg0<transpose>, %arg1, %arg2 {accumulate} :
  %1 = gpu.spmv async [%0, %u] %a{TRANSPOSE}, %b, %c, %w : !W into f32
  // CHECK-NEXT: %[[MM:.*]] = arith.constant 0 : index
  %mm = gpu.spmm_buffer_size %a, %b, %c : index into f32
  // CHECK-NEXT: sparse_gpu.spmm [%[[T1]]] %arg0<conjugate_transpose>, %arg1<transpose>, %arg2 {accumulate} :
  gpu.spmm [%1] %a{CONJUGATE_TRANSPOSE}, %b{TRANSPOSE}, %c, %w : !W into f32
  // CHECK-NEXT: %[[SDDMM:.*]] = arith.constant 0 : index
  %sddmm = gpu.sddmm_buffer_size %b, %c, %a into f32
  // CHECK-NEXT: sparse_gpu.sddmm %arg1, %arg2<transpose>, %arg0 {accumulate} :
  gpu.sddmm %b, %c{TRANSPOSE}, %a, %w : !W into f32
  // CHECK-NEXT: return %[[MV]], %[[MM]], %[[SDDMM]] :
  return %mv, %mm, %sddmm : index, index, index
}

// CHECK-LABEL: @spgemm
func.func @spgemm(%a: !Sparse, %c: !Sparse, %w: !W, %i: !I, %f: !F) -> index {
  %zero = arith.constant 0 : index
  // CHECK: %[[D:.*]], %[[T:.*]] = sparse_gpu.spgemm_create_descr async
  %d, %0 = gpu.spgemm_create_descr async
  // CHECK: %[[SIZE:.*]] = sparse_gpu.spgemm_work_estimation_or_compute %[[D]], {{.*}} kind<work_estimation>
  // CHECK-NEXT: gpu.dealloc
  // CHECK-NEXT: %[[ASKED:.*]] = gpu.wait async [%[[T]]]
  %size, %1 = gpu.spgemm_work_estimation_or_compute async [%0] {WORK_ESTIMATION} %a, %a{TRANSPOSE}, %c, %d, %zero, %f : f32 into !F
  // CHECK-NEXT: async [%[[ASKED]]] %[[D]], %arg0, %arg0<transpose>, %arg1, %[[SIZE]], %arg2 kind<compute>
  %again, %2 = gpu.spgemm_work_estimation_or_compute async [%1] {COMPUTE} %a, %a{TRANSPOSE}, %c, %d, %size, %w : f32 into !W
  // CHECK-NEXT: %{{.*}}, %[[NNZ:.*]], %{{.*}} = sparse_gpu.spmat_get_size async
  %rows, %cols, %nnz, %3 = gpu.spmat_get_size async [%2] %c
  // CHECK: cast %arg1 : !sparse_gpu.any_sp_mat to !sparse_gpu.sp_mat<?x?xf32, csr, i32>
  // CHECK: set_csr_pointers async
  %4 = gpu.set_csr_pointers async [%3] %c, %i, %i, %f : !I, !I, !F
  // CHECK-NEXT: spgemm_copy async [%{{.*}}] %[[D]], %arg0, %arg0<transpose>, %arg1 :
  %5 = gpu.spgemm_copy async [%4] %a, %a{TRANSPOSE}, %c, %d : f32
  // CHECK-NEXT: spgemm_destroy_descr [%{{.*}}] %[[D]]
  gpu.spgemm_destroy_descr [%5] %d
  // CHECK-NEXT: return %[[NNZ]]
  return %nnz : index
}

// CHECK-LABEL: @two_four
func.func @two_four(%m: memref<?x?xf16>, %x: memref<?x?xf16>, %y: memref<?x?xf16>, %n: index, %w: !W) -> index {
  // CHECK: prune_into
  %a, %0 = gpu.create_2to4_spmat async {PRUNE_AND_CHECK} %n, %n, %m : memref<?x?xf16>
  %b = gpu.create_dn_tensor %x, %n, %n : index, index into memref<?x?xf16>
  %c = gpu.create_dn_tensor %y, %n, %n : index, index into memref<?x?xf16>
  // CHECK: prune_into
  %sizes:3 = gpu.spmm_buffer_size %a, %b, %c : index, index, index into f16
  // CHECK: compress_into
  // CHECK: dot_into async {{.*}} contracting_dims = [1] x [1] {accumulate
  %1 = gpu.spmm async [%0] %a, %b{TRANSPOSE}, %c, %w, %w, %w : !W, !W, !W into f16
  // CHECK-COUNT-2: gpu.dealloc
  %2 = gpu.destroy_sp_mat async [%1] %a
  // Any other use needs a descriptor.
  // CHECK-NOT: prune_into
  // CHECK: %[[CSR:.*]] = sparse_gpu.from_dense
  %other, %3 = gpu.create_2to4_spmat async [%2] {NONE} %n, %n, %m : memref<?x?xf16>
  // CHECK: spmat_get_size %[[CSR]] :
  %size:3 = gpu.spmat_get_size %other
  return %size#2 : index
}

// CHECK-LABEL: @pass_on(%arg0: !sparse_gpu.any_dense) -> !sparse_gpu.any_dense
func.func private @pass_on(%d: !Dense) -> !Dense {
  return %d : !Dense
}

// CHECK-LABEL: @control_flow
func.func @control_flow(%f: !F, %n: index, %asked: i1, %other: !Dense) {
  cf.br ^create
^destroy(%chosen: !Dense):
  // CHECK: ^bb1(%[[CHOSEN:.*]]: !sparse_gpu.any_dense):
  // CHECK-NEXT: destroy_dn_mat %[[CHOSEN]] :
  gpu.destroy_dn_tensor %chosen
  return
^create:
  // CHECK: %[[ANY:.*]] = sparse_gpu.cast %{{.*}} : !sparse_gpu.dn_vec<?xf32> to !sparse_gpu.any_dense
  %v, %0 = gpu.create_dn_tensor async %f, %n : index into !F
  // CHECK: iter_args(%{{.*}} = %[[ANY]], {{.*}} -> (!sparse_gpu.any_dense, !gpu.async.token)
  %looped:2 = scf.for %i = %n to %n step %n iter_args(%d = %v, %t = %0) -> (!Dense, !Token) {
    %next = func.call @pass_on(%d) : (!Dense) -> !Dense
    scf.yield %next, %t : !Dense, !Token
  }
  // CHECK: scf.if %{{.*}} -> (!sparse_gpu.any_dense)
  %either = scf.if %asked -> !Dense {
    scf.yield %looped#0 : !Dense
  } else {
    scf.yield %other : !Dense
  }
  cf.br ^destroy(%either : !Dense)
^unreachable:
  // CHECK: %{{.*}}, %[[T:.*]] = sparse_gpu.create_dn_vec async [%[[T]]]
  %cyclic, %1 = gpu.create_dn_tensor async [%1] %f, %n : index into !F
  cf.br ^destroy(%cyclic : !Dense)
}

// CHECK-LABEL: @registered
// CHECK-NEXT: gpu.host_register
// CHECK-NEXT: gpu.host_unregister
func.func @registered(%m: memref<*xf32>) {
  gpu.host_register %m : memref<*xf32>
  gpu.host_unregister %m : memref<*xf32>
  return
}
