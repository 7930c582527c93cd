//===- BufferizableOpInterfaceImpl.cpp - Our ops from tensors to memrefs --===//

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::sparse_gpu;

/// The operand in whose buffer the result is computed, if there is one.
static OpOperand *getDestination(Operation *op) {
  if (auto matmul = dyn_cast<MatmulOp>(op))
    return &matmul.getInitMutable();
  auto dot = dyn_cast<DotOp>(op);
  return dot && dot.getAcc() ? &dot.getAccMutable()[0] : nullptr;
}

static MemRefType getContiguousType(Value shaped) {
  auto type = cast<ShapedType>(shaped.getType());
  return MemRefType::get(type.getShape(), type.getElementType());
}

template <typename Into>
static void createInto(RewriterBase &rewriter, Operation *op, ValueRange inputs,
                       ValueRange outputs) {
  Into::create(rewriter, op->getLoc(), TypeRange(),
               llvm::to_vector(llvm::concat<Value>(inputs, outputs)),
               op->getAttrs());
}

template <>
void createInto<DotIntoOp>(RewriterBase &rewriter, Operation *op,
                           ValueRange inputs, ValueRange outputs) {
  auto dot = cast<DotOp>(op);
  auto into = DotIntoOp::create(
      rewriter, op->getLoc(), Type(), ValueRange(), inputs[0], inputs[1],
      inputs[2], outputs[0], dot.getSparsity(), dot.getLhsContractingDims(),
      dot.getRhsContractingDims(), dot.getLhsBatchingDims(),
      dot.getRhsBatchingDims(), dot.getAccumulate(), dot.getDeterministic(),
      dot.getBackendAttr(), dot.getKernelAttr(), dot.getConfigAttr(),
      inputs.take_back(dot.getEpilogueInputs().size()),
      dot.getEpilogueMapsAttr());
  into.getEpilogue().takeBody(dot.getEpilogue());
}

/// Whether a descriptor is sure to take the layout.
static bool hasUnitStride(MemRefType type) {
  return type.isStrided() &&
         llvm::is_contained(
             ArrayRef(type.getStridesAndOffset().first).take_back(2), 1);
}

namespace {
/// Bufferizes one op, after which it destroys any descriptors that it has made.
class OpBufferizer {
public:
  OpBufferizer(Operation *op, RewriterBase &rewriter,
               const BufferizationOptions &options, BufferizationState &state)
      : op(op), loc(op->getLoc()), rewriter(rewriter), options(options),
        state(state) {}

  /// The buffer of a tensor; any other value stays.
  Value getMemory(Value value) {
    if (!isa<TensorType>(value.getType()))
      return value;
    FailureOr<Value> buffer = getBuffer(rewriter, value, options, state);
    sound &= succeeded(buffer);
    return buffer.value_or(value);
  }

