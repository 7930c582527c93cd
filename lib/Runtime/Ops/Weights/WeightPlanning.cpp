//===- WeightPlanning.cpp - Finding and running a plan for weights --------===//

#include "Runtime/Ops/Csr/Layouts.h"
#include "Runtime/Planning/PlanCache.h"
#include "Runtime/Planning/Selection.h"
#include "WeightFamily.h"

namespace sgpu::gpu {

static ProductFamilies listFamilies(const ProductCall &call) {
  if (!call.blocks)
    return {SGPU_LISTED(ProductFamily, bitmapMma),
            SGPU_LISTED(ProductFamily, bitmapWgmma),
            SGPU_LISTED(ProductFamily, expandedBitmap)};
  return {SGPU_LISTED(ProductFamily, blockTiles),
          SGPU_LISTED(ProductFamily, blockSamples),
          SGPU_LISTED(ProductFamily, blockRows),
          SGPU_LISTED(ProductFamily, expandedBlocks)};
}

static PlanKey getPlanKey(const ProductCall &call) {
  PlanKey key("weights");
  key.add(call.strategy);
  key.add(call.product, call.readsOutput());
  for (const Dense *dense : {&call.first, &call.second})
    key.add(dense->type, dense->rows, dense->cols, dense->rowMajor, dense->ld,
            alignmentOf(*dense));
  return key;
}

static std::unique_ptr<ProductPlan> choosePlan(CudaDevice &device,
                                               const ProductCall &call) {
  const SgpuCsr &csr = call.csr;
  ProductProblem problem = {
      device.gpu,
      call.strategy,
      call.product,
      {csr.rows, csr.cols, csr.nnz, call.structure, {}},
      call.first,
      call.secondByRows(),
      // Only its compute type counts, and an epilogue may narrow that.
      computeTypeOf(call.first.type),
      call.blocks != nullptr};
  auto getTuningKey = [&] {
    return concat(device.name, "; ", csr.rows, "x", csr.cols, " ", csr.nnz, " ",
                  call.blocks ? fingerprint(device, csr) : 0, "; ",
                  getPlanKey(call).text());
  };
  return selectPlan<ProductCall>(
      device, call,
      {nameOf(call.product), rank(listFamilies(call), problem),
       call.blocks ? concat(csr.nnz, " blocks, at most ",
                            call.structure.longestRow, " a row")
                   : concat("N ", problem.n()),
       getTuningKey, protectOutput(device, call)});
}

static LayoutChoice chooseCopiesInPlace(ProductCall call) {
  if (!call.blocks || call.blocks->storage.blockRows >= weights::square)
    return {!isReadByColumns(call.first).has_value(),
            call.isSampled() &&
                !isReadByColumns(call.secondByRows()).has_value(),
            call.first.cols};
  call.csr.nnz = countValues(*call.blocks);
  LayoutChoice choice = chooseCopies(call);
  // The kernels' widths are those of the program, with no padding.
  return choice.cols == call.first.cols ? choice : LayoutChoice();
}

static void multiplyInPlace(CudaDevice &device, const ProductCall &given) {
  // A grid has room for only 65,535 layers.
  int64_t n = given.isSampled() ? 1 : given.first.cols;
  constexpr int64_t widest = 1 << 15;
  for (int64_t first = 0; first < n; first += widest) {
    ProductCall slice =
        n > widest ? given.sliceColumns(first, std::min(widest, n - first))
                   : given;
    LayoutCopies copies(device, slice, chooseCopiesInPlace(slice));
    const ProductCall &call = copies.call;
    copies.run(
        *PlanCache::get<ProductCall>(device, *call.kept, getPlanKey(call),
                                     [&] { return choosePlan(device, call); }));
  }
}

void multiplyBitmap(CudaDevice &device, const ProductCall &call) {
  multiplyInPlace(device, call);
}

bool readsBlocks(const ProductCall &call, const SgpuSparse &matrix,
                 const Dense &first, const Dense &second) {
  const SgpuStrategy &strategy = call.strategy;
  if (!hasBlocks(matrix.storage.format) || call.asksForLibrary())
    return false;
  bool hasKernel =
      std::any_of(strategy.variants, strategy.variants + strategy.numVariants,
                  [](const SgpuVariant &it) {
                    std::string_view family = it.family;
                    return family == weights::BlockTiles::id ||
                           family == weights::BlockSamples::id ||
                           family == weights::BlockRows::id;
                  });
  // Offsets count 16 bytes in 32 bits.
  constexpr int64_t mostValues = int64_t(1) << 34;
  return hasKernel && sharesPattern(matrix) && matrix.nnz > 0 &&
         matrix.nnz <= mostCounted && countValues(matrix) <= mostValues &&
         std::max(matrix.rows, matrix.cols) <= mostCounted &&
         alignmentOf(matrix.values) == 16 &&
         matrix.valueBatchStride * bytesOf(matrix.valueType) % 16 == 0 &&
         first.cols > 0 && fitsKernels(first) &&
         fitsKernels(call.isSampled() ? second.transposed() : second);
}

/// The pattern of a matrix's blocks, or of its transpose's.
static CsrView &findBlockView(Device &device, SgpuSpMat &matrix,
                              bool transposed) {
  Keeper &kept = matrix.pattern->kept;
  std::lock_guard lock(kept.mutex);
  auto &view = kept.get<std::array<std::unique_ptr<CsrView>, 2>>()[transposed];
  if (view)
    return *view;
  SgpuSparse blocks = getMember(matrix.arrays, 0);
  blocks.rows /= std::exchange(blocks.storage.blockRows, 1);
  blocks.cols /= std::exchange(blocks.storage.blockCols, 1);
  auto made = std::make_unique<CsrView>();
  made->pattern = formatsOn(device)->flatten(blocks, transposed);
  made->structure = formatsOn(device)
                        ->startInspection(made->pattern.csr, nullptr, nullptr)
                        ->await()
                        .structure;
  return *(view = std::move(made));
}

void multiplyBlocks(CudaDevice &device, ProductCall call, SgpuSpMat &matrix,
                    bool transposed, const DenseBatch &first,
                    const DenseBatch &second, int64_t count) {
  matrix.validateOnce(device, call.isSampled() ? "C" : "A");
  CsrView &view = findBlockView(device, matrix, transposed);
  call.csr = view.pattern.csr;
  call.positions = view.pattern.positions.get();
  call.structure = view.structure;
  call.kept = &view.kept;
  call.transposed = transposed;
  for (int64_t member = 0; member < count; ++member) {
    SgpuSparse blocks = getMember(matrix.arrays, member);
    call.blocks = &blocks;
    call.csr.values = blocks.values;
    call.first = first[member];
    call.second = second[member];
    multiplyInPlace(device, call);
  }
}

} // namespace sgpu::gpu
