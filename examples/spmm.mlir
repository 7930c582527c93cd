// A sparse matrix times a dense one.
//
//   sparse-gpu-run spmm.mlir --input grid.mtx --input features.mtx

!Sparse = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!Dense = !sparse_gpu.dn_mat<?x?xf32>

func.func @main(%a: !Sparse, %b: memref<?x?xf32>) -> memref<?x?xf32> {
  %one = arith.constant 1 : index
  %m, %k, %entries = sparse_gpu.spmat_get_size %a : !Sparse
  %n = memref.dim %b, %one : memref<?x?xf32>
  %c = memref.alloc(%m, %n) : memref<?x?xf32>

  %dense_b = sparse_gpu.create_dn_mat %b : memref<?x?xf32> -> !Dense
  %dense_c = sparse_gpu.create_dn_mat %c : memref<?x?xf32> -> !Dense
  sparse_gpu.spmm %a, %dense_b, %dense_c : !Sparse, !Dense, !Dense
  sparse_gpu.destroy_dn_mat %dense_b : !Dense
  sparse_gpu.destroy_dn_mat %dense_c : !Dense
  return %c : memref<?x?xf32>
}
