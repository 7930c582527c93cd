//===- MaskOps.td - Attention under a mask of tiles --------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_MASKOPS_TD
#define SPARSE_GPU_IR_MASKOPS_TD

include "sparse-gpu/IR/GraphOps.td"

defvar SparseGPU_Sequences = SparseGPU_Floats<4>;
defvar SparseGPU_RowNumbers = MemRefRankOf<[F32, F64], [3]>;
defvar SparseGPU_Ids = MemRefRankOf<[I32, I64], [2]>;
defvar SparseGPU_Tiles = MemRefRankOf<[I32], [4]>;
defvar SparseGPU_Bitmaps = MemRefRankOf<[I64], [2]>;
defvar SparseGPU_List = MemRefRankOf<[I32], [1]>;

class SparseGPU_MaskedOp<string mnemonic, dag arrays, list<string> names>
    : SparseGPU_AsyncOp<mnemonic,
        !con((ins Arg<SparseGPU_Sequences, "", [MemRead]>:$queries,
                  Arg<SparseGPU_Sequences, "", [MemRead]>:$keys,
                  Arg<SparseGPU_Sequences, "", [MemRead]>:$values), arrays,
             (ins Optional<Index>:$before, Optional<Index>:$after,
                  Arg<Optional<SparseGPU_Ids>, "", [MemRead]>:$queryIds,
                  Arg<Optional<SparseGPU_Ids>, "", [MemRead]>:$keyIds,
                  Arg<Optional<SparseGPU_Tiles>, "", [MemRead]>:$tiles,
                  Arg<Optional<SparseGPU_Bitmaps>, "", [MemRead]>:$bitmaps,
                  Arg<Optional<SparseGPU_List>, "", [MemRead]>:$offsets,
                  Arg<Optional<SparseGPU_List>, "", [MemRead]>:$indices,
                  Arg<Optional<MemRefRankOf<[F32], [1]>>, "", [MemRead]>:$bias,
                  Optional<F64>:$scale, Optional<F64>:$dropout,
                  Arg<Optional<MemRefRankOf<[I64], [1]>>, "", [MemRead]>:$seed,
                  UnitAttr:$deterministic, OptionalAttr<SparseGPU_BackendAttr>:$backend,
                  OptionalAttr<StrAttr>:$kernel)), (outs),
        !interleave(!foreach(name, ["queries", "keys", "values"] # names, "$" # name), " `,` ") #
        " (`before` `(` $before^ `)`)? (`after` `(` $after^ `)`)? " #
        OptionalMemRef<"query_ids", "queryIds">.format # OptionalMemRef<"key_ids", "keyIds">.format #
        OptionalMemRef<"tiles", "tiles">.format # OptionalMemRef<"bitmaps", "bitmaps">.format #
        OptionalMemRef<"offsets", "offsets">.format # OptionalMemRef<"indices", "indices">.format #
        OptionalMemRef<"bias", "bias">.format #
        "(`scale` `(` $scale^ `)`)? (`dropout` `(` $dropout^ `)`)? " #
        OptionalMemRef<"seed", "seed">.format # "attr-dict `:` " #
        !interleave(!foreach(name, ["queries", "keys", "values"] # names, "type($" # name # ")"),
                    " `,` ") # " (`score` $score^)?",
        [AttrSizedOperandSegments, IsolatedFromAbove, MemoryEffects<[MemRead]>,
         SparseGPU_StrategyOpInterface]> {
  let regions = (region MaxSizedRegion<1>:$score);
  let hasVerifier = 1;
}

def SparseGPU_MaskedAttentionOp : SparseGPU_MaskedOp<"masked_attention",
    (ins Arg<SparseGPU_Sequences, "", [MemWrite]>:$out,
         Arg<SparseGPU_RowNumbers, "", [MemWrite]>:$logSums), ["out", "logSums"]> {
  let summary = "A transformer's attention, under a mask of rules, tiles and scattered entries";
  let description = [{
    For each member of the batch, head `h` and query `i`, over the keys `j` of the mask:

    ```
    s        = score(scale * Q[h, i]·K[h, j], bias[h], i, j, h, N - M)
    out[h, i] = the total of softmax(s) * V[h, j]
    ```

    `logSums` gets the logarithm of the total of `exp(s)`, for the gradient. Without a
    region, the score is its first argument. A query with no keys gives zeros. What the
    mask leaves out never reaches a result, and every run gives the same bits.

    A pair is in the mask if it passes each of these that is given:

    | Operands | A pair passes if |
    |---|---|
    | `before`, `after` | `-before <= j - (i + N - M) <= after`. So `after(0)` is causal, with the last query at the last key |
    | `query_ids`, `key_ids` | Its two ids are equal |
    | `tiles`, `bitmaps`, `offsets`, `indices` | They hold it, as `tile_mask` describes. The last two may be left out |

    `dropout` is as in `scored_attention`, with the output `((b * H + h) * M + i) * N + j`.

    - Q is B×H×M×D, K is B×G×N×D, V is B×G×N×E, `out` is B×H×M×E and `logSums` is B×H×M,
      with any strides. D and E are static, from 1 to 256. M and N are below 2^30.
    - G divides H, and neighbouring heads share one of K and V.
    - The four have one element type. `logSums` is `f64` if that is, and otherwise `f32`.
    - The ids are B×M and B×N, the tiles are B×H×⌈M/64⌉×⌈N/64⌉, and the bias has a number
      for each head. In the ids and the tiles, a B or an H of 1 serves all.
    - The region is as that of `scored_attention`, with one more `index`.
    - `kernel` may be `wgmma`, `mma` or `rows`.

    ```mlir
    !X = memref<?x16x?x128xbf16>
    func.func @window(%q: !X, %k: !X, %v: !X, %out: !X, %sums: memref<?x16x?xf32>, %scale: f64) {
      %far = arith.constant 1023 : index
      %none = arith.constant 0 : index
      sparse_gpu.masked_attention %q, %k, %v, %out, %sums before(%far) after(%none) scale(%scale)
          : !X, !X, !X, !X, memref<?x16x?xf32>
      return
    }
    ```
  }];
}

def SparseGPU_MaskedAttentionGradOp : SparseGPU_MaskedOp<"masked_attention_grad",
    (ins Arg<SparseGPU_Sequences, "", [MemRead]>:$out,
         Arg<SparseGPU_RowNumbers, "", [MemRead]>:$logSums,
         Arg<SparseGPU_Sequences, "", [MemRead]>:$outGrad,
         Arg<SparseGPU_Sequences, "", [MemWrite]>:$queriesGrad,
         Arg<SparseGPU_Sequences, "", [MemWrite]>:$keysGrad,
         Arg<SparseGPU_Sequences, "", [MemWrite]>:$valuesGrad),
    ["out", "logSums", "outGrad", "queriesGrad", "keysGrad", "valuesGrad"]> {
  let summary = "The gradients of `masked_attention`";
  let description = [{
    It takes that op's operands, results and region, and the gradient of `out`. One pass
    goes over the queries and one over the keys, so every run gives the same bits.

    - A gradient has the shape and the element type of its operand, and overlaps no other.
  }];
}

def SparseGPU_TileMaskOp : SparseGPU_AsyncOp<"tile_mask",
    (ins Arg<AnyTypeOf<[SparseGPU_SpMat, MemRefRankOf<[I1, I8], [4]>]>, "", [MemRead]>:$source,
         Arg<SparseGPU_Tiles, "", [MemWrite]>:$tiles,
         Arg<SparseGPU_Bitmaps, "", [MemWrite]>:$bitmaps,
         Arg<SparseGPU_List, "", [MemWrite]>:$offsets,
         Arg<SparseGPU_List, "", [MemWrite]>:$indices),
    (outs Index:$numBitmaps, Index:$numIndices, Index:$numEntries), [{
      $source `into` $tiles `,` $bitmaps `,` $offsets `,` $indices attr-dict `:`
      qualified(type($source)) `,` type($tiles) `,` type($bitmaps) `,` type($offsets) `,`
      type($indices)
    }], [MemoryEffects<[MemRead]>]> {
  let summary = "Cuts a pattern, or a dense B×H×M×N mask, into tiles of 64×64";
  let description = [{
    A tile's number is 0 if it is empty, negative if it is full, and otherwise counts
    its bitmap from 1. A bitmap has a word for each row, whose lowest bit is the first
    column. `masked_attention` takes a number past the last bitmap as 0.

    A tile with under 64 entries gets 0, unless it is full, and its entries are scattered.
    `offsets` and `indices` list those as CSR does: first the columns in each of the
    B×H×M rows, and then the rows in each of the B×H×N columns.

    The results count the bitmaps, the indices and the distinct entries. If `bitmaps` or
    `indices` is too short, the four arrays are undefined: make room, and run it again.
    The op waits for the stream.

    - A sparse source has any format, and is no batch. Its values are not read.
    - The four arrays are contiguous. There are at most 2^26 tiles and under 2^31 indices.
  }];
  let hasVerifier = 1;
}

#endif // SPARSE_GPU_IR_MASKOPS_TD
