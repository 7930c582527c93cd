//===- FactorRules.h - What factorisations and orders take ------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_RULES_FACTORRULES_H
#define SPARSE_GPU_RT_DETAIL_RULES_FACTORRULES_H

#include "sparse-gpu-rt/detail/rules/ProductRules.h"

namespace sgpu {

/// Why A has no incomplete factors, if its type or shape is the reason.
inline std::optional<std::string> checkFactors(const Operand &a) {
  return checkSolve(false, a, a, a);
}

/// Why `count` numbers of this type cannot be an order of A's rows and columns.
inline std::optional<std::string> checkOrder(const Operand &a, SgpuType type,
                                             int64_t count) {
  using std::to_string;
  if (differ(a.rows, a.cols))
    return "A is " + to_string(a.rows) + " by " + to_string(a.cols) +
           ", but must be square";
  if (differ(a.rows, count))
    return "A has " + to_string(a.rows) + " rows but the order has " +
           to_string(count);
  if (type != SGPU_I64 && (type != SGPU_I32 || count > INT32_MAX))
    return std::string("the rows cannot be numbered in ") + nameOf(type);
  return std::nullopt;
}

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_RULES_FACTORRULES_H
