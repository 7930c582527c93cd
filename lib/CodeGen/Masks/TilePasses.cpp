//===- TilePasses.cpp - Masked attention on tensor cores ------------------===//
//
// A lane has two rows, and 16 columns of each tile.
//
// RowPasses.cpp says what a row's centre is for. Here it is the mean over a
// quarter of each tile's keys. Where those have next to no weight, it is any
// one key of the row, its anchor.
//
//===----------------------------------------------------------------------===//

#include "TilePasses.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cfloat>
#include <cmath>

namespace mlir::sparse_gpu {

static constexpr Fragment scoreFragment = {Fragment::bandRows, masks::side};

class TilePass {
public:
  using Vals = SmallVector<Val>;
  using Sums = std::vector<Var>;

  TilePass(TileKernel &k, Val member, Val head)
      : k(k), spec(k.spec), in(*k.args), pass(k.plan.pass),
        sharers(masks::ownsKeys(pass) ? in.heads / in.keyHeads : k.i32(1)),
        first(k, spec, in, pass, f32, member, head * sharers) {}

  void emit() {
    k.copyOwned(first);
    if (pass == masks::Forward)
      attend();
    else if (pass == masks::ForQueries)
      differentiateQueries();
    else
      differentiateKeys();
  }

private:
  Val real(double value) { return k.real(f32, value); }
  Val larger(Val a, Val b) { return k.fold<LLVM::MaxNumOp>(a, b); }
  Val exp2(Val x) {
    auto name = k.builder.getStringAttr("llvm.nvvm.ex2.approx.ftz");
    return k.wrap(
        k.create<LLVM::CallIntrinsicOp>(f32, name, x.value).getResult(0));
  }
  /// Over the four lanes of a row.
  Val overQuad(Val own, function_ref<Val(Val, Val)> combine) {
    for (int apart : {1, 2})
      own = combine(own, k.shuffleXor(own, apart));
    return own;
  }
  Val addUp(Val own) {
    return overQuad(own, [](Val a, Val b) { return a + b; });
  }
  Sums makeSums(int width) {
    int panels = (width - 1) / TileLayout::panelColumns + 1;
    return k.variables(panels * scoreFragment.size(), real(0));
  }
  static int halfOf(size_t i) { return Fragment::halfOf(static_cast<int>(i)); }
  /// How far a sum's column is from the lane's first.
  static int columnOf(size_t i) { return static_cast<int>(i / 4 * 8 + i % 2); }

  /// Each two numbers as one register of a factor.
  Vals pack(ArrayRef<Val> numbers) {
    Vals words;
    for (size_t i = 0; i < numbers.size(); i += 2)
      words.push_back(Assembly(k, k.i32Type())
                          .write("cvt.rn.{1}x2.f32 {0}, {2}, {3};",
                                 spec.element, numbers[i + 1], numbers[i])
                          .emit(/*hasEffects=*/false)[0]);
    return words;
  }
  std::array<Val, 2> unpack(Val word) {
    if (spec.element.isBF16())
      return {(word << 16).bitcast(f32), (word & 0xFFFF0000).bitcast(f32)};
    Val pair = word.bitcast(VectorType::get({2}, spec.element));
    return {pair[0].to(f32), pair[1].to(f32)};
  }

