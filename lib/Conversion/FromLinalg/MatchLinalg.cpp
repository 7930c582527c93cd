//===- MatchLinalg.cpp - Which form a linalg op on sparse tensors has -----===//

#include "Forms.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// Sets the product's `i` and `batched`, if its operands' loops are a
/// product's.
static bool findLoops(ProductForm &product) {
  const IndexedTensor &x = product.x, &y = product.y, &out = product.out;
  bool ofVectors = x.loops.size() == 3 && out.loops.size() == 2 &&
                   x.isSparse() && !x.isTwoFour() && !y.isSparse();
  product.batched = out.loops.size() == 3 || ofVectors;
  int64_t batch = product.batched ? out.loops[0] : -1;
  auto getFree = [&](const IndexedTensor &operand) {
    return llvm::filter_to_vector(operand.loops, [&](int64_t loop) {
      return loop != product.k && loop != batch;
    });
  };
  auto leads = [&](const IndexedTensor &factor) {
    return !factor.has(batch) || factor.loops[0] == batch;
  };
  SmallVector<int64_t> rows = getFree(x), cols = getFree(y);
  if (rows.size() != 1 || cols.size() > 1 || rows == cols ||
      getFree(out).size() != 1 + cols.size() || !out.has(rows[0]) ||
      (!cols.empty() && !out.has(cols[0])) || out.has(product.k) || !leads(x) ||
      !leads(y))
    return false;
  product.i = rows[0];
  return true;
}

namespace {
/// Matches a linalg.generic, each of whose maps picks distinct loops.
class GenericMatcher {
public:
  explicit GenericMatcher(linalg::GenericOp op) : op(op), body(op) {
    for (OpOperand &operand : op->getOpOperands()) {
      AffineMap map = op.getMatchingIndexingMap(&operand);
      IndexedTensor read = {
          operand.get(), op.getMatchingBlockArgument(&operand), {}};
      for (unsigned dim = 0; dim < map.getNumResults(); ++dim)
        read.loops.push_back(map.getDimPosition(dim));
      if (op.isDpsInit(&operand))
        out = {read, body.getIdentity()};
      else if (!read.loops.empty())
        inputs.push_back(read);
    }
    auto fill = out.tensor.getDefiningOp<linalg::FillOp>();
    if (out.identity)
      out.startsAtZero = isZero(out.identity);
    else if (out.isSparse())
      out.startsAtZero = isEmpty(out.tensor) || (!op.getNumReductionLoops() &&
                                                 out.element.use_empty());
    else
      out.startsAtZero = isZero(fill ? fill.value() : out.tensor);
  }

  Match matchProduct(int64_t k) {
    std::optional<GenericBody::Update> update = body.getUpdate();
    if (!update)
      return decline("its body must combine the output with one term, by an "
                     "addition, a subtraction, a minimum, a maximum or an or "
                     "(minnumf and maxnumf, which skip NaN, are not taken)");
    if (out.identity && out.identity.getParentBlock() == op.getBody())
      return decline(
          "the identity of its sparse_tensor.reduce must not depend on "
          "the elements");
    if (out.identity && out.isSparse() && !out.startsAtZero)
      return decline("into a sparse output, the identity of its "
                     "sparse_tensor.reduce must be the constant 0");
    ProductForm product;
    product.out = out;
    product.k = k;
    IndexedTensor &x = product.x, &y = product.y, sample;
    for (const IndexedTensor &input : inputs) {
      IndexedTensor &role = !input.has(k) ? sample : x.tensor ? y : x;
      if (role.tensor)
        return decline("it has more operands than a product");
      role = input;
    }
    if (!x.tensor)
      return decline("no operand has the loop that it reduces");
    // Unless one factor alone is sparse, x is that with the output's rows.
    if (y.tensor && !out.loops.empty() &&
        (x.isSparse() == y.isSparse() ? !x.has(out.loops[out.loops.size() == 3])
                                      : y.isSparse()))
      std::swap(x, y);
    if (!findLoops(product))
      return decline(
          "its indexing maps are not those of a matrix times a matrix or "
          "a vector, with at most one batch dimension, which comes first");

    std::optional<Monomial> monomial = body.getMonomial(update->term);
    SmallVector<BlockArgument> elements = llvm::map_to_vector(
        inputs, [](const IndexedTensor &it) { return it.element; });
    if (update->reduce != Reduction::Sum || !monomial ||
        !std::is_permutation(elements.begin(), elements.end(),
                             monomial->elements.begin(),
                             monomial->elements.end()))
      return matchSemiring(product, sample, *update);
    product.scale = *monomial;
    product.scale.negated ^= update->subtracts;
    if (out.isSparse() && (x.isSparse() || sample.tensor) &&
        llvm::is_contained(monomial->guards, out.element))
      return decline(
          "the output can sample only a product of two dense tensors");

    if (!x.isSparse())
      return matchSampled({product, sample}, update->term);
    if (sample.tensor)
      return decline("only a product of dense tensors can be sampled");
    if (x.isTwoFour())
      return matchTwoFour(product);
    if (!y.isSparse())
      return matchSpMM({product, Reduction::Sum, {}});
    if (out.loops.size() != 2 || y.isTwoFour() || out.isTwoFour())
      return decline(
          "a product of two sparse tensors takes no batch, and no 2:4 tensor");
    return SpGEMMForm{product};
  }

