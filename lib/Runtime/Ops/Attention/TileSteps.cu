//===- TileSteps.cu - Attention's tiles: their steps, and their joining ---===//

#include "Runtime/CUDA/Analysis.cuh"
#include "TileSteps.h"
#include "sparse-gpu-rt/detail/kernels/AttentionTiles.h"

#include <algorithm>
#include <cfloat>
#include <vector>

using namespace sgpu;
using namespace sgpu::gpu;

/// Lists the rows in `list.starts`, and gives each row's place there.
static Array<int32_t> orderRows(CudaDevice &device, const Pattern &pattern,
                                int32_t height, bool byLength, WorkList &list) {
  Array<uint32_t> keyArray(device, pattern.rows);
  uint32_t *keys = keyArray.data();
  forEach(device, pattern.rows, [=] __device__(int32_t row) {
    int32_t length = pattern.offsets[row + 1] - pattern.offsets[row];
    keys[row] = byLength ? pattern.cols - length : 0;
  });
  Sorted sorted = sortKeys(device, keys, pattern.rows, pattern.cols + 1);
  const uint32_t *order = sorted.order.data();

  int32_t count = ceilDivide(pattern.rows, height) * height;
  auto *rows = allocateInto<int32_t>(device, list.starts, count);
  Array<int32_t> slotArray(device, pattern.rows);
  int32_t *slots = slotArray.data();
  forEach(device, count, [=] __device__(int32_t slot) {
    rows[slot] = slot < pattern.rows ? static_cast<int32_t>(order[slot]) : -1;
    if (slot < pattern.rows)
      slots[order[slot]] = slot;
  });
  return slotArray;
}

std::optional<WorkList> gpu::planAttentionTiles(CudaDevice &device,
                                                const Pattern &pattern,
                                                int32_t height, bool cross,
                                                Cutting cutting, int64_t heads,
                                                int64_t mostScores) {
  WorkList list;
  Array<int32_t> slotArray =
      orderRows(device, pattern, height, cutting.byLength, list);
  const int32_t *slots = slotArray.data();
  int32_t nnz = pattern.nnz, tiles = ceilDivide(pattern.rows, height);
  uint32_t cols = pattern.cols;

  // Sorted by tile and column, the entries give each tile's distinct columns.
  Array<uint32_t> keyArray(device, nnz);
  Array<uint8_t> placeArray(device, nnz);
  uint32_t *unsorted = keyArray.data();
  uint8_t *places = placeArray.data();
  forEachEntry(device, pattern, [=] __device__(int32_t row, int32_t at) {
    unsorted[at] = slots[row] / height * cols + pattern.columns[at];
    places[at] = slots[row] % height;
  });
  Sorted sorted = sortKeys(device, unsorted, nnz, int64_t(tiles) * cols);
  const uint32_t *keys = sorted.keys.data(), *order = sorted.order.data();
  Array<int32_t> rankArray(device, nnz + 1), firstArray(device, tiles),
      startArray(device, tiles + 1);
  int32_t *ranks = rankArray.data(), *firstRanks = firstArray.data(),
          *starts = startArray.data();
  forEach(device, nnz, [=] __device__(int32_t i) {
    ranks[i] = i + 1 == nnz || keys[i] != keys[i + 1];
  });
  scanInPlace(device, ranks, nnz);
  forEach(device, tiles, [=] __device__(int32_t tile) {
    firstRanks[tile] = ranks[lowerBound(keys, 0, nnz, tile * cols)];
    int32_t end = ranks[lowerBound(keys, 0, nnz, (tile + 1) * cols)];
    starts[tile] = ceilDivide(end - firstRanks[tile], attentionStep);
  });
  scanInPlace(device, starts, tiles);
  std::vector<int32_t> hostStarts(tiles + 1);
  device.copy(hostStarts.data(), starts, startArray.buffer.size());
  int64_t steps = hostStarts.back();
  if (steps * attentionStep * height > mostScores)
    return std::nullopt;

  auto *columns =
      allocateInto<uint32_t>(device, list.entries, steps * attentionStep);
  auto *masks = allocateInto<uint32_t>(device, list.masks, steps * height);
  device.clear(columns, list.entries.size());
  device.clear(masks, list.masks.size());
  forEach(device, nnz, [=] __device__(int32_t i) {
    uint32_t tile = keys[i] / cols;
    int64_t at =
        int64_t(starts[tile]) * attentionStep + ranks[i] - firstRanks[tile];
    if (ranks[i + 1] > ranks[i])
      columns[at] = keys[i] % cols;
    atomicOr(masks + at / attentionStep * height + places[order[i]],
             1U << at % attentionStep);
  });
  listRuns(device, hostStarts,
           {cutting.segment, heads, longestChain(SGPU_F32), cross}, list);
  return list;
}

namespace {
/// A lane's four sums of a row, with the row's largest score as their unit.
struct State {
  float4 sums;
  float peak, total;

