// RUN: sparse-gpu-opt %s --sparse-gpu-fuse-epilogues=explain=true --verify-diagnostics | FileCheck %s
// RUN: sparse-gpu-opt %s --sparse-gpu-fuse-epilogues=backend=library | FileCheck %s --check-prefix=LIBRARY
// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline='device=host explain=true' -o %t 2>&1 | FileCheck %s --check-prefix=PIPELINE

// LIBRARY-NOT: epilogue

!A = !sparse_gpu.sp_mat<8x8xf32, csr, i32>
!D = tensor<8x4xf32>
!H = tensor<8x4xf16>

// CHECK-LABEL: @bias_and_cast
// CHECK: %[[R:.*]] = sparse_gpu.matmul {{.*}}, tensor<8x4xf16> epilogue ins(%arg3 : tensor<4xf32>)
// CHECK: arith.addf
// CHECK-NEXT: arith.truncf
// CHECK: sparse_gpu.destroy_sp_mat
// CHECK-NEXT: return %[[R]]
func.func @bias_and_cast(%a: !A, %b: !D, %init: !D, %bias: tensor<4xf32>, %half: !H) -> !H {
  // expected-remark @+1 {{2 ops become the product's epilogue}}
  %r = sparse_gpu.matmul %a, %b, %init : !A, !D, !D
  sparse_gpu.destroy_sp_mat %a : !A
  %wide = linalg.broadcast ins(%bias : tensor<4xf32>) outs(%init : !D) dimensions = [0]
  %sum = linalg.add ins(%r, %wide : !D, !D) outs(%init : !D) -> !D
  %cast = linalg.copy ins(%sum : !D) outs(%half : !H) -> !H
  return %cast : !H
}

// CHECK-LABEL: @obstacles
// CHECK-NOT: epilogue
func.func @obstacles(%a: !A, %b: !D, %other: tensor<4x8xf32>, %values: memref<?xf32>) -> (!D, !D, tensor<4x8xf32>, !D) {
  %shared = sparse_gpu.matmul %a, %b, %b : !A, !D, !D
  %size = linalg.abs ins(%shared : !D) outs(%b : !D) -> !D
  // expected-remark @+1 {{since its consumer rearranges the elements}}
  %r = sparse_gpu.matmul %a, %b, %b : !A, !D, !D
  %turned = linalg.transpose ins(%r : !D) outs(%other : tensor<4x8xf32>) permutation = [1, 0]
  // expected-remark @+1 {{since the matrix might change before the consumer}}
  %before = sparse_gpu.matmul %a, %b, %b : !A, !D, !D
  sparse_gpu.set_values %a, %values : !A, memref<?xf32>
  %late = linalg.abs ins(%before : !D) outs(%b : !D) -> !D
  return %shared, %size, %turned, %late : !D, !D, tensor<4x8xf32>, !D
}

// CHECK-LABEL: @residual
// CHECK-NOT: epilogue
// PIPELINE: is fused with its sddmm and spmm into one attention
func.func @residual(%a: !A, %q: !D, %k: !D) -> !D {
  %s = sparse_gpu.sampled_matmul %q, %k<transpose>, %a : !D, !D, !A
  sparse_gpu.row_softmax %s : !A
  // expected-remark @+1 {{since it is left for an attention}}
  %r = sparse_gpu.matmul %s, %k, %q : !A, !D, !D
  sparse_gpu.destroy_sp_mat %s : !A
  %sum = linalg.add ins(%r, %q : !D, !D) outs(%q : !D) -> !D
  return %sum : !D
}
