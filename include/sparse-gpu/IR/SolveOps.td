//===- SolveOps.td - Solves and factorisations -------------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_SOLVEOPS_TD
#define SPARSE_GPU_IR_SOLVEOPS_TD

include "sparse-gpu/IR/Interfaces.td"
include "sparse-gpu/IR/Types.td"

class SparseGPU_SolveOp<string mnemonic, Type dense, dag modeB, string bFormat>
    : SparseGPU_AsyncOp<mnemonic,
        !con((ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmatA,
                  Arg<dense, "", [MemRead]>:$b, Arg<dense, "", [MemWrite]>:$x,
                  Optional<AnyType>:$alpha, SparseGPU_TriangleAttr:$triangle,
                  UnitAttr:$unitDiagonal, SparseGPU_OptionalMode:$modeA), modeB,
             (ins UnitAttr:$checkPivots, UnitAttr:$deterministic,
                  OptionalAttr<SparseGPU_BackendAttr>:$backend,
                  OptionalAttr<StrAttr>:$kernel)),
        (outs),
        WithMode<"spmatA", "modeA">.format # "`,` " # bFormat # [{
          `,` $x `triangle` `` $triangle (`alpha` `(` $alpha^ `)`)? attr-dict `:`
          qualified(type($spmatA)) `,` qualified(type($b)) `,` qualified(type($x))
        }], [AttrSizedOperandSegments, ReadsAndWritesMemory,
             HasComputeType<"alpha", "x">, SparseGPU_StrategyOpInterface]> {
  let hasVerifier = 1;
}

def SparseGPU_SpSMOp : SparseGPU_SolveOp<"spsm", SparseGPU_DnMat,
    (ins SparseGPU_OptionalMode:$modeB), WithMode<"b", "modeB">.format> {
  let summary = "Solves a triangular system for several right-hand sides";
  let description = [{
    Finds X in `op(T) * X = alpha * op(B)`. T is the lower or upper triangle of
    A, whose other entries are ignored. With `unitDiagonal`, T has ones on its
    diagonal, whatever A stores there. X may be B.

    The first solve analyses the pattern, and the descriptor keeps that. The
    values may change between solves. A zero on the diagonal gives infinities or
    NaNs. With `checkPivots` it is an error that names the row, and the op waits
    for the stream. `backend`, `kernel` and `deterministic` are as for `spmm`.

    - A is square, and X has the shape of op(B).
    - All have one element type: `f32`, `f64` or a complex one.
    - A repeated entry, a missing diagonal one and a batch are errors at run time.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
    !D = !sparse_gpu.dn_mat<?x?xf64>
    func.func @cholesky_solve(%l: !A, %b: !D, %x: !D) {
      sparse_gpu.spsm %l, %b, %x triangle<lower> : !A, !D, !D
      sparse_gpu.spsm %l<transpose>, %x, %x triangle<lower> : !A, !D, !D
      return
    }
    ```
  }];
}

def SparseGPU_SpSVOp : SparseGPU_SolveOp<"spsv", SparseGPU_DnVec, (ins), "$b "> {
  let summary = "Solves a triangular system";
  let description = [{
    `op(T) * x = alpha * b`, by the rules of `spsm`.
  }];
}

class SparseGPU_FactorOp<string mnemonic> : SparseGPU_AsyncOp<mnemonic,
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source),
    (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result),
    "$source attr-dict `:` qualified(type($source))",
    [MemoryEffects<[MemRead]>, AllTypesMatch<["source", "result"]>]> {
  let hasVerifier = 1;
}

def SparseGPU_ILU0Op : SparseGPU_FactorOp<"ilu0"> {
  let summary = "The incomplete LU factors that keep a matrix's pattern";
  let description = [{
    `L * U` equals A wherever A has an entry. The result holds U, and below its
    diagonal L, whose own diagonal is ones. No rows are exchanged.

    The result is frozen, and shares its indices and plans as a `clone` does. So
    new values on the same pattern need no analysis, here or in the solves. The
    op waits for the stream.

    - A is square, of `f32`, `f64` or a complex type.
    - A repeated entry and a batch are errors at run time. So is a pivot that is
      missing, zero or not finite; the message names its row.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
    !V = !sparse_gpu.dn_vec<?xf64>
    func.func @precondition(%a: !A, %r: !V, %z: !V) {
      %f = sparse_gpu.ilu0 %a : !A
      sparse_gpu.spsv %f, %r, %z triangle<lower> {unitDiagonal} : !A, !V, !V
      sparse_gpu.spsv %f, %z, %z triangle<upper> : !A, !V, !V
      sparse_gpu.destroy_sp_mat %f : !A
      return
    }
    ```
  }];
}

def SparseGPU_IC0Op : SparseGPU_FactorOp<"ic0"> {
  let summary = "The incomplete Cholesky factor that keeps a matrix's pattern";
  let description = [{
    L times its conjugate transpose equals A wherever A's lower triangle has an
    entry. Only that triangle is read, and of its diagonal the real parts. The
    result holds L, and zeros above it.

    The rules are those of `ilu0`, and each pivot must be positive.
  }];
}

def SparseGPU_MulticolorOp : SparseGPU_AsyncOp<"multicolor",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source,
         Arg<MemRefRankOf<[I32, I64], [1]>, "", [MemWrite]>:$order), (outs),
    "$source `,` $order attr-dict `:` qualified(type($source)) `,` type($order)",
    [MemoryEffects<[MemRead]>]> {
  let summary = "An order of a matrix's rows that makes its solves short";
  let description = [{
    Each row in turn takes the first colour that no earlier neighbour has, where
    an entry in either triangle makes a neighbour. `order` lists the rows colour
    by colour. With rows and columns in that order, those of one colour are
    solved at once. A row that finds 64 colours taken joins a last group, whose
    rows may depend on each other.

    The colouring runs on the host, so the op waits for the stream.

    - A is square, and no batch.
    - `order` is contiguous, and has an element for each row.
  }];
  let hasVerifier = 1;
}

#endif // SPARSE_GPU_IR_SOLVEOPS_TD
