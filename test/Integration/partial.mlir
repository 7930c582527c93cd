// Stock passes finish a module in which ours have lowered only our ops.
//
// DEFINE: %{ours} = sparse-gpu-opt --convert-linalg-to-sparse-gpu --convert-sparse-tensors-to-loops=device=host \
// DEFINE:   --sparse-gpu-fuse-epilogues --convert-entry-maps-to-linalg --sparse-gpu-bufferize --expand-realloc --canonicalize \
// DEFINE:   --sparse-gpu-partial-pipeline='device=host memory=true'
// DEFINE: %{theirs} = mlir-opt --convert-bufferization-to-memref --convert-linalg-to-loops --convert-vector-to-scf \
// DEFINE:   --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-vector-to-llvm --gpu-to-llvm \
// DEFINE:   --reconcile-unrealized-casts
// RUN: %{ours} %s -o %t
// RUN: FileCheck %s --check-prefix=HALF < %t
// RUN: %{theirs} %t | %{run} | FileCheck %s

// Without --sparse-gpu-add-exits, a failure is still reported.
// RUN: sed 's/dense<\[0, 1, 1\]>/dense<[0, 1, 7]>/' %s | %{ours} | %{theirs} | not %{run} 2>&1 | FileCheck %s --check-prefix=FAULT
// FAULT: <stdin>:{{[0-9]+}}:{{[0-9]+}}: error: {{.*}}7

// The epilogue's loops are lowered, since the runtime takes their address.
// HALF-DAG: func.func @main
// HALF-DAG: llvm.call @sgpuSpMV
// HALF-DAG: llvm.call @erff

#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32}>
!S = tensor<2x2xf32, #csr>
!V = tensor<2xf32>
func.func @main() {
  %offsets = arith.constant dense<[0, 2, 3]> : tensor<3xi32>
  %columns = arith.constant dense<[0, 1, 1]> : tensor<3xi32>
  %values = arith.constant dense<[1.0, 2.0, -3.0]> : tensor<3xf32>
  %a = sparse_tensor.assemble (%offsets, %columns), %values : (tensor<3xi32>, tensor<3xi32>), tensor<3xf32> to !S
  %x = arith.constant dense<[10.0, 100.0]> : !V
  %zeros = arith.constant dense<0.0> : !V
  %y = linalg.matvec ins(%a, %x : !S, !V) outs(%zeros : !V) -> !V
  %signs = linalg.erf ins(%y : !V) outs(%zeros : !V) -> !V
  %c0 = arith.constant 0 : index
  %padding = arith.constant 0.0 : f32
  %all = vector.transfer_read %signs[%c0], %padding : !V, vector<2xf32>
  // CHECK: ( 1, -1 )
  vector.print %all : vector<2xf32>

  // The importer declines this op.
  %sizes = math.absf %a : !S
  // CHECK: values : ( 1, 2, 3 )
  sparse_tensor.print %sizes : !S
  return
}
