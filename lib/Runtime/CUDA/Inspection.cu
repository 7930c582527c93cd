//===- Inspection.cu - Checking a pattern in one launch -------------------===//
//
// The kernel's last block writes its findings to pinned memory, so the host can
// take them without a copy, and need not wait for them.
//
//===----------------------------------------------------------------------===//

#include "Arrays.h"
#include "Parallel.cuh"
#include "Runtime/Core/Interrupts.h"

#include <atomic>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

using namespace sgpu;
using namespace sgpu::gpu;
namespace cg = cooperative_groups;

using Count = unsigned long long;
static constexpr int threads = 256, perThread = 4;

namespace {
/// What the threads agree on, through atomics. It starts and ends as zeros.
struct Tally {
  /// The complement of the first bad position, in which the columns follow the
  /// offsets.
  Count fault;
  Count longestRow;
  /// Places within a row where a column is not above the one before it.
  Count descents;
};

struct DeviceSlot {
  Tally tally;
  uint32_t arrivals;
  /// Stays for the kernels that follow: whether an index is bad.
  int32_t verdict;
};

struct HostSlot {
  Tally tally;
  int64_t badIndex;
  int32_t ended;
};

template <typename Index>
struct Inspecting {
  int64_t rows, cols, nnz;
  const Index *offsets, *columns;
  /// Null, or where copies go.
  Index *ownOffsets, *ownColumns;
  DeviceSlot *slot;
  HostSlot *report;
};

class RunningInspection final : public Inspection {
public:
  RunningInspection(CudaDevice &device, int64_t rows, const DeviceSlot *slot,
                    const HostSlot *report)
      : owner(&device), aside(device.handles->aside), rows(rows), slot(slot),
        report(report) {}

  std::optional<Findings> poll() override {
    std::lock_guard lock(mutex);
    if (findings || !__atomic_load_n(&report->ended, __ATOMIC_ACQUIRE))
      return findings;
    const Tally &tally = report->tally;
    findings.emplace();
    findings->structure = {tally.fault == 0, tally.descents == 0,
                           static_cast<int64_t>(tally.longestRow)};
    auto position = static_cast<int64_t>(~tally.fault);
    findings->fault = position <= rows
                          ? Fault{Fault::Offset, 0, position}
                          : Fault{Fault::Inner, 0, position - rows - 1};
    findings->badIndex = report->badIndex;
    return findings;
  }

  Findings await() override {
    std::optional<Findings> found;
    spinUntil([&](bool isSlow) {
      // A kernel that has faulted reports nothing, but fails every stream.
      if (cudaError_t error = isSlow ? cudaStreamQuery(aside) : cudaSuccess)
        error == cudaErrorNotReady ? ignore(error)
                                   : check(error, "work on the GPU");
      return (found = poll()).has_value();
    });
    return *found;
  }

  const int32_t *getVerdict(Device &device) const override {
    // A graph would outlast the slot.
    return &device == owner && !device.isCapturing() ? &slot->verdict : nullptr;
  }

private:
  const Device *owner;
  cudaStream_t aside;
  int64_t rows;
  const DeviceSlot *slot;
  const HostSlot *report;
  std::mutex mutex;
  std::optional<Findings> findings;
};

/// The slots of a context, which its inspections take in turn.
struct Slots {
  static constexpr int count = 64;

  explicit Slots(CudaDevice &device) {
    const char *doing = "allocating for a check of indices";
    check(cudaMalloc(&onDevice, count * sizeof *onDevice), doing);
    check(cudaMallocHost(&onHost, count * sizeof *onHost), doing);
    device.clear(onDevice, count * sizeof *onDevice);
  }

  DeviceSlot *onDevice = nullptr;
  HostSlot *onHost = nullptr;
  std::array<std::shared_ptr<Inspection>, count> users;
  int next = 0;
};
} // namespace

