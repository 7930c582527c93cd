//===- Strategy.cpp - How an op may run, as the runtime reads it ----------===//

#include "RuntimePattern.h"

#include "sparse-gpu/CodeGen/Attention.h"
#include "sparse-gpu/CodeGen/Dot.h"
#include "sparse-gpu/CodeGen/Folds.h"
#include "sparse-gpu/CodeGen/Masks.h"
#include "sparse-gpu/CodeGen/Solves.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// Whether the op has a family of that id, whose shapes are so many words.
static bool hasFamily(Operation *op, StringRef id, size_t shapeWords) {
  auto matches = [&](const auto &family) {
    return family.id == id && family.shapeWords == shapeWords;
  };
  if (auto product = dyn_cast<ProductOpInterface>(op))
    return llvm::any_of(getFamilies(product.getProduct()), matches);
  if (isa<AttentionOp>(op) && llvm::any_of(getAttentionFamilies(), matches))
    return true;
  if (isa<AttentionOp, MaskedAttentionGradOp, MaskedAttentionOp>(op))
    return llvm::any_of(getMaskFamilies(), matches);
  if (isa<SpSMOp, SpSVOp>(op))
    return llvm::any_of(getSolveFamilies(), matches);
  if (isa<FoldRowsOp>(op))
    return llvm::any_of(getFoldFamilies(), matches);
  return llvm::any_of(getDotFamilies(), matches) ||
         llvm::any_of(getWeightFamilies(), matches);
}

Value Lowering::addWords(Value strategy, ValueRange given) {
  if (given.empty())
    return strategy;
  SmallVector<Field> words;
  for (Value word : given)
    words.push_back({words.size() * sizeof(int64_t), lower(word)});
  auto constant = LLVM::LLVMArrayType::get(
      rewriter.getI64Type(), offsetof(SgpuStrategy, words) / sizeof(int64_t));
  return record<SgpuStrategy>({{0, loadField(strategy, 0, constant)},
                               {offsetof(SgpuStrategy, words),
                                record(words.size() * sizeof(int64_t), words)},
                               {offsetof(SgpuStrategy, numWords),
                                i64(static_cast<int64_t>(words.size()))}});
}

FailureOr<Value> Lowering::getStrategy() {
  auto op = cast<StrategyOpInterface>(this->op);
  SmallVector<RuntimeModule::Field> fields;
  std::string identity = op.getKernel().value_or("").str();
  ArrayRef<Attribute> variants;
  if (auto listed = op->getAttrOfType<ArrayAttr>(variantsAttrName))
    variants = listed.getValue();
  auto loops = op->getAttrOfType<FlatSymbolRefAttr>(variantsAttrName);
  auto product = dyn_cast<ProductOpInterface>(*op);
  bool fused = isa<FoldRowsOp, MaskedAttentionGradOp, MaskedAttentionOp>(*op) ||
               (product && isFused(op));
  for (Attribute variant : variants) {
    auto parts = dyn_cast<ArrayAttr>(variant);
    bool isTriple = parts && parts.size() == 3;
    auto symbol = isTriple ? dyn_cast<SymbolRefAttr>(parts[0]) : nullptr;
    auto family = isTriple ? dyn_cast<StringAttr>(parts[1]) : nullptr;
    auto shape = isTriple ? dyn_cast<DenseI32ArrayAttr>(parts[2]) : nullptr;
    if (!symbol || !family || !shape || !hasFamily(op, family, shape.size()))
      return op.emitOpError()
             << "has " << variant << " in " << variantsAttrName
             << ", which is not a kernel with one of the op's families and its "
                "shape; generate the kernels again";
    auto kernel = runtime.getKernel(op, symbol);
    if (failed(kernel))
      return failure();
    fields.append(*kernel);
    fields.push_back(runtime.getString(family));
    fields.push_back(runtime.getStruct(
        llvm::to_vector_of<RuntimeModule::Field>(shape.asArrayRef())));
    llvm::raw_string_ostream(identity)
        << family << shape << runtime.getImage(symbol);
  }
  if (!op->hasAttr(variantsAttrName) &&
      (fused || (op.getBackend() == Backend::Generated &&
                 runtime.getDevice() == Device::CUDA)))
    return op.emitOpError() << "has no kernels; run --sparse-gpu-generate";

  SpMMAlg alg =
      product ? product.getAlg().value_or(SpMMAlg::Default) : SpMMAlg::Default;
  return addressOf(runtime.getStruct(
      {static_cast<int32_t>(op.getBackend().value_or(Backend::Auto)),
       static_cast<int32_t>(alg), static_cast<int32_t>(op.getDeterministic()),
       static_cast<int32_t>(variants.size()),
       variants.empty() ? StringAttr() : runtime.getStruct(fields),
       static_cast<int64_t>(llvm::xxh3_64bits(identity)),
       op.getKernel() ? runtime.getString(*op.getKernel()) : StringAttr(),
       static_cast<int32_t>(op->hasAttr("accumulate")),
       static_cast<int32_t>(fused), loops ? loops.getAttr() : StringAttr(),
       StringAttr(), int64_t(0)}));
}
