//===- Generic.cpp - Maps and reductions of sparse tensors ----------------===//
//
// The entries of some operands, the drivers, give the points at which the op
// may have a value. The other sparse operands are searched there.
//
//===----------------------------------------------------------------------===//

#include "Levels.h"
#include "ToArrays.h"
#include "Totals.h"

#include "Analysis/SparseTensors.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

namespace {
class GenericBuilder {
public:
  GenericBuilder(linalg::GenericOp op, Formula &formula)
      : b(op), op(op), formula(formula), cover(formula.cover),
        maps(op.getIndexingMapsArray()), out(op.getNumDpsInputs()),
        output(op.getOutputs()[0]), type(cast<ShapedType>(output.getType())),
        stored(maps.size()) {}

  /// Why the work would not be in step with that of upstream's loops; or empty.
  std::string findObstacle() {
    for (unsigned operand : llvm::seq(out + 1))
      if ((isSparse(operand) || operand == out) &&
          !maps[operand].isProjectedPermutation())
        return llvm::formatv(
            "operand {0} is indexed by {1}, but a sparse operand or an output "
            "must be indexed by distinct loops",
            operand, AffineMapAttr::get(maps[operand]));
    kept = formula.getLoops(out);
    for (auto [loop, kind] : llvm::enumerate(op.getIteratorTypesArray()))
      if (kept[loop] != (kind == utils::IteratorType::parallel))
        return llvm::formatv(
            "loop {0} must be parallel if the output has it, and else a "
            "reduction",
            loop);
    auto unless = [](bool fits, const char *reason) {
      return fits ? "" : reason;
    };
    if (isSparse(out) && !formula.startsBlank)
      return unless(!formula.combiner && formula.keepsOutputPattern(),
                    "its sparse output must start empty, unless the op only "
                    "changes the values that are there");
    // Upstream takes a body that gives plain zeros for an empty tensor.
    if (!formula.combiner && (!isSparse(out) || cover.everywhere))
      return unless(!isSparse(out) ||
                        !isZero(op.getBody()->getTerminator()->getOperand(0)),
                    "it gives only zeros, for which a tensor.empty would do");
    if (cover.everywhere || cover.drivers.empty())
      return "its term counts where the sparse operands have no entry; compute "
             "it in a sparse_tensor.unary or binary";
    bound = formula.getLoops(cover.drivers[0]);
    if (!llvm::all_of(cover.drivers, [&](unsigned it) {
          return formula.getLoops(it) == bound;
        }))
      return "it unites sparse operands that have different loops; give each "
             "an op of its own";
    if (isSparse(out) && kept.test(bound))
      return "its sparse output has a loop that no one sparse operand has "
             "beside the others; a dense output may";
    return unless(findFibre(),
                  "its sparse operands have loops that no one of them has all "
                  "of; there may be one more, which is reduced and is an "
                  "operand's last level");
  }

  Value build() {
    sizes.resize(op.getNumLoops());
    for (unsigned loop : llvm::seq(op.getNumLoops())) {
      Value operand;
      unsigned dim = 0;
      (void)cast<linalg::LinalgOp>(*op).mapIterationSpaceDimToOperandDim(
          loop, operand, dim);
      sizes[loop] = b.getSize(operand, dim);
    }
    for (auto [operand, tensor] : llvm::enumerate(op->getOperands()))
      if (isSparse(operand) && !(operand == out && formula.startsBlank))
        stored[operand] =
            std::make_unique<StoredTensor>(b, tensor, maps[operand]);
    if (formula.combiner)
      return reduce();
    if (!isSparse(out))
      return makeDense([&](Vals &point, Val old) {
        Maybe result = evaluate({point, {}}, old);
        return select(result.present, result.value, old);
      });
    bool keepsPattern = cover.exact && !cover.everywhere &&
                        cover.drivers.size() == 1 &&
                        hasOutputLevels(cover.drivers[0]);
    if (stored[out] || keepsPattern)
      return mapValues(stored[out] ? out : cover.drivers[0]);
    Entries points = listPoints(getLevelOrder(type, maps[out]));
    return makeSparse(points,
                      [&](const Entry &entry, Val) { return evaluate(entry); });
  }

private:
  bool isSparse(unsigned operand) {
    return isEncoded(op->getOperand(operand).getType());
  }

  bool hasOutputLevels(unsigned operand) {
    auto getLevels = [](Value tensor) {
      return sparse_tensor::getSparseTensorEncoding(tensor.getType())
          .withoutBitWidths();
    };
    return maps[operand] == maps[out] &&
           getLevels(op->getOperand(operand)) == getLevels(output);
  }

