// DEFINE: %{lower} = sparse-gpu-opt %s --convert-linalg-to-sparse-gpu --convert-sparse-tensors-to-loops
// RUN: %{lower} 2>%t | FileCheck %s --implicit-check-not='{{[ #]}}sparse_tensor'
// RUN: FileCheck %s --check-prefix=WARNING < %t
// RUN: %{lower}=device=host -o /dev/null 2>&1 | count 0
// RUN: %{lower}='device=host explain=true' -o /dev/null 2>&1 | FileCheck %s --check-prefix=REMARK
// RUN: sparse-gpu-opt %s --sparse-gpu-pipeline | FileCheck %s --check-prefix=LLVM

// WARNING: warning: 'tensor.extract_slice' op has no kernel: {{.*}}; it runs as loops on the host
// WARNING-NOT: warning
// REMARK: remark: 'tensor.extract_slice' op {{.*}}; it runs as upstream's loops
// LLVM: llvm.call @sgpuScratchAlloc

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#vector = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
!S = tensor<8x8xf32, #csr>
!W = tensor<8x9xf32, #csr>
!D = tensor<8x8xf32>

// Only the op without a kernel leaves the device.
// CHECK-LABEL: func.func @mixed(%arg0: !sparse_gpu.sp_mat<8x9xf32, csr, index>
// CHECK: sparse_gpu.spmat_get_indices
// CHECK: call @sparse_gpu.extract_slice(
// CHECK: sparse_gpu.create_csr
// CHECK: sparse_gpu.matmul
func.func @mixed(%a: !W, %b: !D) -> !D {
  %part = tensor.extract_slice %a[0, 1] [8, 8] [1, 1] : !W to !S
  %r = linalg.matmul ins(%part, %b : !S, !D) outs(%b : !D) -> !D
  return %r : !D
}

// A tensor is its arrays and its size, so a query needs no copy.
// CHECK-LABEL: func.func @entries(%arg0: tensor<?xindex>, %arg1: tensor<?xindex>, %arg2: tensor<?xf32>, %arg3: index)
// CHECK-NOT: call
// CHECK: tensor.dim %arg2
func.func @entries(%v: tensor<?xf32, #vector>) -> index {
  %n = sparse_tensor.number_of_entries %v : tensor<?xf32, #vector>
  return %n : index
}

// CHECK-LABEL: func.func private @sparse_gpu.extract_slice(
// CHECK: %[[FIRST:.*]] = sparse_gpu.alloc_scratch() : memref<i8>
// CHECK: gpu.memcpy
// CHECK: scf.for
// CHECK: gpu.alloc
// CHECK: sparse_gpu.free_scratch %[[FIRST]] onward
// CHECK-NEXT: return
