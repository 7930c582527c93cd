//===- ReplayOps.cpp - Loops that stay on the device ----------------------===//

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/IR/SparseGPU.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static bool onlyEnqueues(Operation *op) {
  if (auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
      launch && launch.getAsyncObject())
    return false;
  if (auto solve = dyn_cast<SpSMOp>(op); solve && solve.getCheckPivots())
    return false;
  if (auto solve = dyn_cast<SpSVOp>(op); solve && solve.getCheckPivots())
    return false;
  return op->getNumResults() == 0 &&
         isa<gpu::LaunchOp, gpu::LaunchFuncOp, gpu::MemcpyOp, gpu::MemsetOp,
             GemmOp, SDDMMOp, SpMMOp, SpMVOp, SpMVDotOp, SpSMOp, SpSVOp>(op);
}

Operation *ReplayOp::findUnrepeatable(Operation *op) {
  Operation *found = nullptr;
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (isa<scf::IfOp>(inner))
      return WalkResult::advance();
    if (onlyEnqueues(inner) || isMemoryEffectFree(inner) ||
        isa<GetValuesOp, RequireOp, SpMatGetSizeOp>(inner))
      return WalkResult::skip();
    found = inner;
    return WalkResult::interrupt();
  });
  return found;
}

LogicalResult ReplayOp::verify() {
  if (!getTimes() == !getTest())
    return emitOpError() << "needs either 'times' or 'while'";
  return success();
}

LogicalResult ReplayOp::verifyRegions() {
  for (Operation &op : *getBody())
    if (Operation *wrong = findUnrepeatable(&op)) {
      InFlightDiagnostic error = emitOpError() << "cannot repeat '"
                                               << wrong->getName() << "'";
      error.attachNote(wrong->getLoc()) << "it is here";
      return error;
    }
  return success();
}
