//===- ConversionOps.td - Rearranging sparse matrices ------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_CONVERSIONOPS_TD
#define SPARSE_GPU_IR_CONVERSIONOPS_TD

include "sparse-gpu/IR/Types.td"

// The result owns its arrays.
class SparseGPU_RearrangeOp<string mnemonic, dag operands, string format,
                            list<Trait> traits = []>
    : SparseGPU_AsyncOp<mnemonic, operands,
        (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result),
        format # " `->` qualified(type($result))",
        !listconcat([MemoryEffects<[MemRead]>], traits)> {
  let hasVerifier = 1;
}

class SparseGPU_UnaryOp<string mnemonic, dag attributes = (ins), Type type = SparseGPU_SpMat>
    : SparseGPU_RearrangeOp<mnemonic,
        !con((ins Arg<type, "", [MemRead]>:$source), attributes),
        "$source attr-dict `:` qualified(type($source))">;

def SparseGPU_ConvertOp : SparseGPU_UnaryOp<"convert"> {
  let summary = "Copies a sparse matrix into another format or index type";
  let description = [{
    The result is zero-based and sorted, and repeated entries are summed. Stored
    zeros stay. It owns its arrays, which `destroy_sp_mat` frees. The op waits
    for the stream, and takes no batch.

    - The result has the operand's shape and element type.
    - Its format is `csr`, `csc`, `coo`, or `bsr` with a static block size.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, coo, i64>
    !B = !sparse_gpu.sp_mat<?x?xf32, bsr<4x4>, i32>
    func.func @blocks(%a: !A) -> !B {
      %b = sparse_gpu.convert %a : !A -> !B
      return %b : !B
    }
    ```
  }];
}

def SparseGPU_TransposeOp : SparseGPU_UnaryOp<"transpose", (ins UnitAttr:$conjugate)> {
  let summary = "Copies the transpose of a sparse matrix";
  let description = [{
    Otherwise as `convert`. A product needs no copy: write `%a<transpose>`.
  }];
}

def SparseGPU_SortOp : SparseGPU_UnaryOp<"sort", (ins UnitAttr:$sumDuplicates)> {
  let summary = "Copies a sparse matrix with its entries in order";
  let description = [{
    As `convert`, but repeated entries stay, in their order, unless there is
    `sumDuplicates` or the result is `bsr`.
  }];
}

def SparseGPU_FromDenseOp : SparseGPU_UnaryOp<"from_dense", (ins), SparseGPU_DnMat> {
  let summary = "Copies the elements of a dense matrix that are not zero";
  let description = [{
    In `bsr`, the blocks that have any. Otherwise as `convert`.
  }];
}

def SparseGPU_CloneOp : SparseGPU_AsyncOp<"clone",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source),
    (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result),
    "$source attr-dict `:` qualified(type($source))",
    [MemoryEffects<[MemRead]>, AllTypesMatch<["source", "result"]>]> {
  let summary = "Copies the values of a sparse matrix, and shares its pattern";
  let description = [{
    The result owns its values, which `destroy_sp_mat` frees. It shares the
    indices, their check and their plans with the operand, until either gets
    others by `set_csr_pointers`. Either may be destroyed first; indices that
    the operand borrows must outlive both. The op takes a batch, and neither
    waits nor analyses.

    ```mlir
    !S = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !D = !sparse_gpu.dn_mat<?x64xf32>
    func.func @scores(%graph: !S, %x: !D) -> !S {
      %s = sparse_gpu.clone %graph : !S
      sparse_gpu.sddmm %x, %x<transpose>, %s : !D, !D, !S
      return %s : !S
    }
    ```
  }];
}

def SparseGPU_FreezeOp : SparseGPU_AsyncOp<"freeze",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source),
    (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result),
    "$source attr-dict `:` qualified(type($source))",
    [AllTypesMatch<["source", "result"]>]> {
  let summary = "The same matrix, whose values will not change";
  let description = [{
    A product with a transposed, `csc` or unsorted `coo` matrix first gathers the
    values into the order of its rows. With the result, only the first does.

    The result shares the operand's arrays and plans, and either may be destroyed
    first. Until the result is, nothing may write to the values; an op that is
    asked to write to the result fails. Freeze a `clone` to keep the operand free.
    The op takes a batch, and neither waits nor analyses.

    ```mlir
    !S = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !V = !sparse_gpu.dn_vec<?xf32>
    func.func @two_steps(%graph: !S, %x: !V, %y: !V) {
      %s = sparse_gpu.freeze %graph : !S
      sparse_gpu.spmv %s<transpose>, %x, %y : !S, !V, !V
      sparse_gpu.spmv %s<transpose>, %y, %x : !S, !V, !V
      sparse_gpu.destroy_sp_mat %s : !S
      return
    }
    ```
  }];
}

def SparseGPU_ConvertValuesOp : SparseGPU_UnaryOp<"convert_values"> {
  let summary = "A `clone` with another element type";
  let description = [{
    Each value is rounded to the nearest, and one that is too large becomes
    infinite. Between `f64` and 16 bits it is first rounded to `f32`. Every entry
    stays, even if it becomes zero. Plans are shared among the matrices of one
    element type.

    - Both element types are `f16`, `bf16`, `f32` or `f64`.
    - The two types differ in nothing else.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !H = !sparse_gpu.sp_mat<?x?xf16, csr, i32>
    func.func @narrow(%a: !A) -> !H {
      %h = sparse_gpu.convert_values %a : !A -> !H
      return %h : !H
    }
    ```
  }];
}

def SparseGPU_ToDenseOp : SparseGPU_AsyncOp<"to_dense",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmat,
         Arg<SparseGPU_DnMat, "", [MemWrite]>:$dnmat, SparseGPU_OptionalMode:$mode),
    (outs), WithMode<"spmat", "mode">.format # [{
      `,` $dnmat attr-dict `:` qualified(type($spmat)) `,` qualified(type($dnmat))
    }], [ReadsAndWritesMemory]> {
  let summary = "Overwrites a dense matrix with a sparse one";
  let description = [{
    Both have one shape and element type, and neither is a batch. The op waits
    for the stream.
  }];
  let hasVerifier = 1;
}

def SparseGPU_AddOp : SparseGPU_RearrangeOp<"add",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmatA,
         Arg<SparseGPU_SpMat, "", [MemRead]>:$spmatB, Optional<AnyType>:$alpha,
         Optional<AnyType>:$beta, SparseGPU_OptionalMode:$modeA,
         SparseGPU_OptionalMode:$modeB),
    WithMode<"spmatA", "modeA">.format # "`,` " # WithMode<"spmatB", "modeB">.format # [{
      (`alpha` `(` $alpha^ `)`)? (`beta` `(` $beta^ `)`)? attr-dict `:`
      qualified(type($spmatA)) `,` qualified(type($spmatB))
    }], [AttrSizedOperandSegments, HasComputeType<"alpha", "spmatA">,
         HasComputeType<"beta", "spmatA">]> {
  let summary = "Adds two sparse matrices";
  let description = [{
    `alpha * op(A) + beta * op(B)`, where both scalars default to 1. The result
    has every entry that either has, and otherwise is as that of `convert`.

    - op(A), op(B) and the result have one shape, and one floating-point or
      complex element type. Their formats may differ.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    func.func @symmetrize(%a: !A) -> !A {
      %s = sparse_gpu.add %a, %a<transpose> : !A, !A -> !A
      return %s : !A
    }
    ```
  }];
}

#endif // SPARSE_GPU_IR_CONVERSIONOPS_TD
