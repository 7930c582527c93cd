//===- CsrView.h - The pattern that products run on -------------*- C++ -*-===//

#pragma once

#include "Runtime/Core/Keeper.h"
#include "Runtime/Operands/Formats/Formats.h"

namespace sgpu {

/// A matrix of any format, or its transpose, as zero-based CSR. Where the
/// matrix is that already, the view borrows its arrays.
struct CsrView {
  Flattened pattern;
  /// Known once the matrix is validated.
  Structure structure;
  /// Tells those who keep something about this view whether it still exists.
  std::shared_ptr<void> life = std::make_shared<char>();
  /// The plans, and whatever else ops have worked out about the pattern.
  Keeper kept;
};

} // namespace sgpu