  Match matchElementwise() {
    if (inputs.empty() && isEmpty(out.tensor) && !out.isTwoFour() &&
        (matchPattern(body.getResult(), m_AnyZeroFloat()) ||
         matchPattern(body.getResult(), m_Zero())))
      return ZerosForm{out.tensor};
    auto isMatrix = [](const IndexedTensor &it) {
      return it.isSparse() && !it.isTwoFour() && it.loops.size() == 2;
    };
    if (isMatrix(out) && op.getNumLoops() == 2) {
      if (out.startsAtZero && llvm::all_of(inputs, isMatrix))
        if (std::optional<SumForm> sum = findSum())
          return *sum;
      if (std::optional<EpilogueForm> form = findSampledOperand())
        return matchEpilogue(*form);
    }
    return decline("no op on descriptors computes this map");
  }

private:
  Match matchSpMM(const SpMMForm &form) {
    if (out.isSparse())
      return decline("a sparse matrix times a dense one has a dense result");
    return form;
  }

  Match matchSemiring(const ProductForm &product, const IndexedTensor &sample,
                      const GenericBody::Update &update) {
    const IndexedTensor &x = product.x, &y = product.y;
    if (!x.isSparse() || y.isSparse() || sample.tensor || update.subtracts ||
        x.isTwoFour())
      return decline(
          "its term is not a scaled product, which only a sparse matrix "
          "times a dense one can do without");
    if (isa<ComplexType>(x.type().getElementType()))
      return decline(
          "with complex numbers, it must add up a scaled product of the "
          "elements themselves");
    // A sparse_tensor.reduce takes only the stored entries.
    bool skipsZeros = update.reduce == Reduction::Sum ||
                      update.reduce == Reduction::Or || out.identity;
    if (!body.vanishesWithout(update.term, x.element) ||
        (!skipsZeros && !GenericBody::isGuarded(update.term, x.element)))
      return decline(
          "its term would count where the sparse matrix has no entry; "
          "compute it in a sparse_tensor.unary or binary");
    std::optional<Computation> term = body.trace(update.term, [&](Value it) {
      return it == x.element || it == y.element;
    });
    if (!term && !out.isSparse())
      return decline("its term may use only the two elements and constants");
    return matchSpMM({product, update.reduce, term});
  }

  Match matchSampled(const SampledForm &form, Value term) {
    bool inPlace = !form.sample.tensor;
    const IndexedTensor &pattern = inPlace ? out : form.sample;
    if (!form.y.tensor || !pattern.isSparse() || pattern.isTwoFour() ||
        (inPlace && !GenericBody::isGuarded(term, out.element)))
      return decline("a product of dense tensors is sparse only where a sparse "
                     "operand samples it");
    if (pattern.loops != out.loops)
      return decline(
          "the operand that samples must be indexed as the output is");
    if (inPlace)
      return form;
    if (Type element = pattern.type().getElementType();
        !isa<FloatType>(element))
      return decline(llvm::formatv(
          "a sampled product can be scaled only by real numbers, not '{0}'",
          element));
    if (out.loops.size() == 3 && (!out.isSparse() || !out.startsAtZero))
      return decline(
          "a batch of sparse results can go only into an empty sparse tensor");
    return form;
  }

  Match matchTwoFour(const ProductForm &product) {
    const IndexedTensor &x = product.x, &y = product.y;
    if (getTwoFourDimension(x.type()) != x.find(product.k))
      return decline(
          "a 2:4 tensor must be sparse along the dimension that is reduced");
    bool left = out.withRows(product.i) == Mode::NonTranspose;
    // Of weights that a batch shares, a dot gives the rows first or last.
    if (!y.tensor || y.isSparse() || out.isSparse() ||
        (product.batched &&
         (y.loops.size() != 3 || (x.loops.size() != 3 && left))))
      return decline(
          "a 2:4 tensor can only multiply a dense one, into a dense one; "
          "in a batch, it must have the batch too, or give the result's "
          "last dimension");
    return TwoFourForm{product};
  }

