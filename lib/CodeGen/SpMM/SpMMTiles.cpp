//===- SpMMTiles.cpp - spmm with panels of B in shared memory -------------===//
//
// For matrices that are nearly dense, in types that tensor cores would round.
// Each group of a block keeps one row, while B passes through shared memory a
// panel of rows at a time.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/Ring.h"
#include "SpMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMMTiles.h"

namespace mlir::sparse_gpu {
namespace {

class TilesKernel : public FamilyKernel<sgpu::SpMMTiles, SpMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return (2 * shape.panelRows + 1) * shape.slice() * n.sumBytes;
    };
    if (n.half || !spec.isLinear())
      return {};
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                lanes vectors width    inFlight threads minBlocks panelRows
    {n.has(0, 16),  {{8,    1,      n.piece, 4,       512,    2},       256}},
    {n.mayHave(16), {{8,    4,      n.piece, 2,       512,    1},       128}}});
    // clang-format on
  }

  void emit() {
    int lanes = shape.lanes, groups = shape.groups(), height = shape.panelRows;
    WorkItem item = loadItem(block);
    auto sums = variables(shape.vectors * shape.width, zero());

    // Two panels take turns. After them comes a row of zeros for idle lanes.
    Ring ring = {shared(number), 2, height * shape.slice()};
    int zeroRow = 2 * height;
    storeIf(thread < shape.slice(),
            shared(number) + (thread + zeroRow * shape.slice()), zero(),
            Access::Plain);
    auto copyPanel = [&](Val panel) {
      copyRows(ring.at(panel), csr.first, height, panel * height,
               blockColumn());
    };
    Val panels = ceilDivide(csr.cols, height);
    auto loadStart = [&](Val wanted, Val panel) {
      return loadWord(wanted, in.starts,
                      (item.row.widen() * (panels + 1) + panel) * groups +
                          group);
    };

    Val lastPanel = item.begin + item.length - 1;
    Var position = variable(loadStart(always(), item.begin));
    Var nextStop = variable(loadStart(always(), item.begin + 1));
    Val end = loadStart(always(), lastPanel + 1);
    Var nextColumn = variable(i32(0)), nextValue = variable(zero());
    auto fetch = [&] {
      Val entry = position + lane;
      nextColumn.set(loadIndex(entry < end, csr.columns, entry));
      nextValue.set(loadValue(entry < end, entry));
    };
    awaitOperands();
    copyPanel(item.begin);
    commitCopies();
    fetch();

    constexpr int stretch = 128;
    auto totals = variables(sums.size(), zero());
    Var stretchStart = variable(position.get());

    loop(item.begin, lastPanel + 1, 1, [&](Val panel) {
      awaitStep(*this, ring);
      refill(*this, ring, panel < lastPanel, [&] { copyPanel(panel + 1); });
      Val stop = nextStop;
      nextStop.set(loadStart(panel < lastPanel, panel + 2));

      Val longest = warpMaximum(stop - position);
      loop(0, longest, lanes, [&](Val done) {
        Val wanted = position + lane < stop;
        Val address = stagedRow(select(wanted, nextColumn % zeroRow, zeroRow));
        Val value = select(wanted, nextValue, zero());
        position.set(minimum(position + lanes, stop));
        fetch();
        unrolled(longest - done, lanes, shape.inFlight, [&](int first) {
          for (int j = first; j < first + shape.inFlight; ++j) {
            Val source = shuffle(address, i32(j), lanes);
            Val factor = shuffle(value, i32(j), lanes);
            for (auto [sum, element] :
                 llvm::zip_equal(sums, loadStaged(source)))
              accumulate(sum, factor, element);
          }
        });
      });
      when(stop - stretchStart >= stretch, [&] {
        carry(sums, totals);
        stretchStart.set(stop);
      });
    });
    carry(totals, sums);

    Val holds = joinBlocks(in.split, item, sums);
    Val row = loadWord(always(), in.entries, item.row * groups + group);
    storeSlice(holds & (row >= 0), row, sums);
  }
};

} // namespace

extern const Family<ProductSpec> spmmTiles = familyOf<TilesKernel>();

} // namespace mlir::sparse_gpu
