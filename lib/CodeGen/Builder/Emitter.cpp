//===- Emitter.cpp - Writing IR as if it were C++ -------------------------===//

#include "sparse-gpu/CodeGen/Emitter.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::sparse_gpu {

using Predicate = arith::CmpIPredicate;

// --- Values ---

static bool isFloat(Type type) {
  return isa<FloatType>(getElementTypeOrSelf(type));
}

static unsigned getWidth(Type type) {
  return getElementTypeOrSelf(type).getIntOrFloatBitWidth();
}

Val Val::to(Type target) const {
  if (type() == target)
    return *this;
  if (type().isIndex() || target.isIndex())
    return emitter->fold<arith::IndexCastOp>(target, value);
  if (isFloat(target) && !isFloat(type()))
    return emitter->fold<arith::SIToFPOp>(target, value);
  bool widens = getWidth(target) > getWidth(type());
  if (isFloat(target))
    return widens ? emitter->fold<arith::ExtFOp>(target, value)
                  : emitter->fold<arith::TruncFOp>(target, value);
  if (type().isInteger(1))
    return emitter->fold<arith::ExtUIOp>(target, value);
  return widens ? emitter->fold<arith::ExtSIOp>(target, value)
                : emitter->fold<arith::TruncIOp>(target, value);
}

Val Val::widen() const {
  return emitter->fold<arith::ExtUIOp>(
      emitter->builder.getIntegerType(2 * getWidth(type())), value);
}

Val Val::bitcast(Type target) const {
  return emitter->fold<LLVM::BitcastOp>(target, value);
}

Val Val::operator[](int position) const {
  if (isa<VectorType>(type()))
    return emitter->fold<LLVM::ExtractElementOp>(value, emitter->i32(position));
  return emitter->fold<LLVM::ExtractValueOp>(value,
                                             ArrayRef<int64_t>{position});
}

std::optional<int64_t> Val::known() const { return getConstantIntValue(value); }

/// Two terms, at least one of them a Val, in one type.
static std::pair<Val, Val> unify(Term a, Term b) {
  if (!a.value)
    return {b.value.emitter->constant(b.value.type(), a.number), b.value};
  if (!b.value)
    return {a.value, a.value.emitter->constant(a.value.type(), b.number)};
  if (a.value.type() == b.value.type())
    return {a.value, b.value};
  Type wider = getWidth(a.value.type()) > getWidth(b.value.type())
                   ? a.value.type()
                   : b.value.type();
  return {a.value.to(wider), b.value.to(wider)};
}

template <typename IntegerOp, typename FloatOp = IntegerOp>
static Val binary(Term a, Term b) {
  auto [x, y] = unify(a, b);
  return isFloat(x.type()) ? x.emitter->fold<FloatOp>(x, y)
                           : x.emitter->fold<IntegerOp>(x, y);
}

static Val compare(Term a, Term b, Predicate integers,
                   arith::CmpFPredicate floats) {
  auto [x, y] = unify(a, b);
  return isFloat(x.type()) ? x.emitter->fold<arith::CmpFOp>(floats, x, y)
                           : x.emitter->fold<arith::CmpIOp>(integers, x, y);
}

Val operator+(Term a, Term b) {
  return binary<arith::AddIOp, arith::AddFOp>(a, b);
}
Val operator-(Term a, Term b) {
  return binary<arith::SubIOp, arith::SubFOp>(a, b);
}
Val operator*(Term a, Term b) {
  return binary<arith::MulIOp, arith::MulFOp>(a, b);
}
Val operator/(Term a, Term b) {
  return binary<arith::DivUIOp, arith::DivFOp>(a, b);
}
Val operator%(Term a, Term b) { return binary<arith::RemUIOp>(a, b); }
Val operator&(Term a, Term b) { return binary<arith::AndIOp>(a, b); }
Val operator|(Term a, Term b) { return binary<arith::OrIOp>(a, b); }
Val operator^(Term a, Term b) { return binary<arith::XOrIOp>(a, b); }
Val operator<<(Term a, Term b) { return binary<arith::ShLIOp>(a, b); }
Val operator>>(Term a, Term b) { return binary<arith::ShRUIOp>(a, b); }
Val minimum(Term a, Term b) { return binary<arith::MinSIOp>(a, b); }
Val maximum(Term a, Term b) { return binary<arith::MaxSIOp>(a, b); }

Val operator<(Term a, Term b) {
  return compare(a, b, Predicate::slt, arith::CmpFPredicate::OLT);
}
Val operator<=(Term a, Term b) {
  return compare(a, b, Predicate::sle, arith::CmpFPredicate::OLE);
}
Val operator>(Term a, Term b) { return b < a; }
Val operator>=(Term a, Term b) { return b <= a; }
Val equal(Term a, Term b) {
  return compare(a, b, Predicate::eq, arith::CmpFPredicate::OEQ);
}
Val notEqual(Term a, Term b) {
  return compare(a, b, Predicate::ne, arith::CmpFPredicate::UNE);
}

