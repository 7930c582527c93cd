// RUN: sparse-gpu-opt %s | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --mlir-print-op-generic | sparse-gpu-opt | FileCheck %s
// RUN: sparse-gpu-opt %s --emit-bytecode | sparse-gpu-opt | FileCheck %s

!Any = !sparse_gpu.packed<?x?xbf16, format = auto>
!Blocks = !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>

// CHECK-LABEL: @packs
// CHECK-NEXT: sparse_gpu.pack_dense %arg0 : tensor<?x?xbf16> -> !sparse_gpu.packed<?x?xbf16, format = auto>
// CHECK-NEXT: sparse_gpu.pack_dense %arg1 : memref<128x?xf16> -> !sparse_gpu.packed<128x?xf16, format = blocks, block = 64>
func.func @packs(%tensor: tensor<?x?xbf16>, %memref: memref<128x?xf16>) -> (!Any, !Blocks) {
  %any = sparse_gpu.pack_dense %tensor : tensor<?x?xbf16> -> !Any
  %blocks = sparse_gpu.pack_dense %memref : memref<128x?xf16> -> !Blocks
  return %any, %blocks : !Any, !Blocks
}

// CHECK-LABEL: @transposed
// CHECK-NEXT: sparse_gpu.packed_dot %arg0, %arg1, %arg2 {transposed}
func.func @transposed(%w: !Blocks, %x: memref<128xf16>, %y: memref<?xf32>) {
  sparse_gpu.packed_dot %w, %x, %y {transposed} : !Blocks, memref<128xf16>, memref<?xf32>
  return
}
