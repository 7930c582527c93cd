//===- SolveLevels.cpp - A triangular solve in one launch -----------------===//
//
// A solution is its own flag, so one load both tests and fetches it. Those of
// the block's own rows pass through shared memory. No warp waits for itself,
// since its rows have one level.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Builder/Assembly.h"
#include "CodeGen/Builder/FamilyKernel.h"

#include "sparse-gpu-rt/detail/kernels/SolveKernels.h"
#include "sparse-gpu/CodeGen/Solves.h"

namespace mlir::sparse_gpu {
namespace {
using sgpu::solves::inFlight;
using sgpu::solves::Levels;

/// A number is its real part, and perhaps an imaginary one.
class PartsKernel : public KernelBuilder {
public:
  using Spec = SolveSpec;
  static std::string getSymbol(const Spec &spec, const Levels::Shape &,
                               StringRef name) {
    return llvm::formatv("solve_{0}_{1}{2}", name,
                         countParts(spec) == 2 ? "c" : "", getPart(spec));
  }

protected:
  using Vals = SmallVector<Val>;

  PartsKernel(Location loc, StringRef symbol, const Spec &spec,
              const Levels::Shape &shape)
      : KernelBuilder(loc, symbol, shape.threads), part(getPart(spec)),
        parts(countParts(spec)),
        number(parts == 2 ? VectorType::get({2}, part) : part) {}
  template <typename Header>
  void begin(ArgumentsOf<Header> &) {}

  static int countParts(const Spec &spec) {
    return isa<ComplexType>(spec.element) ? 2 : 1;
  }
  static Type getPart(const Spec &spec) {
    auto complex = dyn_cast<ComplexType>(spec.element);
    return complex ? complex.getElementType() : spec.element;
  }

  Val minus(Val a) { return a * -1; }
  Val isFinite(Val a) { return equal(a * 0, 0); }
  Vals multiplyAdd(ArrayRef<Val> a, ArrayRef<Val> b, ArrayRef<Val> sum) {
    if (parts == 1)
      return {fma(a[0], b[0], sum[0])};
    return {fma(a[0], b[0], fma(minus(a[1]), b[1], sum[0])),
            fma(a[0], b[1], fma(a[1], b[0], sum[1]))};
  }
  /// Part by part, since a complex number need be no more aligned than those.
  Vals loadNumber(Val condition, Pointer array, Val index, Access access) {
    Vals all;
    for (int i = 0; i < parts; ++i)
      all.push_back(loadOneIf(
          condition, array.as(part) + (index.to(i64Type()) * parts + i),
          access));
    return all;
  }

  /// Does what it can of a division now, and gives the rest.
  std::function<Vals(ArrayRef<Val>)> prepareToDivide(const Vals &by) {
    auto now = [this](Val value) {
      return Assembly(*this, part)
          .write("mov.{1} {0}, {2};", part, value)
          .emit()[0];
    };
    if (parts == 1)
      return [this, now, by, inverse = now(1 / by[0])](ArrayRef<Val> a) {
        Val rough = a[0] * inverse;
        Val fine = fma(fma(minus(rough), by[0], a[0]), inverse, rough);
        return Vals{valueIf(
            negate(isFinite(fine)), [&] { return now(a[0]) / by[0]; }, fine)};
      };
    auto size = [&](Val a) { return select(a < 0, minus(a), a); };
    Val scale = select(size(by[0]) < size(by[1]), size(by[1]), size(by[0]));
    Val real = by[0] / scale, imaginary = by[1] / scale;
    Val norm = fma(real, real, imaginary * imaginary);
    Vals inverse = {now(real / norm), now(minus(imaginary) / norm)};
    return [this, scale, inverse](ArrayRef<Val> a) {
      Vals product = multiplyAdd(a, inverse, Vals(2, constant(part, 0)));
      return Vals{product[0] / scale, product[1] / scale};
    };
  }

  Type part;
  int parts;
  Type number;
};

class LevelsKernel : public FamilyKernel<Levels, PartsKernel> {
public:
  using FamilyKernel::FamilyKernel;

  static SmallVector<Shape> getShapes(const Spec &spec) {
    SmallVector<Shape> shapes;
    int bytes = countParts(spec) * static_cast<int>(getByteSize(getPart(spec)));
    auto add = [&](int threads, int width) {
      shapes.push_back({threads, width, threads * width * bytes + 16});
    };
    if (spec.n <= 4)
      add(512, 1);
    if (spec.n < 0 || spec.n > 4)
      add(256, 32 / bytes);
    return shapes;
  }

