//===- Interfaces.td - Op interfaces -----------------------*- tablegen -*-===//

#ifndef SPARSE_GPU_IR_INTERFACES_TD
#define SPARSE_GPU_IR_INTERFACES_TD

include "mlir/IR/OpBase.td"

def SparseGPU_ProductOpInterface : OpInterface<"ProductOpInterface"> {
  let cppNamespace = "::mlir::sparse_gpu";
  let description = [{
    C = alpha * op(A) * op(B) + beta * C on descriptors, one of them sparse.
  }];
  let methods = [
    InterfaceMethod<"Which product this is.", "::sgpu::Product", "getProduct">,
    InterfaceMethod<"A, B and C.", "std::array<::mlir::Value, 3>",
                    "getDescriptors", (ins), [{
      ::mlir::ValueRange rest =
          $_op->getOperands().drop_front($_op.getAsyncDependencies().size());
      return {rest[0], rest[1], rest[2]};
    }]>,
    InterfaceMethod<"", "::mlir::sparse_gpu::Mode", "getModeA">,
    InterfaceMethod<"", "::mlir::sparse_gpu::Mode", "getModeB">,
    InterfaceMethod<"Null for 1.", "::mlir::Value", "getAlpha">,
    InterfaceMethod<"Null for 0.", "::mlir::Value", "getBeta">,
    InterfaceMethod<"", "bool", "getDeterministic">,
    InterfaceMethod<"", "std::optional<::llvm::StringRef>", "getKernel">,
    InterfaceMethod<"", "std::optional<::mlir::sparse_gpu::Backend>",
                    "getBackend">,
    InterfaceMethod<"", "void", "setBackend",
                    (ins "::mlir::sparse_gpu::Backend":$backend)>,
  ];
}

#endif // SPARSE_GPU_IR_INTERFACES_TD
