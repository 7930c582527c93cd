//===- ArrayOps.td - Scans and sorts of index arrays -------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_ARRAYOPS_TD
#define SPARSE_GPU_IR_ARRAYOPS_TD

include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "sparse-gpu/IR/Types.td"

defvar SparseGPU_IndexTensor = TensorRankOf<[Index], [1]>;
defvar SparseGPU_IndexMemRef = MemRefRankOf<[Index], [1]>;

// An op that gives `numbers`, changed.
class SparseGPU_ArrayOp<string mnemonic, dag inputs>
    : SparseGPU_Op<mnemonic, [Pure, DestinationStyleOpInterface,
                              AllTypesMatch<["numbers", "result"]>]> {
  let arguments = !con((ins SparseGPU_IndexTensor:$numbers), inputs);
  let results = (outs SparseGPU_IndexTensor:$result);
  let extraClassDeclaration = [{
    MutableOperandRange getDpsInitsMutable() { return getNumbersMutable(); }
  }];
  let hasVerifier = 1;
}

def SparseGPU_PrefixSumOp : SparseGPU_ArrayOp<"prefix_sum", (ins)> {
  let summary = "Adds to each number all those before it";
  let description = [{
    This turns counts into offsets. The tensor has no encoding.

    ```mlir
    func.func @ends(%lengths: tensor<?xindex>) -> tensor<?xindex> {
      %ends = sparse_gpu.prefix_sum %lengths : tensor<?xindex>
      return %ends : tensor<?xindex>
    }
    ```
  }];
  let assemblyFormat = "$numbers attr-dict `:` type($numbers)";
}

def SparseGPU_PrefixSumInPlaceOp : SparseGPU_AsyncOp<"prefix_sum_in_place",
    (ins Arg<SparseGPU_IndexMemRef, "", [MemRead, MemWrite]>:$numbers), (outs),
    "$numbers attr-dict `:` type($numbers)"> {
  let summary = "`prefix_sum` on a contiguous memref";
  let hasVerifier = 1;
}

defvar SparseGPU_SortFormat = [{
  $numbers `by` $keys `below` $limit attr-dict `:` type($numbers) `,` type($keys)
}];

def SparseGPU_SortByKeyOp : SparseGPU_ArrayOp<"sort_by_key",
    (ins SparseGPU_IndexTensor:$keys, Index:$limit)> {
  let summary = "Puts numbers in the order of their keys";
  let description = [{
    The sort is stable. It compares only those low bits of the keys that a number
    below `limit` can have, and takes less time for fewer.

    - The tensors have no encoding, and their lengths agree.

    ```mlir
    !T = tensor<?xindex>
    func.func @by_column(%entries: !T, %columns: !T, %cols: index) -> !T {
      %sorted = sparse_gpu.sort_by_key %entries by %columns below %cols : !T, !T
      return %sorted : !T
    }
    ```
  }];
  let assemblyFormat = SparseGPU_SortFormat;
}

def SparseGPU_SortByKeyInPlaceOp : SparseGPU_AsyncOp<"sort_by_key_in_place",
    (ins Arg<SparseGPU_IndexMemRef, "", [MemRead, MemWrite]>:$numbers,
         Arg<SparseGPU_IndexMemRef, "", [MemRead]>:$keys, Index:$limit), (outs),
    SparseGPU_SortFormat> {
  let summary = "`sort_by_key` on contiguous memrefs";
  let hasVerifier = 1;
}

#endif // SPARSE_GPU_IR_ARRAYOPS_TD