  /// For each row, two words in which bit `columnOf(i) % 32` tells whether sum
  /// `i` is in the mask. The bits of other lanes mean nothing.
  Vals findBits(const MaskCode &code, Val kind, Val column) {
    auto below = [&](Val count) {
      Val one = k.constant(k.i64Type(), 1);
      return ((one << minimum(maximum(count, 0), 32)) - 1).to(k.i32Type());
    };
    Sums words;
    for (int half : {0, 1})
      for (int part : {0, 32}) {
        auto [low, end] = code.getWindow(rows[half]);
        words.push_back(k.variable(below(end - column - part) &
                                   (below(low - column - part) ^ -1)));
      }
    // Clears the bit of each sum for which `test` gives 0.
    auto keepIf = [&](function_ref<Val(Val other, int half)> test) {
      Vals kept(words.size(), k.i32(0));
      for (int i = 0; i < scoreFragment.size(); ++i) {
        Val &word = kept[halfOf(i) * 2 + columnOf(i) / 32];
        word = word | test(column + columnOf(i), halfOf(i)) << columnOf(i) % 32;
      }
      for (auto [word, it] : llvm::zip_equal(words, kept))
        word.set(word & it);
    };
    if (spec.queryId) {
      std::array ids = {code.loadId(rows[0], true), code.loadId(rows[1], true)};
      keepIf([&](Val other, int half) {
        return equal(code.loadId(other, false), ids[half]).to(k.i32Type());
      });
    }
    k.when(spec.hasBitmaps ? kind > 0 : negate(k.always()), [&] {
      if (code.ownsKeys)
        return keepIf([&](Val query, int half) {
          return code.loadBits(kind, query, rows[0]) >> rows[half] % 32 & 1;
        });
      for (auto [at, word] : llvm::enumerate(words))
        word.set(word &
                 code.loadBits(kind, rows[at / 2], k.i32(at % 2 ? 32 : 0)) >>
                     pair * 2);
    });
    return read(words);
  }

  /// What a step has found of the lane's pairs, and the tiles it came from.
  struct Scored {
    /// Times `unit`, a score is a binary logarithm. It is -inf off the mask.
    Vals scores, slopes, ofWeights;
    /// The factors of dropout, or nulls.
    Vals factors;
    std::array<Pointer, 2> tiles;
    Val slot;
  };

  void forEachStep(const MaskCode &code, function_ref<void(Scored &)> body) {
    k.forEachStep(code, [&](Val step, Val slot) {
      Val kind = k.uniform(code.kindOf(step, rows[0]));
      k.when(notEqual(kind, masks::Step::empty), [&] {
        Scored scored =
            score(code, kind, step[0] * masks::side + pair * 2, slot);
        body(scored);
      });
    });
  }

  Scored score(const MaskCode &code, Val kind, Val column, Val slot) {
    Val isCut = notEqual(kind, masks::Step::full);
    Sums words = k.variables(4, k.i32(-1));
    k.when(isCut, [&] {
      for (auto [word, found] :
           llvm::zip_equal(words, findBits(code, kind, column)))
        word.set(found);
    });

    Scored found;
    found.slot = slot;
    std::array<Sums, 2> sums;
    SmallVector<TileKernel::Scoring> products;
    for (int operand : {0, 1}) {
      found.tiles[operand] = k.stages.inSlot(slot) + k.layout.startOf(operand);
      if (operand == k.layout.numOwned)
        break;
      sums[operand] = k.variables(scoreFragment.size(), real(0));
      products.push_back({owned + k.layout.startOf(operand),
                          found.tiles[operand], k.layout.widths[operand],
                          sums[operand]});
    }
    k.multiply(products);

    for (auto [i, sum] : llvm::enumerate(sums[0])) {
      Val row = rows[halfOf(i)], other = column + columnOf(i);
      found.factors.push_back(code.getDropout(row, other));
      if (!spec.score)
        continue;
      Dual dual = code.score(sum * code.scale, row, other);
      sum.set(dual.value);
      found.slopes.push_back(dual.slopes[0]);
    }
    k.when(
        isCut,
        [&] {
          for (auto [i, sum] : llvm::enumerate(sums[0])) {
            Val bit = words[halfOf(i) * 2 + columnOf(i) / 32] &
                      int64_t(1) << columnOf(i) % 32;
            sum.set(select(notEqual(bit, 0), sum, real(-INFINITY)));
          }
          if (!anchors.empty())
            moveAnchors(read(words), column);
        },
        [&] {
          for (Var anchor : anchors)
            anchor.set(column);
        });
    found.scores = read(sums[0]);
    found.ofWeights = read(sums[1]);
    return found;
  }

