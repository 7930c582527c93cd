//===- SumsCall.h - One sum_rows, once checked ------------------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/CsrView.h"

namespace sgpu {

/// The mode is already applied, and there is at least one row.
struct SumsCall {
  const Flattened *pattern;
  /// Where its landmarks are.
  Keeper *kept;
  /// In the matrix's own order. The pattern has their positions.
  const void *values;
  bool conjugates;
  Dense out;
  /// As in Inspection.
  const int32_t *verdict;
  /// Known once there is no verdict to come.
  std::optional<int64_t> longestRow;
};

namespace host {
void sumRows(const SumsCall &call);
} // namespace host
namespace gpu {
void sumRows(CudaDevice &device, const SumsCall &call);
} // namespace gpu

} // namespace sgpu
