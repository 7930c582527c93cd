//===- PruneConversions.cpp - Dense tensors are pruned to become 2:4 ------===//

#include "Encodings.h"

#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUPRUNECONVERSIONSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

namespace {
struct PruneConversionsPass
    : impl::SparseGPUPruneConversionsPassBase<PruneConversionsPass> {
  void runOnOperation() override {
    getOperation()->walk([](sparse_tensor::ConvertOp op) {
      Value dense = op.getSource();
      std::optional<int64_t> dimension = getTwoFourDimension(op.getType());
      if (!dimension || isEncoded(dense.getType()))
        return;
      OpBuilder builder(op);
      op.getSourceMutable().assign(PruneOp::create(
          builder, op.getLoc(), dense.getType(), dense, *dimension));
    });
  }
};
} // namespace
} // namespace mlir::sparse_gpu
