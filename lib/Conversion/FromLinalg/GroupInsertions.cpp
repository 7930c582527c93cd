//===- GroupInsertions.cpp - A tensor's insertions as one op --------------===//
//
// Between its first insertion and its sparse_tensor.load, a tensor's arrays
// follow no format, so only upstream's code can hold it. An scf.execute_region
// around those ops lets every later step take them whole.
//
//===----------------------------------------------------------------------===//

#include "Draft.h"
#include "Encodings.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static SetVector<Value> getInputs(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

/// The load, and the ops of its block that build its tensor.
static SetVector<Operation *> findBuilders(sparse_tensor::LoadOp load) {
  auto inserts = [](Operation *op) {
    return isa<tensor::InsertOp, sparse_tensor::CompressOp>(op) &&
           hasEncodedValue(op);
  };
  SetVector<Operation *> builders;
  builders.insert(load);
  for (size_t next = 0; next < builders.size(); ++next)
    for (Value input : getInputs(builders[next]))
      if (Operation *source = input.getDefiningOp();
          source && source->getBlock() == load->getBlock() &&
          (isa<sparse_tensor::ExpandOp>(source) ||
           (input.getType() == load.getType() &&
            !source->hasAttr(declinedAttrName) && findOp(source, inserts))))
        builders.insert(source);
  return builders;
}

static void group(sparse_tensor::LoadOp load) {
  SetVector<Operation *> builders = findBuilders(load);
  Operation *first =
      *llvm::min_element(builders, [](Operation *a, Operation *b) {
        return a->isBeforeInBlock(b);
      });
  // What lies between them stays outside, unless its place matters.
  SetVector<Operation *> members;
  for (Operation &op :
       llvm::make_range(first->getIterator(), std::next(load->getIterator())))
    if (builders.contains(&op) || !isMemoryEffectFree(&op) ||
        llvm::any_of(getInputs(&op), [&](Value input) {
          return members.contains(input.getDefiningOp());
        }))
      members.insert(&op);

  OpBuilder builder(load->getNextNode());
  auto body = std::make_unique<Block>();
  for (Operation *member : members)
    member->moveBefore(body.get(), body->end());
  auto isOutside = [&, inside = body.get()](OpOperand &use) {
    return !inside->findAncestorOpInBlock(*use.getOwner());
  };
  SmallVector<Value> results;
  for (Operation *member : members)
    for (Value result : member->getResults())
      if (llvm::any_of(result.getUses(), isOutside))
        results.push_back(result);
  auto whole = scf::ExecuteRegionOp::create(builder, load.getLoc(),
                                            ValueRange(results).getTypes());
  for (auto [inner, outer] : llvm::zip_equal(results, whole.getResults()))
    inner.replaceUsesWithIf(outer, isOutside);
  builder.setInsertionPointToEnd(body.get());
  whole.getRegion().push_back(body.release());
  scf::YieldOp::create(builder, load.getLoc(), results);
  leave(whole, load->getName(), "entries are inserted one by one");
}

void sparse_gpu::groupInsertions(Operation *root) {
  for (Operation *op : findOps(root, llvm::IsaPred<sparse_tensor::LoadOp>))
    if (auto load = cast<sparse_tensor::LoadOp>(op); load.getHasInserts())
      group(load);
}
