//===- Entries.cpp - Lists of points, with their values -------------------===//

#include "Entries.h"

#include "sparse-gpu/IR/SparseGPU.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

Val sparse_gpu::precedes(ArrayBuilder &b, ArrayRef<Val> left,
                         ArrayRef<Val> right) {
  Val before = b.never();
  for (auto [x, y] : llvm::reverse(llvm::zip_equal(left, right)))
    before = select(equal(x, y), before, x < y);
  return before;
}

Entries sparse_gpu::listBox(ArrayBuilder &b, ArrayRef<Val> sizes,
                            ArrayRef<AffineExpr> wanted) {
  Keys order(wanted);
  if (order.size() != sizes.size() ||
      !llvm::all_of(order, llvm::IsaPred<AffineDimExpr>))
    order = Keys(b.builder.getMultiDimIdentityMap(sizes.size()).getResults());
  Val count = b.index(1);
  for (Val size : sizes)
    count = count * size;
  return {count, order, [order, sizes = Vals(sizes)](Val at) {
            Entry entry = {Vals(sizes.size()), {}};
            for (AffineExpr key : llvm::reverse(order)) {
              unsigned dim = cast<AffineDimExpr>(key).getPosition();
              entry.point[dim] = key == order.front() ? at : at % sizes[dim];
              at = at / sizes[dim];
            }
            return entry;
          }};
}

Entries sparse_gpu::store(ArrayBuilder &b, const Entries &entries) {
  // Which of the coordinates, and then the value, there are.
  SmallVector<bool> has;
  SmallVector<Value> arrays = b.tabulate(entries.count, [&](ArrayRef<Val> at) {
    auto [numbers, value] = entries.at(at[0]);
    numbers.push_back(value);
    has = llvm::map_to_vector(numbers, [](Val it) { return bool(it); });
    llvm::erase_if(numbers, [](Val it) { return !it; });
    return numbers;
  });
  return {entries.count, entries.order, [&b, has, arrays](Val at) {
            Vals numbers;
            const Value *array = arrays.begin();
            for (bool exists : has)
              numbers.push_back(exists ? b.read(*array++, at) : Val());
            Val value = numbers.pop_back_val();
            return Entry{numbers, value};
          }};
}

Entries sparse_gpu::filter(ArrayBuilder &b, const Entries &entries,
                           function_ref<Val(Val)> chosen) {
  Value ranks = b.rank(entries.count, chosen);
  return store(b, {b.read(ranks, entries.count), entries.order, [&](Val at) {
                     return entries.at(b.findRanked(ranks, entries.count, at));
                   }});
}

Entries sparse_gpu::sort(ArrayBuilder &b, const Entries &entries,
                         ArrayRef<AffineExpr> wanted, ArrayRef<Val> sizes) {
  // A stable sort by the first few keys may leave the others in order.
  auto orderAfter = [&](ArrayRef<AffineExpr> keys) {
    Keys order(keys);
    llvm::copy_if(entries.order, std::back_inserter(order),
                  [&](AffineExpr it) { return !llvm::is_contained(keys, it); });
    return order;
  };
  size_t passes = 0;
  while (ArrayRef(orderAfter(wanted.take_front(passes)))
             .take_front(wanted.size()) != wanted)
    ++passes;
  if (passes == 0)
    return entries;

  Value sources = b.tabulateArray(entries.count, [](Val at) { return at; });
  auto sorted = [&](Val at) { return entries.at(b.read(sources, at)); };
  for (AffineExpr key : llvm::reverse(wanted.take_front(passes))) {
    Value keys = b.tabulateArray(
        entries.count, [&](Val at) { return b.apply(key, sorted(at).point); });
    // A key is a coordinate, or its quotient or remainder.
    const Val *limit = llvm::find_if(sizes, [&](const Val &size) {
      return key.isFunctionOfDim(&size - sizes.begin());
    });
    sources = b.create<SortByKeyOp>(sources.getType(), sources, keys, *limit)
                  .getResult();
  }
  return store(b,
               {entries.count, orderAfter(wanted.take_front(passes)), sorted});
}

Val sparse_gpu::startsRun(ArrayBuilder &b, const Entries &entries,
                          ArrayRef<AffineExpr> keys, Val at) {
  Vals before = b.apply(keys, entries.at(maximum(at, 1) - 1).point);
  return precedes(b, before, b.apply(keys, entries.at(at).point)) |
         equal(at, 0);
}

Entries sparse_gpu::merge(ArrayBuilder &b, const Entries &left,
                          const Entries &right) {
  auto isRightFirst = [&](Val inLeft, Val inRight) {
    Vals keys = b.apply(left.order, right.at(inRight).point);
    return precedes(b, keys, b.apply(left.order, left.at(inLeft).point));
  };
  auto at = [&](Val place) {
    // So many of the entries before this one are the left list's.
    Val low = maximum(place - right.count, 0);
    Val inLeft = b.search(low, minimum(place, left.count), [&](Val taken) {
      return isRightFirst(taken, place - taken - 1);
    });
    Val inRight = place - inLeft;
    Val takesRight = (inLeft >= left.count) |
                     ((inRight < right.count) & isRightFirst(inLeft, inRight));
    Entry entry = left.at(inLeft), other = right.at(inRight);
    for (auto [own, theirs] : llvm::zip_equal(entry.point, other.point))
      own = own ? select(takesRight, theirs, own) : Val();
    if (entry.value)
      entry.value = select(takesRight, other.value, entry.value);
    return entry;
  };
  return store(b, {left.count + right.count, left.order, at});
}
