//===- ConvertApi.cpp - Checking conversions and sums ---------------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Descriptors.h"
#include "Runtime/Operands/Overlap.h"

using namespace sgpu;

/// Gives the caller the matrix that `make(device, storage)` returns. It may
/// repeat entries unless it is `summed`.
template <typename Make>
static SgpuStatus produce(SgpuContext *context, const SgpuStorage *storage,
                          bool summed, SgpuSpMat **result, Make make) {
  return createHandle(context, result, [&](Device &device) {
    checkStorage(deref(storage, "the storage"));
    if (storage->format == SGPU_BLOCKED_ELL)
      refuse("cannot convert to blocked_ell");
    auto matrix = std::make_unique<SgpuSpMat>(device, make(device, *storage));
    matrix->pattern->validated = true;
    if (summed)
      matrix->pattern->canonical = true;
    return matrix;
  });
}

SgpuStatus sgpuSpMatConvert(SgpuContext *context, SgpuSpMat *a, SgpuMode mode,
                            const SgpuStorage *storage, int32_t sumDuplicates,
                            SgpuSpMat **result) {
  return produce(context, storage, sumDuplicates != 0, result,
                 [&](Device &device, const SgpuStorage &target) {
                   return formatsOn(device)->combine(
                       use(device, a, "A").getTerm(device, "A", mode), nullptr,
                       target, sumDuplicates != 0);
                 });
}

SgpuStatus sgpuSpMatAdd(SgpuContext *context, const void *alpha, SgpuSpMat *a,
                        SgpuMode modeA, const void *beta, SgpuSpMat *b,
                        SgpuMode modeB, const SgpuStorage *storage,
                        SgpuSpMat **result) {
  return produce(context, storage, true, result,
                 [&](Device &device, const SgpuStorage &target) {
                   Operand left = use(device, a, "A").operand(modeA);
                   require(checkSum(left, use(device, b, "B").operand(modeB)));
                   Term first = a->getTerm(device, "A", modeA, alpha),
                        second = b->getTerm(device, "B", modeB, beta);
                   return formatsOn(device)->combine(first, &second, target,
                                                     true);
                 });
}

SgpuStatus sgpuDenseToSparse(SgpuContext *context, const SgpuDnMat *dense,
                             const SgpuStorage *storage, SgpuSpMat **result) {
  return produce(context, storage, true, result,
                 [&](Device &device, const SgpuStorage &target) {
                   return formatsOn(device)->fromDense(
                       use(device, dense, "the input").single("the input"),
                       target);
                 });
}

SgpuStatus sgpuSparseToDense(SgpuContext *context, SgpuSpMat *a, SgpuMode mode,
                             SgpuDnMat *dense) {
  return guard(context, [&](Device &device) {
    Operand from = use(device, a, "A").operand(mode);
    Dense to = use(device, dense, "the result").single("the result");
    require(checkAlike("A", from, "the result", dense->operand()));
    refuseOverlap(a->arrays, to);
    formatsOn(device)->toDense(a->getTerm(device, "A", mode), to);
  });
}
