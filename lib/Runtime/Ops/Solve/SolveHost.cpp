//===- SolveHost.cpp - Substitution on the CPU ----------------------------===//

#include "Runtime/Operands/Formats/Entries.h"
#include "Runtime/Operands/HostProducts.h"
#include "SolveCall.h"

using namespace sgpu;

template <typename A>
static void substitute(const SolveCall &call, const A &arithmetic) {
  using Sum = typename A::Sum;
  const auto *values = static_cast<const typename A::In *>(call.csr.values);
  auto *out = static_cast<typename A::Out *>(call.x.values);
  Triangle triangle = call.triangle;
  host::Rows rows(call.csr, false);
  std::vector<Sum> x(rows.size());
  for (int64_t j = 0; j < call.x.cols; ++j) {
    for (int64_t step = 0; step < rows.size(); ++step) {
      int64_t row = triangle.lower ? step : rows.size() - 1 - step;
      Sum rest = arithmetic.alpha *
                 host::conjugateIf(call.conjugateB, A::load(call.b, row, j));
      Sum diagonal(1);
      spend(1 + (rows[row].last - rows[row].first));
      for (auto [column, position] : rows[row])
        if (column == row)
          diagonal = A::widen(values[position]);
        else if ((column < row) == triangle.lower)
          rest -= A::widen(values[position]) * x[column];
      x[row] = triangle.unitDiagonal ? rest : rest / diagonal;
    }
    for (int64_t row = 0; row < rows.size(); ++row)
      out[call.x.positionOf(row, j)] = A::narrow(x[row]);
  }
}

void host::solve(const SolveCall &call) {
  withArithmetic(call.x.type, call.x.type, call.alpha, {},
                 [&](const auto &arithmetic) { substitute(call, arithmetic); });
}

int64_t host::findZeroPivot(const SgpuCsr &csr) {
  int64_t found = -1;
  forEachEntry(csr, [&](int64_t row, int64_t column, int64_t at) {
    Number it = Elements<Halves>{csr.values, csr.valueType}.load(at);
    if (found < 0 && row == column && it.real == 0 && it.imaginary == 0)
      found = row;
  });
  return found;
}
