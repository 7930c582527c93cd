//===- HostFormats.cpp - The format algorithms on the CPU -----------------===//

#include "Algorithms.h"
#include "HostTarget.h"

using namespace sgpu;

template <typename Index>
static Structure inspectIndices(const SgpuCsr &csr) {
  const auto *offsets = static_cast<const Index *>(csr.offsets);
  const auto *columns = static_cast<const Index *>(csr.columns);
  Structure found;
  for (int64_t row = 0; row <= csr.rows; ++row) {
    int64_t offset = offsets[row], previous = row == 0 ? 0 : offsets[row - 1];
    if (offset < previous || offset > (row == 0 ? 0 : csr.nnz) ||
        (row == csr.rows && offset != csr.nnz)) {
      found.valid = false;
      return found;
    }
    found.longestRow = std::max(found.longestRow, offset - previous);
  }
  host::forEachEntry(csr, [&](int64_t row, int64_t column, int64_t at) {
    found.valid &= column >= 0 && column < csr.cols;
    if (at > offsets[row] && columns[at - 1] >= column)
      found.sorted = false;
  });
  return found;
}

namespace {
struct EndedInspection final : Inspection {
  std::optional<Findings> poll() override { return findings; }
  Findings await() override { return findings; }
  const int32_t *getVerdict(Device &) const override { return nullptr; }

  Findings findings;
};

class HostFormats final : public FormatsOn<HostTarget> {
public:
  explicit HostFormats(Device &device) : FormatsOn({device}), device(device) {}

  std::shared_ptr<Inspection> startInspection(const SgpuCsr &csr,
                                              const void *offsets,
                                              const void *columns) override {
    if (offsets) {
      device.copy(csr.offsets, offsets,
                  (csr.rows + 1) * bytesOf(csr.indexType));
      device.copy(csr.columns, columns, csr.nnz * bytesOf(csr.indexType));
    }
    auto inspection = std::make_shared<EndedInspection>();
    Findings &found = inspection->findings;
    found.structure = withIndexType(csr.indexType, [&](auto index) {
      return inspectIndices<decltype(index)>(csr);
    });
    SgpuSparse matrix = toSparse(csr);
    if (auto fault =
            found.structure.valid ? std::nullopt : findFault(matrix, false)) {
      found.fault = *fault;
      found.badIndex = downloadIndex(device, matrix, *fault);
    }
    return inspection;
  }

private:
  Device &device;
};
} // namespace

std::unique_ptr<Formats> sgpu::formatsOn(Device &device) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::makeFormats(*cuda);
  return std::make_unique<HostFormats>(device);
}
