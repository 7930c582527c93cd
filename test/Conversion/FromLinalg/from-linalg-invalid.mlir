// Why no op of ours takes each of these. Some then run as steps over their arrays.
// RUN: %{diagnose} %s --convert-linalg-to-sparse-gpu --convert-sparse-tensors-to-loops='fallback=error explain=true'

#ell = #sparse_tensor.encoding<{map = (i, j) -> (i : compressed, j : dense)}>
func.func @format(%a: tensor<8x8xf32, #ell>) -> tensor<8x8xf32> {
  // expected-remark @+1 {{the encoding must be CSR, CSC, COO, DCSR, DCSC, BSR, a batch of CSR, or 2:4}}
  %r = sparse_tensor.convert %a : tensor<8x8xf32, #ell> to tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @elements(%a: tensor<8x8xi1, #csr>) -> tensor<8x8xi1> {
  // expected-remark @+1 {{elements must be f16}}
  %r = sparse_tensor.convert %a : tensor<8x8xi1, #csr> to tensor<8x8xi1>
  return %r : tensor<8x8xi1>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @extract(%a: tensor<8x8xf32, #csr>, %i: index) -> f32 {
  // expected-error @+1 {{'tensor.extract' op has no kernel: the GPU runs it only on dense tensors}}
  %x = tensor.extract %a[%i, %i] : tensor<8x8xf32, #csr>
  return %x : f32
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @sparse_result(%a: tensor<8x8xf32, #csr>, %b: tensor<8x8xf32>) -> tensor<8x8xf32, #csr> {
  // expected-error @+1 {{a sparse matrix times a dense one has a dense result}}
  %r = linalg.matmul ins(%a, %b : tensor<8x8xf32, #csr>, tensor<8x8xf32>) outs(%a : tensor<8x8xf32, #csr>) -> tensor<8x8xf32, #csr>
  return %r : tensor<8x8xf32, #csr>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @unsampled(%a: tensor<8x8xf32>, %s: tensor<8x8xf32, #csr>) -> tensor<8x8xf32, #csr> {
  // expected-error @+1 {{a product of dense tensors is sparse only where a sparse operand samples it}}
  %r = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>) outs(%s : tensor<8x8xf32, #csr>) -> tensor<8x8xf32, #csr>
  return %r : tensor<8x8xf32, #csr>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @zeros_would_count(%a: tensor<8x8xf32, #csr>, %y: tensor<8xf32>) -> tensor<8xf32> {
  // expected-error @+1 {{its term would count where the sparse matrix has no entry}}
  %r = linalg.reduce { arith.maximumf } ins(%a : tensor<8x8xf32, #csr>) outs(%y : tensor<8xf32>) dimensions = [1]
  return %r : tensor<8xf32>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @total(%a: tensor<8x8xf32, #csr>, %y: tensor<f32>) -> tensor<f32> {
  // expected-remark @+1 {{it reduces 2 loops, but a product reduces one}}
  %r = linalg.reduce { arith.addf } ins(%a : tensor<8x8xf32, #csr>) outs(%y : tensor<f32>) dimensions = [0, 1]
  return %r : tensor<f32>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
!S = tensor<8x8xf32, #csr>
func.func @elementwise(%a: !S, %y: !S) -> !S {
  // expected-error @+1 {{might not give zero where entries are missing; compute it in a sparse_tensor.unary}}
  %r = linalg.exp ins(%a : !S) outs(%y : !S) -> !S
  return %r : !S
}

// -----

// The match of this body moves a product out of it, and flattens two regions.
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @outer_number(%a: tensor<?x?xf32, #csr>, %s: tensor<f32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %start = arith.constant 1.0 : f32
  // expected-error @+1 {{its term may use only the two elements and constants}}
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, k) -> (i, k)>, affine_map<(i, k) -> ()>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%a, %s : tensor<?x?xf32, #csr>, tensor<f32>) outs(%y : tensor<?xf32>) {
  ^bb0(%x: f32, %by: f32, %old: f32):
    %square = arith.mulf %by, %by : f32
    %term = sparse_tensor.unary %x : f32 to f32 present={
    ^bb0(%p: f32):
      %moved = arith.addf %p, %square : f32
      sparse_tensor.yield %moved : f32
    } absent={}
    %new = sparse_tensor.reduce %old, %term, %start : f32 {
    ^bb0(%p: f32, %q: f32):
      %least = arith.minimumf %p, %q : f32
      sparse_tensor.yield %least : f32
    }
    linalg.yield %new : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// The next two have a form, but types that our ops lack.
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @integer_spgemm(%a: tensor<?x?xi32, #csr>) -> tensor<?x?xi32, #csr> {
  // expected-error @+1 {{'sparse_gpu.spgemm' op cannot multiply i32 into i32}}
  %r = linalg.matmul ins(%a, %a : tensor<?x?xi32, #csr>, tensor<?x?xi32, #csr>) outs(%a : tensor<?x?xi32, #csr>) -> tensor<?x?xi32, #csr>
  return %r : tensor<?x?xi32, #csr>
}

// -----

#half = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])}>
func.func @wide_two_four(%w: tensor<16x16xf64, #half>, %b: tensor<16x16xf64>) -> tensor<16x16xf64> {
  // expected-error @+1 {{'sparse_gpu.compress' op}}
  %r = linalg.matmul ins(%w, %b : tensor<16x16xf64, #half>, tensor<16x16xf64>) outs(%b : tensor<16x16xf64>) -> tensor<16x16xf64>
  return %r : tensor<16x16xf64>
}

// -----

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
func.func @extra_loop(%a: tensor<8x8xf32, #csr>) -> tensor<8x8xf32, #csr> {
  // expected-error @+1 {{loop 2 must be parallel if the output has it, and else a reduction}}
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%a : tensor<8x8xf32, #csr>) outs(%a : tensor<8x8xf32, #csr>) {
  ^bb0(%x: f32, %old: f32):
    linalg.yield %x : f32
  } -> tensor<8x8xf32, #csr>
  return %r : tensor<8x8xf32, #csr>
}
