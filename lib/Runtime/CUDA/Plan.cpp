//===- Plan.cpp - Keeping a matrix's plans --------------------------------===//

#include "Plan.h"
#include "Arrays.h"

#include <algorithm>
#include <list>
#include <map>
#include <tuple>

using namespace sgpu;
using namespace sgpu::gpu;

static auto keyOf(const Dense &dense) {
  return std::tuple(dense.type, dense.rows, dense.cols, dense.rowMajor,
                    dense.ld, alignmentOf(dense));
}

static auto keyOf(const CudaDevice *device, const ProductCall &call) {
  const SgpuStrategy &strategy = call.strategy;
  return std::tuple(device, call.product, call.sparseMode, call.conjugateFirst,
                    keyOf(call.first), keyOf(call.second), strategy.backend,
                    strategy.spmmAlg, strategy.deterministic, strategy.id);
}

namespace {
class PlanCache : public Plans {
public:
  std::shared_ptr<Plan> get(CudaDevice &device, const ProductCall &call) {
    Key key = keyOf(&device, call);
    auto found = std::find_if(entries.begin(), entries.end(),
                              [&](const Entry &it) { return it.key == key; });
    if (found != entries.end()) {
      entries.splice(entries.begin(), entries, found);
      found->captured = found->captured || device.isCapturing();
      return found->plan;
    }
    device.refuseCapture();
    entries.push_front(
        {key, device.shared_from_this(), selectPlan(device, call)});
    std::shared_ptr<Plan> made = entries.front().plan;
    if (entries.size() > capacity) {
      auto oldest = std::find_if(entries.rbegin(), std::prev(entries.rend()),
                                 [](const Entry &it) { return !it.captured; });
      if (oldest->plan != made)
        entries.erase(std::next(oldest).base());
    }
    return made;
  }

  /// By device, and by whether the matrix is transposed.
  std::map<std::pair<const Device *, bool>, std::weak_ptr<Subject>> subjects;

private:
  static constexpr size_t capacity = 64;
  using Key = decltype(keyOf(nullptr, ProductCall()));
  struct Entry {
    Key key;
    /// Keeps another device from taking the address in the key.
    std::shared_ptr<Device> device;
    std::shared_ptr<Plan> plan;
    /// A graph may replay it at any time, so it must stay.
    bool captured = false;
  };
  /// The most recently used first.
  std::list<Entry> entries;
};
} // namespace

std::weak_ptr<Subject> &gpu::getSubjectSlot(CudaDevice &device,
                                            const ProductCall &call) {
  return static_cast<PlanCache &>(*call.sparse->plans)
      .subjects[{&device, call.sparseMode != SGPU_NON_TRANSPOSE}];
}

static void runPlanned(CudaDevice &device, const ProductCall &call) {
  std::shared_ptr<Plan> plan;
  {
    SgpuSpMat &matrix = *call.sparse;
    std::lock_guard lock(matrix.mutex);
    if (!matrix.plans)
      matrix.plans = std::make_unique<PlanCache>();
    plan = static_cast<PlanCache &>(*matrix.plans).get(device, call);
  }
  plan->run(device, call);
}

void CudaDevice::multiply(const ProductCall &call) {
  bool sampled = call.product == Product::SDDMM;
  if (sampled ? call.first.cols == 0 : call.sparse->csr.nnz == 0)
    return scale(*this, call.output(), call.beta);
  if (sampled)
    return runPlanned(*this, call);

  // From 1,048,561 columns cuSPARSE reports success and gives wrong values,
  // and a grid has room for only 65,535 slices of ours.
  constexpr int64_t widest = 1 << 17;
  for (int64_t first = 0; first < call.second.cols; first += widest) {
    int64_t count = std::min(widest, call.second.cols - first);
    ProductCall slice = call;
    slice.first = call.first.sliceColumns(first, count);
    slice.second = call.second.sliceColumns(first, count);
    runPlanned(*this, slice);
  }
}
