// RUN: %{diagnose} %s

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!Csc = !sparse_gpu.sp_mat<?x?xf32, csc, i32>
!Coo = !sparse_gpu.sp_mat<?x?xf32, coo, i32>
!Blocks = !sparse_gpu.sp_mat<?x?xf32, bsr<?x?>, i32>
!Ell = !sparse_gpu.sp_mat<4x4xf32, blocked_ell<2x2>, i32>
!A48 = !sparse_gpu.sp_mat<4x8xf32, csr, i32>
!A44 = !sparse_gpu.sp_mat<4x4xf32, csr, i32>
!A64 = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
!Bytes = !sparse_gpu.sp_mat<?x?xi8, csr, i32>
!Dense = !sparse_gpu.any_dense
!D = !sparse_gpu.dn_mat<?x?xf32>
!D23 = !sparse_gpu.dn_mat<2x3xf32>
!D43 = !sparse_gpu.dn_mat<4x3xf32>
!D64 = !sparse_gpu.dn_mat<?x?xf64>
!V = !sparse_gpu.dn_vec<?xf32>
!V3 = !sparse_gpu.dn_vec<3xf32>

func.func @values_and_format(%a: !A64) {
  // expected-error @+1 {{can change only the element type}}
  %0 = sparse_gpu.convert_values %a : !A64 -> !Csc
  return
}

func.func @values_to_integers(%a: !A) {
  // expected-error @+1 {{cannot convert f32 values to i8; it takes f16, bf16, f32 and f64}}
  %0 = sparse_gpu.convert_values %a : !A -> !Bytes
  return
}

func.func @to_ell(%a: !A) {
  // expected-error @+1 {{cannot convert to blocked_ell}}
  %b = sparse_gpu.convert %a : !A -> !Ell
  return
}

func.func @to_unknown_blocks(%a: !D) {
  // expected-error @+1 {{needs a static block size for its result}}
  %b = sparse_gpu.from_dense %a : !D -> !Blocks
  return
}

func.func @convert_elements(%a: !A) {
  // expected-error @+1 {{the operand has f32 elements but the result has f64}}
  %b = sparse_gpu.convert %a : !A -> !A64
  return
}

func.func @sort_shape(%a: !A48) {
  // expected-error @+1 {{the operand has 8 columns but the result has 4}}
  %b = sparse_gpu.sort %a : !A48 -> !A44
  return
}

func.func @transpose_shape(%a: !A48) {
  // expected-error @+1 {{the operand transposed has 8 rows but the result has 4}}
  %b = sparse_gpu.transpose %a : !A48 -> !A48
  return
}

func.func @to_dense_shape(%a: !A48, %b: !D43) {
  // expected-error @+1 {{A has 8 columns but the result has 3}}
  sparse_gpu.to_dense %a, %b : !A48, !D43
  return
}

func.func @add_integers(%a: !Bytes, %b: !Bytes) {
  // expected-error @+1 {{cannot add matrices of i8}}
  %c = sparse_gpu.add %a, %b : !Bytes, !Bytes -> !Bytes
  return
}

func.func @add_shapes(%a: !A48, %b: !A48) {
  // expected-error @+1 {{A has 4 rows but B transposed has 8}}
  %c = sparse_gpu.add %a, %b<transpose> : !A48, !A48 -> !A
  return
}

func.func @add_result_of_a(%a: !A48, %b: !A) {
  // expected-error @+1 {{A has 8 columns but the result has 4}}
  %c = sparse_gpu.add %a, %b : !A48, !A -> !A44
  return
}

func.func @add_result_of_b(%a: !A, %b: !A48) {
  // expected-error @+1 {{B has 8 columns but the result has 4}}
  %c = sparse_gpu.add %a, %b : !A, !A48 -> !A44
  return
}

func.func @spgemm_format(%a: !A, %b: !A) {
  // expected-error @+1 {{C must be csr, not csc}}
  %c = sparse_gpu.spgemm %a, %b : !A, !A -> !Csc
  return
}

func.func @spgemm_beta(%a: !A, %b: !A, %s: f32) {
  // expected-error @+1 {{has a beta but nothing to add}}
  %c = sparse_gpu.spgemm %a, %b beta(%s) : !A, !A -> !A
  return
}

func.func @spgemm_addend(%a: !A44, %b: !A48) {
  // expected-error @+1 {{the product has 8 columns but D has 4}}
  %c = sparse_gpu.spgemm %a, %b plus(%a : !A44) : !A44, !A48 -> !A
  return
}

func.func @solve_type(%a: !Bytes, %b: !D, %c: !D) {
  // expected-error @+1 {{cannot solve in i8}}
  sparse_gpu.spsm %a, %b, %c triangle<lower> : !Bytes, !D, !D
  return
}

