//===- Expansion.cu - Writing 16-bit weights out densely ------------------===//

#include "Runtime/CUDA/Parallel.cuh"
#include "WeightFamily.h"

namespace sgpu::gpu {
using weights::Bitmap;

static constexpr int threads = 256, warps = threads / warpLanes;

namespace {
template <typename Body>
__global__ __launch_bounds__(threads) void expand(Body body) {
  extern __shared__ uint4 room[];
  body(int64_t(blockIdx.x), room);
}
} // namespace

/// Runs `body(block, shared memory)` in so many blocks.
template <typename Body>
static void launch(CudaDevice &device, int64_t blocks, size_t sharedBytes,
                   Body body) {
  if (blocks == 0)
    return;
  expand<<<blocks, threads, sharedBytes, device.stream>>>(body);
  check(cudaGetLastError(), "expanding the weights");
}

/// An entry that is zero keeps a sign, which tells it from no entry.
static __device__ uint16_t asEntry(uint16_t bits) {
  return bits == 0 ? 0x8000 : bits;
}

void expandCsr(CudaDevice &device, const ProductCall &call, const Dense &to) {
  Pattern pattern = Pattern::of(call.csr);
  const auto *values = static_cast<const uint16_t *>(call.csr.values);
  auto *out = static_cast<uint16_t *>(to.values);
  int64_t pitch = to.ld;
  auto stretch = static_cast<int32_t>(std::min<int64_t>(pitch, 16384));
  launch(device, to.rows, size_t(2) * stretch,
         [=] __device__(int64_t row, uint4 *room) {
           int32_t begin = pattern.offsets[row], end = pattern.offsets[row + 1];
           for (int64_t first = 0; first < pitch; first += stretch) {
             auto pieces =
                 static_cast<int32_t>(min(int64_t(stretch), pitch - first) / 8);
             int32_t last =
                 first + stretch >= pitch
                     ? end
                     : lowerBound(pattern.columns, begin, end, first + stretch);
             for (int32_t at = threadIdx.x; at < pieces; at += threads)
               room[at] = {};
             __syncthreads();
#pragma unroll 4
             for (int32_t at = begin + threadIdx.x; at < last; at += threads)
               reinterpret_cast<uint16_t *>(
                   room)[__ldcs(pattern.columns.words +
                                int64_t(at) * pattern.columns.stride) -
                         first] = asEntry(__ldcs(values + at));
             __syncthreads();
             for (int32_t at = threadIdx.x; at < pieces; at += threads)
               reinterpret_cast<uint4 *>(out + row * pitch + first)[at] =
                   room[at];
             begin = last;
           }
         });
}

void expandBlocks(CudaDevice &device, const ProductCall &call,
                  const Dense &to) {
  constexpr int sharers = 8;
  const SgpuSparse &matrix = *call.blocks;
  Pattern pattern = Pattern::of(call.csr);
  Indices positions(call.positions, call.csr.indexType);
  auto height = static_cast<int32_t>(matrix.storage.blockRows),
       width = static_cast<int32_t>(matrix.storage.blockCols);
  auto perRow = static_cast<int32_t>(countBlocksSideBySide(matrix));
  const auto *values = static_cast<const uint16_t *>(matrix.values);
  auto *out = static_cast<uint16_t *>(to.values);
  int64_t pitch = to.ld;
  bool transposed = call.transposed;
  device.clear(out, 2 * to.rows * pitch);
  launch(device, int64_t(pattern.rows) * sharers, 0,
         [=] __device__(int64_t block, uint4 *) {
           int64_t outer = block / sharers;
           for (int32_t entry = pattern.offsets[outer] + block % sharers;
                entry < pattern.offsets[outer + 1]; entry += sharers) {
             int64_t inner = pattern.columns[entry];
             int32_t position = positions.words ? positions[entry] : entry;
             int64_t within = position % perRow;
             const uint16_t *from =
                 values + ((position - within) * height + within) * width;
             uint16_t *corner = out +
                                (transposed ? inner : outer) * height * pitch +
                                (transposed ? outer : inner) * width;
             for (int32_t at = threadIdx.x; at < height * width; at += threads)
               corner[at / width * pitch + at % width] = asEntry(
                   from[int64_t(at / width) * perRow * width + at % width]);
           }
         });
}

/// How far a lane's elements are from its anchor, from how many it has.
static __device__ int32_t findFromAnchor(uint32_t own, int lane) {
  uint32_t other = __shfl_xor_sync(~0U, own, 1);
  return static_cast<int32_t>(lane & 2 ? lane % 2 * other
                                       : -own - (1 - lane % 2) * other);
}

static __device__ __forceinline__ void readPairs(const void *piece, int lane,
                                                 uint32_t *words) {
  uint32_t mask = static_cast<const uint32_t *>(piece)[lane];
  uint16_t anchor = static_cast<const uint16_t *>(
      piece)[Bitmap::pairMaskBytes / 2 + lane / 4];
  const uint32_t *next = static_cast<const uint32_t *>(piece) + anchor / 4 +
                         findFromAnchor(__popc(mask), lane);
#pragma unroll
  for (int bit = 0; bit < 32; ++bit)
    if (mask >> bit & 1)
      words[bit] = *next++;
}

static __device__ __forceinline__ void readSingles(const void *piece, int lane,
                                                   uint32_t *words) {
  const auto *halves = static_cast<const uint16_t *>(piece);
#pragma unroll
  for (int word = 0; word < 2; ++word) {
    uint32_t mask = static_cast<const uint32_t *>(piece)[2 * lane + word];
    uint32_t counts = 0;
#pragma unroll
    for (int shift = 0; shift < 32; shift += 8)
      counts |= __popc(mask >> shift & 0xFF) << shift;
    uint32_t before = static_cast<const uint32_t *>(
                          piece)[Bitmap::anchorsAt / 4 + lane / 4 * 2 + word] +
                      findFromAnchor(counts, lane);
#pragma unroll
    for (int turn = 0; turn < 4; ++turn) {
      const uint16_t *next =
          halves + halves[Bitmap::maskBytes / 2 + 4 * word + turn] / 2 +
          (before >> 8 * turn & 0xFF);
#pragma unroll
      for (int bit = 8 * turn; bit < 8 * turn + 8; ++bit)
        if (mask >> bit & 1)
          words[16 * word + bit / 2] |= uint32_t(*next++) << bit % 2 * 16;
    }
  }
}

/// A warp takes a piece. Its lanes put their elements in place in shared
/// memory.
void expandBitmap(CudaDevice &device, const ProductCall &call,
                  const Dense &to) {
  // In units of 16 bytes. One more spreads a fragment over the banks.
  constexpr int rowUnits = Bitmap::cols / 8, padded = rowUnits + 1;
  constexpr int pieceUnits = Bitmap::mostBytes / Bitmap::unit;
  static_assert(Bitmap::rows * padded <= pieceUnits);
  const auto *offsets = static_cast<const uint32_t *>(call.csr.offsets);
  const auto *pieces = static_cast<const uint4 *>(call.csr.values);
  auto *out = static_cast<uint4 *>(to.values);
  int64_t across = to.ld / Bitmap::cols,
          bands = (to.rows + Bitmap::rows - 1) / Bitmap::rows,
          count = bands * across;
  launch(device, (count + warps - 1) / warps, size_t(warps) * Bitmap::mostBytes,
         [=] __device__(int64_t block, uint4 *room) {
           int warp = threadIdx.x / warpLanes, lane = threadIdx.x % warpLanes;
           int64_t number = block * warps + warp;
           if (number >= count)
             return;
           uint4 *own = room + size_t(warp) * pieceUnits;
           const uint4 *piece = pieces + offsets[number];
           auto units = static_cast<int>(offsets[number + 1] - offsets[number]);
#pragma unroll 3
           for (int at = lane; at < units; at += warpLanes)
             own[at] = __ldcs(piece + at);
           __syncwarp();
           // NOLINTNEXTLINE(modernize-avoid-c-arrays): registers.
           uint32_t words[32] = {};
           offsets[count + 1] ? readPairs(own, lane, words)
                              : readSingles(own, lane, words);
           __syncwarp();
#pragma unroll
           for (int at = 0; at < 32; ++at)
             reinterpret_cast<uint32_t *>(
                 own + ((lane / 4 + at % 2 * 8) * padded + at / 2))[lane % 4] =
                 words[at];
           __syncwarp();
           uint4 *corner =
               out + (number % bands * Bitmap::rows * across + number / bands) *
                         rowUnits;
#pragma unroll
           for (int row = lane / rowUnits; row < Bitmap::rows; row += 2)
             corner[row * across * rowUnits + lane % rowUnits] =
                 own[row * padded + lane % rowUnits];
         });
}

} // namespace sgpu::gpu
