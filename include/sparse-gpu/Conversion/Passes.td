//===- Passes.td - Passes that leave the dialect -----------*- tablegen -*-===//

#ifndef SPARSE_GPU_CONVERSION_PASSES_TD
#define SPARSE_GPU_CONVERSION_PASSES_TD

include "sparse-gpu/Options.td"

def ConvertGPUToSparseGPUPass : Pass<"convert-gpu-to-sparse-gpu"> {
  let summary = "Import the sparse ops of upstream's gpu dialect";
  let description = [{
    Converts all 21 of them, and verifies the result.
    [Moving from upstream](../upstream.md) says what each becomes.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def ConvertLinalgToSparseGPUPass : Pass<"convert-linalg-to-sparse-gpu"> {
  let summary = "Import linalg on tensors with sparse encodings";
  let description = [{
    Sparse tensors become descriptors, and the ops on them ours. An op that it
    cannot take stays, with the reason in `sparse_gpu.declined`. It keeps its
    tensors, and a `to_tensor` or `from_tensor` stands wherever one meets a
    descriptor. See [linalg](../linalg.md).

    It also prepares for `--sparse-gpu-bufferize`: each `dealloc_tensor` goes, and a
    `to_tensor` of a buffer that `gpu.memcpy` uses becomes `restrict`.
  }];
  let options = [Option<"partial", "partial", "bool", "false",
      "Leave those ops alone on dense tensors, for another bufferization">];
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect",
                           "::mlir::complex::ComplexDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def SparseGPUPruneConversionsPass : Pass<"sparse-gpu-prune-conversions"> {
  let summary = "Prune each dense tensor that is converted to 2:4";
  let description = [{
    Puts a `sparse_gpu.prune` before each `sparse_tensor.convert` from a dense
    tensor to a `structured[2, 4]` one. Without it, data that is not 2:4 is refused
    at run time.
  }];
  let dependentDialects = ["::mlir::sparse_gpu::SparseGPUDialect"];
}

def ConvertSparseTensorsToLoopsPass : Pass<"convert-sparse-tensors-to-loops", "ModuleOp"> {
  let summary = "Run what the importer has left as steps over arrays, or as upstream's loops";
  let description = [{
    Each sparse tensor that is left becomes its arrays, as dense tensors. On `cuda`,
    or with `fallback=error`, the common ops on one become
    [dense steps](../linalg.md#any-sparse-tensor). Each other op becomes a call of a
    function that upstream's sparsifier has written, with copies to the host and
    back, and on `cuda` gets a warning. See [the host's loops](../linalg.md#the-hosts-loops).
  }];
  let options = [
    DeviceOption,
    Option<"fallback", "fallback", "::mlir::sparse_gpu::Fallback",
      "::mlir::sparse_gpu::Fallback::Warn",
      "What an op that needs those loops gets: warn (the default), or error on either device",
      "::mlir::sparse_gpu::getFallbackValues()">,
    Option<"explain", "explain", "bool", "false",
      "Give a remark for each declined op that gets no warning">];
  let dependentDialects = ["::mlir::affine::AffineDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect",
                           "::mlir::tensor::TensorDialect"];
}

def ConvertEntryMapsToLinalgPass : Pass<"convert-entry-maps-to-linalg"> {
  let summary = "Turn map_entries into dense linalg on the matrices' arrays";
  let description = [{
    A `linalg.generic` reads the arrays that `normalize` gives, and writes the values
    of an `empty_like`. A body that may drop entries also writes flags for a `filter`.
  }];
  let dependentDialects = ["::mlir::complex::ComplexDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def ConvertLinalgToGemmPass : Pass<"convert-linalg-to-gemm", "ModuleOp"> {
  let summary = "Turn dense matrix products on memrefs into gemm";
  let description = [{
    Takes each named or generic product, transposed or with one batch dimension,
    whose types `sparse_gpu.gemm` has and whose matrices have a static stride of
    1. A zero fill of the result becomes beta = 0. For `cuda`, it takes only the
    ops that `--sparse-gpu-place-buffers` has put on the GPU.
  }];
  let options = [DeviceOption];
  let dependentDialects = ["::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def ConvertLinalgToKernelsPass : Pass<"convert-linalg-to-kernels"> {
  let summary = "Turn the dense linalg ops on the GPU into launches";
  let description = [{
    Each op that `--sparse-gpu-place-buffers` has put on the GPU becomes
    `gpu.launch`es, or a `gpu.memset`. One that no kernel can hold is an error.
    [Dense linalg](../linalg.md#dense-linalg) describes the kernels. A
    floating-point sum on the host becomes loops that add as precisely as they do.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::complex::ComplexDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}

def SparseGPURequireApartPass : Pass<"sparse-gpu-require-apart", "ModuleOp"> {
  let summary = "Refuse overlapping arguments and epilogue inputs at run time";
  let description = [{
    A public function first has the runtime check that no argument which it may
    write to shares an element with another. A product does the same for its
    result and the inputs of its epilogue. Views may interleave, and an argument
    that is only the right-hand side of a solve may be its result. What a function
    without a body does to its arguments is the program's own affair.
  }];
  let options = [DeviceOption];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect"];
}

def SparseGPUGeneratePass : Pass<"sparse-gpu-generate", "ModuleOp"> {
  let summary = "Write the code of the products that no library runs";
  let description = [{
    For `cuda`, an `spmm`, `spmv`, `sddmm`, `attention` or `packed_dot` whose back
    end is not `library` gets the variants of its kernel, listed in its
    `sparse_gpu.variants` attribute. The op stays, and the runtime chooses among
    them. An epilogue moves into the kernels.

    For `host`, an epilogue becomes loops over the product's sums.

    For either, the scored attention ops and `extremum_grad` become `fold_rows`.

    With `defer`, a kernel that holds no region of the program's is stored as IR,
    in a `gpu.binary`. It is compiled when it is first launched, which only a
    process that has the compiler can do.
  }];
  let options = [DeviceOption, ChipOption,
      Option<"defer", "defer", "bool", "false", "Leave kernels to be compiled on first use">];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::func::FuncDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::NVVM::NVVMDialect",
                           "::mlir::scf::SCFDialect"];
}

def SparseGPUExpandMathPass : Pass<"sparse-gpu-expand-math", "func::FuncOp"> {
  let summary = "Prepare the host's scalar math for lowering";
  let description = [{
    As in kernels, `math` ops on `f16` and `bf16` compute in `f32`. Clamps, tests
    such as `isnan`, and powers with an integer or a small constant exponent are
    spelled out. So are the `complex` functions that upstream's expansion would
    make lose a small part or overflow early.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect"];
}

def SparseGPULowerUserKernelsPass : Pass<"sparse-gpu-lower-user-kernels"> {
  let summary = "Lower `nvgpu` ops and vector transfers in each `gpu.module`";
  let description = [{
    It runs upstream's passes for them. A module that has none stays as it is.
    Kernels and their launches get pointers in place of TMA descriptors.
  }];
}

def SparseGPUCompileKernelsPass : Pass<"sparse-gpu-compile-kernels", "ModuleOp"> {
  let summary = "Turn each `gpu.module` into a `gpu.binary`";
  let description = [{
    The modules must be in the LLVM and NVVM dialects, and those that name no target
    are compiled for `chip`. One that calls a function of NVIDIA's libdevice is
    linked with the copy that this compiler holds. In a compiler that was built
    without it, such a call is an error.
  }];
  let options = [ChipOption, Option<"cubin", "cubin", "bool", "false",
      "Give machine code instead of PTX; needs the toolkit's ptxas">];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::NVVM::NVVMDialect"];
}

def SparseGPUFuseVectorsPass : Pass<"sparse-gpu-fuse-vectors", "ModuleOp"> {
  let summary = "Fuse updates of vectors and reductions, on memrefs";
  let description = [{
    A dot product with the result of an `spmv` makes that an `spmv_dot`, on the
    GPU. Then each `linalg` op that goes once along some vectors joins the later
    one that shares most of them, if the ops between allow it. A fused op has up
    to 16 operands and 4 totals.
  }];
  let dependentDialects = ["SparseGPUDialect", "::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::linalg::LinalgDialect"];
}

def SparseGPUReplayLoopsPass : Pass<"sparse-gpu-replay-loops", "ModuleOp"> {
  let summary = "Keep loops, their numbers and their tests on the GPU";
  let description = [{
    An `scf.for` or `scf.while` becomes a `replay` if it carries only numbers,
    and holds only what a `replay` may, transfers of single elements to the host,
    and arithmetic on those. Only launches may use the numbers that
    change. These then live on the GPU, and the arithmetic joins the launches of
    one block beside it. A loop that did not wait for the stream is changed only
    if it still need not.
  }];
  let options = [
    Option<"explain", "explain", "bool", "false",
           "Give a remark for each loop that has work for the GPU">
  ];
  let dependentDialects = ["SparseGPUDialect", "::mlir::arith::ArithDialect",
                           "::mlir::gpu::GPUDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}

def SparseGPULowerReplaysPass : Pass<"sparse-gpu-lower-replays", "ModuleOp"> {
  let summary = "Turn each `replay` into a loop that the runtime steers";
  let options = [DeviceOption];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect"];
}

def SparseGPULowerRegionsPass : Pass<"sparse-gpu-lower-regions", "func::FuncOp"> {
  let summary = "Turn `scf` loops and choices into branches, from the last one";
  let description = [{
    Each of them moves the rest of its block to a new one. `--convert-scf-to-cf`
    starts with the first, and so takes quadratic time. Parallel loops are left
    to it.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::cf::ControlFlowDialect"];
}

def ConvertSparseGPUToLLVMPass : Pass<"convert-sparse-gpu-to-llvm", "ModuleOp"> {
  let summary = "Lower host code to the LLVM dialect and calls of the runtime";
  let description = [{
    Descriptors become pointers. `sparse_gpu` ops, `cf.assert`, and the `gpu`
    dialect's `alloc`, `dealloc`, `memcpy`, `memset`, `wait` and `launch_func`
    become runtime calls on the caller's stream, as does
    `nvgpu.tma.create.descriptor`. After a call that fails, the function reports the
    op's location and returns.

    Structured control flow must be lowered first, and each `gpu.module` must be
    a `gpu.binary` by now. Its code is copied into a global, for the runtime to
    load on first use. The op itself moves to a nested module, where translation
    to LLVM IR does not give it a global constructor.

    Any op that is left over is an error at its location.

    With `partial`, only `sparse_gpu` ops and types change, in any control flow, and
    [another lowering finishes](../embedding.md#lowering-our-ops-alone).
  }];
  let options = [DeviceOption,
      Option<"partial", "partial", "bool", "false", "Lower only the sparse_gpu dialect">,
      Option<"wait", "wait", "bool", "true",
        "With partial, have the host wait between our ops and other GPU work">,
      Option<"memory", "memory", "bool", "false",
        "With partial, also lower gpu.alloc, dealloc, memcpy and memset">];
}

def SparseGPUAddExitsPass : Pass<"sparse-gpu-add-exits", "ModuleOp"> {
  let summary = "Make functions return after a failure, once a partial lowering is finished";
  let description = [{
    Each `llvm.func` returns zeros as soon as one of our runtime calls has failed, in
    it or in a function that it calls. `--convert-sparse-gpu-to-llvm` does that itself
    unless it is `partial`.
  }];
  let options = [DeviceOption];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // SPARSE_GPU_CONVERSION_PASSES_TD
