//===- BlockTiles.cpp - spmm and sddmm by blocks, on tensor cores ---------===//
//
// Both are bound by the L2 cache, which `mma` and `cp.async` can keep busy.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/Ring.h"
#include "WeightKernel.h"

namespace mlir::sparse_gpu {
namespace {
using weights::square;

/// A dense product of two factors that arrive step by step.
class TileKernel : public WeightKernel {
protected:
  TileKernel(Location loc, StringRef symbol, const Spec &spec,
             const weights::TileShape &tile)
      : WeightKernel(loc, symbol, spec, tile), tile(tile) {}

  static bool suits(const Spec &spec) {
    return suitsTensorCores(spec) && spec.blockRows > 0 &&
           spec.blockRows % square == 0 && spec.blockCols % square == 0;
  }
  /// The longest side of a tile that divides a block's.
  static int fitTile(int side) { return std::gcd(side, 128); }

  static WarpGrid layOutWarps(int threads, int height, int width) {
    int down = std::max(height / 32, 1);
    return {down, std::min(threads / warpSize / down, width / square)};
  }
  /// `moreBytes` follow the ring.
  static weights::TileShape chooseShape(const Spec &spec, int height, int width,
                                        int moreBytes) {
    bool isLarge = height * width >= 8192;
    int threads = isLarge ? 256 : 128;
    weights::TileShape it = {asOneGroup(spec, threads, width)};
    WarpGrid grid = layOutWarps(threads, height, width);
    it.height = height;
    it.depth = height + width <= 48                       ? 128
               : width <= 64 || (isLarge && width <= 128) ? 64
                                                          : 32;
    it.sharers = threads / warpSize / (grid.down * grid.across);
    int stageBytes = 2 * it.depth * (height + width);
    it.stages = std::clamp((isLarge ? 94 : 38) * 1024 / stageBytes, 3, 6);
    it.minBlocks = height * width > 8192 && height > 64 ? 1 : 2;
    it.sharedBytes =
        std::max(it.stages * stageBytes + moreBytes, countResultBytes(it));
    it.blockRows = getBlock(spec).row;
    it.blockCols = getBlock(spec).col;
    return it;
  }

  Sums makeSums() {
    return variables(tile.height * tile.slice() * tile.sharers / tile.threads,
                     zero());
  }

  /// Adds the product to `sums`. The sources get the depth within the whole.
  void multiply(Val steps, Factor left, Factor::Source ofLeft, Factor right,
                Factor::Source ofRight, ArrayRef<Var> sums,
                function_ref<void(Val step)> afterStep = nullptr) {
    auto fill = [&](Val step) {
      left.copy(*this, tile.threads, ring.at(step), [&](Val outer, Val deep) {
        return ofLeft(outer, step * tile.depth + deep);
      });
      right.copy(*this, tile.threads, ring.at(step) + left.bytes(),
                 [&](Val outer, Val deep) {
                   return ofRight(outer, step * tile.depth + deep);
                 });
    };
    int ahead = tile.stages - 1, depth = tile.depth / tile.sharers;
    loop(0, i32(ahead), 1, [&](Val step) {
      when(step < steps, [&] { fill(step); });
      commitCopies();
    });
    Fragment own = {tile.height / grid.down, tile.slice() / grid.across};
    Val warp = thread / warpSize;
    Val deep = warp / (grid.down * grid.across) * depth;
    Place<Val> inLeft = {warp % grid.down * own.rows, deep},
               inRight = {warp / grid.down % grid.across * own.cols, deep};
    loop(0, steps, 1, [&](Val step) {
      awaitStep(*this, ring);
      refill(*this, ring, step + ahead < steps, [&] { fill(step + ahead); });
      Pointer stage = ring.at(step);
      for (int k = 0; k < depth; k += square) {
        SmallVector<Vals> bands;
        for (int row = 0; row < own.rows; row += square)
          bands.push_back(left.load(*this, stage, inLeft, {row, k}, false));
        for (int column = 0; column < own.cols; column += square) {
          Vals both = right.load(*this, stage + left.bytes(), inRight,
                                 {column, k}, true);
          for (int row = 0; row < own.rows; row += square)
            for (int half : {0, 8})
              multiplyDense(spec.input, bands[row / square],
                            ArrayRef(both).slice(half / 4, 2),
                            sums.slice(own.indexOf(row, column + half), 4));
        }
      }
      if (afterStep)
        afterStep(step);
    });
    awaitCopies(0);
  }

  const weights::TileShape &tile;
  WarpGrid grid = layOutWarps(tile.threads, tile.height, tile.slice());
  Ring ring = {shared(builder.getI8Type(), SwizzledTile::alignment),
               tile.stages, 2 * tile.depth * (tile.height + tile.slice())};
};

/// An item's blocks, side by side, are the left factor. A table in shared
/// memory says where each 16 of its columns are, and their rows of B.
class ProductKernel : public FamilyKernel<weights::BlockTiles, TileKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    if (spec.sparseResult || !suits(spec))
      return shapes;
    int height = fitTile(getBlock(spec).row);
    for (int width : listWidths(spec, {16, 64, 128, 256}))
      for (bool byColumns : {false, true}) {
        Shape it = {chooseShape(spec, height, width, 8 * weights::longestItem)};
        it.firstByColumns = byColumns;
        if (it.sharedBytes <= mostSharedBytesOf(spec.chip))
          shapes.push_back(it);
      }
    return shapes;
  }

