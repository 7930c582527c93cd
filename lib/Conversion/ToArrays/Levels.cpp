//===- Levels.cpp - Reading and making a sparse tensor's levels -----------===//

#include "Levels.h"

#include "Conversion/ToLoops/SparseArrays.h"

#include "sparse-gpu/CodeGen/Linalg.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using sparse_tensor::SparseTensorFieldKind;
using sparse_tensor::SparseTensorType;
using sparse_tensor::StorageLayout;

bool sparse_gpu::hasPlainLevels(Type tensor) {
  auto ranked = dyn_cast<RankedTensorType>(tensor);
  if (!ranked || !isKernelNumber(ranked.getElementType()))
    return false;
  if (!isEncoded(tensor))
    return !ranked.getEncoding();
  SparseTensorType type(ranked);
  if (type.getEncoding().isSlice() || type.getImplicitVal() ||
      type.getExplicitVal() || !type.isUniqueLvl(type.getLvlRank() - 1) ||
      !(type.isPermutation() || type.getLvlToDim()))
    return false;
  // Only the levels of a list of coordinates repeat, each before a singleton.
  bool repeats = false;
  return llvm::all_of(type.getLvlTypes(), [&](sparse_tensor::LevelType level) {
    bool fits = repeats ? isSingletonLT(level)
                        : isDenseLT(level) || isCompressedLT(level);
    repeats = !isUniqueLT(level);
    return fits && isOrderedLT(level);
  });
}

Keys sparse_gpu::getLevelOrder(Type tensor, AffineMap indices) {
  SparseTensorType type(cast<RankedTensorType>(tensor));
  return Keys(type.getExpandedDimToLvl().compose(indices).getResults());
}

/// A tensor of its arrays, whose indices have full width unless it has those of
/// `stored`, and of the sizes of its levels.
static Value joinParts(ArrayBuilder &b, Attribute stored,
                       SmallVector<Value> parts, ArrayRef<Val> sizes,
                       Type wanted) {
  auto type = RankedTensorType::get(cast<ShapedType>(wanted).getShape(),
                                    getElementTypeOrSelf(parts.back()), stored);
  for (auto [part, array] : llvm::zip_equal(parts, SparseLayout(type).arrays))
    part = b.fold<tensor::CastOp>(array, part);
  llvm::append_range(parts, sizes);
  ImplicitLocOpBuilder builder = b.located();
  return castArrays(builder, join(builder, type, parts)[0], wanted);
}

StoredTensor::StoredTensor(ArrayBuilder &b, Value tensor, AffineMap indices)
    : order(getLevelOrder(tensor.getType(), indices)), b(b),
      type(sparse_tensor::getSparseTensorType(tensor)), indices(indices) {
  ImplicitLocOpBuilder builder = b.located();
  parts = split(builder, tensor);
  for (Value size : ArrayRef(parts).take_back(order.size()))
    sizes.push_back(b.wrap(size));
  parts.pop_back_n(order.size());
  values = parts.back();
}

Value StoredTensor::getPositions(size_t level) const {
  return parts[StorageLayout(type).getMemRefFieldIndex(
      SparseTensorFieldKind::PosMemRef, level)];
}

Val StoredTensor::getCoordinate(size_t level, Val at) const {
  if (type.isDenseLvl(level))
    return at % sizes[level];
  auto [field, stride] = StorageLayout(type).getFieldIndexAndStride(
      SparseTensorFieldKind::CrdMemRef, level);
  return b.readIndex(parts[field],
                     stride > 1 ? at * stride + (level - type.getAoSCOOStart())
                                : at);
}

Entries StoredTensor::list() const {
  auto at = [*this](Val place) {
    Entry entry = {Vals(indices.getNumDims()), b.read(values, place)};
    Vals keys(order.size());
    for (size_t level = order.size(); level-- > 0;) {
      keys[level] = getCoordinate(level, place);
      if (type.isDenseLvl(level))
        place = place / sizes[level];
      if (!type.isCompressedLvl(level) || level == 0)
        continue;
      Value positions = getPositions(level);
      Val parents = b.getSize(positions, 0) - 1;
      place = b.search(b.index(0), parents, [&](Val parent) {
        return b.readIndex(positions, parent + 1) > place;
      });
    }
    AffineMap toDims = type.isPermutation()
                           ? inversePermutation(type.getExpandedDimToLvl())
                           : type.getLvlToDim();
    for (auto [dim, coordinate] :
         llvm::enumerate(b.apply(toDims.getResults(), keys)))
      entry.point[indices.getDimPosition(dim)] = coordinate;
    return entry;
  };
  return {b.getSize(values, 0), order, at};
}

