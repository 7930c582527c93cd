//===- Sparsify.cpp - Upstream's loops, and the copies around them --------===//

#include "HostFunctions.h"

#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SparseTensor/Transforms/Passes.h"
#include "sparse-gpu/Analysis/BufferUses.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The number that all of an operand's elements equal, if there is one.
static Value findNumber(OpBuilder &builder, Value operand) {
  if (!isa<ShapedType>(operand.getType()))
    return operand;
  if (auto fill = operand.getDefiningOp<linalg::FillOp>();
      fill && fill.value().getType() == getElementTypeOrSelf(operand))
    return fill.value();
  SplatElementsAttr splat;
  if (!matchPattern(operand, m_Constant(&splat)))
    return nullptr;
  return arith::ConstantOp::materialize(
      builder, splat.getSplatValue<Attribute>(), splat.getElementType(),
      operand.getLoc());
}

bool sparse_gpu::foldUniformOperands(linalg::GenericOp op) {
  OpBuilder builder(op);
  bool folded = false;
  for (OpOperand *input : op.getDpsInputOperands())
    if (Value number = isEncoded(input->get().getType())
                           ? nullptr
                           : findNumber(builder, input->get())) {
      op.getMatchingBlockArgument(input).replaceAllUsesWith(number);
      folded = true;
    }
  return folded;
}

void sparse_gpu::foldUniformOperands(func::FuncOp function) {
  for (Operation *op : findOps(function, llvm::IsaPred<linalg::LinalgOp>)) {
    if (isa<linalg::FillOp>(op) || !hasEncodedValue(op))
      continue;
    IRRewriter rewriter(op);
    auto loops = dyn_cast<linalg::GenericOp>(op);
    if (!loops)
      loops = linalg::generalizeNamedOp(rewriter, cast<linalg::LinalgOp>(op))
                  .value_or(nullptr);
    if (!loops || !foldUniformOperands(loops))
      continue;
    rewriter.setInsertionPoint(loops);
    (void)linalg::deduplicateOperandsAndRemoveDeadResults(
        rewriter, loops, /*removeOutputs=*/false);
  }
}

void sparse_gpu::startFromIdentities(func::FuncOp function) {
  function.walk([](sparse_tensor::ReduceOp reduce) {
    auto op = dyn_cast<linalg::GenericOp>(reduce->getParentOp());
    if (!op || op.getNumReductionLoops() == 0 || op->getNumResults() != 1 ||
        isEncoded(op.getType(0)) ||
        op.getBody()->getTerminator()->getOperand(0) != reduce)
      return;
    Value identity = reduce.getIdentity();
    if (op.getRegion().isAncestor(identity.getParentRegion())) {
      if (!matchPattern(identity, m_Constant()))
        return;
      identity.getDefiningOp()->moveBefore(op);
    }
    OpBuilder builder(op);
    OpOperand *output = op.getDpsInitOperand(0);
    output->set(
        linalg::FillOp::create(builder, op.getLoc(), identity, output->get())
            .getResult(0));
  });
}

void sparse_gpu::addSparsifier(OpPassManager &passes) {
  OpPassManager &functions = passes.nest<func::FuncOp>();
  functions.addPass(createLinalgGeneralizeNamedOpsPass());
  functions.addPass(createLowerSparseIterationToSCFPass());
  SparsificationOptions options(SparseParallelizationStrategy::kNone,
                                /*enableRT=*/false);
  passes.addPass(createSparsificationAndBufferizationPass(
      getBufferizationOptionsForSparsification(/*analysisOnly=*/false), options,
      /*createSparseDeallocs=*/true, options.enableRuntimeLibrary,
      /*enableBufferInitialization=*/false, /*vectorLength=*/0,
      /*enableVLAVectorization=*/false, /*enableSIMDIndex32=*/false,
      /*enableGPULibgen=*/false, options.sparseEmitStrategy,
      options.parallelizationStrategy));
  passes.addPass(memref::createExpandReallocPass());
}

namespace {
/// Rewrites the two ends of one function.
class Copier {
public:
  explicit Copier(func::FuncOp function)
      : builder(function.getLoc(), function.getContext()),
        body(function.front()) {}

  void takeArguments(TypeRange written) {
    builder.setInsertionPointToStart(&body);
    first = AllocScratchOp::create(
        builder, MemRefType::get({}, builder.getI8Type()), ValueRange());
    auto old = llvm::to_vector_of<Value>(body.getArguments());
    SmallVector<Value> copies;
    for (Type type : written) {
      if (isEncoded(type))
        takeSparse(type, copies);
      else if (isa<TensorType>(type))
        copies.push_back(download(addArgument(type), /*room=*/0));
      else
        copies.push_back(addArgument(type));
    }
    for (auto [argument, copy] : llvm::zip_equal(old, copies))
      argument.replaceAllUsesWith(copy);
    body.eraseArguments(0, old.size());
  }

  void giveResults(func::ReturnOp exit, TypeRange written) {
    builder.setInsertionPoint(exit);
    ValueRange old = exit.getOperands();
    SmallVector<Value> results;
    for (Type type : written) {
      size_t count = isEncoded(type) ? SparseLayout(type).arrays.size() + 1 : 1;
      if (isEncoded(type))
        giveSparse(type, old.take_front(count), results);
      else
        results.push_back(isa<TensorType>(type) ? upload(old[0]) : old[0]);
      old = old.drop_front(count);
    }
    FreeScratchOp::create(builder, first, /*onward=*/true);
    exit->setOperands(results);
  }

private:
  Value addArgument(Type type) {
    return body.addArgument(type, builder.getLoc());
  }

