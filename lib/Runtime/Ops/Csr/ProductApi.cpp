//===- ProductApi.cpp - Checking and batching the three products ----------===//

#include "ProductCall.h"
#include "Runtime/Operands/Batches.h"
#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

using namespace sgpu;

ProductCall ProductRequest::start(const Operand &a, const Operand &b,
                                  const Operand &c) const {
  bool fused = strategy && strategy->fused;
  require(checkProduct(
      product, a, b, {fused ? computeTypeOf(c.type) : c.type, c.rows, c.cols}));
  if (static_cast<unsigned>(step) > SGPU_STEP_PREPROCESS)
    refuse("unknown step ", step);
  ProductCall call{};
  call.product = product;
  if (strategy)
    call.strategy = *strategy;
  call.alpha = Scalar::of(c.type, alpha, 1);
  call.beta = Scalar::of(c.type, beta, call.strategy.accumulate ? 1 : 0);
  call.step = step;
  call.dot = dot;
  if (workspace || step == SGPU_STEP_BUFFER_SIZE) {
    call.workspace =
        workspace && workspace->memory ? *workspace : SgpuWorkspace{};
    call.strategy.backend = SGPU_BACKEND_LIBRARY;
  }
  if (fused && call.workspace)
    refuse("a product with a region takes no workspace");
  if (fused)
    call.strategy.backend = SGPU_BACKEND_GENERATED;
  if (needed)
    *needed = 0;
  return call;
}

void ProductRequest::run(Device &device, ProductCall call, SgpuSpMat &matrix,
                         SgpuMode mode, const DenseBatch &first,
                         const DenseBatch &second, int64_t count) const {
  bool sampled = call.isSampled(), runs = call.step == SGPU_STEP_RUN;
  if (call.strategy.numWords > 0 && !sharesPattern(matrix.arrays))
    fail(SGPU_UNSUPPORTED,
         "an epilogue with inputs cannot take a batch of several patterns");
  SparseOperand sparse(device, matrix, mode, sampled ? "C" : "A",
                       call.mayPlanLater(device.flags)
                           ? SparseOperand::UncheckedRows
                           : SparseOperand::Rows);
  call.kept = &sparse.view.kept;
  call.operand = &sparse;
  Scratch gathered;
  auto runOne = [&](int64_t member, const Dense &x, const Dense &y) {
    call.csr = sparse.load(member, &gathered);
    call.first = x;
    call.second = y;
    Dense out = call.output();
    if (out.rows == 0 || out.cols == 0)
      return;
    int64_t bytes = multiply(device, call);
    if (needed)
      *needed = std::max(*needed, bytes);
    if (sampled && runs)
      sparse.store(call.csr, member);
  };

  if (sharesPattern(matrix.arrays)) {
    for (int64_t member = 0; member < count; ++member)
      runOne(member, first[member], second[member]);
  } else if (count > 0) {
    Stack x(device, first, count),
        y(device, sampled ? second.transposed() : second, count);
    runOne(0, x.dense, sampled ? y.dense.transposed() : y.dense);
    if (!sampled && runs)
      y.writeBack();
  }
}

int64_t host::multiply(Device &device, const ProductCall &call,
                       void (*loops)(const ProductCall &)) {
  if (call.step != SGPU_STEP_RUN)
    return 0;
  device.note(nameOf(call.product), ": host loops");
  if (!call.strategy.fused) {
    loops(call);
    return 0;
  }
  auto describe = [](const Dense &dense) {
    return HostArguments::Matrix{dense.values, dense.rowStride(),
                                 dense.colStride()};
  };
  const SgpuCsr &csr = call.csr;
  HostArguments arguments = {
      csr.offsets,          csr.columns,           csr.values,
      describe(call.first), describe(call.second), csr.rows,
      call.first.cols,      &call.alpha,           &call.beta,
      call.strategy.words};
  if (!call.strategy.hostLoops)
    refuse("the product has a region, but no code for the host");
  call.strategy.hostLoops(&arguments);
  return 0;
}
