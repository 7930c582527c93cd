// The runtime aligns buffers to 256 bytes, so a request for more is refused.
// RUN: not %{host} %s 2>&1 | FileCheck %s

func.func @main() -> memref<4xf32> {
  // CHECK: alignment.mlir:[[@LINE+1]]:8: error: {{.*}}align
  %m = memref.alloc() {alignment = 4096} : memref<4xf32>
  return %m : memref<4xf32>
}
