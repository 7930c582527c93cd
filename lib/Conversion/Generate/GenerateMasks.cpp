//===- GenerateMasks.cpp - The code of a masked attention -----------------===//

#include "Generate.h"

#include "sparse-gpu/CodeGen/Epilogue.h"
#include "sparse-gpu/CodeGen/Masks.h"
#include "sparse-gpu/IR/MaskOps.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::sparse_gpu;
namespace masks = sgpu::masks;

static MaskSpec describe(StrategyOpInterface op, Chip chip) {
  std::array arrays = MaskedOperands(op).arrays;
  auto elementOf = [&](masks::Role role) {
    return arrays[role] ? getElementTypeOrSelf(arrays[role]) : Type();
  };
  auto widthOf = [&](masks::Role role) {
    return static_cast<int>(
        cast<MemRefType>(arrays[role].getType()).getDimSize(3));
  };
  Region &score = op->getRegion(0);
  MaskSpec spec = {chip,
                   isa<MaskedAttentionGradOp>(*op),
                   elementOf(masks::Queries),
                   widthOf(masks::Queries),
                   widthOf(masks::Values),
                   elementOf(masks::QueryIds),
                   elementOf(masks::KeyIds),
                   arrays[masks::Bitmaps] != nullptr,
                   arrays[masks::Offsets] != nullptr,
                   arrays[masks::Bias] != nullptr,
                   arrays[masks::Seed] != nullptr,
                   score.empty() ? nullptr : &score.front(),
                   op.getKernel().value_or("").str(),
                   {}};
  std::string key = llvm::formatv("{0} {1}", spec.depth, spec.width);
  for (masks::Role role :
       {masks::Queries, masks::QueryIds, masks::KeyIds, masks::Bitmaps,
        masks::Offsets, masks::Bias, masks::Seed})
    key += arrays[role] ? llvm::formatv(" {0}", elementOf(role)).str() : " -";
  spec.key = llvm::formatv(
      "{0:x-}",
      llvm::xxh3_64bits(spec.score ? hashBlock(*spec.score, key) : key));
  return spec;
}

LogicalResult sparse_gpu::attachMaskCode(StrategyOpInterface op,
                                         Kernels &kernels, Device device) {
  if (op->hasAttr(variantsAttrName))
    return success();
  MaskSpec spec = describe(op, kernels.chip);
  // From here on only the code has the score, whose ops are known to compile.
  Region score;
  score.takeBody(op->getRegion(0));
  if (device == Device::Host) {
    op->setAttr(variantsAttrName, FlatSymbolRefAttr::get(kernels.symbols.insert(
                                      generateMaskLoops(op->getLoc(), spec))));
    return success();
  }
  // The row kernels are needed whichever family it names.
  Attribute kernel = op->removeAttr("kernel");
  LogicalResult attached = kernels.attach(op, spec, getMaskFamilies());
  if (kernel)
    op->setAttr("kernel", kernel);
  return attached;
}
