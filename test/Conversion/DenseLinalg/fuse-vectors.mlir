// RUN: sparse-gpu-opt %s --sparse-gpu-place-buffers --sparse-gpu-fuse-vectors | FileCheck %s

!M = memref<?xf32>
!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
!V = !sparse_gpu.dn_vec<?xf32>

// CHECK-LABEL: @update_and_total
// CHECK-NEXT: linalg.generic {{.*}}["reduction"]} ins(%arg0 : {{.*}}) outs(%arg1, %arg2 : {{.*}}sparse_gpu.vectors = 1
// CHECK: %[[NEW:.*]] = arith.addf
// CHECK-NEXT: arith.mulf %[[NEW]], %[[NEW]]
// CHECK-NOT: linalg.dot
func.func @update_and_total(%x: !M, %y: !M, %total: memref<f32>) {
  linalg.add ins(%x, %y : !M, !M) outs(%y : !M)
  linalg.dot ins(%y, %y : !M, !M) outs(%total : memref<f32>)
  return
}

// The first op passes the second, with which it shares nothing.
// CHECK-LABEL: @past_another
// CHECK-NEXT: linalg.mul
// CHECK-NEXT: linalg.generic {{.*}}["parallel"]} ins(%arg2 : {{.*}}) outs(%arg1, %arg0 :
func.func @past_another(%p: !M, %x: !M, %r: !M, %total: memref<?x?xf32>) {
  linalg.add ins(%p, %x : !M, !M) outs(%x : !M)
  linalg.mul ins(%total, %total : memref<?x?xf32>, memref<?x?xf32>) outs(%total : memref<?x?xf32>)
  linalg.sub ins(%r, %p : !M, !M) outs(%p : !M)
  return
}

// CHECK-LABEL: @total_is_read
// CHECK-NEXT: linalg.dot
// CHECK-NEXT: linalg.broadcast
func.func @total_is_read(%x: !M, %total: memref<f32>) {
  linalg.dot ins(%x, %x : !M, !M) outs(%total : memref<f32>)
  linalg.broadcast ins(%total : memref<f32>) outs(%x : !M) dimensions = [0]
  return
}

// CHECK-LABEL: @shifted
// CHECK: linalg.add
// CHECK-NEXT: linalg.sub
func.func @shifted(%x: memref<8xf32>, %y: memref<8xf32>, %all: memref<9xf32>) {
  %low = memref.subview %all[0][8][1] : memref<9xf32> to memref<8xf32, strided<[1]>>
  %high = memref.subview %all[1][8][1] : memref<9xf32> to memref<8xf32, strided<[1], offset: 1>>
  linalg.add ins(%x, %x : memref<8xf32>, memref<8xf32>) outs(%low : memref<8xf32, strided<[1]>>)
  linalg.sub ins(%x, %high : memref<8xf32>, memref<8xf32, strided<[1], offset: 1>>) outs(%y : memref<8xf32>)
  return
}

// CHECK-LABEL: @product
// CHECK: %[[PARTS:.*]] = gpu.alloc
// CHECK-NEXT: sparse_gpu.spmv_dot {{.*}} dot(%arg1 : {{.*}}) into(%[[PARTS]] :
// CHECK-NEXT: linalg.generic {{.*}} ins(%[[PARTS]] : memref<2048xf64>) outs(%arg3 :
func.func @product(%a: !A, %x: !M, %y: !M, %total: memref<f32>) {
  %from = sparse_gpu.create_dn_vec %x : !M -> !V
  %to = sparse_gpu.create_dn_vec %y : !M -> !V
  sparse_gpu.spmv %a, %from, %to : !A, !V, !V
  linalg.dot ins(%x, %y : !M, !M) outs(%total : memref<f32>)
  return
}

// CHECK-LABEL: @changed_between
// CHECK-NOT: spmv_dot
func.func @changed_between(%a: !A, %x: !M, %y: !M, %total: memref<f32>, %number: f32) {
  %from = sparse_gpu.create_dn_vec %x : !M -> !V
  %to = sparse_gpu.create_dn_vec %y : !M -> !V
  sparse_gpu.spmv %a, %from, %to : !A, !V, !V
  linalg.fill ins(%number : f32) outs(%x : !M)
  linalg.dot ins(%x, %y : !M, !M) outs(%total : memref<f32>)
  return
}
