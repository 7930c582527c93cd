//===- AggregateKernel.cu - Grouping edges in one launch ------------------===//
//
// A small step is bound by the host's launches, of which a radix sort makes a
// dozen. This is a counting sort in one cooperative kernel. Atomics give the
// edges their places, so a row's order differs from run to run.
//
//===----------------------------------------------------------------------===//

#include "AggregateCall.h"
#include "Runtime/Operands/Formats/Entries.h"
#include "Runtime/Ops/Csr/General.cuh"
#include "Runtime/Ops/SpMM/SpMM.h"

#include <cooperative_groups.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 1024;

namespace {
/// Pinned memory, which a kernel writes only if it finds a bad edge.
struct Complaint {
  BadEdge edge;
  int32_t hasArrived;
};

struct Grouping {
  Words sourceOf, targetOf;
  int64_t stride, edges, sources, targets, rows;
  bool mean, transposed;
  /// Those of the rows count their edges first. The verdict is before them, and
  /// behind them are the targets' `degrees`, if those are not the rows.
  int32_t *verdict, *offsets, *degrees;
  int64_t cleared;
  /// Each block's edges in all, and each edge's place in its row.
  int32_t *totals, *ranks;
  int32_t *columns;
  Elements<Halves> values;
  Complaint *complaint;
};
} // namespace

/// Each block turns a stretch of the counts into offsets.
static __device__ void addUpCounts(const Grouping &job) {
  using Reduce = cub::BlockReduce<int32_t, threads>;
  using Scan = cub::BlockScan<int32_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Reduce::TempStorage reducing;
  __shared__ Scan::TempStorage scanning;
  int64_t share = job.rows / gridDim.x + 1, first = blockIdx.x * share;
  int64_t end = min(first + share, job.rows + 1);
  int32_t own = 0;
  for (int64_t row = first + threadIdx.x; row < end; row += threads)
    own += job.offsets[row];
  own = Reduce(reducing).Sum(own);
  if (threadIdx.x == 0)
    job.totals[blockIdx.x] = own;
  cooperative_groups::this_grid().sync();

  int32_t before = 0, sum = 0;
  own = threadIdx.x < blockIdx.x ? job.totals[threadIdx.x] : 0;
  Scan(scanning).ExclusiveSum(own, own, before);
  for (; first < end; first += threads, before += sum) {
    int64_t row = first + threadIdx.x;
    own = row < end ? job.offsets[row] : 0;
    __syncthreads();
    Scan(scanning).ExclusiveSum(own, own, sum);
    if (row < end)
      job.offsets[row] = before + own;
  }
}

static __global__
__launch_bounds__(threads) void groupEdges(const Grouping job) {
  auto grid = cooperative_groups::this_grid();
  int64_t first = int64_t(blockIdx.x) * threads + threadIdx.x,
          step = int64_t(gridDim.x) * threads;
  for (int64_t at = first; at < job.cleared; at += step)
    job.verdict[at] = 0;
  grid.sync();

  for (int64_t at = first; at < job.edges; at += step) {
    int64_t source = job.sourceOf[at * job.stride],
            target = job.targetOf[at * job.stride];
    if (source >= 0 && source < job.sources && target >= 0 &&
        target < job.targets) {
      job.ranks[at] =
          atomicAdd(job.offsets + (job.transposed ? source : target), 1);
      if (job.degrees)
        atomicAdd(job.degrees + target, 1);
    } else if (atomicExch(job.verdict, 1) == 0) {
      job.complaint->edge = {at, source, target, job.sources, job.targets};
      __threadfence_system();
      *static_cast<volatile int32_t *>(&job.complaint->hasArrived) = 1;
    }
  }
  grid.sync();
  if (*job.verdict != 0)
    return;
  addUpCounts(job);
  grid.sync();

  for (int64_t at = first; at < job.edges; at += step) {
    int64_t source = job.sourceOf[at * job.stride],
            target = job.targetOf[at * job.stride];
    int64_t row = job.transposed ? source : target;
    int32_t start = job.offsets[row], place = start + job.ranks[at];
    int32_t terms = !job.mean     ? 1
                    : job.degrees ? job.degrees[target]
                                  : job.offsets[row + 1] - start;
    job.columns[place] = static_cast<int32_t>(job.transposed ? target : source);
    job.values.store(place, {1.0 / terms});
  }
}

/// The context's own, which its late checks watch from the first call on.
static Complaint *getComplaint(CudaDevice &device) {
  void *&memory = device.handles->complaint;
  if (!memory)
    check(cudaMallocHost(&memory, sizeof(Complaint)),
          "allocating pinned memory");
  auto *complaint = static_cast<Complaint *>(memory);
  if (std::exchange(device.watchesComplaint, true))
    return complaint;
  complaint->hasArrived = 0;
  device.lateChecks.emplace_back([complaint, &device] {
    if (__atomic_load_n(&complaint->hasArrived, __ATOMIC_ACQUIRE) != 0) {
      // Queued calls on the same edges would complain again, to a later caller.
      if (!device.isCapturing())
        check(cudaStreamSynchronize(device.order.getEnd()), "work on the GPU");
      complaint->hasArrived = 0;
      refuse("in an earlier aggregation, ", complaint->edge.describe());
    }
    return false;
  });
  return complaint;
}

void gpu::aggregate(CudaDevice &device, AggregateCall call) {
  SgpuCsr &csr = call.product.csr;
  if (csr.nnz == 0)
    return scale(device, call.product.second, Scalar());
  // One block on each multiprocessor always fits, as the launch demands.
  auto blocks = static_cast<unsigned>(
      std::min<int64_t>(std::max(csr.nnz, csr.rows) / threads + 1,
                        std::min(device.gpu.multiprocessors, threads)));
  int64_t degrees = call.mean && call.transposed ? call.targets : 0;
  int64_t cleared = 1 + (csr.rows + 1) + degrees;
  Scratch values = device.scratch(Scratch::Values,
                                  checkedSize(csr.nnz, bytesOf(csr.valueType)));
  Scratch numbers = device.scratch(
      Scratch::Marks, (cleared + blocks + 2 * csr.nnz) * sizeof(int32_t));
  auto *verdict = static_cast<int32_t *>(numbers.memory);
  int32_t *totals = verdict + cleared, *columns = totals + blocks + csr.nnz;
  const SgpuEdges &edges = call.edges;
  Grouping job = {{const_cast<void *>(edges.sources), edges.type},
                  {const_cast<void *>(edges.targets), edges.type},
                  edges.stride,
                  csr.nnz,
                  call.sources,
                  call.targets,
                  csr.rows,
                  call.mean,
                  call.transposed,
                  verdict,
                  verdict + 1,
                  degrees ? totals - degrees : nullptr,
                  cleared,
                  totals,
                  totals + blocks,
                  columns,
                  {values.memory, csr.valueType},
                  getComplaint(device)};
  void *parameters[] = {&job};
  check(cudaLaunchCooperativeKernel(groupEdges, blocks, threads, parameters, 0,
                                    device.stream),
        "grouping the edges");
  csr.offsets = job.offsets;
  csr.columns = columns;
  csr.values = values.memory;
  call.product.verdict = verdict;
  generalSpMM.run(device, call.product);
}
