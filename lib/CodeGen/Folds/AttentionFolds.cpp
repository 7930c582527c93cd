//===- AttentionFolds.cpp - Scored attention and its gradients ------------===//
//
// The gradient of a score is its weight, times the excess of that weight's
// gradient over the row's mean. What a row's fail to cancel is multiplied by
// any offset that the keys share. So the pass over the rows first takes off the
// gradient of the row's first weight, and finds the mean of what is left.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Tiles/OnlineSoftmax.h"
#include "Derivatives.h"
#include "Dropout.h"

#include "sparse-gpu/CodeGen/Folds.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using Vals = Team::Vals;
using Entry = Team::Entry;
using Softmax = RunningSoftmax<Emitter>;

static constexpr std::array<int, 3> byNode = {0, 1, 2}, byEntry = {0, 1, -1};

namespace {
/// The inputs of both ops. One that is absent is null, or -1.
struct Inputs {
  template <typename Op>
  Inputs(Op op, StringRef pass, FoldSpec &spec)
      : q(spec.add(op.getQueries(), byNode)), k(spec.add(op.getKeys(), byNode)),
        v(spec.add(op.getValues(), byNode)),
        weights(spec.add(op.getWeights(), {-1, 0, 1})),
        bias(spec.add(op.getBias(), byEntry)),
        seed(spec.add(op.getSeed(), {-1, -1, -1})), term(&op.getTerm()),
        score(&op.getScore()) {
    for (auto [given, place] :
         {std::pair{op.getScale(), &scale}, {op.getDropout(), &dropout}})
      if (given) {
        *place = static_cast<int>(spec.scalars.size());
        spec.scalars.push_back(given);
      }
    spec.name = (pass + (weights ? "_weights" : "") + (bias ? "_bias" : "") +
                 (seed ? "_dropout" : ""))
                    .str();
    spec.formulas = {term, score};
    spec.heads = op.getValues().getType().getDimSize(1);
    spec.readsPositions = bias || seed;
  }

  const FoldArray *q, *k, *v, *weights, *bias, *seed;
  Region *term, *score;
  int scale = -1, dropout = -1;
};

/// What the three passes compute of an entry.
class Scorer {
public:
  Scorer(Team &team, const Inputs &in) : t(team), e(team.e), in(in) {
    Val first = e.constant(t.row.type(), 0);
    weights = in.weights ? t.load(t.hasRow, *in.weights, first)
                         : Vals(t.countHeld(*in.q), real(1));
    if (in.scale >= 0)
      scale = t.getScalar(in.scale).to(t.number);
    if (!in.seed)
      return;
    Val seed = t.load(t.hasRow, *in.seed, first)[0];
    dropout.emplace(seed, t.getScalar(in.dropout), t.number);
  }

  struct Score {
    /// It is -inf if the entry does not exist.
    Val value;
    /// Its derivatives by the sum of the terms, and by the bias.
    Val bySum, byBias;
    SmallVector<Dual> terms;
  };

  Val loadBias(const Entry &entry) {
    return in.bias ? t.load(entry.exists, *in.bias, entry.position)[0]
                   : real(0);
  }

  Score score(const Entry &entry, ArrayRef<Val> query, ArrayRef<Val> key,
              Val bias, Val row, Val column) {
    Score found;
    Val sum;
    for (auto [at, q, k, w] : llvm::enumerate(query, key, weights)) {
      Dual term = in.term->empty()
                      ? Dual{q * k * w, {k * w, q * w, q * k}}
                      : differentiate(e, in.term->front(), {q, k, w});
      if (in.term->empty() && sum && !in.weights)
        sum = fma(q, k, sum);
      else if (Val own = select(t.holds(*in.q, at), term.value, 0))
        sum = sum ? sum + own : own;
      found.terms.push_back(term);
    }
    sum = t.addUp(*in.q, sum);
    if (scale)
      sum = sum * scale;
    Dual whole = in.score->empty()
                     ? Dual{in.bias ? sum + bias : sum, {real(1), real(1)}}
                     : differentiate(e, in.score->front(),
                                     {sum, bias, row, column, t.head});
    found.value = select(entry.exists, whole.value, real(-INFINITY));
    found.bySum = scale ? whole.slopes[0] * scale : whole.slopes[0];
    found.byBias = whole.slopes[1];
    return found;
  }

  /// A number as dropout leaves it.
  Val drop(const Entry &entry, Val number) {
    if (!dropout)
      return number;
    Type wide = e.i64Type();
    Val count = entry.position.to(wide) * t.heads.to(wide) + t.head.to(wide);
    return select(dropout->keeps(count), number * dropout->boost, 0);
  }

  /// The product of a node's values and the gradient of a result.
  Val multiply(ArrayRef<Val> values, ArrayRef<Val> gradient) {
    Val sum = real(0);
    for (auto [a, b] : llvm::zip_equal(values, gradient))
      sum = fma(a, b, sum);
    return t.addUp(*in.v, sum);
  }

