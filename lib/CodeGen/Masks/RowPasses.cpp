//===- RowPasses.cpp - Masked attention, entry by entry -------------------===//
//
// The gradients of a row's scores add up to 0, but for rounding, above all that
// of the result. What is left would be multiplied by the mean of the keys,
// which is large if they share an offset. So Q's gradient takes off that much
// of the mean, or of the tiles' estimate of it: the row's centre.
//
//===----------------------------------------------------------------------===//

#include "RowPasses.h"

#include "CodeGen/Tiles/OnlineSoftmax.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using Vals = RowLanes::Vals;
using Softmax = RunningSoftmax<Emitter>;

namespace {
/// A row of the other side, which is row 0 unless it exists.
struct Entry {
  Val exists, other;
};

class RowPass {
public:
  RowPass(Emitter &e, RowLanes &lanes, const MaskSpec &spec,
          const MaskArguments &in, masks::Pass pass, Val member, Val head,
          Val row)
      : e(e), lanes(lanes), spec(spec), in(in), pass(pass),
        sharers(masks::ownsKeys(pass) ? in.heads / in.keyHeads : e.i32(1)),
        first(e, spec, in, pass, lanes.number, member, head * sharers),
        hasRow(row < first.owned), row(minimum(row, first.owned - 1)) {}

  void emit() {
    // The tiles mark a row by a NaN at the start of a result.
    Var isAnew = e.variable(e.always());
    e.when(notEqual(in.follows, 0), [&] {
      auto isMarked = [&](const Heads &array, Type element) {
        Val mark = e.load(first.find(array, row, element));
        return notEqual(mark, mark);
      };
      isAnew.set(pass == masks::Forward
                     ? isMarked(in.logSums, sumType())
                     : isMarked(first.ownsKeys ? in.keysGrad : in.queriesGrad,
                                spec.element));
      if (first.ownsKeys)
        isAnew.set(isAnew | isMarked(in.valuesGrad, spec.element));
    });
    anew = isAnew & hasRow;
    Var work = e.variable(anew.to(e.i32Type()));
    if (spec.hasScattered)
      forEachHead([&](const MaskCode &code) {
        work.set(work | findScattered(code).second);
      });
    e.when(lanes.largest(work) > 0, [&] {
      pass == masks::Forward      ? attend()
      : pass == masks::ForQueries ? differentiateQuery()
                                  : differentiateKey();
    });
  }

private:
  using Step = function_ref<void(ArrayRef<Entry>)>;

  Val real(double value) { return e.real(lanes.number, value); }
  Type sumType() {
    return spec.element.isF64() ? spec.element : e.builder.getF32Type();
  }
  int lengthOf(const Heads &array) {
    return &array == &in.queries || &array == &in.keys ||
                   &array == &in.queriesGrad || &array == &in.keysGrad ||
                   &array == &in.centres
               ? spec.depth
               : spec.width;
  }
  Vals load(const MaskCode &code, Val condition, const Heads &array, Val at) {
    return lanes.load(condition, code.find(array, at, spec.element),
                      array.column, lengthOf(array));
  }
  Vals loadOwn(const Heads &array) { return load(first, hasRow, array, row); }
  /// The sums of a result, as the tiles have left them.
  std::vector<Var> resume(const Heads &array) {
    std::vector<Var> sums;
    for (Val it : load(first, hasRow & negate(anew), array, row))
      sums.push_back(e.variable(it));
    return sums;
  }
  void store(const Heads &array, ArrayRef<Var> sums) {
    lanes.synchronize();
    lanes.store(hasRow, first.find(array, row, spec.element), array.column,
                lengthOf(array), read(sums));
  }
  Val multiply(ArrayRef<Val> left, ArrayRef<Val> right) {
    Val sum = real(0);
    for (auto [a, b] : llvm::zip_equal(left, right))
      sum = fma(a, b, sum);
    return lanes.addUp(sum);
  }
  static void addProducts(ArrayRef<Var> sums, Val factor, ArrayRef<Val> terms) {
    for (auto [sum, term] : llvm::zip_equal(sums, terms))
      sum.set(fma(factor, term, sum));
  }

  /// Those of Q, which share the row.
  void forEachHead(function_ref<void(const MaskCode &)> body) {
    e.loop(0, sharers, 1, [&](Val at) {
      body(MaskCode(e, spec, in, pass, lanes.number, first.member,
                    first.head + at));
    });
  }

  /// The start and the length of the row's list. Bad offsets stay in range.
  std::pair<Val, Val> findScattered(const MaskCode &code) {
    Pointer offsets = code.find(in.offsets, row, e.i32Type());
    Val begin = maximum(e.load(offsets), 0);
    Val end = minimum(e.load(offsets + 1), in.numIndices);
    return {begin, select(hasRow & (begin < end), end - begin, 0)};
  }

