//===- GenerateDot.cpp - The kernels or host loops of a packed_dot --------===//

#include "Generate.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/CodeGen/Dot.h"
#include "sparse-gpu/CodeGen/Products.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The number of elements, or -1 if it is dynamic or overflows.
static int64_t countOf(ArrayRef<int64_t> sizes) {
  int64_t count = 1;
  for (int64_t size : sizes)
    if (size < 0 || llvm::MulOverflow(count, size, count))
      return -1;
  return count;
}

/// The order of a memref whose columns start at dimension `colsFrom`.
static sgpu::DenseOrder getOrder(MemRefType type, size_t rowsFrom,
                                 size_t colsFrom) {
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  if (colsFrom < strides.size() && strides.back() == 1)
    return sgpu::DenseOrder::RowMajor;
  return rowsFrom < colsFrom && strides[colsFrom - 1] == 1
             ? sgpu::DenseOrder::ColumnMajor
             : sgpu::DenseOrder::Any;
}

static DotSpec getSpec(PackedDotOp op, Chip chip, const Epilogue *epilogue) {
  PackedType weights = op.getWeights().getType();
  MemRefType dense = op.getDense().getType(), out = op.getOut().getType();
  size_t batch = weights.getBatch(), depth = weights.getContracting();
  size_t rows = weights.getShape().size() - batch - depth;
  ArrayRef<int64_t> cols = dense.getShape().drop_front(batch + depth);
  MmaConfigAttr config = op.getConfigAttr();
  sgpu::MmaRequest request = config ? config.getRequest() : sgpu::MmaRequest();
  request.component = getDotType(weights.getElementType());
  return {
      chip,
      weights.getElementType(),
      out.getElementType(),
      std::max(countOf(cols), countOf(out.getShape().take_back(cols.size()))),
      getOrder(dense, batch, batch + depth),
      getOrder(out, batch, batch + rows),
      op.getAccumulate(),
      epilogue,
      {batch, rows, cols.size()},
      request,
      op.getKernel().has_value()};
}

static LogicalResult checkInstructions(PackedDotOp op, const DotSpec &spec) {
  if (!sgpu::getMmaConfigs(spec.chip, spec.request).empty())
    return success();
  InFlightDiagnostic error = op.emitOpError()
                             << "has no instruction for " << spec.input;
  if (MmaConfigAttr config = op.getConfigAttr())
    error << " and " << config;
  return error << "; " << sgpu::describeMmaConfigs(spec.chip);
}

static SmallVector<Val> getSizes(Emitter &host, TypedValue<MemRefType> memref) {
  return llvm::map_to_vector(
      llvm::seq(memref.getType().getRank()),
      [&](int64_t dim) { return host.fold<memref::DimOp>(memref, dim); });
}

/// The product as that of a sparse matrix, in each format that it may have.
static SmallVector<ProductSpec> getMatrixSpecs(PackedDotOp op,
                                               const DotSpec &dot) {
  PackedType weights = op.getWeights().getType();
  ProductSpec spec{};
  spec.product = sgpu::Product::SpMM;
  spec.chip = dot.chip;
  spec.input = dot.input;
  spec.output = op.getOut().getType().getElementType();
  spec.indexBytes = sizeof(int32_t);
  spec.n = dot.n;
  spec.hasBeta = op.getAccumulate();
  spec.vectorResult = op.getOut().getType().getRank() == 1;
  spec.epilogue = dot.epilogue;
  spec.mustExpand = op.getTransposed();
  if (spec.mustExpand)
    return {spec};

  auto mayBe = [&](Packing format) {
    return llvm::is_contained({format, Packing::Auto}, weights.getFormat());
  };
  SmallVector<ProductSpec> specs;
  if (mayBe(Packing::Unstructured))
    specs.emplace_back(spec).hasBitmaps = true;
  for (int32_t side : sgpu::packedBlocks)
    if (mayBe(Packing::Blocks) &&
        (weights.getBlock() == 0 || weights.getBlock() == side)) {
      spec.blockRows = spec.blockCols = side;
      specs.push_back(spec);
    }
  return specs;
}

LogicalResult sparse_gpu::attachVariants(PackedDotOp op, Kernels &kernels) {
  if (op.getBackend() == Backend::Library || op->hasAttr(variantsAttrName))
    return success();
  FailureOr<Epilogue> epilogue = failure();
  if (op.hasEpilogue())
    epilogue = Epilogue::read(op);
  if (op.hasEpilogue() && failed(epilogue))
    return failure();
  DotSpec spec =
      getSpec(op, kernels.chip, op.hasEpilogue() ? &*epilogue : nullptr);
  if (failed(checkInstructions(op, spec)))
    return failure();
  std::vector<Variant> variants;
  if (!op.getTransposed() &&
      llvm::is_contained({Packing::TwoFour, Packing::Auto},
                         op.getWeights().getType().getFormat()))
    variants = listVariants(spec, getDotFamilies());
  SmallVector<ProductSpec> others = getMatrixSpecs(op, spec);
  for (const ProductSpec &other : others)
    llvm::append_range(variants, listVariants(other, getWeightFamilies()));
  if (failed(kernels.attach(op, variants)))
    return failure();
  if (spec.epilogue)
    replaceEpilogue(op, [&](Emitter &host) {
      SmallVector<Val> sizes = getSizes(host, op.getOut());
      SmallVector<Val> words = llvm::map_to_vector(
          sizes, [&](Val size) { return size.to(host.i64Type()); });
      words.append(epilogue->getWords(host, sizes));
      return words;
    });
  return success();
}

LogicalResult sparse_gpu::splitEpilogue(PackedDotOp op) {
  if (op.getEpilogue().empty())
    return success();
  FailureOr<Epilogue> epilogue = Epilogue::read(op);
  if (failed(epilogue))
    return failure();
  TypedValue<MemRefType> out = op.getOut();
  Type sumType = op.getEpilogue().getArgument(0).getType();

  emitBefore(op, [&](Emitter &host) {
    SmallVector<Val> sizes = getSizes(host, out), coordinates;
    SmallVector<Val> words = epilogue->getWords(host, sizes);
    Value sums =
        host.create<AllocScratchOp>(
                MemRefType::get(
                    SmallVector<int64_t>(sizes.size(), ShapedType::kDynamic),
                    sumType),
                llvm::to_vector_of<Value>(sizes))
            .getMemref();
    host.create<PackedDotOp>(op.getWeights(), op.getDense(), sums)
        .setTransposed(op.getTransposed());

    std::function<void()> nest = [&] {
      if (coordinates.size() < sizes.size())
        return host.loop(0, sizes[coordinates.size()], 1, [&](Val index) {
          coordinates.push_back(index);
          nest();
        });
      auto position = llvm::to_vector_of<Value>(coordinates);
      Val sum = host.wrap(host.create<memref::LoadOp>(sums, position));
      if (op.getAccumulate())
        sum = sum +
              host.wrap(host.create<memref::LoadOp>(out, position)).to(sumType);
      for (Val &coordinate : coordinates)
        coordinate = coordinate.to(host.i64Type());
      Val element = epilogue->emit(host, sum, coordinates, words, 0);
      host.create<memref::StoreOp>(element, out, position);
    };
    nest();
    host.create<FreeScratchOp>(sums);
    return SmallVector<Val>();
  });

  IRRewriter rewriter(op);
  if (Value token = op.getAsyncToken())
    rewriter.replaceOpWithNewOp<gpu::WaitOp>(op, token.getType(),
                                             op.getAsyncDependencies());
  else
    rewriter.eraseOp(op);
  return success();
}
