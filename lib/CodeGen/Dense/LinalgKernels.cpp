//===- LinalgKernels.cpp - Kernels and loops for dense linalg ops ---------===//
//
// The parallel loops that index every result number the op's outputs. The other
// loops number the terms of one output.
//
//===----------------------------------------------------------------------===//

#include "sparse-gpu/CodeGen/Linalg.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "sparse-gpu/CodeGen/Sum.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static constexpr int64_t blockSize = 256;
/// With this many outputs or this few terms, each output has one thread.
static constexpr int64_t manyOutputs = 32768, fewTerms = 128;
/// Otherwise the terms are split until there are blocks to fill any GPU, or a
/// block would have too little to do.
static constexpr int64_t enoughBlocks = 2048, leastPerBlock = 8 * blockSize;
/// A thread of a short elementwise op has several outputs in flight, since one
/// load each is too little to keep the memory busy.
static constexpr int64_t outputsInFlight = 4, longestUnrolled = 48;
/// CUDA's limit on the shared memory that a kernel declares.
static constexpr uint64_t mostSharedBytes = 48 << 10;

/// The op that alone folds a term into a result, if their order is free and
/// it is no floating-point sum.
static Operation *findCombiner(linalg::LinalgOp op, OpOperand &init) {
  BlockArgument old = op.getMatchingBlockArgument(&init);
  Operation *combiner = op.getMatchingYieldValue(&init)->get().getDefiningOp();
  bool commutes =
      isa_and_present<arith::MulFOp, arith::MaximumFOp, arith::MinimumFOp,
                      arith::MaxNumFOp, arith::MinNumFOp, arith::AddIOp,
                      arith::MulIOp, arith::MaxSIOp, arith::MinSIOp,
                      arith::MaxUIOp, arith::MinUIOp, arith::AndIOp,
                      arith::OrIOp, arith::XOrIOp>(combiner);
  return commutes && !old.getType().isIndex() && old.hasOneUse() &&
                 *old.user_begin() == combiner && combiner->hasOneUse()
             ? combiner
             : nullptr;
}

static size_t countVectors(linalg::LinalgOp op) {
  auto count = op->getAttrOfType<IntegerAttr>(vectorsAttrName);
  return count ? count.getInt() : 0;
}

static MutableArrayRef<OpOperand> getInits(linalg::LinalgOp op) {
  return op.getDpsInitsMutable();
}

namespace {
/// An op's loops, by what they number.
struct LoopRoles {
  explicit LoopRoles(linalg::LinalgOp op) {
    SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
    auto maps = llvm::map_to_vector(
        getInits(op).drop_front(countVectors(op)),
        [&](OpOperand &result) { return op.getMatchingIndexingMap(&result); });
    // In the order of the first result, so that neighbours store side by side.
    for (AffineExpr expr : maps.front().getResults())
      if (auto loop = dyn_cast<AffineDimExpr>(expr);
          loop && kinds[loop.getPosition()] == utils::IteratorType::parallel &&
          llvm::all_of(maps, [&](AffineMap map) {
            return llvm::is_contained(map.getResults(), expr);
          }))
        outputLoops.insert(loop.getPosition());
    for (unsigned loop : llvm::seq(op.getNumLoops())) {
      if (outputLoops.contains(loop))
        continue;
      termLoops.insert(loop);
      for (AffineMap map : maps)
        accumulates &= !map.isFunctionOfDim(loop);
    }
    accumulates &= !termLoops.empty();
  }

  SetVector<unsigned> outputLoops, termLoops;
  /// Whether there are terms, and all of an output's go to the same elements.
  bool accumulates = true;
};

class Generator : Emitter {
public:
  explicit Generator(linalg::LinalgOp op)
      : Emitter(OpBuilder(op), op.getLoc()), op(op), roles(op),
        vectors(getInits(op).take_front(countVectors(op))),
        results(getInits(op).drop_front(vectors.size())),
        point(op.getNumLoops()) {
    for (Range range : op.createLoopRanges(builder, loc))
      sizes.push_back(
          wrap(getValueOrCreateConstantIndexOp(builder, loc, range.size)));
    for (OpOperand &result : results) {
      Reduction &reduction = reductions.emplace_back();
      reduction.type = getElementTypeOrSelf(result.get());
      reduction.combiner = findCombiner(op, result);
      if (roles.accumulates && isFloatSum(op, result))
        reduction.type =
            reduction.sum.emplace(static_cast<Emitter &>(*this), reduction.type)
                .getTotalType();
    }
  }

