//===- Generate.h - Giving each op its generated code -----------*- C++ -*-===//

#pragma once

#include "sparse-gpu/CodeGen/Emitter.h"
#include "sparse-gpu/CodeGen/Family.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Options.h"

namespace mlir::sparse_gpu {

/// Emits host code before `op`, in an order that does not depend on the C++
/// compiler. `body` gives the values that must survive.
SmallVector<Value> emitBefore(Operation *op,
                              function_ref<SmallVector<Val>(Emitter &)> body);

/// Leaves only the epilogue's words on an op whose generated code now holds it.
void replaceEpilogue(EpilogueOpInterface op,
                     function_ref<SmallVector<Val>(Emitter &)> getWords);

template <typename Spec>
std::vector<Variant> listVariants(const Spec &spec,
                                  const Families<Spec> &families) {
  std::vector<Variant> variants;
  for (const Family<Spec> &family : families)
    llvm::append_range(variants, family.getVariants(spec));
  return variants;
}

/// The kernels of a module, each of which is generated once.
class Kernels {
public:
  Kernels(Operation *module, Chip chip, bool defers)
      : chip(chip), symbols(module), defers(defers) {}

  /// Generates the variants that the op's `kernel` allows, and lists them in an
  /// attribute: for each its symbol, its family's id, and the words of its
  /// shape.
  LogicalResult attach(Operation *op, ArrayRef<Variant> variants);
  template <typename Spec>
  LogicalResult attach(Operation *op, const Spec &spec,
                       const Families<Spec> &families) {
    return attach(op, listVariants(spec, families));
  }

  Chip chip;
  SymbolTable symbols;

private:
  bool defers;
  llvm::StringMap<StringAttr> modules;
};

/// For cuda: attaches the kernels that may run `op`.
LogicalResult attachVariants(ProductOpInterface op, Kernels &kernels);
LogicalResult attachVariants(AttentionOp op, Kernels &kernels);
LogicalResult attachVariants(PackedDotOp op, Kernels &kernels);

/// Replaces a scored attention op or an extremum_grad with folds, and their
/// code.
LogicalResult generateFolds(Operation *op, Kernels &kernels, Device device);

/// Gives a masked attention op its code for either device, in place of its
/// region.
LogicalResult attachMaskCode(StrategyOpInterface op, Kernels &kernels,
                             Device device);

/// For the host: the function that runs a fused product.
LogicalResult attachLoops(ProductOpInterface op, SymbolTable &symbols);

/// For the host: moves the op's epilogue into loops after the plain product.
LogicalResult splitEpilogue(PackedDotOp op);

} // namespace mlir::sparse_gpu
