//===- SolveApi.cpp - Checking triangular solves --------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Operands/SparseOperand.h"
#include "SolveCall.h"

using namespace sgpu;

static void checkDiagonal(Device &device, CsrView &view) {
  struct Diagonal {
    bool isWhole = false;
  };
  std::lock_guard lock(view.kept.mutex);
  auto &diagonal = view.kept.get<Diagonal>();
  if (diagonal.isWhole)
    return;
  if (int64_t row = formatsOn(device)->findMissingDiagonal(view.pattern.csr);
      row >= 0)
    refuse("row ", row, " of A, counted from 0, has no diagonal entry");
  diagonal.isWhole = true;
}

static void solve(Device &device, bool vectors, const void *alpha, SgpuSpMat &a,
                  SgpuMode modeA, SgpuTriangle triangle, bool unitDiagonal,
                  const SgpuDnMat &b, SgpuMode modeB, const SgpuDnMat &x) {
  require(checkSolve(vectors, a.operand(modeA), b.operand(modeB), x.operand()));
  if (triangle != SGPU_LOWER && triangle != SGPU_UPPER)
    refuse("unknown triangle ", triangle);
  a.refuseBatch("A");
  Dense from =
      modeB == SGPU_NON_TRANSPOSE ? b.single("B") : b.single("B").transposed();
  Dense to = x.single("X");
  refuseOverlap(a.arrays, to);
  if (Footprint(from).surelyMeets(to) &&
      (from.values != to.values || from.rowStride() != to.rowStride() ||
       from.colStride() != to.colStride()))
    refuse(
        "the result overlaps the right-hand side, but is not the same matrix");

  SparseOperand sparse(device, a, modeA, "A", SparseOperand::SortedRows);
  if (!sparse.view.structure.sorted)
    refuse("a solve cannot take repeated entries; sum them first");
  if (!unitDiagonal)
    checkDiagonal(device, sparse.view);
  if (to.rows == 0 || to.cols == 0)
    return;
  SolveCall call = {
      {},
      &sparse.view,
      sparse.load(),
      {(triangle == SGPU_LOWER) == (modeA == SGPU_NON_TRANSPOSE), unitDiagonal},
      from,
      to,
      modeB == SGPU_CONJUGATE_TRANSPOSE && isComplex(to.type),
      Scalar::of(to.type, alpha, 1)};
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::solve(*cuda, call);
  device.note("solve: host loops");
  host::solve(call);
}

SgpuStatus sgpuSpSM(SgpuContext *context, const void *alpha, SgpuSpMat *a,
                    SgpuMode modeA, SgpuTriangle triangle, int32_t unitDiagonal,
                    const SgpuDnMat *b, SgpuMode modeB, SgpuDnMat *x) {
  return guard(context, [&](Device &device) {
    solve(device, false, alpha, use(device, a, "A"), modeA, triangle,
          unitDiagonal != 0, use(device, b, "B"), modeB, use(device, x, "X"));
  });
}

SgpuStatus sgpuSpSV(SgpuContext *context, const void *alpha, SgpuSpMat *a,
                    SgpuMode modeA, SgpuTriangle triangle, int32_t unitDiagonal,
                    const SgpuDnVec *b, SgpuDnVec *x) {
  return guard(context, [&](Device &device) {
    solve(device, true, alpha, use(device, a, "A"), modeA, triangle,
          unitDiagonal != 0, use(device, b, "b"), SGPU_NON_TRANSPOSE,
          use(device, x, "x"));
  });
}
