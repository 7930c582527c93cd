//===- ArrayPatterns.cpp - Scans and sorts as calls -----------------------===//

#include "RuntimePattern.h"

#include "sparse-gpu-rt/Arrays.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

static LogicalResult lowerPrefixSum(PrefixSumInPlaceOp op, Lowering &l) {
  MemRefParts numbers = l.unpackContiguous(op.getNumbers(), "the numbers");
  return l.replaceWithCall(SGPU_FUNCTION(sgpuPrefixSum),
                           {numbers.data, numbers.sizes[0]});
}

static LogicalResult lowerSortByKey(SortByKeyInPlaceOp op, Lowering &l) {
  MemRefParts numbers = l.unpackContiguous(op.getNumbers(), "the numbers");
  MemRefParts keys = l.unpackContiguous(op.getKeys(), "the keys");
  l.requireEqual(numbers.sizes[0], keys.sizes[0],
                 "there are {0} numbers but {1} keys");
  return l.replaceWithCall(
      SGPU_FUNCTION(sgpuSortByKey),
      {numbers.data, keys.data, numbers.sizes[0], op.getLimit()});
}

void sparse_gpu::addArrayPatterns(RuntimePatterns &patterns) {
  patterns.add(lowerPrefixSum, lowerSortByKey);
}
