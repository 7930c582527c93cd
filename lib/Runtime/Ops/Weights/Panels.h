//===- Panels.h - The steps of weights::BlockPanels -------------*- C++ -*-===//

#pragma once

#include "sparse-gpu-rt/detail/kernels/WeightKernels.h"

#include <algorithm>
#include <vector>

namespace sgpu::weights {

/// A block of a panel: its column of blocks, its row of them in the panel, and
/// its place among the stored ones.
struct PanelBlock {
  int32_t column, row, position;
};

/// Appends the steps for a panel's blocks, which are distinct. `depth` is the
/// rows of B.
inline void appendSteps(std::vector<PanelBlock> blocks, int32_t depth,
                        std::vector<PanelStep> &steps) {
  std::sort(blocks.begin(), blocks.end(),
            [](const auto &a, const auto &b) { return a.column < b.column; });
  for (auto first = blocks.begin(); first != blocks.end();) {
    PanelStep &step = steps.emplace_back();
    step.tops.fill(depth);
    step.positions.fill(-1);
    // A column has at most as many blocks as a step has slots.
    auto end = first;
    for (int strip = 0; strip < PanelStep::strips && end != blocks.end();
         ++strip) {
      auto next = std::find_if(end, blocks.end(), [&](const auto &it) {
        return it.column != end->column;
      });
      if (next - first > PanelStep::slots)
        break;
      step.tops[strip] = end->column * square;
      for (; end != next; ++end)
        step.rows[end->row] |= 1 << strip;
    }
    std::sort(first, end, [](const auto &a, const auto &b) {
      return std::tie(a.row, a.column) < std::tie(b.row, b.column);
    });
    for (int32_t slot = 0; first + slot != end; ++slot) {
      step.positions[slot] = first[slot].position;
      if (slot == 0 || first[slot].row != first[slot - 1].row)
        step.rows[first[slot].row] |= slot << PanelStep::strips;
    }
    first = end;
  }
}

} // namespace sgpu::weights
