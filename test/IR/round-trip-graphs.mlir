// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

!G = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!X = memref<?x4x4xf16>
!M = memref<?x4xf32>

// CHECK-LABEL: @attention
// CHECK: sparse_gpu.scored_attention %arg0, %arg1, %arg1, %arg1, %arg2 weights(%arg3 : memref<?x4xf32>) scale(%arg4) :
// CHECK-SAME: term {
// CHECK: sparse_gpu.scored_attention_grad {{.*}} bias(%arg3 : memref<?x4xf32>) dropout(%arg4) seed(%arg5 : memref<1xi64>)
// CHECK-SAME: weights_grad(%arg2 : memref<?x4x4xf16>) bias_grad(%arg3 : memref<?x4xf32>) {kernel = "rows"} :
// CHECK-SAME: score {
func.func @attention(%g: !G, %x: !X, %y: !X, %m: !M, %number: f64, %seed: memref<1xi64>) {
  sparse_gpu.scored_attention %g, %x, %x, %x, %y weights(%m : !M) scale(%number)
      : !G, !X, !X, !X, !X term {
  ^bb0(%q: f32, %k: f32, %w: f32):
    sparse_gpu.yield %k : f32
  }
  sparse_gpu.scored_attention_grad %g, %x, %x, %x, %x, %y, %y, %y bias(%m : !M) dropout(%number)
      seed(%seed : memref<1xi64>) weights_grad(%y : !X) bias_grad(%m : !M) {kernel = "rows"}
      : !G, !X, !X, !X, !X, !X, !X, !X score {
  ^bb0(%sum: f32, %bias: f32, %i: index, %j: index, %head: index):
    sparse_gpu.yield %bias : f32
  }
  return
}

// CHECK-LABEL: @extremum
// CHECK: sparse_gpu.extremum_grad %arg0, %arg1, %arg1, %arg2 a_grad(%arg3 : memref<?xf32>) {reduce = #sparse_gpu.reduce<min>}
// CHECK: sparse_gpu.fold_rows %arg0<transpose>, %arg4, %arg5(%arg6, %arg6)
!B = memref<?x3xf32>
func.func @extremum(%a: !G, %b: !B, %db: !B, %da: memref<?xf32>, %heads: index, %aligned: i1, %word: i64) {
  sparse_gpu.extremum_grad %a, %b, %b, %db a_grad(%da : memref<?xf32>)
      {reduce = #sparse_gpu.reduce<min>} : !G, !B, !B, !B
  sparse_gpu.fold_rows %a<transpose>, %heads, %aligned(%word, %word) : !G
  return
}

// CHECK-LABEL: @aggregate
// CHECK: sparse_gpu.aggregate %arg0, %arg1, %arg2 {mean, reversed, transposed} : memref<2x?xi32>,
!D = !sparse_gpu.dn_mat<?x8xbf16>
func.func @aggregate(%edges: memref<2x?xi32>, %x: !D, %out: !D) {
  sparse_gpu.aggregate %edges, %x, %out {mean, reversed, transposed} : memref<2x?xi32>, !D, !D
  return
}
