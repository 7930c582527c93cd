//===- FromLinalg.cpp - linalg on sparse tensors as our ops ---------------===//

#include "Forms.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "sparse-gpu/Conversion/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_CONVERTLINALGTOSPARSEGPUPASS
#include "sparse-gpu/Conversion/Passes.h.inc"

static void forEachValue(Operation *root, function_ref<void(Value)> visit) {
  root->walk([&](Block *block) {
    llvm::for_each(block->getArguments(), visit);
    for (Operation &op : *block)
      llvm::for_each(op.getResults(), visit);
  });
}

/// Makes an scf.if of a choice between two whole sparse tensors.
static void branchOn(arith::SelectOp select) {
  if (!isEncoded(select.getType()) ||
      isa<TensorType>(select.getCondition().getType()))
    return;
  auto give = [](Value tensor) {
    return [=](OpBuilder &builder, Location loc) {
      scf::YieldOp::create(builder, loc, tensor);
    };
  };
  IRRewriter(select).replaceOpWithNewOp<scf::IfOp>(
      select, select.getCondition(), give(select.getTrueValue()),
      give(select.getFalseValue()));
}

/// Makes a linalg.generic of each arith or math op on sparse tensors.
static void generalizeElementwise(Operation *root) {
  SmallVector<Operation *> ops = findOps(root, [](Operation *op) {
    return OpTrait::hasElementwiseMappableTraits(op) && hasEncodedValue(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(root->getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(patterns);
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig()
          .setStrictness(GreedyRewriteStrictness::ExistingOps)
          .enableFolding(false));
  // Where upstream makes an output, that lacks the result's encoding.
  root->walk([](linalg::GenericOp op) {
    for (auto [out, result] : llvm::zip(op.getOutputs(), op->getResults()))
      Value(out).setType(result.getType());
  });
}

static void requireArgumentWidths(func::FuncOp function, ImportedTypes &types) {
  for (BlockArgument argument : function.getArguments())
    if (types.convert(argument.getType()) != argument.getType())
      DescriptorBuilder(argument.getLoc(),
                        OpBuilder::atBlockBegin(&function.front()))
          .requireWidths(argument);
}

/// Whether an op stays although nothing is wrong with it: its data is the
/// host's anyway, or it computes nothing.
static bool belongsOutside(Operation *op, ImportedTypes &types) {
  using namespace sparse_tensor;
  if (makesEmpty(op) || op->hasTrait<OpTrait::ConstantLike>() ||
      isa<ExtractIterSpaceOp, NewOp, OutOp, PrintOp>(op))
    return true;
  if (auto fill = dyn_cast<linalg::FillOp>(op))
    return isEmpty(fill.output()) && isZero(fill.value()) &&
           types.findObstacle(fill.output().getType());
  if (SparseElementsAttr entries; isa<sparse_tensor::ConvertOp>(op))
    return matchPattern(op->getOperand(0), m_Constant(&entries));
  if (!isa<sparse_tensor::LoadOp, LvlOp, NumberOfEntriesOp, ReinterpretMapOp,
           ToCoordinatesBufferOp, ToCoordinatesOp, ToPositionsOp, ToValuesOp,
           tensor::CastOp, tensor::DimOp>(op))
    return false;
  Value tensor = op->getOperand(0);
  Operation *source = tensor.getDefiningOp();
  return isEncoded(tensor.getType()) &&
         (types.findObstacle(tensor.getType()) ||
          (source && !handsOn(source) && !makesEmpty(source) &&
           !findImported(tensor)));
}

/// The result of our ops, which have replaced an op; or why nothing has
/// changed.
using Outcome = std::variant<Value, Declined>;

/// A rehearsal changes nothing either way, and gives null.
static Outcome importAs(Operation *op, bool isRehearsal,
                        function_ref<Match(Draft &)> findForm) {
  Draft draft(op);
  Match match = findForm(draft);
  if (auto *declined = std::get_if<Declined>(&match))
    return *declined;
  Value result = rewrite(draft, std::get<Form>(match));
  if (std::optional<Declined> objection = draft.findObjection())
    return *objection;
  if (isRehearsal)
    return Value();
  draft.commit(result);
  return result;
}

static Outcome tryImport(Operation *op, ImportedTypes &types,
                         bool isRehearsal = false) {
  for (Type type : llvm::concat<Type>(llvm::to_vector(op->getOperandTypes()),
                                      llvm::to_vector(op->getResultTypes())))
    if (isEncoded(type))
      if (const std::optional<std::string> &obstacle = types.findObstacle(type))
        return decline(*obstacle);
  auto outcome = importAs(op, isRehearsal, [](Draft &draft) {
    return isa<linalg::LinalgOp>(draft.op) ? matchLinalgOp(draft)
                                           : matchTensorOp(draft.op);
  });
  if (std::holds_alternative<Value>(outcome))
    return outcome;
  return importAs(op, isRehearsal, [&](Draft &draft) -> Match {
    if (std::optional<MapForm> map = matchMap(draft))
      return *map;
    return std::get<Declined>(outcome);
  });
}

/// Erases what nothing uses, among the ops that the import leaves or makes.
static void eraseDead(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->use_empty() &&
        (isa<CastOp, ConvertValuesOp, MapEntriesOp, SampledMatmulOp,
             UnrealizedConversionCastOp>(op) ||
         makesEmpty(op)))
      op->erase();
  });
}

