//===- SDDMMWindows.cpp - sddmm by windows of rows ------------------------===//
//
// A group keeps a window's rows of the left operand in registers, and loads
// each row of the right one once for all of them. Lane 4j + r ends up with the
// product of row r and column j.
//
//===----------------------------------------------------------------------===//

#include "SDDMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SDDMMWindows.h"

namespace mlir::sparse_gpu {
namespace {

using sgpu::windowRows;

class WindowsKernel : public FamilyKernel<sgpu::SDDMMWindows, SDDMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [](const Shape &) { return 0; };
    if (n.bytes != 4)
      return {};
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                lanes vectors width    inFlight threads minBlocks
    {n.has(16, 32), {{16,   2,      n.piece, 4,       128,    4}}},
    {n.has(32, 64), {{16,   4,      n.piece, 4,       128,    3}}}});
    // clang-format on
  }

  void emit() {
    int lanes = shape.lanes, columns = lanes / windowRows;
    Val index = itemIndex();
    Val row = lane % windowRows, slot = lane / windowRows;
    WorkItem item = loadItem(index);
    Var position = variable(loadWord(always(), in.windows.starts,
                                     index.widen() * windowRows + row));
    auto loadEntry = [&](Val done) {
      return loadWord(done + slot < item.length, in.windows.entries,
                      item.begin + done + slot);
    };
    Var next = variable(loadEntry(i32(0)));
    awaitOperands();

    // A lane holds row q ^ r as its qth, which spares the reduction its
    // selects.
    SmallVector<SmallVector<Val>> left;
    for (int q = 0; q < windowRows; ++q)
      left.push_back(loadLeft(
          minimum(item.row * windowRows + (row ^ q), csr.rows - 1), i32(0)));

    Val sameRow = groupMask(lanes) & (0x11111111 << row);
    loop(0, warpMaximum(item.length), columns, [&](Val done) {
      Val entry = next;
      next.set(loadEntry(done + columns));
      SmallVector<SmallVector<Val>> right;
      for (int j = 0; j < columns; ++j) {
        Val other = shuffle(entry, i32(windowRows) * j, lanes);
        right.push_back(
            loadSlice(always(), csr.second, getWindowColumn(other), i32(0)));
      }
      Var sum = multiplyWindow(left, right);
      Val exists = notEqual((entry >> (sgpu::windowColumnBits + row)) & 1, 0);
      auto [before, all] = countInLanes(exists, sameRow);
      storeEntry(exists, position + before, item.row * windowRows + row,
                 getWindowColumn(entry), sum);
      position.set(position + all);
    });
  }
};

} // namespace

extern const Family<ProductSpec> sddmmWindows = familyOf<WindowsKernel>();

} // namespace mlir::sparse_gpu
