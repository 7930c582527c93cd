//===- DotRules.h - What the 2:4 ops and packed weights accept --*- C++ -*-===//
//
// As in ProductRules.h, the verifiers and the runtime apply the same rules.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_DETAIL_RULES_DOTRULES_H
#define SPARSE_GPU_RT_DETAIL_RULES_DOTRULES_H

#include "sparse-gpu-rt/Dot.h"
#include "sparse-gpu-rt/detail/rules/ProductRules.h"

#include <algorithm>
#include <vector>

namespace sgpu {

inline constexpr int maxViewRank = 16;

/// The type and sizes of an operand. A negative size is unknown.
struct Extent {
  SgpuType type;
  std::vector<int64_t> sizes;

  int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
};

/// Why an op is refused, if it is.
using Problem = std::optional<std::string>;

inline Problem checkExtent(const std::string &name, const Extent &actual,
                           const Extent &expected) {
  if (actual.type != expected.type)
    return name + " must have " + nameOf(expected.type) + " elements, not " +
           nameOf(actual.type);
  if (actual.rank() != expected.rank())
    return name + " has rank " + std::to_string(actual.rank()) +
           " but must have rank " + std::to_string(expected.rank());
  for (int64_t dim = 0; dim < actual.rank(); ++dim)
    if (differ(actual.sizes[dim], expected.sizes[dim]))
      return "dimension " + std::to_string(dim) + " of " + name + " is " +
             std::to_string(actual.sizes[dim]) + " but must be " +
             std::to_string(expected.sizes[dim]);
  return std::nullopt;
}

/// Checks an array that has `perGroup` elements of each group of four.
inline Problem checkGroups(const std::string &name, const Extent &array,
                           int64_t dimension, int perGroup) {
  if (!isTwoFourType(array.type))
    return std::string("2:4 data is f16, bf16, i8, f8E4M3FN or f8E5M2, not ") +
           nameOf(array.type);
  if (dimension < 0 || dimension >= array.rank())
    return name + " has rank " + std::to_string(array.rank()) +
           ", so it has no dimension " + std::to_string(dimension);
  if (int64_t size = array.sizes[dimension]; size > 0 && size % perGroup != 0)
    return name + " has size " + std::to_string(size) +
           " along the sparse dimension, which is not a multiple of " +
           std::to_string(perGroup);
  return std::nullopt;
}

/// `array`, with `to` elements along `dimension` for every `from`, rounded up.
inline Extent scaleExtent(Extent array, int64_t dimension, int from, int to) {
  if (int64_t &size = array.sizes[dimension];
      size > 0 && __builtin_mul_overflow((size - 1) / from + 1, to, &size))
    size = INT64_MAX;
  return array;
}

inline Problem checkPrune(int64_t dimension, const Extent &dense,
                          const Extent &out) {
  Problem problem = checkGroups("the dense array", dense, dimension, 4);
  return problem ? problem : checkExtent("the result", out, dense);
}

inline Problem checkCompressed(int64_t dimension, const Extent &values,
                               const Extent &meta) {
  if (Problem problem = checkGroups("the value array", values, dimension, 2))
    return problem;
  return checkExtent("the metadata", meta,
                     scaleExtent({SGPU_U16, values.sizes}, dimension, 8, 1));
}

inline Problem checkCompress(int64_t dimension, const Extent &dense,
                             const Extent &values, const Extent &meta) {
  Problem problem = checkGroups("the dense array", dense, dimension, 4);
  if (!problem)
    problem = checkExtent("the value array", values,
                          scaleExtent(dense, dimension, 4, 2));
  return problem ? problem : checkCompressed(dimension, values, meta);
}

inline Problem checkDecompress(int64_t dimension, const Extent &values,
                               const Extent &meta, const Extent &out) {
  Problem problem = checkCompressed(dimension, values, meta);
  return problem ? problem
                 : checkExtent("the result", out,
                               scaleExtent(values, dimension, 2, 4));
}

/// The type in which products of `input` are added up.
constexpr SgpuType sumTypeOf(SgpuType input) {
  return input == SGPU_I8 ? SGPU_I32 : SGPU_F32;
}

struct DotTypeRule {
  SgpuType input, output;
  Support support;
};

/// cuSPARSELt leaves a whole sum of fp8 products to the tensor cores, which
/// keep 14 bits of it.
inline constexpr std::array<DotTypeRule, 9> dotTypeRules = {{
    {SGPU_F16, SGPU_F32, Generated},
    {SGPU_F16, SGPU_F16, Both},
    {SGPU_BF16, SGPU_F32, Generated},
    {SGPU_BF16, SGPU_BF16, Both},
    {SGPU_I8, SGPU_I32, Both},
    {SGPU_E4M3, SGPU_F32, Generated},
    {SGPU_E4M3, SGPU_BF16, Generated},
    {SGPU_E5M2, SGPU_F32, Generated},
    {SGPU_E5M2, SGPU_BF16, Generated},
}};

constexpr Support supportOf(SgpuType input, SgpuType output) {
  for (const DotTypeRule &rule : dotTypeRules)
    if (rule.input == input && rule.output == output)
      return rule.support;
  return None;
}

/// An epilogue may give any type but fp8, unless the result is also added to.
inline Problem checkDotTypes(SgpuType input, SgpuType output, bool accumulates,
                             bool hasEpilogue) {
  bool converts =
      hasEpilogue && !accumulates && isTwoFourType(input) && !isFp8(output);
  if (converts || supportOf(input, output) != None)
    return std::nullopt;
  std::string message = std::string("cannot multiply ") + nameOf(input) +
                        " into " + nameOf(output) + "; it takes";
  for (const DotTypeRule &rule : dotTypeRules)
    message += std::string(&rule == dotTypeRules.data() ? " " : ", ") +
               nameOf(rule.input) + " -> " + nameOf(rule.output);
  return message;
}

/// Packed weights, as a dense array.
struct PackedExtent : Extent {
  int64_t batchRank, contractingRank;
  SgpuPacking packing = SGPU_PACK_TWO_FOUR;
  /// The side of the blocks, or 0.
  int64_t block = 0;

