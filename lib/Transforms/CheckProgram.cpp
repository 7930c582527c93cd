//===- CheckProgram.cpp - Refusing faults that span several ops -----------===//
//
// Only what is certain is reported: the fault happens on every path to the op.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Search.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "sparse-gpu/Transforms/Passes.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUCHECKPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

/// The memref of which this one is a view with all the same elements.
static Value getWhole(Value memref) {
  while (isa_and_present<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp, memref::TransposeOp>(
      memref.getDefiningOp()))
    memref = memref.getDefiningOp()->getOperand(0);
  return memref;
}

/// The descriptor of which this one is a cast.
static Value getOriginal(Value descriptor) {
  while (auto cast = descriptor.getDefiningOp<CastOp>())
    descriptor = cast.getSource();
  return descriptor;
}

/// The ops that use a descriptor or a cast of it.
static SmallVector<Operation *> getUsers(Value descriptor) {
  return llvm::map_to_vector(getUsesThroughCasts(descriptor),
                             [](OpOperand *use) { return use->getOwner(); });
}

/// Whether a descriptor stands for the same thing throughout.
static bool staysInSight(Value descriptor) {
  return llvm::all_of(getUsers(descriptor), [](Operation *user) {
    return isa_and_present<SparseGPUDialect>(user->getDialect()) &&
           !isa<SetCsrPointersOp, SetValuesOp>(user);
  });
}

static bool isDestruction(Operation *op) {
  return isa<DestroySpMatOp, DestroyDnMatOp, DestroyDnVecOp, DestroyPackedOp,
             ReleaseOp, SpGEMMDestroyDescrOp>(op);
}

/// The outermost op that surely makes this destruction, or one like it.
static Operation *widenDestruction(Operation *destroy, Value descriptor) {
  std::function<bool(Operation &)> destroys = [&](Operation &op) {
    if (isDestruction(&op))
      return getOriginal(op.getOperands().back()) == descriptor;
    return isa<scf::IfOp>(op) &&
           llvm::all_of(op.getRegions(), [&](Region &side) {
             return llvm::any_of(side.getOps(), destroys);
           });
  };
  while (isa<scf::IfOp>(destroy->getParentOp()) &&
         destroys(*destroy->getParentOp()))
    destroy = destroy->getParentOp();
  return destroy;
}

/// The ops that may touch the arrays that go with a descriptor.
static SmallVector<Operation *> getUsersOfOwnedArrays(Value descriptor) {
  Operation *creator = descriptor.getDefiningOp();
  if (!isa_and_present<AddOp, CloneOp, ConvertOp, ConvertValuesOp, EmptyLikeOp,
                       FilterOp, FromDenseOp, GatherRowsOp, IC0Op, ILU0Op,
                       MapEntriesOp, RowSharesOp, SortOp, SpGEMMOp,
                       SpGEMMSymbolicOp, TransposeOp>(creator) ||
      !staysInSight(descriptor))
    return {};
  // A clone may keep the indices alive, but never the values.
  SmallVector<Operation *> users;
  for (Operation *user : getUsers(descriptor))
    if (auto view = dyn_cast<GetValuesOp>(user))
      llvm::copy_if(view.getValues().getUsers(), std::back_inserter(users),
                    [](Operation *op) {
                      return (!isPure(op) && !isa<memref::DimOp>(op)) ||
                             op->hasTrait<OpTrait::ReturnLike>();
                    });
  return users;
}

static bool isStep(Operation *op, SpGEMMKind kind) {
  auto step = dyn_cast<SpGEMMWorkEstimationOrComputeOp>(op);
  return step && step.getKind() == kind;
}

/// Limits the depth, since passes visit a loop once for each one around it.
static LogicalResult checkNesting(Operation *op, int depth = 0) {
  constexpr int deepest = 64;
  if (isa<LoopLikeOpInterface>(op) && ++depth > deepest)
    return op->emitOpError()
           << "is nested in " << deepest
           << " loops, which is the most that a nest may have";
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      if (failed(checkNesting(&inner, depth)))
        return failure();
  return success();
}

namespace {
class Checker {
public:
  explicit Checker(DominanceInfo &dominance) : dominance(dominance) {}

  LogicalResult check(Operation *root) {
    root->walk([&](Operation *op) {
      if (!isa_and_present<SparseGPUDialect>(op->getDialect()) || !mayRun(op))
        return;
      if (isDestruction(op))
        checkDestruction(op);
      else if (auto create = dyn_cast<SpGEMMCreateDescrOp>(op))
        checkSteps(create.getDesc());
      else if (auto product = dyn_cast<ProductOpInterface>(op);
               product && product.getStep() == SGPU_STEP_RUN)
        checkAliases(op, product.getDescriptors());
      else if (auto attention = dyn_cast<AttentionOp>(op))
        checkAliases(op, {attention.getQueries(), attention.getKeys(),
                          attention.getValues(), attention.getOut()});
      else if (auto step = dyn_cast<SpGEMMNumericOp>(op))
        checkAliases(op,
                     {step.getSpmatA(), step.getSpmatB(), step.getSpmatC()});
      else if (auto dot = dyn_cast<DotIntoOp>(op))
        checkAliases(op, {dot.getLhs(), dot.getRhs(), dot.getOut()});
      else if (auto packed = dyn_cast<PackedDotOp>(op))
        checkAliases(op,
                     {packed.getWeights(), packed.getDense(), packed.getOut()});
    });
    return failure(found);
  }

private:
  void report(Operation *op, const Twine &fault, Location cause,
              const Twine &note) {
    op->emitOpError(fault).attachNote(cause) << note;
    found = true;
  }

