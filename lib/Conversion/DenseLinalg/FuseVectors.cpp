//===- FuseVectors.cpp - Ops that go along the same vectors become one ----===//

#include "Analysis/PlainDescriptors.h"
#include "Analysis/Search.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "sparse-gpu/CodeGen/Linalg.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUFUSEVECTORSPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

using linalg::LinalgOp;

/// How many ops another is moved past.
static constexpr size_t farthest = 128;
static constexpr size_t mostOperands = 16, mostTotals = 4, longestBody = 128;
/// As many as one block adds up.
static constexpr int64_t dotParts = 2048;

static bool isVector(Value operand) {
  auto type = dyn_cast<MemRefType>(operand.getType());
  return type && type.getRank() == 1;
}

/// The op, if it goes once along vectors, to write others or to total them.
static LinalgOp asSweep(Operation *any) {
  auto op = dyn_cast<LinalgOp>(any);
  if (!op || !op.hasPureBufferSemantics() || op.getNumLoops() != 1 ||
      op.getNumDpsInits() == 0 || isa<linalg::FillOp>(any) ||
      !llvm::all_of(*op.getBlock(),
                    [](Operation &it) { return isMemoryEffectFree(&it); }) ||
      !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
        return map.isIdentity() || map.getNumResults() == 0;
      }))
    return nullptr;
  auto isTotal = [&](OpOperand &it) {
    return !isVector(it.get()) && hasFreeOrder(op, it);
  };
  return op->hasAttr(vectorsAttrName) ||
                 llvm::all_of(op.getDpsInits(), isVector) ||
                 llvm::all_of(op.getDpsInitsMutable(), isTotal)
             ? op
             : nullptr;
}

/// The two vectors of an op that adds their dot product to a total.
static std::optional<std::array<Value, 2>> matchDot(LinalgOp op) {
  if (op.getNumDpsInits() != 1 || isVector(op.getDpsInits()[0]))
    return std::nullopt;
  Block *body = op.getBlock();
  Value total = body->getArguments().back();
  auto add =
      body->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  if (!add || !llvm::is_contained(add->getOperands(), total))
    return std::nullopt;
  auto product =
      add->getOperand(add.getLhs() == total).getDefiningOp<arith::MulFOp>();
  if (!product)
    return std::nullopt;
  std::array<Value, 2> vectors;
  for (auto [vector, given] :
       llvm::zip_equal(vectors, product->getOperands())) {
    auto wider = given.getDefiningOp<arith::ExtFOp>();
    auto factor = dyn_cast<BlockArgument>(wider ? wider.getIn() : given);
    if (!factor || factor.getOwner() != body ||
        !(factor.getType().isF32() || factor.getType().isF64()))
      return std::nullopt;
    vector = op.getMatchingOpOperand(factor)->get();
    if (!isVector(vector) ||
        !cast<MemRefType>(vector.getType()).getLayout().isIdentity())
      return std::nullopt;
  }
  return vectors;
}

/// Such an op can wait for one that moves past it.
static bool isPlainFree(Operation *op) {
  return isa<gpu::DeallocOp, memref::DeallocOp>(op) && op->getNumResults() == 0;
}

namespace {
/// The operands of one op that does what several do in turn.
struct Operands {
  explicit Operands(ArrayRef<LinalgOp> ops) {
    for (LinalgOp op : ops)
      for (Value init : op.getDpsInits())
        (isVector(init) ? vectors : totals).insert(init);
    for (LinalgOp op : ops)
      for (Value input : op.getDpsInputs())
        if (!vectors.contains(input))
          inputs.insert(input);
  }
  size_t size() const { return inputs.size() + vectors.size() + totals.size(); }

  SetVector<Value> inputs, vectors, totals;
};

class Fuser {
public:
  explicit Fuser(ModuleOp module) : uses(module) {}

