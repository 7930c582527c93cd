//===- SpMMRows.cpp - spmm by balanced segments of rows -------------------===//
//
// A group of lanes takes one item and one slice of B's columns. Its lanes fetch
// a chunk of the item's entries together, one chunk ahead, and hand them round
// while several rows of B are in flight.
//
//===----------------------------------------------------------------------===//

#include "PairedRows.h"
#include "SpMMKernel.h"

#include "sparse-gpu-rt/detail/kernels/SpMMRows.h"

namespace mlir::sparse_gpu {
namespace {

class RowsKernel : public FamilyKernel<sgpu::SpMMRows, SpMMKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const ProductSpec &spec) {
    RowWidth n(spec);
    auto sharedBytes = [&](const Shape &shape) {
      return countJoinedSums(shape) * n.sumBytes +
             countStaged(shape) * (n.sumBytes + 4);
    };
    // A piece of 16-bit elements takes twice the registers once it is summed.
    int threads = n.half ? 128 : 256, blocks = n.half ? 5 : n.bytes > 8 ? 3 : 4;
    bool few = n.mayHave(4, n.half ? 16 : 8),
         many = n.half ? n.has(16) : n.mayHave(16);
    // One of 8-bit elements takes four times as many.
    bool light = n.bytes > 1;
    bool single = n.piece > 1, mayBeWide = spec.n < 0 || spec.n > 8;
    bool paired =
        n.isRagged() && n.half && spec.n % 2 && spec.n < 128 && spec.isLinear();
    bool ragged = n.isRagged() && !paired, isLong = spec.n > 128;
    // clang-format off
    return n.choose<Shape>(sharedBytes, {
    //                           lanes vectors width    inFlight threads  minBlocks
    {n.mayHave(0, 4),          {{4,    1,      n.piece, 4,       256,     light ? 4 : 3}}},
    {light && few,             {{8,    1,      n.piece, 8,       256,     4 - n.half}}},
    {!light && n.mayHave(4),   {{8,    1,      n.piece, 4,       256,     3}}},
    {light && n.has(4, 8),     {{4,    2,      n.piece, 4,       threads, blocks}}},
    {light && n.mayHave(8),    {{8,    2,      n.piece, 4,       threads, blocks}}},
    {n.bytes > 2 && n.has(8, 16), {{16, 1,     n.piece, 8,       256,     4}}},
    {light && many,            {{16,   2,      n.piece, 4,       threads, blocks}}},
    {n.bytes > 2 && n.has(16), {{32,   1,      n.piece, 8,       256,     4}}},
    {single && spec.n <= 8,    {{4,    1,      1,       8,       256,     4}}},
    {single && mayBeWide,      {{16,   2,      1,       4,       256,     4}}},
    {paired,                   {n.pair(4, 256, 4)}},
    {paired,                   {n.pair(8, 128, 6)}},
    {n.isRagged() && !isLong,  {n.fit(8,  6,  4, 256, 4)}},
    {n.isRagged() && !isLong,  {n.fit(16, 6,  4, 256, spec.n <= 48 ? 5 : 4)}},
    {ragged && isLong,         {n.fit(32, 10, 4, 128, 6 - n.half)}}});
    // clang-format on
  }

