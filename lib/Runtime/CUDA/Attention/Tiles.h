//===- Tiles.h - The plan and the last step of attention's tiles *- C++ -*-===//

#ifndef SPARSE_GPU_LIB_RUNTIME_CUDA_ATTENTION_TILES_H
#define SPARSE_GPU_LIB_RUNTIME_CUDA_ATTENTION_TILES_H

#include "../../Attention/Attention.h"
#include "../WorkLists.h"

namespace sgpu::gpu {

/// What joining the parts of each tile needs besides the work list.
struct TileParts {
  /// Each tile's first slot, and its end.
  Buffer ranges;
  /// A head's slots, the most that one tile has, and the rows of each.
  int32_t slots = 0, most = 0, height = 0;
  /// Whether the join was built to wait for the kernel before it by itself.
  bool joinWaits = false;
};

/// For `cutting.segment` blocks at a time. The rows must be sorted, without
/// repeated columns. Nothing, if the kernel would compute more than
/// `mostScores`.
std::optional<std::pair<WorkList, TileParts>>
planAttentionTiles(CudaDevice &device, const Pattern &pattern,
                   const Shape &shape, Cutting cutting, int64_t heads,
                   double mostScores);

/// Writes the result, from the states that the kernel left in `partials`.
void joinAttentionTiles(CudaDevice &device, const AttentionCall &call,
                        const WorkList &list, const TileParts &parts,
                        const float *partials);

} // namespace sgpu::gpu

#endif // SPARSE_GPU_LIB_RUNTIME_CUDA_ATTENTION_TILES_H
