// 2:4 sparse weights times a dense matrix, on sparse tensor cores.
//
//   sparse-gpu-run sparse_dot.mlir --input values.npy --input b.npy --input metadata.npy
//
// The values are M×K/2, B is K×N, and the metadata is M×⌈K/16⌉.

func.func @main(%values: tensor<?x?xf16>, %b: tensor<?x?xf16>, %metadata: tensor<?x?xi16>)
    -> tensor<?x?xf32> {
  %c = sparse_gpu.dot %values, %b, %metadata contracting_dims = [1] x [0]
      {sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>}
      : (tensor<?x?xf16>, tensor<?x?xf16>, tensor<?x?xi16>) -> tensor<?x?xf32>
  return %c : tensor<?x?xf32>
}