  void emitLoops() {
    nest(roles.outputLoops, {}, [&](ValueRange) {
      emitOutput();
      return Values();
    });
  }

  SmallVector<gpu::LaunchOp> emitLaunches() {
    outputs = count(roles.outputLoops);
    terms = count(roles.termLoops);
    Val alone =
        canSplit() ? (outputs >= manyOutputs) | (terms <= fewTerms) : always();
    // A branch would keep the launch that ends a total from joining others.
    if (roles.outputLoops.empty() && !alone.known())
      alone = negate(always());
    if (alone.known() == 0 && roles.outputLoops.empty() &&
        terms.known().value_or(INT64_MAX) <= leastPerBlock) {
      launch(outputs, getTotalTypes(), [&](Val, Val thread) {
        finishInBlock(thread, addShare(thread, index(blockSize)));
      });
      return launches;
    }
    // Of one size and outside the branch, so that it can leave a loop.
    SmallVector<Value> partials;
    if (alone.known().value_or(0) == 0)
      for (Reduction &reduction : reductions)
        partials.push_back(
            create<gpu::AllocOp>(
                MemRefType::get(std::max(manyOutputs, enoughBlocks),
                                reduction.type),
                Type(), ValueRange(), ValueRange(), ValueRange())
                .getMemref());
    when(
        alone, [&] { emitThreadPerOutput(); },
        [&] { emitTwoStages(partials); });
    for (Value memref : partials)
      create<gpu::DeallocOp>(Type(), ValueRange(), memref);
    return launches;
  }

private:
  using Values = SmallVector<Value>;
  using Step = function_ref<Values(ValueRange)>;

  /// How the terms of one result are folded into a total of some `type`.
  struct Reduction {
    Type type;
    Operation *combiner = nullptr;
    std::optional<Sum> sum;
  };

  Val index(int64_t number) { return constant(builder.getIndexType(), number); }

  /// Whether the terms' order is free, and a block has room for its totals.
  bool canSplit() {
    uint64_t bytes = 0;
    for (Reduction &reduction : reductions) {
      if (!reduction.sum && !reduction.combiner)
        return false;
      bytes += blockSize * DataLayout().getTypeSize(reduction.type);
    }
    return roles.accumulates && bytes <= mostSharedBytes;
  }

  Val count(const SetVector<unsigned> &loops) {
    Val product = index(1);
    for (unsigned loop : loops)
      product = product * sizes[loop];
    return product;
  }

  /// Sets the loops' counters to their step number `flat`.
  void moveTo(const SetVector<unsigned> &loops, Val flat) {
    for (unsigned loop : llvm::reverse(loops)) {
      point[loop] = loop == loops.front() ? flat : flat % sizes[loop];
      flat = flat / sizes[loop];
    }
  }

  Values getIndices(OpOperand &operand) {
    return llvm::map_to_vector(
        op.getMatchingIndexingMap(&operand).getResults(), [&](AffineExpr expr) {
          return affine::expandAffineExpr(builder, loc, expr, point, {});
        });
  }

  Value read(OpOperand &operand) {
    if (!isa<MemRefType>(operand.get().getType()))
      return operand.get();
    return create<memref::LoadOp>(operand.get(), getIndices(operand));
  }

  Values readResults() {
    return llvm::map_to_vector(results,
                               [&](OpOperand &result) { return read(result); });
  }

  void writeResults(ValueRange values) {
    for (auto [result, value] : llvm::zip_equal(results, values))
      create<memref::StoreOp>(value, result.get(), getIndices(result));
  }

  /// The op's body at the current point, given the results so far.
  Values emitBody(ValueRange old) {
    Block &body = *op.getBlock();
    IRMapping values;
    for (OpOperand *input : op.getDpsInputOperands())
      values.map(op.getMatchingBlockArgument(input), read(*input));
    for (OpOperand &vector : vectors)
      values.map(op.getMatchingBlockArgument(&vector), read(vector));
    values.map(body.getArguments().take_back(old.size()), old);
    for (Operation &inner : body.without_terminator()) {
      if (auto counter = dyn_cast<linalg::IndexOp>(inner))
        values.map(counter.getResult(), point[counter.getDim()]);
      else
        builder.clone(inner, values);
    }
    Values yielded = llvm::map_to_vector(
        body.getTerminator()->getOperands(),
        [&](Value value) { return values.lookupOrDefault(value); });
    elements.assign(yielded.begin(), yielded.begin() + vectors.size());
    return {yielded.begin() + vectors.size(), yielded.end()};
  }

