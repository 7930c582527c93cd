//===- FactorApi.cpp - Checking incomplete factorisations -----------------===//

#include "FactorCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/SparseOperand.h"
#include "Runtime/Ops/Solve/SolveCall.h"
#include "sparse-gpu-rt/Solvers.h"
#include "sparse-gpu-rt/detail/rules/FactorRules.h"

using namespace sgpu;

static int64_t factorize(Device &device, const FactorCall &call) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::factorize(*cuda, call);
  return host::factorize(call);
}

static SgpuStatus factorize(SgpuContext *context, SgpuSpMat *a, bool isCholesky,
                            SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    require(checkFactors(use(device, a, "A").operand()));
    a->refuseBatch("A");
    std::unique_ptr<SgpuSpMat> factors =
        a->copyValues(device, a->arrays.valueType);
    SparseOperand sparse(device, *factors, SGPU_NON_TRANSPOSE, "A",
                         SparseOperand::SortedRows);
    if (!sparse.view.structure.sorted)
      refuse("a factorisation cannot take repeated entries; sum them first");
    requireDiagonal(device, sparse.view);
    if (a->arrays.rows > 0) {
      FactorCall call = {isCholesky, sparse.view, sparse.load()};
      if (int64_t row = factorize(device, call); row >= 0)
        refuse("the pivot of row ", row, ", counted from 0, is ",
               isCholesky ? "not positive" : "zero", " or not finite");
      sparse.store(call.csr, 0);
    }
    factors->frozen = true;
    return factors;
  });
}

SgpuStatus sgpuILU0(SgpuContext *context, SgpuSpMat *a, SgpuSpMat **result) {
  return factorize(context, a, false, result);
}

SgpuStatus sgpuIC0(SgpuContext *context, SgpuSpMat *a, SgpuSpMat **result) {
  return factorize(context, a, true, result);
}
