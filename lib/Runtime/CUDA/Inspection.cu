//===- Inspection.cu - Checking a pattern in one launch -------------------===//
//
// Each of the kernel's blocks writes its findings to pinned memory, so the host
// can take them without a copy, and need not wait for them.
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
static constexpr int threads = 1024, perThread = 4, mostBlocks = 160;

namespace {
/// What some threads have found.
struct Tally {
  /// The complement of the first bad position, in which the columns follow the
  /// offsets; or 0.
  Count fault;
  Count longestRow;
  /// Places within a row where a column is not above the one before it.
  Count descents;
};

/// A block's tally in two words, which are 0 until they arrive, in any order.
struct alignas(16) Report {
  static constexpr Count arrived = 1, faulty = 2;
  static constexpr int flagBits = 2;
  Count longestRow, descents;
};

struct HostSlot {
  Report reports[mostBlocks];
  /// Of the blocks that are faulty.
  Count faults[mostBlocks];
  int64_t badIndices[mostBlocks];
};

template <typename Index>
struct Inspecting {
  int64_t rows, cols, nnz;
  const Index *offsets, *columns;
  /// Null, or where copies go.
  Index *ownOffsets, *ownColumns;
  /// Whether an index is bad, for the kernels that follow. It is 0 at the
  /// start, and the kernel clears the next one.
  int32_t *verdict, *nextVerdict;
  HostSlot *slot;
};

class RunningInspection final : public Inspection {
public:
  RunningInspection(CudaDevice &device, int64_t rows, int blocks,
                    const int32_t *verdict, const HostSlot *slot)
      : owner(&device), aside(device.handles->aside), rows(rows),
        blocks(blocks), verdict(verdict), slot(slot) {}

  std::optional<Findings> poll() override {
    std::lock_guard lock(mutex);
    for (; heard < blocks; ++heard) {
      const Report &report = slot->reports[heard];
      Count longestRow = __atomic_load_n(&report.longestRow, __ATOMIC_ACQUIRE),
            descents = __atomic_load_n(&report.descents, __ATOMIC_ACQUIRE);
      if (longestRow == 0 || descents == 0)
        return std::nullopt;
      all.longestRow = std::max(all.longestRow, longestRow >> Report::flagBits);
      all.descents += descents - Report::arrived;
      if (longestRow & Report::faulty && slot->faults[heard] > all.fault) {
        all.fault = slot->faults[heard];
        badIndex = slot->badIndices[heard];
      }
    }
    auto position = static_cast<int64_t>(~all.fault);
    Findings found;
    found.structure = {all.fault == 0, all.descents == 0,
                       static_cast<int64_t>(all.longestRow)};
    found.fault = position <= rows
                      ? Fault{Fault::Offset, 0, position}
                      : Fault{Fault::Inner, 0, position - rows - 1};
    found.badIndex = badIndex;
    return found;
  }

  Findings await() override {
    std::optional<Findings> found;
    spinForReport(aside, [&] { return (found = poll()).has_value(); });
    return *found;
  }

  const int32_t *getVerdict(Device &device) const override {
    // A graph would outlast the slot.
    return &device == owner && !device.isCapturing() ? verdict : nullptr;
  }

private:
  const Device *owner;
  cudaStream_t aside;
  int64_t rows;
  int blocks;
  const int32_t *verdict;
  const HostSlot *slot;
  /// Guards the rest: the blocks that have reported, and what they have found.
  std::mutex mutex;
  int heard = 0;
  Tally all = {};
  int64_t badIndex = 0;
};

/// The slots of a context, which its inspections take in turn.
struct Slots {
  static constexpr int count = 64;

  explicit Slots(CudaDevice &device) {
    const char *doing = "allocating for a check of indices";
    check(cudaMalloc(&verdicts, count * sizeof *verdicts), doing);
    check(cudaMallocHost(&onHost, count * sizeof *onHost), doing);
    device.clear(verdicts, count * sizeof *verdicts);
  }

  int32_t *verdicts = nullptr;
  HostSlot *onHost = nullptr;
  std::array<std::shared_ptr<Inspection>, count> users;
  int next = 0;
};
} // namespace

/// All lanes of a warp call this, and get the result.
static __device__ Tally addUp(const Tally &own) {
  auto warp = cg::tiled_partition<warpLanes>(cg::this_thread_block());
  return {cg::reduce(warp, own.fault, cg::greater<Count>()),
          cg::reduce(warp, own.longestRow, cg::greater<Count>()),
          cg::reduce(warp, own.descents, cg::plus<Count>())};
}

