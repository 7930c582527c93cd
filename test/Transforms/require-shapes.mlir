// RUN: sparse-gpu-opt %s --sparse-gpu-require-shapes | FileCheck %s
// RUN: %{host} %s -o %t && not %{run} %t 2>&1 | FileCheck %s --check-prefix=FAILS

// CHECK-LABEL: @product
// CHECK: require {{.*}}"dimension 1 of operand 0 is {0} but dimension 0 of operand 1 is {1}"
// CHECK: require {{.*}}"dimension 0 of operand 0 is {0} but dimension 0 of operand 2 is {1}"
// CHECK: require {{.*}}"dimension 1 of operand 1 is {0} but dimension 1 of operand 2 is {1}"
// CHECK-NEXT: linalg.matmul
func.func @product(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}

func.func @copy(%from: memref<?xf32>, %to: memref<?xf32>) {
  // FAILS: require-shapes.mlir:[[@LINE+1]]:3: error: dimension 0 of operand 0 is 9000 but dimension 0 of operand 1 is 2
  memref.copy %from, %to : memref<?xf32> to memref<?xf32>
  return
}

func.func @main() {
  %many = arith.constant 9000 : index
  %few = arith.constant 2 : index
  %from = memref.alloc(%many) : memref<?xf32>
  %to = memref.alloc(%few) : memref<?xf32>
  call @copy(%from, %to) : (memref<?xf32>, memref<?xf32>) -> ()
  return
}