  static __device__ State empty() { return {{}, -FLT_MAX, 0}; }
  __device__ void merge(const State &other) {
    float top = fmaxf(peak, other.peak);
    float a = __expf(peak - top), b = __expf(other.peak - top);
    *this = {{a * sums.x + b * other.sums.x, a * sums.y + b * other.sums.y,
              a * sums.z + b * other.sums.z, a * sums.w + b * other.sums.w},
             top,
             a * total + b * other.total};
  }
};

/// A dense operand of which a lane holds one 16-byte piece of each row.
struct Rows {
  explicit Rows(const DenseBatch &batch)
      : values(static_cast<float *>(batch.dense.values)),
        rowStride(batch.dense.rowStride()),
        headStride(batch.count == 1 ? 0 : batch.stride),
        cols(static_cast<int32_t>(batch.dense.cols)) {}

  __device__ bool hasPiece() const { return 4 * threadIdx.x < cols; }
  __device__ float4 &piece(int32_t row) const {
    return reinterpret_cast<float4 *>(values + blockIdx.y * headStride +
                                      row * rowStride)[threadIdx.x];
  }
  __device__ float4 load(int32_t row) const {
    return hasPiece() ? piece(row) : float4{};
  }

  float *values;
  int64_t rowStride, headStride;
  int32_t cols;
};

struct Join {
  Pattern pattern;
  Rows queries, keys, values, out;
  float scale;
  const int32_t *rows;
  const int2 *ranges;
  const float *partials;
  int32_t slots, height;

  __device__ State loadPart(int32_t slot, int32_t place) const {
    const float *state =
        partials + ((int64_t(blockIdx.y) * slots + slot) * height + place) *
                       (out.cols + tileStateExtra);
    return {out.hasPiece()
                ? reinterpret_cast<const float4 *>(state)[threadIdx.x]
                : float4{},
            state[out.cols], state[out.cols + 1]};
  }

  __device__ float scoreOf(const float4 &q, int32_t column) const {
    float4 k = keys.load(column);
    float product = q.x * k.x + q.y * k.y + q.z * k.z + q.w * k.w;
    for (int distance = 1; distance < 32; distance *= 2)
      product += __shfl_xor_sync(~0U, product, distance);
    return __fmul_rn(product, scale);
  }

  /// From the row's entries alone. One chain of sums takes them all, so it is
  /// in double.
  __device__ State recompute(int32_t row) const {
    float4 q = queries.load(row);
    int32_t begin = pattern.offsets[row], end = pattern.offsets[row + 1];
    float peak = -FLT_MAX;
    for (int32_t at = begin; at < end; ++at)
      peak = fmaxf(peak, scoreOf(q, pattern.columns[at]));
    double x = 0, y = 0, z = 0, w = 0, total = 0;
    for (int32_t at = begin; at < end; ++at) {
      double weight = __expf(scoreOf(q, pattern.columns[at]) - peak);
      float4 v = values.load(pattern.columns[at]);
      x += weight * v.x;
      y += weight * v.y;
      z += weight * v.z;
      w += weight * v.w;
      total += weight;
    }
    return {{float(x), float(y), float(z), float(w)}, peak, float(total)};
  }
};
} // namespace

/// A block takes a row, and its warps share the parts.
static __global__ void __launch_bounds__(1024) joinKernel(const Join join) {
  extern __shared__ State others[];
  auto place = static_cast<int32_t>(blockIdx.x);
  int32_t row = join.rows[place];
  int2 range = join.ranges[place / join.height];
  auto warp = static_cast<int32_t>(threadIdx.y);
  auto warps = static_cast<int32_t>(blockDim.y);
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  State state = State::empty();
#pragma unroll 4
  for (int32_t slot = range.x + warp; slot < range.y; slot += warps)
    state.merge(join.loadPart(slot, place % join.height));
  others[warp * 32 + threadIdx.x] = state;
  __syncthreads();
  if (warp > 0)
    return;
  for (int32_t other = 1; other < warps; ++other)
    state.merge(others[other * 32 + threadIdx.x]);

  // Tensor cores multiply V by the zeros that pad a tile, and an infinite
  // number has no tail, so an Inf or NaN may be in a row where it has no place.
  const float4 &sums = state.sums;
  if (__any_sync(~0U, !isfinite(sums.x + sums.y + sums.z + sums.w)))
    state = join.recompute(row);
  float inverse = state.total == 0 ? 0 : 1 / state.total;
  if (join.out.hasPiece())
    join.out.piece(row) = {sums.x * inverse, sums.y * inverse, sums.z * inverse,
                           sums.w * inverse};
}

void gpu::joinAttentionTiles(CudaDevice &device, const AttentionCall &call,
                             const WorkList &list, int32_t height,
                             const float *partials) {
  Join join = {Pattern::of(call.view->pattern.csr),
               Rows(call.queries),
               Rows(call.keys),
               Rows(call.values),
               Rows(call.out),
               call.scale,
               list.starts.get<int32_t>(),
               list.slotRanges.get<int2>(),
               partials,
               list.slots,
               height};
  dim3 grid(join.pattern.rows, call.out.count);
  dim3 block(32, std::min(ceilDivide(list.mostSlots, 4), 32));
  launchEarly<joinKernel>(device, grid, block,
                          sizeof(State) * block.x * block.y, join);
}
