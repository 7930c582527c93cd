//===- AggregateCall.h - One aggregate, once checked ------------*- C++ -*-===//

#pragma once

#include "Runtime/Ops/Csr/ProductCall.h"
#include "sparse-gpu-rt/Edges.h"

namespace sgpu {

/// The result is not empty. The edges are grouped as a matrix in
/// scratch memory, which `product` then takes.
struct AggregateCall {
  SgpuEdges edges;
  int64_t sources, targets;
  bool mean, transposed;
  /// It has all but the arrays of the matrix.
  ProductCall product;
};

/// An edge with an end that does not exist.
struct BadEdge {
  int64_t position, source, target;
  /// How many there are of each.
  int64_t sources, targets;

  std::string describe() const {
    bool isSource = source < 0 || source >= sources;
    const char *role = isSource ? "source" : "target";
    return concat("edge ", position, " has the ", role, " ",
                  isSource ? source : target, ", but there are ",
                  isSource ? sources : targets, " ", role, "s");
  }
};

namespace host {
void aggregate(Device &device, AggregateCall call);
} // namespace host
namespace gpu {
void aggregate(CudaDevice &device, AggregateCall call);
} // namespace gpu

} // namespace sgpu
