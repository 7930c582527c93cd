// RUN: sparse-gpu-opt %s --convert-linalg-to-sparse-gpu --convert-sparse-tensors-to-loops=fallback=error \
// RUN:   | FileCheck %s --implicit-check-not=sparse_tensor --implicit-check-not=call
// RUN: sparse-gpu-opt %s --convert-linalg-to-sparse-gpu --convert-sparse-tensors-to-loops \
// RUN:   --sparse-gpu-require-in-range --sparse-gpu-fuse-dense | FileCheck %s --check-prefix=FUSED

#csf = #sparse_tensor.encoding<{map = (i, j, k) -> (i : compressed, j : compressed, k : compressed)}>
#kij = #sparse_tensor.encoding<{map = (i, j, k) -> (k : compressed, i : compressed, j : compressed)}>
!T = tensor<4x5x6xf32, #csf>
!K = tensor<4x5x6xf32, #kij>

// A map shares its operand's indices, and so neither counts nor sorts.
// CHECK-LABEL: func.func @map(
// CHECK: %[[VALUES:.*]] = linalg.generic
// CHECK: math.tanh
// CHECK-NOT: sparse_gpu.
// CHECK: return %arg0, %arg1, %arg2, %arg3, %arg4, %arg5, %[[VALUES]]
func.func @map(%a: !T) -> !T {
  %r = math.tanh %a : !T
  return %r : !T
}

// FUSED-LABEL: func.func @chain(
// FUSED: linalg.generic
// FUSED-NEXT: ^bb0
// FUSED-NEXT: math.absf
// FUSED-NEXT: math.sqrt
// FUSED-NOT: linalg.generic
// FUSED: return
func.func @chain(%a: !T) -> !T {
  %size = math.absf %a : !T
  %root = math.sqrt %size : !T
  return %root : !T
}

// One stable sort leaves the other two levels in order.
// CHECK-LABEL: func.func @reorder(
// CHECK: sparse_gpu.sort_by_key
// CHECK-NOT: sparse_gpu.sort_by_key
// CHECK-COUNT-2: sparse_gpu.prefix_sum
// CHECK-NOT: sparse_gpu.
// CHECK: return
func.func @reorder(%a: !T) -> !K {
  %r = sparse_tensor.convert %a : !T to !K
  return %r : !K
}