  /// A sparse operand may have one loop that the drivers lack, if that is
  /// reduced, and the last level of an operand without which there is no term.
  bool findFibre() {
    llvm::SmallBitVector searched(bound.size());
    for (unsigned operand : llvm::seq(out))
      if (isSparse(operand))
        searched |= formula.getLoops(operand) & ~bound;
    if (searched.none())
      return true;
    if (searched.count() > 1 || searched.anyCommon(kept))
      return false;
    fibreLoop = searched.find_first();
    for (unsigned operand : cover.required)
      if (getLevelOrder(op->getOperand(operand).getType(), maps[operand])
              .back() == b.builder.getAffineDimExpr(fibreLoop))
        fibreOwner = operand;
    return fibreOwner >= 0;
  }

  /// The formula at an entry, whose value, if it has one, is the `source`'s.
  Maybe evaluate(const Entry &entry, Val old = {}, Val onFibre = {}) {
    SmallVector<Maybe> operands;
    for (auto [operand, tensor] : llvm::enumerate(op->getOperands())) {
      Maybe &found = operands.emplace_back(Maybe{b.always(), b.wrap(tensor)});
      if (entry.value && operand == source)
        found.value = entry.value;
      else if (onFibre && static_cast<int>(operand) == fibreOwner)
        found.value = onFibre;
      else if (stored[operand] &&
               !op.getBody()->getArgument(operand).use_empty())
        std::tie(found.present, found.value) =
            stored[operand]->lookUp(entry.point);
      else if (operand == out && old)
        found.value = old;
      else if (operand == out || isSparse(operand))
        found = {b.never(), b.zero(getElementTypeOrSelf(tensor))};
      else if (isa<TensorType>(tensor.getType()))
        found.value =
            b.read(tensor, b.apply(maps[operand].getResults(), entry.point));
    }
    return formula.evaluate(b, entry.point, operands);
  }

  /// The points that the formula may have a value at, in an order that starts
  /// with `wanted`.
  Entries listPoints(ArrayRef<AffineExpr> wanted) {
    if (cover.everywhere)
      return listBox(b, sizes, wanted);
    source = cover.drivers[0];
    Entries all;
    for (unsigned driver : cover.drivers) {
      Entries own = stored[driver]->list();
      if (cover.drivers.size() > 1)
        own.at = [full = own.at](Val at) { return Entry{full(at).point, {}}; };
      own =
          sort(b, store(b, own), all.at ? ArrayRef(all.order) : wanted, sizes);
      all = all.at ? merge(b, all, own) : own;
    }
    if (cover.drivers.size() == 1)
      return all;
    return filter(b, all,
                  [&](Val at) { return startsRun(b, all, all.order, at); });
  }

  Value mapValues(unsigned driver) {
    source = driver;
    Entries entries = stored[driver]->list();
    Value values = b.map(stored[driver]->values, [&](Val at, Val value) {
      Entry entry = {entries.at(at).point, value};
      Maybe result = evaluate(entry);
      return driver == out ? select(result.present, result.value, entry.value)
                           : result.value;
    });
    return stored[driver]->withValues(values, type);
  }

  /// The output with each element changed. Upstream clears one that the body
  /// does not read.
  Value makeDense(function_ref<Val(Vals &point, Val old)> change) {
    bool reads = !formula.startsBlank;
    return b.update(output, [&](ArrayRef<Val> indices, Val old) {
      Vals point(sizes.size());
      for (auto [dim, index] : llvm::enumerate(indices))
        point[maps[out].getDimPosition(dim)] = index;
      return change(point, reads ? old : b.zero(old.type()));
    });
  }

  /// The output with an entry at each of the points where `compute` has one.
  Value makeSparse(const Entries &points,
                   function_ref<Maybe(const Entry &, Val at)> compute) {
    Entries results = {points.count, points.order, [&](Val at) {
                         Entry entry = points.at(at);
                         return Entry{entry.point, compute(entry, at).value};
                       }};
    bool isExact = cover.exact && (!formula.combiner || (bound | kept).all());
    auto isPresent = [&](Val at) { return compute(points.at(at), at).present; };
    return assemble(b,
                    isExact ? store(b, results) : filter(b, results, isPresent),
                    sizes, maps[out], type);
  }