func.func @solve_elements(%a: !A, %b: !D64, %c: !D) {
  // expected-error @+1 {{A has f32 elements but B has f64}}
  sparse_gpu.spsm %a, %b, %c triangle<lower> : !A, !D64, !D
  return
}

func.func @solve_square(%a: !A48, %b: !V, %c: !V) {
  // expected-error @+1 {{A is 4 by 8, but must be square}}
  sparse_gpu.spsv %a, %b, %c triangle<lower> : !A48, !V, !V
  return
}

func.func @solve_length(%a: !A44, %b: !V3, %c: !V) {
  // expected-error @+1 {{A has 4 rows but b has 3 elements}}
  sparse_gpu.spsv %a, %b, %c triangle<lower> : !A44, !V3, !V
  return
}

func.func @solve_rows(%a: !A44, %b: !D, %c: !D23) {
  // expected-error @+1 {{A has 4 columns but X has 2 rows}}
  sparse_gpu.spsm %a, %b, %c triangle<lower> : !A44, !D, !D23
  return
}

func.func @solve_in_place(%a: !A, %b: !D) {
  // expected-error @+1 {{cannot solve in place with a transposed B}}
  sparse_gpu.spsm %a, %b<transpose>, %b triangle<lower> : !A, !D, !D
  return
}

func.func @vector_for_matrix(%a: !A, %b: !V, %c: !D) {
  // expected-error @+1 {{must be dense matrix, but got '!sparse_gpu.dn_vec<?xf32>'}}
  sparse_gpu.spmm %a, %b, %c : !A, !V, !D
  return
}

func.func @dense_for_sparse(%a: !D, %b: !D, %c: !D) {
  // expected-error @+1 {{must be sparse matrix, but got '!sparse_gpu.dn_mat<?x?xf32>'}}
  sparse_gpu.spmm %a, %b, %c : !D, !D, !D
  return
}

func.func @two_betas(%a: !A, %b: !D, %c: !D, %s: f32) {
  // expected-error @+1 {{has both a beta and 'accumulate'}}
  sparse_gpu.spmm %a, %b, %c beta(%s) {accumulate} : !A, !D, !D
  return
}

func.func @scalar_of_any(%a: !A, %b: !D, %c: !Dense, %s: !Dense) {
  // expected-error @+1 {{needs the type of its result for alpha or beta}}
  sparse_gpu.spmm %a, %b, %c alpha(%s) : !A, !D, !Dense
  return
}

func.func @strided_workspace(%a: !A, %b: !V, %c: !V, %w: memref<?xi8, strided<[2]>>) {
  // expected-error @+1 {{the workspace must be contiguous, but the stride is 2}}
  sparse_gpu.spmv_preprocess %a, %b, %c workspace(%w : memref<?xi8, strided<[2]>>) : !A, !V, !V
  return
}

func.func @size_of_a_bad_product(%a: !D, %b: !D, %c: !A) {
  // expected-error @+1 {{cannot conjugate an operand}}
  %n = sparse_gpu.sddmm_buffer_size %a<conjugate_transpose>, %b, %c : !D, !D, !A
  return
}

func.func @alg_and_kernel(%a: !A, %b: !D, %c: !D) {
  // expected-error @+1 {{names both a cuSPARSE algorithm and a kernel}}
  sparse_gpu.spmm %a, %b, %c {alg = #sparse_gpu.spmm_alg<csr_alg1>, kernel = "rows"} : !A, !D, !D
  return
}

func.func @alg_format(%a: !Coo, %b: !D, %c: !D) {
  // expected-error @+1 {{algorithm csr_alg1 needs a csr or csc matrix, but A is coo}}
  sparse_gpu.spmm %a, %b, %c {alg = #sparse_gpu.spmm_alg<csr_alg1>} : !Coo, !D, !D
  return
}

func.func @alg_blocks(%a: !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>, %b: !D, %c: !D) {
  // expected-error @+1 {{algorithm bsr_alg1 needs square blocks}}
  sparse_gpu.spmm %a, %b, %c {alg = #sparse_gpu.spmm_alg<bsr_alg1>} : !sparse_gpu.sp_mat<?x?xf32, bsr<2x4>, i32>, !D, !D
  return
}

func.func @alg_indices(%a: !sparse_gpu.sp_mat<?x?xf32, blocked_ell<2x2>, i64>, %b: !D, %c: !D) {
  // expected-error @+1 {{algorithm blocked_ell_alg1 needs 32-bit indices}}
  sparse_gpu.spmm %a, %b, %c {alg = #sparse_gpu.spmm_alg<blocked_ell_alg1>} : !sparse_gpu.sp_mat<?x?xf32, blocked_ell<2x2>, i64>, !D, !D
  return
}
