// RUN: sparse-gpu-opt %s --inline --canonicalize --cse | FileCheck %s

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>

func.func private @step(%a: !A, %x: !V, %y: !V) {
  sparse_gpu.spmv %a, %x, %y : !A, !V, !V
  return
}

// CHECK-LABEL: @products_stay
// CHECK-COUNT-2: sparse_gpu.spmv
func.func @products_stay(%a: !A, %x: !V, %y: !V) {
  call @step(%a, %x, %y) : (!A, !V, !V) -> ()
  call @step(%a, %x, %y) : (!A, !V, !V) -> ()
  return
}

// CHECK-LABEL: @descriptors_are_distinct
// CHECK-COUNT-2: sparse_gpu.create_dn_vec
func.func @descriptors_are_distinct(%m: memref<?xf32>) -> (!V, !V) {
  %0 = sparse_gpu.create_dn_vec %m : memref<?xf32> -> !V
  %1 = sparse_gpu.create_dn_vec %m : memref<?xf32> -> !V
  return %0, %1 : !V, !V
}

// CHECK-LABEL: @a_size_is_read_again_after_a_write
// CHECK-NEXT: spmat_get_size
// CHECK-NEXT: set_csr_pointers
// CHECK-NEXT: spmat_get_size
func.func @a_size_is_read_again_after_a_write(%a: !A, %i: memref<?xi32>, %f: memref<?xf32>) -> (index, index, index) {
  %0:3 = sparse_gpu.spmat_get_size %a : !A
  %1:3 = sparse_gpu.spmat_get_size %a : !A
  sparse_gpu.set_csr_pointers %a, %i, %i, %f : !A, memref<?xi32>, memref<?xi32>, memref<?xf32>
  %2:3 = sparse_gpu.spmat_get_size %a : !A
  return %0#2, %1#2, %2#2 : index, index, index
}

// CHECK-LABEL: @a_true_requirement_goes
// CHECK-NOT: "holds"
// CHECK: sparse_gpu.require %false, "fails"
func.func @a_true_requirement_goes() {
  %true = arith.constant true
  %false = arith.constant false
  sparse_gpu.require %true, "holds"
  sparse_gpu.require %false, "fails"
  return
}
