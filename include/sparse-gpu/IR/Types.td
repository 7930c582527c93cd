//===- Types.td - Descriptor types -------------------------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_TYPES_TD
#define SPARSE_GPU_IR_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "sparse-gpu/IR/Attributes.td"

class SparseGPU_Type<string name, string typeMnemonic>
    : TypeDef<SparseGPU_Dialect, name> {
  let mnemonic = typeMnemonic;
}

class SparseGPU_ShapedType<string name, string typeMnemonic>
    : SparseGPU_Type<name, typeMnemonic> {
  dag shaped = (ins ArrayRefParameter<"int64_t">:$shape,
                    "::mlir::Type":$elementType);
  let parameters = shaped;
  let assemblyFormat = "`<` custom<Shape>($shape, $elementType) `>`";
  let genVerifyDecl = 1;
}

def SparseGPU_SpMat : SparseGPU_ShapedType<"SpMat", "sp_mat"> {
  let summary = "sparse matrix";
  let description = [{
    For example `!sparse_gpu.sp_mat<?x?xf32, csr, i32>`: rows and columns, the
    element type, the format, and the type of offsets and column indices (`i32`,
    `i64` or `index`). Elements are `f16`, `bf16`, `f32`, `f64`, `complex<f32>`,
    `complex<f64>`, `i8` or `i32`.

    The descriptor owns the analysis of its pattern. Create it once and pass it
    around, and only the first product pays for that.
  }];
  let parameters = !con(shaped, (ins EnumParameter<SparseGPU_Format>:$format,
                                     "::mlir::Type":$indexType));
  let assemblyFormat =
      "`<` custom<Shape>($shape, $elementType) `,` $format `,` $indexType `>`";
}

def SparseGPU_DnMat : SparseGPU_ShapedType<"DnMat", "dn_mat"> {
  let summary = "dense matrix";
  let description = [{
    For example `!sparse_gpu.dn_mat<?x64xf32>`. Its order and leading dimension
    are known at run time.
  }];
}

def SparseGPU_DnVec : SparseGPU_ShapedType<"DnVec", "dn_vec"> {
  let summary = "dense vector";
  let description = [{
    For example `!sparse_gpu.dn_vec<?xf32>`.
  }];
}

def SparseGPU_SpGEMMDescr : SparseGPU_Type<"SpGEMMDescr", "spgemm_descr"> {
  let summary = "state of a step-by-step SpGEMM";
}

#endif // SPARSE_GPU_IR_TYPES_TD
