//===- SpMVStream.cpp - spmv by runs of entries ---------------------------===//
//
// For large matrices, which are bound by bytes. A block reads one run of
// entries whatever the rows are, and only then sums the products by row.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Csr/SparseKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMVStream.h"

namespace mlir::sparse_gpu {
namespace {

class StreamKernel : public FamilyKernel<sgpu::SpMVStream, SparseKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return shape.threads * shape.inFlight * n.sumBytes +
             shape.dots * shape.threads / warpSize * 8;
    };
    // Idle lanes add zeros.
    bool adds = spec.isLinear() || !spec.isFused();
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //       lanes vectors width inFlight threads minBlocks narrow dots
    {adds, {{1,    1,      1,    8,       256,    1},       true,  spec.hasDot}},
    {adds, {{1,    1,      1,    8,       256,    1},       false, spec.hasDot}}});
    // clang-format on
  }

  void emit() {
    Pointer x = csr.first.values.as(spec.input);
    if (shape.narrow)
      x = x + loadWord(always(), in.starts, block);
    auto wanted = [&](int e) { return thread + e * threads < item.length; };
    SmallVector<Val> columns, values;
    for (int e = 0; e < shape.inFlight; ++e)
      columns.push_back(loadColumn(wanted(e), e));
    awaitOperands();
    for (int e = 0; e < shape.inFlight; ++e)
      values.push_back(loadOneIf(wanted(e), entryOf(csr.values, spec.input, e),
                                 Access::Streaming));
    auto bounds = variables(2, i32(0));
    fetchBounds(thread >> laneBits(), bounds);
    auto own = variables(shape.inFlight, zero());
    for (int e = 0; e < shape.inFlight; ++e)
      accumulate(own[e], values[e], loadOneIf(wanted(e), x + columns[e]));

    when(
        equal(rows, 0), [&] { sumLongRow(own); },
        [&] {
          for (int e = 0; e < shape.inFlight; ++e)
            store(products + (thread + e * threads), own[e]);
          barrier();
          sumRows(bounds);
        });
    if (spec.hasDot)
      when(in.numParts > 0, [&] { storeDot(); });
  }

