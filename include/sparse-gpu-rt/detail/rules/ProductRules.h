//===- ProductRules.h - What the products accept ----------------*- C++ -*-===//
//
// The verifiers apply these rules to static types and the runtime to actual
// operands, so both refuse the same things in the same words.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_DETAIL_RULES_PRODUCTRULES_H
#define SPARSE_GPU_RT_DETAIL_RULES_PRODUCTRULES_H

#include "sparse-gpu-rt/Runtime.h"
#include "sparse-gpu-rt/detail/rules/ElementTypes.h"

#include <array>
#include <optional>
#include <string>
#include <tuple>

namespace sgpu {

constexpr const char *nameOf(SgpuFormat format) {
  constexpr std::array names = {"csr", "csc", "coo", "bsr", "blocked_ell"};
  return names[format];
}
constexpr bool hasBlocks(SgpuFormat format) {
  return format == SGPU_BSR || format == SGPU_BLOCKED_ELL;
}
constexpr bool hasOffsets(SgpuFormat format) {
  return format != SGPU_COO && format != SGPU_BLOCKED_ELL;
}

enum class Product : uint8_t { SpMM, SpMV, SDDMM, SpGEMM };

constexpr const char *nameOf(Product product) {
  constexpr std::array names = {"spmm", "spmv", "sddmm", "spgemm"};
  return names[static_cast<size_t>(product)];
}

/// Which back ends have a product. The host has all that either has.
enum Support : uint8_t { None = 0, Library = 1, Generated = 2, Both = 3 };

struct TypeRule {
  SgpuType input, output;
  /// Indexed by Product.
  std::array<Support, 4> support;
};

inline constexpr std::array<TypeRule, 11> typeRules = {{
    {SGPU_F32, SGPU_F32, {Both, Both, Both, Both}},
    {SGPU_F64, SGPU_F64, {Both, Both, Both, Both}},
    {SGPU_F16, SGPU_F16, {Both, Both, Both, None}},
    {SGPU_F16, SGPU_F32, {Both, Both, Both, None}},
    {SGPU_BF16, SGPU_BF16, {Both, Both, Both, None}},
    {SGPU_BF16, SGPU_F32, {Both, Both, Both, None}},
    {SGPU_COMPLEX_F32, SGPU_COMPLEX_F32, {Both, Both, Both, Library}},
    {SGPU_COMPLEX_F64, SGPU_COMPLEX_F64, {Both, Both, Both, Library}},
    {SGPU_I8, SGPU_I32, {Both, Both, None, None}},
    {SGPU_I8, SGPU_F32, {Both, Both, None, None}},
    {SGPU_I32, SGPU_I32, {Generated, Generated, None, None}},
}};

constexpr Support supportOf(Product product, SgpuType input, SgpuType output) {
  for (const TypeRule &rule : typeRules)
    if (rule.input == input && rule.output == output)
      return rule.support[static_cast<size_t>(product)];
  return None;
}

/// Whether a product of these types may have a region or a reduction.
constexpr bool takesRegions(Product product, SgpuType input, SgpuType output) {
  return (supportOf(product, input, output) & Generated) && !isComplex(input) &&
         input != SGPU_I8;
}

struct SpMMAlgRule {
  const char *name;
  /// The formats that it takes; none stands for all.
  std::optional<SgpuFormat> format, otherFormat;
  bool deterministic;
  /// Whether A may be transposed, and B conjugated.
  bool allModes;

  std::string formats() const {
    if (!format)
      return "any";
    return std::string(nameOf(*format)) +
           (otherFormat ? std::string(" or ") + nameOf(*otherFormat) : "");
  }
};

/// Indexed by SgpuSpMMAlg.
inline constexpr std::array<SpMMAlgRule, 10> spmmAlgRules = {{
    {"default", {}, {}, false, true},
    {"csr_alg1", SGPU_CSR, SGPU_CSC, false, true},
    {"csr_alg2", SGPU_CSR, SGPU_CSC, false, true},
    // Its manual says otherwise, but in cuSPARSE 12.6 long rows vary.
    {"csr_alg3", SGPU_CSR, {}, false, false},
    {"coo_alg1", SGPU_COO, {}, false, true},
    {"coo_alg2", SGPU_COO, {}, true, true},
    {"coo_alg3", SGPU_COO, {}, false, true},
    {"coo_alg4", SGPU_COO, {}, false, true},
    {"blocked_ell_alg1", SGPU_BLOCKED_ELL, {}, false, false},
    {"bsr_alg1", SGPU_BSR, {}, true, false},
}};

/// An operand of a product. A vector has one column; a negative size is
/// unknown.
struct Operand {
  SgpuType type;
  int64_t rows, cols;
  SgpuMode mode = SGPU_NON_TRANSPOSE;