  void writeVectors(ValueRange values) {
    for (auto [vector, value] : llvm::zip_equal(vectors, values))
      create<memref::StoreOp>(value, vector.get(), getIndices(vector));
  }

  /// Nested loops that carry `initial`. Unlike Emitter's, they may be unrolled.
  Values carry(ValueRange firsts, ValueRange lasts, ValueRange steps,
               ValueRange initial,
               function_ref<Values(ValueRange, ValueRange)> body) {
    return scf::buildLoopNest(
               builder, loc, firsts, lasts, steps, initial,
               [&](OpBuilder &, Location, ValueRange counters,
                   ValueRange carried) { return body(counters, carried); })
        .results;
  }

  /// Runs `body(block, thread)`, with a slot for each thread and `shared` type.
  void launch(Val blocks, TypeRange shared, function_ref<void(Val, Val)> body) {
    auto space = builder.getAttr<gpu::AddressSpaceAttr>(
        gpu::GPUDialect::getWorkgroupAddressSpace());
    auto arrays = llvm::map_to_vector(shared, [&](Type type) -> Type {
      return MemRefType::get(blockSize, type, AffineMap(), space);
    });
    Value one = index(1), threads = index(blockSize);
    auto kernel = create<gpu::LaunchOp>(blocks, one, one, threads, one, one,
                                        Value(), Type(), ValueRange(), arrays);
    // PTX would not take every name of a function.
    kernel.setFunction("linalg");
    launches.push_back(kernel);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(&kernel.getBody().front());
    body(wrap(kernel.getBlockIds().x), wrap(kernel.getThreadIds().x));
    create<gpu::TerminatorOp>();
  }

  /// Runs the whole of some loops, and moves the current point along.
  Values nest(const SetVector<unsigned> &loops, ValueRange initial, Step step) {
    Values firsts(loops.size(), index(0));
    Values steps(loops.size(), index(1));
    Values lasts = llvm::map_to_vector(
        loops, [&](unsigned loop) { return sizes[loop].value; });
    return carry(firsts, lasts, steps, initial,
                 [&](ValueRange counters, ValueRange old) {
                   for (auto [loop, counter] : llvm::zip(loops, counters))
                     point[loop] = counter;
                   return step(old);
                 });
  }

  /// The first values, one for each result, with those of sums changed.
  Values mapSums(Values values, function_ref<Value(Sum &, Value)> change) {
    for (auto [reduction, value] : llvm::zip(reductions, values))
      if (reduction.sum)
        value = change(*reduction.sum, value);
    values.truncate(reductions.size());
    return values;
  }
  Values readTotals() {
    return mapSums(readResults(), std::mem_fn(&Sum::widen));
  }
  void writeTotals(const Values &totals) {
    writeResults(mapSums(totals, std::mem_fn(&Sum::narrow)));
  }

  /// Folds the term at the current point into the totals. In `state`, they are
  /// followed by what each sum has lost.
  Values addTerm(Values state) {
    state = foldTerm(state);
    writeVectors(elements);
    return state;
  }
  Values foldTerm(Values state) {
    Values yielded = emitBody(
        mapSums(state, [](Sum &sum, Value) { return sum.zeroTerm(); }));
    Value *lost = state.begin() + reductions.size();
    for (auto [reduction, total, value] : llvm::zip(reductions, state, yielded))
      if (reduction.sum)
        reduction.sum->addTerm(total, *lost++, value);
      else
        total = value;
    return state;
  }

  /// The totals after `loop`, which carries a state through `addTerm`.
  Values accumulate(Values totals, Step loop) {
    for (Reduction &reduction : reductions)
      if (reduction.sum)
        totals.push_back(reduction.sum->zeroTotal());
    totals = loop(totals);
    Value *lost = totals.begin() + reductions.size();
    return mapSums(totals, [&](Sum &sum, Value total) {
      return sum.restore(total, *lost++);
    });
  }

