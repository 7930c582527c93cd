//===- Grouping.cpp - Views of a list of entries, with no wait ------------===//

#include "Grouping.h"
#include "HostLoops.h"

#include <numeric>

using namespace sgpu;

namespace {
/// A view, and its check until a call has taken the findings.
struct Grouped {
  std::unique_ptr<CsrView> view;
  std::shared_ptr<Inspection> inspection;
};
} // namespace

/// That of the matrix, and that of its transpose. The pattern's lock guards
/// both.
static std::array<Grouped, 2> &getGrouped(SharedPattern &pattern) {
  std::lock_guard lock(pattern.kept.mutex);
  return pattern.kept.get<std::array<Grouped, 2>>();
}

template <typename Index>
static void groupOnHost(Device &device, const Index *rows, const Index *columns,
                        Flattened &pattern) {
  const SgpuCsr &csr = pattern.csr;
  pattern.columns = Buffer(device, csr.nnz, csr.indexType);
  pattern.positions = Buffer(device, csr.nnz, csr.indexType);
  auto groupOf = [&](int64_t at) {
    return rows[at] >= 0 && rows[at] < csr.rows ? rows[at] : csr.rows;
  };
  // The offsets count each group, then give its end, and at last its start.
  auto *offsets = pattern.offsets.get<Index>();
  std::fill_n(offsets, csr.rows + 1, 0);
  for (int64_t at = 0; at < csr.nnz; ++at, spend())
    ++offsets[groupOf(at)];
  std::partial_sum(offsets, offsets + csr.rows + 1, offsets);
  for (int64_t at = csr.nnz - 1; at >= 0; --at, spend()) {
    Index place = --offsets[groupOf(at)];
    pattern.columns.get<Index>()[place] = columns[at];
    pattern.positions.get<Index>()[place] = static_cast<Index>(at);
  }
}

static void group(Device &device, const void *rows, const void *columns,
                  Flattened &pattern) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::groupEntries(*cuda, rows, columns, pattern);
  withIndexType(pattern.csr.indexType, [&](auto index) {
    using Index = decltype(index);
    groupOnHost(device, static_cast<const Index *>(rows),
                static_cast<const Index *>(columns), pattern);
  });
}

CsrView *sgpu::findGroupedView(Device &device, SgpuSpMat &matrix,
                               bool transposed) {
  const SgpuSparse &m = matrix.arrays;
  Grouped &grouped = getGrouped(*matrix.pattern)[transposed];
  std::lock_guard lock(matrix.pattern->mutex);
  if (!matrix.pattern->checksLater)
    return nullptr;
  if (grouped.view)
    return grouped.view.get();

  auto view = std::make_unique<CsrView>();
  Flattened &pattern = view->pattern;
  SgpuCsr &csr = pattern.csr;
  csr.valueType = m.valueType;
  csr.indexType = pattern.positionType = m.storage.indexType;
  csr.rows = transposed ? m.cols : m.rows;
  csr.cols = transposed ? m.rows : m.cols;
  csr.nnz = m.nnz;
  pattern.offsets = Buffer(device, checkedSize(csr.rows, 1, 1), csr.indexType);
  group(device, (transposed ? m.inner : m.outer).data,
        (transposed ? m.outer : m.inner).data, pattern);
  csr.offsets = pattern.offsets.get();
  csr.columns = pattern.columns.get();
  grouped.inspection =
      formatsOn(device)->startInspection(csr, nullptr, nullptr);
  grouped.view = std::move(view);
  return grouped.view.get();
}

/// The fault in words, when the matrix's arrays may be gone.
static std::string describeLateFault(const SgpuSparse &shape, const char *name,
                                     bool transposed, const Findings &found) {
  bool isGroup = found.fault.kind == Fault::Offset;
  bool isRow = isGroup != transposed;
  const char *unit = isRow ? "row" : "column";
  return concat("in an earlier product, an entry of ", name, " is in ",
                isGroup ? concat("a ", unit, " that does not exist")
                        : concat(unit, " ", found.badIndex),
                "; ", name, " has ", isRow ? shape.rows : shape.cols, " ", unit,
                "s");
}

const int32_t *sgpu::checkGrouped(Device &device, SgpuSpMat &matrix,
                                  CsrView &view, const char *name,
                                  bool mayGoAhead) {
  SharedPattern &pattern = *matrix.pattern;
  std::array<Grouped, 2> &both = getGrouped(pattern);
  std::lock_guard lock(pattern.mutex);
  bool transposed = both[1].view.get() == &view;
  std::shared_ptr<Inspection> inspection = both[transposed].inspection;
  if (!inspection)
    return nullptr;
  std::optional<Findings> found = inspection->poll();
  if (!found && mayGoAhead)
    if (const int32_t *verdict = inspection->getVerdict(device)) {
      if (!inspection->isOwed.exchange(true))
        device.lateChecks.emplace_back(
            [inspection, shape = matrix.arrays, name, transposed] {
              std::optional<Findings> late = inspection->poll();
              if (late && !late->structure.valid &&
                  inspection->isOwed.exchange(false))
                refuse(describeLateFault(shape, name, transposed, *late));
              return late.has_value();
            });
      return verdict;
    }
  if (!found)
    found = inspection->await();
  if (!found->structure.valid) {
    // This call and all later ones name the entry.
    pattern.checksLater = false;
    for (const Grouped &it : both)
      if (it.inspection)
        it.inspection->isOwed = false;
    validate(device, matrix.arrays, name);
    refuse("the indices of ", name, " have changed during their check");
  }
  both[transposed].inspection = nullptr;
  view.structure = found->structure;
  pattern.validated = true;
  return nullptr;
}