  void emit() {
    int lanes = shape.lanes;
    WorkItem item = loadBalancedItem(in.balance);
    auto sums = variables(shape.vectors * shape.width, identity());

    auto nextColumns = variables(chunk / lanes, i32(0));
    auto nextValues = variables(chunk / lanes, constant(spec.input, 0));
    auto fetch = [&](Val done, bool columns, bool values) {
      for (int i = 0; i < chunk / lanes; ++i) {
        Val entry = done + lane + i * lanes;
        Val wanted = entry < item.length;
        if (columns)
          nextColumns[i].set(
              loadIndex(wanted, csr.columns, item.begin + entry));
        if (values)
          nextValues[i].set(loadValue(wanted, item.begin + entry));
      }
    };
    fetch(i32(0), /*columns=*/true, /*values=*/false);
    awaitOperands();
    fetch(i32(0), /*columns=*/false, /*values=*/true);

    std::optional<PairedRows> paired;
    if (shape.isPaired())
      paired.emplace(*this, shape, spec.input, csr.first, csr.cols, spec.n,
                     lane);

    // Staged values, and then columns, follow the area for joining.
    Pointer area = shared(number) + countJoinedSums(shape);
    // The whole warp stays in the loop, so that every shuffle has all its
    // lanes.
    Val longest = warpMaximum(item.length);
    loop(0, longest, chunk, [&](Val done) {
      if (staged)
        syncWarp();
      auto columns = handOut(nextColumns, (area + staged).as(i32Type()));
      auto values = handOut(nextValues, area);
      if (staged)
        syncWarp();
      Val hasEnd =
          paired ? notEqual(ballot(paired->hasEnd(nextColumns)), 0) : Val();
      fetch(done + chunk, /*columns=*/true, /*values=*/true);
      Val left = item.length - done;
      if (paired) {
        auto addAll = [&](bool careful) {
          int step = careful ? 4 : shape.inFlight;
          unrolled(longest - done, chunk, step, [&](int first) {
            paired->add(
                sums, columns(first, step), [&] { return values(first, step); },
                left - first, careful);
          });
        };
        return when(hasEnd, [&] { addAll(true); }, [&] { addAll(false); });
      }
      unrolled(longest - done, chunk, shape.inFlight, [&](int first) {
        SmallVector<SmallVector<Val>> rows;
        for (auto [j, column] : llvm::enumerate(columns(first, shape.inFlight)))
          rows.push_back(
              loadSlice(first + j < left, csr.first, column, blockColumn()));
        for (auto [j, value, row] :
             llvm::enumerate(values(first, shape.inFlight), rows))
          for (auto [sum, element] : llvm::zip_equal(sums, row))
            accumulate(sum, value, element, first + j < left);
      });
    });

    if (paired)
      paired->finish(sums);
    Val holds = joinItems(in.balance, item, sums);
    if (!paired)
      return storeSlice(holds, item.row, sums);
    paired->store(sums, at(csr.second, spec.output, item.row, i32(0)),
                  [&](Val exists, Val column, ArrayRef<Val> some) {
                    storeAt(holds & exists, item.row, column, some);
                  });
  }

private:
  static int getChunk(const Shape &shape) {
    return std::max(shape.lanes, shape.inFlight);
  }
  /// The entries that a block passes through shared memory. Shuffles compete
  /// with the loads of B for the L1 cache's data path. A 16-byte broadcast from
  /// shared memory takes half as much of it per number, which pays where a lane
  /// loads only one piece of each row.
  static int countStaged(const Shape &shape) {
    bool pays = shape.narrowBytes ||
                (shape.vectors == 1 && shape.width > 1 && shape.lanes >= 8);
    return pays ? shape.groups() * getChunk(shape) : 0;
  }

  /// Hands round one number for each entry of a chunk. The result gives every
  /// lane those of `count` entries from `first`. `area` has room for
  /// every group's chunk, if the shape stages them.
  std::function<SmallVector<Val>(int first, int count)>
  handOut(ArrayRef<Var> own, Pointer area) {
    Pointer slots = area + group * chunk;
    SmallVector<Val> numbers;
    for (auto [i, one] : llvm::enumerate(own)) {
      numbers.push_back(one.get().to(area.element));
      if (staged)
        store(slots + (lane + i * shape.lanes), numbers.back());
    }
    return [this, slots, numbers, lanes = shape.lanes](int first, int count) {
      SmallVector<Val> taken;
      for (int j = first; j < first + count; j += staged ? 4 : 1) {
        if (staged)
          taken.append(loadElements(slots + j, 4));
        else
          taken.push_back(shuffle(numbers[j / lanes], i32(j % lanes), lanes));
      }
      return taken;
    };
  }

  int chunk = getChunk(shape), staged = countStaged(shape);
};

} // namespace

extern const Family<ProductSpec> spmmRows = familyOf<RowsKernel>();

} // namespace mlir::sparse_gpu