  void forEachStep(const MaskCode &code, Step step) {
    auto [low, end] = code.getWindow(row);
    Val id = spec.queryId ? code.loadId(row, true) : Val();
    auto admit = [&, low = low, end = end](Val wanted, Val other) {
      Val exists = wanted & (other >= maximum(low, 0)) & (other < end);
      other = select(exists, other, 0);
      return Entry{id ? exists & equal(code.loadId(other, false), id) : exists,
                   other};
    };
    auto takeSome = [&](function_ref<Entry(int)> find) {
      step(llvm::map_to_vector(llvm::seq(lanes.inFlight), find));
    };

    Pointer steps = code.findSteps(row);
    Val walks = lanes.largest(anew.to(e.i32Type())) > 0;
    e.loop(0, select(walks, e.load(steps)[0], 0), 1, [&](Val number) {
      Val own = e.load(steps + number + 1), kind = code.kindOf(own, row);
      Val start = own[0] * masks::side;
      Val count = minimum(code.others - start, masks::side);
      e.loop(0, select(equal(kind, masks::Step::empty), 0, count),
             lanes.inFlight, [&](Val at) {
               takeSome([&](int j) {
                 Val other = start + at + j;
                 return admit(anew & hasBit(code, kind, other), other);
               });
             });
    });
    if (!spec.hasScattered)
      return;

    auto [begin, length] = findScattered(code);
    std::vector<Var> next = e.variables(lanes.inFlight, e.i32(0));
    // Each step loads the next one's indices first.
    auto fetch = [&, begin = begin, length = length](Val at) {
      for (int j = 0; j < lanes.inFlight; ++j)
        next[j].set(e.valueIf(
            at + j < length,
            [&] {
              return e.load(in.indices.as(e.i32Type()) + (begin + at + j));
            },
            e.i32(-1)));
    };
    fetch(e.i32(0));
    e.loop(0, lanes.largest(length), lanes.inFlight, [&](Val at) {
      Vals listed = read(next);
      fetch(at + lanes.inFlight);
      takeSome([&](int j) { return admit(e.always(), listed[j]); });
    });
  }

  Val hasBit(const MaskCode &code, Val kind, Val other) {
    if (!spec.hasBitmaps)
      return e.always();
    Val key = code.ownsKeys ? row : other;
    Val bits = e.valueIf(
        kind > 0,
        [&] { return code.loadBits(kind, code.ownsKeys ? other : row, key); },
        e.i32(-1));
    return notEqual(bits >> key % 32 & 1, 0);
  }

  /// Two rows of the other side for each entry, all loaded before any is used.
  SmallVector<std::array<Vals, 2>> gather(const MaskCode &code,
                                          ArrayRef<Entry> entries) {
    const Heads &one = code.ownsKeys ? in.queries : in.keys,
                &two = code.ownsKeys ? in.outGrad : in.values;
    return llvm::map_to_vector(entries, [&](const Entry &it) {
      return std::array{load(code, it.exists, one, it.other),
                        load(code, it.exists, two, it.other)};
    });
  }

  void attend() {
    Vals query = loadOwn(in.queries);
    std::vector<Var> sums = resume(in.out);
    Softmax softmax = {e, e.variable(real(0)), e.variable(real(0))};
    softmax.clear();
    Pointer place = first.find(in.logSums, row, sumType());
    e.when(negate(anew), [&] {
      Val old = e.load(place).to(lanes.number);
      e.when(old > real(-INFINITY), [&] {
        softmax.peak.set(old);
        softmax.total.set(real(1));
      });
    });
    forEachStep(first, [&](ArrayRef<Entry> entries) {
      auto gathered = gather(first, entries);
      Vals weights;
      for (auto [entry, rows] : llvm::zip_equal(entries, gathered)) {
        Val sum = multiply(query, rows[0]) * first.scale;
        weights.push_back(softmax.scoreIf(
            entry.exists, first.score(sum, row, entry.other).value));
      }
      Softmax::rescale(sums, softmax.weigh(weights, 1, 1));
      for (auto [entry, weight, rows] :
           llvm::zip_equal(entries, weights, gathered))
        addProducts(sums,
                    first.drop(weight, first.getDropout(row, entry.other)),
                    rows[1]);
    });
    softmax.normalize(sums);
    store(in.out, sums);
    Val logSum = softmax.peak + e.fold<math::LogOp>(softmax.total.get());
    e.when(hasRow & lanes.leads, [&] { e.store(place, logSum.to(sumType())); });
  }

