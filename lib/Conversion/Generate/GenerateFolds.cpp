//===- GenerateFolds.cpp - Scored attention and gradients as folds --------===//

#include "Generate.h"

#include "IR/Rewriting.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "sparse-gpu/Analysis/BufferUses.h"
#include "sparse-gpu/CodeGen/Folds.h"
#include "sparse-gpu/IR/GraphOps.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

/// The words of a fold, and last whether they are aligned.
static SmallVector<Val> getWords(Emitter &host, const FoldSpec &spec) {
  Type i64 = host.i64Type();
  SmallVector<Val> words;
  Val isAligned = host.always();
  for (const FoldArray &array : spec.arrays) {
    auto parts = host.create<memref::ExtractStridedMetadataOp>(array.memref);
    int64_t bytes = getByteSize(array.getElement());
    Val start = host.fold<memref::ExtractAlignedPointerAsIndexOp>(array.memref);
    words.push_back((start + host.wrap(parts.getOffset()) * bytes).to(i64));
    for (int dim : array.dims) {
      Val none = host.constant(i64, 0);
      words.push_back(
          dim < 0 ? none
                  : select(host.wrap(parts.getSizes()[dim]) > 1,
                           host.wrap(parts.getStrides()[dim]).to(i64) * bytes,
                           none));
    }
    const Val *own = words.end() - FoldArray::wordCount;
    int64_t unit = std::min<int64_t>(getPieceLength(spec, array) * bytes, 16);
    if (array.extent > 1)
      isAligned = isAligned & equal(own[3], bytes) &
                  equal((own[0] | own[1] | own[2]) & (unit - 1), 0);
  }
  for (Value scalar : spec.scalars)
    words.push_back(host.wrap(scalar).bitcast(i64));
  words.push_back(isAligned);
  return words;
}

namespace {
/// Replaces one op with the passes that compute it.
class FoldWriter {
public:
  FoldWriter(Operation *op, Kernels &kernels, Device device)
      : op(op), kernels(kernels), device(device), b(op->getLoc(), op),
        pattern(getNamedShapes(op).front().value),
        number(device == Device::Host ? b.getF64Type() : getFoldNumber(op)) {}

  LogicalResult write() {
    requireShapes();
    if (auto forward = dyn_cast<ScoredAttentionOp>(op)) {
      requireChance(forward.getDropout());
      addPass(false, [&](FoldSpec &spec) { describeFold(forward, spec); });
    } else if (auto backward = dyn_cast<ScoredAttentionGradOp>(op)) {
      requireChance(backward.getDropout());
      Value between = allocate({sizes['M'], sizes['H'], b.getIndexAttr(4)});
      for (bool overColumns : {false, true})
        addPass(overColumns, [&](FoldSpec &spec) {
          describeFold(backward, overColumns, between, spec);
        });
      release(between);
    } else {
      writeExtremum(cast<ExtremumGradOp>(op));
    }
    IRRewriter rewriter(op);
    eraseAsync(rewriter, op);
    return success(sound);
  }

private:
  Value index(int64_t value) {
    return arith::ConstantIndexOp::create(b, value);
  }

  void requireShapes() {
    llvm::SmallDenseMap<char, std::string> names;
    sizes['1'] = index(1);
    names['1'] = "one";
    auto measured = SpMatGetSizeOp::create(b, pattern);
    for (const NamedShape &operand : getNamedShapes(op))
      for (auto [dim, letter] : llvm::enumerate(operand.sizes)) {
        Value size = operand.value == pattern
                         ? measured->getResult(dim)
                         : b.createOrFold<memref::DimOp>(operand.value, dim);
        names.try_emplace(letter, operand.describe(dim));
        if (auto [first, isNew] = sizes.try_emplace(letter, size); !isNew)
          requireThat(b, first->second, arith::CmpIPredicate::eq, size,
                      names[letter] + " is {0} but " + operand.describe(dim) +
                          " is {1}");
      }
  }

  void requireChance(Value chance) {
    if (!chance)
      return;
    Value holds = emitBefore(op, [&](Emitter &host) {
      Val given = host.wrap(chance);
      return SmallVector<Val>{(given >= 0) & (given <= 1)};
    })[0];
    RequireOp::create(b, holds, "the dropout must be from 0 to 1",
                      ValueRange());
  }

