//===- PackedOps.td - Products on packed weights -----------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_PACKEDOPS_TD
#define SPARSE_GPU_IR_PACKEDOPS_TD

include "sparse-gpu/IR/DescriptorOps.td"
include "sparse-gpu/IR/DotOps.td"

def SparseGPU_ReadArray
    : Arg<AnyTypeOf<[AnyRankedTensor, AnyStridedMemRef]>, "", [MemRead]>;

def SparseGPU_PackOp : SparseGPU_AsyncOp<"pack",
    (ins SparseGPU_ReadArray:$values, SparseGPU_ReadArray:$meta),
    (outs Res<SparseGPU_Packed, "", [MemAlloc]>:$packed), [{
      $values `,` $meta attr-dict `:` type($values) `,` type($meta) `->`
      qualified(type($packed))
    }]> {
  let summary = "Copies 2:4 weights into the kernels' own layout";
  let description = [{
    The operands are tensors or memrefs in the format of `dot`, sparse along
    their last dimension; `memref.transpose` brings any other order into that.
    They are not needed afterwards.

    - The result has the type and sizes of their dense form, and is `two_four`.

    ```mlir
    !W = !sparse_gpu.packed<?x64xf16>
    func.func @prepare(%values: tensor<?x32xf16>, %meta: tensor<?x4xi16>) -> !W {
      %w = sparse_gpu.pack %values, %meta : tensor<?x32xf16>, tensor<?x4xi16> -> !W
      return %w : !W
    }
    ```
  }];
  let hasVerifier = 1;
}

def SparseGPU_PackDenseOp : SparseGPU_AsyncOp<"pack_dense",
    (ins SparseGPU_ReadArray:$dense),
    (outs Res<SparseGPU_Packed, "", [MemAlloc]>:$packed), [{
      $dense attr-dict `:` type($dense) `->` qualified(type($packed))
    }]> {
  let summary = "Copies pruned weights into the format of the result's type";
  let description = [{
    It looks at where the zeros are, and so waits for the device. Weights that
    do not fit the format are refused, with the place.
    [Pruned weights](../weights.md#formats) says what fits, and how `auto` chooses.

    - The result has the operand's type and sizes.

    ```mlir
    !W = !sparse_gpu.packed<?x?xbf16, format = unstructured>
    func.func @prepare(%dense: tensor<?x?xbf16>) -> !W {
      %w = sparse_gpu.pack_dense %dense : tensor<?x?xbf16> -> !W
      return %w : !W
    }
    ```
  }];
  let hasVerifier = 1;
}

def SparseGPU_DestroyPackedOp
    : SparseGPU_DestroyOp<"destroy_packed", SparseGPU_Packed> {
  let summary = "Frees packed weights and their plans";
}

def SparseGPU_PackedDotOp : SparseGPU_DotIntoBase<"packed_dot",
    (ins Arg<SparseGPU_Packed, "", [MemRead]>:$weights,
         SparseGPU_ReadMemRef:$dense,
         Arg<AnyStridedMemRef, "", [MemRead, MemWrite]>:$out,
         UnitAttr:$transposed), [{
      $weights `,` $dense `,` $out attr-dict `:` qualified(type($weights)) `,`
      type($dense) `,` type($out)
    }]> {
  let summary = "Packed weights times a dense array";
  let description = [{
    `out[batch, rows, columns] = weights[batch, rows, k] * dense[batch, k, columns]`,
    where each name stands for any number of dimensions. The memrefs may have any
    strides, so `memref.transpose` gives the other orders.

    The first call with given sizes and layouts chooses a kernel, and the handle
    keeps that plan. Later ones do not wait, and allocate only if they
    [expand the weights](../weights.md#the-kernels). With `transposed` it multiplies
    by the weights' transpose, and always expands them.

    - Sizes agree, and `out` is not `dense`.
    - The types, the attributes and the epilogue are those of `dot_into`.
    - With `transposed`, or another format than `two_four`, the weights are one
      matrix of `f16` or `bf16`, `dense` is a matrix or a vector, and there is no
      `config`.

    ```mlir
    !W = !sparse_gpu.packed<?x?xf16>
    func.func @layer(%w: !W, %x: memref<?x?xf16>, %bias: memref<?xf32>, %y: memref<?x?xf16>) {
      sparse_gpu.packed_dot %w, %x, %y : !W, memref<?x?xf16>, memref<?x?xf16>
          epilogue ins(%bias : memref<?xf32>) maps [affine_map<(i, j) -> (i)>] {
      ^bb0(%sum: f32, %b: f32):
        %biased = arith.addf %sum, %b : f32
        %active = math.tanh %biased : f32
        %narrow = arith.truncf %active : f32 to f16
        sparse_gpu.yield %narrow : f16
      }
      return
    }
    ```
  }];
  let builders = [
    OpBuilder<(ins "Value":$weights, "Value":$dense, "Value":$out), [{
      $_state.addOperands({weights, dense, out});
      $_state.addRegion();
      $_state.getOrAddProperties<Properties>().operandSegmentSizes =
          {0, 1, 1, 1, 0};
    }]>
  ];
  let extraClassDeclaration = dotDeclaration # [{
    Type getInputElementType() { return getWeights().getType().getElementType(); }
    /// Whether the kernels for 2:4 weights are all that it needs.
    bool isPlainTwoFour() {
      return getWeights().getType().getFormat() == Packing::TwoFour &&
             !getTransposed();
    }
  }];
}

#endif // SPARSE_GPU_IR_PACKEDOPS_TD