static bool needsImport(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  return isSparseWork(op) ||
         (function && (llvm::any_of(function.getArgumentTypes(), isEncoded) ||
                       llvm::any_of(function.getResultTypes(), isEncoded)));
}

static LogicalResult importAll(Operation *root, bool partial) {
  // Bufferization needs `restrict`, which upstream's GPU code generation
  // omits.
  root->walk([&](bufferization::ToTensorOp op) {
    if (!partial &&
        llvm::any_of(op.getBuffer().getUsers(), llvm::IsaPred<gpu::MemcpyOp>))
      op.setRestrict(true);
  });

  // Lifetimes are worked out afresh, and such a use would hinder fusion.
  root->walk([&](bufferization::DeallocTensorOp op) {
    if (!partial || isEncoded(op.getTensor().getType()))
      op.erase();
  });

  if (!findOp(root, needsImport))
    return success();

  root->walk(branchOn);
  generalizeElementwise(root);
  makeResultsSparse(root);
  spellOutZeroRules(root);
  groupInsertions(root);
  shareSparseTensors(root);
  DenseSet<Value> usersOwn;
  forEachValue(root, [&](Value value) {
    if (isa<SpMatType>(value.getType()))
      usersOwn.insert(value);
  });
  ImportedTypes types(root);
  SmallVector<Operation *> ops = findSparseWork(root);
  for (Operation *op : ops)
    if (findOp(op, [&](Operation *it) { return types.hasBatch(it); }) &&
        (op->hasAttr(declinedAttrName) || belongsOutside(op, types) ||
         std::holds_alternative<Declined>(
             tryImport(op, types, /*isRehearsal=*/true))))
      types.leaveBatches();
  root->walk([&](func::FuncOp function) {
    if (function.isPublic() && !function.isExternal())
      requireArgumentWidths(function, types);
  });
  for (Operation *op : ops) {
    if (op->hasAttr(declinedAttrName) || belongsOutside(op, types))
      continue;
    Value given = isa<FromTensorOp>(op) ? op->getResult(0) : nullptr;
    auto outcome = tryImport(op, types);
    if (auto *declined = std::get_if<Declined>(&outcome))
      leave(op, op->getName(), declined->reason);
    else if (usersOwn.erase(given))
      usersOwn.insert(std::get<Value>(outcome));
  }
  eraseDead(root);
  root->walk([&](MapEntriesOp map) {
    if (!usersOwn.contains(map))
      fuseMap(map);
  });
  retype(root, types);
  if (failed(verify(root)))
    return failure();

  SmallVector<Value> ours;
  forEachValue(root, [&](Value value) {
    if (isa<SpMatType>(value.getType()) && !usersOwn.contains(value) &&
        !value.getDefiningOp<CastOp>())
      ours.push_back(value);
  });
  addDestructions(ours);
  return success();
}

namespace {
struct FromLinalgPass : impl::ConvertLinalgToSparseGPUPassBase<FromLinalgPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(importAll(getOperation(), partial)))
      signalPassFailure();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
