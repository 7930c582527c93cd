//===- CusparsePlan.h - Calling one of cuSPARSE's products ------*- C++ -*-===//
//
// cuSPARSE gets only input on which it has been measured to be right; the
// table is in docs/runtime.md. Anything else is prepared, or refused.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "ProductPlan.h"
#include "Runtime/CUDA/Cusparse.h"
#include "Staging.h"

namespace sgpu::gpu {

/// Hands the operands straight to cuSPARSE.
/// Preprocessing ties one buffer to a descriptor, so each plan has its own.
///
/// `invoke(function, handle, call, matrix, last)` points the dense descriptors
/// at the call's operands, and calls one of the product's three functions,
/// whose arguments differ only in the last.
template <typename Size, typename Step, typename Invoke>
class CusparsePlan final : public ProductPlan {
public:
  CusparsePlan(CudaDevice &device, const ProductCall &call,
               const SgpuSparse &matrix, Size size, Step prepare, Step multiply,
               Invoke given)
      : sparse(describe(matrix)), prepare(prepare), multiply(multiply),
        invoke(std::move(given)) {
    invoke(size, device.cusparse(), withPlainScalars(call), sparse.get(),
           &needed);
    if (call.workspace && needed > 0)
      return;
    buffer = Buffer(device, static_cast<int64_t>(needed));
    preprocess(device, call);
  }

  int64_t bytes() const override { return buffer.size(); }
  int64_t workspaceBytes() const override {
    return needed == 0 ? 0 : static_cast<int64_t>(needed) + alignment - 1;
  }
  void preprocess(CudaDevice &device, const ProductCall &call) override {
    execute(prepare, device, withPlainScalars(call));
  }
  void run(CudaDevice &device, const ProductCall &call) override {
    execute(multiply, device, call);
  }

private:
  static constexpr int64_t alignment = 256;

  /// With alpha = 0, cuSPARSE skips an analysis that later calls need.
  static ProductCall withPlainScalars(ProductCall call) {
    call.alpha = Scalar::of(computeTypeOf(call.output().type), 1);
    call.beta = {};
    return call;
  }

  void execute(const Step &step, CudaDevice &device, const ProductCall &call) {
    void *memory = buffer.get();
    if (!memory) {
      auto *start = static_cast<char *>(call.workspace->memory);
      memory = start + -reinterpret_cast<uintptr_t>(start) % alignment;
    }
    Cusparse::get().SpMatSetValues(sparse.get(), call.csr.values);
    invoke(step, device.cusparse(), call, sparse.get(), memory);
  }

  Owned<cusparseSpMatDescr_t> sparse;
  Step prepare, multiply;
  Invoke invoke;
  size_t needed = 0;
  Buffer buffer;
};

template <typename Size, typename Step, typename Invoke>
std::unique_ptr<ProductPlan>
planCalls(CudaDevice &device, const ProductCall &call, const SgpuSparse &matrix,
          Size size, Step prepare, Step multiply, Invoke invoke) {
  return std::make_unique<CusparsePlan<Size, Step, Invoke>>(
      device, call, matrix, size, prepare, multiply, std::move(invoke));
}

inline constexpr auto asStored = CUSPARSE_OPERATION_NON_TRANSPOSE;

/// The plan that `make` gives for an spmm or spmv that cuSPARSE gets right. Its
/// algorithm shares a row among `chains` running sums, or more.
template <typename Make>
std::unique_ptr<ProductPlan> prepareRows(CudaDevice &device,
                                         const ProductCall &call,
                                         int64_t chains, Make make) {
  requireLibrarySize(call.csr);
  const Dense &out = call.second;
  // Repeats can give a row more entries than there are columns.
  int64_t longest =
      std::min(chains * longestChain(call.first.type), call.csr.cols);
  // It may add up in a 16-bit C, and spreads an Inf over a column-major one.
  if (call.structure.longestRow <= longest && bytesOf(out.type) > 2 &&
      (out.rowMajor || call.product == Product::SpMV))
    return make(call);
  std::unique_ptr<Adapter> folding = cutRows(device, call, longest);
  folding->inner = make(folding->substitute(call));
  return folding;
}

/// One of cuSPARSE's algorithms for a product.
class CusparseAlgorithm : public ProductAlgorithm {
public:
  constexpr explicit CusparseAlgorithm(const char *name) noexcept
      : ProductAlgorithm(SGPU_BACKEND_LIBRARY, name) {}

  bool suits(const ProductProblem &problem) const override {
    return supportOf(problem.product, problem.first.type, problem.output) &
           Library;
  }
  double cost(const ProductProblem &problem) const final {
    return problem.libraryCost();
  }

protected:
  ~CusparseAlgorithm() = default;
};

} // namespace sgpu::gpu