  void moveAnchors(ArrayRef<Val> words, Val column) {
    for (auto [at, word] : llvm::enumerate(words)) {
      Val own = word & 0x03030303;
      Val found = column + at % 2 * 32 + countBits((own - 1) & (own ^ -1));
      anchors[at / 2].set(select(notEqual(own, 0), found, anchors[at / 2]));
    }
  }

  /// For each row, a NaN if any of its sums is not finite, and otherwise 0.
  Vals checkRows(ArrayRef<Val> sums) {
    Vals marks(2, real(0));
    for (auto [i, sum] : llvm::enumerate(sums))
      marks[halfOf(i)] = fma(sum, real(0), marks[halfOf(i)]);
    return {addUp(marks[0]), addUp(marks[1])};
  }
  void report(int half, Val mark) {
    k.storeIf(notEqual(mark, mark) & (rows[half] < first.owned) &
                  equal(pair, 0),
              k.findMarks(in), k.i32(1), Access::Plain);
  }

  /// Stores the columns from `start` on. The lanes of a row exchange their
  /// pairs, so that each has 16 bytes.
  void store(const Heads &array, int width, ArrayRef<Val> sums, int start = 0) {
    Vals words = pack(sums);
    for (int half : {0, 1})
      for (int column = 0; column < width; column += 32) {
        Vals piece = llvm::map_to_vector(llvm::seq(4), [&](int j) {
          return words[column / 4 + 2 * j + half];
        });
        for (int apart : {1, 2})
          for (int j : {0, 3 - apart}) {
            Val isUpper = notEqual(pair & apart, 0);
            Val &lower = piece[j], &upper = piece[j + apart];
            Val got = k.shuffleXor(select(isUpper, lower, upper), apart);
            lower = select(isUpper, got, lower);
            upper = select(isUpper, upper, got);
          }
        Val own = pair * 8 + column;
        k.storeIf((rows[half] < first.owned) & (own < width),
                  (first.find(array, rows[half], spec.element) + (own + start))
                      .as(k.i32Type()),
                  piece, Access::Plain);
      }
  }
  /// Scales the sums. A row of them that is not finite gets a NaN in its
  /// `marks`, and then starts with it.
  Vals finish(ArrayRef<Var> sums, Val factor, MutableArrayRef<Val> marks) {
    Vals scaled =
        llvm::map_to_vector(sums, [&](Val it) { return it * factor; });
    for (auto [half, mark, more] : llvm::enumerate(marks, checkRows(scaled))) {
      mark = mark + more;
      report(static_cast<int>(half), mark);
      scaled[2 * half] = scaled[2 * half] + mark;
    }
    return scaled;
  }

  void attend() {
    Sums sums = makeSums(spec.width), peaks = k.variables(2, real(-FLT_MAX)),
         totals = k.variables(2, real(0));
    forEachStep(first, [&](Scored &step) {
      Vals tops(2), shrinks(2), weights;
      for (auto [i, score] : llvm::enumerate(step.scores))
        tops[halfOf(i)] =
            tops[halfOf(i)] ? larger(tops[halfOf(i)], score) : score;
      for (int half : {0, 1}) {
        Val top =
            overQuad(tops[half], [&](Val a, Val b) { return larger(a, b); });
        Val peak = larger(peaks[half], top * unit);
        shrinks[half] = exp2(peaks[half] - peak);
        peaks[half].set(peak);
        totals[half].set(totals[half] * shrinks[half]);
      }
      for (auto [i, score] : llvm::enumerate(step.scores)) {
        Val weight = exp2(fma(score, unit, peaks[halfOf(i)] * -1));
        totals[halfOf(i)].set(totals[halfOf(i)] + weight);
        weights.push_back(first.drop(weight, step.factors[i]));
      }
      for (auto [i, sum] : llvm::enumerate(sums))
        sum.set(sum * shrinks[halfOf(i)]);
      k.multiply(TileKernel::Summing{pack(weights), step.tiles[1], sums});
    });
    k.drain();

    Vals marks = checkRows(read(sums)), factors;
    for (int half : {0, 1}) {
      Val total = addUp(totals[half]), isEmpty = equal(total, 0);
      factors.push_back(select(isEmpty, 0, real(1) / total));
      Val logSum = peaks[half] * real(M_LN2) + k.fold<math::LogOp>(total);
      // The rounding of a huge peak may leave no weight, or too much.
      Val isLost = (peaks[half] > real(-FLT_MAX)) &
                   negate((total > real(0.5)) & (total < real(0x1p32)));
      logSum = select(isLost, real(NAN), logSum + marks[half]);
      report(half, logSum);
      k.storeIf((rows[half] < first.owned) & equal(pair, 0),
                first.find(in.logSums, rows[half], f32), logSum, Access::Plain);
    }
    for (auto [i, sum] : llvm::enumerate(sums))
      sum.set(sum * factors[halfOf(i)]);
    store(in.out, spec.width, read(sums));
  }

