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
  // Wide loads need both operands aligned. A region would see the padding.
  bool aligns =
      (n % piece == 0 || !call.strategy.fused) && 2 * n >= piece &&
      !asksForNarrowKernel(call.strategy) &&
      std::all_of(operands.begin(), operands.end(), [&](const Dense &it) {
        return hasAlignedRows(it, piece) || isAcross(it) ||
               isUsed(it, hasNarrowKernel(call.strategy) ? usesOverNarrow
                                                         : usesOverScalar);
      });
  auto isCopied = [&](const Dense &dense) {
    return aligns ? !hasAlignedRows(dense, piece) : isAcross(dense);
  };
  return {isCopied(operands[0]), isCopied(operands[1]),
          aligns ? roundUp(n, piece) : n};
}

LayoutCopies::LayoutCopies(CudaDevice &device, const ProductCall &given)
    : call(given), device(device), result(given.second) {
  LayoutChoice choice = chooseCopies(call);
  auto copy = [&](const Dense &dense, Scratch &room, Scratch::Use use,
                  bool reads) {
    int64_t ld = roundUp(choice.cols, countInPiece(dense.type));
    room =
        device.scratch(use, checkedSize(dense.rows, ld * bytesOf(dense.type)));
    Dense aligned = {dense.type,  room.memory, dense.rows,
                     choice.cols, true,        ld};
    if (reads)
      relayout(device, aligned, dense);
    return aligned;
  };
  if (choice.first)
    call.first = copy(call.first, first, Scratch::First, /*reads=*/true);
  if (choice.second && call.isSampled())
    call.second =
        copy(call.secondByRows(), second, Scratch::Second, /*reads=*/true)
            .transposed();
  else if (choice.second)
    call.second = copy(result, second, Scratch::Second, call.readsOutput());
}

void LayoutCopies::writeBack() {
  if (second.memory && !call.isSampled())
    relayout(device, result, call.second);
}
