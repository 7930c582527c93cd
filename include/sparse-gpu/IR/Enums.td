//===- Enums.td - Enums ------------------------------------*- tablegen -*-===//
//
// Where the runtime has the same enum, the numbers are those of Runtime.h.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_IR_ENUMS_TD
#define SPARSE_GPU_IR_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class SparseGPU_Enum<string name, string summary, list<EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::mlir::sparse_gpu";
}

def SparseGPU_Format : SparseGPU_Enum<"Format", "storage format", [
  I32EnumCase<"CSR", 0, "csr">,
  I32EnumCase<"CSC", 1, "csc">,
  I32EnumCase<"COO", 2, "coo">,
  I32EnumCase<"BSR", 3, "bsr">,
  I32EnumCase<"BlockedELL", 4, "blocked_ell">]>;

def SparseGPU_Order : SparseGPU_Enum<"Order", "layout of a dense matrix", [
  I32EnumCase<"RowMajor", 0, "row_major">,
  I32EnumCase<"ColumnMajor", 1, "column_major">]>;

def SparseGPU_Reduction
    : SparseGPU_Enum<"Reduction", "how a product's terms combine", [
  I32EnumCase<"Sum", 0, "sum">,
  I32EnumCase<"Mean", 1, "mean">,
  I32EnumCase<"Min", 2, "min">,
  I32EnumCase<"Max", 3, "max">,
  I32EnumCase<"Or", 4, "or">,
  I32EnumCase<"MinOrZero", 5, "min_or_zero">,
  I32EnumCase<"MaxOrZero", 6, "max_or_zero">]>;

def SparseGPU_Triangle : SparseGPU_Enum<"Triangle", "a half of a matrix", [
  I32EnumCase<"Lower", 0, "lower">,
  I32EnumCase<"Upper", 1, "upper">]>;

def SparseGPU_Mode : SparseGPU_Enum<"Mode", "how an operand is read", [
  I32EnumCase<"NonTranspose", 0, "non_transpose">,
  I32EnumCase<"Transpose", 1, "transpose">,
  I32EnumCase<"ConjugateTranspose", 2, "conjugate_transpose">]>;

def SparseGPU_SpMMAlg : SparseGPU_Enum<"SpMMAlg", "cuSPARSE's SpMM algorithm", [
  I32EnumCase<"Default", 0, "default">,
  I32EnumCase<"CsrAlg1", 1, "csr_alg1">,
  I32EnumCase<"CsrAlg2", 2, "csr_alg2">,
  I32EnumCase<"CsrAlg3", 3, "csr_alg3">,
  I32EnumCase<"CooAlg1", 4, "coo_alg1">,
  I32EnumCase<"CooAlg2", 5, "coo_alg2">,
  I32EnumCase<"CooAlg3", 6, "coo_alg3">,
  I32EnumCase<"CooAlg4", 7, "coo_alg4">,
  I32EnumCase<"BlockedEllAlg1", 8, "blocked_ell_alg1">,
  I32EnumCase<"BsrAlg1", 9, "bsr_alg1">]>;

def SparseGPU_SpGEMMKind : SparseGPU_Enum<"SpGEMMKind", "a step of SpGEMM", [
  I32EnumCase<"WorkEstimation", 0, "work_estimation">,
  I32EnumCase<"Compute", 1, "compute">]>;

def SparseGPU_Backend : SparseGPU_Enum<"Backend", "what runs a product", [
  I32EnumCase<"Auto", 0, "auto">,
  I32EnumCase<"Library", 1, "library">,
  I32EnumCase<"Generated", 2, "generated">]>;

def SparseGPU_Packing : SparseGPU_Enum<"Packing", "format of packed weights", [
  I32EnumCase<"TwoFour", 0, "two_four">,
  I32EnumCase<"Blocks", 1, "blocks">,
  I32EnumCase<"Unstructured", 2, "unstructured">,
  I32EnumCase<"Auto", 3, "auto">]>;

def SparseGPU_SparsityType
    : SparseGPU_Enum<"SparsityType", "kind of structured sparsity", [
  I32EnumCase<"Invalid", 0, "invalid">,
  I32EnumCase<"StructuredNM", 1, "structured_n_m">]>;

#endif // SPARSE_GPU_IR_ENUMS_TD
