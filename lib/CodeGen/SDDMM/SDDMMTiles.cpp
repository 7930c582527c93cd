//===- SDDMMTiles.cpp - sddmm with a panel in shared memory ---------------===//
//
// A block's segments lie in a few columns, whose rows of the right operand it
// first copies to shared memory.
//
//===----------------------------------------------------------------------===//

#include "SDDMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SDDMMTiles.h"

namespace mlir::sparse_gpu {
namespace {

class TilesKernel : public FamilyKernel<sgpu::SDDMMTiles, SDDMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return shape.panelRows * shape.slice() * n.bytes;
    };
    if (isa<VectorType>(spec.input))
      return {};
    int blocks = n.half ? 2 : 3;
    bool widest = !n.half && n.has(32, 64);
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                lanes vectors width    inFlight threads minBlocks panelRows batches
    {n.has(0, 8),   {{8,    1,      n.piece, 8,       256,    3},       512,      2}},
    {n.has(8, 16),  {{8,    2,      n.piece, 4,       256,    blocks},  256,      2}},
    {n.has(16, 32), {{8,    4,      n.piece, 2,       256,    blocks},  128,      2}},
    {widest,        {{8,    8,      n.piece, 4,       512,    1},       192,      2}}});
    // clang-format on
  }

  void emit() {
    SmallVector<WorkItem> items;
    for (int batch = 0; batch < shape.batches; ++batch)
      items.push_back(
          loadItem((block * shape.batches + batch) * shape.groups() + group));
    awaitOperands();
    copyRows(shared(spec.input), csr.second, shape.panelRows, items[0].tail,
             i32(0));
    commitCopies();
    for (const WorkItem &item : items) {
      Var nextColumn = variable(loadColumn(item, i32(0)));
      SmallVector<Val> left = loadLeft(item.row, i32(0));
      if (&item == items.begin()) {
        awaitCopies(0);
        barrier();
      }
      // Past the end the column is 0, for which the panel's first stands in.
      auto getAddress = [&](Val column) {
        return stagedRow(maximum(column - item.tail, 0));
      };
      auto multiply = [&](ArrayRef<Var> sums, ArrayRef<Val> addresses) {
        for (auto [sum, address] : llvm::zip_equal(sums, addresses))
          accumulateDot(sum, left, loadStaged(address));
      };
      sampleSegment(item, nextColumn, getAddress, multiply);
    }
  }
};

} // namespace

extern const Family<ProductSpec> sddmmTiles = familyOf<TilesKernel>();

} // namespace mlir::sparse_gpu
