//===- SpMVRows.cpp - spmv by balanced segments of rows -------------------===//
//
// For small matrices, which are bound by latency. A group's lanes spread over
// the entries of its item.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Csr/SparseKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMVRows.h"

namespace mlir::sparse_gpu {
namespace {

class RowsKernel : public FamilyKernel<sgpu::SpMVRows, SparseKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return countJoinedSums(shape) * n.sumBytes;
    };
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //       lanes vectors width inFlight threads minBlocks
    {true, {{4,    1,      1,    4,       256,    1}}},
    {true, {{8,    1,      1,    4,       256,    1}}},
    {true, {{16,   1,      1,    4,       256,    1}}},
    {true, {{32,   1,      1,    4,       256,    1}}}});
    // clang-format on
  }

  void emit() {
    int lanes = shape.lanes, inFlight = shape.inFlight;
    Pointer x = csr.first.values.as(spec.input);
    WorkItem item = loadBalancedItem(in.balance);
    Var sum = variable(identity());
    auto wanted = [&](Val first, int u) {
      return first + u * lanes < item.length;
    };
    auto columns = variables(inFlight, i32(0));
    auto fetch = [&](Val first) {
      for (int u = 0; u < inFlight; ++u)
        columns[u].set(loadIndex(wanted(first, u), csr.columns,
                                 item.begin + first + u * lanes));
    };
    fetch(lane);
    awaitOperands();
    loop(lane, item.length, inFlight * lanes, [&](Val first) {
      SmallVector<Val> values, factors;
      for (int u = 0; u < inFlight; ++u) {
        values.push_back(
            loadValue(wanted(first, u), item.begin + first + u * lanes));
        factors.push_back(loadOneIf(wanted(first, u), x + columns[u]));
      }
      fetch(first + inFlight * lanes);
      for (int u = 0; u < inFlight; ++u)
        accumulate(sum, values[u], factors[u], wanted(first, u));
    });
    addAcross(sum, 1, lanes);
    Val holds = joinItems(in.balance, item, sum);
    storeRow(holds & equal(lane, 0), item.row, sum);
  }
};

} // namespace

extern const Family<ProductSpec> spmvRows = familyOf<RowsKernel>();

} // namespace mlir::sparse_gpu
