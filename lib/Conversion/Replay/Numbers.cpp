//===- Numbers.cpp - A loop's numbers, kept on the GPU --------------------===//
//
// Arithmetic on the numbers that change goes into launches of one thread. A
// number that passes from one launch to another has a slot in one buffer.
//
//===----------------------------------------------------------------------===//

#include "Numbers.h"
#include "Analysis/Search.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/CodeGen/Emitter.h"
#include "sparse-gpu/CodeGen/Linalg.h"
#include "sparse-gpu/CodeGen/Math.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr int64_t slotBytes = 16;

memref::LoadOp sparse_gpu::matchTransfer(Operation *op) {
  auto findLoad = [](Operation *it) {
    auto copy = dyn_cast_if_present<gpu::MemcpyOp>(it);
    auto load = copy && !copy.getAsyncToken()
                    ? dyn_cast<memref::LoadOp>(it->getNextNode())
                    : nullptr;
    return load && load.getMemref() == copy.getDst() &&
                   load.getIndices().empty()
               ? load
               : nullptr;
  };
  memref::LoadOp load = findLoad(op);
  if (!load || !isa_and_present<memref::AllocOp, memref::AllocaOp>(
                   load.getMemref().getDefiningOp()))
    return nullptr;
  for (Operation *user : load.getMemref().getUsers()) {
    memref::LoadOp other =
        findLoad(isa<memref::LoadOp>(user) ? user->getPrevNode() : user);
    if (!isa<memref::DeallocOp>(user) &&
        (!other || other.getMemref() != load.getMemref()))
      return nullptr;
  }
  return load;
}

bool sparse_gpu::setsOneElement(Operation *op) {
  if (!isa<gpu::MemcpyOp, gpu::MemsetOp>(op) || op->getNumResults() > 0 ||
      op->getNumOperands() != 2)
    return false;
  auto type = cast<MemRefType>(op->getOperand(0).getType());
  return type.getRank() == 0 && isKernelNumber(type.getElementType());
}

bool sparse_gpu::usesAny(Operation *op, const DenseSet<Value> &values) {
  return findOp(op, [&](Operation *inner) {
    return llvm::any_of(inner->getOperands(),
                        [&](Value it) { return values.contains(it); });
  });
}

/// Moves the start of a total to where that is first used, which is usually a
/// launch of one block.
static void sinkStart(gpu::MemsetOp set) {
  Value total = set.getDst();
  if (!total.getDefiningOp<gpu::AllocOp>() ||
      !llvm::all_of(total.getUsers(),
                    llvm::IsaPred<gpu::DeallocOp, gpu::MemcpyOp, gpu::MemsetOp,
                                  memref::LoadOp, memref::StoreOp>))
    return;
  Operation *first = nullptr;
  for (Operation *user : total.getUsers())
    if (Operation *op = set->getBlock()->findAncestorOpInBlock(*user);
        op && set->isBeforeInBlock(op) &&
        (!first || op->isBeforeInBlock(first)))
      first = op;
  if (first)
    set->moveBefore(first);
}

static bool isOneBlock(gpu::LaunchOp launch) {
  return launch && !launch.hasClusterSize() &&
         llvm::all_of(ValueRange{launch.getGridSizeX(), launch.getGridSizeY(),
                                 launch.getGridSizeZ(), launch.getBlockSizeY(),
                                 launch.getBlockSizeZ()},
                      [](Value size) { return matchPattern(size, m_One()); });
}

namespace {
class Placer {
public:
  Placer(Operation *loop, LoopPass pass)
      : pass(std::move(pass)), outside(loop->getLoc(), loop),
        one(arith::ConstantIndexOp::create(outside, 1)),
        varying(llvm::from_range, this->pass.carried) {}

