//===- DotTypes.td - Packed weights, and instructions ------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_DOTTYPES_TD
#define SPARSE_GPU_IR_DOTTYPES_TD

include "sparse-gpu/IR/Types.td"

def SparseGPU_PackingParameter : EnumParameter<SparseGPU_Packing> {
  let defaultValue = "::mlir::sparse_gpu::Packing::TwoFour";
}

def SparseGPU_Packed : SparseGPU_Type<"Packed", "packed"> {
  let summary = "packed weights";
  let description = [{
    For example `!sparse_gpu.packed<?x4096xf16>`, with the sizes of the dense
    form. In `!sparse_gpu.packed<8x128x3x64xi8, batch = 1, contracting = 2>` the
    first dimension is a batch, the last two are contracted, and the rest are the
    rows. The last dimension is the sparse one. Without the two counts there is no
    batch, and one contracting dimension.

    The `format` is `two_four` unless it is given. Weights in `blocks` or
    `unstructured` are one matrix of `f16` or `bf16`, and those in `auto` may be
    in any of the three. `!sparse_gpu.packed<?x?xbf16, format = blocks, block = 64>`
    also fixes the side of the blocks, which is 16, 32, 64 or 128.

    The handle owns its copy of the weights, and the plans of its products.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType,
                        DefaultValuedParameter<"int64_t", "0">:$batch,
                        DefaultValuedParameter<"int64_t", "1">:$contracting,
                        SparseGPU_PackingParameter:$format,
                        DefaultValuedParameter<"int64_t", "0">:$block);
  let builders = [
    // In the 2:4 format.
    TypeBuilder<(ins "::llvm::ArrayRef<int64_t>":$shape, "::mlir::Type":$elementType,
                     "int64_t":$batch, "int64_t":$contracting), [{
      return $_get($_ctxt, shape, elementType, batch, contracting,
                   Packing::TwoFour, 0);
    }]>
  ];
  let assemblyFormat = [{
    `<` custom<Shape>($shape, $elementType)
    (`,` struct($batch, $contracting, $format, $block)^)? `>`
  }];
  let extraClassDeclaration = [{
    ::sgpu::PackedExtent getExtent() const;
  }];
  let genVerifyDecl = 1;
}

def SparseGPU_MmaConfigAttr : AttrDef<SparseGPU_Dialect, "MmaConfig"> {
  let mnemonic = "mma_config";
  let summary = "a request for a tensor core instruction";
  let description = [{
    The five fields of WebGPU's `SubgroupMatrixConfig`, each optional, as in
    `#sparse_gpu.mma_config<component_type = f16, m = 64>`.
    `result_component_type` is the accumulator's, and `k` counts dense elements.
    [The target's table](../two-four.md#instructions) completes the rest.

    As the `config` of a dot, it keeps the kernels whose instruction is one of
    those completions.
  }];
  let parameters = (ins
      OptionalParameter<"::mlir::Type">:$component_type,
      OptionalParameter<"::mlir::Type">:$result_component_type,
      OptionalParameter<"std::optional<int64_t>">:$m,
      OptionalParameter<"std::optional<int64_t>">:$n,
      OptionalParameter<"std::optional<int64_t>">:$k);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    ::sgpu::MmaRequest getRequest() const;
  }];
  let genVerifyDecl = 1;
}

#endif // SPARSE_GPU_IR_DOTTYPES_TD
