// A failure prints the op's location, stops the program, and exits non-zero.
// RUN: %{host} %s -o %t
// RUN: not %{run} %t -e shapes 2>&1 | FileCheck %s --check-prefix=SHAPES --implicit-check-not=12345
// RUN: not %{run} %t -e declared 2>&1 | FileCheck %s --check-prefix=DECLARED
// RUN: not %{run} %t -e overflow 2>&1 | FileCheck %s --check-prefix=OVERFLOW
// RUN: not %{run} %t -e assertion 2>&1 | FileCheck %s --check-prefix=ASSERTION

!A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>

func.func private @empty(%cols: index) -> !A {
  %zero = arith.constant 0 : index
  %offsets = memref.get_global @zero : memref<1xi32>
  %columns = memref.alloc() : memref<0xi32>
  %values = memref.alloc() : memref<0xf32>
  %a = sparse_gpu.create_csr %zero, %cols, %offsets, %columns, %values : memref<1xi32>, memref<0xi32>, memref<0xf32> -> !A
  return %a : !A
}
memref.global "private" constant @zero : memref<1xi32> = dense<0>

func.func @shapes() {
  %seven = arith.constant 7 : index
  %a = call @empty(%seven) : (index) -> !A
  // SHAPES: failures.mlir:[[@LINE+1]]:8: error: A has 7 columns but B has 0 rows
  %c = sparse_gpu.spgemm %a, %a : !A, !A -> !A
  sparse_gpu.destroy_sp_mat %c : !A
  %late = arith.constant 12345 : index
  vector.print %late : index
  return
}

func.func @declared() {
  %five = arith.constant 5 : index
  %a = call @empty(%five) : (index) -> !A
  // DECLARED: failures.mlir:[[@LINE+1]]:8: error: dimension 1 is 5, but the descriptor's type says 6
  %c = sparse_gpu.spgemm %a<transpose>, %a : !A, !A -> !sparse_gpu.sp_mat<5x6xf32, csr, i32>
  sparse_gpu.destroy_sp_mat %c : !sparse_gpu.sp_mat<5x6xf32, csr, i32>
  return
}

func.func private @allocate(%n: index) -> memref<?x?xf32> {
  // OVERFLOW: failures.mlir:[[@LINE+1]]:8: error: the buffer's size is negative, or too large to count
  %m = memref.alloc(%n, %n) : memref<?x?xf32>
  return %m : memref<?x?xf32>
}

func.func @overflow() {
  %huge = arith.constant 0x100000000 : index
  %m = call @allocate(%huge) : (index) -> memref<?x?xf32>
  return
}

func.func @assertion() {
  %false = arith.constant false
  // ASSERTION: failures.mlir:[[@LINE+1]]:3: error: the set {0} is not empty
  cf.assert %false, "the set {0} is not empty"
  return
}
