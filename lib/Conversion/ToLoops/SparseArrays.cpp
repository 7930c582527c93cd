//===- SparseArrays.cpp - A sparse tensor as its arrays -------------------===//

#include "SparseArrays.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using namespace mlir::sparse_tensor;

SparseLayout::SparseLayout(Type type) {
  SparseTensorType tensor(cast<RankedTensorType>(type));
  foreachFieldAndTypeInSparseTensor(tensor, [&](Type field, FieldIndex,
                                                SparseTensorFieldKind kind,
                                                Level level, LevelType) {
    if (auto array = dyn_cast<MemRefType>(field)) {
      arrays.push_back(
          RankedTensorType::get(array.getShape(), array.getElementType()));
      lengths.push_back({toSpecifierKind(kind), level});
    }
    return true;
  });
  lengths.back().level.reset();
  for (StorageSpecifierKind kind :
       {StorageSpecifierKind::LvlSize, StorageSpecifierKind::DimOffset,
        StorageSpecifierKind::DimStride})
    if (kind == StorageSpecifierKind::LvlSize || tensor.getEncoding().isSlice())
      for (Level level = 0; level < tensor.getLvlRank(); ++level)
        numbers.push_back({kind, level});
}

SmallVector<Type> sparse_gpu::getPartTypes(TypeRange types) {
  SmallVector<Type> parts;
  for (Type type : types) {
    if (!isEncoded(type)) {
      parts.push_back(type);
      continue;
    }
    SparseLayout layout(type);
    llvm::append_range(parts, layout.arrays);
    parts.append(layout.numbers.size(), IndexType::get(type.getContext()));
  }
  return parts;
}

SmallVector<Value> sparse_gpu::split(ImplicitLocOpBuilder &builder,
                                     ValueRange values) {
  SmallVector<Value> parts;
  for (Value value : values) {
    if (!isEncoded(value.getType()))
      parts.push_back(value);
    else
      llvm::append_range(parts,
                         UnrealizedConversionCastOp::create(
                             builder, getPartTypes(value.getType()), value)
                             .getResults());
  }
  return parts;
}

SmallVector<Value> sparse_gpu::join(ImplicitLocOpBuilder &builder,
                                    TypeRange types, ValueRange parts) {
  SmallVector<Value> values;
  for (Type type : types) {
    ValueRange own = parts.take_front(getPartTypes(type).size());
    parts = parts.drop_front(own.size());
    values.push_back(
        isEncoded(type) ? UnrealizedConversionCastOp::create(builder, type, own)
                              .getResult(0)
                        : own[0]);
  }
  return values;
}

static SmallVector<Value> getLevelSizes(ImplicitLocOpBuilder &builder,
                                        Value tensor) {
  return llvm::to_vector(
      ArrayRef(split(builder, tensor))
          .slice(SparseLayout(tensor.getType()).arrays.size(),
                 getSparseTensorType(tensor).getLvlRank()));
}

Value sparse_gpu::getDimSize(ImplicitLocOpBuilder &builder, Value tensor,
                             int64_t dim) {
  SparseTensorType type = getSparseTensorType(tensor);
  if (!type.isDynamicDim(dim))
    return arith::ConstantIndexOp::create(builder, type.getDimShape()[dim]);
  if (isEmpty(tensor))
    return tensor.getDefiningOp()->getOperand(
        type.getRankedTensorType().getDynamicDimIndex(dim));
  SmallVector<Value> sizes = getLevelSizes(builder, tensor);
  if (type.isPermutation())
    return sizes[toLvl(type.getEncoding(), dim)];
  // The last coordinates of the levels give the last of the dimension.
  auto last = llvm::map_to_vector(llvm::seq(sizes.size()), [&](size_t level) {
    return builder.getAffineDimExpr(level) - 1;
  });
  return affine::AffineApplyOp::create(
      builder,
      AffineMap::get(sizes.size(), 0,
                     type.getLvlToDim().getResult(dim).replaceDims(last) + 1),
      sizes);
}

Value sparse_gpu::getLength(ImplicitLocOpBuilder &builder, Value array) {
  return tensor::DimOp::create(builder, array,
                               cast<ShapedType>(array.getType()).getRank() - 1);
}

Value sparse_gpu::getMemory(ImplicitLocOpBuilder &builder, Value array) {
  auto type = cast<ShapedType>(array.getType());
  return bufferization::ToBufferOp::create(
      builder, MemRefType::get(type.getShape(), type.getElementType()), array,
      /*readOnly=*/true);
}

Value sparse_gpu::pick(ImplicitLocOpBuilder &builder, ArrayRef<Value> numbers,
                       Value position) {
  Value picked = numbers[0];
  for (auto [place, number] : llvm::enumerate(numbers))
    picked = builder.createOrFold<arith::SelectOp>(
        builder.createOrFold<arith::CmpIOp>(
            arith::CmpIPredicate::eq, position,
            arith::ConstantIndexOp::create(builder, place)),
        number, picked);
  return picked;
}

