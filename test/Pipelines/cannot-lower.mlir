// RUN: not sparse-gpu-opt %s --sparse-gpu-pipeline 2>&1 | FileCheck %s --implicit-check-not=llvm.return
// RUN: not %{host} %s 2>&1 | FileCheck %s --implicit-check-not=llvm.return

func.func @main() -> index {
  // CHECK: cannot-lower.mlir:[[@LINE+1]]:9: error: 'gpu.thread_id' op cannot be lowered to LLVM
  %id = gpu.thread_id x
  return %id : index
}