  /// An entry's weight, as dropout leaves it and times its score's slope; and
  /// the gradients of its score and of its scaled product.
  struct Gradient {
    Val weight, sloped, ofScore, ofSum;
  };
  Gradient differentiate(const MaskCode &code, const Entry &entry, Val product,
                         Val ofWeight, Val logSum, Val mean) {
    Dual score = code.score(product * code.scale, row, entry.other);
    Val weight = Softmax::exponential(score.value - logSum);
    Val factor = code.getDropout(row, entry.other);
    Val ofScore = weight * (code.drop(ofWeight, factor) - mean);
    auto counted = [&](Val it) { return select(entry.exists, it, 0); };
    return {counted(code.drop(weight, factor)),
            counted(weight * score.slopes[0]), counted(ofScore),
            counted(ofScore * score.slopes[0])};
  }

  Pointer findSummary(const MaskCode &code, Val query) {
    return in.summaries.as(lanes.number) + code.number(query) * 2;
  }

  void differentiateQuery() {
    Vals query = loadOwn(in.queries), given = loadOwn(in.outGrad);
    Val mean = multiply(loadOwn(in.out), given);
    Val logSum =
        e.load(first.find(in.logSums, row, sumType())).to(lanes.number);
    logSum = select(equal(logSum, real(-INFINITY)), real(INFINITY), logSum);
    std::vector<Var> sums = resume(in.queriesGrad);
    Var left = e.variable(real(0));
    std::vector<Var> centre =
        e.variables(static_cast<int>(sums.size()), real(0));
    forEachStep(first, [&](ArrayRef<Entry> entries) {
      auto gathered = gather(first, entries);
      for (auto [entry, rows] : llvm::zip_equal(entries, gathered)) {
        Val product = multiply(query, rows[0]);
        Gradient found = differentiate(first, entry, product,
                                       multiply(given, rows[1]), logSum, mean);
        addProducts(sums, found.ofSum * first.scale, rows[0]);
        left.set(left + found.ofScore);
        addProducts(centre, found.sloped, rows[0]);
      }
    });
    // The tiles have taken off their part of what is left.
    Val hasTiles =
        spec.hasScattered ? hasRow & negate(anew) : negate(e.always());
    for (auto [own, theirs] :
         llvm::zip_equal(centre, load(first, hasTiles, in.centres, row)))
      own.set(select(hasTiles & equal(theirs, theirs), theirs, own));
    addProducts(sums, left * first.scale * -1, read(centre));
    store(in.queriesGrad, sums);
    // What is left is the error of the mean, which the next pass can be spared.
    e.when(hasRow & lanes.leads, [&] {
      Pointer summary = findSummary(first, row);
      Val before =
          e.valueIf(negate(anew), [&] { return e.load(summary + 1); }, mean);
      e.store(summary, logSum);
      e.store(summary + 1, before + left);
    });
  }

  void differentiateKey() {
    Vals key = loadOwn(in.keys), value = loadOwn(in.values);
    std::vector<Var> forKey = resume(in.keysGrad),
                     forValue = resume(in.valuesGrad);
    forEachHead([&](const MaskCode &code) {
      forEachStep(code, [&](ArrayRef<Entry> entries) {
        auto gathered = gather(code, entries);
        SmallVector<Vals> summaries;
        for (const Entry &entry : entries)
          summaries.push_back(
              e.loadElements(findSummary(code, entry.other), 2));
        for (auto [entry, rows, summary] :
             llvm::zip_equal(entries, gathered, summaries)) {
          Val product = multiply(key, rows[0]);
          Gradient found =
              differentiate(code, entry, product, multiply(value, rows[1]),
                            summary[0], summary[1]);
          addProducts(forKey, found.ofSum * code.scale, rows[0]);
          addProducts(forValue, found.weight, rows[1]);
        }
      });
    });
    store(in.keysGrad, forKey);
    store(in.valuesGrad, forValue);
  }

  Emitter &e;
  RowLanes &lanes;
  const MaskSpec &spec;
  const MaskArguments &in;
  masks::Pass pass;
  /// The heads of Q that share the row, and the first of them.
  Val sharers;
  MaskCode first;
  Val hasRow, row;
  /// Whether the row's tiles have yet to be added.
  Val anew;
};
} // namespace

void sparse_gpu::emitRowPass(Emitter &e, RowLanes &lanes, const MaskSpec &spec,
                             const MaskArguments &in, masks::Pass pass,
                             Val member, Val head, Val row) {
  RowPass(e, lanes, spec, in, pass, member, head, row).emit();
}
