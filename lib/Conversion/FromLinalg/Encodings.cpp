//===- Encodings.cpp - Sparse tensors as descriptors ----------------------===//

#include "Encodings.h"
#include "IR/CaughtError.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using sparse_tensor::LevelFormat;
using sparse_tensor::LevelType;

std::optional<int64_t> sparse_gpu::getTwoFourDimension(Type type) {
  auto encoding = sparse_tensor::getSparseTensorEncoding(type);
  if (!encoding)
    return std::nullopt;
  LevelType last = encoding.getLvlTypes().back();
  auto within =
      dyn_cast<AffineBinaryOpExpr>(encoding.getDimToLvl().getResults().back());
  if (!last.isa<LevelFormat::NOutOfM>() || last.getN() != 2 ||
      last.getM() != 4 || !within)
    return std::nullopt;
  return cast<AffineDimExpr>(within.getLHS()).getPosition();
}

/// The format, and the size of its blocks.
static std::optional<std::pair<Format, SmallVector<int64_t>>>
getFormat(sparse_tensor::SparseTensorEncodingAttr encoding) {
  std::string levels;
  for (LevelType level : encoding.getLvlTypes())
    levels += level.isa<LevelFormat::Dense, LevelFormat::Batch>() ? 'd'
              : level.isa<LevelFormat::Compressed>()              ? 'c'
              : level.isa<LevelFormat::Singleton>()               ? 's'
                                                                  : '?';
  AffineMap map = encoding.getDimToLvl();
  if (encoding.isSlice())
    return std::nullopt;
  // Rows that are left out become empty ones.
  if ((levels == "dc" || levels == "cc") && map.isPermutation())
    return {{map.isIdentity() ? Format::CSR : Format::CSC, {}}};
  if (levels == "cs" && map.isPermutation())
    return {{Format::COO, {}}};
  if (levels == "ddc" && map.isIdentity())
    return {{Format::CSR, {}}};
  if (levels != "dcdd" || map.getNumDims() != 2 ||
      !sparse_tensor::isBlockSparsity(map))
    return std::nullopt;
  SmallVector<int64_t> block(2);
  for (AffineExpr level : map.getResults().take_back(2)) {
    auto within = dyn_cast<AffineBinaryOpExpr>(level);
    if (!within || within.getKind() != AffineExprKind::Mod)
      return std::nullopt;
    block[cast<AffineDimExpr>(within.getLHS()).getPosition()] =
        cast<AffineConstantExpr>(within.getRHS()).getValue();
  }
  return {{Format::BSR, block}};
}

Type sparse_gpu::convertEncoded(Type type, Location loc) {
  auto tensor = cast<RankedTensorType>(type);
  if (getTwoFourDimension(type))
    return tensor.dropEncoding();
  auto encoding = sparse_tensor::getSparseTensorEncoding(type);
  auto complain = [&] {
    return emitError(loc) << "no descriptor holds " << type << ": ";
  };
  auto format = getFormat(encoding);
  if (!format) {
    complain() << "the encoding must be CSR, CSC, COO, DCSR, DCSC, BSR, a "
                  "batch of CSR, or 2:4";
    return nullptr;
  }
  if (encoding.getExplicitVal()) {
    complain() << "its values are not stored";
    return nullptr;
  }
  auto isNarrow = [](unsigned width) { return width != 0 && width <= 32; };
  Type index = IntegerType::get(type.getContext(),
                                isNarrow(encoding.getPosWidth()) &&
                                        isNarrow(encoding.getCrdWidth())
                                    ? 32
                                    : 64);
  if (encoding.getPosWidth() == 0 && encoding.getCrdWidth() == 0)
    index = IndexType::get(type.getContext());
  return SpMatType::getChecked(
      complain, type.getContext(), tensor.getShape().take_back(2),
      tensor.getElementType(), format->first, index, ArrayRef(format->second));
}

std::optional<std::string> sparse_gpu::findObstacle(Type type) {
  auto error = catchError(type.getContext(), [&] {
    return success(convertEncoded(type, UnknownLoc::get(type.getContext())) !=
                   nullptr);
  });
  return error ? std::optional(error->message) : std::nullopt;
}

Value sparse_gpu::findImported(Value tensor) {
  auto wrapper = tensor.getDefiningOp<UnrealizedConversionCastOp>();
  return wrapper ? wrapper.getInputs()[0] : nullptr;
}

