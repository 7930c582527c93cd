//===- SumsHost.cpp - sum_rows on the CPU ---------------------------------===//

#include "Runtime/Operands/Formats/Entries.h"
#include "Runtime/Operands/HostProducts.h"
#include "SumsCall.h"

using namespace sgpu;

template <typename A>
static void sumAs(const SumsCall &call, const A &arithmetic) {
  const Flattened &pattern = *call.pattern;
  SgpuIndices offsets = {pattern.csr.offsets, pattern.csr.indexType, 1, 0};
  SgpuIndices positions = {pattern.positions.get(), pattern.positionType, 1, 0};
  const auto *values = static_cast<const typename A::In *>(call.values);
  for (int64_t row = 0, at = 0; row < call.out.rows; ++row, spend()) {
    typename A::Sum sum = 0;
    for (int64_t end = loadIndex(offsets, 0, row + 1); at < end; ++at, spend())
      sum +=
          A::widen(values[positions.data ? loadIndex(positions, 0, at) : at]);
    arithmetic.update(call.out, row, 0,
                      host::conjugateIf(call.conjugates, sum));
  }
}

void host::sumRows(const SumsCall &call) {
  SgpuType type = call.out.type;
  withArithmetic(type, type, Scalar::of(type, nullptr, 1), Scalar(),
                 [&](const auto &arithmetic) { sumAs(call, arithmetic); });
}