  Value allocate(ArrayRef<OpFoldResult> shape) {
    auto [known, dynamic] = decomposeMixedValues(shape);
    return gpu::AllocOp::create(b, MemRefType::get(known, number), Type(),
                                ValueRange(), dynamic, ValueRange())
        .getMemref();
  }
  void release(Value memref) {
    gpu::DeallocOp::create(b, Type(), ValueRange(), memref);
  }

  void addPass(bool overColumns, function_ref<void(FoldSpec &)> describe) {
    FoldSpec spec{};
    spec.chip = kernels.chip;
    spec.input = number;
    spec.indexBytes = static_cast<int>(sgpu::bytesOf(
        cast<SpMatType>(pattern.getType()).getStorage().indexType));
    describe(spec);
    Value heads = sizes.lookup_or('H', sizes['1']);
    SmallVector<Value> words =
        emitBefore(&*b.getInsertionPoint(),
                   [&](Emitter &host) { return getWords(host, spec); });
    Value isAligned = words.pop_back_val();
    auto fold = FoldRowsOp::create(
        b, Type(), ValueRange(), pattern, heads, isAligned, words,
        overColumns ? Mode::Transpose : Mode::NonTranspose, false,
        b.getAttr<BackendAttr>(Backend::Generated),
        op->getAttrOfType<StringAttr>("kernel"));
    if (device == Device::CUDA)
      sound = sound && succeeded(kernels.attach(fold, spec, getFoldFamilies()));
    else
      fold->setAttr(variantsAttrName,
                    FlatSymbolRefAttr::get(kernels.symbols.insert(
                        generateFoldLoops(op->getLoc(), spec))));
  }

  /// A lane's registers hold only so many columns, which also bounds the memory
  /// between the passes.
  void writeExtremum(ExtremumGradOp grad) {
    int64_t mostColumns = device == Device::CUDA ? 256 : 16;
    Value aGrad = grad.getAGrad();
    if (aGrad) {
      Value zero = arith::ConstantOp::create(
          b, b.getZeroAttr(getElementTypeOrSelf(aGrad)));
      auto fill = linalg::FillOp::create(b, zero, aGrad);
      if (device == Device::CUDA)
        fill->setAttr(residentAttrName, b.getUnitAttr());
    }
    Type element = grad.getSpmatA().getType().getElementType();
    Value values =
        GetValuesOp::create(b, MemRefType::get({ShapedType::kDynamic}, element),
                            pattern)
            .getValues();
    auto writePart = [&](Value first, int64_t count) {
      OpFoldResult one = b.getIndexAttr(1), width = b.getIndexAttr(count);
      auto cut = [&](Value memref) -> Value {
        return memref::SubViewOp::create(
            b, memref, ArrayRef<OpFoldResult>{b.getIndexAttr(0), first},
            {memref::getMixedSize(b, op->getLoc(), memref, 0), width},
            {one, one});
      };
      ExtremumPart part = {
          grad.getReduce() == Reduction::Max,
          values,
          cut(grad.getB()),
          cut(grad.getCGrad()),
          cut(grad.getBGrad()),
          aGrad,
          {allocate({sizes['M'], width}), allocate({sizes['M'], width})}};
      for (bool overColumns : {false, true})
        addPass(overColumns,
                [&](FoldSpec &spec) { describeFold(part, overColumns, spec); });
      llvm::for_each(part.between, [&](Value it) { release(it); });
    };
    int64_t columns = grad.getB().getType().getDimSize(1),
            rest = columns % mostColumns;
    if (columns >= mostColumns) {
      Value from = index(0), to = index(columns - rest);
      auto loop = scf::ForOp::create(b, from, to, index(mostColumns));
      OpBuilder::InsertionGuard guard(b);
      b.setInsertionPoint(loop.getBody()->getTerminator());
      writePart(loop.getInductionVar(), mostColumns);
    }
    if (rest > 0)
      writePart(index(columns - rest), rest);
  }

  Operation *op;
  Kernels &kernels;
  Device device;
  ImplicitLocOpBuilder b;
  Value pattern;
  /// The type of what one pass leaves for the next.
  Type number;
  /// By the letters of NamedShape.
  llvm::SmallDenseMap<char, Value> sizes;
  bool sound = true;
};
} // namespace

LogicalResult sparse_gpu::generateFolds(Operation *op, Kernels &kernels,
                                        Device device) {
  return FoldWriter(op, kernels, device).write();
}
