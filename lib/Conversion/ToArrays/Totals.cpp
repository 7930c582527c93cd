//===- Totals.cpp - Reductions over ranges of entries ---------------------===//

#include "Totals.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr size_t groupBits = 5, levelCount = 3;

Folder::Folder(ArrayBuilder &b, const Combiner &combiner, Type element)
    : b(b), combiner(combiner), element(element), wide(element) {
  StringRef name = combiner.name.getStringRef();
  if (name == arith::AddFOp::getOperationName())
    wide = b.builder.getF64Type();
  else if (name == complex::AddOp::getOperationName())
    wide = ComplexType::get(b.builder.getF64Type());
}

Val Folder::cast(Val number, Type type) const {
  return b.wrap(convertScalarToDtype(b.builder, b.loc, number, type,
                                     /*isUnsignedCast=*/false));
}

Maybe Folder::combine(Maybe left, Maybe right) const {
  Operation *both = b.builder.create(b.loc, combiner.name.getIdentifier(),
                                     {left.value, right.value}, wide);
  Val with = select(left.present, b.wrap(both->getResult(0)), right.value);
  return {left.present | right.present,
          select(right.present, with, left.value)};
}

Maybe Folder::fold(Val low, Val high,
                   function_ref<Maybe(Val, Val &)> term) const {
  Maybe total = nothing();
  Vals last = b.repeat(
      {low, total.present, total.value},
      [&](ArrayRef<Val> state) { return state[0] < high; },
      [&](ArrayRef<Val> state) -> Vals {
        Val next = state[0] + 1;
        Maybe more = combine({state[1], state[2]}, term(state[0], next));
        return {next, more.present, more.value};
      });
  return {last[1], last[2]};
}

Val Folder::finish(Maybe total, Val old) const {
  if (combiner.subtracts)
    total.value = isa<ComplexType>(wide) ? b.fold<complex::NegOp>(total.value)
                                         : b.zero(wide) - total.value;
  Val start = combiner.identity ? b.wrap(combiner.identity) : old;
  return cast(combine(widen({b.always(), start}), total).value, element);
}

Totals::Totals(ArrayBuilder &b, const Folder &folder, Val count,
               ArrayRef<Val> lanes, Term given, IsWhole isWhole)
    : b(b), folder(folder), term(std::move(given)) {
  for (size_t level = 0; level < levelCount; ++level) {
    size_t bits = groupBits * (level + 1);
    Vals sizes = {count >> bits};
    llvm::append_range(sizes, lanes);
    levels.push_back(b.tabulate(sizes, [&](ArrayRef<Val> point) -> Vals {
      Val group = point[0], first = group << groupBits;
      Val isUsed = isWhole(group << bits, ((group + 1) << bits) - 1);
      Maybe total = folder.fold(
          first, first + (b.countIf(isUsed) << groupBits), [&](Val at, Val &) {
            return level == 0 ? term(at, point.drop_front())
                              : readGroup(level - 1, at, point.drop_front());
          });
      return {total.present, total.value};
    }));
  }
}

Maybe Totals::readGroup(size_t level, Val group, ArrayRef<Val> lane) const {
  Vals at = {group};
  llvm::append_range(at, lane);
  return {b.read(levels[level][0], at), b.read(levels[level][1], at)};
}

Maybe Totals::add(Val low, Val high, ArrayRef<Val> lane) const {
  return folder.fold(low, high, [&](Val at, Val &next) {
    Maybe none = folder.nothing();
    Var present = b.variable(none.present), value = b.variable(none.value);
    auto take = [&](Maybe part) {
      present.set(part.present);
      value.set(part.value);
    };
    Val isSingle;
    for (size_t level = 0; level < levelCount; ++level) {
      size_t bits = groupBits * (level + 1), size = size_t(1) << bits;
      Val fits = equal(at & (size - 1), 0) & (at + size <= high);
      b.when(fits, [&] { take(readGroup(level, at >> bits, lane)); });
      next = select(fits, at + size, next);
      isSingle = isSingle ? isSingle : negate(fits);
    }
    b.when(isSingle, [&] { take(term(at, lane)); });
    return Maybe{present, value};
  });
}
