// RUN: sparse-gpu-opt %s --sparse-gpu-inline-steps | FileCheck %s

// CHECK-NOT: @square
func.func private @square(%x: memref<?xf32>) {
  linalg.square ins(%x : memref<?xf32>) outs(%x : memref<?xf32>)
  return
}

// CHECK-LABEL: func.func private @grows_the_stack
func.func private @grows_the_stack(%x: memref<4xf32>) {
  %copy = memref.alloca() : memref<4xf32>
  linalg.copy ins(%x : memref<4xf32>) outs(%copy : memref<4xf32>)
  return
}

// CHECK-LABEL: @main
// CHECK: scf.for
// CHECK-NEXT: linalg.square
// CHECK-NEXT: call @grows_the_stack
func.func @main(%x: memref<?xf32>, %y: memref<4xf32>, %n: index) {
  scf.for %i = %n to %n step %n {
    func.call @square(%x) : (memref<?xf32>) -> ()
    func.call @grows_the_stack(%y) : (memref<4xf32>) -> ()
  }
  return
}