  /// Computes the output at the current point, taking its terms in order.
  void emitOutput() {
    if (!roles.accumulates) {
      nest(roles.termLoops, {}, [&](ValueRange) {
        writeResults(emitBody(readResults()));
        return Values();
      });
      return;
    }
    writeTotals(accumulate(readTotals(), [&](ValueRange state) {
      return nest(roles.termLoops, state,
                  [&](ValueRange old) { return addTerm(old); });
    }));
  }

  /// Whether the body is short, with no loop and no effect but reads.
  bool isShort() {
    int64_t length = 0;
    WalkResult walk = op.getBlock()->walk([&](Operation *inner) {
      ++length;
      // The functions of `math` and `complex` are long once they are inlined.
      bool isPlain =
          isa<arith::ArithDialect>(inner->getDialect()) ||
          isa<linalg::IndexOp, linalg::YieldOp, math::AbsFOp, math::CtPopOp,
              memref::DimOp, memref::LoadOp, scf::IfOp, scf::YieldOp>(inner);
      return isPlain ? WalkResult::advance() : WalkResult::interrupt();
    });
    return !walk.wasInterrupted() && length <= longestUnrolled;
  }

  /// All loads come before the first store. Past the end they are of the
  /// thread's first output, which no other thread writes.
  void emitUnrolledMap() {
    constexpr int64_t share = blockSize * outputsInFlight;
    launch(ceilDivide(outputs, share), {}, [&](Val block, Val thread) {
      Val first = block * share + thread;
      when(first < outputs, [&] {
        SmallVector<std::pair<Val, Values>> computed;
        for (int64_t step = 0; step < share; step += blockSize) {
          Val output = first + step;
          moveTo(roles.outputLoops, select(output < outputs, output, first));
          computed.emplace_back(output, emitBody(readResults()));
        }
        for (std::pair<Val, Values> &it : computed) {
          moveTo(roles.outputLoops, it.first);
          when(it.first < outputs, [&] { writeResults(it.second); });
        }
      });
    });
  }

  void emitThreadPerOutput() {
    if (roles.termLoops.empty() && !roles.outputLoops.empty() && isShort())
      return emitUnrolledMap();
    launch(ceilDivide(outputs, blockSize), {}, [&](Val block, Val thread) {
      Val output = block * blockSize + thread;
      when(output < outputs, [&] {
        moveTo(roles.outputLoops, output);
        emitOutput();
      });
    });
  }

  Values getIdentities() {
    return llvm::map_to_vector(reductions, [&](Reduction &reduction) -> Value {
      if (reduction.sum)
        return reduction.sum->zeroTotal();
      return create<arith::ConstantOp>(
          *arith::getNeutralElement(reduction.combiner));
    });
  }

  Values combine(ValueRange left, ValueRange right) {
    Values combined;
    for (auto [reduction, a, b] : llvm::zip_equal(reductions, left, right)) {
      if (reduction.sum) {
        combined.push_back(reduction.sum->add(a, b));
        continue;
      }
      Operation *copy = builder.clone(*reduction.combiner);
      copy->setOperands({a, b});
      combined.push_back(copy->getResult(0));
    }
    return combined;
  }

  Values loadAll(ValueRange arrays, Value at) {
    return llvm::map_to_vector(arrays, [&](Value array) -> Value {
      return create<memref::LoadOp>(array, at);
    });
  }

  void storeAll(ValueRange arrays, Value at, ValueRange values) {
    for (auto [array, value] : llvm::zip_equal(arrays, values))
      create<memref::StoreOp>(value, array, at);
  }

  /// The block combines its threads' values in a tree, and thread 0 finishes.
  void reduceInBlock(Val thread, ValueRange own,
                     function_ref<void(ValueRange)> finish) {
    ValueRange slots = launches.back().getWorkgroupAttributions();
    storeAll(slots, thread, own);
    for (int64_t half = blockSize / 2; half > 0; half /= 2) {
      create<gpu::BarrierOp>();
      when(thread < half, [&] {
        Values lower = loadAll(slots, thread);
        storeAll(slots, thread, combine(lower, loadAll(slots, thread + half)));
      });
    }
    when(equal(thread, 0), [&] { finish(loadAll(slots, thread)); });
  }

  SmallVector<Type> getTotalTypes() {
    return llvm::map_to_vector(reductions,
                               [](Reduction &it) { return it.type; });
  }