  Val real(double number) { return e.real(t.number, number); }
  std::vector<Var> makeSums(size_t count) {
    return e.variables(static_cast<int>(count), real(0));
  }

private:
  Team &t;
  Emitter &e;
  const Inputs &in;
  Vals weights;
  Val scale;
  std::optional<Dropout> dropout;
};

/// What a team loads for the entries of a step, before it uses any.
struct Gathered {
  Gathered(Team &t, Scorer &scorer, ArrayRef<Entry> entries,
           const FoldArray &scored, const FoldArray &summed) {
    for (const Entry &entry : entries) {
      factors.push_back(t.load(entry.exists, scored, entry.column));
      values.push_back(t.load(entry.exists, summed, entry.column));
      biases.push_back(scorer.loadBias(entry));
    }
  }

  SmallVector<Vals, 4> factors, values;
  Vals biases;
};

/// The weighted sums of a row, and then its softmax.
struct SoftmaxState {
  SoftmaxState(Team &t, Scorer &scorer, size_t count)
      : t(t), all(scorer.makeSums(count + 2)),
        sums(ArrayRef(all).take_front(count)),
        softmax{t.e, all[count], all[count + 1]} {
    softmax.clear();
  }

  /// Takes in some scores, and gives their weights.
  Vals weigh(ArrayRef<Scorer::Score> scores) {
    Vals weights;
    for (const Scorer::Score &score : scores)
      weights.push_back(score.value);
    Softmax::rescale(sums, softmax.weigh(weights, 1, 1));
    return weights;
  }
  /// As Team's. The sums then are means.
  Val join() {
    Val holds = t.join(all, [&](ArrayRef<Val> other) {
      size_t count = sums.size();
      softmax.merge(sums, other[count], other[count + 1],
                    other.take_front(count));
    });
    softmax.normalize(sums);
    return holds;
  }

  Team &t;
  std::vector<Var> all;
  ArrayRef<Var> sums;
  Softmax softmax;
};
} // namespace

static void addProducts(ArrayRef<Var> sums, Val factor, ArrayRef<Val> numbers) {
  for (auto [sum, number] : llvm::zip_equal(sums, numbers))
    sum.set(fma(factor, number, sum));
}

/// The derivatives of an entry's terms by one of their arguments.
static Vals getSlopes(const Scorer::Score &score, size_t argument) {
  return llvm::map_to_vector(
      score.terms, [&](const Dual &term) { return term.slopes[argument]; });
}

static SmallVector<Scorer::Score, 4> scoreRow(Team &t, Scorer &scorer,
                                              ArrayRef<Entry> entries,
                                              ArrayRef<Val> query,
                                              const Gathered &gathered) {
  SmallVector<Scorer::Score, 4> scores;
  for (auto [entry, key, bias] :
       llvm::zip_equal(entries, gathered.factors, gathered.biases))
    scores.push_back(
        scorer.score(entry, query, key, bias, t.row, entry.column));
  return scores;
}

void sparse_gpu::describeFold(ScoredAttentionOp op, FoldSpec &spec) {
  Inputs in(op, "scored_attention", spec);
  const FoldArray *out = spec.add(op.getOut(), byNode);
  spec.joined = {out};
  spec.joinedNumbers = 2;
  spec.emit = [=](Team &t) {
    Scorer scorer(t, in);
    Vals query = t.load(t.hasRow, *in.q, t.row);
    SoftmaxState state(t, scorer, t.countHeld(*out));
    t.forEachStep([&](ArrayRef<Entry> entries) {
      Gathered gathered(t, scorer, entries, *in.k, *in.v);
      Vals weights = state.weigh(scoreRow(t, scorer, entries, query, gathered));
      for (auto [entry, weight, values] :
           llvm::zip_equal(entries, weights, gathered.values))
        addProducts(state.sums, scorer.drop(entry, weight), values);
    });
    Val holds = state.join();
    t.store(holds, *out, t.row, read(state.sums));
  };
}

