// RUN: sparse-gpu-opt %s --convert-linalg-to-sparse-gpu | FileCheck %s --implicit-check-not=linalg.generic
// RUN: sparse-gpu-opt %s --convert-linalg-to-sparse-gpu --convert-entry-maps-to-linalg \
// RUN:   | FileCheck %s --check-prefix=STEPS

!A = tensor<?x?xf32, #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>>
#scaling = {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
            iterator_types = ["parallel", "parallel"]}

// A chain is one map, whose result has its operand's pattern.
// CHECK-LABEL: @chain
// CHECK: sparse_gpu.map_entries %arg0 :
// CHECK: math.absf
// CHECK: math.sqrt
// CHECK: tensor.extract %arg1[%arg2]
// CHECK: sparse_gpu.yield_entry %{{[^ ]*}} : f32
// CHECK-NOT: map_entries
// STEPS-LABEL: @chain
// STEPS: %[[A:.*]] = sparse_gpu.normalize %arg0
// STEPS: %[[C:.*]] = sparse_gpu.empty_like %[[A]]
// STEPS: linalg.generic
// STEPS-NOT: sparse_gpu.filter
// STEPS: sparse_gpu.destroy_sp_mat %[[A]]
// STEPS: return %[[C]]
func.func @chain(%a: !A, %scales: tensor<?xf32>) -> !A {
  %size = math.absf %a : !A
  %root = math.sqrt %size : !A
  %scaled = linalg.generic #scaling ins(%scales : tensor<?xf32>) outs(%root : !A) {
  ^bb0(%scale: f32, %x: f32):
    %y = arith.mulf %x, %scale : f32
    linalg.yield %y : f32
  } -> !A
  return %scaled : !A
}

// A tensor that meets itself is not searched.
// CHECK-LABEL: @overlap
// CHECK: sparse_gpu.map_entries %arg0 with(%arg1 : !sparse_gpu.sp_mat<?x?xf32, csr, index>) :
// CHECK: sparse_gpu.yield_entry %{{.*}} if
// CHECK-NOT: map_entries
// STEPS-LABEL: @overlap
// STEPS: sparse_gpu.filter
func.func @overlap(%a: !A, %b: !A) -> !A {
  %square = arith.mulf %a, %a : !A
  %both = arith.mulf %square, %b : !A
  return %both : !A
}

// CHECK-LABEL: @used_twice
// CHECK-COUNT-2: sparse_gpu.map_entries
func.func @used_twice(%a: !A) -> (!A, !A) {
  %size = math.absf %a : !A
  %root = math.sqrt %size : !A
  return %size, %root : !A, !A
}
