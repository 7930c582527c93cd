//===- DotParts.cu - The dot product of an spmv_dot -----------------------===//

#include "DotParts.h"
#include "Runtime/CUDA/Parallel.cuh"

namespace sgpu::gpu {

/// A warp for each part adds up its share of `count` terms.
template <typename Term>
static void addUp(CudaDevice &device, const DotRequest &dot, int64_t count,
                  Term term) {
  double *parts = dot.parts;
  int64_t step = int64_t(dot.numParts) * warpLanes;
  forEachGroup(
      device, dot.numParts, warpLanes, [=] __device__(int64_t part, int lane) {
        double sum = 0, lost = 0;
#pragma unroll 8
        for (int64_t i = part * warpLanes + lane; i < count; i += step) {
          double more = term(i), next = __dadd_rn(sum, more),
                 taken = next - sum;
          lost += (sum - (next - taken)) + __dsub_rn(more, taken);
          sum = next;
        }
        sum += isfinite(sum) ? lost : 0;
        for (int distance = 1; distance < warpLanes; distance *= 2)
          sum += __shfl_xor_sync(~0U, sum, distance);
        if (lane == 0)
          parts[part] = sum;
      });
}

namespace {
template <typename T>
struct Products {
  const void *left, *right;
  __device__ double operator()(int64_t i) const {
    return __dmul_rn(static_cast<const T *>(left)[i],
                     static_cast<const T *>(right)[i]);
  }
};
struct Terms {
  const double *terms;
  __device__ double operator()(int64_t i) const { return terms[i]; }
};

class DotPlan final : public Plan<ProductCall> {
public:
  DotPlan(CudaDevice &device, std::unique_ptr<Plan> kernel, int32_t blocks)
      : kernel(std::move(kernel)), blocks(blocks),
        own(device, blocks, SGPU_F64) {}

  void run(CudaDevice &device, const ProductCall &given) override {
    ProductCall call = given;
    DotRequest dot = *given.dot;
    // The kernel may be working on a part of y, or on a stand-in.
    given.dot->isDone =
        call.second.values == dot.y.values && call.second.rows == dot.y.rows;
    bool fits = blocks <= dot.numParts;
    if (!fits) {
      dot.parts = own.get<double>();
      dot.numParts = blocks;
    }
    call.dot = given.dot->isDone ? &dot : nullptr;
    kernel->run(device, call);
    if (call.dot && !fits)
      addUp(device, *given.dot, blocks, Terms{dot.parts});
  }
  int64_t bytes() const override { return kernel->bytes() + own.size(); }

private:
  std::unique_ptr<Plan> kernel;
  int32_t blocks;
  Buffer own;
};
} // namespace

void computeDot(CudaDevice &device, const DotRequest &dot) {
  if (dot.y.type == SGPU_F32)
    addUp(device, dot, dot.y.rows, Products<float>{dot.y.values, dot.other});
  else
    addUp(device, dot, dot.y.rows, Products<double>{dot.y.values, dot.other});
}

std::unique_ptr<Plan<ProductCall>>
addDot(CudaDevice &device, std::unique_ptr<Plan<ProductCall>> kernel,
       int32_t blocks) {
  return std::make_unique<DotPlan>(device, std::move(kernel), blocks);
}

} // namespace sgpu::gpu