  SmallVector<Value> getMemories(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value it) { return getMemory(it); });
  }

  Value allocate(Value like, ValueRange sizes) {
    FailureOr<Value> buffer =
        options.createAlloc(rewriter, loc, getContiguousType(like), sizes);
    sound &= succeeded(buffer);
    return buffer.value_or(like);
  }

  Value allocate(Value like, function_ref<Value(int64_t)> getSize) {
    SmallVector<Value> sizes;
    for (auto [dim, size] : llvm::enumerate(getContiguousType(like).getShape()))
      if (ShapedType::isDynamic(size))
        sizes.push_back(getSize(dim));
    return allocate(like, sizes);
  }

  /// A layout that no descriptor takes goes through a copy.
  Value describe(Value memref, bool written = false, bool transposed = false) {
    auto type = dyn_cast<MemRefType>(memref.getType());
    if (!type)
      return memref;
    if (!hasUnitStride(type)) {
      Value given = memref;
      memref = allocate(given, [&](int64_t dim) {
        return rewriter.createOrFold<memref::DimOp>(loc, given, dim);
      });
      sound &= succeeded(options.createMemCpy(rewriter, loc, given, memref));
      if (written)
        copyBack = {memref, given};
    }
    if (transposed) {
      auto order = llvm::to_vector(llvm::seq(type.getRank()));
      std::swap(order.end()[-1], order.end()[-2]);
      memref = memref::TransposeOp::create(
          rewriter, loc, memref,
          AffineMapAttr::get(
              AffineMap::getPermutationMap(order, op->getContext())));
    }
    Operation *create =
        type.getRank() == 1
            ? CreateDnVecOp::create(rewriter, loc, memref).getOperation()
            : CreateDnMatOp::create(rewriter, loc, memref);
    return descriptors.emplace_back(create->getResult(0));
  }

  /// The product on descriptors, with the attributes and regions of `source`.
  template <typename Op, typename Source>
  void createProduct(Source source, std::array<Value, 3> operands,
                     bool transposed = false) {
    SmallVector<Value> inputs = getMemories(source.getEpilogueInputs());
    auto product = Op::create(rewriter, loc, operands[0], operands[1],
                              operands[2], source.getAlpha());
    for (NamedAttribute attribute : source->getAttrs())
      if (llvm::is_contained(Op::getAttributeNames(), attribute.getName()) &&
          attribute.getName() != Op::getOperandSegmentSizeAttr())
        product->setAttr(attribute.getName(), attribute.getValue());
    for (auto [to, from] :
         llvm::zip_equal(product->getRegions(), source->getRegions()))
      to.takeBody(from);
    product.getEpilogueInputsMutable().assign(inputs);
    if (transposed && !inputs.empty()) {
      AffineMap swap = AffineMap::getPermutationMap(ArrayRef<unsigned>{1, 0},
                                                    op->getContext());
      product.setEpilogueMapsAttr(
          rewriter.getAffineMapArrayAttr(llvm::map_to_vector(
              source.getEpilogueIndexingMaps(),
              [&](AffineMap map) { return map.compose(swap); })));
    }
  }

  LogicalResult finish(ValueRange results) {
    for (Value descriptor : descriptors) {
      if (isa<DnVecType>(descriptor.getType()))
        DestroyDnVecOp::create(rewriter, loc, descriptor);
      else
        DestroyDnMatOp::create(rewriter, loc, descriptor);
    }
    if (copyBack.first)
      sound &= succeeded(
          options.createMemCpy(rewriter, loc, copyBack.first, copyBack.second));
    if (sound)
      replaceOpWithBufferizedValues(rewriter, op, results);
    return success(sound);
  }

  template <typename Into>
  LogicalResult bufferizeInto() {
    SmallVector<Value> inputs = getMemories(op->getOperands()), outputs;
    if (!sound)
      return failure();
    if (isa<Into>(op)) {
      rewriter.modifyOpInPlace(op, [&] { op->setOperands(inputs); });
      return success();
    }
    ReifiedRankedShapedTypeDims shapes;
    if (OpOperand *destination = getDestination(op))
      outputs.push_back(inputs[destination->getOperandNumber()]);
    else if (failed(reifyResultShapes(rewriter, op, shapes)))
      return failure();
    for (auto [result, shape] : llvm::zip(op->getResults(), shapes))
      outputs.push_back(allocate(result, decomposeMixedValues(shape).second));
    if (sound)
      createInto<Into>(rewriter, op, inputs, outputs);
    return finish(outputs);
  }

  LogicalResult bufferize(MatmulOp matmul) {
    bool transposed = matmul.getModeC() != Mode::NonTranspose;
    Value out = getMemory(matmul.getInit());
    std::array<Value, 3> operands = {matmul.getSpmatA(),
                                     describe(getMemory(matmul.getB())),
                                     describe(out, true, transposed)};
    if (matmul.getType().getRank() == 1)
      createProduct<SpMVOp>(matmul, operands);
    else
      createProduct<SpMMOp>(matmul, operands, transposed);
    return finish(out);
  }

  LogicalResult bufferize(SampledMatmulOp sampled) {
    Value result = sparse_gpu::CloneOp::create(rewriter, loc, sampled.getType(),
                                               sampled.getPattern())
                       .getResult();
    createProduct<SDDMMOp>(sampled,
                           {describe(getMemory(sampled.getA())),
                            describe(getMemory(sampled.getB())), result});
    return finish(result);
  }

  LogicalResult bufferize(sparse_gpu::ToTensorOp convert) {
    auto size = SpMatGetSizeOp::create(rewriter, loc, convert.getSource());
    Value out =
        allocate(convert, [&](int64_t dim) { return size->getResult(dim); });
    ToDenseOp::create(rewriter, loc, Type(), ValueRange(), convert.getSource(),
                      describe(out));
    return finish(out);
  }

  LogicalResult bufferize(FromTensorOp convert) {
    Value dense = describe(getMemory(convert.getSource()));
    return finish(FromDenseOp::create(rewriter, loc, convert.getType(), dense)
                      ->getResults());
  }

