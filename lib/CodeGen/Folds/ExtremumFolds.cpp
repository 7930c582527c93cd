//===- ExtremumFolds.cpp - The gradients of a maximum or a minimum --------===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "sparse-gpu/CodeGen/Folds.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using Vals = Team::Vals;
using Entry = Team::Entry;

static constexpr std::array<int, 3> byNode = {0, -1, 1}, byEntry = {0, -1, -1};

/// Leaves between the passes each element of C, and a tie's share of its
/// gradient. An element that is NaN gives that to all its terms, as in PyTorch.
static void describeRows(const ExtremumPart &part, FoldSpec &spec) {
  spec.name = part.isMaximum ? "maximum_rows" : "minimum_rows";
  const FoldArray *values = spec.add(part.values, byEntry),
                  *b = spec.add(part.b, byNode),
                  *given = spec.add(part.cGrad, byNode),
                  *extrema = spec.add(part.between[0], byNode),
                  *shares = spec.add(part.between[1], byNode);
  spec.joined = {b, b};
  spec.emit = [=, isMaximum = part.isMaximum](Team &t) {
    size_t held = t.countHeld(*b);
    Val zero = t.e.real(t.number, 0), one = t.e.real(t.number, 1);
    // The extrema so far, and then how many terms equal each.
    std::vector<Var> state = t.e.variables(2 * static_cast<int>(held), zero);
    auto take = [&](size_t at, Val term, Val count) {
      Var best = state[at], ties = state[held + at];
      // A NaN stays, and equals no term.
      Val wins = notEqual(count, 0) & (equal(ties, 0) | notEqual(term, term) |
                                       (isMaximum ? term > best : term < best));
      ties.set(select(wins, count, ties + select(equal(term, best), count, 0)));
      best.set(select(wins, term, best));
    };
    t.forEachStep([&](ArrayRef<Entry> entries) {
      SmallVector<std::pair<Val, Vals>, 4> loaded;
      for (const Entry &entry : entries)
        loaded.push_back({t.load(entry.exists, *values, entry.position)[0],
                          t.load(entry.exists, *b, entry.column)});
      for (auto [entry, factors] : llvm::zip_equal(entries, loaded))
        for (auto [at, element] : llvm::enumerate(factors.second))
          take(at, factors.first * element, select(entry.exists, one, zero));
    });
    Val holds = t.join(state, [&](ArrayRef<Val> other) {
      for (size_t at = 0; at < held; ++at)
        take(at, other[at], other[held + at]);
    });
    Vals gradient = t.load(holds, *given, t.row);
    for (auto [at, it] : llvm::enumerate(gradient))
      it = select(
          notEqual(state[at], state[at]), state[at],
          it / (state[held + at] + select(equal(state[at], 0), one, zero)));
    t.store(holds, *extrema, t.row, read(ArrayRef(state).take_front(held)));
    t.store(holds, *shares, t.row, gradient);
  };
}

static void describeColumns(const ExtremumPart &part, FoldSpec &spec) {
  spec.name = "extremum_columns";
  const FoldArray *values = spec.add(part.values, byEntry),
                  *b = spec.add(part.b, byNode),
                  *extrema = spec.add(part.between[0], byNode),
                  *shares = spec.add(part.between[1], byNode),
                  *out = spec.add(part.bGrad, byNode),
                  *ofValues = spec.add(part.aGrad, byEntry);
  spec.joined = {out};
  spec.emit = [=](Team &t) {
    Val zero = t.e.real(t.number, 0);
    Vals own = t.load(t.hasRow, *b, t.row);
    std::vector<Var> sums = t.e.variables(static_cast<int>(own.size()), zero);
    t.forEachStep([&](ArrayRef<Entry> entries) {
      SmallVector<std::array<Vals, 3>, 4> loaded;
      for (const Entry &entry : entries)
        loaded.push_back({t.load(entry.exists, *values, entry.position),
                          t.load(entry.exists, *extrema, entry.column),
                          t.load(entry.exists, *shares, entry.column)});
      for (auto [entry, numbers] : llvm::zip_equal(entries, loaded)) {
        Val value = numbers[0][0], total = zero;
        for (auto [sum, element, best, share] :
             llvm::zip_equal(sums, own, numbers[1], numbers[2])) {
          Val ties = equal(value * element, best) |
                     (entry.exists & notEqual(best, best));
          sum.set(select(ties, fma(value, share, sum), sum));
          total = select(ties, fma(element, share, total), total);
        }
        if (!ofValues)
          continue;
        // Earlier columns have left their part.
        total = t.addUp(*b, total);
        t.store(entry.exists, *ofValues, entry.position,
                total + t.load(entry.exists, *ofValues, entry.position)[0]);
      }
    });
    Val holds = t.join(sums, [&](ArrayRef<Val> other) {
      for (auto [sum, more] : llvm::zip(sums, other))
        sum.set(sum + more);
    });
    t.store(holds, *out, t.row, read(sums));
  };
}

void sparse_gpu::describeFold(const ExtremumPart &part, bool overColumns,
                              FoldSpec &spec) {
  spec.readsPositions = true;
  (overColumns ? describeColumns : describeRows)(part, spec);
}