  /// A row's log sum, and the mean of its weights' gradients.
  std::array<Val, 2> summarize(Val row) {
    Val hasRow = row < first.owned, mean = real(0);
    Val logSum = k.loadOneIf(hasRow, first.find(in.logSums, row, f32));
    for (int column = 0; column < spec.width; column += 32) {
      Val own = pair * 8 + column;
      auto load = [&](const Heads &array) {
        return k.loadIf(hasRow & (own < spec.width),
                        first.find(array, row, spec.element) + own, 8);
      };
      Vals result = load(in.out), given = load(in.outGrad);
      for (auto [a, b] : llvm::zip_equal(result, given))
        mean = fma(a.to(f32), b.to(f32), mean);
    }
    return {select(hasRow & notEqual(logSum, real(-INFINITY)), logSum,
                   real(INFINITY)),
            addUp(mean)};
  }

  /// The weight of sum `i`, and the gradient of its score.
  std::array<Val, 2> differentiate(const Scored &step, size_t i, Val logSum,
                                   Val mean) {
    Val weight = exp2(fma(step.scores[i], unit, logSum * real(-M_LOG2E)));
    if (step.ofWeights.empty())
      return {weight, {}};
    return {weight,
            weight * (first.drop(step.ofWeights[i], step.factors[i]) - mean)};
  }
  static Val bySum(const Scored &step, size_t i, Val ofScore) {
    return step.slopes.empty() ? ofScore : ofScore * step.slopes[i];
  }

  /// Registers hold two sums for at most 128 columns, so a wider head takes two
  /// rounds. The first column comes last, for the marks.
  void differentiateQueries() {
    constexpr int widest = 2 * TileLayout::panelColumns;
    std::array summaries = {summarize(rows[0]), summarize(rows[1])};
    Vals marks(2, real(0));
    for (int start = (spec.depth - 1) / widest * widest; start >= 0;
         start -= widest) {
      int width = std::min(spec.depth - start, widest);
      Sums sums = sumKeys(summaries, start, width);
      store(in.queriesGrad, width, finish(sums, first.scale, marks), start);
    }
  }

