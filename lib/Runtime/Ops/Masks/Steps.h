//===- Steps.h - Which tiles of a mask a band has ---------------*- C++ -*-===//

#pragma once

#include "MaskCall.h"
#include "Runtime/Operands/Formats/Entries.h"

namespace sgpu::masks {

/// The least and the largest id in a tile.
struct IdRange {
  int64_t least, most;
};

/// The ids of one side, and room for the range of each tile of each member.
struct Ids {
  SGPU_ON_DEVICE int64_t load(int64_t member, int64_t row) const {
    int64_t at = member * array.strides[0] + row * array.strides[1];
    return array.elementBytes == 4 ? static_cast<int32_t *>(array.data)[at]
                                   : static_cast<int64_t *>(array.data)[at];
  }
  SGPU_ON_DEVICE IdRange getRange(int64_t member, int64_t tile) const {
    return ranges[(array.sizes[0] > 1 ? member : 0) * tiles + tile];
  }

  SgpuMaskArray array;
  int64_t tiles;
  /// Null if there are no ids.
  IdRange *ranges;
};

/// What the lists of a call are made from, on either device.
struct Listing {
  /// That of a tile of the queries and one of the keys.
  SGPU_ON_DEVICE int32_t getKind(int64_t member, int64_t head, int64_t down,
                                 int64_t across) const {
    int64_t top = down * side, left = across * side;
    int64_t least = left - top - (side - 1), most = left - top + (side - 1);
    if (top >= rows || left >= cols || most < low || least > high)
      return Step::empty;
    bool isFull = least >= low && most <= high && top + side <= rows &&
                  left + side <= cols;
    if (queryIds.ranges) {
      IdRange a = queryIds.getRange(member, down),
              b = keyIds.getRange(member, across);
      if (a.most < b.least || b.most < a.least)
        return Step::empty;
      isFull &= a.least == b.most && a.most == b.least;
    }
    if (tiles.elementBytes != 0) {
      int32_t number = static_cast<const int32_t *>(
          tiles.data)[(tiles.sizes[0] > 1 ? member : 0) * tiles.strides[0] +
                      head * tiles.strides[1] + down * tiles.strides[2] +
                      across * tiles.strides[3]];
      if (number >= 0)
        return number <= bitmaps ? number : Step::empty;
    }
    return isFull ? Step::full : Step::cut;
  }

  /// One of the lists, of which those of the queries come first.
  struct List {
    SGPU_ON_DEVICE ListHead &getHead(int64_t bandsLater = 0) const {
      return *reinterpret_cast<ListHead *>(steps + bandsLater * own.pitch);
    }
    /// Under a causal mask, the last queries and the first keys have most work.
    SGPU_ON_DEVICE void finish(int32_t count) const {
      getHead() = {count,
                   static_cast<int32_t>(ownsKeys ? band : own.bands - 1 - band),
                   0};
    }

    Step *steps;
    StepLists::Side own;
    bool ownsKeys;
    int64_t member, head, band;
    /// The tiles of the other side that the window reaches.
    int64_t first, end;
  };
  SGPU_ON_DEVICE List getList(int64_t number) const {
    bool ownsKeys = number >= members * byQueries.bands;
    const StepLists::Side &own = ownsKeys ? byKeys : byQueries;
    number -= ownsKeys ? members * byQueries.bands : 0;
    int64_t band = number % own.bands, outer = number / own.bands;
    int64_t first = band * Step::band + (ownsKeys ? -high : low);
    int64_t end = (band + 1) * Step::band + (ownsKeys ? -low : high);
    int64_t others = ownsKeys ? rows : cols;
    end = end < others ? end : others;
    return {own.steps + number * own.pitch,
            own,
            ownsKeys,
            outer / heads,
            outer % heads,
            band,
            first < 0 ? 0 : first / side,
            low > high ? 0 : (end + side - 1) / side};
  }
  SGPU_ON_DEVICE Step getStep(const List &list, int64_t tile) const {
    auto kindOf = [&](int64_t own) {
      return getKind(list.member, list.head, list.ownsKeys ? tile : own,
                     list.ownsKeys ? own : tile);
    };
    return {static_cast<int32_t>(tile), kindOf(2 * list.band),
            kindOf(2 * list.band + 1)};
  }

  int64_t rows, cols, low, high;
  Ids queryIds, keyIds;
  SgpuMaskArray tiles;
  int64_t bitmaps;
  StepLists::Side byQueries, byKeys;
  /// Those with lists of their own in all, and in one member of the batch.
  int64_t members, heads;
  int64_t numLists;
};

void listOnGpu(gpu::CudaDevice &device, const Listing &listing);

} // namespace sgpu::masks
