//===- Epilogue.cpp - The syntax and rules of an epilogue -----------------===//

#include "Epilogue.h"
#include "Verification.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

ParseResult sparse_gpu::parseEpilogue(
    OpAsmParser &parser,
    SmallVectorImpl<OpAsmParser::UnresolvedOperand> &inputs,
    SmallVectorImpl<Type> &types, ArrayAttr &maps, Region &region) {
  if (failed(parser.parseOptionalKeyword("epilogue")))
    return success();
  if (succeeded(parser.parseOptionalKeyword("ins")) &&
      (parser.parseLParen() || parser.parseOperandList(inputs) ||
       parser.parseColonTypeList(types) || parser.parseRParen()))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("maps")) &&
      parser.parseAttribute(maps))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("generated")))
    return success();
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseRegion(region, {}, /*enableNameShadowing=*/true))
    return failure();
  if (region.empty())
    return parser.emitError(start, "the epilogue is empty");
  return success();
}

void sparse_gpu::printEpilogue(OpAsmPrinter &printer, Operation *,
                               OperandRange inputs, TypeRange types,
                               ArrayAttr maps, Region &region) {
  if (region.empty() && !maps)
    return;
  printer << " epilogue ";
  if (!inputs.empty())
    printer << "ins(" << inputs << " : " << types << ") ";
  if (maps)
    printer << "maps " << maps << " ";
  if (region.empty())
    printer << "generated";
  else
    printer.printRegion(region);
}

bool sparse_gpu::isEpilogueNumber(Type type) {
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
             type) ||
         llvm::any_of(std::array{1, 8, 16, 32, 64},
                      [&](int bits) { return type.isSignlessInteger(bits); });
}

static LogicalResult verifyInput(Operation *op, size_t position, Type type,
                                 AffineMap map, ShapedType result) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto memref = dyn_cast<MemRefType>(type);
  bool onTensors = isa<TensorType>(result);
  bool isArray = onTensors ? tensor && !tensor.getEncoding()
                           : memref && memref.isStrided();
  if (!isEpilogueNumber(isArray ? getElementTypeOrSelf(type) : type))
    return op->emitOpError()
           << "epilogue input " << position << " must be a number or a "
           << (onTensors ? "tensor" : "strided memref") << " of numbers, not "
           << type;
  ArrayRef<int64_t> shape;
  if (isArray)
    shape = cast<ShapedType>(type).getShape();
  if (map.getNumDims() != result.getRank() ||
      map.getNumResults() != shape.size() || !map.isProjectedPermutation())
    return op->emitOpError()
           << "the map of epilogue input " << position << " must pick "
           << shape.size() << " of " << result.getRank()
           << " dimensions, but is " << AffineMapAttr::get(map);
  for (auto [dim, size] : llvm::enumerate(shape))
    if (int64_t wanted = result.getDimSize(map.getDimPosition(dim));
        differ(size, wanted))
      return op->emitOpError()
             << "dimension " << dim << " of epilogue input " << position
             << " is " << size << " but must be " << wanted;
  return success();
}

static LogicalResult verifyBody(Operation *op, StringRef name, Block &body,
                                TypeRange arguments, Type element) {
  if (body.getArgumentTypes() != arguments)
    return op->emitOpError() << name << " must take (" << arguments
                             << "), not (" << body.getArgumentTypes() << ")";
  if (body.empty() || !isa<YieldOp>(body.back()) ||
      body.back().getOperandTypes() != TypeRange(element))
    return op->emitOpError()
           << name << " must end in a sparse_gpu.yield of " << element;
  for (Operation &inner : llvm::drop_end(body)) {
    StringRef dialect = inner.getName().getDialectNamespace();
    if ((dialect == "arith" || dialect == "math" ||
         inner.hasTrait<OpTrait::ConstantLike>()) &&
        isMemoryEffectFree(&inner) &&
        llvm::all_of(inner.getResultTypes(), isEpilogueNumber))
      continue;
    InFlightDiagnostic error = op->emitOpError()
                               << name
                               << " may have only pure arith and math "
                                  "ops on numbers";
    error.attachNote(inner.getLoc()) << "'" << inner.getName() << "' is here";
    return error;
  }
  return success();
}

