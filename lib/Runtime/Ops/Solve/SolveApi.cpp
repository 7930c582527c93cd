//===- SolveApi.cpp - Checking triangular solves --------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Operands/SparseOperand.h"
#include "SolveCall.h"
#include "sparse-gpu-rt/Solvers.h"

using namespace sgpu;

void sgpu::requireDiagonal(Device &device, CsrView &view) {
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

static int64_t findZeroPivot(Device &device, const SgpuCsr &csr) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::findZeroPivot(*cuda, csr);
  return host::findZeroPivot(csr);
}

static void solve(Device &device, const SgpuStrategy *strategy, bool vectors,
                  const void *alpha, SgpuSpMat &a, SgpuMode modeA,
                  SgpuTriangle triangle, int32_t flags, const SgpuDnMat &b,
                  SgpuMode modeB, const SgpuDnMat &x) {
  bool unitDiagonal = flags & SGPU_SOLVE_UNIT_DIAGONAL;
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
    requireDiagonal(device, sparse.view);
  if (to.rows == 0 || to.cols == 0)
    return;
  SolveCall call = {
      strategy ? *strategy : SgpuStrategy(),
      &sparse.view,
      sparse.load(),
      {(triangle == SGPU_LOWER) == (modeA == SGPU_NON_TRANSPOSE), unitDiagonal},
      from,
      to,
      modeB == SGPU_CONJUGATE_TRANSPOSE && isComplex(to.type),
      Scalar::of(to.type, alpha, 1)};
  if ((flags & SGPU_SOLVE_CHECK_PIVOTS) && !unitDiagonal)
    if (int64_t row = findZeroPivot(device, call.csr); row >= 0)
      refuse("row ", row, " of A, counted from 0, has a zero on the diagonal");
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::solve(*cuda, call);
  device.note("solve: host loops");
  host::solve(call);
}

SgpuStatus sgpuSpSMWith(SgpuContext *context, const SgpuStrategy *strategy,
                        const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                        SgpuTriangle triangle, int32_t flags,
                        const SgpuDnMat *b, SgpuMode modeB, SgpuDnMat *x) {
  return guard(context, [&](Device &device) {
    solve(device, strategy, false, alpha, use(device, a, "A"), modeA, triangle,
          flags, use(device, b, "B"), modeB, use(device, x, "X"));
  });
}

SgpuStatus sgpuSpSVWith(SgpuContext *context, const SgpuStrategy *strategy,
                        const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                        SgpuTriangle triangle, int32_t flags,
                        const SgpuDnVec *b, SgpuDnVec *x) {
  return guard(context, [&](Device &device) {
    solve(device, strategy, true, alpha, use(device, a, "A"), modeA, triangle,
          flags, use(device, b, "b"), SGPU_NON_TRANSPOSE, use(device, x, "x"));
  });
}

SgpuStatus sgpuSpSM(SgpuContext *context, const void *alpha, SgpuSpMat *a,
                    SgpuMode modeA, SgpuTriangle triangle, int32_t unitDiagonal,
                    const SgpuDnMat *b, SgpuMode modeB, SgpuDnMat *x) {
  return sgpuSpSMWith(context, nullptr, alpha, a, modeA, triangle,
                      unitDiagonal ? SGPU_SOLVE_UNIT_DIAGONAL : 0, b, modeB, x);
}

SgpuStatus sgpuSpSV(SgpuContext *context, const void *alpha, SgpuSpMat *a,
                    SgpuMode modeA, SgpuTriangle triangle, int32_t unitDiagonal,
                    const SgpuDnVec *b, SgpuDnVec *x) {
  return sgpuSpSVWith(context, nullptr, alpha, a, modeA, triangle,
                      unitDiagonal ? SGPU_SOLVE_UNIT_DIAGONAL : 0, b, x);
}
