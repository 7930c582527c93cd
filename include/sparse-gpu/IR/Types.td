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
    element type, the format, and the type of offsets and indices (`i32`, `i64`
    or `index`). Elements are `f16`, `bf16`, `f32`, `f64`, `complex<f32>`,
    `complex<f64>`, `i8` or `i32`.

    The format is `csr`, `csc`, `coo`, or one with the size of its blocks, as in
    `bsr<2x4>`, `bsr<?x?>` and `blocked_ell<16x16>`. The index base, and whether
    the descriptor stands for a batch, are known at run time.

    The descriptor owns the analysis of its pattern. Create it once and pass it
    around, and only the first product pays for that.
  }];
  let parameters = !con(shaped, (ins EnumParameter<SparseGPU_Format>:$format,
                                     "::mlir::Type":$indexType,
                                     ArrayRefParameter<"int64_t">:$blockShape));
  let assemblyFormat = [{
    `<` custom<Shape>($shape, $elementType) `,` $format ``
    custom<BlockShape>($blockShape) `,` $indexType `>`
  }];
  let builders = [
    TypeBuilder<(ins "ArrayRef<int64_t>":$shape, "Type":$elementType,
                     "Format":$format, "Type":$indexType), [{
      return $_get($_ctxt, shape, elementType, format, indexType,
                   ArrayRef<int64_t>());
    }]>
  ];
  let extraClassDeclaration = [{
    /// A dynamic block size is negative.
    SgpuStorage getStorage() const;
    /// The same with another element type.
    SpMatType clone(Type element) const {
      return get(getContext(), getShape(), element, getFormat(), getIndexType(),
                 getBlockShape());
    }
  }];
}

def SparseGPU_DnMat : SparseGPU_ShapedType<"DnMat", "dn_mat"> {
  let summary = "dense matrix";
  let description = [{
    For example `!sparse_gpu.dn_mat<?x64xf32>`. Its order, leading dimension and
    batch are known at run time.
  }];
}

def SparseGPU_DnVec : SparseGPU_ShapedType<"DnVec", "dn_vec"> {
  let summary = "dense vector";
  let description = [{
    For example `!sparse_gpu.dn_vec<?xf32>`.
  }];
}

def SparseGPU_AnySpMat : SparseGPU_Type<"AnySpMat", "any_sp_mat"> {
  let summary = "sparse matrix of unknown type";
  let description = [{
    A product on a descriptor of unknown type is checked at run time, and runs
    on cuSPARSE. `sparse_gpu.cast` gives it a type.
  }];
}

def SparseGPU_AnyDense : SparseGPU_Type<"AnyDense", "any_dense"> {
  let summary = "dense matrix or vector of unknown type";
}

def SparseGPU_SpMatOrAny : AnyTypeOf<[SparseGPU_SpMat, SparseGPU_AnySpMat], "sparse matrix">;
def SparseGPU_DnMatOrAny : AnyTypeOf<[SparseGPU_DnMat, SparseGPU_AnyDense], "dense matrix">;
def SparseGPU_DnVecOrAny : AnyTypeOf<[SparseGPU_DnVec, SparseGPU_AnyDense], "dense vector">;
def SparseGPU_Matrix : AnyTypeOf<[SparseGPU_SpMat, SparseGPU_DnMat]>;
def SparseGPU_Typed
    : AnyTypeOf<[SparseGPU_SpMat, SparseGPU_DnMat, SparseGPU_DnVec]>;

def SparseGPU_SpGEMMDescr : SparseGPU_Type<"SpGEMMDescr", "spgemm_descr"> {
  let summary = "state of a step-by-step SpGEMM";
}

#endif // SPARSE_GPU_IR_TYPES_TD
