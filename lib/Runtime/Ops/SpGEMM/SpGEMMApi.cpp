//===- SpGEMMApi.cpp - SpGEMM at once, and as its two halves --------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"
#include "SpGEMMCall.h"

using namespace sgpu;

SgpuCsr sgpu::productShape(const Factor &a, const Factor &b, int64_t nnz) {
  SgpuCsr shape{};
  shape.valueType = a.csr.valueType;
  shape.indexType = a.csr.indexType;
  shape.rows = a.operand().opRows();
  shape.cols = b.operand().opCols();
  shape.nnz = nnz;
  if (auto problem = checkSparseSizes(csrStorage(shape.indexType), shape.rows,
                                      shape.cols, -1, nnz))
    refuse("the product's ", *problem);
  return shape;
}

Operand sgpu::checkFactors(Device &device, SgpuSpMat *a, SgpuMode modeA,
                           SgpuSpMat *b, SgpuMode modeB, const SgpuSpMat *c) {
  Operand left = use(device, a, "A").operand(modeA);
  Operand right = use(device, b, "B").operand(modeB);
  Operand result = c ? c->operand() : Operand{left.type, -1, -1};
  require(checkProduct(Product::SpGEMM, left, right, result));
  if (b->indexType() != a->indexType() ||
      (c && c->indexType() != a->indexType()))
    refuse("the matrices' indices differ in width");
  if (c)
    c->refuseFrozen("C");
  if (c == a || c == b)
    refuse("the result would be written over an input");
  return {left.type, left.opRows(), right.opCols()};
}

LoadedFactor sgpu::loadFactor(Device &device, SgpuSpMat &matrix, SgpuMode mode,
                              const char *name, bool plain) {
  matrix.refuseBatch(name);
  SparseOperand operand(device, matrix, mode, name,
                        plain ? SparseOperand::SortedRows : SparseOperand::Any);
  return {{operand.load(), operand.mode, operand.view.structure.sorted},
          operand.view};
}

void sgpu::clearOffsets(Device &device, const SgpuCsr &csr) {
  const int64_t zero = 0;
  device.fill(csr.offsets, csr.rows + 1, &zero, bytesOf(csr.indexType));
}

namespace {
/// The factors of one call, checked and in the form that its back end takes.
struct Factors {
  Factors(Device &device, SgpuBackend backend, SgpuSpMat &a, SgpuMode modeA,
          SgpuSpMat &b, SgpuMode modeB)
      : left(loadFactor(device, a, modeA, "A",
                        backend != SGPU_BACKEND_LIBRARY &&
                            modeA != SGPU_NON_TRANSPOSE)),
        right(
            loadFactor(device, b, modeB, "B", backend != SGPU_BACKEND_LIBRARY)),
        call{left.factor, right.factor} {
    call.strategy.backend = backend;
  }

  LoadedFactor left, right;
  SpGEMMCall call;
};
} // namespace

static SgpuBackend chooseBackend(const Device &device, SgpuBackend asked,
                                 const Operand &product, bool masked) {
  if (static_cast<unsigned>(asked) > SGPU_BACKEND_GENERATED)
    refuse("unknown back end ", asked);
  if (device.kind == SGPU_DEVICE_HOST)
    asked = SGPU_BACKEND_AUTO;
  if (masked && asked == SGPU_BACKEND_LIBRARY)
    refuse("the library takes no mask");
  if (asked == SGPU_BACKEND_LIBRARY ||
      (!masked && asked == SGPU_BACKEND_AUTO && checkOwnSpGEMM(product.type)))
    return SGPU_BACKEND_LIBRARY;
  require(checkOwnSpGEMM(product.type));
  return SGPU_BACKEND_GENERATED;
}

/// `mask` may be null.
static OwnedCsr multiply(Device &device, SpGEMMCall call, SgpuSpMat *mask) {
  SgpuCsr shape = productShape(call.a, call.b, 0), pattern{};
  std::optional<OwnedSparse> merged;
  if (mask) {
    require(checkMask({shape.valueType, shape.rows, shape.cols},
                      use(device, mask, "the mask").operand()));
    if (mask->indexType() != shape.indexType)
      refuse("the matrices' indices differ in width");
    mask->refuseBatch("the mask");
    const CsrView &view = SparseOperand(device, *mask, SGPU_NON_TRANSPOSE,
                                        "the mask", SparseOperand::SortedRows)
                              .view;
    pattern = view.pattern.csr;
    if (!view.structure.sorted) {
      merged = formatsOn(device)->combine({mask->arrays}, nullptr,
                                          csrStorage(shape.indexType), true);
      pattern.nnz = merged->matrix.nnz;
      pattern.offsets = merged->outer.get();
      pattern.columns = merged->inner.get();
    }
    call.mask = &pattern;
  }
  if (call.a.csr.nnz == 0 || call.b.csr.nnz == 0 ||
      (mask && pattern.nnz == 0)) {
    OwnedCsr empty(device, shape);
    clearOffsets(device, empty.csr);
    return empty;
  }
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::spgemmWhole(*cuda, call);
  device.note("spgemm: host loops");
  return host::spgemmWhole(device, call);
}

