// RUN: %{diagnose} %s

func.func @strided(%a: memref<4xindex, strided<[2]>>) {
  // expected-error @+1 {{needs a contiguous array}}
  sparse_gpu.prefix_sum_in_place %a : memref<4xindex, strided<[2]>>
  return
}

// -----

!V = tensor<4xindex, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>
func.func @sparse(%a: !V) {
  // expected-error @+1 {{needs a dense array}}
  %r = sparse_gpu.prefix_sum %a : !V
  return
}

// -----

func.func @lengths(%a: memref<4xindex>, %keys: memref<5xindex>, %n: index) {
  // expected-error @+1 {{has 4 numbers but 5 keys}}
  sparse_gpu.sort_by_key_in_place %a by %keys below %n : memref<4xindex>, memref<5xindex>
  return
}
