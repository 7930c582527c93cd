//===- CudaFormats.cu - The format algorithms on a GPU --------------------===//

#include "Arrays.h"
#include "CudaTarget.cuh"
#include "Runtime/Operands/Formats/Algorithms.h"

namespace sgpu::gpu {

namespace {
class CudaFormats final : public FormatsOn<CudaTarget> {
public:
  explicit CudaFormats(CudaDevice &device)
      : FormatsOn({device}), device(device) {}

  std::shared_ptr<Inspection> startInspection(const SgpuCsr &csr,
                                              const void *offsets,
                                              const void *columns) override {
    return gpu::startInspection(device, csr, offsets, columns);
  }
  Flattened flatten(const SgpuSparse &matrix, bool transposed) override {
    // One sort of the indices as they are then does.
    if (canBorrow(matrix) && transposed == (matrix.storage.format == SGPU_CSR))
      return transposePattern(device, borrowCsr(matrix));
    return FormatsOn::flatten(matrix, transposed);
  }
  std::optional<OwnedSparse> filter(const SgpuSparse &matrix,
                                    const int8_t *flags) override {
    if (matrix.nnz > 0 && matrix.indexBase == 0 && hasPlainIndices(matrix))
      return filterPlain(device, matrix, flags);
    return FormatsOn::filter(matrix, flags);
  }
  void gather(const Flattened &pattern, void *to, const void *from,
              bool conjugates) override {
    if (conjugates)
      return FormatsOn::gather(pattern, to, from, conjugates);
    gatherValues(device, pattern, to, from);
  }

private:
  CudaDevice &device;
};
} // namespace

std::unique_ptr<Formats> makeFormats(CudaDevice &device) {
  return std::make_unique<CudaFormats>(device);
}

} // namespace sgpu::gpu