  void emit() {
    Val ticket = takeTicket(), slices = ceilDivide(in.n, shape.width);
    Val firstTurn = ticket / slices * (shape.threads / warpSize);
    firstColumn = ticket % slices * shape.width;
    solved =
        in.solved.as(word) + (ticket % slices).widen() * in.size.widen() * held;
    firstRank = loadOneIf(always(), in.turns.as(i32Type()) + 4 * firstTurn);
    Val turn = firstTurn + thread / warpSize;
    when(turn < in.numTurns, [&] {
      solve(loadIf(always(), in.turns.as(i32Type()) + 4 * turn, 4));
    });
  }

private:
  /// It also marks the block's own rows as not solved.
  Val takeTicket() {
    Pointer place = (nearby + shape.threads * held).as(i32Type());
    when(equal(thread, 0),
         [&] { store(place, incrementIf(always(), in.ticket, i32(-1)) + 1); });
    for (int i = 0; i < held; ++i)
      store(nearby + (thread + i * shape.threads), unsolved());
    barrier();
    return load(place);
  }

  void solve(ArrayRef<Val> turn) {
    Val laneBits = turn[2], lanes = 1 << laneBits;
    Val own = thread % warpSize >> laneBits, lane = thread & (lanes - 1);
    Val rank = turn[0] + own, exists = own < turn[1];
    Val leads = exists & equal(lane, 0);
    Vals row = loadIf(exists, in.rows.as(i32Type()) + 4 * rank, 4);
    auto find = [&](const auto &dense, int column) {
      return row[0].widen() * dense.rowStride +
             (firstColumn + column).widen() * dense.colStride;
    };
    auto hasColumn = [&](int column) {
      return leads & (firstColumn + column < in.n);
    };

    Val divides = leads & equal(in.unitDiagonal, 0);
    Vals diagonal = loadNumber(divides, in.values, row[3], Access::ReadOnly);
    diagonal[0] = select(divides, diagonal[0], 1);
    Vals start;
    for (int column = 0; column < shape.width; ++column)
      start.append(scale(loadNumber(hasColumn(column), in.b.values,
                                    find(in.b, column), Access::Plain)));

    // The latest ranks come last, so the passes count from the row's end.
    Val pass = lanes * inFlight, last = row[2] - pass + lane;
    Val early = (maximum(row[2], 1) - 1) / (warpSize * inFlight);
    auto totals = variables(held, constant(part, 0)),
         lost = variables(held, constant(part, 0));
    loop(0, early, 1, [&](Val at) {
      Terms terms = loadTerms(row[1], last - (early - at) * pass, lanes);
      Vals sums = subtract(terms, i32(-1), Vals(held, constant(part, 0)));
      for (auto [total, low, term] : llvm::zip_equal(totals, lost, sums)) {
        Val sum = total + term, ofTerm = sum - total;
        low.set(low + ((total - (sum - ofTerm)) + (term - ofTerm)));
        total.set(sum);
      }
    });
    for (auto [sum, total, low] : llvm::zip_equal(start, totals, lost))
      sum = select(leads, sum, 0) + select(isFinite(total), total + low, total);
    Terms terms = loadTerms(row[1], last, lanes);
    auto divide = prepareToDivide(diagonal);
    auto sums = variables(held, constant(part, 0));
    for (auto [sum, value] :
         llvm::zip_equal(sums, subtract(terms, turn[3], start)))
      sum.set(value);
    for (int distance = 1; distance < warpSize; distance *= 2)
      when(distance < lanes, [&] {
        for (Var sum : sums)
          sum.set(sum + shuffleXor(sum, distance));
      });

    when(leads, [&] {
      Vals all = read(sums), result;
      for (int first = 0; first < held; first += parts)
        for (auto [i, value] :
             llvm::enumerate(divide(ArrayRef(all).slice(first, parts))))
          result.push_back(parts == 1 ? value
                                      : select(divides, value, all[first + i]));
      publish(rank, result);
      for (int i = 0; i < held; ++i)
        storeIf(hasColumn(i / parts),
                in.x.values.as(part) +
                    (find(in.x, i / parts) * parts + i % parts),
                result[i], Access::Plain);
    });
  }

  /// Alpha times op(B).
  Vals scale(Vals b) {
    if (parts == 1)
      return {b[0] * in.alpha};
    b[1] = select(equal(in.conjugatesB, 0), b[1], minus(b[1]));
    Vals alpha = {in.alpha[0], in.alpha[1]};
    Vals scaled = multiplyAdd(alpha, b, Vals(2, constant(part, 0)));
    // An infinite part would make a NaN of the other.
    Val isOne = equal(alpha[0], 1) & equal(alpha[1], 0);
    return {select(isOne, b[0], scaled[0]), select(isOne, b[1], scaled[1])};
  }

  struct Term {
    Val exists, rank;
    Vals negated;
  };
  using Terms = SmallVector<Term>;

