// A program for CUDA does not fall back to the host.
// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline=device=cuda | not %{run} 2>&1 | FileCheck %s

func.func @main() {
  // CHECK: no-gpu.mlir:[[@LINE+1]]:8: error: {{.*(CUDA|GPU)}}
  %d = sparse_gpu.spgemm_create_descr
  sparse_gpu.spgemm_destroy_descr %d
  return
}
