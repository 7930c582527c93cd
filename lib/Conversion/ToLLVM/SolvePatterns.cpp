//===- SolvePatterns.cpp - Solves and factorisations as calls -------------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/Solvers.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

template <typename Op>
static LogicalResult lowerSolve(Op op, Lowering &l) {
  FailureOr<Value> strategy = l.getStrategy();
  if (failed(strategy))
    return failure();
  int flags = (op.getUnitDiagonal() ? SGPU_SOLVE_UNIT_DIAGONAL : 0) |
              (op.getCheckPivots() ? SGPU_SOLVE_CHECK_PIVOTS : 0);
  SmallVector<Value> arguments = {*strategy,
                                  l.spill(op.getAlpha()),
                                  op.getSpmatA(),
                                  l.i32(op.getModeA()),
                                  l.i32(op.getTriangle()),
                                  l.i32(flags),
                                  op.getB()};
  constexpr bool matrices = std::is_same_v<Op, SpSMOp>;
  if constexpr (matrices)
    arguments.push_back(l.i32(op.getModeB()));
  arguments.push_back(op.getX());
  return l.replaceWithCall(matrices ? SGPU_FUNCTION(sgpuSpSMWith)
                                    : SGPU_FUNCTION(sgpuSpSVWith),
                           arguments);
}

static LogicalResult lowerMulticolor(MulticolorOp op, Lowering &l) {
  MemRefParts order = l.unpackContiguous(op.getOrder(), "the order");
  bool isNarrow = op.getOrder().getType().getElementType().isInteger(32);
  return l.replaceWithCall(SGPU_FUNCTION(sgpuMulticolor),
                           {op.getSource(), order.data,
                            l.i32(isNarrow ? SGPU_I32 : SGPU_I64),
                            order.sizes[0]});
}

void sparse_gpu::addSolvePatterns(RuntimePatterns &patterns) {
  patterns.add(lowerSolve<SpSMOp>, lowerSolve<SpSVOp>, lowerMulticolor);
  patterns.addCall<ILU0Op>(SGPU_FUNCTION(sgpuILU0));
  patterns.addCall<IC0Op>(SGPU_FUNCTION(sgpuIC0));
}