  /// Whether a thread has several terms in flight, as in `emitUnrolledMap`.
  bool unrollsTerms() { return roles.outputLoops.empty() && isShort(); }

  Values addTerms(Val first, Val step, Values state) {
    SmallVector<std::pair<Val, Values>> computed;
    for (int64_t i = 0; i < outputsInFlight; ++i) {
      Val term = first + step * i;
      moveTo(roles.termLoops, select(term < terms, term, first));
      for (auto [old, next] : llvm::zip_equal(state, foldTerm(state)))
        old = create<arith::SelectOp>(term < terms, next, old);
      computed.emplace_back(term, elements);
    }
    if (!vectors.empty())
      for (std::pair<Val, Values> &it : computed) {
        moveTo(roles.termLoops, it.first);
        when(it.first < terms, [&] { writeVectors(it.second); });
      }
    return state;
  }

  /// The totals of every `step`th term from `first`.
  Values addShare(Val first, Val step) {
    bool unrolls = unrollsTerms();
    Value stride = step * (unrolls ? outputsInFlight : 1);
    return accumulate(getIdentities(), [&](ValueRange state) {
      return carry(first.value, terms.value, stride, state,
                   [&](ValueRange term, ValueRange old) {
                     if (unrolls)
                       return addTerms(wrap(term[0]), step, old);
                     moveTo(roles.termLoops, wrap(term[0]));
                     return addTerm(old);
                   });
    });
  }

  void finishInBlock(Val thread, ValueRange own) {
    reduceInBlock(thread, own, [&](ValueRange sums) {
      writeTotals(combine(readTotals(), sums));
    });
  }

  /// How the terms are split depends on the sizes alone, so the bits repeat.
  void emitTwoStages(ValueRange partials) {
    SmallVector<Type> types = getTotalTypes();
    Val wanted = enoughBlocks / maximum(outputs, 1);
    int64_t share =
        unrollsTerms() ? outputsInFlight * blockSize : leastPerBlock;
    Val parts = maximum(minimum(ceilDivide(terms, share), wanted), 1);

    launch(outputs * parts, types, [&](Val block, Val thread) {
      moveTo(roles.outputLoops, block % outputs);
      Val first = block / outputs * blockSize + thread;
      reduceInBlock(thread, addShare(first, parts * blockSize),
                    [&](ValueRange sums) { storeAll(partials, block, sums); });
    });

    launch(outputs, types, [&](Val output, Val thread) {
      moveTo(roles.outputLoops, output);
      Value step = index(blockSize);
      Values own = carry(thread.value, parts.value, step, getIdentities(),
                         [&](ValueRange part, ValueRange old) {
                           Val at = wrap(part[0]) * outputs + output;
                           return combine(old, loadAll(partials, at));
                         });
      finishInBlock(thread, own);
    });
  }

  linalg::LinalgOp op;
  LoopRoles roles;
  /// See `vectorsAttrName`.
  MutableArrayRef<OpOperand> vectors, results;
  /// What the body has given for those vectors.
  Values elements;
  /// For each loop, its length and its counter in the code being written.
  SmallVector<Val> sizes;
  Values point;
  Val outputs, terms;
  SmallVector<Reduction> reductions;
  SmallVector<gpu::LaunchOp> launches;
};
} // namespace

SmallVector<gpu::LaunchOp> sparse_gpu::emitLaunches(linalg::LinalgOp op) {
  if (op.getNumDpsInits() == 0 ||
      llvm::is_contained(op.getStaticLoopRanges(), 0))
    return {};
  return Generator(op).emitLaunches();
}

bool sparse_gpu::isKernelNumber(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    type = complex.getElementType();
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type, IndexType>(
             type) ||
         (type.isInteger() && type.getIntOrFloatBitWidth() <= 64);
}

bool sparse_gpu::hasFreeOrder(linalg::LinalgOp op, OpOperand &result) {
  return isFloatSum(op, result) || findCombiner(op, result);
}

bool sparse_gpu::sumsFloats(linalg::LinalgOp op) {
  return llvm::any_of(
             getInits(op).drop_front(countVectors(op)),
             [&](OpOperand &result) { return isFloatSum(op, result); }) &&
         LoopRoles(op).accumulates;
}

void sparse_gpu::emitLoops(linalg::LinalgOp op) { Generator(op).emitLoops(); }
