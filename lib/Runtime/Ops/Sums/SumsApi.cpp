//===- SumsApi.cpp - Checking sum_rows ------------------------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Operands/SparseOperand.h"
#include "SumsCall.h"
#include "sparse-gpu-rt/Entries.h"

using namespace sgpu;

SgpuStatus sgpuSumRows(SgpuContext *context, SgpuSpMat *a, SgpuMode mode,
                       SgpuDnVec *y) {
  return guard(context, [&](Device &device) {
    SgpuSpMat &matrix = use(device, a, "A");
    Dense out = use(device, y, "y").single("y");
    matrix.refuseBatch("A");
    require(checkRowSums(matrix.operand(mode), y->operand()));
    refuseOverlap(matrix.arrays, out);
    SparseOperand sparse(device, matrix, mode, "A",
                         SparseOperand::UncheckedRows);
    if (out.rows == 0)
      return;
    CsrView &view = sparse.view;
    // Maps keep the landmarks of a matrix's own offsets with its pattern.
    Keeper &kept =
        view.pattern.offsets.get() ? view.kept : matrix.pattern->kept;
    SumsCall call = {&view.pattern,
                     &kept,
                     matrix.arrays.values,
                     mode == SGPU_CONJUGATE_TRANSPOSE,
                     out,
                     sparse.verdict,
                     std::nullopt};
    if (!sparse.verdict)
      call.longestRow = view.structure.longestRow;
    if constexpr (withCuda)
      if (auto *cuda = device.cuda())
        return gpu::sumRows(*cuda, call);
    host::sumRows(call);
  });
}
