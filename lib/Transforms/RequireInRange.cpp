//===- RequireInRange.cpp - Checks of indices, slices and divisors --------===//

#include "BodyAssertions.h"
#include "NarrowLoops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "sparse-gpu/IR/SparseGPU.h"
#include "sparse-gpu/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::sparse_gpu {
#define GEN_PASS_DEF_SPARSEGPUREQUIREINRANGEPASS
#include "sparse-gpu/Transforms/Passes.h.inc"

using Predicate = arith::CmpIPredicate;

/// Whether an op is in code that may go to the GPU, where nothing can fail.
static bool isInBody(Operation *op) {
  while ((op = op->getParentOp()))
    if (isa<linalg::LinalgOp, tensor::GenerateOp, tensor::PadOp>(op) ||
        isa_and_present<SparseGPUDialect>(op->getDialect()))
      return true;
  return false;
}

/// Whether `index` counts a loop that stays below `size`.
static bool countsUpTo(Value index, Value size) {
  scf::ForOp loop = scf::getForInductionVarOwner(index);
  if (!loop || getConstantIntValue(loop.getLowerBound()).value_or(-1) < 0)
    return false;
  std::optional<int64_t> end = getConstantIntValue(loop.getUpperBound());
  return loop.getUpperBound() == size ||
         (end && *end >= 0 && *end <= getConstantIntValue(size).value_or(-1));
}

namespace {
class Checker {
public:
  explicit Checker(func::FuncOp function)
      : builder(function.getLoc(), function.getContext()) {}

  void visit(Operation *op) {
    builder.setLoc(op->getLoc());
    // The terminator of an scf.forall holds nothing but the insertions.
    builder.setInsertionPoint(
        isa<tensor::ParallelInsertSliceOp>(op) ? op->getParentOp() : op);
    noteShapes(op);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](tensor::ExtractOp read) {
          checkRead(read, read.getTensor(), read.getIndices());
        })
        .Case([&](memref::LoadOp read) {
          checkRead(read, read.getMemref(), read.getIndices());
        })
        .Case([&](tensor::InsertOp write) {
          checkElement(write.getDest(), write.getIndices());
        })
        .Case([&](memref::StoreOp write) {
          checkElement(write.getMemref(), write.getIndices());
        })
        .Case<tensor::ExtractSliceOp, memref::SubViewOp>(
            [&](auto slice) { checkSlice(slice, slice.getSource()); })
        .Case<tensor::InsertSliceOp, tensor::ParallelInsertSliceOp>(
            [&](auto slice) {
              checkSource(slice);
              checkSlice(slice, slice.getDest());
            })
        .Case([&](vector::ExtractOp read) {
          checkPosition(read, read.getSourceVectorType());
        })
        .Case([&](vector::InsertOp write) {
          checkPosition(write, write.getDestVectorType());
        })
        .Case<arith::DivSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp,
              index::DivSOp, index::CeilDivSOp, index::FloorDivSOp>(
            [&](auto) { checkDivision(op, Division::Signed); })
        .Case<arith::RemSIOp, index::RemSOp>(
            [&](auto) { checkDivision(op, Division::SignedRemainder); })
        .Case<arith::DivUIOp, arith::CeilDivUIOp, arith::RemUIOp, index::DivUOp,
              index::CeilDivUOp, index::RemUOp>(
            [&](auto) { checkDivision(op, Division::Unsigned); });
  }