Value DescriptorBuilder::unwrap(Value tensor) {
  if (!isEncoded(tensor.getType()))
    return tensor;
  if (Value imported = findImported(tensor))
    return imported;
  return UnrealizedConversionCastOp::create(
             builder, tensor.getLoc(), convertEncoded(tensor.getType(), loc),
             tensor)
      .getResult(0);
}

Value DescriptorBuilder::convert(Value matrix, SpMatType type, Mode mode) {
  auto from = cast<SpMatType>(matrix.getType());
  if (from.getElementType() != type.getElementType())
    return ConvertValuesOp::create(
               builder, type,
               convert(matrix, type.clone(from.getElementType()), mode))
        .getResult();
  if (mode != Mode::NonTranspose)
    return TransposeOp::create(builder, type, matrix).getResult();
  if (from == type)
    return matrix;
  if (std::tuple(from.getFormat(), from.getStorage().indexType,
                 from.getBlockShape()) ==
      std::tuple(type.getFormat(), type.getStorage().indexType,
                 type.getBlockShape()))
    return CastOp::create(builder, type, matrix);
  return ConvertOp::create(builder, type, matrix).getResult();
}

Value DescriptorBuilder::wrap(Value value, Type type) {
  Type wanted = isEncoded(type) ? convertEncoded(type, loc) : type;
  if (auto sparse = dyn_cast<SpMatType>(wanted))
    value = convert(value, sparse);
  else if (value.getType() != wanted)
    value = tensor::CastOp::create(builder, wanted, value);
  if (wanted == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, type, value).getResult(0);
}

SpMatGetSizeOp DescriptorBuilder::measure(Value matrix) {
  for (;;) {
    Operation *source = matrix.getDefiningOp();
    if (auto product = dyn_cast_if_present<SampledMatmulOp>(source))
      matrix = product.getPattern();
    else if (isa_and_present<CastOp, ConvertValuesOp>(source))
      matrix = source->getOperands().back();
    else
      return SpMatGetSizeOp::create(builder, matrix);
  }
}

Value DescriptorBuilder::getSize(Value tensor, int64_t dim) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (!type.isDynamicDim(dim))
    return arith::ConstantIndexOp::create(builder, type.getDimSize(dim));
  if (isEmpty(tensor))
    return tensor.getDefiningOp()->getOperand(type.getDynamicDimIndex(dim));
  Value plain = unwrap(tensor);
  if (!isa<SpMatType>(plain.getType()))
    return builder.createOrFold<tensor::DimOp>(plain, dim);
  Type index = builder.getIndexType();
  if (type.getRank() == 3 && dim == 0)
    return GetStridedBatchOp::create(builder, {index, index}, plain).getCount();
  // A map that is fused into another is not kept for its shape.
  while (auto map = plain.getDefiningOp<MapEntriesOp>())
    plain = map.getSource();
  return measure(plain)->getResult(dim - (type.getRank() - 2));
}

void DescriptorBuilder::requireWidths(Value tensor) {
  auto type = dyn_cast<SpMatType>(convertEncoded(tensor.getType(), loc));
  if (!type)
    return;
  unsigned stored = type.getIndexType().isInteger(32) ? 32 : 64;
  // `number`, in units of `unit`, must not exceed 2^width - `reserved`.
  auto require = [&](function_ref<Value()> getNumber, int64_t unit,
                     unsigned width, int reserved, StringRef message) {
    if (width == 0 || width >= stored)
      return;
    Value number = getNumber();
    Value most = arith::ConstantIndexOp::create(
        builder, ((int64_t(1) << width) - reserved) * unit);
    RequireOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::ule, number, most),
        (message + " of " + Twine(width) + " bits").str(), number);
  };
  auto encoding = sparse_tensor::getSparseTensorEncoding(tensor.getType());
  SmallVector<int64_t> block(type.getBlockShape());
  block.resize(encoding.getDimRank(), 1);
  require([&] { return measure(unwrap(tensor)).getNnz(); }, block[0] * block[1],
          encoding.getPosWidth(), 1, "{0} entries do not fit positions");
  for (auto [level, index] : llvm::zip_equal(
           encoding.getLvlTypes(), encoding.getDimToLvl().getResults()))
    for (unsigned dim = 0; dim < block.size(); ++dim)
      if (level.hasSparseSemantic() && index.isFunctionOfDim(dim))
        require([&] { return getSize(tensor, dim); }, block[dim],
                encoding.getCrdWidth(), 0,
                "a size of {0} does not fit coordinates");
}
