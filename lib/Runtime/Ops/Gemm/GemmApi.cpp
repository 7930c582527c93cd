//===- GemmApi.cpp - Checking the dense product ---------------------------===//

#include "GemmCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Batches.h"
#include "Runtime/Operands/Descriptors.h"
#include "Runtime/Operands/Formats/Formats.h"
#include "Runtime/Operands/Overlap.h"

using namespace sgpu;

BatchCopy::BatchCopy(Device &device, const DenseBatch &from, SgpuType type,
                     bool rowMajor, bool conjugate) {
  int64_t rows = from.dense.rows, cols = from.dense.cols;
  memory = Buffer(device, checkedSize(rows * cols, from.count), type);
  batch = {{type, memory.get(), rows, cols, rowMajor, rowMajor ? cols : rows},
           from.count,
           rows * cols};
  formatsOn(device)->copyDense(batch, from, conjugate);
}

SgpuStatus sgpuGemm(SgpuContext *context, const void *alpha, const SgpuDnMat *a,
                    SgpuMode modeA, const SgpuDnMat *b, SgpuMode modeB,
                    const void *beta, int32_t accumulate, SgpuDnMat *c) {
  return guard(context, [&](Device &device) {
    Operand left = use(device, a, "A").operand(modeA);
    Operand right = use(device, b, "B").operand(modeB);
    Operand out = use(device, c, "C").operand();
    require(checkGemm(left, right, out));
    checkCount("A", a->batch.count, c->batch.count);
    checkCount("B", b->batch.count, c->batch.count);
    if (out.rows == 0 || out.cols == 0 || c->batch.count == 0)
      return;
    checkApart(c->batch);
    refuseOverlap(a->batch, c->batch);
    refuseOverlap(b->batch, c->batch);
    bool complex = isComplex(out.type);
    GemmCall call = {a->applied(modeA),
                     b->applied(modeB),
                     c->batch,
                     complex && modeA == SGPU_CONJUGATE_TRANSPOSE,
                     complex && modeB == SGPU_CONJUGATE_TRANSPOSE,
                     Scalar::of(out.type, alpha, 1),
                     Scalar::of(out.type, beta, accumulate ? 1 : 0)};
    if constexpr (withCuda)
      if (auto *cuda = device.cuda()) {
        device.note("gemm: cuBLAS");
        return gpu::gemm(*cuda, call);
      }
    host::gemm(device, call);
  });
}
