// RUN: %{host} %s | %{run} | FileCheck %s
// RUN: sed 's/xf16/xbf16/g' %s | %{host} | %{run} | FileCheck %s

#left = #sparse_gpu.sparsity<type = structured_n_m, index = 0, dimension = 1, n = 2, m = 4>
#right = #sparse_gpu.sparsity<type = structured_n_m, index = 1, dimension = 1, n = 2, m = 4>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // The row [0 5 0 7  1 2 0 0  0 0 3 4  6 0 0 8], and the columns 0..15 and all ones.
  %a = arith.constant dense<[[5.0, 7.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0]]> : tensor<1x8xf16>
  %meta = arith.constant dense<0xCE4D> : tensor<1x1xi16>
  %b = arith.constant dense<[[0.0, 1.0], [1.0, 1.0], [2.0, 1.0], [3.0, 1.0], [4.0, 1.0], [5.0, 1.0],
                             [6.0, 1.0], [7.0, 1.0], [8.0, 1.0], [9.0, 1.0], [10.0, 1.0], [11.0, 1.0],
                             [12.0, 1.0], [13.0, 1.0], [14.0, 1.0], [15.0, 1.0]]> : tensor<16x2xf16>

  // 5 + 21 + 4 + 10 + 30 + 44 + 72 + 120
  // CHECK: {{^306$}}
  // CHECK-NEXT: {{^36$}}
  %0 = sparse_gpu.dot %a, %b, %meta contracting_dims = [1] x [0] {sparsity = #left}
      : (tensor<1x8xf16>, tensor<16x2xf16>, tensor<1x1xi16>) -> tensor<1x2xf32>
  %left = tensor.extract %0[%c0, %c0] : tensor<1x2xf32>
  %right = tensor.extract %0[%c0, %c1] : tensor<1x2xf32>
  vector.print %left : f32
  vector.print %right : f32

  // The same, transposed.
  // CHECK-NEXT: {{^306$}}
  %1 = sparse_gpu.dot %b, %a, %meta contracting_dims = [0] x [1] {sparsity = #right}
      : (tensor<16x2xf16>, tensor<1x8xf16>, tensor<1x1xi16>) -> tensor<2x1xf32>
  %first = tensor.extract %1[%c0, %c0] : tensor<2x1xf32>
  vector.print %first : f32

  // With K = 4, the other nibbles are ignored. [0 5 0 7] meets 0, 2, 4 and 6.
  // CHECK-NEXT: {{^52$}}
  %group = tensor.extract_slice %a[0, 0] [1, 2] [1, 1] : tensor<1x8xf16> to tensor<1x2xf16>
  %even = tensor.extract_slice %b[0, 0] [4, 1] [2, 1] : tensor<16x2xf16> to tensor<4x1xf16>
  %2 = sparse_gpu.dot %group, %even, %meta contracting_dims = [1] x [0] {sparsity = #left}
      : (tensor<1x2xf16>, tensor<4x1xf16>, tensor<1x1xi16>) -> tensor<1x1xf32>
  %only = tensor.extract %2[%c0, %c0] : tensor<1x1xf32>
  vector.print %only : f32
  return
}