template <typename Index>
static __global__
__launch_bounds__(threads) void inspectIndices(const Inspecting<Index> job) {
  const Index *offsets = job.offsets, *columns = job.columns;
  int64_t first = int64_t(blockIdx.x) * threads + threadIdx.x;
  int64_t step = int64_t(gridDim.x) * threads;
  Tally own = {};
  awaitPreviousKernel();
  // Each thread has several entries in flight.
  for (int64_t start = first; start < job.nnz; start += perThread * step) {
    Index found[perThread], before[perThread];
#pragma unroll
    for (int i = 0; i < perThread; ++i) {
      int64_t at = min(start + i * step, job.nnz - 1);
      found[i] = columns[at];
      before[i] = columns[max(at - 1, int64_t(0))];
    }
#pragma unroll
    for (int i = 0; i < perThread; ++i) {
      int64_t at = start + i * step;
      if (at >= job.nnz)
        continue;
      if (found[i] < 0 || found[i] >= job.cols)
        own.fault = max(own.fault, ~Count(job.rows + 1 + at));
      own.descents += at > 0 && before[i] >= found[i];
      if (job.ownColumns)
        job.ownColumns[at] = found[i];
    }
  }
  for (int64_t row = first; row <= job.rows; row += step) {
    int64_t offset = offsets[row], previous = row == 0 ? 0 : offsets[row - 1];
    if (job.ownOffsets)
      job.ownOffsets[row] = static_cast<Index>(offset);
    if (offset < previous || offset > (row == 0 ? 0 : job.nnz) ||
        (row == job.rows && offset != job.nnz)) {
      own.fault = max(own.fault, ~Count(row));
      continue;
    }
    own.longestRow = max(own.longestRow, static_cast<Count>(offset - previous));
    // From the end of one row to the start of the next, columns may descend.
    if (previous >= 0 && previous < offset && offset < job.nnz)
      own.descents -= columns[offset - 1] >= columns[offset];
  }

  __shared__ Tally ofBlock;
  auto addTo = [](Tally &all, const Tally &part) {
    if (part.fault != 0)
      atomicMax(&all.fault, part.fault);
    if (part.longestRow != 0)
      atomicMax(&all.longestRow, part.longestRow);
    if (part.descents != 0)
      atomicAdd(&all.descents, part.descents);
  };
  if (threadIdx.x == 0)
    ofBlock = {};
  auto warp = cg::tiled_partition<warpLanes>(cg::this_thread_block());
  own = {cg::reduce(warp, own.fault, cg::greater<Count>()),
         cg::reduce(warp, own.longestRow, cg::greater<Count>()),
         cg::reduce(warp, own.descents, cg::plus<Count>())};
  __syncthreads();
  if (warp.thread_rank() == 0)
    addTo(ofBlock, own);
  __syncthreads();
  if (threadIdx.x != 0)
    return;
  DeviceSlot &slot = *job.slot;
  addTo(slot.tally, ofBlock);
  __threadfence();
  if (atomicInc(&slot.arrivals, gridDim.x - 1) != gridDim.x - 1)
    return;

  __threadfence();
  Tally all = {atomicExch(&slot.tally.fault, 0),
               atomicExch(&slot.tally.longestRow, 0),
               atomicExch(&slot.tally.descents, 0)};
  slot.verdict = all.fault != 0;
  job.report->tally = all;
  if (auto at = static_cast<int64_t>(~all.fault); all.fault != 0)
    job.report->badIndex =
        at <= job.rows ? offsets[at] : columns[at - job.rows - 1];
  __threadfence_system();
  *static_cast<volatile int32_t *>(&job.report->ended) = 1;
}

std::shared_ptr<Inspection> gpu::startInspection(CudaDevice &device,
                                                 const SgpuCsr &csr,
                                                 const void *offsets,
                                                 const void *columns) {
  device.refuseCapture();
  std::shared_ptr<void> &kept = device.handles->inspections;
  if (!kept)
    kept = std::make_shared<Slots>(device);
  auto &slots = *static_cast<Slots *>(kept.get());
  int own = slots.next;
  std::shared_ptr<Inspection> &user = slots.users[own];
  if (user)
    user->await();
  user = nullptr;
  slots.onHost[own].ended = 0;
  withIndexType(csr.indexType, [&](auto index) {
    using Index = decltype(index);
    auto as = [](const void *array) {
      return static_cast<Index *>(const_cast<void *>(array));
    };
    // Few enough that their atomics do not queue up.
    int64_t blocks =
        std::min<int64_t>(std::max(csr.rows, csr.nnz / perThread) / threads + 1,
                          int64_t(4) * device.gpu.multiprocessors);
    launchEarly<inspectIndices<Index>>(
        device, blocks, threads, 0,
        Inspecting<Index>{csr.rows, csr.cols, csr.nnz,
                          as(offsets ? offsets : csr.offsets),
                          as(offsets ? columns : csr.columns),
                          as(offsets ? csr.offsets : nullptr),
                          as(offsets ? csr.columns : nullptr),
                          slots.onDevice + own, slots.onHost + own});
  });
  slots.next = (own + 1) % Slots::count;
  return user = std::make_shared<RunningInspection>(
             device, csr.rows, slots.onDevice + own, slots.onHost + own);
}
