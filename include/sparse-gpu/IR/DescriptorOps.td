//===- DescriptorOps.td - Creating and querying descriptors *- tablegen -*-===//

#ifndef SPARSE_GPU_IR_DESCRIPTOROPS_TD
#define SPARSE_GPU_IR_DESCRIPTOROPS_TD

include "sparse-gpu/IR/Types.td"

defvar SparseGPU_CsrArrays = (ins MemRefRankOf<[AnyType], [1]>:$offsets,
                                  MemRefRankOf<[AnyType], [1]>:$columns,
                                  MemRefRankOf<[AnyType], [1]>:$values);

def SparseGPU_CreateCsrOp : SparseGPU_AsyncOp<"create_csr",
    !con((ins Index:$rows, Index:$cols), SparseGPU_CsrArrays),
    (outs Res<SparseGPU_SpMat, "", [MemAlloc]>:$spmat), [{
      $rows `,` $cols `,` $offsets `,` $columns `,` $values attr-dict `:`
      type($offsets) `,` type($columns) `,` type($values) `->`
      qualified(type($spmat))
    }]> {
  let summary = "Describes three arrays as a CSR matrix";
  let description = [{
    Row `i` has the entries `offsets[i]` to `offsets[i + 1] - 1` of `columns`
    and `values`. Indices start at 0. Within a row, columns may be unsorted or
    repeated; repeated entries add up.

    - The arrays are contiguous, and have the result's index and element types.
    - There are `rows + 1` offsets, and as many columns as values.
    - The sizes are not negative, fit the index type, and agree with the result.

    The first product checks the offsets and columns. They must not change
    afterwards; the values may.

    ```mlir
    func.func @wrap(%offsets: memref<5xi32>, %columns: memref<?xi32>, %values: memref<?xf32>)
        -> !sparse_gpu.sp_mat<4x8xf32, csr, i32> {
      %rows = arith.constant 4 : index
      %cols = arith.constant 8 : index
      %a = sparse_gpu.create_csr %rows, %cols, %offsets, %columns, %values
          : memref<5xi32>, memref<?xi32>, memref<?xf32> -> !sparse_gpu.sp_mat<4x8xf32, csr, i32>
      return %a : !sparse_gpu.sp_mat<4x8xf32, csr, i32>
    }
    ```
  }];
  let builders = [
    OpBuilder<(ins "Value":$rows, "Value":$cols, "Value":$offsets,
                   "Value":$columns, "Value":$values)>
  ];
  let hasVerifier = 1;
}

def SparseGPU_SetCsrPointersOp : SparseGPU_AsyncOp<"set_csr_pointers",
    !con((ins Arg<SparseGPU_SpMat, "", [MemWrite]>:$spmat),
         SparseGPU_CsrArrays),
    (outs), [{
      $spmat `,` $offsets `,` $columns `,` $values attr-dict `:`
      qualified(type($spmat)) `,` type($offsets) `,` type($columns) `,`
      type($values)
    }], [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a CSR matrix other arrays";
  let description = [{
    The arrays follow the rules of `create_csr`. The matrix keeps its shape,
    has as many entries as there are values, and is analysed anew.
  }];
  let builders = [
    OpBuilder<(ins "Value":$spmat, "Value":$offsets, "Value":$columns,
                   "Value":$values), [{
      build($_builder, $_state, Type(), ValueRange(), spmat, offsets, columns,
            values);
    }]>
  ];
  let hasVerifier = 1;
}

def SparseGPU_SpMatGetSizeOp : SparseGPU_AsyncOp<"spmat_get_size",
    (ins Arg<SparseGPU_SpMat, "", [MemRead]>:$spmat),
    (outs Index:$rows, Index:$cols, Index:$nnz),
    "$spmat attr-dict `:` qualified(type($spmat))"> {
  let summary = "Gives the rows, columns and entries of a sparse matrix";
  let builders = [
    OpBuilder<(ins "Value":$spmat), [{
      Type index = $_builder.getIndexType();
      build($_builder, $_state, index, index, index, Type(), ValueRange(),
            spmat);
    }]>
  ];
}

