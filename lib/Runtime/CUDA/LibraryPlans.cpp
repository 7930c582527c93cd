//===- LibraryPlans.cpp - spmm, spmv and sddmm through cuSPARSE -----------===//
//
// Preprocessing ties one buffer to a descriptor, so each plan has its own.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Cusparse.h"
#include "Plan.h"

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
/// `Derived::invoke(function, device, call, last)` calls one of the three
/// functions of its product, whose arguments differ only in the last.
template <typename Derived>
class LibraryPlan : public Plan {
public:
  int64_t bytes() const override { return buffer.size(); }

private:
  friend Derived;

  explicit LibraryPlan(const ProductCall &call)
      : sparse(describe(call.sparse->csr)) {}

  template <typename Size, typename Preprocess>
  void prepare(CudaDevice &device, const ProductCall &call, Size size,
               Preprocess preprocess) {
    auto &self = static_cast<Derived &>(*this);
    size_t needed = 0;
    self.invoke(size, device, call, &needed);
    buffer = Buffer(device, static_cast<int64_t>(needed));
    self.invoke(preprocess, device, call, buffer.get());
  }

  const Cusparse &api = Cusparse::get();
  Owned<cusparseSpMatDescr_t> sparse;
  Buffer buffer;
};

class SpMMPlan : public LibraryPlan<SpMMPlan> {
public:
  SpMMPlan(CudaDevice &device, const ProductCall &call, cusparseSpMMAlg_t alg)
      : LibraryPlan(call), alg(alg),
        b(describe(call.conjugateFirst ? call.first.transposed() : call.first)),
        c(describe(call.second)) {
    prepare(device, call, api.SpMM_bufferSize, api.SpMM_preprocess);
  }

  void run(CudaDevice &device, const ProductCall &call) override {
    check(api.DnMatSetValues(b.get(), call.first.values), "setting B");
    check(api.DnMatSetValues(c.get(), call.second.values), "setting C");
    invoke(api.SpMM, device, call, buffer.get());
  }

  template <typename Function, typename Last>
  void invoke(Function function, CudaDevice &device, const ProductCall &call,
              Last last) {
    check(function(device.cusparse(), toCusparse(call.sparseMode),
                   toCusparse(call.conjugateFirst ? SGPU_CONJUGATE_TRANSPOSE
                                                  : SGPU_NON_TRANSPOSE),
                   &call.alpha, sparse.get(), b.get(), &call.beta, c.get(),
                   toCusparse(computeTypeOf(call.second.type)), alg, last),
          "cusparseSpMM");
  }

private:
  cusparseSpMMAlg_t alg;
  Owned<cusparseDnMatDescr_t> b, c;
};

/// Hands cuSPARSE copies of the operands that it mishandles. It cannot
/// conjugate a B of one column. And it updates 16-bit elements of C in aligned
/// pairs, even where the other one is not C's.
class StagedSpMMPlan : public Plan {
public:
  StagedSpMMPlan(CudaDevice &device, const ProductCall &call,
                 cusparseSpMMAlg_t alg) {
    const Dense &out = call.second;
    if (call.conjugateFirst && out.cols == 1)
      b.emplace(device, call.first);
    bool gapless = out.ld == out.runLength();
    if (bytesOf(out.type) == 2 &&
        (alignmentOf(out) < 4 ||
         (gapless ? out.rows * out.cols : out.ld | out.runLength()) % 2 != 0))
      c.emplace(device, out);
    inner.emplace(device, substitute(call), alg);
  }

  void run(CudaDevice &device, const ProductCall &call) override {
    if (b) {
      b->read(device, call.first);
      conjugate(device, b->dense.type, b->dense.values, b->dense.rows);
    }
    if (c)
      c->read(device, call.second);
    inner->run(device, substitute(call));
    if (c)
      c->write(device, call.second);
  }

  int64_t bytes() const override {
    return inner->bytes() + (b ? b->bytes() : 0) + (c ? c->bytes() : 0);
  }

private:
  ProductCall substitute(ProductCall call) const {
    if (b) {
      call.first = b->dense;
      call.conjugateFirst = false;
    }
    if (c)
      call.second = c->dense;
    return call;
  }

  std::optional<DenseCopy> b, c;
  std::optional<SpMMPlan> inner;
};

class SpMVPlan : public LibraryPlan<SpMVPlan> {
public:
  SpMVPlan(CudaDevice &device, const ProductCall &call, cusparseSpMVAlg_t alg)
      : LibraryPlan(call), alg(alg), x(describeVector(call.first)),
        y(describeVector(call.second)) {
    prepare(device, call, api.SpMV_bufferSize, api.SpMV_preprocess);
  }