  void emit() {
    int perBlock = shape.blockCols / square,
        parts = shape.blockRows / shape.height;
    Val layer = blockIndex(gpu::Dimension::y);
    Val top = layer % parts * shape.height,
        left = layer / parts * shape.slice();
    WorkItem item = loadBalancedItem(in.balance);
    Val count = item.length * perBlock,
        steps = ceilDivide(count, shape.depth / square);
    Val pitch = getPitch(in.blocks).widen();
    auto offsetOf = [&](Val row, Val column) {
      return spec.transposed ? column.widen() * pitch + row.widen()
                             : row.widen() * pitch + column.widen();
    };

    Pointer table = ring.end().as(VectorType::get({2}, i32Type()));
    loop(thread, steps * (shape.depth / square), shape.threads, [&](Val strip) {
      Val exists = strip < count, entry = item.begin + strip / perBlock;
      Val within = strip % perBlock * square;
      Val column = loadIndex(exists, csr.columns, entry);
      Val position = loadPosition(in.blocks, exists, entry);
      Val start = findBlock(in.blocks, position) + offsetOf(top, within);
      store(table + strip,
            makeVector(
                {select(exists, (start / 8).to(i32Type()), 0),
                 select(exists, column * shape.blockCols + within, csr.cols)}));
    });
    awaitOperands();
    barrier();

    Sums sums = makeSums();
    auto ofBlocks = [&](Val row, Val deep) {
      Val strip = load(table + deep / square);
      return std::pair(csr.values.as(spec.input) + strip[0].widen() * 8 +
                           offsetOf(row, deep % square),
                       select(strip[1] < csr.cols, i32(8), 0));
    };
    auto ofDense = [&](Val column, Val deep) {
      Val strip = load(table + deep / square);
      return findPiece(csr.first, shape.firstByColumns, csr.cols,
                       strip[1] + deep % square, left + column);
    };
    multiply(steps, {shape.height, shape.depth, !spec.transposed}, ofBlocks,
             {shape.slice(), shape.depth, shape.firstByColumns != 0}, ofDense,
             sums);
    // The widest sums leave no registers to keep it in.
    if (shape.slice() > 128)
      item = loadBalancedItem(in.balance);
    Val holds = joinBlocks(in.balance.split, item, sums);
    when(holds, [&] {
      storeTile(getTarget(in.result, item.row * shape.blockRows + top, left),
                shape, grid, sums);
    });
  }
};

class SampleKernel : public FamilyKernel<weights::BlockSamples, TileKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    if (!spec.sparseResult || !suits(spec))
      return shapes;
    Shape it = {
        chooseShape(spec, fitTile(spec.blockRows), fitTile(spec.blockCols), 0)};
    it.minBlocks = 1;
    for (int orders = 0; orders < 4; ++orders) {
      it.firstByColumns = orders / 2;
      it.secondByColumns = orders % 2;
      shapes.push_back(it);
    }
    return shapes;
  }

  void emit() {
    int parts = shape.blockRows / shape.height;
    Val layer = blockIndex(gpu::Dimension::y);
    Place<Val> within = {layer % parts * shape.height,
                         layer / parts * shape.slice()};
    Val top = loadIndex(always(), csr.items, block) * shape.blockRows;
    Val left = loadIndex(always(), csr.columns, block) * shape.blockCols;
    Val position = loadPosition(in.blocks, always(), block);
    Place<Val> first = {top + within.row, left + within.col};
    awaitOperands();

    Sums sums = makeSums(), totals = makeSums();
    int chain = weights::longestItem * square / shape.depth;
    auto ofFirst = [&](Val row, Val deep) {
      return findPiece(csr.first, shape.firstByColumns, csr.rows,
                       first.row + row, deep);
    };
    auto ofSecond = [&](Val column, Val deep) {
      return findPiece(csr.second, shape.secondByColumns, csr.cols,
                       first.col + column, deep);
    };
    multiply(ceilDivide(csr.n, shape.depth),
             {shape.height, shape.depth, !shape.firstByColumns}, ofFirst,
             {shape.slice(), shape.depth, !shape.secondByColumns}, ofSecond,
             sums, [&](Val step) {
               when(equal(step % chain, chain - 1),
                    [&] { carry(sums, totals); });
             });
    carry(sums, totals);

    Pointer values =
        csr.values.as(spec.output) + findBlock(in.blocks, position);
    auto find = [&](Val row, Val column) {
      return values + (row - top).widen() * getPitch(in.blocks).widen() +
             (column - left);
    };
    storeTile({first,
               {i32(shape.height), i32(shape.slice())},
               i32(0),
               always(),
               find},
              shape, grid, totals);
  }
};

} // namespace

extern const Family<ProductSpec> blockTiles = familyOf<ProductKernel>();
extern const Family<ProductSpec> blockSamples = familyOf<SampleKernel>();

} // namespace mlir::sparse_gpu
