//===- GenerateProducts.cpp - The code of CSR products and attention ------===//

#include "Generate.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu-rt/detail/kernels/MaskKernels.h"
#include "sparse-gpu-rt/detail/kernels/WeightKernels.h"
#include "sparse-gpu/CodeGen/Attention.h"
#include "sparse-gpu/CodeGen/Masks.h"
#include "sparse-gpu/CodeGen/Math.h"
#include "sparse-gpu/CodeGen/Products.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static Type getElement(Value descriptor) {
  Type element = getDescriptorElementType(descriptor.getType());
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? VectorType::get({2}, complex.getElementType()) : element;
}

static ProductSpec getSpec(ProductOpInterface op, Chip chip) {
  auto [a, b, c] = op.getDescriptors();
  sgpu::Operand left = getOperandInfo(a, op.getModeA());
  sgpu::Operand right = getOperandInfo(b, op.getModeB());
  bool sampled = op.getProduct() == sgpu::Product::SDDMM;
  auto sparse = cast<SpMatType>((sampled ? c : a).getType());
  Type index = sparse.getIndexType();
  ProductSpec spec = {op.getProduct(),
                      chip,
                      getElement(a),
                      getElement(c),
                      static_cast<int>(sgpu::bytesOf(*getRuntimeType(index))),
                      sampled
                          ? std::max(left.opCols(), right.opRows())
                          : std::max(right.opCols(), getOperandInfo(c).cols),
                      static_cast<bool>(op.getAlpha()),
                      op.getBeta() || op.getAccumulate(),
                      sampled,
                      isa<DnVecType>(c.getType())};
  if (ArrayRef<int64_t> block = sparse.getBlockShape();
      !block.empty() && llvm::all_of(block, [](int64_t side) {
        return side > 0 && side <= sgpu::weights::longestSide;
      })) {
    spec.blockRows = static_cast<int>(block.front());
    spec.blockCols = static_cast<int>(block.back());
  }
  spec.hasDot = isa<SpMVDotOp>(op);
  spec.isEll = sparse.getFormat() == Format::BlockedELL;
  spec.transposed = !sampled && op.getModeA() != Mode::NonTranspose;
  return spec;
}

/// A view of all the values, which for a dense matrix is a batch.
static Value getValues(Emitter &host, Value descriptor) {
  Type element = getDescriptorElementType(descriptor.getType());
  SmallVector<int64_t> unknown(3, ShapedType::kDynamic);
  MemRefType type = isa<DnMatType>(descriptor.getType())
                        ? MemRefType::get(unknown, element,
                                          StridedLayoutAttr::get(
                                              element.getContext(), 0, unknown))
                        : MemRefType::get({ShapedType::kDynamic}, element);
  return host.create<GetValuesOp>(type, Type(), ValueRange(), descriptor)
      .getValues();
}

static SmallVector<Val> getSizes(Emitter &host, Value result) {
  Value values = getValues(host, result);
  if (isa<DnVecType>(result.getType()))
    return {host.fold<memref::DimOp>(values, 0)};
  if (isa<DnMatType>(result.getType()))
    return {host.fold<memref::DimOp>(values, 1),
            host.fold<memref::DimOp>(values, 2)};
  auto query = host.create<SpMatGetSizeOp>(result);
  return {host.wrap(query.getRows()), host.wrap(query.getCols())};
}