  /// In code that never runs, ops have no order and may be their own operands.
  bool mayRun(Operation *op) const {
    for (; !isa<FunctionOpInterface>(op); op = op->getParentOp())
      if (Block *block = op->getBlock(); !block ||
                                         !dominance.hasSSADominance(block) ||
                                         !dominance.isReachableFromEntry(block))
        return false;
    return true;
  }

  bool precedes(Operation *first, Operation *second) const {
    return dominance.properlyDominates(first, second,
                                       /*enclosingOpOk=*/false) &&
           mayRun(second);
  }

  void checkDestruction(Operation *destroy) {
    Value descriptor = getOriginal(destroy->getOperands().back());
    if (reported.contains(descriptor))
      return;
    auto reportFirst = [&](Operation *end, ArrayRef<Operation *> users,
                           StringRef fault) {
      Operation *first = nullptr;
      for (Operation *user : users)
        if (precedes(end, user) && (!first || precedes(user, first)))
          first = user;
      if (first) {
        reported.insert(descriptor);
        report(first,
               isDestruction(first) ? "destroys a descriptor twice" : fault,
               end->getLoc(), "it is destroyed here");
      }
      return first != nullptr;
    };
    SmallVector<Operation *> users = getUsers(descriptor);
    StringRef fault = "uses a descriptor after it is destroyed";
    if (reportFirst(destroy, users, fault) ||
        reportFirst(widenDestruction(destroy, descriptor), users, fault) ||
        reportFirst(destroy, getUsersOfOwnedArrays(descriptor),
                    "uses an array of a matrix after that is destroyed"))
      return;

    auto loop = dyn_cast<LoopLikeOpInterface>(destroy->getParentOp());
    if (!loop || !loop.isDefinedOutsideOfLoop(descriptor))
      return;
    if (std::optional<APInt> trips = loop.getStaticTripCount();
        trips && trips->ugt(1))
      report(destroy, "destroys a descriptor in every iteration",
             descriptor.getLoc(), "it is created once, outside the loop");
  }

  void checkSteps(Value descr) {
    if (!staysInSight(descr))
      return;
    auto users = llvm::to_vector(descr.getUsers());
    for (Operation *step : llvm::reverse(users)) {
      bool copies = isa<SpGEMMCopyOp>(step);
      if (isa<SpGEMMDestroyDescrOp>(step))
        continue;
      auto *copy = llvm::find_if(users, [&](Operation *other) {
        return isa<SpGEMMCopyOp>(other) && precedes(other, step);
      });
      if (copy != users.end())
        return report(step, "comes after the SpGEMM has finished",
                      (*copy)->getLoc(), "its result is copied here");

      SpGEMMKind needed =
          copies ? SpGEMMKind::Compute : SpGEMMKind::WorkEstimation;
      if ((copies || isStep(step, SpGEMMKind::Compute)) &&
          llvm::none_of(users, [&](Operation *other) {
            return isStep(other, needed) && !precedes(step, other);
          }))
        return report(step,
                      "comes before the SpGEMM's " +
                          stringifySpGEMMKind(needed) + " step",
                      descr.getLoc(), "the SpGEMM starts here");
    }
  }

  /// The memref that holds the elements of a descriptor or memref, if known.
  Value getMemory(Value operand) {
    if (auto view = operand.getDefiningOp<GetValuesOp>())
      operand = view.getDescriptor();
    operand = getOriginal(operand);
    auto [entry, isNew] = memories.try_emplace(operand);
    if (!isNew)
      return entry->second;
    Operation *creator = operand.getDefiningOp();
    if (isa<MemRefType>(operand.getType()))
      entry->second = getWhole(operand);
    else if (isa_and_present<CreateDnMatOp, CreateDnVecOp, CreateOrderedDnMatOp,
                             CreateSparseOpInterface>(creator) &&
             staysInSight(operand))
      entry->second = getWhole(creator->getOperands().back());
    return entry->second;
  }

  /// The output is the last of the operands.
  void checkAliases(Operation *op, ArrayRef<Value> operands) {
    if (llvm::any_of(operands, [](Value operand) {
          return llvm::is_contained(getDescriptorShape(operand.getType()), 0);
        }))
      return;
    if (Value result = getOriginal(operands.back());
        isDescriptor(result.getType()) &&
        llvm::is_contained(llvm::map_range(operands.drop_back(), getOriginal),
                           result))
      return report(op, "writes its result over an input", result.getLoc(),
                    "both are this descriptor");
    Value output = getMemory(operands.back());
    auto type = output ? dyn_cast<MemRefType>(output.getType()) : nullptr;
    if (!type || llvm::is_contained(type.getShape(), 0))
      return;
    SmallVector<Value> inputs(operands.drop_back());
    if (auto fused = dyn_cast<EpilogueOpInterface>(op))
      llvm::append_range(inputs, fused.getEpilogueInputs());
    if (llvm::any_of(inputs,
                     [&](Value input) { return getMemory(input) == output; }))
      report(op, "writes its result over an input", output.getLoc(),
             "both are this memref");
  }

  DominanceInfo &dominance;
  DenseMap<Value, Value> memories;
  DenseSet<Value> reported;
  bool found = false;
};

struct CheckPass : impl::SparseGPUCheckPassBase<CheckPass> {
  void runOnOperation() override {
    if (failed(checkNesting(getOperation())) ||
        failed(Checker(getAnalysis<DominanceInfo>()).check(getOperation())))
      return signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
} // namespace mlir::sparse_gpu
