//===- ProductOps.td - Products with dense operands --------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_PRODUCTOPS_TD
#define SPARSE_GPU_IR_PRODUCTOPS_TD

include "sparse-gpu/IR/Epilogue.td"
include "sparse-gpu/IR/Types.td"

// The three descriptors of a product, with the attributes that go with them.
class SparseGPU_Factoring<string productName, dag operandList,
                          list<string> nameList, bit hasModeB,
                          code defaultList> {
  string product = productName;
  dag operands = operandList;
  list<string> names = nameList;
  string format = WithMode<names[0], "modeA">.format # "`,` " #
      !if(hasModeB, WithMode<names[1], "modeB">.format, "$" # names[1]) #
      " `,` $" # names[2];
  code defaults = defaultList;
}

defvar SparseGPU_NoAlg = "std::optional<SpMMAlg> getAlg() { return {}; }\n";

def SparseGPU_SpMMOperands : SparseGPU_Factoring<"SpMM",
    (ins Arg<SparseGPU_SpMatOrAny, "", [MemRead]>:$spmatA,
         Arg<SparseGPU_DnMatOrAny, "", [MemRead]>:$dnmatB,
         Arg<SparseGPU_DnMatOrAny, "", [MemRead, MemWrite]>:$dnmatC,
         SparseGPU_OptionalMode:$modeA, SparseGPU_OptionalMode:$modeB,
         OptionalAttr<SparseGPU_SpMMAlgAttr>:$alg),
    ["spmatA", "dnmatB", "dnmatC"], 1, "">;

def SparseGPU_SpMVOperands : SparseGPU_Factoring<"SpMV",
    (ins Arg<SparseGPU_SpMatOrAny, "", [MemRead]>:$spmatA,
         Arg<SparseGPU_DnVecOrAny, "", [MemRead]>:$dnX,
         Arg<SparseGPU_DnVecOrAny, "", [MemRead, MemWrite]>:$dnY,
         SparseGPU_OptionalMode:$modeA),
    ["spmatA", "dnX", "dnY"], 0,
    !strconcat(SparseGPU_NoAlg, "Mode getModeB() { return Mode::NonTranspose; }\n")>;

def SparseGPU_SpMVDotOperands : SparseGPU_Factoring<"SpMV",
    !con(SparseGPU_SpMVOperands.operands,
         (ins Arg<MemRefRankOf<[F32, F64], [1]>, "", [MemRead]>:$other,
              Arg<MemRefRankOf<[F64], [1]>, "", [MemWrite]>:$parts)),
    SparseGPU_SpMVOperands.names, 0, SparseGPU_SpMVOperands.defaults> {
  let format = SparseGPU_SpMVOperands.format #
      " `dot` `(` $other `:` type($other) `)` `into` `(` $parts `:` type($parts) `)`";
}

def SparseGPU_SDDMMOperands : SparseGPU_Factoring<"SDDMM",
    (ins Arg<SparseGPU_DnMatOrAny, "", [MemRead]>:$dnmatA,
         Arg<SparseGPU_DnMatOrAny, "", [MemRead]>:$dnmatB,
         Arg<SparseGPU_SpMatOrAny, "", [MemRead, MemWrite]>:$spmatC,
         SparseGPU_OptionalMode:$modeA, SparseGPU_OptionalMode:$modeB),
    ["dnmatA", "dnmatB", "spmatC"], 1, SparseGPU_NoAlg>;

// `step` ends the name of an SgpuStep.
class SparseGPU_ProductOp<string mnemonic, SparseGPU_Factoring of,
                          string step = "RUN", bit sizes = !eq(step, "BUFFER_SIZE"),
                          bit fuses = !eq(step, "RUN"),
                          bit semiring = !and(fuses, !ne(of.product, "SDDMM"))>
    : SparseGPU_AsyncOp<mnemonic,
        !con(of.operands,
             (ins Optional<AnyType>:$alpha, Optional<AnyType>:$beta),
             !if(sizes, (ins),
                 (ins Arg<Optional<MemRefRankOf<[I8], [1]>>, "",
                          [MemRead, MemWrite]>:$workspace)),
             (ins UnitAttr:$accumulate, UnitAttr:$deterministic,
                  OptionalAttr<SparseGPU_BackendAttr>:$backend,
                  OptionalAttr<StrAttr>:$kernel),
             !if(semiring, SparseGPU_SemiringArguments, (ins)),
             !if(fuses, SparseGPU_MemRefEpilogueArguments, (ins))),
        !if(sizes, (outs Index:$bufferSz), (outs)),
        of.format # " (`alpha` `(` $alpha^ `)`)? (`beta` `(` $beta^ `)`)? " #
        !if(sizes, "", "(`workspace` `(` $workspace^ `:` type($workspace) `)`)?") #
        " attr-dict `:` " #
        !interleave(!foreach(name, of.names, "qualified(type($" # name # "))"),
                    " `,` ") #
        !if(semiring, SparseGPU_SemiringFormat, "") #
        !if(fuses, SparseGPU_EpilogueFormat, ""),
        !listconcat(
            [AttrSizedOperandSegments, ReadsAndWritesMemory,
             SparseGPU_StrategyOpInterface, SparseGPU_ProductOpInterface,
             HasComputeType<"alpha", of.names[2]>,
             HasComputeType<"beta", of.names[2]>],
            !if(fuses, [IsolatedFromAbove, SparseGPU_EpilogueOpInterface], []<Trait>),
            !if(semiring, [SparseGPU_SemiringOpInterface], []<Trait>))> {
  let regions = !con(!if(semiring, SparseGPU_SemiringRegion, (region)),
                     !if(fuses, SparseGPU_EpilogueRegion, (region)));
  let extraClassDeclaration = of.defaults #
      "::sgpu::Product getProduct() { return ::sgpu::Product::" # of.product #
      "; }\n::SgpuStep getStep() { return SGPU_STEP_" # step # "; }\n" #
      !if(sizes, "Value getWorkspace() { return {}; }", "");
  let extraClassDefinition = [{
    LogicalResult $cppClass::verify() { return detail::verifyProductOp(*this); }
    LogicalResult $cppClass::canonicalize($cppClass op, PatternRewriter &rewriter) {
      return detail::simplifyProduct(op, op.getAlphaMutable(), op.getBetaMutable(), rewriter);
    }
  }];
  let builders = !if(sizes, []<OpBuilder>, [
    OpBuilder<(ins "Value":$a, "Value":$b, "Value":$c,
                   CArg<"Value", "{}">:$alpha, CArg<"Value", "{}">:$beta), [{
      $_state.addOperands({a, b, c});
      for (Value scalar : {alpha, beta})
        if (scalar)
          $_state.addOperands(scalar);
      $_state.getOrAddProperties<Properties>().operandSegmentSizes =
          {0, 1, 1, 1, alpha ? 1 : 0, beta ? 1 : 0};
    }] # !if(semiring, "$_state.addRegion();", "") #
         !if(fuses, "$_state.addRegion();", "")>
  ]);
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def SparseGPU_SpMMOp : SparseGPU_ProductOp<"spmm", SparseGPU_SpMMOperands> {
  let summary = "Sparse matrix times dense matrix";
  let description = [{
    `C = alpha * op(A) * op(B) + beta * C`

    Alpha defaults to 1. Beta defaults to 0, or with `accumulate` to 1. With
    beta = 0, C is not read, so a NaN in it is overwritten. If C is a batch, A
    and B are each one matrix or a batch of the same count.

    The runtime owns what memory it needs, unless the op brings a `workspace` of
    `spmm_buffer_size` bytes, with which it runs on cuSPARSE.

    A `multiply` region takes an entry of A and an element of B, and yields their
    term in the compute type, from the ops of an epilogue. `reduce` combines the
    terms of a row, and with `accumulate` what C holds. The `epilogue` (see
    `yield`) has the last word on each element of C. Each of the three needs a
    generated kernel, and `f16`, `bf16`, `f32`, `f64` or `i32` elements.
    The `min` or `max` of an empty row is the type's greatest or least number. With
    `min_or_zero` and `max_or_zero`, and for the `mean`, it is 0.

    `deterministic` asks for the same bits on every run.
    `kernel` narrows the runtime's choice to one family, such as `"rows"`, or to
    one candidate, named as in a note; see [Kernels](../kernels.md).

    - op(A) is M×K, op(B) is K×N and C is M×N. C is not B.
    - A and B have one element type, which goes with C's as in
      [Supported types](support.md).
    - Alpha and beta have the compute type: C's, or `f32` if that has 16 bits.
    - Beta does not come with `accumulate`, nor either scalar with an
      `any_dense` C.
    - `alg` suits A's format, the modes and `deterministic`, and does not come
      with the generated back end or a `kernel`.
    - The workspace is contiguous.
    - Reductions other than `sum` and `mean` take no alpha or beta.
    - With an epilogue, C may have any element type of the same compute type.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf32, csr, i32>
    !D = !sparse_gpu.dn_mat<?x?xf32>
    func.func @min_plus(%a: !A, %b: !D, %c: !D) {
      sparse_gpu.spmm %a, %b, %c {reduce = #sparse_gpu.reduce<min>} : !A, !D, !D multiply {
      ^bb0(%x: f32, %y: f32):
        %term = arith.addf %x, %y : f32
        sparse_gpu.yield %term : f32
      }
      return
    }
    ```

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

def SparseGPU_SpMVOp : SparseGPU_ProductOp<"spmv", SparseGPU_SpMVOperands> {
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
}

def SparseGPU_SpMVDotOp : SparseGPU_ProductOp<"spmv_dot", SparseGPU_SpMVDotOperands,
                                              "RUN", /*sizes=*/0, /*fuses=*/0> {
  let summary = "`spmv`, and the dot product of its result with another vector";
  let description = [{
    The elements of `parts` become numbers that add up to that dot product. A
    kernel that can computes them as it writes y.

    - A, x, y and the other vector are all `f32` or all `f64`.
    - That vector has y's size. It may be x, but must not overlap y.
    - Both memrefs are contiguous, and `parts` has a static size from 1 to 65,536.
    - It takes no workspace.

    ```mlir
    !A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
    !V = !sparse_gpu.dn_vec<?xf64>
    func.func @apply(%a: !A, %x: !V, %y: !V, %w: memref<?xf64>, %parts: memref<2048xf64>) {
      sparse_gpu.spmv_dot %a, %x, %y dot(%w : memref<?xf64>) into(%parts : memref<2048xf64>)
          : !A, !V, !V
      return
    }
    ```
  }];
  let builders = [];
}

def SparseGPU_SDDMMOp : SparseGPU_ProductOp<"sddmm", SparseGPU_SDDMMOperands> {
  let summary = "Dense matrix times dense matrix, at a sparse matrix's entries";
  let description = [{
    `C[i, j] = alpha * (op(A) * op(B))[i, j] + beta * C[i, j]` for each entry
    that C stores. The pattern samples the product; C's values do not scale it.

    Sizes, types and scalars follow the rules of `spmm`. Neither operand may be
    conjugated. An epilogue takes the entry's old value after the sum.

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

class SparseGPU_BufferSizeOp<string product, SparseGPU_Factoring of>
    : SparseGPU_ProductOp<product # "_buffer_size", of, "BUFFER_SIZE"> {
  let summary = "Gives the bytes of workspace that `" # product # "` needs";
  let description = [{
    The operands and attributes are those of the product. The size may be 0.
  }];
}

class SparseGPU_PreprocessOp<string product, SparseGPU_Factoring of>
    : SparseGPU_ProductOp<product # "_preprocess", of, "PREPROCESS"> {
  let summary = "Analyses the matrix for `" # product # "`, ahead of time";
  let description = [{
    The operands and attributes are those of the product, which then neither
    allocates nor waits. A workspace holds the analysis: nothing else may write
    to it for as long as the product is run with it. Without this op, the product
    uses its workspace as scratch, and analyses the matrix each time.
  }];
}

def SparseGPU_SpMMBufferSizeOp : SparseGPU_BufferSizeOp<"spmm", SparseGPU_SpMMOperands>;
def SparseGPU_SpMVBufferSizeOp : SparseGPU_BufferSizeOp<"spmv", SparseGPU_SpMVOperands>;
def SparseGPU_SDDMMBufferSizeOp : SparseGPU_BufferSizeOp<"sddmm", SparseGPU_SDDMMOperands>;
def SparseGPU_SpMMPreprocessOp : SparseGPU_PreprocessOp<"spmm", SparseGPU_SpMMOperands>;
def SparseGPU_SpMVPreprocessOp : SparseGPU_PreprocessOp<"spmv", SparseGPU_SpMVOperands>;
def SparseGPU_SDDMMPreprocessOp : SparseGPU_PreprocessOp<"sddmm", SparseGPU_SDDMMOperands>;

#endif // SPARSE_GPU_IR_PRODUCTOPS_TD