  bool transposed() const { return mode != SGPU_NON_TRANSPOSE; }
  /// The sizes once the mode is applied.
  int64_t opRows() const { return transposed() ? cols : rows; }
  int64_t opCols() const { return transposed() ? rows : cols; }
};

/// Whether two sizes are both known, and differ.
constexpr bool differ(int64_t x, int64_t y) {
  return x >= 0 && y >= 0 && x != y;
}

struct Violation {
  std::string message;
  /// The position of the operand to blame.
  unsigned operand;
};

inline std::optional<Violation> checkTypes(Product product, SgpuType a,
                                           SgpuType b, SgpuType c) {
  if (a != b)
    return Violation{std::string("A has ") + nameOf(a) + " elements but " +
                         (product == Product::SpMV ? "x" : "B") + " has " +
                         nameOf(b),
                     1};
  if (supportOf(product, a, c) != None)
    return std::nullopt;
  std::string message = std::string("cannot multiply ") + nameOf(a) + " into " +
                        nameOf(c) + "; it takes";
  const char *separator = " ";
  for (const TypeRule &rule : typeRules) {
    if (supportOf(product, rule.input, rule.output) == None)
      continue;
    message += std::string(separator) + nameOf(rule.input) + " -> " +
               nameOf(rule.output);
    separator = ", ";
  }
  return Violation{message, 2};
}

/// Checks the sizes of C = op(A) * op(B). `names` are those of the three.
inline std::optional<Violation> checkSizes(std::array<const char *, 3> names,
                                           bool vectors, const Operand &a,
                                           const Operand &b, const Operand &c) {

  auto has = [](const char *name, const Operand &operand, int64_t size,
                const char *unit) {
    return std::string(name) + (operand.transposed() ? " transposed" : "") +
           " has " + std::to_string(size) + " " + unit;
  };
  const char *rows = vectors ? "elements" : "rows";
  if (differ(a.opCols(), b.opRows()))
    return Violation{has(names[0], a, a.opCols(), "columns") + " but " +
                         has(names[1], b, b.opRows(), rows),
                     1};
  if (differ(a.opRows(), c.opRows()))
    return Violation{has(names[0], a, a.opRows(), "rows") + " but " +
                         has(names[2], c, c.opRows(), rows),
                     2};
  if (differ(b.opCols(), c.opCols()))
    return Violation{has(names[1], b, b.opCols(), "columns") + " but " +
                         has(names[2], c, c.opCols(), "columns"),
                     2};
  return std::nullopt;
}

/// Checks the types and sizes of C = op(A) * op(B).
inline std::optional<Violation> checkProduct(Product product, const Operand &a,
                                             const Operand &b,
                                             const Operand &c) {
  if (auto violation = checkTypes(product, a.type, b.type, c.type))
    return violation;
  bool vectors = product == Product::SpMV;
  return checkSizes({"A", vectors ? "x" : "B", vectors ? "y" : "C"}, vectors, a,
                    b, c);
}

/// Why the dense C = op(A) * op(B) cannot be computed, if it cannot.
inline std::optional<std::string> checkGemm(const Operand &a, const Operand &b,
                                            const Operand &c) {
  // sddmm multiplies the same types.
  auto violation = checkProduct(Product::SDDMM, a, b, c);
  return violation ? std::optional(violation->message) : std::nullopt;
}

/// Why op(A) * X = op(B) cannot be solved, if it cannot.
inline std::optional<std::string>
checkSolve(bool vectors, const Operand &a, const Operand &b, const Operand &x) {
  std::array names = {"A", vectors ? "x" : "X", vectors ? "b" : "B"};
  if (supportOf(Product::SpGEMM, a.type, a.type) == None)
    return std::string("cannot solve in ") + nameOf(a.type) +
           "; it takes f32, f64 and their complex forms";
  for (auto [name, type] : {std::pair{names[1], x.type}, {names[2], b.type}})
    if (type != a.type)
      return std::string("A has ") + nameOf(a.type) + " elements but " + name +
             " has " + nameOf(type);
  if (differ(a.rows, a.cols))
    return "A is " + std::to_string(a.rows) + " by " + std::to_string(a.cols) +
           ", but must be square";
  if (auto violation = checkSizes(names, vectors, a, x, b))
    return violation->message;
  return std::nullopt;
}

/// Why op(A) and op(B) do not have one type and shape, if they do not.
inline std::optional<std::string> checkAlike(const std::string &nameA,
                                             const Operand &a,
                                             const std::string &nameB,
                                             const Operand &b) {
  if (a.type != b.type)
    return nameA + " has " + nameOf(a.type) + " elements but " + nameB +
           " has " + nameOf(b.type);
  for (auto [left, right, unit] : {std::tuple{a.opRows(), b.opRows(), " rows"},
                                   {a.opCols(), b.opCols(), " columns"}})
    if (differ(left, right))
      return (std::string(nameA).append(a.transposed() ? " transposed" : "") +
              " has " + std::to_string(left) + unit + " but ")
                 .append(nameB)
                 .append(b.transposed() ? " transposed" : "") +
             " has " + std::to_string(right);
  return std::nullopt;
}

inline std::optional<std::string> checkSum(const Operand &a, const Operand &b) {
  if (isInteger(a.type))
    return std::string("cannot add matrices of ") + nameOf(a.type);
  return checkAlike("A", a, "B", b);
}

/// Why `y` cannot take the sums of the rows of A, if it cannot.
inline std::optional<std::string> checkRowSums(const Operand &a,
                                               const Operand &y) {
  if (a.type == SGPU_I8)
    return "cannot add up i8 elements; map them to i32 first";
  return checkAlike("A", a, "y", {y.type, y.rows, a.opCols()});
}

/// Why the shares of a row's entries cannot have this type, if they cannot.
inline std::optional<std::string> checkShares(SgpuType type) {
  if (isComplex(type) || isInteger(type))
    return std::string("the shares must be f16, bf16, f32 or f64, not ") +
           nameOf(type);
  return std::nullopt;
}

/// Why `x` cannot be aggregated into `out`, if it cannot. A mean is over so
/// many `averaged` edges.
inline std::optional<std::string>
checkAggregation(const Operand &x, const Operand &out, int64_t averaged) {
  constexpr int64_t widest = 1 << 20, mostHalfShares = 1 << 14;
  if (isComplex(x.type) || isInteger(x.type))
    return std::string("X must have real floats, not ") + nameOf(x.type);
  if (x.cols > widest)
    return "X has " + std::to_string(x.cols) + " columns; the most is 2^20";
  if (int64_t nodes = std::max(x.rows, out.rows); nodes >= INT32_MAX)
    return "there must be fewer than 2^31 nodes, not " + std::to_string(nodes);
  if (x.type == SGPU_F16 && averaged > mostHalfShares)
    return "a mean in f16 takes at most 2^14 edges, not " +
           std::to_string(averaged) + "; use spmm with reduce";
  return checkAlike("X", x, "the result", {out.type, x.rows, out.cols});
}

/// Why a matrix's values cannot get another type, if they cannot.
inline std::optional<std::string> checkValueConversion(SgpuType from,
                                                       SgpuType to) {
  if (isComplex(from) || isInteger(from) || isComplex(to) || isInteger(to))
    return std::string("cannot convert ") + nameOf(from) + " values to " +
           nameOf(to) + "; it takes f16, bf16, f32 and f64";
  return std::nullopt;
}

/// Why an SpGEMM cannot run on the runtime's own kernels, if it cannot.
inline std::optional<std::string> checkOwnSpGEMM(SgpuType type) {
  if (supportOf(Product::SpGEMM, type, type) & Generated)
    return std::nullopt;
  return std::string("a mask, the symbolic and numeric steps and the generated "
                     "back end take f32 or f64, not ") +
         nameOf(type);
}

/// A mask's elements may have any type.
inline std::optional<std::string> checkMask(const Operand &product,
                                            Operand mask) {
  mask.type = product.type;
  return checkAlike("the product", product, "the mask", mask);
}

/// Why `alg` cannot run this product, if it cannot.
inline std::optional<std::string>
checkSpMMAlg(SgpuSpMMAlg alg, const SgpuStorage &storage, const Operand &a,
             const Operand &b, bool deterministic) {
  if (alg == SGPU_SPMM_DEFAULT)
    return std::nullopt;
  const SpMMAlgRule &rule = spmmAlgRules[alg];
  auto refuse = [&](const std::string &reason) {
    return std::string("algorithm ") + rule.name + " " + reason;
  };
  if (storage.format != rule.format && storage.format != rule.otherFormat)
    return refuse("needs a " + rule.formats() + " matrix, but A is " +
                  nameOf(storage.format));
  if (!rule.allModes && a.transposed())
    return refuse("cannot transpose A");
  if (!rule.allModes && b.mode == SGPU_CONJUGATE_TRANSPOSE && isComplex(b.type))
    return refuse("cannot conjugate B");
  if (deterministic && !rule.deterministic)
    return refuse("is not deterministic");
  if (differ(storage.blockRows, storage.blockCols))
    return refuse("needs square blocks");
  if (alg == SGPU_SPMM_BLOCKED_ELL_ALG1 && storage.indexType != SGPU_I32)
    return refuse("needs 32-bit indices");
  return std::nullopt;
}

/// Why these sizes describe no matrix in this storage, if they do not. The last
/// two are the lengths of its outer and inner arrays; a negative size is
/// unknown.
inline std::optional<std::string> checkSparseSizes(const SgpuStorage &storage,
                                                   int64_t rows, int64_t cols,
                                                   int64_t outer = -1,
                                                   int64_t inner = -1) {
  auto [format, indexType, blockRows, blockCols] = storage;
  for (auto [size, block, unit] :
       {std::tuple{rows, blockRows, " rows"}, {cols, blockCols, " columns"}}) {
    if (block == 0)
      return std::string("a block cannot have 0") + unit;
    if (size > 0 && block > 0 && size % block != 0)
      return std::to_string(size) + unit + " do not divide into blocks of " +
             std::to_string(block);
  }
  if (format == SGPU_BLOCKED_ELL && differ(blockRows, blockCols))
    return "the blocks of blocked_ell must be square";

  int64_t runs = format == SGPU_CSC          ? cols
                 : rows < 0 || blockRows < 0 ? -1
                                             : rows / blockRows;
  std::string have =
      std::to_string(runs) + (format == SGPU_CSC  ? " columns"
                              : hasBlocks(format) ? " rows of blocks"
                                                  : " rows");
  if (hasOffsets(format) && runs >= 0 && outer >= 0 && outer - 1 != runs)
    return have + " need " + std::to_string(static_cast<uint64_t>(runs) + 1) +
           " offsets, but there are " + std::to_string(outer);
  if (format == SGPU_COO && differ(outer, inner))
    return "there are " + std::to_string(outer) + " row indices but " +
           std::to_string(inner) + " column indices";
  if (format == SGPU_BLOCKED_ELL && runs >= 0 && inner > 0 &&
      (runs == 0 || inner % runs != 0))
    return have + " cannot share " + std::to_string(inner) + " blocks equally";
  if (indexType == SGPU_I32)
    for (auto [size, unit] :
         {std::pair{rows, "rows"}, {cols, "columns"}, {inner, "entries"}})
      if (size > INT32_MAX)
        return std::to_string(size) + " " + unit +
               " do not fit 32-bit indices; use 64-bit ones";
  return std::nullopt;
}

constexpr SgpuStorage csrStorage(SgpuType indexType) {
  return {SGPU_CSR, indexType, 1, 1};
}

} // namespace sgpu

#endif // SPARSE_GPU_RT_DETAIL_RULES_PRODUCTRULES_H
