//===- Formula.cpp - A linalg body on entries that may be missing ---------===//

#include "Formula.h"

#include "Conversion/ToLoops/HostFunctions.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "sparse-gpu/CodeGen/Linalg.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using sparse_tensor::BinaryOp;
using sparse_tensor::TensorExp;
using sparse_tensor::UnaryOp;
using Kind = TensorExp::Kind;

static bool isLeaf(Kind kind) { return kind <= Kind::kLoopVar; }

static bool isDifference(Kind kind) {
  return llvm::is_contained({Kind::kSubF, Kind::kSubC, Kind::kSubI}, kind);
}

static bool isComparison(Kind kind) {
  return kind == Kind::kCmpI || kind == Kind::kCmpF;
}

/// Whether an op has a value where either operand has, and not only both.
static bool isUnion(Kind kind) {
  return isDifference(kind) || isComparison(kind) ||
         llvm::is_contained(
             {Kind::kAddF, Kind::kAddC, Kind::kAddI, Kind::kOrI, Kind::kXorI},
             kind);
}

static bool hasTwoOperands(const TensorExp &node) {
  return !isLeaf(node.kind) &&
         node.children.e1 != sparse_tensor::detail::kInvalidId;
}

static bool fitsKernels(Operation *op) {
  if (isa<tensor::ExtractOp>(op))
    return !hasEncodedValue(op);
  return llvm::is_contained({"arith", "complex", "index", "linalg", "math",
                             "scf", "sparse_tensor"},
                            op->getName().getDialectNamespace()) &&
         llvm::all_of(op->getOperandTypes(), isKernelNumber) &&
         llvm::all_of(op->getResultTypes(), isKernelNumber);
}

static bool isBlank(linalg::GenericOp op) {
  Value tensor = op.getOutputs()[0];
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  return op.getRegionOutputArgs()[0].use_empty() || isEmpty(tensor) ||
         (fill && isZero(fill.value()) && isEmpty(fill.output()));
}

Formula::Formula(linalg::GenericOp op)
    : startsBlank(isBlank(op)), op(op),
      lacksOutput(startsBlank && isEncoded(op.getOutputs()[0].getType())),
      merger(op->getNumOperands(), op.getNumLoops(), op.getNumLoops()) {}

std::unique_ptr<Formula> Formula::parse(linalg::GenericOp op,
                                        std::string *reason) {
  auto decline = [&](const Twine &why) {
    if (reason)
      *reason = why.str();
    return nullptr;
  };
  foldUniformOperands(op);
  if (Operation *misfit = findOp(
          op, [&](Operation *it) { return it != op && !fitsKernels(it); }))
    return decline("its body has a '" + misfit->getName().getStringRef() +
                   "', but a kernel can only compute with numbers of up to 64 "
                   "bits, branch, and read dense tensors");
  for (Operation &inner : llvm::make_early_inc_range(*op.getBody()))
    if (inner.hasTrait<OpTrait::ConstantLike>())
      inner.moveBefore(op);
  // Upstream parses a value again for each of its uses.
  constexpr int64_t mostNodes = 4096;
  DenseMap<Operation *, int64_t> nodes;
  for (Operation &inner : *op.getBody()) {
    int64_t count = 1;
    for (Value operand : inner.getOperands())
      count += nodes.lookup(operand.getDefiningOp());
    nodes[&inner] = count;
    if (count > mostNodes)
      return decline("written out in full, its body has over " +
                     Twine(mostNodes) +
                     " ops; compute it in a sparse_tensor.unary or binary");
  }

  std::unique_ptr<Formula> formula(new Formula(op));
  std::optional<Id> root = formula->merger.buildTensorExpFromLinalg(op);
  if (!root)
    return decline("its body might not give zero where entries are missing; "
                   "compute it in a sparse_tensor.unary or binary");
  formula->root = *root;
  if (op.getNumReductionLoops() > 0 && !formula->splitReduction())
    return decline("its last op must be the only one that reads the output, "
                   "and be an addition, a subtraction from the output, an or, "
                   "a xor, or a sparse_tensor.reduce of one commutative op");
  formula->cover = formula->findCover(formula->root);
  return formula;
}

