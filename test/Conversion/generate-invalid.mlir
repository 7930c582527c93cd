// RUN: %{diagnose} %s --sparse-gpu-generate

#sparse = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>

func.func @tensors(%h: tensor<?x?xf16>, %m: tensor<?x?xi16>) {
  // expected-error @+1 {{must be bufferized first}}
  %0 = sparse_gpu.dot %h, %h, %m contracting_dims = [1] x [0] {sparsity = #sparse}
      : (tensor<?x?xf16>, tensor<?x?xf16>, tensor<?x?xi16>) -> tensor<?x?xf32>
  return
}

func.func @bytes(%b: memref<?x?xi8>, %m: memref<?x?xi16>, %c: memref<?x?xi32>) {
  // expected-error @+1 {{cannot lower a 2:4 dot of 'i8'}}
  sparse_gpu.dot_into %b, %b, %m, %c contracting_dims = [1] x [0] {sparsity = #sparse}
      : memref<?x?xi8>, memref<?x?xi8>, memref<?x?xi16>, memref<?x?xi32>
  return
}

func.func @vector(%a: memref<?x?xf16>, %x: memref<?xf16>, %m: memref<?x?xi16>, %y: memref<?xf32>) {
  // expected-error @+1 {{only a product of two matrices has a kernel}}
  sparse_gpu.dot_into %a, %x, %m, %y contracting_dims = [1] x [0] {sparsity = #sparse}
      : memref<?x?xf16>, memref<?xf16>, memref<?x?xi16>, memref<?xf32>
  return
}