  void joinDot(SpMVOp product) {
    Operation *source = product.getDnY().getDefiningOp();
    Type element = getDescriptorElementType(product.getDnY().getType());
    if (!source || !isPlainDescriptor(source) || isFused(product) ||
        product.getWorkspace() || product.getAsyncToken() ||
        product.getBackend() == Backend::Library ||
        product->hasAttr(variantsAttrName) ||
        llvm::any_of(cast<ProductOpInterface>(*product).getDescriptors(),
                     [&](Value it) {
                       return isErased(it) ||
                              getDescriptorElementType(it.getType()) != element;
                     }))
      return;
    Value y = source->getOperand(0);
    for (Operation *later : listLater(product, {y}, {})) {
      LinalgOp op = asSweep(later);
      auto factors =
          op && op->hasAttr(residentAttrName) ? matchDot(op) : std::nullopt;
      if (!factors || !llvm::is_contained(*factors, y))
        continue;
      Value other = (*factors)[(*factors)[0] == y];
      Operation *definition = other.getDefiningOp();
      bool exists = !definition ||
                    definition->getBlock() != product->getBlock() ||
                    definition->isBeforeInBlock(product);
      if (exists && other.getType() == y.getType() &&
          !uses.mayAlias(other, y) &&
          llvm::is_contained(listLater(product, {other}, {}), later))
        return replaceDot(product, op, other);
    }
  }

  /// Moves an op into a later one, if it can. It gives the op that now follows
  /// its place.
  Operation *sink(LinalgOp op) {
    LinalgOp best;
    size_t most = 0;
    Operands own(op);
    for (Operation *later :
         listLater(op, op.getDpsInputs(), op.getDpsInits())) {
      LinalgOp next = asSweep(later);
      if (!next || !canJoin(op, next))
        continue;
      size_t shared = llvm::count_if(
          llvm::concat<const Value>(own.inputs, own.vectors), [&](Value it) {
            return isVector(it) && llvm::is_contained(later->getOperands(), it);
          });
      if (shared > most)
        std::tie(best, most) = std::tuple(next, shared);
    }
    if (!best)
      return op->getNextNode();
    for (Operation &between : llvm::make_early_inc_range(
             llvm::make_range(op->getIterator(), best->getIterator())))
      if (isPlainFree(&between) &&
          meets(between.getOperands().back(), op->getOperands()))
        between.moveAfter(best);
    Operation *following = op->getNextNode();
    bool isAdjacent = following == best;
    Operation *joined = join(op, best);
    return isAdjacent ? joined : following;
  }

private:
  bool meets(Value buffer, ValueRange others) const {
    return isa<BaseMemRefType>(buffer.getType()) &&
           llvm::any_of(others,
                        [&](Value it) { return uses.mayAlias(buffer, it); });
  }

  /// The ops that follow, up to the first which something that reads and writes
  /// these buffers cannot be moved past.
  SmallVector<Operation *> listLater(Operation *op, ValueRange read,
                                     ValueRange written) const {
    auto isInTheWay = [&](Operation *it) {
      if (isMemoryEffectFree(it))
        return false;
      if (!isa<LinalgOp, gpu::AllocOp, gpu::DeallocOp, gpu::MemcpyOp,
               gpu::MemsetOp, memref::AllocOp, memref::DeallocOp,
               memref::LoadOp, memref::StoreOp>(it))
        return !isa<CreateDnVecOp, DestroyDnVecOp, RequireOp>(it);
      return llvm::any_of(it->getOperands(), [&](Value buffer) {
        return meets(buffer, written) ||
               (meets(buffer, read) &&
                hasEffect<MemoryEffects::Write, MemoryEffects::Free>(it,
                                                                     buffer));
      });
    };
    SmallVector<Operation *> later;
    while (later.size() < farthest && (op = op->getNextNode())) {
      later.push_back(op);
      if (!isPlainFree(op) && findOp(op, isInTheWay))
        break;
    }
    return later;
  }

  bool canJoin(LinalgOp first, LinalgOp second) const {
    Operands all({first, second});
    int64_t size = first.getStaticLoopRanges()[0],
            other = second.getStaticLoopRanges()[0];
    if (all.size() > mostOperands || all.totals.size() > mostTotals ||
        first.getBlock()->getOperations().size() +
                second.getBlock()->getOperations().size() >
            longestBody ||
        first->hasAttr(residentAttrName) != second->hasAttr(residentAttrName) ||
        failed(verifyCompatibleDims({size, other})))
      return false;
    for (OpOperand &a : first->getOpOperands())
      for (OpOperand &b : second->getOpOperands())
        if ((first.isDpsInit(&a) || second.isDpsInit(&b)) &&
            meets(a.get(), b.get()) &&
            (a.get() != b.get() || !isVector(a.get())))
          return false;
    return true;
  }

