// RUN: %{diagnose} %s --sparse-gpu-place-buffers --convert-linalg-to-kernels | FileCheck %s

// CHECK-LABEL: @fill
// CHECK-NEXT: gpu.memset %arg0, %arg1
// CHECK-NEXT: return
func.func @fill(%m: memref<?xf32>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%m : memref<?xf32>)
  return
}

// A thread loads four elements before it stores any, beside its neighbours'.
// CHECK-LABEL: @transpose
// CHECK: gpu.launch
// CHECK-COUNT-4: memref.load %arg0
// CHECK-NOT: memref.store
// CHECK-DAG: %[[ROW:.*]] = arith.divui %[[FLAT:[0-9]+]], %c30
// CHECK-DAG: %[[COLUMN:.*]] = arith.remui %[[FLAT]], %c30
// CHECK: memref.store %{{.*}}, %arg1[%[[ROW]], %[[COLUMN]]]
func.func @transpose(%a: memref<30x20xf32>, %b: memref<20x30xf32>) {
  linalg.transpose ins(%a : memref<30x20xf32>) outs(%b : memref<20x30xf32>) permutation = [1, 0]
  return
}

// CHECK-LABEL: @long_dot
// CHECK: %[[PARTIALS:.*]] = gpu.alloc {{.*}}xf64>
// CHECK: gpu.launch blocks({{.*}}) in (%{{[^ ]*}} = %c2048{{.*}} workgroup
// CHECK: gpu.launch {{.*}} workgroup
// CHECK-NOT: gpu.launch
// CHECK: gpu.dealloc %[[PARTIALS]]
func.func @long_dot(%a: memref<10000000xf32>, %sum: memref<f32>) {
  linalg.dot ins(%a, %a : memref<10000000xf32>, memref<10000000xf32>) outs(%sum : memref<f32>)
  return
}

// CHECK-LABEL: @short_dot
// CHECK-NOT: gpu.alloc
// CHECK: gpu.launch
// CHECK-NOT: gpu.{{launch|barrier}}
func.func @short_dot(%a: memref<100xf32>, %sum: memref<f32>) {
  linalg.dot ins(%a, %a : memref<100xf32>, memref<100xf32>) outs(%sum : memref<f32>)
  return
}

// CHECK-LABEL: @empty
// CHECK-NEXT: return
func.func @empty(%a: memref<0x4xf32>, %b: memref<0x4xf32>) {
  linalg.copy ins(%a : memref<0x4xf32>) outs(%b : memref<0x4xf32>)
  return
}

// -----

func.func private @next() -> f32
func.func @calls(%a: memref<4xf32>) {
  linalg.map outs(%a : memref<4xf32>) (%x: f32) {
    // expected-error @+1 {{a linalg op on the GPU cannot hold 'func.call'}}
    %y = func.call @next() : () -> f32
    linalg.yield %y : f32
  }
  return
}

// -----

func.func @too_wide(%a: memref<4xf128>) {
  linalg.map outs(%a : memref<4xf128>) (%x: f128) {
    // expected-error @+1 {{a linalg op on the GPU cannot compute with 'f128'}}
    %y = arith.mulf %x, %x : f128
    linalg.yield %y : f128
  }
  return
}