bool Formula::splitReduction() {
  BlockArgument old = op.getRegionOutputArgs()[0];
  Operation *last =
      op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  const TensorExp &node = merger.exp(root);
  if (!old.hasOneUse() || *old.user_begin() != last || !hasTwoOperands(node))
    return false;
  bool isLeft = last->getOperand(0) == old;
  root = isLeft ? node.children.e1 : node.children.e0;
  if (auto reduce = dyn_cast<sparse_tensor::ReduceOp>(last)) {
    Block &region = reduce.getRegion().front();
    Operation &only = region.front();
    combiner = {only.getName(), false, reduce.getIdentity()};
    return only.hasTrait<OpTrait::IsCommutative>() &&
           only.getNumResults() == 1 &&
           region.getTerminator()->getOperand(0) == only.getResult(0) &&
           llvm::SmallDenseSet<Value>(llvm::from_range, only.getOperands()) ==
               llvm::SmallDenseSet<Value>(llvm::from_range,
                                          region.getArguments()) &&
           !op.getRegion().isAncestor(reduce.getIdentity().getParentRegion());
  }
  StringRef name =
      node.kind == Kind::kSubF   ? arith::AddFOp::getOperationName()
      : node.kind == Kind::kSubI ? arith::AddIOp::getOperationName()
      : node.kind == Kind::kSubC ? complex::AddOp::getOperationName()
                                 : last->getName().getStringRef();
  combiner = {
      OperationName(name, op.getContext()), isDifference(node.kind), {}};
  return isUnion(node.kind) && !isComparison(node.kind) &&
         (isLeft || !combiner->subtracts);
}

llvm::SmallBitVector Formula::getLoops(unsigned operand) {
  AffineMap map = op.getMatchingIndexingMap(&op->getOpOperand(operand));
  return ~getUnusedDimsBitVector(map);
}

// --- Covers ---

static Cover unite(Cover left, const Cover &right) {
  left.drivers.set_union(right.drivers);
  left.everywhere |= right.everywhere;
  left.exact &= right.exact;
  left.required.remove_if(
      [&](unsigned it) { return !right.required.contains(it); });
  return left;
}

Cover Formula::intersect(Cover left, Cover right) {
  // The better one leaves the least to search, of a sparse output's loops
  // first.
  llvm::SmallBitVector wanted = getLoops(op.getNumDpsInputs());
  auto merit = [&](const Cover &cover) {
    llvm::SmallBitVector bound(op.getNumLoops(), !cover.everywhere);
    for (unsigned driver : cover.drivers)
      bound &= getLoops(driver);
    return std::tuple(lacksOutput && !wanted.test(bound), bound.count(),
                      -static_cast<int>(cover.drivers.size()));
  };
  if (merit(right) > merit(left))
    std::swap(left, right);
  bool isWithin =
      right.everywhere ||
      (!left.everywhere && llvm::set_is_subset(left.drivers, right.drivers));
  left.exact &= right.exact && isWithin;
  left.required.set_union(right.required);
  return left;
}

Cover Formula::findCover(Id id) {
  const TensorExp &node = merger.exp(id);
  Cover cover;
  if (isLeaf(node.kind)) {
    cover.everywhere = node.kind != Kind::kTensor ||
                       !isEncoded(op->getOperand(node.tensor).getType());
    if (!cover.everywhere &&
        !(lacksOutput && node.tensor == op.getNumDpsInputs())) {
      cover.drivers.insert(node.tensor);
      cover.required.insert(node.tensor);
    }
    return cover;
  }
  cover = findCover(node.children.e0);
  if (node.kind == Kind::kUnary) {
    auto unary = cast<UnaryOp>(node.op);
    if (!unary.getAbsentRegion().empty())
      cover = {{}, /*everywhere=*/true, /*exact=*/true, {}};
    cover.exact &= !unary.getPresentRegion().empty();
  }
  cover.exact &= node.kind != Kind::kSelect;
  if (!hasTwoOperands(node))
    return cover;
  Cover right = findCover(node.children.e1);
  if (node.kind != Kind::kBinary)
    return isUnion(node.kind) ? unite(cover, right) : intersect(cover, right);

  auto binary = cast<BinaryOp>(node.op);
  bool keepsLeft = binary.getLeftIdentity() || !binary.getLeftRegion().empty();
  bool keepsRight =
      binary.getRightIdentity() || !binary.getRightRegion().empty();
  cover = keepsLeft && keepsRight ? unite(cover, right)
          : keepsLeft             ? cover
          : keepsRight            ? right
                                  : intersect(cover, right);
  cover.exact &= !binary.getOverlapRegion().empty();
  return cover;
}

