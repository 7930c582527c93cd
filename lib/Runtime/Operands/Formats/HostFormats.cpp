//===- HostFormats.cpp - The format algorithms on the CPU -----------------===//

#include "Algorithms.h"
#include "Runtime/Operands/HostLoops.h"

#include <Eigen/Core>
#include <algorithm>
#include <numeric>
#include <vector>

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
struct HostTarget {
  using F16 = Eigen::half;
  using BF16 = Eigen::bfloat16;

  template <typename Body>
  void forEach(int64_t count, Body body) const {
    for (int64_t i = 0; i < count; ++i, spend())
      body(i);
  }

  template <typename Test>
  int64_t findFirst(int64_t count, Test test) const {
    for (int64_t i = 0; i < count; ++i, spend())
      if (test(i))
        return i;
    return -1;
  }

  template <typename Index, typename Body>
  void forEachEntry(const Runs<Index> &runs, Body body) const {
    for (int64_t at = 0, run = 0; at < runs.entries; ++at, spend()) {
      while (runs.offsets && runs.offsets[run + 1] <= at)
        ++run;
      body(at, run);
    }
  }

  template <typename Index, typename Test>
  Marked mark(const Runs<Index> &runs, Test test) const {
    // A tile is one word.
    Marked marked(device, runs.entries, Marks::wordBits);
    Marks::Word *words = marked.marks.words;
    std::fill_n(words, marked.tiles, Marks::Word{});
    forEachEntry(runs, [&](int64_t at, int64_t run) {
      words[at >> Marks::wordBits].bits |= uint32_t(test(at, run)) << (at & 31);
    });
    for (int64_t tile = 0; tile < marked.tiles; ++tile) {
      marked.marks.tileStarts[tile] = marked.total;
      marked.total += __builtin_popcount(words[tile].bits);
    }
    return marked;
  }

  static void sort(int64_t count, Buffer &keys, Buffer &values, int64_t) {
    // The position in between makes it stable.
    std::vector<std::array<int64_t, 3>> rows(count);
    for (int64_t i = 0; i < count; ++i)
      rows[i] = {keys.get<int64_t>()[i], i, values.get<int64_t>()[i]};
    std::sort(rows.begin(), rows.end(), host::isBelow);
    for (int64_t i = 0; i < count; ++i) {
      keys.get<int64_t>()[i] = rows[i][0];
      values.get<int64_t>()[i] = rows[i][2];
    }
  }

  static int64_t accumulate(int64_t count, int64_t *numbers) {
    std::partial_sum(numbers, numbers + count, numbers);
    return count == 0 ? 0 : numbers[count - 1];
  }

  Device &device;
};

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
