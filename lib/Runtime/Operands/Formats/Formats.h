//===- Formats.h - Checking and rearranging entries -------------*- C++ -*-===//
//
// Algorithms.h implements this once, for both devices.
//
//===----------------------------------------------------------------------===//

#pragma once

#include "Runtime/Operands/Matrices.h"

#include <atomic>

namespace sgpu {

/// An element of any type, exactly.
struct Number {
  double real = 0, imaginary = 0;
};

/// scale * op(matrix)
struct Term {
  SgpuSparse matrix;
  SgpuMode mode = SGPU_NON_TRANSPOSE;
  Number scale = {1, 0};
  /// Whether the matrix is known to be as `SgpuSpMat::isCanonical` says.
  bool canonical = false;
};

/// A matrix with the memory of its arrays.
struct OwnedSparse {
  /// Allocates the arrays of one zero-based matrix.
  OwnedSparse(Device &device, const SgpuStorage &storage, const Operand &shape,
              int64_t nnz);
  explicit OwnedSparse(OwnedCsr owned);
  /// For a CSR matrix, which gives up its arrays.
  OwnedCsr takeCsr();

  SgpuSparse matrix{};
  Buffer outer, inner, values;
};

/// The pattern of a matrix as sorted CSR; that of a batch, along a diagonal.
struct Flattened {
  /// The pattern, without values.
  SgpuCsr csr{};
  Buffer offsets, columns;
  /// Where each entry's value is. Empty if all are in their places.
  Buffer positions;
  SgpuType positionType = SGPU_I64;
};

/// The first wrong index of a matrix.
struct Fault {
  enum Kind : uint8_t { Offset, Row, Inner, Order };
  Kind kind;
  /// The matrix of the batch, and the place in its array.
  int64_t member, position;
};

/// What one pass over CSR indices finds.
struct Findings {
  Structure structure;
  /// Unless that is valid: the first wrong index, and its value.
  Fault fault{};
  int64_t badIndex = 0;
};

/// Such a pass, which may still be running. Any thread may ask.
class Inspection {
public:
  virtual ~Inspection() = default;

  virtual std::optional<Findings> poll() = 0;
  virtual Findings await() = 0;
  /// While it runs: a word that tells the device's next kernels whether an
  /// index is bad, or null if they cannot have one.
  virtual const int32_t *getVerdict(Device &device) const = 0;

  /// Whether a call has gone ahead, and its caller has yet to hear of a fault.
  std::atomic<bool> isOwed = false;
};

/// The algorithms on formats, as one device runs them.
class Formats {
public:
  virtual ~Formats() = default;

  virtual std::optional<Fault> findFault(const SgpuSparse &matrix,
                                         bool canonical) = 0;

  /// If `offsets` and `columns` are not null, they are first copied to the
  /// matrix's own.
  virtual std::shared_ptr<Inspection> startInspection(const SgpuCsr &csr,
                                                      const void *offsets,
                                                      const void *columns) = 0;

  // The rest take only matrices that have no fault.

  /// Whether any block of a Blocked-ELL matrix is padding.
  virtual bool hasPadding(const SgpuSparse &matrix) = 0;
  /// Whether any row of a BSR or Blocked-ELL matrix stores more than `most`.
  virtual bool hasRowOver(const SgpuSparse &matrix, int64_t most) = 0;
  /// The first row without a diagonal entry, or -1. The rows are sorted.
  virtual int64_t findMissingDiagonal(const SgpuCsr &csr) = 0;
  virtual Flattened flatten(const SgpuSparse &matrix, bool transposed) = 0;
  /// `second` may be null.
  virtual OwnedSparse combine(const Term &first, const Term *second,
                              const SgpuStorage &storage,
                              bool sumDuplicates) = 0;
  /// Nothing if every flag is set. The matrix has no blocks.
  virtual std::optional<OwnedSparse> filter(const SgpuSparse &matrix,
                                            const int8_t *flags) = 0;
  /// The matrix is CSR. This checks the rows' numbers.
  virtual OwnedSparse gatherRows(const SgpuSparse &matrix,
                                 const SgpuIndices &rows, int64_t count) = 0;
  virtual OwnedSparse fromDense(const Dense &dense,
                                const SgpuStorage &storage) = 0;
  virtual void toDense(const Term &term, const Dense &dense) = 0;

  /// to[i] = from[pattern.positions[i]]. There may be no positions only if it
  /// `conjugates`.
  virtual void gather(const Flattened &pattern, void *to, const void *from,
                      bool conjugates) = 0;
  /// to[pattern.positions[i]] = from[i]
  virtual void scatter(const Flattened &pattern, void *to,
                       const void *from) = 0;
  /// Between any two layouts and element types.
  virtual void copyDense(const DenseBatch &to, const DenseBatch &from,
                         bool conjugate = false) = 0;
};

std::unique_ptr<Formats> formatsOn(Device &device);
namespace gpu {
std::unique_ptr<Formats> makeFormats(CudaDevice &device);
} // namespace gpu

/// `*scalar`, which has the compute type of `element`; 1 if it is null.
Number toNumber(const void *scalar, SgpuType element);

/// One zero-based matrix, without its arrays.
SgpuSparse describeShape(const SgpuStorage &storage, const Operand &shape,
                         int64_t nnz);
SgpuSparse toSparse(const SgpuCsr &csr);

/// The length of one matrix's outer array.
int64_t countOuter(const SgpuSparse &matrix);

inline int64_t countValues(const SgpuSparse &matrix) {
  return matrix.nnz * matrix.storage.blockRows * matrix.storage.blockCols;
}

/// Whether every matrix of a batch has the first one's indices.
inline bool sharesPattern(const SgpuSparse &matrix) {
  return !matrix.stacked && matrix.outer.batchStride == 0 &&
         matrix.inner.batchStride == 0;
}

/// Whether the indices are contiguous, and have the index type.
inline bool hasPlainIndices(const SgpuSparse &matrix) {
  auto isPlain = [&](const SgpuIndices &array) {
    return array.type == matrix.storage.indexType && array.stride == 1;
  };
  return isPlain(matrix.outer) && isPlain(matrix.inner);
}

/// Whether the arrays are CSR as they are; those of CSC, of the transpose.
inline bool canBorrow(const SgpuSparse &m) {
  return (m.storage.format == SGPU_CSR || m.storage.format == SGPU_CSC) &&
         m.indexBase == 0 && hasPlainIndices(m) && sharesPattern(m);
}
/// That pattern, without values.
SgpuCsr borrowCsr(const SgpuSparse &m);

/// What cuSPARSE's algorithms for blocks depend on in a matrix's indices.
struct BlockTraits {
  bool padded = false;
  /// Whether a row is longer than `longestChain`, or than the matrix is wide.
  bool overlong = false;
};

/// One matrix of a batch that is not stacked.
SgpuSparse getMember(const SgpuSparse &batch, int64_t member);

int64_t downloadIndex(Device &device, const SgpuIndices &array, int64_t member,
                      int64_t at);
/// The index that is at fault.
int64_t downloadIndex(Device &device, const SgpuSparse &matrix,
                      const Fault &fault);
/// The fault in words. It reads none of the arrays.
std::string describeFault(const SgpuSparse &matrix, const char *name,
                          const Fault &fault, int64_t index);
/// Fails for the first fault.
void validate(Device &device, const SgpuSparse &matrix, const char *name,
              bool canonical = false);

} // namespace sgpu
