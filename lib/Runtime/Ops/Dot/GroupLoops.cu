//===- GroupLoops.cu - The loops over weights, as kernels -----------------===//

#include "PackedLayout.h"
#include "PrunedLayout.h"
#include "Runtime/CUDA/Parallel.cuh"

namespace sgpu::gpu {

template <typename Body>
void loop(CudaDevice &device, int64_t count, const Body &body) {
  forEach(device, count, body);
}

template void loop(CudaDevice &, int64_t, const PruneGroup &);
template void loop(CudaDevice &, int64_t, const FindCrowdedGroup &);
template void loop(CudaDevice &, int64_t, const CompressWord &);
template void loop(CudaDevice &, int64_t,
                   const ExpandGroup<CompressedGroups> &);
template void loop(CudaDevice &, int64_t, const ExpandGroup<PackedGroups> &);
template void loop(CudaDevice &, int64_t, const PackWord &);
template void loop(CudaDevice &, int64_t, const PackRun &);
template void loop(CudaDevice &, int64_t, const CountSquare &);
template void loop(CudaDevice &, int64_t, const CopyBlockRun &);
template void loop(CudaDevice &, int64_t, const CopyLane &);
template void loop(CudaDevice &, int64_t, const CopyElement &);

} // namespace sgpu::gpu
