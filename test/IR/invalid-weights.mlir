// RUN: sparse-gpu-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{the format two_four has no block size}}
func.func private @type(!sparse_gpu.packed<?x?xf16, block = 16>)

// -----

// expected-error @+1 {{the side of a block must be 16, 32, 64 or 128, not 8}}
func.func private @type(!sparse_gpu.packed<?x?xf16, format = blocks, block = 8>)

// -----

// expected-error @+1 {{the weights have 96 columns, which is no multiple of the block's 64}}
func.func private @type(!sparse_gpu.packed<64x96xf16, format = blocks, block = 64>)

// -----

// expected-error @+1 {{f16 or bf16 weights, not i8}}
func.func private @type(!sparse_gpu.packed<?x?xi8, format = unstructured>)

// -----

// expected-error @+1 {{needs one matrix, not weights of rank 3}}
func.func private @type(!sparse_gpu.packed<2x?x?xf16, format = auto>)

// -----

!W = !sparse_gpu.packed<8x8xf16, format = auto>
func.func @op(%dense: tensor<8x9xf16>) {
  // expected-error @+1 {{the result}}
  %w = sparse_gpu.pack_dense %dense : tensor<8x9xf16> -> !W
  return
}

// -----

!W = !sparse_gpu.packed<8x16xf16, format = auto>
func.func @op(%values: tensor<8x8xf16>, %meta: tensor<8x1xi16>) {
  // expected-error @+1 {{gives the format two_four, not auto; use pack_dense}}
  %w = sparse_gpu.pack %values, %meta : tensor<8x8xf16>, tensor<8x1xi16> -> !W
  return
}

// -----

!W = !sparse_gpu.packed<8x16xf16>
func.func @op(%w: !W, %x: memref<16xf16>, %y: memref<16xf32>) {
  // expected-error @+1 {{the dense operand's contracting size is 16, but the sparse operand's is 8}}
  sparse_gpu.packed_dot %w, %x, %y {transposed} : !W, memref<16xf16>, memref<16xf32>
  return
}

// -----

!W = !sparse_gpu.packed<?x?xf16, format = unstructured>
func.func @op(%w: !W, %x: memref<?x2x2xf16>, %y: memref<?x2x2xf32>) {
  // expected-error @+1 {{the format unstructured needs a dense operand of rank 1 or 2, not 3}}
  sparse_gpu.packed_dot %w, %x, %y : !W, memref<?x2x2xf16>, memref<?x2x2xf32>
  return
}

// -----

!W = !sparse_gpu.packed<?x?xf16, format = unstructured>
func.func @op(%w: !W, %x: memref<?xf16>, %y: memref<?xf32>) {
  // expected-error @+1 {{has a config, which only a product on 2:4 weights takes}}
  sparse_gpu.packed_dot %w, %x, %y {config = #sparse_gpu.mma_config<m = 16>} : !W, memref<?xf16>, memref<?xf32>
  return
}
