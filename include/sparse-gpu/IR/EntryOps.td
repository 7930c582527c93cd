//===- EntryOps.td - Mapping, choosing and adding entries --*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_ENTRYOPS_TD
#define SPARSE_GPU_IR_ENTRYOPS_TD

include "mlir/Interfaces/ControlFlowInterfaces.td"
include "sparse-gpu/IR/ConversionOps.td"

def SparseGPU_MapEntriesOp : SparseGPU_Op<"map_entries", [RecursiveMemoryEffects]> {
  let summary = "Computes a value for each entry of a sparse matrix, or drops it";
  let description = [{
    The body runs once for each entry of `source`, in one generated kernel. Its
    arguments are the entry's row, column and value. Each of the `others` adds
    two: its value at that place, or else 0, and whether it has an entry there.

    The result has its own values. Unless the body drops an entry, it shares the
    indices and plans of `source`, as a `clone` does, and a warm call does not
    wait. A body that may drop one makes the op wait for the stream.

    Repeated entries are added up first, which takes a sorted copy of a matrix
    that is not in order. With `asStored`, the entries of `source` stay as they are.

    - The matrices are `csr`, `csc` or `coo`, have one shape, and are no batches.
    - The result differs from `source` in its element type at most.
    - The body may have what that of [dense `linalg`](../linalg.md#dense-linalg)
      may, and may read tensors and memrefs from outside.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    func.func @scaled_overlap(%a: !A, %b: !A, %scales: tensor<?xf32>) -> !A {
      %c = sparse_gpu.map_entries %a with(%b : !A) : !A -> !A {
      ^bb0(%row: index, %column: index, %x: f32, %y: f32, %in_b: i1):
        %scale = tensor.extract %scales[%row] : tensor<?xf32>
        %both = arith.mulf %x, %y : f32
        %scaled = arith.mulf %both, %scale : f32
        sparse_gpu.yield_entry %scaled if %in_b : f32
      }
      return %c : !A
    }
    ```
  }];
  let arguments = (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source,
                       Arg<Variadic<SparseGPU_SpMat>, "", [MemRead]>:$others,
                       UnitAttr:$asStored);
  let results = (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $source (`with` `(` $others^ `:` qualified(type($others)) `)`)? attr-dict `:`
    qualified(type($source)) `->` qualified(type($result)) $body
  }];
  let hasVerifier = 1;
}

def SparseGPU_YieldEntryOp : SparseGPU_Op<"yield_entry",
    [Pure, Terminator, HasParent<"MapEntriesOp">]> {
  let summary = "Gives the value of an entry, which stays only if `keep` holds";
  let arguments = (ins AnyType:$value, Optional<I1>:$keep);
  let assemblyFormat = "$value (`if` $keep^)? attr-dict `:` type($value)";
}

def SparseGPU_NormalizeOp : SparseGPU_AsyncOp<"normalize",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source, UnitAttr:$asStored),
    (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result),
    "$source attr-dict `:` qualified(type($source))",
    [MemoryEffects<[MemRead]>, AllTypesMatch<["source", "result"]>]> {
  let summary = "A matrix with arrays that a kernel can search";
  let description = [{
    The result's indices are checked, zero-based, contiguous, sorted and distinct.
    If the operand's are, this is a `freeze`, and waits only on their first use.
    Otherwise it is a frozen `convert`.

    With `asStored` the entries may have any order, and nothing is copied. Indices
    that are not zero-based and contiguous then fail the call.

    - The matrix is `csr`, `csc` or `coo`, and no batch.
  }];
  let hasVerifier = 1;
}

def SparseGPU_GetLandmarksOp : SparseGPU_AsyncOp<"get_landmarks",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmat),
    (outs MemRefRankOf<[AnyType], [1]>:$words, MemRefRankOf<[AnyType], [1]>:$runs),
    "$spmat attr-dict `:` qualified(type($spmat)) `->` type($words)",
    [AllTypesMatch<["words", "runs"]>]> {
  let summary = "Gives views from which a kernel finds an entry's row with no search";
  let description = [{
    Each 32 entries have two numbers in `words`: a start, and a bit for each entry
    that ends its row. The row of an entry is `runs[start + n]`, where n of the bits
    below its own are set. In `csc` these are the columns.

    The pattern makes them on first use, and keeps them. They take an index for
    each 16 entries, and one for each row.

    - The matrix is `csr` or `csc`, and no batch. Its indices are zero-based and
      contiguous.
    - The views are `memref<?x...>` of the index type, and are only to be read.
  }];
  let hasVerifier = 1;
}

def SparseGPU_SumRowsOp : SparseGPU_AsyncOp<"sum_rows",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmat,
         Arg<SparseGPU_DnVec, "", [MemWrite]>:$sums, SparseGPU_OptionalMode:$mode),
    (outs), WithMode<"spmat", "mode">.format # [{
      `,` $sums attr-dict `:` qualified(type($spmat)) `,` qualified(type($sums))
    }], [ReadsAndWritesMemory]> {
  let summary = "Adds up each row of a sparse matrix";
  let description = [{
    `y[i] = sum(op(A)[i, j])`, so `<transpose>` adds up the columns. It reads no
    column index, needs no plan, and gives the same bits each time.

    - A has any format, and is no batch. Its elements are not `i8`.
    - y has A's element type, and an element for each row of `op(A)`.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !V = !sparse_gpu.dn_vec<?xf32>
    func.func @degrees(%a: !A, %in: !V, %out: !V) {
      sparse_gpu.sum_rows %a, %in : !A, !V
      sparse_gpu.sum_rows %a<transpose>, %out : !A, !V
      return
    }
    ```
  }];
  let hasVerifier = 1;
}

def SparseGPU_EmptyLikeOp : SparseGPU_UnaryOp<"empty_like"> {
  let summary = "A `clone` whose values have yet to be written";
  let description = [{
    - The result differs from the operand in its element type at most.
  }];
}

def SparseGPU_RowSharesOp : SparseGPU_UnaryOp<"row_shares"> {
  let summary = "The matrix whose product is the mean of each row's terms";
  let description = [{
    Each entry is 1 over the number of entries in its row, in which a repeated one
    counts each time. The result is frozen, and shares the indices and plans of the
    operand. Unlike `reduce = mean`, its product needs no plan, and its transpose
    gives the gradient.

    - The matrix is `csr`, `csc` or `coo`, and no batch.
    - The result differs from the operand in its element type at most, which is
      `f16`, `bf16`, `f32` or `f64`.
  }];
}

def SparseGPU_FilterOp : SparseGPU_AsyncOp<"filter",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source,
         Arg<MemRefRankOf<[I8], [1]>, "", [MemRead]>:$flags),
    (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$result),
    "$source `by` $flags attr-dict `:` qualified(type($source)) `,` type($flags)",
    [MemoryEffects<[MemRead]>, AllTypesMatch<["source", "result"]>]> {
  let summary = "Copies the entries whose flag is not zero";
  let description = [{
    They keep their order. If all stay, the result is a `clone`. The op waits for
    the stream.

    - The matrix is `csr`, `csc` or `coo`, and no batch.
    - The flags are contiguous, and there is one for each entry.
  }];
  let hasVerifier = 1;
}

def SparseGPU_GatherRowsOp : SparseGPU_RearrangeOp<"gather_rows",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$source,
         Arg<MemRefRankOf<[I32, I64, Index], [1]>, "", [MemRead]>:$rows),
    "$source `[` $rows `]` attr-dict `:` qualified(type($source)) `,` type($rows)"> {
  let summary = "Copies some rows of a sparse matrix";
  let description = [{
    Row `i` of the result is row `rows[i]`, with its entries in their order. A row
    may be taken many times. One that is out of range fails the call. The result
    owns its arrays, and the op waits for the stream.

    - The matrix is `csr`, and no batch. `rows` is contiguous.
    - The result has a row for each of `rows`, and otherwise the operand's type.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    func.func @batch(%a: !A, %seeds: memref<?xi64>) -> !A {
      %rows = sparse_gpu.gather_rows %a[%seeds] : !A, memref<?xi64> -> !A
      return %rows : !A
    }
    ```
  }];
}

#endif // SPARSE_GPU_IR_ENTRYOPS_TD