class SparseGPU_CreateDenseOp<string mnemonic, int rank, Type type>
    : SparseGPU_AsyncOp<mnemonic, (ins MemRefRankOf<[AnyType], [rank]>:$memref),
                        (outs Res<type, "", [MemAlloc]>:$descriptor), [{
      $memref attr-dict `:` type($memref) `->` qualified(type($descriptor))
    }]> {
  let builders = [OpBuilder<(ins "Value":$memref)>];
  let hasVerifier = 1;
}

def SparseGPU_CreateDnMatOp
    : SparseGPU_CreateDenseOp<"create_dn_mat", 2, SparseGPU_DnMat> {
  let summary = "Describes a memref as a dense matrix";
  let description = [{
    Sizes, order, leading dimension and offset come from the memref.

    - The layout is strided. One stride is 1, and the other is large enough
      that no elements overlap.
    - The result has the memref's element type, and sizes that agree with it.

    ```mlir
    func.func @view(%view: memref<?x64xf32, strided<[128, 1], offset: ?>>) {
      %b = sparse_gpu.create_dn_mat %view
          : memref<?x64xf32, strided<[128, 1], offset: ?>> -> !sparse_gpu.dn_mat<?x64xf32>
      sparse_gpu.destroy_dn_mat %b : !sparse_gpu.dn_mat<?x64xf32>
      return
    }
    ```
  }];
}

def SparseGPU_CreateDnVecOp
    : SparseGPU_CreateDenseOp<"create_dn_vec", 1, SparseGPU_DnVec> {
  let summary = "Describes a memref as a dense vector";
  let description = [{
    - The memref is contiguous.
    - The result has the memref's element type, and a size that agrees with it.
  }];
}

class SparseGPU_DestroyOp<string mnemonic, Type type,
                          string format = "`:` qualified(type($descriptor))">
    : SparseGPU_AsyncOp<mnemonic, (ins Arg<type, "", [MemFree]>:$descriptor),
                        (outs), "$descriptor attr-dict " # format> {
  let builders = [
    OpBuilder<(ins "Value":$descriptor), [{
      build($_builder, $_state, Type(), ValueRange(), descriptor);
    }]>
  ];
}

def SparseGPU_DestroySpMatOp
    : SparseGPU_DestroyOp<"destroy_sp_mat", SparseGPU_SpMat> {
  let summary = "Destroys a sparse descriptor";
  let description = [{
    Frees its plans, and its arrays too if `spgemm` made them.
  }];
}

def SparseGPU_DestroyDnMatOp
    : SparseGPU_DestroyOp<"destroy_dn_mat", SparseGPU_DnMat> {
  let summary = "Destroys a dense matrix descriptor, but not its memref";
}

def SparseGPU_DestroyDnVecOp
    : SparseGPU_DestroyOp<"destroy_dn_vec", SparseGPU_DnVec> {
  let summary = "Destroys a dense vector descriptor, but not its memref";
}

def SparseGPU_RequireOp : SparseGPU_Op<"require", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the call unless a condition holds";
  let description = [{
    The program returns at once and its caller gets `message`, in which `{0}`
    and `{1}` stand for `numbers`. There are at most two of them. `{{` is a
    plain `{`.

    ```mlir
    func.func @square(%rows: index, %cols: index) {
      %same = arith.cmpi eq, %rows, %cols : index
      sparse_gpu.require %same, "a {0} by {1} matrix is not square" (%rows, %cols)
      return
    }
    ```
  }];
  let arguments = (ins I1:$condition, StrAttr:$message,
                       Variadic<Index>:$numbers);
  let assemblyFormat = "$condition `,` $message (` ` `(` $numbers^ `)`)? attr-dict";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

#endif // SPARSE_GPU_IR_DESCRIPTOROPS_TD
