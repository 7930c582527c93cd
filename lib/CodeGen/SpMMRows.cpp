//===- SpMMRows.cpp - spmm by balanced segments of rows -------------------===//
//
// A group of lanes takes one item and one slice of B's columns. Its lanes fetch
// a chunk of the item's entries together, one chunk ahead, and hand them round
// by shuffles while several rows of B are in flight.
//
//===----------------------------------------------------------------------===//

#include "SparseKernel.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

void sparse_gpu::emitSpMMRows(SparseKernel &k) {
  const sgpu::Shape &shape = k.shape;
  int lanes = shape.lanes, chunk = std::max(lanes, shape.inFlight);
  WorkItem item = k.loadBalancedItem();
  auto sums = k.variables(shape.vectors * shape.width, k.zero());

  auto nextColumns = k.variables(chunk / lanes, k.i32(0));
  auto nextValues = k.variables(chunk / lanes, k.constant(k.spec.input, 0));
  auto fetch = [&](Val done) {
    for (int i = 0; i < chunk / lanes; ++i) {
      Val entry = done + k.lane + i * lanes;
      Val wanted = entry < item.length;
      nextColumns[i].set(
          k.loadIndex(wanted, k.arguments.columns, item.begin + entry));
      nextValues[i].set(k.loadValue(wanted, item.begin + entry));
    }
  };
  fetch(k.i32(0));

  // The whole warp stays in the loop, so that every shuffle has all its lanes.
  Val longest = k.warpMaximum(item.length);
  k.loop(0, longest, chunk, [&](Val done) {
    SmallVector<Val> columns(nextColumns.begin(), nextColumns.end());
    SmallVector<Val> values(nextValues.begin(), nextValues.end());
    fetch(done + chunk);
    Val left = item.length - done;
    k.unrolled(longest - done, chunk, shape.inFlight, [&](int first) {
      SmallVector<SmallVector<Val>> rows;
      for (int j = first; j < first + shape.inFlight; ++j) {
        Val column = k.shuffle(columns[j / lanes], k.i32(j % lanes), lanes);
        rows.push_back(
            k.loadSlice(j < left, k.arguments.first, column, k.blockColumn()));
      }
      for (int j = first; j < first + shape.inFlight; ++j) {
        Val value =
            k.shuffle(values[j / lanes].to(k.number), k.i32(j % lanes), lanes);
        for (auto [sum, element] : llvm::zip_equal(sums, rows[j - first]))
          k.accumulate(sum, value, element);
      }
    });
  });

  Val holds = k.joinItems(item, sums);
  k.storeSlice(holds, item.row, sums);
}
