//===- GraphOps.td - The products of graph networks --------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_GRAPHOPS_TD
#define SPARSE_GPU_IR_GRAPHOPS_TD

include "sparse-gpu/IR/Interfaces.td"
include "sparse-gpu/IR/Types.td"

class SparseGPU_Floats<int rank> : MemRefRankOf<[F16, BF16, F32, F64], [rank]>;
defvar SparseGPU_Heads = SparseGPU_Floats<3>;

// The syntax of an optional memref: `name(%m : type)`.
class OptionalMemRef<string keyword, string operand> {
  string format = "(`" # keyword # "` `(` $" # operand # "^ `:` type($" # operand # ") `)`)? ";
}

class SparseGPU_ScoredOp<string mnemonic, dag arrays, list<string> names, dag gradients,
                         string gradientFormat>
    : SparseGPU_AsyncOp<mnemonic,
        !con((ins Arg<SparseGPU_SpMat, "", [MemRead]>:$pattern,
                  Arg<SparseGPU_Heads, "", [MemRead]>:$queries,
                  Arg<SparseGPU_Heads, "", [MemRead]>:$keys,
                  Arg<SparseGPU_Heads, "", [MemRead]>:$values), arrays,
             (ins Arg<Optional<SparseGPU_Floats<2>>, "", [MemRead]>:$weights,
                  Arg<Optional<SparseGPU_Floats<2>>, "", [MemRead]>:$bias,
                  Optional<F64>:$scale, Optional<F64>:$dropout,
                  Arg<Optional<MemRefRankOf<[I64], [1]>>, "", [MemRead]>:$seed),
             gradients, (ins OptionalAttr<StrAttr>:$kernel)), (outs),
        "$pattern `,` " #
        !interleave(!foreach(name, ["queries", "keys", "values"] # names, "$" # name), " `,` ") #
        " " # OptionalMemRef<"weights", "weights">.format # OptionalMemRef<"bias", "bias">.format #
        "(`scale` `(` $scale^ `)`)? (`dropout` `(` $dropout^ `)`)? " #
        OptionalMemRef<"seed", "seed">.format # gradientFormat #
        "attr-dict `:` qualified(type($pattern)) `,` " #
        !interleave(!foreach(name, ["queries", "keys", "values"] # names, "type($" # name # ")"),
                    " `,` ") # " (`term` $term^)? (`score` $score^)?",
        [AttrSizedOperandSegments, IsolatedFromAbove, MemoryEffects<[MemRead]>]> {
  let regions = (region MaxSizedRegion<1>:$term, MaxSizedRegion<1>:$score);
  let hasVerifier = 1;
}

def SparseGPU_ScoredAttentionOp : SparseGPU_ScoredOp<"scored_attention",
    (ins Arg<SparseGPU_Heads, "", [MemWrite]>:$out), ["out"], (ins), ""> {
  let summary = "Attention whose score is a region, for all heads in one kernel";
  let description = [{
    For head `h` and the entry at position `e`, in row `i` and column `j`:

    ```
    sum = the total over c of term(Q[i, h, c], K[j, h, c], weights[h, c])
    s   = score(scale * sum, bias[e, h], i, j, h)
    out[i, h] = the total over row i of row_softmax(s) * V[j, h]
    ```

    Without a region, the term is the product of its three arguments, and the score
    the sum of its first two. Weights and the scale default to 1, and the bias to 0.
    A position counts the pattern's values as they are stored. Those are not read. A
    row with no entries, or with scores of -inf only, gives zeros.

    `dropout` is the chance that an entry is left out of the last total, in one head.
    The others are divided by `1 - dropout`. One is left out if the upper 32 bits of
    output `e * H + h`, counted from 0, of SplitMix64 from `seed` are below
    `dropout * 2^32`. Every run gives the same bits.

    - The pattern is M×N, no batch, and not `blocked_ell`. Q is M×H×D, K is N×H×D, V is
      N×H×E and `out` is M×H×E, with any strides. D and E are static, from 1 to 1,024.
    - The weights are H×D, and the bias has a row for each entry and H columns.
    - `dropout` is from 0 to 1, and comes with a `seed` of one element.
    - A region's numbers are `f64` if any memref's are, and otherwise `f32`. Rows,
      columns and heads are `index`.
    - A region may have `arith` on integers; and on floats `constant`, `addf`, `subf`,
      `mulf`, `divf`, `negf`, minima, maxima, `cmpf`, `select`, and `math`'s `absf`,
      `exp`, `log`, `sqrt` and `tanh`.

    This is the score of a graph attention network, whose Q and K have one column:

    ```mlir
    !G = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !N = memref<?x8x1xf32>
    !X = memref<?x8x16xbf16>
    func.func @gat(%graph: !G, %target: !N, %source: !N, %x: !X, %out: !X) {
      sparse_gpu.scored_attention %graph, %target, %source, %x, %out : !G, !N, !N, !X, !X term {
      ^bb0(%q: f32, %k: f32, %w: f32):
        %slope = arith.constant 0.2 : f32
        %sum = arith.addf %q, %k : f32
        %low = arith.mulf %sum, %slope : f32
        %leaky = arith.maximumf %sum, %low : f32
        sparse_gpu.yield %leaky : f32
      }
      return
    }
    ```
  }];
}

def SparseGPU_ScoredAttentionGradOp : SparseGPU_ScoredOp<"scored_attention_grad",
    (ins Arg<SparseGPU_Heads, "", [MemRead]>:$outGrad,
         Arg<SparseGPU_Heads, "", [MemWrite]>:$queriesGrad,
         Arg<SparseGPU_Heads, "", [MemWrite]>:$keysGrad,
         Arg<SparseGPU_Heads, "", [MemWrite]>:$valuesGrad),
    ["outGrad", "queriesGrad", "keysGrad", "valuesGrad"],
    (ins Arg<Optional<SparseGPU_Heads>, "", [MemWrite]>:$weightsGrad,
         Arg<Optional<SparseGPU_Floats<2>>, "", [MemWrite]>:$biasGrad),
    OptionalMemRef<"weights_grad", "weightsGrad">.format #
    OptionalMemRef<"bias_grad", "biasGrad">.format> {
  let summary = "The gradients of `scored_attention`";
  let description = [{
    It takes that op's inputs and regions, and the gradient of its result. The compiler
    differentiates the regions. One kernel goes over the rows and one over the columns.
    Both compute the scores again, and between them are four numbers for each row and head.

    - A gradient has the shape of its operand, and any element type.
    - But `weights_grad` has that of K. Its sum over the first dimension is the gradient.
    - No gradient overlaps another operand.
  }];
}

def SparseGPU_ExtremumGradOp : SparseGPU_AsyncOp<"extremum_grad",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmatA,
         Arg<SparseGPU_Floats<2>, "", [MemRead]>:$b,
         Arg<SparseGPU_Floats<2>, "", [MemRead]>:$cGrad,
         Arg<SparseGPU_Floats<2>, "", [MemWrite]>:$bGrad,
         Arg<Optional<MemRefRankOf<[F32, F64], [1]>>, "", [MemWrite]>:$aGrad,
         SparseGPU_ReductionAttr:$reduce, OptionalAttr<StrAttr>:$kernel), (outs),
    "$spmatA `,` $b `,` $cGrad `,` $bGrad " # OptionalMemRef<"a_grad", "aGrad">.format # [{
      attr-dict `:` qualified(type($spmatA)) `,` type($b) `,` type($cGrad) `,` type($bGrad)
    }], [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "The gradients of an `spmm` that takes the maximum or the minimum";
  let description = [{
    The terms that equal an element of C share its gradient evenly. As in PyTorch's
    `scatter_reduce` into zeros, and so in PyG, an element that is 0 takes one more
    share for itself. `a_grad` gets the gradient of A's values.

    - `reduce` is `max` or `min`.
    - A is M×K, has real floats, and is no batch and not `blocked_ell`.
    - B and its gradient are K×N and C's is M×N, with any strides. N is static.
    - No gradient that it writes overlaps another operand.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !X = memref<?x64xf32>
    func.func @back(%a: !A, %b: !X, %dc: !X, %db: !X) {
      sparse_gpu.extremum_grad %a, %b, %dc, %db {reduce = #sparse_gpu.reduce<max>} : !A, !X, !X, !X
      return
    }
    ```
  }];
  let hasVerifier = 1;
}

def SparseGPU_AggregateOp : SparseGPU_AsyncOp<"aggregate",
    (ins Arg<MemRefRankOf<[I32, I64], [2]>, "", [MemRead]>:$edges,
         Arg<SparseGPU_DnMat, "", [MemRead]>:$x, Arg<SparseGPU_DnMat, "", [MemWrite]>:$out,
         UnitAttr:$mean, UnitAttr:$reversed, UnitAttr:$transposed), (outs),
    "$edges `,` $x `,` $out attr-dict `:` type($edges) `,` qualified(type($x)) `,` qualified(type($out))",
    [ReadsAndWritesMemory]> {
  let summary = "Adds up each node's neighbours, straight from a list of edges";
  let description = [{
    `out[t] = sum(X[s])`, over the edges from s to t. With `mean` it is divided by
    their number, and is 0 if there are none. `transposed` applies the transpose of
    that linear map, which is its gradient.

    It is for a graph that is used only a few times. Each call groups the edges
    anew, in one launch, and keeps nothing. On a GPU the order of the additions varies.
    There a node that does not exist makes the result NaN, and fails a later
    `aggregate` or the next wait.

    - `edges` is 2×E, with any strides. Its first row has the sources, or with
      `reversed` the targets.
    - X and the result have the same real floats, and as many columns: at most 2^20.
      Neither is a batch. There are fewer than 2^31 edges and nodes.
    - A `mean` rounds each edge's share to the element type. So in `f16` it takes
      at most 2^14 edges.

    ```mlir
    !X = !sparse_gpu.dn_mat<?x64xf32>
    func.func @neighbours(%edges: memref<2x?xi64>, %x: !X, %out: !X) {
      sparse_gpu.aggregate %edges, %x, %out {mean} : memref<2x?xi64>, !X, !X
      return
    }
    ```
  }];
  let hasVerifier = 1;
}

def SparseGPU_FoldRowsOp : SparseGPU_AsyncOp<"fold_rows",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$pattern, Index:$heads, I1:$aligned,
         Variadic<I64>:$words, SparseGPU_OptionalMode:$mode, UnitAttr:$deterministic,
         OptionalAttr<SparseGPU_BackendAttr>:$backend, OptionalAttr<StrAttr>:$kernel), (outs),
    WithMode<"pattern", "mode">.format # [{
      `,` $heads `,` $aligned `(` $words `)` attr-dict `:` qualified(type($pattern))
    }], [AttrSizedOperandSegments, ReadsAndWritesMemory, SparseGPU_StrategyOpInterface]> {
  let summary = "Runs generated code over each row of a pattern";
  let description = [{
    `--sparse-gpu-generate` makes this of the scored attention ops and `extremum_grad`.
    The runtime balances the rows, and picks one of the op's kernels. The words are the
    addresses and strides that those need. If they are `aligned`, one may load 16 bytes
    at a time.
  }];
}

#endif // SPARSE_GPU_IR_GRAPHOPS_TD