LogicalResult sparse_gpu::verifyEpilogue(EpilogueOpInterface op,
                                         TypeRange leading, ShapedType result) {
  TypeRange types = op.getEpilogueInputs().getTypes();
  ArrayAttr listed = op.getEpilogueMapsAttr();
  if (op.getEpilogue().empty()) {
    bool generated =
        listed && listed.empty() && op->hasAttr(variantsAttrName) &&
        llvm::all_of(types,
                     [](Type type) { return type.isSignlessInteger(64); });
    if (generated || (!listed && types.empty()))
      return success();
    return op.emitOpError() << "has the inputs or maps of an epilogue, but no "
                               "region";
  }

  SmallVector<AffineMap> maps = op.getEpilogueIndexingMaps();
  if (maps.size() != types.size())
    return op.emitOpError() << "the epilogue has " << types.size()
                            << " inputs but " << maps.size() << " maps";
  SmallVector<Type> arguments(leading);
  for (auto [position, type, map] : llvm::enumerate(types, maps)) {
    if (failed(verifyInput(op, position, type, map, result)))
      return failure();
    arguments.push_back(getElementTypeOrSelf(type));
  }
  return verifyBody(op, "the epilogue", op.getEpilogue().front(), arguments,
                    result.getElementType());
}

bool sparse_gpu::isFused(Operation *op) {
  auto semiring = dyn_cast<SemiringOpInterface>(op);
  auto epilogue = dyn_cast<EpilogueOpInterface>(op);
  return (epilogue && epilogue.hasEpilogue()) ||
         (semiring && (!semiring.getMultiply().empty() ||
                       semiring.getReduce() != Reduction::Sum));
}

static LogicalResult verifySemiring(SemiringOpInterface op, Type input,
                                    bool scaled) {
  Reduction reduce = op.getReduce();
  if (reduce == (input.isInteger() ? Reduction::Mean : Reduction::Or))
    return op.emitOpError() << "cannot take the " << stringifyReduction(reduce)
                            << " of " << input << " terms";
  if (scaled && reduce != Reduction::Sum && reduce != Reduction::Mean)
    return op.emitOpError() << "takes no alpha or beta with the reduction "
                            << stringifyReduction(reduce);
  if (op.getMultiply().empty())
    return success();
  return verifyBody(op, "the multiply region", op.getMultiply().front(),
                    {input, input}, getComputeType(input));
}

LogicalResult sparse_gpu::verifyFusion(Operation *op, sgpu::Product product,
                                       std::array<Value, 3> operands,
                                       bool scaled) {
  auto fused = dyn_cast<EpilogueOpInterface>(op);
  if (!fused || (!isFused(op) && fused.getEpilogueInputs().empty()))
    return success();
  if (llvm::any_of(operands, isErased))
    return op->emitOpError() << "needs the types of its operands for a region "
                                "or a reduction; cast the descriptors";
  Type input = getDescriptorElementType(operands[0].getType()),
       output = getDescriptorElementType(operands[2].getType());
  if (!sgpu::takesRegions(product, *getRuntimeType(input),
                          *getRuntimeType(getComputeType(output))))
    return op->emitOpError() << "cannot have a region or a reduction with "
                             << input << " elements";
  if (auto semiring = dyn_cast<SemiringOpInterface>(op);
      semiring && failed(verifySemiring(semiring, input, scaled)))
    return failure();

  SmallVector<Type> leading = {getComputeType(output)};
  if (product == sgpu::Product::SDDMM)
    leading.push_back(output);
  ArrayRef<int64_t> shape = getDescriptorShape(operands[2].getType());
  if (isa<ProductOpInterface>(op))
    return verifyEpilogue(fused, leading, MemRefType::get(shape, output));
  if (auto tensor = dyn_cast<TensorType>(operands[2].getType());
      tensor && tensor.getRank() == 3 && fused.hasEpilogue())
    return op->emitOpError() << "cannot have an epilogue on a batch";
  return verifyEpilogue(fused, leading, RankedTensorType::get(shape, output));
}