std::pair<Val, Val> StoredTensor::find(ArrayRef<Val> point,
                                       size_t depth) const {
  Val low = b.index(0), high = b.index(1);
  for (size_t level = 0; level < order.size(); ++level) {
    Val key = level < depth ? b.apply(order[level], point) : Val();
    if (type.isDenseLvl(level)) {
      Val count = high - low;
      low = key ? low * sizes[level] + key : low * sizes[level];
      high = key ? low + count : high * sizes[level];
      continue;
    }
    if (type.isCompressedLvl(level))
      for (Val *end : {&low, &high})
        *end = b.readIndex(getPositions(level), *end);
    if (!key)
      continue;
    auto keyAt = [&](Val at) { return getCoordinate(level, at); };
    low = b.search(low, high, [&](Val at) { return keyAt(at) >= key; });
    high = type.isUniqueLvl(level)
               ? low + b.countIf((low < high) & equal(keyAt(low), key))
               : b.search(low, high, [&](Val at) { return keyAt(at) > key; });
  }
  return {low, high};
}

std::pair<Val, Val> StoredTensor::lookUp(ArrayRef<Val> point) const {
  auto [low, high] = find(point, order.size());
  Val found = low < high, zero = b.zero(type.getElementType());
  return {found, select(found, b.read(values, low), zero)};
}

Value StoredTensor::withValues(Value others, Type wanted) const {
  SmallVector<Value> arrays = parts;
  arrays.back() = others;
  return joinParts(b, type.getEncoding(), arrays, sizes, wanted);
}

/// The size of a level, whose key is a dimension or a part of one.
static Val getLevelSize(ArrayBuilder &b, AffineExpr key, ArrayRef<Val> sizes) {
  if (key.getKind() == AffineExprKind::Mod)
    key = cast<AffineBinaryOpExpr>(key).getRHS();
  return b.apply(key, sizes);
}

Value sparse_gpu::assemble(ArrayBuilder &b, const Entries &given,
                           ArrayRef<Val> sizes, AffineMap indices,
                           Type wanted) {
  SparseTensorType type(cast<RankedTensorType>(wanted));
  Keys order = getLevelOrder(wanted, indices);
  Entries entries = sort(b, given, order, sizes);
  Val count = entries.count;
  auto keyOf = [&](size_t level, Val at) {
    return b.apply(order[level], entries.at(at).point);
  };

  // The positions of the level above, and the one that an entry lies under.
  Val slots = b.index(1);
  std::function<Val(Val)> slotOf = [&](Val) { return b.index(0); };
  auto findFirstUnder = [&](Val slot) {
    return b.search(b.index(0), count,
                    [&](Val at) { return slotOf(at) >= slot; });
  };
  SmallVector<Value> parts;
  Vals levelSizes;
  size_t last = order.size() - 1, together = type.getAoSCOOStart();
  for (size_t level = 0; level <= last; ++level) {
    Val size = levelSizes.emplace_back(getLevelSize(b, order[level], sizes));
    if (type.isDenseLvl(level)) {
      slots = slots * size;
      slotOf = [=, above = slotOf](Val at) {
        Val first = above(at) * size;
        return first + keyOf(level, at);
      };
      continue;
    }
    if (type.isCompressedLvl(level) && type.isUniqueLvl(level) &&
        level < last) {
      Value ranks = b.rank(count, [&](Val at) {
        return startsRun(b, entries, ArrayRef(order).take_front(level + 1), at);
      });
      parts.push_back(b.tabulateArray(slots + 1, [&](Val slot) {
        return b.read(ranks, findFirstUnder(slot));
      }));
      slots = b.read(ranks, count);
      parts.push_back(b.tabulateArray(slots, [&](Val slot) {
        return keyOf(level, b.findRanked(ranks, count, slot));
      }));
      slotOf = [&b, ranks](Val at) { return b.read(ranks, at + 1) - 1; };
      continue;
    }
    // From here, each entry has a position of its own.
    if (type.isCompressedLvl(level))
      parts.push_back(b.tabulateArray(slots + 1, findFirstUnder));
    if (level > together)
      continue;
    size_t stride = level == together ? order.size() - level : 1;
    parts.push_back(b.tabulateArray(count * stride, [&](Val at) {
      Val key = keyOf(level, at / stride);
      for (size_t next = 1; next < stride; ++next)
        key = select(equal(at % stride, next), keyOf(level + next, at / stride),
                     key);
      return key;
    }));
  }

  bool hasGaps = type.isDenseLvl(last);
  parts.push_back(b.tabulateArray(hasGaps ? slots : count, [&](Val slot) {
    if (!hasGaps)
      return entries.at(slot).value;
    Val at = findFirstUnder(slot), value = entries.at(at).value;
    return select((at < count) & equal(slotOf(at), slot), value,
                  b.zero(value.type()));
  }));
  return joinParts(b, type.getEncoding().withoutBitWidths(), parts, levelSizes,
                   wanted);
}
