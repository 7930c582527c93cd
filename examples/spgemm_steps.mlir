// The product of spgemm.mlir, step by step, for a host with its own allocator.

!Sparse = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!Bytes = memref<?xi8>

func.func @main(%a: !Sparse, %b: !Sparse) -> !Sparse {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index

  // C starts with its shape and no entries.
  %m, %k, %a_entries = sparse_gpu.spmat_get_size %a : !Sparse
  %k2, %n, %b_entries = sparse_gpu.spmat_get_size %b : !Sparse
  %m1 = arith.addi %m, %one : index
  %offsets = gpu.alloc(%m1) : memref<?xi32>
  %no_columns = gpu.alloc() : memref<0xi32>
  %no_values = gpu.alloc() : memref<0xf32>
  %c = sparse_gpu.create_csr %m, %n, %offsets, %no_columns, %no_values
      : memref<?xi32>, memref<0xi32>, memref<0xf32> -> !Sparse

  // A buffer size of 0 asks what a step needs; any other runs it.
  %desc = sparse_gpu.spgemm_create_descr
  %none = gpu.alloc(%zero) : !Bytes
  %size1 = sparse_gpu.spgemm_work_estimation_or_compute %desc, %a, %b, %c, %zero, %none
      kind<work_estimation> : !Sparse, !Sparse, !Sparse, !Bytes into f32
  %buffer1 = gpu.alloc(%size1) : !Bytes
  sparse_gpu.spgemm_work_estimation_or_compute %desc, %a, %b, %c, %size1, %buffer1
      kind<work_estimation> : !Sparse, !Sparse, !Sparse, !Bytes into f32
  %size2 = sparse_gpu.spgemm_work_estimation_or_compute %desc, %a, %b, %c, %zero, %none
      kind<compute> : !Sparse, !Sparse, !Sparse, !Bytes into f32
  %buffer2 = gpu.alloc(%size2) : !Bytes
  sparse_gpu.spgemm_work_estimation_or_compute %desc, %a, %b, %c, %size2, %buffer2
      kind<compute> : !Sparse, !Sparse, !Sparse, !Bytes into f32

  %rows, %cols, %entries = sparse_gpu.spmat_get_size %c : !Sparse
  %columns = gpu.alloc(%entries) : memref<?xi32>
  %values = gpu.alloc(%entries) : memref<?xf32>
  sparse_gpu.set_csr_pointers %c, %offsets, %columns, %values
      : !Sparse, memref<?xi32>, memref<?xi32>, memref<?xf32>
  sparse_gpu.spgemm_copy %desc, %a, %b, %c : !Sparse, !Sparse, !Sparse into f32

  sparse_gpu.spgemm_destroy_descr %desc
  gpu.dealloc %buffer1 : !Bytes
  gpu.dealloc %buffer2 : !Bytes
  gpu.dealloc %none : !Bytes
  gpu.dealloc %no_columns : memref<0xi32>
  gpu.dealloc %no_values : memref<0xf32>
  return %c : !Sparse
}
