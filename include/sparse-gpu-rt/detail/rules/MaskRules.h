//===- MaskRules.h - What masked attention accepts --------------*- C++ -*-===//

#ifndef SPARSE_GPU_RT_DETAIL_RULES_MASKRULES_H
#define SPARSE_GPU_RT_DETAIL_RULES_MASKRULES_H

#include "sparse-gpu-rt/detail/rules/ProductRules.h"

#include <algorithm>

namespace sgpu::masks {

/// The side of a tile.
inline constexpr int side = 64;
inline constexpr int64_t widestHead = 256, longest = 1 << 30,
                         mostTiles = 1 << 26;

constexpr int64_t countTiles(int64_t length) {
  return length < 0 ? length : (length + side - 1) / side;
}

/// The arrays of both ops.
enum Role : uint8_t {
  Queries,
  Keys,
  Values,
  Out,
  LogSums,
  OutGrad,
  QueriesGrad,
  KeysGrad,
  ValuesGrad,
  QueryIds,
  KeyIds,
  Tiles,
  Bitmaps,
  Offsets,
  Indices,
  Bias,
  Seed,
  numRoles
};

/// An array's name, and a letter for each of its sizes. In lower case, the size
/// may also be 1.
struct Description {
  const char *name;
  std::string_view letters;
};
inline constexpr std::array<Description, numRoles> descriptions = {{
    {"Q", "BHMD"},
    {"K", "BGND"},
    {"V", "BGNE"},
    {"the result", "BHME"},
    {"the log sums", "BHM"},
    {"the result's gradient", "BHME"},
    {"Q's gradient", "BHMD"},
    {"K's gradient", "BGND"},
    {"V's gradient", "BGNE"},
    {"the query ids", "bM"},
    {"the key ids", "bN"},
    {"the tiles", "bhIJ"},
    {"the bitmaps", "?W"},
    {"the offsets", "O"},
    {"the indices", "?"},
    {"the bias", "H"},
    {"the seed", "U"},
}};

/// A size is negative if it is unknown, or if its array is absent.
using Sizes = std::array<std::array<int64_t, 4>, numRoles>;

/// Why the arrays do not fit together, if they do not.
inline std::optional<std::string> checkSizes(const Sizes &sizes) {
  auto [batch, heads, rows, depth] = sizes[Queries];
  int64_t keyHeads = sizes[Keys][1], cols = sizes[Keys][2];
  for (int64_t width : {depth, sizes[Values][3]})
    if (width == 0 || width > widestHead)
      return "a head must have from 1 to 256 columns, not " +
             std::to_string(width);
  if (std::max(rows, cols) >= longest)
    return "a length must be below 2^30, not " +
           std::to_string(std::max(rows, cols));
  if (heads >= 0 && keyHeads >= 0 &&
      (keyHeads == 0 ? heads != 0 : heads % keyHeads != 0))
    return "Q has " + std::to_string(heads) +
           " heads, which is no multiple of the " + std::to_string(keyHeads) +
           " of K";

  int64_t members = -1;
  if (std::min({sizes[Tiles][0], sizes[Tiles][1], rows, cols}) >= 0)
    members = sizes[Tiles][0] * sizes[Tiles][1];
  constexpr std::string_view letters = "BHMDGNEIJWOU";
  const std::array<std::pair<int64_t, const char *>, letters.size()> wanted = {{
      {batch, "the batch of Q is"},
      {heads, "the heads of Q are"},
      {rows, "the length of Q is"},
      {depth, "the width of Q is"},
      {keyHeads, "the heads of K are"},
      {cols, "the length of K is"},
      {sizes[Values][3], "the width of V is"},
      {countTiles(rows), "the length of Q needs"},
      {countTiles(cols), "the length of K needs"},
      {side, "it must be"},
      {members < 0 ? -1 : members * (rows + cols) + 1, "the mask needs"},
      {1, "it must be"},
  }};
  for (int role = 0; role < numRoles; ++role)
    for (size_t dim = 0; dim < descriptions[role].letters.size(); ++dim) {
      char letter = descriptions[role].letters[dim];
      bool mayBeOne = letter == 'b' || letter == 'h';
      int64_t size = sizes[role][dim];
      if (letter == '?' || size < 0 || (mayBeOne && size == 1))
        continue;
      auto [right, reason] =
          wanted[letters.find(mayBeOne ? letter - 'a' + 'A' : letter)];
      if (right >= 0 && size != right)
        return "dimension " + std::to_string(dim) + " of " +
               descriptions[role].name + " is " + std::to_string(size) +
               ", but " + reason + " " + std::to_string(right);
    }
  return std::nullopt;
}

/// Those of a mask of this B×H×M×N shape, to which its arrays can be added.
inline Sizes describeMask(const std::array<int64_t, 4> &shape) {
  Sizes sizes;
  sizes.fill({-1, -1, -1, -1});
  sizes[Queries] = {shape[0], shape[1], shape[2], -1};
  sizes[Keys][2] = shape[3];
  return sizes;
}

} // namespace sgpu::masks

#endif // SPARSE_GPU_RT_DETAIL_RULES_MASKRULES_H