/// Calls `generate` with all that the op says, after which its code holds the
/// regions.
static LogicalResult
withSpec(ProductOpInterface op, Chip chip,
         function_ref<LogicalResult(const ProductSpec &)> generate) {
  ProductSpec spec = getSpec(op, chip);
  if (!isFused(op))
    return generate(spec);
  auto fused = cast<EpilogueOpInterface>(op.getOperation());
  auto semiring = dyn_cast<SemiringOpInterface>(op.getOperation());
  if (semiring) {
    spec.reduce = semiring.getReduce();
    if (Region &multiply = semiring.getMultiply(); !multiply.empty()) {
      if (failed(expandMath(multiply)))
        return failure();
      Emitter::schedule(op);
      spec.multiply = &multiply.front();
    }
  }
  FailureOr<Epilogue> epilogue = failure();
  if (fused.hasEpilogue()) {
    epilogue = Epilogue::read(fused);
    if (failed(epilogue))
      return failure();
    spec.epilogue = &*epilogue;
  }
  if (failed(generate(spec)))
    return failure();

  replaceEpilogue(fused, [&](Emitter &host) {
    if (fused.getEpilogueInputs().empty())
      return SmallVector<Val>();
    return epilogue->getWords(host, getSizes(host, op.getDescriptors()[2]));
  });
  if (semiring)
    semiring.getMultiply().getBlocks().clear();
  return success();
}

LogicalResult sparse_gpu::attachVariants(ProductOpInterface op,
                                         Kernels &kernels) {
  auto [a, b, c] = op.getDescriptors();
  if (op.getBackend() == Backend::Library || op->hasAttr(variantsAttrName) ||
      llvm::any_of(op.getDescriptors(), isErased) ||
      !(isFused(op) || (sgpu::supportOf(op.getProduct(), getOperandInfo(a).type,
                                        getOperandInfo(c).type) &
                        sgpu::Generated)))
    return success();
  if (!isFused(op) &&
      cast<StrategyOpInterface>(*op).getKernel() == sgpu::generalKernel) {
    op->setAttr(variantsAttrName, ArrayAttr::get(op.getContext(), {}));
    return success();
  }
  return withSpec(op, kernels.chip, [&](const ProductSpec &spec) {
    return kernels.attach(op, spec, getFamilies(spec.product));
  });
}

/// The masked attention that can stand in for this one, if any.
static std::optional<MaskSpec> describeAsMasked(const AttentionSpec &of) {
  constexpr int64_t narrowest = 32;
  for (int64_t width : {of.depth, of.n})
    if (width < narrowest || width > sgpu::masks::widestHead || width % 8 != 0)
      return std::nullopt;
  if (of.input != of.output || of.input.getIntOrFloatBitWidth() != 16)
    return std::nullopt;
  MaskSpec spec{};
  spec.chip = of.chip;
  spec.element = of.input;
  spec.depth = static_cast<int>(of.depth);
  spec.width = static_cast<int>(of.n);
  spec.hasBitmaps = spec.hasScattered = true;
  spec.key = llvm::formatv("{0}_{1}_{2}", of.input, of.depth, of.n);
  return spec;
}

LogicalResult sparse_gpu::attachVariants(AttentionOp op, Kernels &kernels) {
  auto columnsOf = [](Value a, Value b) {
    return std::max(getOperandInfo(a).cols, getOperandInfo(b).cols);
  };
  AttentionSpec spec{};
  spec.chip = kernels.chip;
  spec.input = op.getValues().getType().getElementType();
  spec.output = op.getOut().getType().getElementType();
  spec.indexBytes = static_cast<int>(
      sgpu::bytesOf(op.getPattern().getType().getStorage().indexType));
  spec.n = columnsOf(op.getValues(), op.getOut());
  spec.depth = columnsOf(op.getQueries(), op.getKeys());
  std::vector<Variant> variants = listVariants(spec, getAttentionFamilies());
  std::optional<MaskSpec> masked = describeAsMasked(spec);
  if (masked)
    for (Variant &variant : listVariants(*masked, getMaskFamilies())) {
      variant.name = sgpu::masks::asAttention;
      variants.push_back(std::move(variant));
    }
  return kernels.attach(op, variants);
}

LogicalResult sparse_gpu::attachLoops(ProductOpInterface op,
                                      SymbolTable &symbols) {
  if (!isFused(op) || op->hasAttr(variantsAttrName))
    return success();
  return withSpec(op, Chip(), [&](const ProductSpec &spec) {
    op->setAttr(variantsAttrName, FlatSymbolRefAttr::get(symbols.insert(
                                      generateLoops(op.getLoc(), spec))));
    return success();
  });
}