private:
  /// The element of an `spmv_dot`'s other vector.
  Val loadOther(Val condition, Val row) {
    return spec.hasDot ? loadOneIf(condition & (in.numParts > 0),
                                   in.other.as(spec.output) + row)
                       : Val();
  }
  void finishRow(Val condition, Val row, Val sum, Val other) {
    Val result = storeRow(condition, row, sum);
    if (spec.hasDot)
      dot.set(select(condition, fma(result.to(f64), other.to(f64), dot), dot));
  }

  /// The blocks of a long row share the first one's part.
  void storeDot() {
    Pointer parts = in.parts.as(f64),
            ofWarps = (products + threads * shape.inFlight).as(f64);
    for (int distance = 1; distance < warpSize; distance *= 2)
      dot.set(dot + shuffleXor(dot, distance));
    storeIf(equal(thread % warpSize, 0), ofWarps + thread / warpSize, dot.get(),
            Access::Plain);
    barrier();
    Val none = constant(f64, 0);
    when(equal(thread, 0), [&] {
      Val total = none, part = select(equal(rows, 0), item.part, 0);
      for (int warp = 0; warp < threads / warpSize; ++warp)
        total = total + load(ofWarps + warp);
      storeIf(holds, parts + (block - part), total, Access::Plain);
      storeIf(part > 0, parts + block, none, Access::Plain);
    });
    when(in.blocks < in.numParts, [&] {
      loop(block + (thread + 1) * in.blocks, in.numParts, in.blocks * threads,
           [&](Val at) { storeIf(always(), parts + at, none, Access::Plain); });
    });
  }

  Val laneBits() { return select(equal(rows, 0), 0, item.part); }

  Pointer entryOf(Pointer array, Type type, int e) {
    return array.as(type) + (item.begin + thread) + e * threads;
  }

  Val loadColumn(Val wanted, int e) {
    if (shape.narrow)
      return loadOneIf(wanted, entryOf(in.entries, builder.getI16Type(), e),
                       Access::Streaming)
          .widen();
    Type index = builder.getIntegerType(8 * spec.indexBytes);
    return loadOneIf(wanted, entryOf(csr.columns, index, e).as(i32Type()),
                     Access::Streaming);
  }

  void fetchBounds(Val row, ArrayRef<Var> bounds) {
    for (int i = 0; i < 2; ++i)
      bounds[i].set(loadIndex(row < rows, csr.offsets, item.row + row + i));
  }

  /// Adds every `step`th product from `first`, below `end`.
  void addProducts(Var sum, Val first, Val end, Val step) {
    constexpr int unroll = 4;
    loop(first, end, step * unroll, [&](Val at) {
      for (int u = 0; u < unroll; ++u)
        add(sum, loadOneIf(u == 0 ? always() : at + step * u < end,
                           products + (at + step * u), Access::Plain));
    });
  }

  void sumRows(ArrayRef<Var> bounds) {
    Val lanes = 1 << item.part, rowLane = thread & (lanes - 1);
    Val warpLane = thread % warpSize, step = threads >> item.part;
    loop((thread - warpLane) >> item.part, rows, step, [&](Val first) {
      Val row = first + (warpLane >> item.part);
      Val begin = bounds[0] - item.begin, end = bounds[1] - item.begin;
      fetchBounds(row + step, bounds);
      Val leads = equal(rowLane, 0) & (row < rows);
      Val other = loadOther(leads, item.row + row);

      Val outlier = (end - begin > lanes * 32) & (lanes < 8);
      Var sum = variable(zero());
      addProducts(sum, select(outlier, end, begin + rowLane), end, lanes);
      addAcross(sum, 1, lanes);
      // The whole warp sums a row that is far longer than its neighbours.
      Var pending = variable(ballot(outlier & equal(rowLane, 0)));
      loop(0, countBits(pending), 1, [&](Val) {
        Val rest = pending & (pending - 1);
        Val owner = countBits((pending ^ rest) - 1);
        pending.set(rest);
        Val from = shuffle(begin, owner, warpSize);
        Val to = shuffle(end, owner, warpSize);
        Var part = variable(zero());
        addProducts(part, from + warpLane, to, i32(warpSize));
        addAcross(part, 1, warpSize);
        sum.set(select(equal(warpLane, owner), part, sum));
      });
      finishRow(leads, item.row + row, sum, other);
    });
  }

  void reduceBlock(Var sum) {
    addAcross(sum, 1, warpSize);
    storeIf(equal(thread % warpSize, 0), products + thread / warpSize,
            sum.get(), Access::Plain);
    barrier();
    sum.set(zero());
    for (int warp = 0; warp < threads / warpSize; ++warp)
      add(sum, load(products + warp));
  }

  void sumLongRow(ArrayRef<Var> own) {
    Var sum = variable(zero());
    for (Var product : own)
      add(sum, product);
    reduceBlock(sum);
    when(item.parts > 1, [&] {
      Pointer partials = in.split.partials.as(number);
      Val slot = block - item.part;
      Pointer counter = in.split.arrivals.as(i32Type()) + slot;
      storeIf(equal(thread, 0), partials + block, sum.get(), Access::Coherent);
      holds.set(SplitSum{*this, counter, item.parts}.arriveLast());
      when(holds, [&] {
        sum.set(zero());
        loop(thread, item.parts, threads, [&](Val part) {
          PartialSums{*this, partials, slot + part, 1}.addTo(sum);
        });
        reduceBlock(sum);
      });
    });
    Val leads = holds & equal(thread, 0);
    finishRow(leads, item.row, sum, loadOther(leads, item.row));
  }

  int threads = shape.threads;
  WorkItem item = loadItem(block);
  Val rows = item.extra;
  Pointer products = shared(number);
  Type f64 = builder.getF64Type();
  /// Whether the block has its rows' whole sums, and its thread's share of a
  /// dot product.
  Var holds = variable(always()), dot = variable(constant(f64, 0));
};

} // namespace

extern const Family<ProductSpec> spmvStream = familyOf<StreamKernel>();

} // namespace mlir::sparse_gpu