  int64_t contractingFrom() const { return rank() - contractingRank; }
  /// For one matrix.
  PackedExtent transposed() const {
    return {{type, {sizes[1], sizes[0]}}, 0, 1, packing, block};
  }
};

inline constexpr std::array<const char *, 4> packingNames = {
    "two_four", "blocks", "unstructured", "auto"};
inline constexpr std::array<int32_t, 4> packedBlocks = {16, 32, 64, 128};
/// The most rows or columns of weights that are not 2:4.
inline constexpr int64_t longestPacked = 1 << 24;

/// The rules for such weights, and for a transposed product on any.
inline Problem checkOneMatrix(const std::string &what,
                              const PackedExtent &weights) {
  if (weights.type != SGPU_F16 && weights.type != SGPU_BF16)
    return what + " needs f16 or bf16 weights, not " + nameOf(weights.type);
  if (weights.rank() != 2 || weights.batchRank != 0 ||
      weights.contractingRank != 1)
    return what + " needs one matrix, not weights of rank " +
           std::to_string(weights.rank()) + " with " +
           std::to_string(weights.batchRank) + " batch and " +
           std::to_string(weights.contractingRank) + " contracting dimensions";
  for (int64_t size : weights.sizes)
    if (size > longestPacked)
      return what + " takes up to 2^24 rows and columns, not " +
             std::to_string(size);
  return std::nullopt;
}

inline Problem checkRoles(int64_t rank, int64_t batchRank,
                          int64_t contractingRank) {
  if (batchRank >= 0 && contractingRank >= 1 && contractingRank <= rank &&
      batchRank <= rank - contractingRank)
    return std::nullopt;
  return "weights of rank " + std::to_string(rank) + " cannot have " +
         std::to_string(batchRank) + " batch and " +
         std::to_string(contractingRank) + " contracting dimensions";
}

inline Problem checkPacked(const PackedExtent &weights) {
  using std::to_string;
  if (static_cast<size_t>(weights.packing) >= packingNames.size())
    return "unknown format " + to_string(weights.packing);
  if (Problem problem = checkRoles(weights.rank(), weights.batchRank,
                                   weights.contractingRank))
    return problem;
  std::string format =
      std::string("the format ") + packingNames[weights.packing];
  if (weights.block != 0 && weights.packing != SGPU_PACK_BLOCKS)
    return format + " has no block size";
  if (weights.packing == SGPU_PACK_TWO_FOUR)
    return checkGroups("the dense form", weights, weights.rank() - 1, 4);
  if (Problem problem = checkOneMatrix(format, weights))
    return problem;
  if (weights.packing != SGPU_PACK_BLOCKS)
    return std::nullopt;
  int64_t side = weights.block != 0 ? weights.block : packedBlocks[0];
  if (std::count(packedBlocks.begin(), packedBlocks.end(), side) == 0)
    return "the side of a block must be 16, 32, 64 or 128, not " +
           to_string(side);
  for (int dim : {0, 1})
    if (int64_t size = weights.sizes[dim]; size > 0 && size % side != 0)
      return "the weights have " + to_string(size) +
             (dim == 0 ? " rows" : " columns") +
             ", which is no multiple of the block's " + to_string(side);
  return std::nullopt;
}

inline Problem checkPackedDot(const PackedExtent &weights, const Extent &dense,
                              const Extent &out, bool transposed) {
  using std::to_string;
  if (transposed || weights.packing != SGPU_PACK_TWO_FOUR) {
    std::string what =
        transposed ? "a transposed product"
                   : std::string("the format ") + packingNames[weights.packing];
    if (Problem problem = checkOneMatrix(what, weights))
      return problem;
    if (dense.rank() > 2)
      return what + " needs a dense operand of rank 1 or 2, not " +
             to_string(dense.rank());
  }
  if (transposed)
    return checkPackedDot(weights.transposed(), dense, out, false);
  if (dense.type != weights.type)
    return std::string("the weights have ") + nameOf(weights.type) +
           " elements but the dense operand has " + nameOf(dense.type);
  int64_t batch = weights.batchRank, shared = batch + weights.contractingRank;
  if (dense.rank() < shared)
    return "the dense operand has rank " + to_string(dense.rank()) +
           " but needs at least " + to_string(shared);
  int64_t rowsEnd = weights.contractingFrom();
  if (int64_t rank = rowsEnd + dense.rank() - shared; out.rank() != rank)
    return "the result has rank " + to_string(out.rank()) +
           " but must have rank " + to_string(rank);

  for (int64_t dim = 0; dim < shared; ++dim)
    if (int64_t size = weights.sizes[dim < batch ? dim : rowsEnd + dim - batch];
        differ(dense.sizes[dim], size))
      return std::string("the dense operand's ") +
             (dim < batch ? "batch" : "contracting") + " size is " +
             to_string(dense.sizes[dim]) + ", but the sparse operand's is " +
             to_string(size);
  for (int64_t dim = 0; dim < out.rank(); ++dim)
    if (int64_t size = dim < rowsEnd ? weights.sizes[dim]
                                     : dense.sizes[shared + dim - rowsEnd];
        differ(out.sizes[dim], size))
      return "the result has size " + to_string(out.sizes[dim]) +
             " where the " + (dim < rowsEnd ? "sparse" : "dense") +
             " operand has " + to_string(size);
  return std::nullopt;
}

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_RULES_DOTRULES_H