  FailureOr<SmallVector<Value>> run(bool givesResults) {
    Block *body = pass.body;
    auto listOps = [&] {
      return llvm::to_vector(
          llvm::make_pointer_range(body->without_terminator()));
    };
    for (Operation *op : listOps())
      if (isa<gpu::MemsetOp>(op) && setsOneElement(op))
        sinkStart(cast<gpu::MemsetOp>(op));
    // A transfer takes its load along.
    for (Operation *op : listOps())
      if (op->getBlock() == body)
        place(op);
    allocate();
    endPass();
    passThroughSlots();
    for (gpu::LaunchOp launch : llvm::make_first_range(threads)) {
      if (failed(sinkOperationsIntoLaunchOp(
              launch,
              [](Operation *op) {
                return op->hasTrait<OpTrait::ConstantLike>();
              })) ||
          failed(expandMath(launch.getBody())))
        return failure();
      Emitter::schedule(launch);
    }
    joinLaunches();

    auto op = ReplayOp::create(outside, pass.times, test);
    Block &inside = op.getRegion().emplaceBlock();
    inside.getOperations().splice(inside.end(), body->getOperations(),
                                  body->begin(), std::prev(body->end()));
    SmallVector<Value> results =
        givesResults ? download() : SmallVector<Value>();
    if (state)
      gpu::DeallocOp::create(outside, Type(), ValueRange(), state);
    return results;
  }

private:
  /// Starts a launch of one thread, with the arithmetic that has waited for
  /// one.
  void open(Operation *before) {
    ImplicitLocOpBuilder builder(outside.getLoc(), before);
    auto launch = gpu::LaunchOp::create(builder, one, one, one, one, one, one);
    launch.setFunction("numbers");
    builder.setInsertionPointToEnd(&launch.getBody().front());
    Value isFirst = arith::CmpIOp::create(
        builder, arith::CmpIPredicate::eq, launch.getThreadIds().x,
        arith::ConstantIndexOp::create(builder, 0));
    end = scf::IfOp::create(builder, isFirst).thenYield();
    gpu::TerminatorOp::create(builder);
    threads[launch] = end->getBlock();
    for (Operation *op : std::exchange(waiting, {}))
      op->moveBefore(end);
    isLatest = true;
    isCarriedReadLater = false;
  }

  void addNumbers(Operation *op) {
    varying.insert_range(op->getResults());
    llvm::append_range(numbers, op->getResults());
  }

  void place(Operation *op) {
    memref::LoadOp load = matchTransfer(op);
    if (load || setsOneElement(op)) {
      if (!isLatest)
        open(op);
      ImplicitLocOpBuilder builder(op->getLoc(), end);
      if (auto set = dyn_cast<gpu::MemsetOp>(op)) {
        memref::StoreOp::create(builder, set.getValue(), set.getDst());
      } else if (auto copy = cast<gpu::MemcpyOp>(op); !load) {
        memref::StoreOp::create(builder,
                                memref::LoadOp::create(builder, copy.getSrc()),
                                copy.getDst());
      } else {
        load.getMemrefMutable().assign(copy.getSrc());
        load->moveBefore(end);
        addNumbers(load);
      }
      return op->erase();
    }
    bool isWork = !isMemoryEffectFree(op) &&
                  !isa<GetValuesOp, RequireOp, SpMatGetSizeOp>(op);
    if (!isWork && !usesAny(op, varying)) {
      // The arithmetic that needs it may move up too.
      lastInvariant ? op->moveAfter(lastInvariant)
                    : op->moveBefore(&pass.body->front());
      lastInvariant = op;
    } else if (!isWork) {
      addNumbers(op);
      end ? op->moveBefore(end) : waiting.push_back(op);
    } else {
      if (!waiting.empty() &&
          usesAny(op, DenseSet<Value>(llvm::from_range, numbers)))
        open(op);
      isLatest = false;
      isCarriedReadLater |=
          usesAny(op, DenseSet<Value>(llvm::from_range, pass.carried));
    }
  }

  void allocate() {
    if (pass.carried.empty() && numbers.empty() && !pass.test)
      return;
    state = gpu::AllocOp::create(
                outside, getBytes(pass.carried.size() + numbers.size() + 1),
                Type(), ValueRange(), ValueRange(), ValueRange())
                .getMemref();
    for (Value number : pass.carried)
      slots[number] = addSlot(number.getType());
    if (pass.test)
      test = addSlot(outside.getI32Type());
    for (auto [number, first] : llvm::zip_equal(pass.carried, pass.first))
      gpu::MemsetOp::create(outside, Type(), ValueRange(), slots[number],
                            first);
  }

  MemRefType getBytes(size_t count) {
    return MemRefType::get(static_cast<int64_t>(count) * slotBytes,
                           outside.getI8Type());
  }
  Value view(Value bytes, size_t slot, MemRefType type) {
    return memref::ViewOp::create(
        outside, type, bytes,
        arith::ConstantIndexOp::create(outside,
                                       static_cast<int64_t>(slot) * slotBytes),
        ValueRange());
  }
  Value addSlot(Type type) {
    return view(state, numSlots++, MemRefType::get({}, type));
  }

