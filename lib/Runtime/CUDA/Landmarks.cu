//===- Landmarks.cu - Finding a pattern's landmarks on a GPU --------------===//

#include "Marks.cuh"
#include "Runtime/Operands/Landmarks.h"

using namespace sgpu;
using namespace sgpu::gpu;

template <typename Index>
static __global__ __launch_bounds__(tileThreads) void findLandmarksKernel(
    Runs<Index> runs, int tileBits, Landmarks<Index> landmarks) {
  visitTile(runs, tileBits, [&](int, int64_t at, int64_t run) {
    unsigned lane = threadIdx.x % warpLanes;
    bool isEntry = at < runs.entries;
    uint32_t ends =
        __ballot_sync(~0U, isEntry && runs.offsets[run + 1] == at + 1);
    auto firstRun = __shfl_sync(~0U, static_cast<Index>(run), 0);
    if (isEntry && lane == 0)
      landmarks.words[at / warpLanes] = {firstRun, static_cast<Index>(ends)};
    if (isEntry && (lane == 0 || ends >> (lane - 1) & 1))
      landmarks.runs[int64_t(firstRun) + __popc(ends & ((1U << lane) - 1))] =
          static_cast<Index>(run);
  });
}

Buffer gpu::findLandmarks(CudaDevice &device, const SgpuCsr &csr) {
  Buffer memory;
  auto find = [&] {
    memory = allocateLandmarks(device, csr);
    int tileBits = chooseTileBits(csr.nnz);
    auto tiles = static_cast<unsigned>(((csr.nnz - 1) >> tileBits) + 1);
    withIndexType(csr.indexType, [&](auto index) {
      using Index = decltype(index);
      findLandmarksKernel<Index><<<tiles, tileThreads, 0, device.stream>>>(
          {static_cast<const Index *>(csr.offsets), csr.rows, csr.nnz},
          tileBits, {memory.get(), csr});
    });
    check(cudaGetLastError(), "launching a kernel over entries");
  };
  // They outlast any graph, and so cannot wait for its first replay.
  device.isCapturing() ? device.runBesideCapture(find) : find();
  return memory;
}