  void run(CudaDevice &device, const ProductCall &call) override {
    check(api.DnVecSetValues(x.get(), call.first.values), "setting x");
    check(api.DnVecSetValues(y.get(), call.second.values), "setting y");
    invoke(api.SpMV, device, call, buffer.get());
  }

  template <typename Function, typename Last>
  void invoke(Function function, CudaDevice &device, const ProductCall &call,
              Last last) {
    check(function(device.cusparse(), toCusparse(call.sparseMode), &call.alpha,
                   sparse.get(), x.get(), &call.beta, y.get(),
                   toCusparse(computeTypeOf(call.second.type)), alg, last),
          "cusparseSpMV");
  }

private:
  cusparseSpMVAlg_t alg;
  Owned<cusparseDnVecDescr_t> x, y;
};

class SDDMMPlan : public LibraryPlan<SDDMMPlan> {
public:
  SDDMMPlan(CudaDevice &device, const ProductCall &call)
      : LibraryPlan(call), a(describe(call.first)), b(describe(call.second)) {
    prepare(device, call, api.SDDMM_bufferSize, api.SDDMM_preprocess);
  }

  void run(CudaDevice &device, const ProductCall &call) override {
    check(api.DnMatSetValues(a.get(), call.first.values), "setting A");
    check(api.DnMatSetValues(b.get(), call.second.values), "setting B");
    invoke(api.SDDMM, device, call, buffer.get());
  }

  template <typename Function, typename Last>
  void invoke(Function function, CudaDevice &device, const ProductCall &call,
              Last last) {
    check(function(device.cusparse(), CUSPARSE_OPERATION_NON_TRANSPOSE,
                   CUSPARSE_OPERATION_NON_TRANSPOSE, &call.alpha, a.get(),
                   b.get(), &call.beta, sparse.get(),
                   toCusparse(computeTypeOf(call.sparse->csr.valueType)),
                   CUSPARSE_SDDMM_ALG_DEFAULT, last),
          "cusparseSDDMM");
  }

private:
  Owned<cusparseDnMatDescr_t> a, b;
};
} // namespace

std::vector<Candidate> gpu::getLibraryCandidates(CudaDevice &device,
                                                 const ProductCall &call) {
  std::vector<Candidate> candidates;
  if (!(supportOf(call.product, call.first.type, call.output().type) & Library))
    return candidates;
  auto add = [&](const char *name, auto make) {
    std::string full = concat("cusparse_", name);
    candidates.push_back({full, full, true, make});
  };
  if (call.product == Product::SDDMM) {
    add("default", [&] { return std::make_unique<SDDMMPlan>(device, call); });
    return candidates;
  }

  bool deterministic = call.strategy.deterministic;
  bool transposed = call.sparseMode != SGPU_NON_TRANSPOSE;
  // cusparseSpMV has faulted on a vector that is not 16-byte aligned.
  if (call.product == Product::SpMV && alignmentOf(call.first) == 16 &&
      alignmentOf(call.second) == 16) {
    auto addSpMV = [&](const char *name, cusparseSpMVAlg_t alg) {
      add(name,
          [&, alg] { return std::make_unique<SpMVPlan>(device, call, alg); });
    };
    if (!deterministic)
      addSpMV("csr_alg1", CUSPARSE_SPMV_CSR_ALG1);
    if (!transposed)
      addSpMV("csr_alg2", CUSPARSE_SPMV_CSR_ALG2);
    return candidates;
  }

  Operand b = {call.first.type, call.first.rows, call.first.cols,
               call.conjugateFirst ? SGPU_CONJUGATE_TRANSPOSE
                                   : SGPU_NON_TRANSPOSE};
  SgpuSpMMAlg named = call.strategy.spmmAlg;
  for (SgpuSpMMAlg alg : {SGPU_SPMM_DEFAULT, SGPU_SPMM_CSR_ALG1,
                          SGPU_SPMM_CSR_ALG2, SGPU_SPMM_CSR_ALG3}) {
    if ((named != SGPU_SPMM_DEFAULT && alg != named) ||
        (deterministic && !spmmAlgRules[alg].deterministic) ||
        checkSpMMAlg(alg, call.sparse->operand(call.sparseMode), b, false))
      continue;
    add(spmmAlgRules[alg].name, [&, alg] {
      return std::make_unique<StagedSpMMPlan>(device, call, toCusparse(alg));
    });
  }
  return candidates;
}