  void endPass() {
    Operation *terminator = pass.body->getTerminator();
    terminator->dropAllReferences();
    if (pass.carried.empty() && !pass.test && waiting.empty())
      return;
    if (!end || isCarriedReadLater)
      open(terminator);
    ImplicitLocOpBuilder builder(terminator->getLoc(), end);
    for (auto [number, next] : llvm::zip_equal(pass.carried, pass.next))
      memref::StoreOp::create(builder, next, slots[number]);
    if (pass.test)
      memref::StoreOp::create(
          builder,
          arith::ExtUIOp::create(builder, builder.getI32Type(), pass.test),
          test);
  }

  void passThroughSlots() {
    for (Value number : llvm::concat<const Value>(pass.carried, numbers)) {
      Operation *source = number.getDefiningOp();
      llvm::MapVector<gpu::LaunchOp, SmallVector<OpOperand *>> uses;
      for (OpOperand &use : number.getUses())
        if (auto launch = use.getOwner()->getParentOfType<gpu::LaunchOp>();
            !source || !launch->isAncestor(source))
          uses[launch].push_back(&use);
      if (uses.empty())
        continue;
      ImplicitLocOpBuilder builder(number.getLoc(), number.getContext());
      if (source) {
        slots[number] = addSlot(number.getType());
        builder.setInsertionPointAfter(source);
        memref::StoreOp::create(builder, number, slots[number]);
      }
      for (auto &[launch, operands] : uses) {
        Block *block = threads.lookup(launch);
        builder.setInsertionPointToStart(block ? block
                                               : &launch.getBody().front());
        Value loaded = memref::LoadOp::create(builder, slots[number]);
        for (OpOperand *operand : operands)
          operand->set(loaded);
      }
    }
  }

  /// Lets the first thread of a neighbouring block do each launch's work.
  void joinLaunches() {
    for (gpu::LaunchOp launch : llvm::make_first_range(threads)) {
      auto host = dyn_cast_if_present<gpu::LaunchOp>(launch->getPrevNode());
      bool follows = isOneBlock(host);
      if (!follows)
        host = dyn_cast<gpu::LaunchOp>(launch->getNextNode());
      if (!isOneBlock(host))
        continue;
      Block &from = launch.getBody().front(), &to = host.getBody().front();
      OpBuilder builder(follows ? &to.back() : &to.front());
      Operation *barrier = gpu::BarrierOp::create(builder, launch.getLoc());
      launch.getThreadIds().x.replaceAllUsesWith(host.getThreadIds().x);
      to.getOperations().splice((follows ? &to.back() : barrier)->getIterator(),
                                from.getOperations(), from.begin(),
                                std::prev(from.end()));
      launch.erase();
    }
  }

  SmallVector<Value> download() {
    if (pass.carried.empty())
      return {};
    MemRefType type = getBytes(pass.carried.size());
    auto start = OpBuilder::atBlockBegin(
        &state.getDefiningOp()->getParentOfType<FunctionOpInterface>().front());
    Value copy = memref::AllocaOp::create(start, outside.getLoc(), type,
                                          start.getI64IntegerAttr(slotBytes));
    gpu::MemcpyOp::create(outside, Type(), ValueRange(), copy,
                          view(state, 0, type));
    SmallVector<Value> results;
    for (auto [slot, number] : llvm::enumerate(pass.carried))
      results.push_back(memref::LoadOp::create(
          outside, view(copy, slot, MemRefType::get({}, number.getType()))));
    return results;
  }

  LoopPass pass;
  /// Inserts before the loop.
  ImplicitLocOpBuilder outside;
  Value one, state, test;
  /// The numbers that the pass computes, and with them the carried ones.
  SmallVector<Value> numbers;
  DenseSet<Value> varying;
  DenseMap<Value, Value> slots;
  size_t numSlots = 0;
  /// The launches of one thread, each with the block of its work.
  llvm::MapVector<gpu::LaunchOp, Block *> threads;
  /// The ops that give the same in each pass stand first.
  Operation *lastInvariant = nullptr;
  /// The end of the last one's work, and arithmetic that comes before the
  /// first.
  Operation *end = nullptr;
  SmallVector<Operation *> waiting;
  /// Whether no other work has followed it, and whether some that has reads a
  /// carried number.
  bool isLatest = false, isCarriedReadLater = false;
};
} // namespace

FailureOr<SmallVector<Value>> sparse_gpu::replay(Operation *loop, LoopPass pass,
                                                 bool givesResults) {
  return Placer(loop, std::move(pass)).run(givesResults);
}