private:
  Operation *op;
  Location loc;
  RewriterBase &rewriter;
  const BufferizationOptions &options;
  BufferizationState &state;
  SmallVector<Value> descriptors;
  std::pair<Value, Value> copyBack;
  bool sound = true;
};

/// `Into` is the same op on memrefs. Without one, the op runs on descriptors.
template <typename Op, typename Into>
struct Bufferizable
    : BufferizableOpInterface::ExternalModel<Bufferizable<Op, Into>, Op> {
  bool bufferizesToAllocation(Operation *op, Value) const {
    return !getDestination(op);
  }
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    auto matmul = dyn_cast<MatmulOp>(op);
    return !matmul || matmul.getAccumulate() || &operand != getDestination(op);
  }
  bool bufferizesToMemoryWrite(Operation *op, OpOperand &operand,
                               const AnalysisState &) const {
    return &operand == getDestination(op);
  }
  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &) const {
    if (&operand != getDestination(op))
      return {};
    return {{op->getResult(0), BufferRelation::Equivalent}};
  }

  FailureOr<BufferLikeType> getBufferType(Operation *op, Value result,
                                          const BufferizationOptions &options,
                                          const BufferizationState &state,
                                          SmallVector<Value> &stack) const {
    if (OpOperand *destination = getDestination(op))
      return bufferization::getBufferType(destination->get(), options, state,
                                          stack);
    return cast<BufferLikeType>(getContiguousType(result));
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    OpBufferizer bufferizer(op, rewriter, options, state);
    if constexpr (std::is_void_v<Into>)
      return bufferizer.bufferize(cast<Op>(op));
    else
      return bufferizer.bufferizeInto<Into>();
  }
};

/// For an op whose `Twin` changes the first of some contiguous memrefs.
template <typename Op, typename Twin>
struct InPlace
    : DstBufferizableOpInterfaceExternalModel<InPlace<Op, Twin>, Op> {
  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    SmallVector<Value> operands = OpBufferizer(op, rewriter, options, state)
                                      .getMemories(op->getOperands());
    if (llvm::any_of(TypeRange(operands), llvm::IsaPred<TensorType>))
      return failure();
    Location loc = op->getLoc();
    Value result = operands[0];
    for (Value &array : operands)
      if (auto type = dyn_cast<MemRefType>(array.getType());
          type && !hasUnitStride(type)) {
        Value copy = memref::AllocOp::create(
            rewriter, loc, memref::getMixedSizes(rewriter, loc, array),
            type.getElementType());
        memref::CopyOp::create(rewriter, loc, array, copy);
        array = copy;
      }
    Twin::create(rewriter, loc, TypeRange(), operands);
    if (operands[0] != result)
      memref::CopyOp::create(rewriter, loc, operands[0], result);
    replaceOpWithBufferizedValues(rewriter, op, result);
    return success();
  }
};
} // namespace

template <typename Op, typename Into = void>
static void attach(MLIRContext *context) {
  Op::template attachInterface<Bufferizable<Op, Into>>(*context);
}

void sparse_gpu::registerBufferizableOpInterfaceExternalModels(
    DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, SparseGPUDialect *) {
    attach<FromTensorOp>(context);
    attach<MatmulOp>(context);
    attach<SampledMatmulOp>(context);
    attach<sparse_gpu::ToTensorOp>(context);
    attach<DotOp, DotIntoOp>(context);
    attach<PackOp, PackOp>(context);
    attach<PackDenseOp, PackDenseOp>(context);
    attach<PruneOp, PruneIntoOp>(context);
    attach<CompressOp, CompressIntoOp>(context);
    attach<DecompressOp, DecompressIntoOp>(context);
    PrefixSumOp::attachInterface<InPlace<PrefixSumOp, PrefixSumInPlaceOp>>(
        *context);
    SortByKeyOp::attachInterface<InPlace<SortByKeyOp, SortByKeyInPlaceOp>>(
        *context);
    context->loadDialect<arith::ArithDialect, memref::MemRefDialect>();
  });
}
