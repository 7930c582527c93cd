//===- Products.cpp - Checking spmm, spmv and sddmm -----------------------===//

#include "Context.h"
#include "Descriptors.h"

using namespace sgpu;

Dense ProductCall::output() const {
  const SgpuCsr &csr = sparse->csr;
  return product == Product::SDDMM
             ? Dense{csr.valueType, csr.values, csr.nnz, 1, true, 1}
             : second;
}

/// `*given`, or else the number `fallback`, in the compute type of `output`.
static Scalar getScalar(const void *given, SgpuType output, int fallback) {
  SgpuType type = computeTypeOf(output);
  Scalar scalar = Scalar::of(type, fallback);
  if (given)
    std::memcpy(scalar.bytes.data(), given, bytesOf(type));
  return scalar;
}

/// Checks the operands, and fills in what all three products have in common.
static ProductCall startCall(Product product, const SgpuStrategy *strategy,
                             const void *alpha, const Operand &a,
                             const Operand &b, const void *beta,
                             const Operand &c) {
  if (auto violation = checkProduct(product, a, b, c))
    refuse(violation->message);
  ProductCall call{};
  call.product = product;
  if (strategy)
    call.strategy = *strategy;
  call.alpha = getScalar(alpha, c.type, 1);
  call.beta = getScalar(beta, c.type, 0);
  return call;
}

/// Views with gaps may interleave, so only their first runs are compared.
static bool surelyOverlap(const Dense &a, const Dense &b) {
  auto firstRun = [](const Dense &dense) {
    auto start = reinterpret_cast<uintptr_t>(dense.values);
    int64_t count = dense.ld == dense.runLength() || dense.runs() == 0
                        ? dense.rows * dense.cols
                        : dense.runLength();
    return std::pair(start, start + count * bytesOf(dense.type));
  };
  auto [aStart, aEnd] = firstRun(a);
  auto [bStart, bEnd] = firstRun(b);
  return std::max(aStart, bStart) < std::min(aEnd, bEnd);
}

static void multiplySparseByDense(Device &device, Product product,
                                  const SgpuStrategy *strategy,
                                  const void *alpha, SgpuSpMat &a,
                                  SgpuMode modeA, const SgpuDnMat &b,
                                  SgpuMode modeB, const void *beta,
                                  const SgpuDnMat &c) {
  ProductCall call = startCall(product, strategy, alpha, a.operand(modeA),
                               b.operand(modeB), beta, c.operand());
  if (static_cast<size_t>(call.strategy.spmmAlg) >= spmmAlgRules.size())
    refuse("unknown algorithm ", call.strategy.spmmAlg);
  if (auto problem =
          checkSpMMAlg(call.strategy.spmmAlg, a.operand(modeA),
                       b.operand(modeB), call.strategy.deterministic))
    refuse(*problem);
  call.structure = a.getStructure(device, "A");
  if (c.dense.rows == 0 || c.dense.cols == 0)
    return;
  if (surelyOverlap(b.dense, c.dense))
    refuse("the result would be written over an input");

  bool complex = isComplex(a.csr.valueType);
  call.sparse = &a;
  call.sparseMode =
      modeA == SGPU_CONJUGATE_TRANSPOSE && !complex ? SGPU_TRANSPOSE : modeA;
  call.first = b.applied(modeB);
  call.conjugateFirst = modeB == SGPU_CONJUGATE_TRANSPOSE && complex;
  call.second = c.dense;
  device.multiply(call);
}

SgpuStatus sgpuSpMM(SgpuContext *context, const SgpuStrategy *strategy,
                    const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                    const SgpuDnMat *b, SgpuMode modeB, const void *beta,
                    SgpuDnMat *c) {
  return guard(context, [&](Device &device) {
    multiplySparseByDense(device, Product::SpMM, strategy, alpha,
                          use(device, a, "A"), modeA, use(device, b, "B"),
                          modeB, beta, use(device, c, "C"));
  });
}

SgpuStatus sgpuSpMV(SgpuContext *context, const SgpuStrategy *strategy,
                    const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                    const SgpuDnVec *x, const void *beta, SgpuDnVec *y) {
  return guard(context, [&](Device &device) {
    multiplySparseByDense(device, Product::SpMV, strategy, alpha,
                          use(device, a, "A"), modeA, use(device, x, "x"),
                          SGPU_NON_TRANSPOSE, beta, use(device, y, "y"));
  });
}

SgpuStatus sgpuSDDMM(SgpuContext *context, const SgpuStrategy *strategy,
                     const void *alpha, const SgpuDnMat *a, SgpuMode modeA,
                     const SgpuDnMat *b, SgpuMode modeB, const void *beta,
                     SgpuSpMat *c) {
  return guard(context, [&](Device &device) {
    if (modeA == SGPU_CONJUGATE_TRANSPOSE || modeB == SGPU_CONJUGATE_TRANSPOSE)
      refuse("cannot conjugate an operand");
    ProductCall call = startCall(Product::SDDMM, strategy, alpha,
                                 use(device, a, "A").operand(modeA),
                                 use(device, b, "B").operand(modeB), beta,
                                 use(device, c, "C").operand());
    call.structure = c->getStructure(device, "C");
    call.sparse = c;
    call.first = a->applied(modeA);
    call.second = b->applied(modeB);
    if (surelyOverlap(call.first, call.output()) ||
        surelyOverlap(call.second, call.output()))
      refuse("the result would be written over an input");
    if (c->csr.nnz > 0)
      device.multiply(call);
  });
}
