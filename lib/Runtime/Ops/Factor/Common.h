//===- Common.h - The columns that two sorted rows share --------*- C++ -*-===//

#pragma once

#include "Runtime/Operands/Strided.h"

namespace sgpu {

/// Some entries of a row.
template <typename Position>
struct Stretch {
  Position begin, end;
};

/// Calls `visit(place in a, place in b)` for the shares of `lane` among
/// `lanes`. It goes over the shorter stretch and searches the longer, so that a
/// full row does not cost its length to every other.
template <typename Columns, typename Position, typename Visit>
SGPU_ON_BOTH void forEachCommon(Columns columns, Stretch<Position> a,
                                Stretch<Position> b, int lane, int lanes,
                                Visit visit) {
  bool walksA = a.end - a.begin < b.end - b.begin;
  Stretch<Position> walked = walksA ? a : b, searched = walksA ? b : a;
  for (Position at = walked.begin + lane; at < walked.end; at += lanes) {
    auto column = columns[at];
    for (Position high = searched.end; searched.begin < high;) {
      Position middle = searched.begin + (high - searched.begin) / 2;
      if (columns[middle] < column)
        searched.begin = middle + 1;
      else
        high = middle;
    }
    if (searched.begin < searched.end && columns[searched.begin] == column)
      visit(walksA ? at : searched.begin, walksA ? searched.begin : at);
  }
}

} // namespace sgpu