  static linalg::GenericOp
  createSweep(OpBuilder &builder, Location loc, ArrayRef<Value> inputs,
              ArrayRef<Value> inits,
              function_ref<void(OpBuilder &, Location, ValueRange)> body) {
    auto maps = llvm::map_to_vector(
        llvm::concat<const Value>(inputs, inits), [&](Value it) {
          return isVector(it) ? builder.getDimIdentityMap()
                              : AffineMap::get(1, 0, builder.getContext());
        });
    utils::IteratorType kind = isVector(inits.back())
                                   ? utils::IteratorType::parallel
                                   : utils::IteratorType::reduction;
    return linalg::GenericOp::create(builder, loc, inputs, inits, maps, kind,
                                     body);
  }

  static LinalgOp join(LinalgOp first, LinalgOp second) {
    Operands all({first, second});
    auto inits = llvm::to_vector_of<Value>(
        llvm::concat<const Value>(all.vectors, all.totals));
    OpBuilder outer(second);
    auto joined = createSweep(
        outer, second.getLoc(), all.inputs.getArrayRef(), inits,
        [&](OpBuilder &builder, Location loc, ValueRange arguments) {
          IRMapping elements;
          elements.map(all.inputs, arguments);
          elements.map(inits, arguments.take_back(inits.size()));
          for (LinalgOp op : {first, second}) {
            IRMapping values;
            for (OpOperand &operand : op->getOpOperands())
              values.map(op.getMatchingBlockArgument(&operand),
                         elements.lookup(operand.get()));
            for (Operation &inner : op.getBlock()->without_terminator())
              builder.clone(inner, values);
            for (OpOperand &init : op.getDpsInitsMutable())
              elements.map(init.get(),
                           values.lookupOrDefault(
                               op.getMatchingYieldValue(&init)->get()));
          }
          linalg::YieldOp::create(builder, loc,
                                  llvm::map_to_vector(inits, [&](Value it) {
                                    return elements.lookup(it);
                                  }));
        });
    if (Attribute resident = second->getAttr(residentAttrName))
      joined->setAttr(residentAttrName, resident);
    if (!all.vectors.empty() && !all.totals.empty())
      joined->setAttr(vectorsAttrName,
                      outer.getI64IntegerAttr(llvm::range_size(all.vectors)));
    first->erase();
    second->erase();
    return joined;
  }

  static void replaceDot(SpMVOp product, LinalgOp dot, Value other) {
    ImplicitLocOpBuilder builder(product.getLoc(), product);
    Value parts = gpu::AllocOp::create(
                      builder, MemRefType::get(dotParts, builder.getF64Type()),
                      Type(), ValueRange(), ValueRange(), ValueRange())
                      .getMemref();
    SpMVDotOp::create(builder, Type(), product.getAsyncDependencies(),
                      product.getSpmatA(), product.getDnX(), product.getDnY(),
                      product.getModeAAttr(), other, parts, product.getAlpha(),
                      product.getBeta(), Value(), product.getAccumulateAttr(),
                      product.getDeterministicAttr(), product.getBackendAttr(),
                      product.getKernelAttr());
    builder.setInsertionPoint(dot);
    createSweep(builder, dot.getLoc(), parts, dot.getDpsInits()[0],
                [](OpBuilder &inner, Location loc, ValueRange arguments) {
                  Value part = arguments[0], total = arguments[1];
                  if (part.getType() != total.getType())
                    part = arith::TruncFOp::create(inner, loc, total.getType(),
                                                   part);
                  linalg::YieldOp::create(
                      inner, loc,
                      Value(arith::AddFOp::create(inner, loc, total, part)));
                })
        ->setAttr(residentAttrName, builder.getUnitAttr());
    gpu::DeallocOp::create(builder, Type(), ValueRange(), parts);
    product.erase();
    dot->erase();
  }

  BufferUses uses;
};

struct FuseVectorsPass : impl::SparseGPUFuseVectorsPassBase<FuseVectorsPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!findOp(module, [](Operation *op) { return asSweep(op) != nullptr; }))
      return markAllAnalysesPreserved();
    Fuser fuser(module);
    for (Operation *op : findOps(module, llvm::IsaPred<SpMVOp>))
      fuser.joinDot(cast<SpMVOp>(op));
    module.walk<WalkOrder::PreOrder>([&](Block *block) {
      for (Operation *op = block->empty() ? nullptr : &block->front(); op;) {
        LinalgOp sweep = asSweep(op);
        op = sweep ? fuser.sink(sweep) : op->getNextNode();
      }
    });
  }
};
} // namespace
} // namespace mlir::sparse_gpu