  /// Some columns of Q's gradient, before the scale.
  Sums sumKeys(ArrayRef<std::array<Val, 2>> summaries, int start, int width) {
    Sums sums = makeSums(width), centre = makeSums(width);
    Sums left = k.variables(2, real(0)), sampled = k.variables(2, real(0));
    anchors = k.variables(2, k.i32(-1));
    forEachStep(first, [&](Scored &step) {
      Vals ofSums, sample;
      for (size_t i = 0; i < step.scores.size(); ++i) {
        int half = halfOf(i);
        auto [weight, ofScore] =
            differentiate(step, i, summaries[half][0], summaries[half][1]);
        ofSums.push_back(bySum(step, i, ofScore));
        if (spec.score)
          left[half].set(left[half] + (ofScore - ofSums.back()));
        if (columnOf(i) < masks::side / 4) {
          sample.push_back(bySum(step, i, weight));
          sampled[half].set(sampled[half] + weight);
        }
      }
      Vals words = pack(ofSums);
      for (auto [at, word] : llvm::enumerate(words))
        for (Val rounded : unpack(word))
          left[at % 2].set(left[at % 2] + rounded);
      Pointer keys = step.tiles[0] + TileLayout::tile.startOf(0, 2 * start);
      k.multiply({TileKernel::Summing{words, keys, sums},
                  TileKernel::Summing{pack(sample), keys, centre}});
    });
    k.drain();

    for (int half : {0, 1})
      finishCentre(centre, half, addUp(sampled[half]), start, width);
    // The row kernel must take off the same numbers.
    Vals means = read(centre);
    if (spec.hasScattered) {
      store(in.centres, width, means, start);
      for (Val &mean : means)
        mean = mean.to(spec.element).to(f32);
    }
    std::array factors = {addUp(left[0]) * -1, addUp(left[1]) * -1};
    // What is left is the error of the mean, which the next pass can be spared.
    for (int half = 0; start == 0 && half < 2; ++half)
      k.storeIf(equal(pair, 0),
                in.summaries.as(f32) + first.number(rows[half]) * 2,
                {summaries[half][0], summaries[half][1] - factors[half]},
                Access::Plain);
    for (auto [i, sum, mean] : llvm::enumerate(sums, means))
      sum.set(select(anchors[halfOf(i)] >= 0,
                     fma(factors[halfOf(i)], mean, sum), sum));
    return sums;
  }

  /// Turns one row's sums into its centre, or into NaNs if it has no keys.
  void finishCentre(ArrayRef<Var> centre, int half, Val weight, int start,
                    int width) {
    Val anchor =
        overQuad(anchors[half], [](Val a, Val b) { return maximum(a, b); });
    anchors[half].set(anchor);
    Val isSampled = weight > real(1e-3);
    Val factor =
        select(isSampled, real(1) / weight, select(anchor >= 0, 0, real(NAN)));
    Pointer key =
        first.find(in.keys, anchor, spec.element) + (pair * 2 + start);
    for (int column = 0; column < width; column += 8)
      for (auto [at, element] : llvm::enumerate(
               k.loadIf(negate(isSampled) & (anchor >= 0), key + column, 2))) {
        Var sum = centre[column / 2 + 2 * half + at];
        sum.set(fma(sum, factor, element.to(f32)));
      }
  }

  void differentiateKeys() {
    Sums forKeys = pass == masks::ForValues ? Sums() : makeSums(spec.depth);
    Sums forValues = pass == masks::ForKeys ? Sums() : makeSums(spec.width);
    k.loop(0, sharers, 1, [&](Val at) {
      MaskCode code(k, spec, in, pass, f32, first.member, first.head + at);
      forEachStep(code, [&](Scored &step) {
        Pointer place = k.summaries.inSlot(step.slot).as(f32) + pair * 4;
        Vals summary, weights, ofSums;
        for (size_t i = 0; i < step.scores.size(); ++i) {
          if (i % 4 == 0)
            summary = k.loadElements(place + i * 4, 4);
          auto [weight, ofScore] = differentiate(step, i, summary[i % 2 * 2],
                                                 summary[i % 2 * 2 + 1]);
          weights.push_back(code.drop(weight, step.factors[i]));
          if (ofScore)
            ofSums.push_back(bySum(step, i, ofScore));
        }
        SmallVector<TileKernel::Summing> products;
        if (!forValues.empty())
          products.push_back({pack(weights), step.tiles[1], forValues});
        if (!forKeys.empty())
          products.push_back({pack(ofSums), step.tiles[0], forKeys});
        k.multiply(products);
      });
    });
    k.drain();
    Vals marks(2, real(0));
    if (!forKeys.empty())
      store(in.keysGrad, spec.depth, finish(forKeys, first.scale, marks));
    if (!forValues.empty())
      store(in.valuesGrad, spec.width, finish(forValues, real(1), marks));
  }

