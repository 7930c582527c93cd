//===- FoldApi.cpp - Checking a fold, and running it on the host ----------===//

#include "FoldCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/SparseOperand.h"
#include "sparse-gpu-rt/detail/Folds.h"
#include "sparse-gpu-rt/detail/kernels/FoldRows.h"

using namespace sgpu;

SgpuStatus sgpuFoldRows(SgpuContext *context, const SgpuStrategy *strategy,
                        SgpuSpMat *pattern, SgpuMode mode, int64_t heads,
                        int32_t aligned) {
  return guard(context, [&](Device &device) {
    use(device, pattern, "the pattern").refuseBatch("the pattern");
    SparseOperand sparse(device, *pattern, checked(mode), "the pattern",
                         SparseOperand::Rows);
    const Flattened &rows = sparse.view.pattern;
    if (rows.csr.rows == 0 || heads <= 0)
      return;
    FoldCall call = {deref(strategy, "the strategy"), &sparse.view, heads,
                     aligned != 0};
    if constexpr (withCuda)
      if (auto *cuda = device.cuda())
        return gpu::fold(*cuda, call);
    if (!call.strategy.hostLoops)
      fail(SGPU_UNSUPPORTED, "the program was not compiled for the host");
    device.note("fold: host loops");
    FoldRows::HostArguments arguments = {rows.csr.offsets,
                                         rows.csr.columns,
                                         rows.positions.get(),
                                         rows.csr.rows,
                                         heads,
                                         call.strategy.words};
    call.strategy.hostLoops(&arguments);
  });
}
