//===- Layouts.h - Dense operands in the layout that is fast ----*- C++ -*-===//
//
// Kernels are fast on rows that are contiguous and aligned to 16 bytes. Where
// enough entries use an operand in another layout, a copy of it pays.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "ProductCall.h"

namespace sgpu::gpu {

/// Which of a call's dense operands are copied.
struct LayoutChoice {
  bool first = false, second = false;
  /// The columns of the copies. Those past the operands' own are zeros.
  int64_t cols = 0;
};

/// A pure function of the call's sizes and layouts.
LayoutChoice chooseCopies(const ProductCall &call);

/// The copies that give contiguous rows their alignment. A region would see
/// padding, so a fused product may get none.
LayoutChoice choosePadding(const SgpuStrategy &strategy, const Dense &first,
                           const Dense &second);

/// The layout of a copy with so many columns.
Dense layOutCopy(const Dense &dense, int64_t cols, void *memory = nullptr);

/// Those copies, for the length of one call.
class LayoutCopies {
public:
  LayoutCopies(CudaDevice &device, const ProductCall &given,
               LayoutChoice choice);
  /// Runs a plan for `call`, and leaves the result where it belongs.
  void run(Plan<ProductCall> &plan);

  /// The call on the copies.
  ProductCall call;

private:
  CudaDevice &device;
  Scratch first, second;
  Dense result;
};

} // namespace sgpu::gpu