Val ceilDivide(Val a, int64_t b) { return (a + (b - 1)) / b; }

Val negate(Val condition) { return condition ^ -1; }

Val countBits(Val a) { return a.emitter->fold<LLVM::CtPopOp>(a); }

Val select(Val condition, Term a, Term b) {
  auto [x, y] = unify(a, b);
  return x.emitter->fold<arith::SelectOp>(condition, x, y);
}

Val fma(Val a, Val b, Val c) { return a.emitter->fold<LLVM::FMAOp>(a, b, c); }

Pointer Pointer::operator+(Term elements) const {
  Emitter &emitter = *address.emitter;
  Value index = elements.value ? elements.value : emitter.i32(elements.number);
  return {emitter.fold<LLVM::GEPOp>(address.type(), element, address,
                                    ValueRange(index)),
          element};
}

Val Emitter::constant(Type type, int64_t number) {
  Type element = getElementTypeOrSelf(type);
  TypedAttr attribute;
  if (isFloat(element))
    attribute = builder.getFloatAttr(element, static_cast<double>(number));
  else
    attribute = builder.getIntegerAttr(
        element, APInt(64, number, /*isSigned=*/true)
                     .trunc(element.isIndex() ? 64 : getWidth(element)));
  if (auto vector = dyn_cast<VectorType>(type))
    attribute = DenseElementsAttr::get(vector, attribute);
  return wrap(create<arith::ConstantOp>(attribute));
}

Val Emitter::real(Type type, double number) {
  return fold<arith::ConstantOp>(builder.getFloatAttr(type, number));
}

Val Emitter::makeVector(ArrayRef<Val> members) {
  Value vector = create<LLVM::PoisonOp>(VectorType::get(
      {static_cast<int64_t>(members.size())}, members.front().type()));
  for (auto [position, member] : llvm::enumerate(members))
    vector = create<LLVM::InsertElementOp>(vector, member, i32(position));
  return wrap(vector);
}

// --- Memory and variables ---

unsigned getByteSize(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return getWidth(type) / 8 * (vector ? vector.getNumElements() : 1);
}

Val Emitter::load(Pointer from) {
  return wrap(
      create<LLVM::LoadOp>(from.element, from, getByteSize(from.element)));
}

SmallVector<Val> Emitter::loadElements(Pointer from, int count) {
  if (isa<VectorType>(from.element))
    return llvm::map_to_vector(llvm::seq(count),
                               [&](int i) { return load(from + i); });
  Val vector = load(from.as(VectorType::get({count}, from.element)));
  return llvm::map_to_vector(llvm::seq(count),
                             [&](int i) { return vector[i]; });
}

void Emitter::store(Pointer to, Val value) {
  create<LLVM::StoreOp>(value, to, getByteSize(value.type()));
}

Val Emitter::evaluate(Block &block, ArrayRef<Val> arguments) {
  IRMapping values;
  values.map(block.getArguments(), llvm::to_vector_of<Value>(arguments));
  for (Operation &op : block.without_terminator())
    builder.clone(op, values);
  return wrap(values.lookup(block.getTerminator()->getOperand(0)));
}

Val Var::get() const { return emitter->wrap(emitter->current[slot]); }

void Var::set(Val value) const { emitter->current[slot] = value; }

Var Emitter::variable(Val initial) {
  current.push_back(initial);
  return {*this, current.size() - 1};
}

std::vector<Var> Emitter::variables(int count, Val initial) {
  std::vector<Var> made;
  made.reserve(count);
  for (int i = 0; i < count; ++i)
    made.push_back(variable(initial));
  return made;
}

// --- Control flow ---

Emitter::Values Emitter::emitInto(Block &block, Values initial, Body body) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&block);
  Values outer = std::exchange(current, std::move(initial));
  if (body)
    body();
  current.truncate(outer.size());
  return std::exchange(current, outer);
}

/// Moves a finished body into an op's region, and ends it with the values of
/// the variables in `slots`.
static void install(Block &to, Block &body, Location loc,
                    ArrayRef<Value> values, ArrayRef<size_t> slots) {
  to.clear();
  to.getOperations().splice(to.end(), body.getOperations());
  auto builder = OpBuilder::atBlockEnd(&to);
  scf::YieldOp::create(
      builder, loc,
      llvm::map_to_vector(slots, [&](size_t slot) { return values[slot]; }));
}

