//===- Rules.h - What the products accept -----------------------*- C++ -*-===//
//
// The verifiers apply these rules to static types and the runtime to actual
// operands, so both refuse the same things in the same words.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_RULES_H
#define SPARSE_GPU_RT_RULES_H

#include "sparse-gpu-rt/Runtime.h"

#include <array>
#include <optional>
#include <string>

namespace sgpu {

struct TypeInfo {
  /// As MLIR spells it.
  const char *name;
  int64_t bytes;
};

inline constexpr std::array<TypeInfo, 9> typeInfos = {{{"f16", 2},
                                                       {"bf16", 2},
                                                       {"f32", 4},
                                                       {"f64", 8},
                                                       {"complex<f32>", 8},
                                                       {"complex<f64>", 16},
                                                       {"i8", 1},
                                                       {"i32", 4},
                                                       {"i64", 8}}};

constexpr const char *nameOf(SgpuType type) { return typeInfos[type].name; }
constexpr int64_t bytesOf(SgpuType type) { return typeInfos[type].bytes; }
constexpr bool isComplex(SgpuType type) {
  return type == SGPU_COMPLEX_F32 || type == SGPU_COMPLEX_F64;
}

/// The type of alpha, beta and the sums, for an output type.
constexpr SgpuType computeTypeOf(SgpuType output) {
  return output == SGPU_F16 || output == SGPU_BF16 ? SGPU_F32 : output;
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

inline constexpr std::array<TypeRule, 10> typeRules = {{
    {SGPU_F32, SGPU_F32, {Both, Both, Both, Library}},
    {SGPU_F64, SGPU_F64, {Both, Both, Both, Library}},
    {SGPU_F16, SGPU_F16, {Both, Both, Both, None}},
    {SGPU_F16, SGPU_F32, {Both, Both, Both, None}},
    {SGPU_BF16, SGPU_BF16, {Both, Both, Generated, None}},
    {SGPU_BF16, SGPU_F32, {Both, Both, Generated, None}},
    {SGPU_COMPLEX_F32, SGPU_COMPLEX_F32, {Library, Library, Library, Library}},
    {SGPU_COMPLEX_F64, SGPU_COMPLEX_F64, {Library, Library, Library, Library}},
    {SGPU_I8, SGPU_I32, {Library, Library, None, None}},
    {SGPU_I8, SGPU_F32, {Library, Library, None, None}},
}};

constexpr Support supportOf(Product product, SgpuType input, SgpuType output) {
  for (const TypeRule &rule : typeRules)
    if (rule.input == input && rule.output == output)
      return rule.support[static_cast<size_t>(product)];
  return None;
}

struct SpMMAlgRule {
  const char *name;
  const char *format;
  bool deterministic;
  /// Whether A may be transposed, and B conjugated.
  bool allModes;
};

/// Indexed by SgpuSpMMAlg.
inline constexpr std::array<SpMMAlgRule, 10> spmmAlgRules = {{
    {"default", "any", false, true},
    {"csr_alg1", "csr", false, true},
    {"csr_alg2", "csr", false, true},
    // Its manual says otherwise, but in cuSPARSE 12.6 long rows vary.
    {"csr_alg3", "csr", false, false},
    {"coo_alg1", "coo", false, true},
    {"coo_alg2", "coo", true, true},
    {"coo_alg3", "coo", false, true},
    {"coo_alg4", "coo", false, true},
    {"blocked_ell_alg1", "blocked_ell", false, false},
    {"bsr_alg1", "bsr", true, false},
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

/// Checks the types and sizes of C = op(A) * op(B).
inline std::optional<Violation> checkProduct(Product product, const Operand &a,
                                             const Operand &b,
                                             const Operand &c) {
  if (auto violation = checkTypes(product, a.type, b.type, c.type))
    return violation;
  auto differ = [](int64_t x, int64_t y) { return x >= 0 && y >= 0 && x != y; };
  auto has = [](const char *name, const Operand &operand, int64_t size,
                const char *unit) {
    return std::string(name) + (operand.transposed() ? " transposed" : "") +
           " has " + std::to_string(size) + " " + unit;
  };
  bool vectors = product == Product::SpMV;
  const char *rows = vectors ? "elements" : "rows";
  if (differ(a.opCols(), b.opRows()))
    return Violation{has("A", a, a.opCols(), "columns") + " but " +
                         has(vectors ? "x" : "B", b, b.opRows(), rows),
                     1};
  if (differ(a.opRows(), c.rows))
    return Violation{has("A", a, a.opRows(), "rows") + " but " +
                         has(vectors ? "y" : "C", c, c.rows, rows),
                     2};
  if (differ(b.opCols(), c.cols))
    return Violation{has("B", b, b.opCols(), "columns") + " but " +
                         has("C", c, c.cols, "columns"),
                     2};
  return std::nullopt;
}

/// Why `alg` cannot run this product on a CSR matrix, if it cannot.
inline std::optional<std::string> checkSpMMAlg(SgpuSpMMAlg alg,
                                               const Operand &a,
                                               const Operand &b,
                                               bool deterministic) {
  if (alg == SGPU_SPMM_DEFAULT)
    return std::nullopt;
  const SpMMAlgRule &rule = spmmAlgRules[alg];
  auto refuse = [&](const std::string &reason) {
    return std::string("algorithm ") + rule.name + " " + reason;
  };
  if (std::string_view(rule.format) != "csr")
    return refuse(std::string("needs a ") + rule.format +
                  " matrix, but A is csr");
  if (!rule.allModes && a.transposed())
    return refuse("cannot transpose A");
  if (!rule.allModes && b.mode == SGPU_CONJUGATE_TRANSPOSE && isComplex(b.type))
    return refuse("cannot conjugate B");
  if (deterministic && !rule.deterministic)
    return refuse("is not deterministic");
  return std::nullopt;
}

/// Why these sizes describe no CSR matrix, if they do not. The last two are
/// the lengths of its arrays; a negative size is unknown.
inline std::optional<std::string> checkCsrSizes(SgpuType indexType,
                                                int64_t rows, int64_t cols,
                                                int64_t offsets,
                                                int64_t entries) {
  if (rows >= 0 && offsets >= 0 && offsets - 1 != rows)
    return std::to_string(rows) + " rows need " +
           std::to_string(static_cast<uint64_t>(rows) + 1) +
           " offsets, but there are " + std::to_string(offsets);
  if (indexType == SGPU_I32)
    for (auto [size, unit] :
         {std::pair{rows, "rows"}, {cols, "columns"}, {entries, "entries"}})
      if (size > INT32_MAX)
        return std::to_string(size) + " " + unit +
               " do not fit 32-bit indices; use 64-bit ones";
  return std::nullopt;
}

} // namespace sgpu

#endif // SPARSE_GPU_RT_RULES_H