private:
  enum class Division : uint8_t { Signed, SignedRemainder, Unsigned };

  template <typename Op, typename... Args>
  Value fold(Args... args) {
    return builder.createOrFold<Op>(args...);
  }

  Value compare(Predicate predicate, Value a, Value b) {
    return fold<arith::CmpIOp>(predicate, a, b);
  }

  Value number(OpFoldResult index) {
    return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), index);
  }

  Value number(int64_t index) { return fold<arith::ConstantIndexOp>(index); }

  void require(Value holds, const Twine &message, ValueRange numbers) {
    if (matchPattern(holds, m_One()))
      return;
    OpBuilder::InsertionGuard guard(builder);
    // A require calls the runtime, which would slow a loop down.
    if (builder.getBlock()->front().getParentOfType<LoopLikeOpInterface>())
      builder.setInsertionPoint(
          scf::IfOp::create(builder, holds, /*withElseRegion=*/true)
              .elseYield());
    RequireOp::create(builder, holds, message.str(), numbers);
  }

  Value getOrigin(Value array) const { return origins.lookup_or(array, array); }

  /// Upstream would follow a chain of updates anew for each size.
  void noteShapes(Operation *op) {
    if (auto update = dyn_cast<DestinationStyleOpInterface>(op);
        update && op->getNumResults() == update.getNumDpsInits())
      for (auto [result, init] :
           llvm::zip_equal(op->getResults(), update.getDpsInits())) {
        Value origin = getOrigin(init);
        origins[result] = origin;
      }
    if (!isa<tensor::DimOp, memref::DimOp>(op))
      return;
    if (std::optional<int64_t> dim = getConstantIntValue(op->getOperand(1)))
      measured[op->getResult(0)] = {getOrigin(op->getOperand(0)), *dim};
  }

  Value getSize(Value array, size_t dim) {
    int64_t known = cast<ShapedType>(array.getType()).getDimSize(dim);
    if (ShapedType::isStatic(known))
      return number(known);
    return linalg::createOrFoldDimOp(
        builder, builder.getLoc(), getOrigin(array), static_cast<int64_t>(dim));
  }

  Value isInRange(Value index, Value array, size_t dim, Value size) {
    scf::ForOp loop = scf::getForInductionVarOwner(index);
    if (loop && measured.lookup(loop.getUpperBound()) ==
                    std::pair(getOrigin(array), static_cast<int64_t>(dim)))
      size = loop.getUpperBound();
    if (countsUpTo(index, size))
      return fold<arith::ConstantIntOp>(1, 1);
    return compare(Predicate::ult, index, size);
  }

  void requireIndex(Value holds, Value index, size_t dim, Value size) {
    require(holds,
            "index {0} is out of range; dimension " + Twine(dim) +
                " has size {1}",
            {index, size});
  }

  void checkElement(Value array, ValueRange indices) {
    for (auto [dim, index] : llvm::enumerate(indices)) {
      Value size = getSize(array, dim);
      requireIndex(isInRange(index, array, dim, size), index, dim, size);
    }
  }

  Value getZero(Type type) {
    auto complex = dyn_cast<ComplexType>(type);
    if (!complex)
      return arith::ConstantOp::create(builder, builder.getZeroAttr(type));
    Value part = getZero(complex.getElementType());
    return complex::CreateOp::create(builder, type, part, part);
  }

  void checkRead(Operation *op, Value array, ValueRange indices) {
    Value element = op->getResult(0);
    Type type = element.getType();
    if (!isInBody(op) ||
        !(type.isSignlessIntOrIndexOrFloat() || isa<ComplexType>(type)))
      return checkElement(array, indices);
    Value holds = fold<arith::ConstantIntOp>(1, 1);
    for (auto [dim, index] : llvm::enumerate(indices))
      holds = fold<arith::AndIOp>(
          isInRange(index, array, dim, getSize(array, dim)), holds);
    if (matchPattern(holds, m_One()))
      return;
    Value zero = getZero(type);
    auto choice =
        scf::IfOp::create(builder, type, holds, /*withElseRegion=*/true);
    element.replaceAllUsesWith(choice.getResult(0));
    builder.setInsertionPointToStart(choice.thenBlock());
    op->moveBefore(scf::YieldOp::create(builder, element));
    builder.setInsertionPointToStart(choice.elseBlock());
    scf::YieldOp::create(builder, zero);
  }

  /// Upstream's folders take a position of -1 for a mark of their own.
  template <typename Op>
  void checkPosition(Op op, VectorType type) {
    SmallVector<Value> positions;
    for (auto [dim, position] : llvm::enumerate(op.getMixedPosition())) {
      auto index = dyn_cast<Value>(position);
      if (!index || type.isScalable())
        continue;
      Value size = number(type.getDimSize(dim));
      Value holds = compare(Predicate::ult, index, size);
      requireIndex(holds, index, dim, size);
      positions.push_back(fold<arith::SelectOp>(holds, index, number(0)));
    }
    if (!positions.empty())
      op.getDynamicPositionMutable().assign(positions);
  }

  /// How many elements there are from `offset` on, in steps of `stride`.
  Value countRoom(Value whole, Value offset, Value stride) {
    Value ahead = fold<arith::SubIOp>(whole, offset);
    if (matchPattern(stride, m_One()))
      return ahead;
    Value zero = number(0), one = number(1);
    Value behind = fold<arith::AddIOp>(offset, one);
    Value backwards = compare(Predicate::slt, stride, zero);
    Value span = fold<arith::SelectOp>(backwards, behind, ahead);
    Value step = fold<arith::SelectOp>(
        backwards, fold<arith::SubIOp>(zero, stride), stride);
    Value room =
        fold<arith::CeilDivUIOp>(span, fold<arith::MaxUIOp>(step, one));
    Value endless = number(std::numeric_limits<int64_t>::max());
    room = fold<arith::SelectOp>(compare(Predicate::eq, step, zero), endless,
                                 room);
    return fold<arith::SelectOp>(compare(Predicate::eq, ahead, zero), zero,
                                 room);
  }

  void checkSlice(OffsetSizeAndStrideOpInterface op, Value array) {
    for (auto [dim, start, count, stride] : llvm::enumerate(
             op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides())) {
      Value whole = getSize(array, dim);
      Value offset = number(start), size = number(count);
      require(compare(Predicate::ule, offset, whole),
              "a slice starts at {0}, but dimension " + Twine(dim) +
                  " has size {1}",
              {offset, whole});
      Value room = countRoom(whole, offset, number(stride));
      require(compare(Predicate::ule, size, room),
              "a slice has size {0}, but dimension " + Twine(dim) +
                  " has room for {1}",
              {size, room});
    }
    // Upstream's folders take the least index for a mark of their own, and make
    // an invalid op of a negative offset or size.
    size_t strides = op.getStrides().size();
    MutableArrayRef<OpOperand> operands = op->getOpOperands().take_back(
        op.getOffsets().size() + op.getSizes().size() + strides);
    for (OpOperand &operand : operands.drop_back(strides))
      operand.set(raiseTo(0, operand.get()));
    for (OpOperand &operand : operands.take_back(strides))
      operand.set(raiseTo(ShapedType::kDynamic + 1, operand.get()));
  }

  /// Slices that had the same operands still do, so one is updated in place.
  Value raiseTo(int64_t least, Value index) {
    if (getConstantIntValue(index) >= least || measured.contains(index))
      return index;
    Value &result = raised[{index, least}];
    if (!result) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointAfterValue(index);
      result = fold<arith::MaxSIOp>(index, number(least));
    }
    return result;
  }

  template <typename Op>
  void checkSource(Op op) {
    llvm::SmallBitVector dropped = op.getDroppedDims();
    size_t dim = 0;
    for (auto [position, count] : llvm::enumerate(op.getMixedSizes())) {
      if (dropped[position])
        continue;
      Value size = number(count), given = getSize(op.getSource(), dim);
      require(compare(Predicate::eq, size, given),
              "a slice has size {0}, but dimension " + Twine(dim++) +
                  " of what is inserted has size {1}",
              {size, given});
    }
  }

  /// Leaves the op no divisor that could trap: 1 stands in for 0 and for -1.
  void checkDivision(Operation *op, Division kind) {
    Value dividend = op->getOperand(0), divisor = op->getOperand(1);
    Type type = divisor.getType(), element = getElementTypeOrSelf(type);
    bool isSigned = kind != Division::Unsigned;
    APInt known;
    if (isa<TensorType>(type) ||
        (matchPattern(divisor, m_ConstantInt(&known)) && !known.isZero() &&
         !(isSigned && known.isAllOnes())))
      return;
    unsigned bits = element.isIndex() ? IndexType::kInternalStorageBitWidth
                                      : element.getIntOrFloatBitWidth();
    auto constant = [&](const APInt &value) {
      TypedAttr number = builder.getIntegerAttr(element, value);
      if (auto vector = dyn_cast<VectorType>(type))
        number = DenseElementsAttr::get(vector, number);
      return fold<arith::ConstantOp>(number);
    };
    Value zero = constant(APInt(bits, 0)), one = constant(APInt(bits, 1));
    Value minusOne = constant(APInt::getAllOnes(bits));
    Value isUsable = compare(Predicate::ne, divisor, zero);
    Value keepsSign = compare(Predicate::ne, divisor, minusOne);
    if (type == element && !isInBody(op)) {
      Type index = builder.getIndexType();
      Value shown = type == index ? dividend
                    : isSigned    ? fold<arith::IndexCastOp>(index, dividend)
                                  : fold<arith::IndexCastUIOp>(index, dividend);
      require(isUsable, "the integer {0} is divided by zero", shown);
      if (kind == Division::Signed) {
        Value least = constant(APInt::getSignedMinValue(bits));
        require(fold<arith::OrIOp>(compare(Predicate::ne, dividend, least),
                                   keepsSign),
                "{0} divided by -1 does not fit in " + Twine(bits) + " bits",
                shown);
      }
    }
    if (kind == Division::Signed)
      dividend = fold<arith::SelectOp>(keepsSign, dividend,
                                       fold<arith::SubIOp>(zero, dividend));
    if (isSigned)
      divisor = fold<arith::SelectOp>(keepsSign, divisor, one);
    op->setOperands({fold<arith::SelectOp>(isUsable, dividend, zero),
                     fold<arith::SelectOp>(isUsable, divisor, one)});
  }

  ImplicitLocOpBuilder builder;
  /// For the result of an update, the first tensor that had its shape.
  DenseMap<Value, Value> origins;
  /// For the result of a `dim` op, the origin and the dimension.
  DenseMap<Value, std::pair<Value, int64_t>> measured;
  DenseMap<std::pair<Value, int64_t>, Value> raised;
};

struct RequireInRangePass
    : impl::SparseGPURequireInRangePassBase<RequireInRangePass> {
  void runOnOperation() override {
    hoistAssertions(getOperation());
    widenNarrowLoops(getOperation());
    SmallVector<Operation *> ops;
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<gpu::LaunchOp>(op))
        return WalkResult::skip();
      if (op != getOperation())
        ops.push_back(op);
      return WalkResult::advance();
    });
    Checker checker(getOperation());
    for (Operation *op : ops)
      checker.visit(op);
  }
};
} // namespace
} // namespace mlir::sparse_gpu