void Emitter::when(Val condition, Body then, Body otherwise) {
  if (std::optional<int64_t> known = condition.known()) {
    if (Body taken = *known ? then : otherwise)
      taken();
    return;
  }
  std::array<Block, 2> blocks;
  Values afterThen = emitInto(blocks[0], current, then);
  Values afterElse = emitInto(blocks[1], current, otherwise);
  SmallVector<size_t> changed;
  SmallVector<Type> types;
  for (auto [slot, value] : llvm::enumerate(current)) {
    if (afterThen[slot] != value || afterElse[slot] != value) {
      changed.push_back(slot);
      types.push_back(value.getType());
    }
  }
  bool hasElse = otherwise || !changed.empty();
  auto op = create<scf::IfOp>(types, condition, hasElse);
  install(*op.thenBlock(), blocks[0], loc, afterThen, changed);
  if (hasElse)
    install(*op.elseBlock(), blocks[1], loc, afterElse, changed);
  for (auto [slot, result] : llvm::zip_equal(changed, op.getResults()))
    current[slot] = result;
}

void Emitter::unrolled(Val limit, int count, int step,
                       function_ref<void(int)> body) {
  for (int i = 0; i < count; i += step)
    when(i == 0 ? always() : i < limit, [&] { body(i); });
}

Val Emitter::valueIf(Val condition, function_ref<Val()> compute, Val fallback) {
  size_t live = current.size();
  Var result = variable(fallback);
  when(condition, [&] { result.set(compute()); });
  Val value = result;
  current.truncate(live);
  return value;
}

void Emitter::loop(Term first, Term last, Term step,
                   function_ref<void(Val)> body) {
  auto [lower, upper] = unify(first, last);
  Val stride = step.value ? step.value.to(lower.type())
                          : constant(lower.type(), step.number);

  // Which variables the body changes shows only once it is written.
  Block block;
  Value index = block.addArgument(lower.type(), loc);
  Values before = llvm::map_to_vector(current, [&](Value value) -> Value {
    return block.addArgument(value.getType(), loc);
  });
  Values after = emitInto(block, before, [&] { body(wrap(index)); });
  SmallVector<size_t> changed;
  Values initial;
  for (auto [slot, value] : llvm::enumerate(current)) {
    if (after[slot] != before[slot]) {
      changed.push_back(slot);
      initial.push_back(value);
    }
  }

  auto op = create<scf::ForOp>(lower, upper, stride, initial);
  op->setAttr("loop_annotation",
              parseAttribute("#llvm.loop_annotation<unroll = <disable = true>>",
                             builder.getContext()));
  install(*op.getBody(), block, loc, after, changed);
  index.replaceAllUsesWith(op.getInductionVar());
  for (auto [position, slot] : llvm::enumerate(changed)) {
    before[slot].replaceAllUsesWith(op.getRegionIterArg(position));
    current[slot] = op.getResult(position);
  }
  for (auto [placeholder, value] : llvm::zip_equal(before, current))
    placeholder.replaceAllUsesWith(value);
}

void Emitter::repeat(function_ref<Val()> body) {
  // Canonicalization drops the variables that the body leaves alone.
  auto op = create<scf::WhileOp>(ValueRange(current).getTypes(), current,
                                 nullptr, nullptr);
  Block &before = *op.getBeforeBody(), &after = *op.getAfterBody();
  size_t live = current.size();
  emitInto(before, Values(before.getArguments()), [&] {
    Val again = body();
    create<scf::ConditionOp>(again, ArrayRef(current).take_front(live));
  });
  emitInto(after, current, [&] { create<scf::YieldOp>(after.getArguments()); });
  current.assign(op.result_begin(), op.result_end());
}

// --- Scheduling ---

static bool isMovable(Operation &op) {
  return op.getNumRegions() == 0 && !op.hasTrait<OpTrait::IsTerminator>() &&
         isMemoryEffectFree(&op);
}

static void placeOperands(Operation *user, Operation *anchor,
                          DenseSet<Operation *> &unplaced) {
  for (Value operand : user->getOperands()) {
    Operation *producer = operand.getDefiningOp();
    if (producer && unplaced.erase(producer)) {
      placeOperands(producer, anchor, unplaced);
      producer->moveBefore(anchor);
    }
  }
}

void Emitter::schedule(Operation *root) {
  root->walk([](Block *block) {
    DenseSet<Operation *> unplaced;
    SmallVector<Operation *> anchors;
    for (Operation &op : *block) {
      if (isMovable(op))
        unplaced.insert(&op);
      else
        anchors.push_back(&op);
    }
    for (Operation *anchor : anchors)
      anchor->walk<WalkOrder::PreOrder>(
          [&](Operation *user) { placeOperands(user, anchor, unplaced); });
    for (Operation *dead : unplaced)
      dead->dropAllReferences();
    for (Operation *dead : unplaced)
      dead->erase();
  });
}

} // namespace mlir::sparse_gpu
