//===- Arrays.h - Small operations on device arrays -------------*- C++ -*-===//

#pragma once

#include "CudaDevice.h"

namespace sgpu::gpu {

/// An array of 32- or 64-bit integers.
struct Words {
  Words() = default;
  Words(void *data, SgpuType type) : data(data), wide(bytesOf(type) == 8) {}

  __host__ __device__ int64_t operator[](int64_t i) const {
    return wide ? static_cast<int64_t *>(data)[i]
                : static_cast<int32_t *>(data)[i];
  }
  __host__ __device__ void set(int64_t i, int64_t word) const {
    if (wide)
      static_cast<int64_t *>(data)[i] = word;
    else
      static_cast<int32_t *>(data)[i] = static_cast<int32_t>(word);
  }

  void *data = nullptr;
  bool wide = false;
};

/// Offsets or column indices of either width, read as 32-bit numbers.
struct Indices {
  Indices(const void *array, SgpuType type = SGPU_I32)
      : words(static_cast<const int32_t *>(array)),
        stride(type == SGPU_I32 ? 1 : 2) {}
  __host__ __device__ int32_t operator[](int64_t i) const {
    return words[i * stride];
  }

  const int32_t *words;
  int32_t stride;
};

/// A CSR matrix's indices, of which there are fewer than 2^31.
struct Pattern {
  int32_t rows, cols, nnz;
  Indices offsets, columns;

  static Pattern of(const SgpuCsr &csr) {
    return {static_cast<int32_t>(csr.rows), static_cast<int32_t>(csr.cols),
            static_cast<int32_t>(csr.nnz), Indices(csr.offsets, csr.indexType),
            Indices(csr.columns, csr.indexType)};
  }
};

/// matrix *= beta; zeros if beta is 0, whatever the matrix held.
void scale(CudaDevice &device, const Dense &matrix, const Scalar &beta);

/// to[i] = from[pattern.positions[i]]
void gatherValues(CudaDevice &device, const Flattened &pattern, void *to,
                  const void *from);

/// Copies a matrix that is not empty into any layout. Columns that only `to`
/// has become zeros, and those that only `from` has are left out.
void relayout(CudaDevice &device, const Dense &to, const Dense &from);

/// to[i] = from[i] + shift
void shiftIndices(CudaDevice &device, Words to, Words from, int64_t count,
                  int64_t shift);

void conjugate(CudaDevice &device, SgpuType type, void *values, int64_t count);

/// A stand-in for a dense matrix, with room to read its elements in pairs.
class DenseCopy {
public:
  DenseCopy(CudaDevice &device, const Dense &like) : dense(like) {
    dense.ld = like.runs() == 1 || like.runLength() == 1
                   ? like.runLength()
                   : (like.runLength() + 1) / 2 * 2;
    memory = Buffer(device, (dense.runs() * dense.ld + 1) * bytesOf(like.type));
    device.clear(memory.get(), memory.size());
    dense.values = memory.get();
  }

  void read(CudaDevice &device, const Dense &from) {
    copy(device, dense, from);
  }
  void write(CudaDevice &device, const Dense &to) { copy(device, to, dense); }

  int64_t bytes() const { return memory.size(); }

  Dense dense;

private:
  static void copy(CudaDevice &device, const Dense &to, const Dense &from) {
    int64_t size = bytesOf(to.type), run = to.runLength() * size;
    if (to.ld == to.runLength() && from.ld == to.ld)
      device.copy(to.values, from.values, run * to.runs());
    else
      device.copy2D(to.values, to.ld * size, from.values, from.ld * size, run,
                    to.runs());
  }

  Buffer memory;
};

/// As in Formats.
std::shared_ptr<Inspection> startInspection(CudaDevice &device,
                                            const SgpuCsr &csr,
                                            const void *offsets,
                                            const void *columns);

/// As `Formats::filter`, for some entries with zero-based, plain indices.
std::optional<OwnedSparse> filterPlain(CudaDevice &device, const SgpuSparse &m,
                                       const int8_t *flags);

/// The row of each entry, in the index type.
Buffer expandRows(CudaDevice &device, const SgpuCsr &csr);

/// The rows of the result are sorted; repeated entries stay.
Flattened transposePattern(CudaDevice &device, const SgpuCsr &csr);

inline OwnedCsr transpose(CudaDevice &device, const SgpuCsr &csr,
                          bool conjugated) {
  Flattened pattern = transposePattern(device, csr);
  OwnedCsr result;
  result.csr = pattern.csr;
  result.values = Buffer(device, csr.nnz, csr.valueType);
  result.csr.values = result.values.get();
  gatherValues(device, pattern, result.csr.values, csr.values);
  if (conjugated)
    conjugate(device, csr.valueType, result.csr.values, csr.nnz);
  result.offsets = std::move(pattern.offsets);
  result.columns = std::move(pattern.columns);
  return result;
}

} // namespace sgpu::gpu
