// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline='device=host prune=true' | %{run} | FileCheck %s
// RUN: %{host} %s | not %{run} 2>&1 | FileCheck %s --check-prefix=EXACT

// Each row keeps its -5 and its 7, four times over.
// CHECK: {{^8$}}
// EXACT: error: the input is not 2:4
#half = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])}>
!H = tensor<16x16xf16>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %group = arith.constant dense<[1.0, -5.0, 2.0, 7.0]> : tensor<4xf16>
  %dense = tensor.generate {
  ^bb0(%i: index, %j: index):
    %place = arith.remui %j, %c4 : index
    %element = tensor.extract %group[%place] : tensor<4xf16>
    tensor.yield %element : f16
  } : !H
  %ones = arith.constant dense<1.0> : !H
  %zeros = arith.constant dense<0.0> : !H
  %a = sparse_tensor.convert %dense : !H to tensor<16x16xf16, #half>
  %sums = linalg.matmul ins(%a, %ones : tensor<16x16xf16, #half>, !H) outs(%zeros : !H) -> !H
  %first = tensor.extract %sums[%c0, %c0] : !H
  vector.print %first : f16
  return
}
