//===- DigestKernel.cu - A digest in one launch ---------------------------===//
//
// Each block writes its sum to pinned memory. So the host waits for this kernel
// alone, and not for what has been queued behind it.
//
//===----------------------------------------------------------------------===//

#include "Digest.h"
#include "Runtime/CUDA/Parallel.cuh"

#include <cub/block/block_reduce.cuh>

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 1024, inFlight = 4, mostBlocks = 160;

namespace {
/// Each half of a sum has a bit above it, so both are 0 only until they arrive.
struct alignas(16) Report {
  uint64_t halves[2];
};
using Slot = std::array<Report, mostBlocks>;

class Running {
public:
  Running(const Slot &slot, int blocks, cudaStream_t aside)
      : slot(slot), blocks(blocks), aside(aside) {}

  uint64_t await() {
    spinForReport(aside, [&] { return poll(); });
    return sum;
  }

private:
  bool poll() {
    std::lock_guard lock(mutex);
    for (; heard < blocks; ++heard) {
      uint64_t low = __atomic_load_n(&slot[heard].halves[0], __ATOMIC_ACQUIRE),
               high = __atomic_load_n(&slot[heard].halves[1], __ATOMIC_ACQUIRE);
      if (low == 0 || high == 0)
        return false;
      sum += high << 32 | static_cast<uint32_t>(low);
    }
    return true;
  }

  const Slot &slot;
  int blocks;
  cudaStream_t aside;
  std::mutex mutex;
  int heard = 0;
  uint64_t sum = 0;
};

/// The slots of a context, which its digests take in turn.
struct Slots {
  static constexpr int count = 32;

  Slots() {
    check(cudaMallocHost(&onHost, count * sizeof *onHost),
          "allocating pinned memory");
  }

  Slot *onHost = nullptr;
  std::array<std::shared_ptr<Running>, count> users;
  int next = 0;
};
} // namespace

template <typename Word>
static __device__ uint64_t hashPiece(Word word, int64_t at) {
  if constexpr (std::is_same_v<Word, uint4>)
    return hashWord(uint64_t(word.y) << 32 | word.x, 2 * at) +
           hashWord(uint64_t(word.w) << 32 | word.z, 2 * at + 1);
  else
    return hashWord(word, at);
}

template <typename Word>
static __global__
__launch_bounds__(threads) void digestKernel(const Word *words, int64_t count,
                                             volatile Report *reports) {
  using Reduce = cub::BlockReduce<uint64_t, threads>;
  __shared__ Reduce::TempStorage room;
  int64_t step = int64_t(gridDim.x) * threads;
  uint64_t sum = 0;
  for (int64_t first = int64_t(blockIdx.x) * threads + threadIdx.x;
       first < count; first += inFlight * step) {
    Word own[inFlight];
#pragma unroll
    for (int i = 0; i < inFlight; ++i)
      own[i] = words[min(first + i * step, count - 1)];
#pragma unroll
    for (int i = 0; i < inFlight; ++i)
      if (first + i * step < count)
        sum += hashPiece(own[i], first + i * step);
  }
  sum = Reduce(room).Sum(sum);
  if (threadIdx.x != 0)
    return;
  constexpr uint64_t arrived = uint64_t(1) << 32;
  reports[blockIdx.x].halves[0] = arrived | static_cast<uint32_t>(sum);
  reports[blockIdx.x].halves[1] = arrived | sum >> 32;
}

PendingDigest gpu::startDigest(CudaDevice &device, const void *data,
                               int64_t bytes) {
  device.refuseCapture();
  std::shared_ptr<void> &kept = device.handles->digests;
  if (!kept)
    kept = std::make_shared<Slots>();
  auto &slots = *static_cast<Slots *>(kept.get());
  std::shared_ptr<Running> &user = slots.users[slots.next];
  if (user)
    user->await();

  // The widest word that the start and the end allow.
  int64_t width = int64_t(1)
                  << __builtin_ctzll(reinterpret_cast<uintptr_t>(data) | bytes |
                                     sizeof(uint4));
  auto blocks = static_cast<int>(
      std::min<int64_t>(bytes / width / threads / inFlight + 1,
                        std::min(device.gpu.multiprocessors, mostBlocks)));
  Slot &slot = slots.onHost[slots.next];
  std::fill_n(slot.begin(), blocks, Report{});
  withWord(width, [&](auto word) {
    digestKernel<<<blocks, threads, 0, device.stream>>>(
        static_cast<const decltype(word) *>(data), bytes / width, slot.data());
  });
  check(cudaGetLastError(), "launching a digest");
  slots.next = (slots.next + 1) % Slots::count;
  user = std::make_shared<Running>(slot, blocks, device.handles->aside);
  return [running = user] { return running->await(); };
}
