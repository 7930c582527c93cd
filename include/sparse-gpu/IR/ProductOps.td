//===- ProductOps.td - Products with dense operands --------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_PRODUCTOPS_TD
#define SPARSE_GPU_IR_PRODUCTOPS_TD

include "sparse-gpu/IR/Interfaces.td"
include "sparse-gpu/IR/Types.td"

class HasComputeType<string scalar, string output>
    : OptionalTypesMatchWith<scalar # " has the compute type", output, scalar,
                             "::mlir::sparse_gpu::getComputeType($_self)">;

// `a`, `b` and `c` are the names of the three descriptors among `operands`.
class SparseGPU_ProductOp<string mnemonic, string product, dag operands,
                          string a, string b, string c, string bFormat>
    : SparseGPU_AsyncOp<mnemonic,
        !con(operands,
             (ins Optional<AnyType>:$alpha, Optional<AnyType>:$beta,
                  UnitAttr:$deterministic,
                  OptionalAttr<SparseGPU_BackendAttr>:$backend,
                  OptionalAttr<StrAttr>:$kernel)),
        (outs),
        WithMode<a, "modeA">.format # "`,` " # bFormat # "`,` $" # c # [{
          (`alpha` `(` $alpha^ `)`)? (`beta` `(` $beta^ `)`)? attr-dict `:`
        }] # !interleave(!foreach(name, [a, b, c],
                                  "qualified(type($" # name # "))"), " `,` "),
        [AttrSizedOperandSegments, ReadsAndWritesMemory,
         SparseGPU_ProductOpInterface,
         HasComputeType<"alpha", c>, HasComputeType<"beta", c>]> {
  code productDeclaration =
      "::sgpu::Product getProduct() { return ::sgpu::Product::" # product #
      "; }\n";
  let extraClassDeclaration = productDeclaration;
  let builders = [
    OpBuilder<(ins "Value":$a, "Value":$b, "Value":$c,
                   CArg<"Value", "{}">:$alpha, CArg<"Value", "{}">:$beta), [{
      $_state.addOperands({a, b, c});
      for (Value scalar : {alpha, beta})
        if (scalar)
          $_state.addOperands(scalar);
      $_state.getOrAddProperties<Properties>().operandSegmentSizes =
          {0, 1, 1, 1, alpha ? 1 : 0, beta ? 1 : 0};
    }]>
  ];
  let hasVerifier = 1;
}

def SparseGPU_SpMMOp : SparseGPU_ProductOp<"spmm", "SpMM",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmatA,
         Arg<SparseGPU_DnMat, "", [MemRead]>:$dnmatB,
         Arg<SparseGPU_DnMat, "", [MemRead, MemWrite]>:$dnmatC,
         SparseGPU_OptionalMode:$modeA, SparseGPU_OptionalMode:$modeB,
         OptionalAttr<SparseGPU_SpMMAlgAttr>:$alg),
    "spmatA", "dnmatB", "dnmatC", WithMode<"dnmatB", "modeB">.format> {
  let summary = "Sparse matrix times dense matrix";
  let description = [{
    `C = alpha * op(A) * op(B) + beta * C`

    Alpha defaults to 1 and beta to 0. With beta = 0, C is not read, so a NaN
    in it is overwritten. `deterministic` asks for the same bits on every run.
    `kernel` narrows the runtime's choice to one family, such as `"rows"`, or to
    one candidate, named as in a note; see [Kernels](../kernels.md).

    - op(A) is M×K, op(B) is K×N and C is M×N. C is not B.
    - A and B have one element type, which goes with C's as in
      [Supported types](support.md).
    - Alpha and beta have the compute type: C's, or `f32` if that has 16 bits.
    - `alg` suits A's format, the modes and `deterministic`, and does not come
      with the generated back end or a `kernel`.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !D = !sparse_gpu.dn_mat<?x64xf32>
    func.func @update(%a: !A, %b: !D, %c: !D, %x: f32, %y: f32) {
      %ready = gpu.wait async
      %done = sparse_gpu.spmm async [%ready] %a<transpose>, %b, %c alpha(%x) beta(%y)
          {alg = #sparse_gpu.spmm_alg<csr_alg2>} : !A, !D, !D
      gpu.wait [%done]
      return
    }
    ```
  }];
}

def SparseGPU_SpMVOp : SparseGPU_ProductOp<"spmv", "SpMV",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmatA,
         Arg<SparseGPU_DnVec, "", [MemRead]>:$dnX,
         Arg<SparseGPU_DnVec, "", [MemRead, MemWrite]>:$dnY,
         SparseGPU_OptionalMode:$modeA),
    "spmatA", "dnX", "dnY", "$dnX "> {
  let summary = "Sparse matrix times dense vector";
  let description = [{
    `y = alpha * op(A) * x + beta * y`, by the rules of `spmm` with N = 1.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
    !V = !sparse_gpu.dn_vec<?xf64>
    func.func @apply(%a: !A, %x: !V, %y: !V) {
      sparse_gpu.spmv %a, %x, %y : !A, !V, !V
      return
    }
    ```
  }];
  let extraClassDeclaration = productDeclaration # [{
    Mode getModeB() { return Mode::NonTranspose; }
  }];
}

def SparseGPU_SDDMMOp : SparseGPU_ProductOp<"sddmm", "SDDMM",
    (ins Arg<SparseGPU_DnMat, "", [MemRead]>:$dnmatA,
         Arg<SparseGPU_DnMat, "", [MemRead]>:$dnmatB,
         Arg<SparseGPU_SpMat, "", [MemRead, MemWrite]>:$spmatC,
         SparseGPU_OptionalMode:$modeA, SparseGPU_OptionalMode:$modeB),
    "dnmatA", "dnmatB", "spmatC", WithMode<"dnmatB", "modeB">.format> {
  let summary = "Dense matrix times dense matrix, at a sparse matrix's entries";
  let description = [{
    `C[i, j] = alpha * (op(A) * op(B))[i, j] + beta * C[i, j]` for each entry
    that C stores. The pattern samples the product; C's values do not scale it.

    Sizes, types and scalars follow the rules of `spmm`. Neither operand may be
    conjugated.

    ```mlir
    !S = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !D = !sparse_gpu.dn_mat<?x64xf32>
    func.func @scores(%queries: !D, %keys: !D, %s: !S) {
      sparse_gpu.sddmm %queries, %keys<transpose>, %s : !D, !D, !S
      return
    }
    ```
  }];
}

#endif // SPARSE_GPU_IR_PRODUCTOPS_TD
