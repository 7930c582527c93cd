// RUN: %{diagnose} %s --sparse-gpu-check
// RUN: not sparse-gpu-opt %s --split-input-file --sparse-gpu-pipeline=device=host 2>&1 | FileCheck %s

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
func.func @used_in_a_branch(%a: !A, %asked: i1) {
  // expected-note @+1 {{it is destroyed here}}
  sparse_gpu.destroy_sp_mat %a : !A
  scf.if %asked {
    // CHECK: error: 'sparse_gpu.spmat_get_size' op uses a descriptor after
    // expected-error @+1 {{uses a descriptor after it is destroyed}}
    %size:3 = sparse_gpu.spmat_get_size %a : !A
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
func.func @returned(%a: !A) -> !A {
  %c = sparse_gpu.spgemm %a, %a : !A, !A -> !A
  // expected-note @+1 {{it is destroyed here}}
  sparse_gpu.destroy_sp_mat %c : !A
  // expected-error @+1 {{uses a descriptor after it is destroyed}}
  return %c : !A
}

// -----

func.func @twice() {
  %d = sparse_gpu.spgemm_create_descr
  // expected-note @+1 {{it is destroyed here}}
  %first = sparse_gpu.spgemm_destroy_descr async %d
  // expected-error @+1 {{destroys a descriptor twice}}
  %second = sparse_gpu.spgemm_destroy_descr async [%first] %d
  return
}

// -----

func.func @in_a_loop() {
  // expected-note @+1 {{it is created once, outside the loop}}
  %d = sparse_gpu.spgemm_create_descr
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    // expected-error @+1 {{destroys a descriptor in every iteration}}
    sparse_gpu.spgemm_destroy_descr %d
  }
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
func.func @compute_first(%a: !A, %c: !A, %size: index, %buffer: memref<?xi8>) {
  // expected-note @+1 {{the SpGEMM starts here}}
  %d = sparse_gpu.spgemm_create_descr
  // expected-error @+1 {{comes before the SpGEMM's work_estimation step}}
  sparse_gpu.spgemm_work_estimation_or_compute %d, %a, %a, %c, %size, %buffer
      kind<compute> : !A, !A, !A, memref<?xi8> into f32
  sparse_gpu.spgemm_work_estimation_or_compute %d, %a, %a, %c, %size, %buffer
      kind<work_estimation> : !A, !A, !A, memref<?xi8> into f32
  return
}

func.func @copy_first(%a: !A, %c: !A) {
  // expected-note @+1 {{the SpGEMM starts here}}
  %d = sparse_gpu.spgemm_create_descr
  // expected-error @+1 {{comes before the SpGEMM's compute step}}
  sparse_gpu.spgemm_copy %d, %a, %a, %c : !A, !A, !A into f32
  return
}

func.func @copy_twice(%a: !A, %c: !A, %size: index, %buffer: memref<?xi8>) {
  %d = sparse_gpu.spgemm_create_descr
  sparse_gpu.spgemm_work_estimation_or_compute %d, %a, %a, %c, %size, %buffer
      kind<work_estimation> : !A, !A, !A, memref<?xi8> into f32
  sparse_gpu.spgemm_work_estimation_or_compute %d, %a, %a, %c, %size, %buffer
      kind<compute> : !A, !A, !A, memref<?xi8> into f32
  // expected-note @+1 {{its result is copied here}}
  sparse_gpu.spgemm_copy %d, %a, %a, %c : !A, !A, !A into f32
  // expected-error @+1 {{comes after the SpGEMM has finished}}
  sparse_gpu.spgemm_copy %d, %a, %a, %c : !A, !A, !A into f32
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!D = !sparse_gpu.dn_mat<?x?xf32>
// expected-note @+1 {{both are this memref}}
func.func @aliased(%a: !A, %m: memref<4x4xf32>) {
  %cast = memref.cast %m : memref<4x4xf32> to memref<?x?xf32>
  %b = sparse_gpu.create_dn_mat %m : memref<4x4xf32> -> !D
  %c = sparse_gpu.create_dn_mat %cast : memref<?x?xf32> -> !D
  // expected-error @+1 {{writes its result over an input}}
  sparse_gpu.spmm %a, %b, %c : !A, !D, !D
  return
}

// -----

// The rest are right programs.

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!D = !sparse_gpu.dn_mat<?x?xf32>
func.func @either_branch(%a: !A, %early: i1) {
  scf.if %early {
    sparse_gpu.destroy_sp_mat %a : !A
  } else {
    %size:3 = sparse_gpu.spmat_get_size %a : !A
    sparse_gpu.destroy_sp_mat %a : !A
  }
  return
}

func.func @replaced_in_a_loop(%first: !A, %n: index) -> !A {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%a = %first) -> !A {
    %next = sparse_gpu.spgemm %a, %a : !A, !A -> !A
    sparse_gpu.destroy_sp_mat %a : !A
    scf.yield %next : !A
  }
  return %last : !A
}

func.func private @prepare(!sparse_gpu.spgemm_descr)
func.func @steps_elsewhere(%a: !A, %c: !A) {
  %d = sparse_gpu.spgemm_create_descr
  call @prepare(%d) : (!sparse_gpu.spgemm_descr) -> ()
  sparse_gpu.spgemm_copy %d, %a, %a, %c : !A, !A, !A into f32
  return
}

func.func @two_halves(%a: !A, %m: memref<4x8xf32>) {
  %left = memref.subview %m[0, 0] [4, 4] [1, 1] : memref<4x8xf32> to memref<4x4xf32, strided<[8, 1]>>
  %right = memref.subview %m[0, 4] [4, 4] [1, 1]
      : memref<4x8xf32> to memref<4x4xf32, strided<[8, 1], offset: 4>>
  %b = sparse_gpu.create_dn_mat %left : memref<4x4xf32, strided<[8, 1]>> -> !D
  %c = sparse_gpu.create_dn_mat %right : memref<4x4xf32, strided<[8, 1], offset: 4>> -> !D
  sparse_gpu.spmm %a, %b, %c : !A, !D, !D
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!D = !sparse_gpu.dn_mat<?x?xf32>
// expected-note @+1 {{both are this memref}}
func.func @aliased_attention(%a: !A, %q: !D, %m: memref<?x?xf32>) {
  %v = sparse_gpu.create_dn_mat %m : memref<?x?xf32> -> !D
  %out = sparse_gpu.create_dn_mat %m : memref<?x?xf32> -> !D
  // expected-error @+1 {{writes its result over an input}}
  sparse_gpu.attention %a, %q, %q, %v, %out : !A, !D, !D, !D, !D
  return
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
func.func @destroyed_on_both_sides(%a: !A, %which: i1) {
  // expected-note @+1 {{it is destroyed here}}
  scf.if %which {
    sparse_gpu.destroy_sp_mat %a : !A
  } else {
    sparse_gpu.destroy_sp_mat %a : !A
  }
  // expected-error @+1 {{uses a descriptor after it is destroyed}}
  sparse_gpu.validate %a : !A
  return
}

func.func @owned_values(%a: !A) -> memref<?xf32> {
  %t = sparse_gpu.transpose %a : !A -> !A
  %values = sparse_gpu.get_values %t : !A -> memref<?xf32>
  // expected-note @+1 {{it is destroyed here}}
  sparse_gpu.destroy_sp_mat %t : !A
  // expected-error @+1 {{uses an array of a matrix after that is destroyed}}
  return %values : memref<?xf32>
}

func.func @borrowed_values(%a: !A) -> memref<?xf32> {
  %values = sparse_gpu.get_values %a : !A -> memref<?xf32>
  sparse_gpu.destroy_sp_mat %a : !A
  return %values : memref<?xf32>
}

// -----

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!D = !sparse_gpu.dn_mat<?x?xf32>
// expected-note @+1 {{both are this memref}}
func.func @epilogue_reads_the_result(%a: !A, %b: !D, %memory: memref<?x?xf32>) {
  %c = sparse_gpu.create_dn_mat %memory : memref<?x?xf32> -> !D
  // expected-error @+1 {{writes its result over an input}}
  sparse_gpu.spmm %a, %b, %c : !A, !D, !D
      epilogue ins(%memory : memref<?x?xf32>) maps [affine_map<(i, j) -> (j, i)>] {
  ^bb0(%sum: f32, %mirrored: f32):
    sparse_gpu.yield %mirrored : f32
  }
  return
}
