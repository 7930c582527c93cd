//===- FactorHost.cpp - Incomplete factorisations on the CPU --------------===//

#include "Common.h"
#include "FactorCall.h"
#include "Runtime/Core/Interrupts.h"

#include <algorithm>
#include <complex>
#include <vector>

using namespace sgpu;

template <typename T, typename Index>
static int64_t factorizeRows(const FactorCall &call) {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double,
                                  std::complex<double>>;
  const auto *offsets = static_cast<const Index *>(call.csr.offsets);
  const auto *columns = static_cast<const Index *>(call.csr.columns);
  auto *values = static_cast<T *>(call.csr.values);
  auto conjugate = [](Wide it) {
    if constexpr (std::is_floating_point_v<T>)
      return it;
    else
      return std::conj(it);
  };
  std::vector<int64_t> diagonals(call.csr.rows);
  std::vector<Wide> copy;
  for (int64_t row = 0; row < call.csr.rows; ++row) {
    int64_t begin = offsets[row], end = offsets[row + 1];
    int64_t diagonal = diagonals[row] =
        std::lower_bound(columns + begin, columns + end, row) - columns;
    copy.assign(values + begin, values + end);
    auto own = [&](int64_t at) -> Wide & { return copy[at - begin]; };
    for (int64_t at = begin; at < diagonal; ++at) {
      int64_t other = columns[at], pivot = diagonals[other];
      spend(end - begin);
      if (call.isCholesky) {
        forEachCommon<const Index *, int64_t>(
            columns, {begin, at}, {offsets[other], pivot}, 0, 1,
            [&](int64_t i, int64_t j) {
              own(at) -= own(i) * conjugate(Wide(values[j]));
            });
        own(at) /= Wide(values[pivot]);
        own(diagonal) -= std::norm(own(at));
        continue;
      }
      own(at) /= Wide(values[pivot]);
      forEachCommon<const Index *, int64_t>(
          columns, {at + 1, end}, {pivot + 1, offsets[other + 1]}, 0, 1,
          [&](int64_t i, int64_t j) { own(i) -= own(at) * Wide(values[j]); });
    }
    if (call.isCholesky) {
      own(diagonal) = std::sqrt(std::real(own(diagonal)));
      std::fill(copy.begin() + (diagonal + 1 - begin), copy.end(), 0);
    }
    std::transform(copy.begin(), copy.end(), values + begin,
                   [](Wide it) { return static_cast<T>(it); });
    T pivot = values[diagonal];
    if (pivot == T(0) || !std::isfinite(std::real(pivot)) ||
        !std::isfinite(std::imag(pivot)))
      return row;
  }
  return -1;
}

int64_t host::factorize(const FactorCall &call) {
  return withIndexType(call.csr.indexType, [&](auto index) {
    using Index = decltype(index);
    switch (call.csr.valueType) {
    case SGPU_F32:
      return factorizeRows<float, Index>(call);
    case SGPU_F64:
      return factorizeRows<double, Index>(call);
    case SGPU_COMPLEX_F32:
      return factorizeRows<std::complex<float>, Index>(call);
    default:
      return factorizeRows<std::complex<double>, Index>(call);
    }
  });
}