  /// The total of an entry's terms, over the reduced loops that it leaves open.
  Maybe addTerms(const Folder &folder, Entry entry, Val onFibre = {}) {
    Val *open = llvm::find_if(entry.point, [&](Val &it) {
      return !it && &it - entry.point.begin() != fibreLoop;
    });
    if (open != entry.point.end())
      return folder.fold(b.index(0), sizes[open - entry.point.begin()],
                         [&](Val at, Val &) {
                           *open = at;
                           return addTerms(folder, entry);
                         });
    if (fibreOwner < 0 || onFibre)
      return folder.widen(evaluate(entry, {}, onFibre));
    const StoredTensor &owner = *stored[fibreOwner];
    size_t last = owner.order.size() - 1;
    auto [low, high] = owner.find(entry.point, last);
    return folder.fold(low, high, [&](Val at, Val &) {
      entry.point[fibreLoop] = owner.getCoordinate(last, at);
      return addTerms(folder, entry, b.read(owner.values, at));
    });
  }

  Value reduce() {
    // The entries of one element of the output become neighbours. The loops of
    // a dense output that the entries lack are lanes.
    Keys keys = isSparse(out) ? getLevelOrder(type, maps[out]) : Keys();
    SmallVector<unsigned> lanes;
    if (!isSparse(out)) {
      for (AffineExpr key : stored[cover.drivers[0]]->order)
        if (llvm::any_of(kept.set_bits(),
                         [&](unsigned it) { return key.isFunctionOfDim(it); }))
          keys.push_back(key);
      llvm::append_range(lanes, (kept & ~bound).set_bits());
    }
    auto getLane = [&](ArrayRef<Val> point) {
      return llvm::map_to_vector(lanes, [&](unsigned it) { return point[it]; });
    };
    Entries entries = listPoints(keys);
    auto keysAt = [&](Val at) { return b.apply(keys, entries.at(at).point); };
    Folder folder(b, *formula.combiner, type.getElementType());
    auto term = [&](Val at, ArrayRef<Val> lane) {
      Entry entry = entries.at(at);
      for (auto [loop, index] : llvm::zip_equal(lanes, lane))
        entry.point[loop] = index;
      return addTerms(folder, entry);
    };
    Val zero = b.zero(type.getElementType());
    auto finish = [&](Maybe total) {
      return Maybe{total.present, folder.finish(total, zero)};
    };
    if (isSparse(out) && kept == bound)
      return makeSparse(
          entries, [&](const Entry &, Val at) { return finish(term(at, {})); });

    Totals totals(b, folder, entries.count, getLane(sizes), term,
                  [&](Val first, Val last) {
                    Vals before = keysAt(first);
                    return negate(precedes(b, before, keysAt(last)));
                  });
    auto addAt = [&](ArrayRef<Val> point) {
      Vals own = b.apply(keys, point);
      Val low = b.search(b.index(0), entries.count, [&](Val at) {
        return negate(precedes(b, keysAt(at), own));
      });
      Val high = b.search(low, entries.count,
                          [&](Val at) { return precedes(b, own, keysAt(at)); });
      return totals.add(low, high, getLane(point));
    };
    if (!isSparse(out))
      return makeDense([&](Vals &point, Val old) {
        return folder.finish(addAt(point), old);
      });
    Entries firsts = filter(
        b, entries, [&](Val at) { return startsRun(b, entries, keys, at); });
    return makeSparse(firsts, [&](const Entry &entry, Val) {
      return finish(addAt(entry.point));
    });
  }

  ArrayBuilder b;
  linalg::GenericOp op;
  Formula &formula;
  const Cover &cover;
  SmallVector<AffineMap> maps;
  /// The output's number among the operands.
  unsigned out;
  Value output;
  ShapedType type;
  /// The loops of the output, and of the drivers.
  llvm::SmallBitVector kept, bound;
  /// The operand whose values the entries carry.
  unsigned source = 0;
  /// A loop that goes over the entries of an operand's last level, or -1.
  int fibreLoop = -1, fibreOwner = -1;
  Vals sizes;
  SmallVector<std::unique_ptr<StoredTensor>> stored;
};
} // namespace

Value sparse_gpu::buildGeneric(linalg::GenericOp op, std::string &reason) {
  if (!op.hasPureTensorSemantics() || op.getNumLoops() == 0)
    return nullptr;
  std::unique_ptr<Formula> formula = Formula::parse(op, &reason);
  if (!formula)
    return nullptr;
  GenericBuilder builder(op, *formula);
  reason = builder.findObstacle();
  return reason.empty() ? builder.build() : nullptr;
}
