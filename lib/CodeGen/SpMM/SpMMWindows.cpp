//===- SpMMWindows.cpp - spmm by windows of rows that share B -------------===//
//
// A row of B is loaded once for the whole window. The values are read from the
// matrix itself, by counting the mask bits of the lanes before.
//
//===----------------------------------------------------------------------===//

#include "SpMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMMWindows.h"

namespace mlir::sparse_gpu {
namespace {

using sgpu::windowRows;

class WindowsKernel : public FamilyKernel<sgpu::SpMMWindows, SpMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return windowRows * n.sumBytes *
             (countJoinedSums(shape) + shape.threads + shape.groups());
    };
    if (n.half || !spec.isLinear())
      return {};
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                   lanes vectors width    inFlight threads minBlocks
    {n.mayHave(0, 16), {{8,    1,      n.piece, 4,       128,    5}}},
    {n.mayHave(16),    {{16,   2,      n.piece, 4,       128,    4}}}});
    // clang-format on
  }

  void emit() {
    int lanes = shape.lanes, perRow = shape.vectors * shape.width;
    WorkItem item = loadBalancedItem(in.balance);
    auto sums = variables(windowRows * perRow, zero());
    auto sumsOf = [&](size_t row) {
      return ArrayRef(sums).slice(row * perRow, perRow);
    };

    std::vector<Var> positions;
    for (Val start : loadWords(block < in.balance.itemBlocks, in.windows.starts,
                               itemIndex(), windowRows))
      positions.push_back(variable(start));

    // Entries are fetched two chunks ahead, and their values one.
    auto loadEntry = [&](Val done) {
      return loadWord(done + lane < item.length, in.windows.entries,
                      item.begin + done + lane);
    };
    auto nextValues = variables(windowRows, zero());
    auto fetchValues = [&](Val entry) {
      for (int row = 0; row < windowRows; ++row) {
        Val has = hasWindowRow(entry, i32(row));
        auto [before, all] = countInLanes(has, groupMask(lanes));
        nextValues[row].set(loadValue(has, positions[row] + before));
        positions[row].set(positions[row] + all);
      }
    };
    Var next = variable(loadEntry(i32(0)));
    Var afterNext = variable(loadEntry(i32(lanes)));
    awaitOperands();
    fetchValues(next);

    // A chunk's values pass through shared memory, after the area for joining.
    // Each group has a slot of padding, against bank conflicts.
    Pointer staged =
        shared(number) +
        (countJoinedSums(shape) + group * (lanes + 1)) * windowRows;
    Val longest = warpMaximum(item.length);
    loop(0, longest, lanes, [&](Val done) {
      Val entry = next;
      syncWarp();
      PartialSums{*this, staged + lane * windowRows, i32(0), 1}.store(
          nextValues);
      syncWarp();
      next.set(afterNext);
      afterNext.set(loadEntry(done + 2 * lanes));
      fetchValues(next);

      unrolled(longest - done, lanes, shape.inFlight, [&](int first) {
        // Past the end an entry is 0: row 0 of B is loaded, and not used.
        SmallVector<Val> entries;
        SmallVector<SmallVector<Val>> rows;
        for (int j = first; j < first + shape.inFlight; ++j) {
          entries.push_back(shuffle(entry, i32(j), lanes));
          rows.push_back(loadSlice(always(), csr.first,
                                   getWindowColumn(entries.back()),
                                   blockColumn()));
        }
        for (int j = 0; j < shape.inFlight; ++j) {
          SmallVector<Val> values =
              loadElements(staged + (first + j) * windowRows, windowRows);
          // Not a product with zero, which an Inf in B would turn into NaN.
          for (int row = 0; row < windowRows; ++row)
            multiplyAddIf(hasWindowRow(entries[j], i32(row)), values[row],
                          rows[j], sumsOf(row));
        }
      });
    });

    Val holds = joinItems(in.balance, item, sums);
    for (int i = 0; i < windowRows; ++i) {
      Val row = item.row * windowRows + i;
      storeSlice(holds & (row < csr.rows), row, sumsOf(i));
    }
  }
};

} // namespace

extern const Family<ProductSpec> spmmWindows = familyOf<WindowsKernel>();

} // namespace mlir::sparse_gpu
