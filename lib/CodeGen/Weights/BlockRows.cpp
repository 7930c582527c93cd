//===- BlockRows.cpp - spmm and spmv by small blocks ----------------------===//
//
// For a vector, a lane takes one row of a block. For a matrix it takes a piece
// of all rows, so that they share each load of B.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Builder/Assembly.h"
#include "WeightKernel.h"

namespace mlir::sparse_gpu {
namespace {

class RowsKernel : public FamilyKernel<weights::BlockRows, WeightKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    constexpr int longestSide = 8, threads = 256;
    auto [rows, cols] = getBlock(spec);
    SmallVector<Shape> shapes;
    if (spec.sparseResult || !isPlainSum(spec) || rows * cols < 2 ||
        std::max(rows, cols) > longestSide)
      return shapes;
    auto add = [&, rows = rows, cols = cols](int lanes, int across, int width) {
      bool isVector = across * width == 1;
      int inFlight = isVector ? 1 + (cols * getByteSize(spec.input) < 24)
                              : std::clamp(16 / (rows * cols), 1, 4);
      Shape it = {{lanes, 1, width, inFlight, threads, 1, across},
                  isVector ? rows : 1,
                  rows,
                  cols};
      // Few loads in flight want all warps, and leave the registers for them.
      if (spec.vectorResult && inFlight * cols <= 3)
        it.minBlocks = 8;
      it.waits = spec.chip >= sgpu::Chip::SM90;
      it.sharedBytes =
          threads / warpSize * lanes * it.held() * width *
          static_cast<int>(getByteSize(getComputeType(spec.input)));
      shapes.push_back(it);
    };
    int64_t n = spec.vectorResult ? 1 : spec.n;
    if (n < 0 || n == 1)
      for (int lanes : {8, 16, 32})
        add(lanes, 1, 1);
    auto piece = static_cast<int>(16 / getByteSize(spec.input));
    for (int width : {std::min(piece, 4), 1})
      if (n < 0 || (n > 1 && n % width == 0))
        for (int across : {2, 8, 32})
          if (n < 0 || across == (n / width > 8 ? 32 : n / width > 2 ? 8 : 2))
            add(warpSize, across, width);
    return shapes;
  }

  void emit() {
    int together = shape.together(),
        perBlock = shape.lanesAcross * shape.rowLanes;
    Val own = lane / perBlock;
    firstRow = lane % perBlock / shape.lanesAcross;
    column = blockColumn() + lane % shape.lanesAcross * shape.width;
    WorkItem item = loadBalancedItem(in.balance);
    Val length = select(own < together, item.length, 0);
    Sums sums = variables(shape.held() * shape.width, zero());
    auto columns = variables(shape.inFlight, i32(0)),
         positions = variables(shape.inFlight, i32(0));
    Val isNarrow =
        shape.slice() == 1 ? notEqual(in.isNarrow, 0) : negate(always());
    Val least = loadWord(isNarrow & (block < in.balance.itemBlocks), in.least,
                         itemIndex());
    auto fetch = [&](Val first) {
      for (int u = 0; u < shape.inFlight; ++u) {
        Val at = first + u * together;
        columns[u].set(loadColumn(at < length, isNarrow, item.begin + at));
        positions[u].set(loadPosition(in.blocks, at < length, item.begin + at));
      }
    };
    fetch(own);
    awaitOperands();
    loop(own, length, shape.inFlight * together, [&](Val first) {
      SmallVector<Operands> all;
      for (int u = 0; u < shape.inFlight; ++u)
        all.push_back(loadOperands(first + u * together < length, positions[u],
                                   least + columns[u]));
      fetch(first + shape.inFlight * together);
      for (const Operands &it : all)
        for (int c = 0; c < shape.blockCols; ++c)
          for (int i = 0; i < static_cast<int>(sums.size()); ++i)
            accumulate(sums[i], it.block[i / shape.width * shape.blockCols + c],
                       it.dense[c * shape.width + i % shape.width]);
    });

    for (auto apart = static_cast<int>(llvm::PowerOf2Ceil(together) / 2);
         apart > 0; apart /= 2)
      for (Var sum : sums) {
        Val other = shuffle(sum, lane + apart * perBlock, shape.lanes);
        add(sum, select(own + apart < together, other, 0));
      }
    Val holds = joinItems(in.balance, item, sums);
    for (int i = 0; i < shape.held(); ++i)
      storeAt(holds & equal(own, 0), item.row * shape.blockRows + firstRow + i,
              column,
              read(ArrayRef(sums).slice(size_t(i) * shape.width, shape.width)));
  }

private:
  Val loadColumn(Val exists, Val isNarrow, Val entry) {
    if (shape.slice() > 1)
      return loadIndex(exists, csr.columns, entry);
    // Both loads write one register, so that nothing waits for them yet.
    Pointer wide = csr.columns + entry.widen() * spec.indexBytes;
    return Assembly(*this, i32Type())
        .write(
            "{1}ld.global.nc.u16 {0}, [{2}]; {3}ld.global.nc.u32 {0}, [{4}];",
            Guard{exists & isNarrow}, in.narrow + entry.widen() * 2,
            Guard{exists & negate(isNarrow)}, wide)
        .tie(0, i32(0))
        .emit()[0];
  }

  /// The lane's rows of a block, and its pieces of their rows of B.
  struct Operands {
    Vals block, dense;
  };

  Operands loadOperands(Val exists, Val position, Val blockColumn) {
    int held = shape.held(), cols = shape.blockCols;
    Operands it = {Vals(size_t(held) * cols), {}};
    for (int c = 0; c < cols; ++c)
      it.dense.append(
          spec.vectorResult
              ? loadIf(exists,
                       csr.first.values.as(spec.input) + blockColumn * cols + c,
                       1)
              : loadIf(
                    exists & inside(column),
                    at(csr.first, spec.input, blockColumn * cols + c, column),
                    shape.width));
    Val pitch = getPitch(in.blocks).widen();
    Pointer start =
        csr.values.as(spec.input) + findBlock(in.blocks, position) +
        (spec.transposed ? firstRow.widen() : firstRow.widen() * pitch);
    int lines = spec.transposed ? cols : held,
        length = spec.transposed ? held : cols;
    auto piece = static_cast<int>(getPieceSize(spec.input, length));
    for (int line = 0; line < lines; ++line)
      for (int first = 0; first < length; first += piece)
        for (auto [i, value] : llvm::enumerate(loadIf(
                 exists, start + pitch * line + first, piece,
                 shape.slice() == 1 ? Access::Streaming : Access::ReadOnly)))
          it.block[spec.transposed ? (first + i) * cols + line
                                   : line * cols + first + i] = value;
    return it;
  }

  Val firstRow, column;
};

} // namespace

extern const Family<ProductSpec> blockRows = familyOf<RowsKernel>();

} // namespace mlir::sparse_gpu