  /// Whether the body gives the element, at most rounded to another float.
  bool isCopyOf(Value element) const {
    Value value = body.getResult();
    if (auto narrow = value.getDefiningOp<arith::TruncFOp>();
        narrow && !narrow.getRoundingmode())
      value = narrow.getIn();
    if (auto wide = value.getDefiningOp<arith::ExtFOp>())
      value = wide.getIn();
    return value == element;
  }

  std::optional<SumForm> findSum() {
    SumForm sum = {out, {inputs.begin(), inputs.end()}, {}};
    if (inputs.size() == 1 && isCopyOf(inputs[0].element))
      return sum;
    Operation *last = body.getResult().getDefiningOp();
    if (inputs.size() != 2 ||
        !isa_and_present<arith::AddFOp, arith::SubFOp, complex::AddOp,
                         complex::SubOp>(last))
      return std::nullopt;
    for (Value operand : last->getOperands()) {
      std::optional<Monomial> term = body.getMonomial(operand);
      if (!term || term->elements.size() != 1 ||
          llvm::any_of(term->guards,
                       [&](Value guard) { return guard != term->elements[0]; }))
        return std::nullopt;
      sum.scales.push_back(*term);
    }
    Monomial &first = sum.scales[0], &second = sum.scales[1];
    second.negated ^= isa<arith::SubFOp, complex::SubOp>(last);
    if (first.elements[0] != inputs[0].element)
      std::swap(first, second);
    if (first.elements[0] != inputs[0].element ||
        second.elements[0] != inputs[1].element)
      return std::nullopt;
    return sum;
  }

  /// The sampled product that is the only sparse tensor which the body reads,
  /// entry for entry. In the body, one `entry` then stands for its elements.
  std::optional<EpilogueForm> findSampledOperand() {
    EpilogueForm form;
    form.out = out;
    SmallVector<IndexedTensor> read;
    for (const IndexedTensor &input : inputs)
      (input.isSparse() ? read : form.denseInputs).push_back(input);
    if (!out.element.use_empty())
      read.push_back(out);
    Value matrix = read.empty() ? nullptr : findImported(read[0].tensor);
    if (!matrix || llvm::any_of(read, [&](const IndexedTensor &it) {
          return it.tensor != read[0].tensor || it.loops != out.loops;
        }))
      return std::nullopt;
    while (isa_and_present<CastOp, ConvertValuesOp>(matrix.getDefiningOp())) {
      form.casts.push_back(getDescriptorElementType(matrix.getType()));
      matrix = matrix.getDefiningOp()->getOperands().back();
    }
    form.product = matrix.getDefiningOp<SampledMatmulOp>();
    form.entry = read[0].element;
    for (IndexedTensor &other : llvm::drop_begin(read))
      other.element.replaceAllUsesWith(form.entry);
    return form.product ? std::optional(form) : std::nullopt;
  }

  Match matchEpilogue(EpilogueForm &form) {
    Type from = form.product.getType().getElementType(),
         to = out.type().getElementType();
    if (!isa<FloatType>(from) || !isa<FloatType>(to) ||
        to.getIntOrFloatBitWidth() >
            getComputeType(from).getIntOrFloatBitWidth())
      return decline(llvm::formatv(
          "the epilogue of a sampled product of '{0}' cannot give '{1}'", from,
          to));
    if (!body.vanishesWithout(body.getResult(), form.entry))
      return decline(
          "it might not give zero where the sparse matrix has no entry; "
          "compute it in a sparse_tensor.unary");
    std::optional<Computation> map =
        body.trace(body.getResult(), [&](Value it) {
          return isa<BlockArgument>(it) || it.getParentBlock() != op.getBody();
        });
    if (!map)
      return decline("its body may have neither regions nor a linalg.index");
    form.map = *map;
    return form;
  }

  linalg::GenericOp op;
  GenericBody body;
  /// The inputs that are not scalars.
  SmallVector<IndexedTensor> inputs;
  OutputTensor out;
};
} // namespace

Match sparse_gpu::matchLinalgOp(Draft &draft) {
  auto op = dyn_cast<linalg::GenericOp>(draft.copyAsGeneric());
  if (!op)
    return decline("it has no generic form");
  if (op->getNumResults() != 1 || !op.hasPureTensorSemantics())
    return decline("it must take only tensors, and give one");
  for (auto [number, map] : llvm::enumerate(op.getIndexingMapsArray()))
    if (!map.isProjectedPermutation())
      return decline(llvm::formatv("operand {0} is indexed by {1}, which "
                                   "does not pick distinct loops",
                                   number, AffineMapAttr::get(map)));
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  if (reductions.size() > 1)
    return decline("it reduces " + Twine(reductions.size()) +
                   " loops, but a product reduces one");
  GenericMatcher matcher(op);
  return reductions.empty() ? matcher.matchElementwise()
                            : matcher.matchProduct(reductions[0]);
}
