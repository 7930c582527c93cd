//===- MulticolorApi.cpp - Ordering rows by a greedy colouring ------------===//

#include "Runtime/Core/Context.h"
#include "Runtime/Core/Interrupts.h"
#include "Runtime/Operands/SparseOperand.h"
#include "sparse-gpu-rt/Solvers.h"
#include "sparse-gpu-rt/detail/rules/FactorRules.h"

#include <numeric>

using namespace sgpu;

static constexpr int mostColors = 64;

template <typename Index>
static std::vector<uint8_t> color(Device &device, const SgpuCsr &csr) {
  std::vector<Index> offsets(csr.rows + 1), columns(csr.nnz);
  device.copy(offsets.data(), csr.offsets, (csr.rows + 1) * sizeof(Index));
  device.copy(columns.data(), csr.columns, csr.nnz * sizeof(Index));
  std::vector<uint8_t> colors(csr.rows, mostColors);
  std::vector<uint64_t> taken(csr.rows);
  auto bitOf = [&](int64_t row) {
    return colors[row] < mostColors ? uint64_t(1) << colors[row] : 0;
  };
  for (int64_t row = 0; row < csr.rows; ++row) {
    spend(1 + offsets[row + 1] - offsets[row]);
    for (Index at = offsets[row]; at < offsets[row + 1]; ++at)
      taken[row] |= bitOf(columns[at]);
    if (~taken[row] != 0)
      colors[row] = __builtin_ctzll(~taken[row]);
    for (Index at = offsets[row]; at < offsets[row + 1]; ++at)
      taken[columns[at]] |= bitOf(row);
  }
  return colors;
}

SgpuStatus sgpuMulticolor(SgpuContext *context, SgpuSpMat *a, void *order,
                          SgpuType type, int64_t count) {
  return guard(context, [&](Device &device) {
    require(checkOrder(use(device, a, "A").operand(), type, count));
    a->refuseBatch("A");
    checkArray(device, "order", order, type, count);
    SparseOperand sparse(device, *a, SGPU_NON_TRANSPOSE, "A",
                         SparseOperand::Rows);
    const SgpuCsr &csr = sparse.view.pattern.csr;
    if (count == 0)
      return;
    std::vector<uint8_t> colors = withIndexType(csr.indexType, [&](auto index) {
      return color<decltype(index)>(device, csr);
    });
    std::array<int64_t, mostColors + 2> next = {};
    for (uint8_t it : colors)
      ++next[it + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    withIndexType(type, [&](auto index) {
      std::vector<decltype(index)> rows(count);
      for (int64_t row = 0; row < count; ++row)
        rows[next[colors[row]]++] = row;
      device.copy(order, rows.data(), count * sizeof index);
    });
  });
}