template <typename Index>
static __global__
__launch_bounds__(threads) void inspectIndices(const Inspecting<Index> job) {
  const Index *offsets = job.offsets, *columns = job.columns;
  int64_t first = int64_t(blockIdx.x) * threads + threadIdx.x;
  int64_t step = int64_t(gridDim.x) * threads;
  Tally own = {};
  awaitPreviousKernel();
  if (first == 0)
    *job.nextVerdict = 0;
  // A thread has a row and several entries in flight.
  int64_t units = max(job.rows + 1, (job.nnz + perThread - 1) / perThread);
  for (int64_t done = 0; done < units; done += step) {
    int64_t row = done + first, start = perThread * done + first;
    int64_t offset = row <= job.rows ? offsets[row] : 0;
    int64_t previous = row > 0 && row <= job.rows ? offsets[row - 1] : 0;
    Index found[perThread], before[perThread];
#pragma unroll
    for (int i = 0; i < perThread; ++i) {
      int64_t at = start + i * step;
      found[i] = at < job.nnz ? columns[at] : 0;
      before[i] = at > 0 && at < job.nnz ? columns[at - 1] : -1;
    }

    if (row <= job.rows) {
      if (offset < previous || offset > (row == 0 ? 0 : job.nnz) ||
          (row == job.rows && offset != job.nnz))
        own.fault = max(own.fault, ~Count(row));
      else if (previous >= 0 && previous < offset) {
        own.longestRow = max(own.longestRow, Count(offset - previous));
        // From the end of one row to the start of the next, columns may
        // descend.
        own.descents -=
            offset < job.nnz && columns[offset - 1] >= columns[offset];
      }
      if (job.ownOffsets)
        job.ownOffsets[row] = static_cast<Index>(offset);
    }
#pragma unroll
    for (int i = 0; i < perThread; ++i)
      if (int64_t at = start + i * step; at < job.nnz) {
        if (found[i] < 0 || found[i] >= job.cols)
          own.fault = max(own.fault, ~Count(job.rows + 1 + at));
        own.descents += before[i] >= found[i];
        if (job.ownColumns)
          job.ownColumns[at] = found[i];
      }
  }

  __shared__ Tally ofWarps[threads / warpLanes];
  own = addUp(own);
  if (threadIdx.x % warpLanes == 0)
    ofWarps[threadIdx.x / warpLanes] = own;
  __syncthreads();
  if (threadIdx.x >= warpLanes)
    return;
  own = addUp(ofWarps[threadIdx.x]);
  if (threadIdx.x != 0)
    return;
  HostSlot &slot = *job.slot;
  if (auto at = static_cast<int64_t>(~own.fault); own.fault != 0) {
    atomicExch(job.verdict, 1);
    slot.faults[blockIdx.x] = own.fault;
    slot.badIndices[blockIdx.x] =
        at <= job.rows ? offsets[at] : columns[at - job.rows - 1];
    __threadfence_system();
  }
  // Whoever has heard from all blocks may read the copies, on any stream.
  __threadfence();
  Count flags = Report::arrived | (own.fault != 0 ? Report::faulty : 0);
  volatile Report &report = slot.reports[blockIdx.x];
  report.descents = own.descents << Report::flagBits | Report::arrived;
  report.longestRow = own.longestRow << Report::flagBits | flags;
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
  int own = slots.next, next = (own + 1) % Slots::count;
  // The next slot's last user is about to lose its verdict.
  if (slots.users[next])
    slots.users[next]->await();
  slots.users[next] = nullptr;
  auto blocks = static_cast<int>(
      std::min<int64_t>(std::max(csr.rows, csr.nnz / perThread) / threads + 1,
                        std::min(device.gpu.multiprocessors, mostBlocks)));
  std::fill_n(slots.onHost[own].reports, blocks, Report{});
  withIndexType(csr.indexType, [&](auto index) {
    using Index = decltype(index);
    auto as = [](const void *array) {
      return static_cast<Index *>(const_cast<void *>(array));
    };
    launchEarly<inspectIndices<Index>>(
        device, blocks, threads, 0,
        Inspecting<Index>{
            csr.rows, csr.cols, csr.nnz, as(offsets ? offsets : csr.offsets),
            as(offsets ? columns : csr.columns),
            as(offsets ? csr.offsets : nullptr),
            as(offsets ? csr.columns : nullptr), slots.verdicts + own,
            slots.verdicts + next, slots.onHost + own});
  });
  slots.next = next;
  return slots.users[own] = std::make_shared<RunningInspection>(
             device, csr.rows, blocks, slots.verdicts + own,
             slots.onHost + own);
}
