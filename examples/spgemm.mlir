// A sparse matrix times a sparse one.
//
//   sparse-gpu-run spgemm.mlir --input grid.mtx --input grid.mtx --output square.mtx

!Sparse = !sparse_gpu.sp_mat<?x?xf32, csr, i32>

func.func @main(%a: !Sparse, %b: !Sparse) -> !Sparse {
  %c = sparse_gpu.spgemm %a, %b : !Sparse, !Sparse -> !Sparse
  return %c : !Sparse
}
