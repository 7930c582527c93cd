//===- AttentionApi.cpp - Checking and batching softmax and attention -----===//

#include "AttentionCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Batches.h"
#include "Runtime/Operands/Overlap.h"
#include "Runtime/Operands/SparseOperand.h"
#include "sparse-gpu-rt/Attention.h"
#include "sparse-gpu-rt/detail/rules/AttentionRules.h"

using namespace sgpu;

static void takeSoftmax(Device &device, const SgpuCsr &csr,
                        const Structure &structure) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::takeSoftmax(*cuda, csr, structure.longestRow);
  host::takeSoftmax(csr);
}

static void attend(Device &device, const AttentionCall &call) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::attend(*cuda, call);
  device.note("attention: host loops");
  host::attend(call);
}

SgpuStatus sgpuRowSoftmax(SgpuContext *context, SgpuSpMat *matrix) {
  return guard(context, [&](Device &device) {
    const SgpuSparse &arrays = use(device, matrix, "the matrix").arrays;
    require(checkSoftmax(arrays.valueType));
    matrix->refuseFrozen("the matrix");
    checkValuesApart(arrays);
    SparseOperand sparse(device, *matrix, SGPU_NON_TRANSPOSE, "the matrix");
    if (sparse.view.pattern.csr.nnz == 0)
      return;
    int64_t count = sharesPattern(arrays) ? arrays.batchCount : 1;
    for (int64_t member = 0; member < count; ++member) {
      SgpuCsr csr = sparse.load(member);
      takeSoftmax(device, csr, sparse.view.structure);
      sparse.store(csr, member);
    }
  });
}

SgpuStatus sgpuAttention(SgpuContext *context, const SgpuStrategy *strategy,
                         const float *scale, SgpuSpMat *pattern,
                         const SgpuDnMat *queries, const SgpuDnMat *keys,
                         const SgpuDnMat *values, SgpuDnMat *out) {
  return guard(context, [&](Device &device) {
    require(checkAttention(use(device, pattern, "the pattern").operand(),
                           use(device, queries, "Q").operand(),
                           use(device, keys, "K").operand(),
                           use(device, values, "V").operand(),
                           use(device, out, "the result").operand()));
    const DenseBatch &result = out->batch;
    int64_t heads = result.count;
    checkCount("the pattern", pattern->arrays.batchCount, heads);
    bool empty = result.dense.rows == 0 || result.dense.cols == 0 || heads == 0;
    for (auto [name, input] :
         {std::pair{"Q", queries}, {"K", keys}, {"V", values}}) {
      checkCount(name, input->batch.count, heads);
      refuseOverlap(input->batch, result);
    }
    SparseOperand sparse(device, *pattern, SGPU_NON_TRANSPOSE, "the pattern");
    if (empty)
      return;
    checkApart(result);

    AttentionCall call = {strategy ? *strategy : SgpuStrategy{},
                          &sparse.view,
                          queries->batch,
                          keys->batch,
                          values->batch,
                          result,
                          scale ? *scale : 1};
    if (sharesPattern(pattern->arrays))
      return attend(device, call);
    // Heads with patterns of their own are one head, along a diagonal.
    Stack q(device, call.queries, heads), k(device, call.keys, heads),
        v(device, call.values, heads), stacked(device, result, heads);
    call.queries = {q.dense};
    call.keys = {k.dense};
    call.values = {v.dense};
    call.out = {stacked.dense};
    attend(device, call);
    stacked.writeBack();
  });
}
