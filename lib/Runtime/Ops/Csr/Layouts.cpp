//===- Layouts.cpp - Dense operands in the layout that is fast ------------===//

#include "Layouts.h"
#include "Runtime/CUDA/Arrays.h"
#include "sparse-gpu-rt/detail/kernels/CsrKernels.h"

using namespace sgpu;
using namespace sgpu::gpu;

static int64_t countInPiece(SgpuType type) { return 16 / bytesOf(type); }

static int64_t roundUp(int64_t size, int64_t unit) {
  return (size + unit - 1) / unit * unit;
}

static bool hasNarrowKernel(const SgpuStrategy &strategy) {
  return std::any_of(
      strategy.variants, strategy.variants + strategy.numVariants,
      [](const SgpuVariant &it) {
        return static_cast<const Slicing *>(it.shape)->narrowBytes != 0;
      });
}

/// Whether the op names a kernel that is for its own width alone.
static bool asksForNarrowKernel(const SgpuStrategy &strategy) {
  return strategy.kernel && strategy.numVariants == 1 &&
         hasNarrowKernel(strategy);
}

LayoutChoice gpu::choosePadding(const SgpuStrategy &strategy,
                                const Dense &first, const Dense &second) {
  int64_t n = first.cols, piece = countInPiece(first.type);
  if ((n % piece != 0 && strategy.fused) || n < 2 || 2 * n < piece ||
      asksForNarrowKernel(strategy))
    return {};
  return {!hasAlignedRows(first, piece), !hasAlignedRows(second, piece),
          roundUp(n, piece)};
}

LayoutChoice gpu::chooseCopies(const ProductCall &call) {
  // Fewer multiplications take less time than the copies' launches.
  constexpr int64_t leastWork = 400'000;
  // The entries for each row of an operand at which its copy pays. Across a
  // column-major one, every element costs a sector of the cache.
  constexpr double usesAcross = 0.25, usesOverScalar = 24, usesOverNarrow = 128;

  int64_t n = call.first.cols, piece = countInPiece(call.first.type);
  auto nnz = static_cast<double>(call.csr.nnz);
  if (n < 2 || call.csr.nnz < leastWork / n || call.asksForLibrary())
    return {};
  std::array operands = {call.first, call.secondByRows()};
  auto isUsed = [&](const Dense &dense, double times) {
    return nnz >= times * static_cast<double>(dense.rows);
  };
  auto isAcross = [&](const Dense &dense) {
    return dense.colStride() != 1 && isUsed(dense, usesAcross);
  };
  // Wide loads need both operands aligned.
  LayoutChoice padding = choosePadding(call.strategy, operands[0], operands[1]);
  double uses =
      hasNarrowKernel(call.strategy) ? usesOverNarrow : usesOverScalar;
  if (padding.cols > 0 &&
      std::all_of(operands.begin(), operands.end(), [&](const Dense &it) {
        return hasAlignedRows(it, piece) || isAcross(it) || isUsed(it, uses);
      }))
    return padding;
  return {isAcross(operands[0]), isAcross(operands[1]), n};
}

Dense gpu::layOutCopy(const Dense &dense, int64_t cols, void *memory) {
  return {dense.type, memory, dense.rows,
          cols,       true,   roundUp(cols, countInPiece(dense.type))};
}

LayoutCopies::LayoutCopies(CudaDevice &device, const ProductCall &given,
                           LayoutChoice choice)
    : call(given), device(device), result(given.second) {
  auto copy = [&](const Dense &dense, Scratch &room, Scratch::Use use,
                  bool reads) {
    Dense aligned = layOutCopy(dense, choice.cols);
    room = device.scratch(
        use, checkedSize(dense.rows, aligned.ld * bytesOf(dense.type)));
    aligned.values = room.memory;
    if (reads)
      relayout(device, aligned, dense);
    call.hasCopies = true;
    return aligned;
  };
  if (choice.first)
    call.first = copy(call.first, first, Scratch::First, /*reads=*/true);
  if (choice.second && call.isSampled())
    call.second =
        copy(call.secondByRows(), second, Scratch::Second, /*reads=*/true)
            .transposed();
  else if (choice.second)
    call.second = copy(result, second, Scratch::Second, /*reads=*/false);
}

void LayoutCopies::run(Plan<ProductCall> &plan) {
  bool isCopied = second.memory && !call.isSampled();
  if (isCopied && result.colStride() == 1 && plan.writesAnyRows()) {
    call.second = result;
    isCopied = false;
  }
  if (isCopied && call.readsOutput())
    relayout(device, call.second, result);
  plan.run(device, call);
  if (isCopied)
    relayout(device, result, call.second);
}
