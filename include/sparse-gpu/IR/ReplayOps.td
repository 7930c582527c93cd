//===- ReplayOps.td - Loops that stay on the device --------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_REPLAYOPS_TD
#define SPARSE_GPU_IR_REPLAYOPS_TD

include "sparse-gpu/IR/Types.td"

def SparseGPU_ReplayOp : SparseGPU_Op<"replay",
    [AttrSizedOperandSegments, NoRegionArguments, NoTerminator, SingleBlock,
     ReadsAndWritesMemory, RecursiveMemoryEffects]> {
  let summary = "Gives the device the same work again and again";
  let description = [{
    The body runs so many `times`, or not at all if that is negative. With
    `while` it runs once, and again for as long as it leaves a number other than
    0 in that buffer of the device's.

    On the GPU a loop that goes on is recorded as a CUDA graph, which makes the
    test too. With `while`, the op waits for the stream.

    - It has either `times` or `while`.
    - The body holds only launches, `gpu.memset`, `gpu.memcpy`, `gemm`, products
      and solves that neither wait nor have a result, `require`, ops without
      effects, and `scf.if` of those.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
    !V = !sparse_gpu.dn_vec<?xf64>
    func.func @powers(%a: !A, %x: !V, %y: !V, %n: index) {
      sparse_gpu.replay times %n {
        sparse_gpu.spmv %a, %x, %y : !A, !V, !V
        sparse_gpu.spmv %a, %y, %x : !A, !V, !V
      }
      return
    }
    ```
  }];
  let arguments = (ins Optional<Index>:$times,
                       Arg<Optional<MemRefRankOf<[I32], [0]>>, "", [MemRead]>:$test);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`times` $times^)? (`while` $test^ `:` type($test))? $region attr-dict
  }];
  let extraClassDeclaration = [{
    /// The first op that a body may not hold: `op` itself, or one in it.
    static Operation *findUnrepeatable(Operation *op);
  }];
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

#endif // SPARSE_GPU_IR_REPLAYOPS_TD
