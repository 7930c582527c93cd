//===- SpMMHost.cpp - spmm and spmv on the CPU ----------------------------===//

#include "Runtime/Operands/HostProducts.h"
#include "SpMM.h"

using namespace sgpu;

template <typename A>
static void multiplyRows(const ProductCall &call, const A &arithmetic) {
  using namespace host;
  const Dense &b = call.first, &c = call.second;
  const auto *values = static_cast<const typename A::In *>(call.csr.values);
  Rows rows(call.csr, false);
  std::vector<typename A::Sum> sums;
  for (int64_t row = 0; row < c.rows; ++row) {
    sums.assign(c.cols, 0);
    spend(c.cols);
    for (auto [column, position] : rows[row]) {
      spend(c.cols);
      auto a = A::widen(values[position]);
      for (int64_t j = 0; j < c.cols; ++j)
        sums[j] += a * conjugateIf(call.conjugateFirst, A::load(b, column, j));
    }
    for (int64_t j = 0; j < c.cols; ++j)
      arithmetic.update(c, row, j, sums[j]);
  }
}

void host::spmm(const ProductCall &call) {
  withArithmetic(
      call.first.type, call.second.type, call.alpha, call.beta,
      [&](const auto &arithmetic) { multiplyRows(call, arithmetic); });
}