SgpuStatus sgpuSpGEMM(SgpuContext *context, SgpuBackend backend,
                      int32_t deterministic, const void *alpha, SgpuSpMat *a,
                      SgpuMode modeA, SgpuSpMat *b, SgpuMode modeB,
                      SgpuSpMat *mask, const void *beta, SgpuSpMat *d,
                      SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    Operand shape = checkFactors(device, a, modeA, b, modeB, nullptr);
    std::optional<Term> addend;
    if (d) {
      require(
          checkAlike("the product", shape, "D", use(device, d, "D").operand()));
      addend = d->getTerm(device, "D", SGPU_NON_TRANSPOSE, beta);
    }
    SpGEMMCall call =
        Factors(device, chooseBackend(device, backend, shape, mask), *a, modeA,
                *b, modeB)
            .call;
    call.strategy.deterministic = deterministic;
    // The product takes a real alpha, and the sum a complex one.
    Number scale = toNumber(alpha, shape.type);
    if (!isComplex(shape.type))
      call.alpha = std::exchange(scale.real, 1);

    OwnedSparse sum(multiply(device, call, mask));
    if (d || (alpha && isComplex(shape.type)))
      sum = formatsOn(device)->combine({sum.matrix, SGPU_NON_TRANSPOSE, scale},
                                       addend ? &*addend : nullptr,
                                       sum.matrix.storage, true);
    return std::make_unique<SgpuSpMat>(device, std::move(sum));
  });
}

SgpuStatus sgpuSpGEMMSymbolic(SgpuContext *context, SgpuSpMat *a,
                              SgpuMode modeA, SgpuSpMat *b, SgpuMode modeB,
                              SgpuSpMat *mask, SgpuSpMat **result) {
  return createHandle(context, result, [&](Device &device) {
    Operand shape = checkFactors(device, a, modeA, b, modeB, nullptr);
    require(checkOwnSpGEMM(shape.type));
    Factors factors(device, SGPU_BACKEND_GENERATED, *a, modeA, *b, modeB);
    factors.call.symbolic = true;
    return std::make_unique<SgpuSpMat>(
        device, OwnedSparse(multiply(device, factors.call, mask)));
  });
}

static void multiplyInto(Device &device, const Factors &factors,
                         const SgpuCsr &c, CsrView &view) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::spgemmInto(*cuda, factors.call, c,
                             {&factors.left.view, &factors.right.view, &view});
  device.note("spgemm at given entries: host loops");
  host::spgemmInto(factors.call, c);
}

SgpuStatus sgpuSpGEMMNumeric(SgpuContext *context, int32_t deterministic,
                             const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                             SgpuSpMat *b, SgpuMode modeB, const void *beta,
                             SgpuSpMat *c) {
  return guard(context, [&](Device &device) {
    Operand shape =
        checkFactors(device, a, modeA, b, modeB, &use(device, c, "C"));
    require(checkOwnSpGEMM(shape.type));
    c->refuseBatch("C");
    refuseOverlap(a->arrays, c->arrays);
    refuseOverlap(b->arrays, c->arrays);
    Factors factors(device, SGPU_BACKEND_GENERATED, *a, modeA, *b, modeB);
    SpGEMMCall &call = factors.call;
    call.strategy.deterministic = deterministic;
    call.alpha = toNumber(alpha, shape.type).real;
    call.beta = beta ? toNumber(beta, shape.type).real : 0;

    SparseOperand result(device, *c, SGPU_NON_TRANSPOSE, "C",
                         SparseOperand::SortedRows);
    if (!result.view.structure.sorted)
      refuse("C repeats an entry; sum its repeats first");
    if (result.view.pattern.csr.nnz == 0)
      return;
    SgpuCsr csr = result.load();
    multiplyInto(device, factors, csr, result.view);
    result.store(csr, 0);
  });
}
