//===- ToArrays.cpp - Conversions and concatenation, and the way in -------===//

#include "ToArrays.h"
#include "Levels.h"

#include "Conversion/ToLoops/HostFunctions.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

namespace {
/// Puts tensors one after the other. A conversion has only one.
class Joiner {
public:
  Joiner(Operation *op, unsigned along)
      : b(op), inputs(op->getOperands()), wanted(op->getResult(0).getType()),
        along(along), keepsZeros(isa<sparse_tensor::ConvertOp>(op)),
        sizes(b.getSizes(inputs[0])),
        same(b.builder.getMultiDimIdentityMap(sizes.size())) {
    sizes[along] = b.index(0);
    for (Value input : inputs) {
      starts.push_back(sizes[along]);
      sizes[along] = sizes[along] + b.getSize(input, along);
    }
  }

  Value makeSparse() {
    Keys order = getLevelOrder(wanted, same);
    Entries all;
    for (auto [input, start] : llvm::zip_equal(inputs, starts)) {
      Entries own = sort(b, shift(list(input, order), start), order, sizes);
      own.order = order;
      all = all.at ? merge(b, all, own) : own;
    }
    return assemble(b, all, sizes, same, wanted);
  }

  Value makeDense() {
    std::vector<std::optional<StoredTensor>> stored(inputs.size());
    for (auto [input, tensor] : llvm::zip_equal(inputs, stored))
      if (isEncoded(input.getType()))
        tensor.emplace(b, input, same);
    Value result = b.tabulate(sizes, [&](ArrayRef<Val> point) {
      Val value;
      for (auto [input, tensor, start] : llvm::zip(inputs, stored, starts)) {
        Vals own(point);
        own[along] = maximum(point[along] - start, 0);
        Val found = tensor ? tensor->lookUp(own).second : b.read(input, own);
        value = value ? select(point[along] >= start, found, value) : found;
      }
      return Vals{value};
    })[0];
    return b.fold<tensor::CastOp>(wanted, result);
  }

private:
  Entries list(Value input, const Keys &order) {
    Entries all;
    if (isEncoded(input.getType())) {
      all = StoredTensor(b, input, same).list();
      if (keepsZeros)
        return store(b, all);
    } else {
      all = listBox(b, b.getSizes(input), order);
      all.at = [&, pointAt = all.at](Val at) {
        Vals point = pointAt(at).point;
        return Entry{point, b.read(input, point)};
      };
    }
    return filter(b, all,
                  [&](Val at) { return b.isNonzero(all.at(at).value); });
  }

  Entries shift(Entries entries, Val start) {
    if (start.known() == 0)
      return entries;
    // Blocks would no longer start where they did.
    if (!llvm::all_of(entries.order, llvm::IsaPred<AffineDimExpr>))
      entries.order.clear();
    entries.at = [this, start, unmoved = entries.at](Val at) {
      Entry entry = unmoved(at);
      entry.point[along] = entry.point[along] + start;
      return entry;
    };
    return entries;
  }

  ArrayBuilder b;
  ValueRange inputs;
  Type wanted;
  unsigned along;
  /// Those that a sparse input stores.
  bool keepsZeros;
  Vals sizes, starts;
  AffineMap same;
};
} // namespace

static Value buildJoined(Operation *op, unsigned along) {
  Type wanted = op->getResult(0).getType();
  for (Type type : op->getOperandTypes())
    if (getElementTypeOrSelf(type) != getElementTypeOrSelf(wanted) &&
        !(isEncoded(type) && isEncoded(wanted)))
      return nullptr;
  Joiner joiner(op, along);
  return isEncoded(wanted) ? joiner.makeSparse() : joiner.makeDense();
}

static Value buildLinalg(linalg::LinalgOp op, std::string &reason) {
  IRRewriter rewriter(op);
  auto copy = cast<linalg::LinalgOp>(rewriter.clone(*op));
  rewriter.setInsertionPoint(copy);
  if (!isa<linalg::GenericOp>(copy))
    if (auto general = linalg::generalizeNamedOp(rewriter, copy);
        succeeded(general))
      copy = *general;
  Value result;
  if (auto generic = dyn_cast<linalg::GenericOp>(*copy))
    result = buildGeneric(generic, reason);
  copy->erase();
  return result;
}

/// Why the importer has declined an op matters only if that may be a product.
static void explain(linalg::LinalgOp op, StringRef reason) {
  auto first = op->getAttrOfType<StringAttr>(declinedAttrName);
  if (!first || op.getNumReductionLoops() != 1)
    return leave(op, op->getName(), reason);
  op->setAttr(
      declinedAttrName,
      StringAttr::get(op.getContext(), first.getValue() +
                                           "; and for steps over its arrays, " +
                                           reason));
}

/// A constant that lists its entries may be far too large to make dense.
static bool isReadable(Value operand) {
  SparseElementsAttr entries;
  return !isa<ShapedType>(operand.getType()) ||
         (hasPlainLevels(operand.getType()) &&
          (isEncoded(operand.getType()) ||
           !matchPattern(operand, m_Constant(&entries))));
}

bool sparse_gpu::fitsSteps(Operation *op) {
  return op->getNumResults() == 1 && hasEncodedValue(op) &&
         hasPlainLevels(op->getResult(0).getType()) &&
         llvm::all_of(op->getOperands(), isReadable);
}

bool sparse_gpu::lowerToArrays(Operation *op) {
  if (!fitsSteps(op))
    return false;
  Value result;
  std::string reason;
  if (isa<sparse_tensor::ConvertOp>(op))
    result = buildJoined(op, /*along=*/0);
  else if (auto join = dyn_cast<sparse_tensor::ConcatenateOp>(op))
    result = buildJoined(op, join.getDimension());
  else if (auto loops = dyn_cast<linalg::LinalgOp>(op);
           loops && !isa<linalg::FillOp>(op))
    result = buildLinalg(loops, reason);
  if (!reason.empty())
    explain(cast<linalg::LinalgOp>(op), reason);
  if (result)
    IRRewriter(op).replaceOp(op, result);
  return result != nullptr;
}
