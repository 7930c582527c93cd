//===- AggregateApi.cpp - Checking aggregate ------------------------------===//

#include "AggregateCall.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Overlap.h"

using namespace sgpu;

static void checkEdges(const Device &device, const SgpuEdges &edges,
                       const Dense &out) {
  if (edges.type != SGPU_I32 && edges.type != SGPU_I64)
    refuse("the ends of the edges must be i32 or i64");
  if (edges.count < 0 || edges.count > INT32_MAX)
    refuse("there must be fewer than 2^31 edges, not ", edges.count);
  for (const void *ends : {edges.sources, edges.targets}) {
    checkArray(device, "edges", ends, edges.type, edges.count);
    Footprint footprint(ends, bytesOf(edges.type));
    footprint.add(edges.count, edges.stride);
    refuseOverlap(footprint, out);
  }
}

SgpuStatus sgpuAggregate(SgpuContext *context, const SgpuEdges *edges,
                         int32_t mean, int32_t transposed, const SgpuDnMat *x,
                         SgpuDnMat *out) {
  return guard(context, [&](Device &device) {
    Dense from = use(device, x, "X").single("X"),
          to = use(device, out, "the result").single("the result");
    AggregateCall call = {deref(edges, "the edges"),
                          transposed ? to.rows : from.rows,
                          transposed ? from.rows : to.rows,
                          mean != 0,
                          transposed != 0,
                          {}};
    require(checkAggregation(x->operand(), out->operand(),
                             mean ? edges->count : 0));
    checkEdges(device, call.edges, to);
    refuseOverlap(from, to);
    if (edges->count > 0 && (call.sources == 0 || call.targets == 0))
      refuse("there are ", edges->count, " edges, but no ",
             call.sources == 0 ? "sources" : "targets");
    device.reportLateFaults();
    if (to.rows == 0 || to.cols == 0)
      return;

    ProductCall &product = call.product;
    product.product = Product::SpMM;
    product.csr = {to.type,      SGPU_I32, to.rows, from.rows,
                   edges->count, nullptr,  nullptr, nullptr};
    product.first = from;
    product.second = to;
    product.alpha = Scalar::of(to.type, nullptr, 1);
    if constexpr (withCuda)
      if (auto *cuda = device.cuda())
        return gpu::aggregate(*cuda, call);
    host::aggregate(device, call);
  });
}