/// A view of one array. The coordinates of several levels may share one.
static Value viewArray(ImplicitLocOpBuilder &builder, Operation *op,
                       SparseTensorFieldKind kind, std::optional<Level> level) {
  Value tensor = op->getOperand(0);
  SparseTensorType type = getSparseTensorType(tensor);
  auto [field, stride] =
      StorageLayout(type).getFieldIndexAndStride(kind, level);
  SmallVector<Value> parts = split(builder, tensor);
  if (field >= parts.size())
    return nullptr;
  Value view = getMemory(builder, parts[field]);
  if (stride > 1 && isa<ToCoordinatesOp>(op)) {
    auto number = [&](int64_t it) -> Value {
      return arith::ConstantIndexOp::create(builder, it);
    };
    Value step = number(stride), length = getLength(builder, parts[field]);
    Value first = arith::MinUIOp::create(
        builder, number(*level - type.getAoSCOOStart()), length);
    Value count = arith::DivUIOp::create(builder, length, step);
    view = memref::SubViewOp::create(builder, view, first, count, step);
  }
  Type wanted = op->getResult(0).getType();
  return memref::CastOp::areCastCompatible(view.getType(), wanted)
             ? builder.createOrFold<memref::CastOp>(wanted, view)
             : nullptr;
}

bool sparse_gpu::answerQuery(Operation *op) {
  using Kind = SparseTensorFieldKind;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Value answer =
      TypeSwitch<Operation *, Value>(op)
          .Case([&](tensor::DimOp dim) {
            auto sizes = llvm::map_to_vector(
                llvm::seq(dim.getSource().getType().getRank()),
                [&](int64_t it) {
                  return getDimSize(builder, dim.getSource(), it);
                });
            return pick(builder, sizes, dim.getIndex());
          })
          .Case([&](LvlOp level) {
            return pick(builder, getLevelSizes(builder, level.getSource()),
                        level.getIndex());
          })
          .Case([&](NumberOfEntriesOp count) {
            Value tensor = count.getTensor();
            size_t values = SparseLayout(tensor.getType()).arrays.size() - 1;
            return getLength(builder, split(builder, tensor)[values]);
          })
          .Case([&](ToValuesOp) {
            return viewArray(builder, op, Kind::ValMemRef, std::nullopt);
          })
          .Case([&](ToPositionsOp array) {
            return viewArray(builder, op, Kind::PosMemRef, array.getLevel());
          })
          .Case([&](ToCoordinatesOp array) {
            return viewArray(builder, op, Kind::CrdMemRef, array.getLevel());
          })
          .Case([&](ToCoordinatesBufferOp array) {
            return viewArray(
                builder, op, Kind::CrdMemRef,
                getSparseTensorType(array.getTensor()).getAoSCOOStart());
          })
          .Case([](sparse_tensor::LoadOp load) { return load.getTensor(); })
          .Case<tensor::CastOp, ReinterpretMapOp>([&](auto view) -> Value {
            Type from = view.getSource().getType(), to = view.getType();
            if (!isEncoded(from) || getPartTypes(from) != getPartTypes(to) ||
                (isa<tensor::CastOp>(op) &&
                 getSparseTensorEncoding(from) != getSparseTensorEncoding(to)))
              return nullptr;
            return join(builder, to, split(builder, view.getSource()))[0];
          })
          .Default(Value());
  if (answer)
    IRRewriter(op).replaceOp(op, answer);
  return answer != nullptr;
}

static void receiveParts(Block &block) {
  for (BlockArgument argument : llvm::to_vector(block.getArguments())) {
    if (!isEncoded(argument.getType()))
      continue;
    SmallVector<Value> parts;
    for (Type type : getPartTypes(argument.getType()))
      parts.push_back(block.insertArgument(argument.getArgNumber(), type,
                                           argument.getLoc()));
    auto builder =
        ImplicitLocOpBuilder::atBlockBegin(argument.getLoc(), &block);
    argument.replaceAllUsesWith(join(builder, argument.getType(), parts)[0]);
    block.eraseArgument(argument.getArgNumber());
  }
}

/// The attributes of arguments or results, of which a part gets none.
static ArrayAttr spreadAttributes(ArrayAttr given, TypeRange types) {
  if (!given)
    return nullptr;
  SmallVector<Attribute> spread;
  for (auto [attributes, type] : llvm::zip_equal(given, types))
    spread.append(getPartTypes(type).size(),
                  isEncoded(type) ? DictionaryAttr::get(type.getContext())
                                  : attributes);
  return ArrayAttr::get(given.getContext(), spread);
}

static void takeParts(func::FuncOp function) {
  FunctionType type = function.getFunctionType();
  function.setArgAttrsAttr(
      spreadAttributes(function.getArgAttrsAttr(), type.getInputs()));
  function.setResAttrsAttr(
      spreadAttributes(function.getResAttrsAttr(), type.getResults()));
  function.setType(type.clone(getPartTypes(type.getInputs()),
                              getPartTypes(type.getResults())));
}

void sparse_gpu::passParts(Operation *root) {
  for (Operation *op : findCarriers(root)) {
    for (Region &region : op->getRegions())
      llvm::for_each(region, receiveParts);
    if (auto function = dyn_cast<func::FuncOp>(op))
      takeParts(function);
    if (!hasEncodedValue(op))
      continue;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    OperationState state(
        op->getLoc(), op->getName(), split(builder, op->getOperands()),
        getPartTypes(op->getResultTypes()), op->getAttrDictionary().getValue());
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    ValueRange parts = builder.insert(Operation::create(state))->getResults();
    op->replaceAllUsesWith(join(builder, op->getResultTypes(), parts));
    op->erase();
  }
}