/// Leaves between the passes: the row's peak, one over its total weight, the
/// gradient of its first weight, and the mean excess over that.
static void describeRows(ScoredAttentionGradOp op, Value between,
                         FoldSpec &spec) {
  Inputs in(op, "scored_attention_rows", spec);
  const FoldArray *given = spec.add(op.getOutGrad(), byNode),
                  *out = spec.add(op.getQueriesGrad(), byNode),
                  *summary = spec.add(between, byNode, /*isSplit=*/false);
  spec.joined = {out, out};
  spec.joinedNumbers = 3;
  spec.emit = [=](Team &t) {
    Scorer scorer(t, in);
    Vals query = t.load(t.hasRow, *in.q, t.row);
    Vals gradient = t.load(t.hasRow, *given, t.row);
    Entry first = t.getFirstEntry();
    Val base = scorer.drop(
        first,
        scorer.multiply(t.load(first.exists, *in.v, first.column), gradient));

    size_t held = query.size();
    SoftmaxState state(t, scorer, 2 * held + 1);
    ArrayRef<Var> withExcess = state.sums.take_front(held),
                  alone = state.sums.slice(held, held);
    Var mean = state.sums.back();
    t.forEachStep([&](ArrayRef<Entry> entries) {
      Gathered gathered(t, scorer, entries, *in.k, *in.v);
      auto scores = scoreRow(t, scorer, entries, query, gathered);
      Vals weights = state.weigh(scores);
      for (size_t j = 0; j < entries.size(); ++j) {
        Val product = scorer.multiply(gathered.values[j], gradient);
        Val excess = scorer.drop(entries[j], product) - base;
        // The slopes of an entry that has no weight may be NaN.
        t.e.when(notEqual(weights[j], 0), [&] {
          Val share = weights[j] * scores[j].bySum;
          Vals slopes = getSlopes(scores[j], 0);
          addProducts(withExcess, share * excess, slopes);
          addProducts(alone, share, slopes);
          mean.set(fma(weights[j], excess, mean));
        });
      }
    });
    Val holds = state.join(), total = state.softmax.total;
    addProducts(withExcess, scorer.real(-1) * mean, read(alone));
    t.store(holds, *out, t.row, read(withExcess));
    t.store(holds, *summary, t.row,
            {state.softmax.peak,
             select(equal(total, 0), 0, scorer.real(1) / total), base, mean});
  };
}

static void describeColumns(ScoredAttentionGradOp op, Value between,
                            FoldSpec &spec) {
  Inputs in(op, "scored_attention_columns", spec);
  const FoldArray *given = spec.add(op.getOutGrad(), byNode),
                  *summary = spec.add(between, byNode, /*isSplit=*/false),
                  *ofBias = spec.add(op.getBiasGrad(), byEntry);
  for (Value out : {op.getValuesGrad(), op.getKeysGrad()})
    spec.joined.push_back(spec.add(out, byNode));
  if (op.getWeightsGrad())
    spec.joined.push_back(spec.add(op.getWeightsGrad(), byNode));
  spec.readsPositions |= ofBias != nullptr;
  spec.emit = [=, outs = spec.joined](Team &t) {
    Scorer scorer(t, in);
    Vals key = t.load(t.hasRow, *in.k, t.row);
    Vals values = t.load(t.hasRow, *in.v, t.row);
    std::vector<Var> all =
        scorer.makeSums(values.size() + (outs.size() - 1) * key.size());
    // After V's gradient, those by the term's arguments but the first.
    auto sumsOf = [&](size_t out) {
      return out == 0 ? ArrayRef(all).take_front(values.size())
                      : ArrayRef(all).slice(
                            values.size() + (out - 1) * key.size(), key.size());
    };
    t.forEachStep([&](ArrayRef<Entry> entries) {
      Gathered gathered(t, scorer, entries, *in.q, *given);
      SmallVector<Vals, 4> summaries;
      for (const Entry &entry : entries)
        summaries.push_back(t.load(entry.exists, *summary, entry.column));
      for (size_t j = 0; j < entries.size(); ++j) {
        const Entry &entry = entries[j];
        Scorer::Score score =
            scorer.score(entry, gathered.factors[j], key, gathered.biases[j],
                         entry.column, t.row);
        ArrayRef<Val> row = summaries[j];
        Val weight = Softmax::exponential(score.value - row[0]) * row[1];
        Val product = scorer.multiply(values, gathered.values[j]);
        Val ofScore = weight * (scorer.drop(entry, product) - row[2] - row[3]);
        Val counts = notEqual(weight, 0);
        t.e.when(counts, [&] {
          addProducts(sumsOf(0), scorer.drop(entry, weight),
                      gathered.values[j]);
          for (size_t out = 1; out < outs.size(); ++out)
            addProducts(sumsOf(out), ofScore * score.bySum,
                        getSlopes(score, out));
        });
        if (ofBias)
          t.store(entry.exists, *ofBias, entry.position,
                  select(counts, ofScore * score.byBias, 0));
      }
    });
    Val holds = t.join(all, [&](ArrayRef<Val> other) {
      for (auto [sum, more] : llvm::zip(all, other))
        sum.set(sum + more);
    });
    for (auto [at, out] : llvm::enumerate(outs))
      t.store(holds, *out, t.row, read(sumsOf(at)));
  };
}

void sparse_gpu::describeFold(ScoredAttentionGradOp op, bool overColumns,
                              Value between, FoldSpec &spec) {
  (overColumns ? describeColumns : describeRows)(op, between, spec);
}