  TileKernel &k;
  const MaskSpec &spec;
  const MaskArguments &in;
  masks::Pass pass;
  Type f32 = k.builder.getF32Type();
  /// The heads of Q that share the block's rows, and the first of them.
  Val sharers;
  MaskCode first;
  Val unit = spec.score ? real(M_LOG2E) : first.scale * real(M_LOG2E);
  /// The lane's rows, and which pair of each eight columns it has.
  Val upperRow = k.start + k.warp * Fragment::bandRows + k.lane / 4;
  std::array<Val, 2> rows = {upperRow, upperRow + 8};
  Val pair = k.lane % 4;
  Pointer owned = k.memory + k.warp / warpsPerGroup * k.layout.ownedBytes;
  Sums anchors;
};

void TileKernel::emit() {
  // A few heads at a time share the L2 cache, and take their bands in order.
  constexpr int together = 16;
  bool ownsKeys = masks::ownsKeys(plan.pass);
  int halves = 2 / plan.groups;
  Val heads = ownsKeys ? args->keyHeads : args->heads;
  Val parts =
      ceilDivide(ownsKeys ? args->cols : args->rows, masks::Step::band) *
      halves;
  Val earlier = blockIndex() / (parts * together) * together;
  Val count = minimum(args->batch * heads - earlier, together);
  Val own = blockIndex() - earlier * parts, rank = own / count;
  Val member = (earlier + own % count) / heads,
      head = (earlier + own % count) % heads;
  Val firstHead = ownsKeys ? head * (args->heads / heads) : head;
  Pointer list = args->steps.data + member.widen() * args->steps.batch +
                 firstHead.widen() * args->steps.head +
                 (rank / halves).widen() * args->steps.row;
  Val band =
      uniform(load((list + offsetof(masks::ListHead, band)).as(i32Type())));
  start = band * masks::Step::band + rank % halves * masks::side;
  TilePass(*this, member, head).emit();
}

void TileKernel::walk(Pointer steps, Val count, int ahead,
                      function_ref<void(Val, Val, Val)> body) {
  Var next = variable(load(steps + minimum(count, 1)));
  loop(0, count, 1, [&](Val number) {
    Val step = next;
    next.set(load(steps + minimum(number + 2, count)));
    body(number, step,
         load((steps + minimum(number + (ahead + 1), count)).as(i32Type())));
  });
}

SmallVector<masks::TileShape> TileKernel::chooseShapes(const Spec &spec,
                                                       bool isHopper) {
  if (getByteSize(spec.element) != 2 || spec.depth % 8 != 0 ||
      spec.width % 8 != 0 ||
      (!spec.kernel.empty() && spec.kernel != (isHopper ? "wgmma" : "mma")))
    return {};
  TileLayout widths(spec, {});
  int first = widths.panelsOf(0), second = widths.panelsOf(1);
  SmallVector<masks::Pass> passes = listPasses(spec);
  if (spec.isGradient && first + second > 4)
    passes = {masks::ForQueries, masks::ForKeys, masks::ForValues};

  // CUDA keeps so much of a multiprocessor's shared memory for each block.
  constexpr int reserved = 1024, mostStages = 4;
  SmallVector<masks::TileShape> shapes;
  for (masks::Pass pass : passes) {
    // Two blocks hide each other's start and end, if their registers fit.
    int blocks = pass == masks::Forward && second <= (isHopper ? 2 : 1) ? 2 : 1;
    SmallVector<masks::TileShape> wishes;
    if (isHopper && pass != masks::Forward && first + second == 2)
      wishes.push_back({pass, 1, 3, 3, 0});
    for (auto [groups, together] : {std::pair{2, blocks}, {2, 1}, {1, 1}})
      for (int count = mostStages; count >= 2; --count)
        wishes.push_back({pass, groups, count, together, 0});
    if (!isHopper)
      wishes.push_back({pass, 1, 1, 1, 0});
    auto *found = llvm::find_if(wishes, [&](masks::TileShape &it) {
      it.sharedBytes = TileLayout(spec, it).end;
      return it.minBlocks * (it.sharedBytes + reserved) <=
             mostSharedBytesOf(spec.chip) + reserved;
    });
    if (found == wishes.end())
      return {};
    shapes.push_back(*found);
  }
  return shapes;
}

} // namespace mlir::sparse_gpu
