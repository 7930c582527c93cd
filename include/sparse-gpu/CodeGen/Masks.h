//===- Masks.h - The code of masked attention -------------------*- C++ -*-===//

#ifndef SPARSE_GPU_CODEGEN_MASKS_H
#define SPARSE_GPU_CODEGEN_MASKS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "sparse-gpu/CodeGen/Family.h"
#include "sparse-gpu/Options.h"

namespace mlir::sparse_gpu {

/// What the program says about masked_attention, or about its gradient.
struct MaskSpec {
  Chip chip;
  bool isGradient;
  Type element;
  /// The widths of Q and K, and of V.
  int depth, width;
  /// The elements of the ids, or null.
  Type queryId, keyId;
  bool hasBitmaps, hasScattered, hasBias, drops;
  /// Null if the op has no region.
  Block *score;
  /// The only family of tiles that it may have, if it is not empty.
  std::string kernel;
  /// Tells the code from that of any other spec.
  std::string key;
};

Families<MaskSpec> getMaskFamilies();
/// For the host: a detached function, SgpuStrategy's `hostLoops`.
func::FuncOp generateMaskLoops(Location loc, const MaskSpec &spec);

} // namespace mlir::sparse_gpu

#endif // SPARSE_GPU_CODEGEN_MASKS_H