  /// Those at `first` of the row and every `lanes` further, but for places
  /// before its start.
  Terms loadTerms(Val begin, Val first, Val lanes) {
    Terms terms;
    Vals places;
    for (int u = 0; u < inFlight; ++u) {
      Val at = first + u * lanes;
      Vals entry = loadIf(
          at >= 0, in.dependencies.as(i32Type()) + (begin + at).widen() * 2, 2);
      terms.push_back({at >= 0, entry[0], {}});
      places.push_back(entry[1]);
    }
    for (auto [term, place] : llvm::zip_equal(terms, places))
      for (Val it : loadNumber(term.exists, in.values, place, Access::ReadOnly))
        term.negated.push_back(minus(it));
    return terms;
  }

  /// Waits for the terms' solutions, and takes their products off the sums.
  Vals subtract(const Terms &terms, Val gate, Vals sums) {
    SmallVector<std::vector<Var>> found;
    for (const Term &term : terms)
      found.push_back(variables(held, select(term.exists, unsolved(), 0)));
    auto lookAgain = [&] {
      Val waits = negate(always());
      for (auto [term, words] : llvm::zip_equal(terms, found)) {
        Val isMissing = isAnyMissing(words), isNear = term.rank >= firstRank;
        reload(isMissing & isNear, "cta.shared", findNearby(term.rank), words);
        reload(isMissing & negate(isNear), "gpu.global", findSolved(term.rank),
               words);
      }
      for (const auto &words : found)
        waits = waits | isAnyMissing(words);
      return notEqual(ballot(waits), 0);
    };
    auto awaitGate = [&] {
      Var watched = variable(constant(word, 0));
      reload(always(), "gpu.global", findSolved(gate), watched);
      return notEqual(ballot(isAnyMissing(watched)), 0);
    };
    when(lookAgain(), [&] {
      when(gate >= 0, [&] { repeat(awaitGate); });
      repeat(lookAgain);
    });
    for (auto [term, words] : llvm::zip_equal(terms, found))
      for (int first = 0; first < held; first += parts) {
        Vals x;
        for (Val it : ArrayRef(words).slice(first, parts))
          x.push_back(it.bitcast(part));
        llvm::copy(
            multiplyAdd(term.negated, x, ArrayRef(sums).slice(first, parts)),
            sums.begin() + first);
      }
    return sums;
  }

  void publish(Val rank, ArrayRef<Val> result) {
    Vals words;
    for (Val it : result) {
      Val bits = it.bitcast(word);
      words.push_back(select(equal(bits, unsolved()), -2, bits));
    }
    for (auto [scope, to] : {std::pair("cta.shared", findNearby(rank)),
                             std::pair("gpu.global", findSolved(rank))})
      forEachPiece(held, [&, scope = scope, to = to](int first, int count,
                                                     StringRef suffix) {
        Assembly(*this)
            .write("st.relaxed.{1}{2} [{3}], {4};", scope, suffix, to + first,
                   ArrayRef(words).slice(first, count))
            .emit();
      });
  }

  void reload(Val condition, StringRef scope, Pointer from,
              ArrayRef<Var> words) {
    forEachPiece(static_cast<int>(words.size()),
                 [&](int first, int count, StringRef suffix) {
                   Assembly assembly(*this, words.slice(first, count));
                   assembly
                       .write("{1}ld.relaxed.{2}{3} {0}, [{4}];",
                              Guard{condition}, scope, suffix, from + first)
                       .emit();
                 });
  }
  /// The accesses that move so many words, each of which is atomic by itself.
  void forEachPiece(int words, function_ref<void(int, int, StringRef)> visit) {
    auto count = static_cast<int>(getPieceSize(word, words));
    std::string suffix = (count > 1 ? ".v" + std::to_string(count) : "") +
                         ".b" + std::to_string(word.getIntOrFloatBitWidth());
    for (int first = 0; first < words; first += count)
      visit(first, count, suffix);
  }

  Val unsolved() { return constant(word, -1); }
  Val isAnyMissing(ArrayRef<Var> words) {
    Val any = negate(always());
    for (Val it : words)
      any = any | equal(it, unsolved());
    return any;
  }
  Pointer findSolved(Val rank) { return solved + rank.widen() * held; }
  Pointer findNearby(Val rank) { return nearby + (rank - firstRank) * held; }

  /// A part's bits, and the parts that a row has in one slice.
  Type word = builder.getIntegerType(part.getIntOrFloatBitWidth());
  int held = shape.width * parts;
  Val thread = threadIndex();
  Pointer nearby = shared(word), solved;
  Val firstRank, firstColumn;
};

} // namespace

Families<SolveSpec> getSolveFamilies() { return {familyOf<LevelsKernel>()}; }

} // namespace mlir::sparse_gpu
