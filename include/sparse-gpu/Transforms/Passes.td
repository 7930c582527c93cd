//===- Passes.td - Passes that stay in the dialect ---------*- tablegen -*-===//

#ifndef SPARSE_GPU_TRANSFORMS_PASSES_TD
#define SPARSE_GPU_TRANSFORMS_PASSES_TD

include "sparse-gpu/Options.td"

def SparseGPUBufferizePass : Pass<"sparse-gpu-bufferize", "ModuleOp"> {
  let summary = "Turn tensors into memrefs, and free the temporary ones";
  let description = [{
    Bufferizes across function boundaries, in which `sparse_gpu.dot` becomes
    `sparse_gpu.dot_into`. The tensors that functions, loops and branches pass on
    become contiguous memrefs. An op writes over a tensor that nothing needs
    later, and otherwise over a copy. An argument of a public function is not
    written to unless it has `bufferization.writable = true`.

    A buffer that this makes is freed after its last use, or, if a loop or branch
    carries it, at the end of a block. Those that the program allocated remain
    its own to free, and `bufferization.dealloc_tensor` is dropped. Some programs
    hide who owns a buffer: a function with tensors returns a memref or gets one
    from a call, has `gpu.wait`, a loop of branches, or a region that may run
    later, as that of `async.execute` does, or lets a memref or descriptor of a
    tensor leave its block. Then a buffer that is carried, or that such a region
    uses, lasts until the caller releases the call.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect"];
}

def SparseGPUFuseAttentionPass : Pass<"sparse-gpu-fuse-attention", "ModuleOp"> {
  let summary = "Turn sddmm, row_softmax and spmm into one attention";
  let description = [{
    The three follow each other on one matrix, in one block: an `sddmm` of Q and
    K transposed without beta, whose alpha becomes the scale, and a plain `spmm`.
    Neither names a kernel or runs on cuSPARSE.

    Nothing else may read the scores. So the matrix is a `clone`, or the result
    of another op that owns its arrays, or it has an allocation to itself. A
    clone that is left with nothing to do is dropped.

    The ops between the three must not write to Q or K, and the result must not
    overlap them. What is freed between them is freed afterwards.
  }];
  let options = [
    Option<"explain", "explain", "bool", "false",
           "Give a remark for each row_softmax">
  ];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

def SparseGPUCheckPass : Pass<"sparse-gpu-check"> {
  let summary = "Refuse faults that span several ops";
  let description = [{
    Reports the use of a descriptor, or of the values that it owns, after it is
    destroyed; a second destruction; SpGEMM steps out of order; and a product
    whose output is the memref of an input, or of its epilogue's.

    It reports only a fault that happens on every path to the op, within one
    function. It also refuses a nest of more than 64 loops.
  }];
}

def SparseGPUFuseDensePass : Pass<"sparse-gpu-fuse-dense", "func::FuncOp"> {
  let summary = "Fuse chains of dense linalg ops on tensors";
  let description = [{
    Decomposes `linalg.softmax`, and fuses each elementwise op into its only
    consumer, if that reads it in one order. The consumer may be a reduction, but
    no matrix product. A fused op holds up to 128 ops and 32 operands. One that
    updates what a loop carries does so in place where it can.
  }];
  let dependentDialects = ["::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def SparseGPUInlineStepsPass : Pass<"sparse-gpu-inline-steps", "ModuleOp"> {
  let summary = "Inline the small functions of `linalg` ops that loops call";
  let description = [{
    Such a function is one block of up to 200 ops, and calls no other. Its ops
    can then be fused with the loop's, and the loop replayed.
  }];
}

def SparseGPUHoistPass : Pass<"sparse-gpu-hoist", "func::FuncOp"> {
  let summary = "Share dense descriptors, and move them and buffers out of loops";
  let description = [{
    A buffer that one iteration of an `scf.for` or `scf.while` allocates and
    frees is allocated once around the loop, if its sizes are invariant and known
    not to be negative. The same goes for a dense descriptor of a contiguous
    memref, if nothing changes it. Such descriptors of one memref that follow
    each other in a block become one.
  }];
}

def SparseGPUFreezePass : Pass<"sparse-gpu-freeze", "ModuleOp"> {
  let summary = "Gather a matrix's values once for a loop that leaves them alone";
  let description = [{
    An `spmm` or `spmv` on a matrix that is transposed, or is not `csr`, gets a
    `freeze` of it. That lives around the outermost `scf` loop in which nothing
    may change the matrix.
  }];
  let dependentDialects = ["SparseGPUDialect"];
}

def SparseGPUPackPass : Pass<"sparse-gpu-pack", "ModuleOp"> {
  let summary = "Pack the weights of each 2:4 dot, as seldom as possible";
  let description = [{
    Rewrites `dot_into` as `pack`, `packed_dot` and `destroy_packed`, with
    `memref.transpose` where the dimensions are in another order.

    The packing moves out of each loop that does not write to the weights, and
    the dots of a block share it until something does.
  }];
  let dependentDialects = ["::mlir::memref::MemRefDialect"];
}

def SparseGPUFuseEpiloguesPass : Pass<"sparse-gpu-fuse-epilogues"> {
  let summary = "Fold elementwise linalg ops into the product before them";
  let description = [{
    Where an elementwise op is the only user of a `sparse_gpu.matmul` or `dot`,
    it becomes that op's epilogue: a bias, a scaling, an activation, or a cast
    among `f32`, `f16` and `bf16`. A product that is to run on a library is left
    alone, and so is one that can become part of an `attention`.
  }];
  let options = [
    BackendOption,
    Option<"explain", "explain", "bool", "false",
           "Give a remark for each choice">
  ];
  let dependentDialects = ["::mlir::sparse_gpu::SparseGPUDialect"];
}

def SparseGPUPlaceBuffersPass : Pass<"sparse-gpu-place-buffers", "ModuleOp"> {
  let summary = "Put each buffer in the memory where it is used";
  let description = [{
    A buffer lives on the device if a `sparse_gpu` op or a kernel uses it, or if
    an entry function takes or returns it. Its `memref.alloc`, `dealloc` and
    `copy` become the `gpu` dialect's, and a `memref.global` is uploaded on
    first use. A `linalg` op with one such buffer puts all its buffers there, and
    gets the attribute `sparse_gpu.resident`. A `memref.copy` does the same for a
    buffer that the host leaves alone.

    For `cuda`, host code that reads or writes such a buffer is an error: move
    the data with `gpu.memcpy`. Only the accesses to single elements that
    `--sparse-gpu-bufferize` made of tensor ops become transfers, and those to a
    buffer of `gpu.host_register` or `gpu.alloc host_shared`. For `host`,
    every buffer is on the device. An op that is not registered is an error.
  }];
  let options = [DeviceOption];
  let dependentDialects = ["::mlir::gpu::GPUDialect",
                           "::mlir::linalg::LinalgDialect"];
}

def SparseGPURequireDimsPass : Pass<"sparse-gpu-require-dims"> {
  let summary = "Check the dimension that `memref.dim` or `tensor.dim` asks for";
  let description = [{
    It must not be negative, and must be below the rank. A constant is checked at
    once, and any other number by a `sparse_gpu.require`. In a kernel or the body
    of a `linalg` op, which cannot fail, a number out of range stands for 0.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def SparseGPURequireInRangePass
    : Pass<"sparse-gpu-require-in-range", "func::FuncOp"> {
  let summary = "Check indices, slices and integer divisors at run time";
  let description = [{
    Puts a `sparse_gpu.require` before each op that reads or writes an element or
    a slice of a tensor, a memref or a vector, and before each integer division,
    unless it plainly holds. The body of a `linalg` op and an epilogue cannot
    fail, so they get [a defined result](../linalg.md#indices-and-divisors)
    instead. The program's own kernels are not checked.

    A signed `scf.for` that may start below zero is made to count in 64 bits,
    since its span may not fit its own type.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::complex::ComplexDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def SparseGPURequireShapesPass
    : Pass<"sparse-gpu-require-shapes", "func::FuncOp"> {
  let summary = "Check the dynamic sizes of dense linalg ops at run time";
  let description = [{
    Before each `linalg` op on memrefs, `sparse_gpu.require`s that the dimensions
    which one loop indexes have one size. A `memref.expand_shape` that splits a
    dimension into several dynamic ones has their product checked.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::sparse_gpu::SparseGPUDialect"];
}

def SparseGPUSelectPass : Pass<"sparse-gpu-select", "ModuleOp"> {
  let summary = "Record each product's back end";
  let description = [{
    Gives each product a `backend` attribute: its own if it has one, that of
    the algorithm or kernel that it names, and otherwise the option's. `auto`
    narrows to the one back end that has the product's types, if only one has. Asking
    for a back end that lacks the product is an error.
  }];
  let options = [
    DeviceOption, BackendOption,
    Option<"explain", "explain", "bool", "false",
           "Give a remark for each choice">
  ];
}

def SparseGPUSimplifyFreesPass
    : Pass<"sparse-gpu-simplify-frees", "func::FuncOp"> {
  let summary = "Decide which buffers a block frees, where that is quick";
  let description = [{
    Runs `--buffer-deallocation-simplification`, whose time grows with the cube
    of the number of buffers that loops and branches carry, on a function that
    frees up to 512 of them. Any other compares their addresses at run time.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::memref::MemRefDialect"];
}

def SparseGPUValidatePass : Pass<"sparse-gpu-validate"> {
  let summary = "Check the indices of a sparse matrix before every use";
  let description = [{
    Puts a `sparse_gpu.validate` before each op that reads a matrix's offsets and
    indices. The runtime checks them only on first use, so this also catches
    arrays that are overwritten later. Each check waits for the stream.
  }];
  let dependentDialects = ["::mlir::sparse_gpu::SparseGPUDialect"];
}

#endif // SPARSE_GPU_TRANSFORMS_PASSES_TD
