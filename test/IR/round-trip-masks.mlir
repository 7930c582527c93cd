// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

!X = memref<?x4x?x64xbf16>
!L = memref<?x4x?xf32>
!Ids = memref<1x?xi32>
!Tiles = memref<1x1x?x?xi32>
!Bitmaps = memref<?x64xi64>
!List = memref<?xi32>

// CHECK-LABEL: @rules
// CHECK: sparse_gpu.masked_attention %arg0, %arg0, %arg0, %arg1, %arg2 before(%arg3) after(%arg3)
// CHECK-SAME: query_ids(%arg4 : memref<1x?xi32>) key_ids(%arg4 : memref<1x?xi32>) scale(%arg5) :
// CHECK-SAME: score {
func.func @rules(%x: !X, %y: !X, %sums: !L, %reach: index, %ids: !Ids, %number: f64) {
  sparse_gpu.masked_attention %x, %x, %x, %y, %sums before(%reach) after(%reach)
      query_ids(%ids : !Ids) key_ids(%ids : !Ids) scale(%number) : !X, !X, !X, !X, !L score {
  ^bb0(%sum: f32, %bias: f32, %i: index, %j: index, %head: index, %lag: index):
    sparse_gpu.yield %sum : f32
  }
  return
}

// CHECK-LABEL: @tiles
// CHECK: sparse_gpu.tile_mask async %arg0 into %arg4, %arg5, %arg6, %arg6 : !sparse_gpu.sp_mat
// CHECK: sparse_gpu.masked_attention_grad async [%{{.*}}] {{.*}} tiles(%arg4 : memref<1x1x?x?xi32>)
// CHECK-SAME: bitmaps(%arg5 : memref<?x64xi64>) offsets(%arg6 : memref<?xi32>) indices(%arg6 : memref<?xi32>) {kernel = "mma"} :
!A = !sparse_gpu.sp_mat<?x?xf32, coo, i64>
func.func @tiles(%a: !A, %x: !X, %y: !X, %sums: !L, %tiles: !Tiles, %bits: !Bitmaps, %list: !List) {
  %bitmaps, %indices, %entries, %t = sparse_gpu.tile_mask async %a into %tiles, %bits, %list, %list
      : !A, !Tiles, !Bitmaps, !List, !List
  %u = sparse_gpu.masked_attention_grad async [%t] %x, %x, %x, %x, %sums, %x, %y, %y, %y
      tiles(%tiles : !Tiles) bitmaps(%bits : !Bitmaps) offsets(%list : !List) indices(%list : !List)
      {kernel = "mma"} : !X, !X, !X, !X, !L, !X, !X, !X, !X
  return
}
