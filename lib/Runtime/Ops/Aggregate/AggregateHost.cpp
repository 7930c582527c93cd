//===- AggregateHost.cpp - aggregate on the CPU ---------------------------===//

#include "AggregateCall.h"
#include "Runtime/Operands/Formats/Entries.h"
#include "Runtime/Operands/HostProducts.h"
#include "Runtime/Ops/SpMM/SpMM.h"

using namespace sgpu;

void host::aggregate(Device &device, AggregateCall call) {
  const SgpuEdges &edges = call.edges;
  auto read = [&](int64_t at) {
    auto load = [&](const void *ends) {
      return loadIndex({const_cast<void *>(ends), edges.type, edges.stride, 0},
                       0, at);
    };
    return std::pair{load(edges.sources), load(edges.targets)};
  };
  OwnedCsr matrix(device, call.product.csr);
  auto *offsets = matrix.offsets.get<int32_t>();
  std::fill_n(offsets, matrix.csr.rows + 1, 0);
  std::vector<int32_t> degrees(call.targets);
  for (int64_t at = 0; at < edges.count; ++at, spend()) {
    auto [source, target] = read(at);
    if (source < 0 || source >= call.sources || target < 0 ||
        target >= call.targets)
      refuse(
          BadEdge{at, source, target, call.sources, call.targets}.describe());
    ++degrees[target];
    ++offsets[call.transposed ? source : target];
  }
  // The offsets give each row's end, and at last its start.
  std::partial_sum(offsets, offsets + matrix.csr.rows + 1, offsets);
  Elements<Halves> values = {matrix.csr.values, matrix.csr.valueType};
  for (int64_t at = edges.count - 1; at >= 0; --at, spend()) {
    auto [source, target] = read(at);
    int32_t place = --offsets[call.transposed ? source : target];
    matrix.columns.get<int32_t>()[place] =
        static_cast<int32_t>(call.transposed ? target : source);
    values.store(place, {call.mean ? 1.0 / degrees[target] : 1});
  }
  call.product.csr = matrix.csr;
  spmm(call.product);
}