// --- Values ---

struct Formula::Evaluation {
  Maybe visit(Id id) {
    const TensorExp &node = merger.exp(id);
    if (node.kind == Kind::kTensor)
      return operands[node.tensor];
    if (isLeaf(node.kind))
      return {b.always(), node.kind == Kind::kLoopVar ? point[node.loop]
                                                      : b.wrap(node.val)};
    Maybe left = visit(node.children.e0), right = {b.always(), {}};
    if (hasTwoOperands(node))
      right = visit(node.children.e1);
    if (node.kind == Kind::kSelect)
      return {left.present & run(node.op->getRegion(0), left.value),
              left.value};
    if (node.kind == Kind::kUnary)
      return visitUnary(cast<UnaryOp>(node.op), left);
    if (node.kind == Kind::kBinary)
      return visitBinary(cast<BinaryOp>(node.op), left, right);
    if (node.kind == Kind::kReduce)
      return {left.present & right.present,
              run(node.op->getRegion(0), {left.value, right.value})};
    if (!isUnion(node.kind))
      return {left.present & right.present,
              compute(id, left.value, right.value)};

    // The zero that stands in for a missing value leaves the other's sign.
    Type type = left.value.type();
    bool isReal = isa<FloatType>(type);
    Val neutral = isReal ? b.real(type, -0.0) : b.zero(type);
    Val first = select(left.present, left.value, neutral);
    Val second = select(right.present, right.value,
                        isDifference(node.kind) ? b.zero(type) : neutral);
    return {left.present | right.present, compute(id, first, second)};
  }

  Maybe visitUnary(UnaryOp unary, Maybe operand) {
    Maybe result = {b.never(), b.zero(unary.getType())};
    addCase(result, operand.present, unary.getPresentRegion(), operand.value);
    addCase(result, negate(operand.present), unary.getAbsentRegion(), {});
    return result;
  }

  Maybe visitBinary(BinaryOp binary, Maybe left, Maybe right) {
    Maybe result = {b.never(), b.zero(binary.getType())};
    addCase(result, left.present & right.present, binary.getOverlapRegion(),
            {left.value, right.value});
    addCase(result, left.present & negate(right.present),
            binary.getLeftRegion(), left.value, binary.getLeftIdentity());
    addCase(result, right.present & negate(left.present),
            binary.getRightRegion(), right.value, binary.getRightIdentity());
    return result;
  }

  void addCase(Maybe &result, Val holds, Region &region,
               ArrayRef<Val> arguments, bool isIdentity = false) {
    if (region.empty() && !isIdentity)
      return;
    auto compute = [&] {
      return isIdentity ? arguments[0] : run(region, arguments);
    };
    result.value = b.valueIf(holds, compute, result.value);
    result.present = result.present | holds;
  }

  Val compute(Id id, Value left, Value right) {
    IRRewriter rewriter(b.builder);
    return b.wrap(merger.buildExp(rewriter, b.loc, id, left, right));
  }

  /// A region may also use the point, and the op's own arguments.
  Val run(Region &region, ArrayRef<Val> arguments) {
    IRMapping values;
    for (auto [argument, operand] :
         llvm::zip_equal(op.getBody()->getArguments(), operands))
      values.map(argument, operand.value.value);
    for (linalg::IndexOp index : op.getBody()->getOps<linalg::IndexOp>())
      values.map(index.getResult(), point[index.getDim()].value);
    values.map(region.getArguments(), llvm::to_vector_of<Value>(arguments));
    for (Operation &inner : region.front().without_terminator())
      if (auto index = dyn_cast<linalg::IndexOp>(inner))
        values.map(index.getResult(), point[index.getDim()].value);
      else
        b.builder.clone(inner, values);
    return b.wrap(
        values.lookupOrDefault(region.front().getTerminator()->getOperand(0)));
  }

  ArrayBuilder &b;
  linalg::GenericOp op;
  const sparse_tensor::Merger &merger;
  ArrayRef<Val> point;
  ArrayRef<Maybe> operands;
};

Maybe Formula::evaluate(ArrayBuilder &b, ArrayRef<Val> point,
                        ArrayRef<Maybe> operands) {
  return Evaluation{b, op, merger, point, operands}.visit(root);
}
