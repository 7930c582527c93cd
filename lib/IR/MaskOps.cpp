//===- MaskOps.cpp - Attention under a mask of tiles ----------------------===//

#include "sparse-gpu/IR/MaskOps.h"

#include "Verification.h"

#include "sparse-gpu/IR/GraphOps.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
using namespace sgpu::masks;

MaskedOperands::MaskedOperands(Operation *op) {
  auto read = [&](auto it, std::array<Value, 4> gradients) {
    arrays = {it.getQueries(), it.getKeys(),     it.getValues(),  it.getOut(),
              it.getLogSums(), gradients[0],     gradients[1],    gradients[2],
              gradients[3],    it.getQueryIds(), it.getKeyIds(),  it.getTiles(),
              it.getBitmaps(), it.getOffsets(),  it.getIndices(), it.getBias(),
              it.getSeed()};
    before = it.getBefore();
    after = it.getAfter();
    scale = it.getScale();
    dropout = it.getDropout();
  };
  if (auto it = dyn_cast<MaskedAttentionGradOp>(op))
    read(it, {it.getOutGrad(), it.getQueriesGrad(), it.getKeysGrad(),
              it.getValuesGrad()});
  else
    read(cast<MaskedAttentionOp>(op), {});
}

/// Checks an array's layout, and records its sizes.
static LogicalResult measure(Operation *op, Role role, Value array,
                             Sizes &sizes) {
  auto type = cast<MemRefType>(array.getType());
  llvm::copy(type.getShape(), sizes[role].begin());
  if (role >= Bitmaps && role <= Indices)
    return verifyContiguous(op, descriptions[role].name, type);
  if (!type.isStrided())
    return op->emitOpError()
           << descriptions[role].name << " must have a strided layout";
  return success();
}

static LogicalResult verifyTypes(Operation *op, const MaskedOperands &given) {
  Type element = getElementTypeOrSelf(given.arrays[Queries]);
  for (int role = Keys; role <= ValuesGrad; ++role) {
    Type wanted = role != LogSums || element.isF64()
                      ? element
                      : Float32Type::get(op->getContext());
    if (Value array = given.arrays[role];
        array && getElementTypeOrSelf(array) != wanted)
      return op->emitOpError()
             << "Q has " << element << " elements, so "
             << descriptions[role].name << " must have " << wanted << ", not "
             << getElementTypeOrSelf(array);
  }
  for (Role role : {Queries, Values})
    if (cast<MemRefType>(given.arrays[role].getType()).isDynamicDim(3))
      return op->emitOpError() << "dimension 3 of " << descriptions[role].name
                               << " must be static";
  return success();
}

static LogicalResult verifyMasked(Operation *op) {
  MaskedOperands given(op);
  const auto &arrays = given.arrays;
  for (auto [one, other] :
       {std::pair{QueryIds, KeyIds}, {Tiles, Bitmaps}, {Offsets, Indices}})
    if (!arrays[one] != !arrays[other])
      return op->emitOpError()
             << "needs both " << descriptions[one].name << " and "
             << descriptions[other].name << ", or neither";
  if (arrays[Offsets] && !arrays[Tiles])
    return op->emitOpError() << "takes scattered entries only beside tiles";
  if (!given.dropout != !arrays[Seed])
    return op->emitOpError() << "needs both dropout and a seed, or neither";
  auto strategy = cast<StrategyOpInterface>(op);
  if (strategy.getBackend() == Backend::Library)
    return op->emitOpError() << "has no library version";
  if (auto kernel = strategy.getKernel();
      kernel && *kernel != "wgmma" && *kernel != "mma" && *kernel != "rows")
    return op->emitOpError()
           << "has no kernel '" << *kernel << "'; it has wgmma, mma and rows";

  Sizes sizes = describeMask({-1, -1, -1, -1});
  for (auto [role, array] : llvm::enumerate(arrays))
    if (array && failed(measure(op, static_cast<Role>(role), array, sizes)))
      return failure();
  Type number = getFoldNumber(op), index = IndexType::get(op->getContext());
  return failure(
      failed(verifyTypes(op, given)) || failed(report(op, checkSizes(sizes))) ||
      failed(verifyFormula(op, "score", op->getRegion(0),
                           {number, number, index, index, index, index})));
}

LogicalResult MaskedAttentionOp::verify() { return verifyMasked(*this); }
LogicalResult MaskedAttentionGradOp::verify() { return verifyMasked(*this); }

LogicalResult TileMaskOp::verify() {
  std::array<int64_t, 4> shape = {1, 1, -1, -1};
  if (auto dense = dyn_cast<MemRefType>(getSource().getType())) {
    if (!dense.isStrided())
      return emitOpError() << "the source must have a strided layout";
    llvm::copy(dense.getShape(), shape.begin());
  } else {
    llvm::copy(cast<SpMatType>(getSource().getType()).getShape(),
               shape.begin() + 2);
  }
  Sizes sizes = describeMask(shape);
  for (auto [role, array] : {std::pair<Role, Value>{Tiles, getTiles()},
                             {Bitmaps, getBitmaps()},
                             {Offsets, getOffsets()},
                             {Indices, getIndices()}})
    if (failed(measure(*this, role, array, sizes)))
      return failure();
  return report(*this, checkSizes(sizes));
}
