//===- Loops.cu - The loops over 2:4 data, as kernels ---------------------===//

#include "../../Dot/PackedLayout.h"
#include "../Parallel.cuh"

namespace sgpu::gpu {

template <typename Body>
void loop(Device &device, int64_t count, const Body &body) {
  forEach(static_cast<CudaDevice &>(device), count, body);
}

template void loop(Device &, int64_t, const PruneGroup &);
template void loop(Device &, int64_t, const FindCrowdedGroup &);
template void loop(Device &, int64_t, const CompressWord &);
template void loop(Device &, int64_t, const ExpandGroup<CompressedGroups> &);
template void loop(Device &, int64_t, const ExpandGroup<PackedGroups> &);
template void loop(Device &, int64_t, const PackWord &);
template void loop(Device &, int64_t, const PackRun &);

} // namespace sgpu::gpu
