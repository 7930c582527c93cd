//===- Relayout.cu - Copying a dense matrix into another layout -----------===//

#include "Arrays.h"
#include "Parallel.cuh"

#include <numeric>

using namespace sgpu;
using namespace sgpu::gpu;

static constexpr int threads = 256, tileBits = 11,
                     perThread = (1 << tileBits) / threads;

namespace {
template <typename Word>
struct Side {
  explicit Side(const Dense &dense)
      : words(static_cast<Word *>(dense.values)), cols(dense.cols),
        ld(dense.ld), rowMajor(dense.rowMajor) {}

  Word *words;
  int64_t cols, ld;
  bool rowMajor;
};

template <typename Word>
struct Copying {
  Side<Word> to, from;
  int64_t rows;
  /// Of the columns of a tile, and the tiles side by side.
  int columnBits;
  uint32_t across;
};

/// Rows that only change their length, in words that divide both lengths.
template <typename Word>
struct Repacking {
  Word *to;
  const Word *from;
  /// `pitch` is that of the source.
  int64_t pitch;
  uint32_t total, toLength, fromLength;
};
} // namespace

/// A tile passes through shared memory, and each side goes in its own order.
template <typename Word>
static __global__
__launch_bounds__(threads) void copyTile(const Copying<Word> job) {
  __shared__ Word tile[(1 << tileBits) / warpLanes * (warpLanes + 1)];
  int rowBits = tileBits - job.columnBits;
  int64_t firstRow = int64_t(blockIdx.x / job.across) << rowBits;
  int64_t firstColumn = int64_t(blockIdx.x % job.across) << job.columnBits;
  auto forEachOwn = [&](const Side<Word> &side, auto body) {
    auto rows =
        static_cast<int>(min(job.rows - firstRow, int64_t(1) << rowBits));
    auto cols =
        static_cast<int>(min(side.cols - firstColumn, int64_t(warpLanes)));
    Word *corner =
        side.words + (side.rowMajor ? firstRow * side.ld + firstColumn
                                    : firstColumn * side.ld + firstRow);
    int bits = side.rowMajor ? job.columnBits : rowBits;
#pragma unroll
    for (int i = 0; i < perThread; ++i) {
      int at = threadIdx.x + i * threads;
      int run = at >> bits, within = at & ((1 << bits) - 1);
      int row = side.rowMajor ? run : within,
          col = side.rowMajor ? within : run;
      int place = row << job.columnBits | col;
      body(i, tile[place + place / warpLanes],
           corner + (run * side.ld + within), row < rows && col < cols);
    }
  };
  awaitPreviousKernel();
  Word held[perThread];
  forEachOwn(job.from, [&](int i, Word &, const Word *source, bool exists) {
    held[i] = exists ? *source : Word();
  });
  forEachOwn(job.from, [&](int i, Word &staged, const Word *, bool) {
    staged = held[i];
  });
  __syncthreads();
  forEachOwn(job.to, [](int, const Word &staged, Word *target, bool exists) {
    if (exists)
      *target = staged;
  });
}

/// A thread gathers 16 bytes of the target, whose rows have no gaps.
template <typename Word>
static __global__
__launch_bounds__(threads) void repackRows(const Repacking<Word> job) {
  constexpr int count = 16 / sizeof(Word);
  uint32_t first = (blockIdx.x * threads + threadIdx.x) * count;
  uint32_t row = first / job.toLength, col = first - row * job.toLength;
  const Word *source = job.from + row * job.pitch;
  struct alignas(16) {
    Word words[count];
  } held;
  awaitPreviousKernel();
#pragma unroll
  for (int i = 0; i < count; ++i) {
    held.words[i] =
        first + i < job.total && col < job.fromLength ? source[col] : Word();
    if (++col == job.toLength)
      col = 0, source += job.pitch;
  }
  if (first + count <= job.total) {
    reinterpret_cast<decltype(held) &>(job.to[first]) = held;
    return;
  }
#pragma unroll
  for (int i = 0; i < count; ++i)
    if (first + i < job.total)
      job.to[first + i] = held.words[i];
}

static void repack(CudaDevice &device, const Dense &to, const Dense &from) {
  int64_t size = bytesOf(to.type);
  int64_t bytes =
      std::gcd(std::gcd(std::gcd(to.cols, from.cols), from.ld) * size,
               std::max<int64_t>(alignmentOf(from.values), size));
  withWord(bytes, [&](auto word) {
    using Word = decltype(word);
    auto inWords = [&](int64_t elements) {
      return static_cast<uint32_t>(elements * size / bytes);
    };
    launchEarly<repackRows<Word>>(
        device,
        dim3((to.rows * to.cols * size - 1) / (int64_t(16) * threads) + 1),
        threads, 0,
        Repacking<Word>{static_cast<Word *>(to.values),
                        static_cast<const Word *>(from.values),
                        from.ld * size / bytes, inWords(to.rows * to.cols),
                        inWords(to.cols), inWords(from.cols)});
  });
}

void gpu::relayout(CudaDevice &device, const Dense &to, const Dense &from) {
  if (to.rowMajor && from.rowMajor && to.ld == to.cols &&
      alignmentOf(to.values) == 16 &&
      to.rows * std::max(to.cols, from.cols) <= INT32_MAX)
    return repack(device, to, from);
  int columnBits = std::min(bitsBelow(to.cols), 5);
  int64_t across = ((to.cols - 1) >> columnBits) + 1;
  int64_t down = ((to.rows - 1) >> (tileBits - columnBits)) + 1;
  withWord(bytesOf(to.type), [&](auto word) {
    using Word = decltype(word);
    launchEarly<copyTile<Word>>(device, dim3(down * across), threads, 0,
                                Copying<Word>{Side<Word>(to), Side<Word>(from),
                                              to.rows, columnBits,
                                              static_cast<uint32_t>(across)});
  });
}
