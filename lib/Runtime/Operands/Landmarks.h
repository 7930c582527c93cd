//===- Landmarks.h - The run of any entry, with no search -------*- C++ -*-===//
//
// A run is a row of CSR or a column of CSC. The op `get_landmarks` describes
// the layout. The runs that a word meets take the slots from its first run on.
// They are no more than the runs up to its last, so words never disagree.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Matrices.h"
#include "Runtime/Core/Keeper.h"

namespace sgpu {

template <typename Index>
struct Landmarks {
  static constexpr int wordEntries = 32;
  struct alignas(2 * sizeof(Index)) Word {
    Index firstRun;
    /// A bit for each entry that is the last of its run.
    Index ends;
  };

  static int64_t countWords(const SgpuCsr &csr) {
    return (csr.nnz + wordEntries - 1) / wordEntries;
  }
  /// Offsets that have yet to be checked may lead a word past the last run.
  static int64_t countSlots(const SgpuCsr &csr) {
    return csr.nnz == 0 ? 0 : csr.rows + wordEntries;
  }

  Landmarks(void *memory, const SgpuCsr &csr)
      : words(static_cast<Word *>(memory)),
        runs(reinterpret_cast<Index *>(words + countWords(csr))) {}

  Word *words;
  Index *runs;
};

/// The memory of a pattern's landmarks. Each context makes its own on first
/// use, so none has to wait.
void *getLandmarks(Device &device, Keeper &kept, const SgpuCsr &csr);

/// Room for them.
Buffer allocateLandmarks(Device &device, const SgpuCsr &csr);
namespace gpu {
Buffer findLandmarks(CudaDevice &device, const SgpuCsr &csr);
} // namespace gpu

} // namespace sgpu