  IntegerAttr getLevel(const SpecifierField &field) {
    return field.level ? builder.getIndexAttr(*field.level) : nullptr;
  }

  SmallVector<Value> getDynamicSizes(Value memory) {
    SmallVector<Value> sizes;
    for (auto [dim, size] :
         llvm::enumerate(cast<MemRefType>(memory.getType()).getShape()))
      if (ShapedType::isDynamic(size))
        sizes.push_back(builder.createOrFold<memref::DimOp>(memory, dim));
    return sizes;
  }

  /// The first `length` elements of an array, in each member of a batch.
  Value takeFront(Value memory, Value length) {
    SmallVector<OpFoldResult> sizes =
        memref::getMixedSizes(builder, builder.getLoc(), memory);
    sizes.back() = length;
    SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0)),
        ones(sizes.size(), builder.getIndexAttr(1));
    return memref::SubViewOp::create(builder, memory, zeros, sizes, ones);
  }

  void copy(Value to, Value from) {
    gpu::MemcpyOp::create(builder, Type(), ValueRange(), to, from);
  }

  /// Upstream needs `room` in an empty array: it doubles a full one, and starts
  /// the view of each level one element further in.
  Value download(Value tensor, int64_t room) {
    Value source = getMemory(builder, tensor);
    SmallVector<Value> sizes = getDynamicSizes(source);
    Value length = room ? sizes.back() : nullptr;
    if (room)
      sizes.back() = arith::MaxUIOp::create(
          builder, length, arith::ConstantIndexOp::create(builder, room));
    Value memory = AllocScratchOp::create(builder, source.getType(), sizes);
    copy(room ? takeFront(memory, length) : memory, source);
    return memory;
  }

  Value upload(Value memory) {
    auto given = cast<MemRefType>(memory.getType());
    auto type = MemRefType::get(given.getShape(), given.getElementType());
    Value buffer = gpu::AllocOp::create(builder, type, Type(), ValueRange(),
                                        getDynamicSizes(memory), ValueRange())
                       .getMemref();
    copy(buffer, memory);
    return bufferization::ToTensorOp::create(
        builder, memref::getTensorTypeFromMemRefType(type), buffer,
        /*restrict=*/true, /*writable=*/true);
  }

  void takeSparse(Type type, SmallVector<Value> &fields) {
    SparseLayout layout(type);
    Value specifier = sparse_tensor::StorageSpecifierInitOp::create(
        builder, sparse_tensor::StorageSpecifierType::get(type));
    auto set = [&](const SpecifierField &field, Value number) {
      specifier = sparse_tensor::SetStorageSpecifierOp::create(
          builder, specifier, field.kind, getLevel(field), number);
    };
    for (auto [array, length] :
         llvm::zip_equal(layout.arrays, layout.lengths)) {
      Value given = addArgument(array);
      fields.push_back(download(given, /*room=*/layout.numbers.size()));
      set(length, getLength(builder, given));
    }
    for (const SpecifierField &number : layout.numbers)
      set(number, addArgument(builder.getIndexType()));
    fields.push_back(specifier);
  }

  void giveSparse(Type type, ValueRange fields, SmallVector<Value> &parts) {
    SparseLayout layout(type);
    auto get = [&](const SpecifierField &field) -> Value {
      return sparse_tensor::GetStorageSpecifierOp::create(
          builder, fields.back(), field.kind, getLevel(field));
    };
    for (auto [array, length] : llvm::zip(fields, layout.lengths))
      parts.push_back(upload(takeFront(array, get(length))));
    llvm::append_range(parts, llvm::map_range(layout.numbers, get));
  }

  ImplicitLocOpBuilder builder;
  Block &body;
  /// Parts the function's scratch memory from its callers'.
  Value first;
};
} // namespace

void sparse_gpu::addCopies(ModuleOp side, ArrayRef<HostFunction> functions) {
  side.walk([](Operation *op) {
    IRRewriter rewriter(op);
    if (auto alloc = dyn_cast<memref::AllocOp>(op))
      rewriter.replaceOpWithNewOp<AllocScratchOp>(op, alloc.getType(),
                                                  alloc.getDynamicSizes());
    else if (auto dealloc = dyn_cast<memref::DeallocOp>(op))
      rewriter.replaceOpWithNewOp<FreeScratchOp>(op, dealloc.getMemref(),
                                                 /*onward=*/false);
    else if (auto copy = dyn_cast<memref::CopyOp>(op))
      // Upstream would call its runner's library for a layout.
      rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, copy.getSource(),
                                                  copy.getTarget());
  });
  for (auto [function, written] : functions) {
    Copier copier(function);
    copier.takeArguments(written.getInputs());
    function.walk([&, results = written.getResults()](func::ReturnOp exit) {
      copier.giveResults(exit, results);
    });
    function.setType(written.clone(getPartTypes(written.getInputs()),
                                   getPartTypes(written.getResults())));
    function.removeArgAttrsAttr();
    function->setAttr(hostLoopsAttrName, UnitAttr::get(side.getContext()));
  }
}
