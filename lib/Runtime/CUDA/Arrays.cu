//===- Arrays.cu - Filling, scaling and gathering -------------------------===//

#include "Arrays.h"
#include "Parallel.cuh"
#include "Sums.cuh"

using namespace sgpu;
using namespace sgpu::gpu;

template <typename Word>
static void fillWords(CudaDevice &device, Word *words, int64_t count,
                      Word value) {
  forEach(device, count, [=] __device__(int64_t i) { words[i] = value; });
}

void CudaDevice::fill(void *memory, int64_t count, const void *value,
                      int64_t valueBytes) {
  withWord(valueBytes, [&](auto word) {
    std::memcpy(&word, value, sizeof word);
    fillWords(*this, static_cast<decltype(word) *>(memory), count, word);
  });
}

template <typename T, typename Compute = SumOf<T>>
static void scaleAs(CudaDevice &device, const Dense &matrix,
                    const Scalar &scalar) {
  auto *values = static_cast<T *>(matrix.values);
  auto beta = scalar.as<Compute>();
  int64_t run = matrix.runLength(), ld = matrix.ld;
  forEach(device, matrix.rows * matrix.cols, [=] __device__(int64_t i) {
    T &value = values[i / run * ld + i % run];
    value = static_cast<T>(
        beta == Compute(0) ? Compute(0) : beta * static_cast<Compute>(value));
  });
}

void sgpu::gpu::scale(CudaDevice &device, const Dense &matrix,
                      const Scalar &beta) {
  withResultType(matrix.type, [&](auto element) {
    scaleAs<decltype(element)>(device, matrix, beta);
  });
}

namespace {
template <typename Word>
struct Gathering {
  static constexpr int64_t threads = 256, perThread = 4;

  int64_t count;
  Word *to;
  const Word *from;
  Words positions;
};
} // namespace

template <typename Word>
static __global__ void gatherWords(const Gathering<Word> job) {
  constexpr int64_t threads = Gathering<Word>::threads,
                    count = Gathering<Word>::perThread;
  int64_t first = int64_t(blockIdx.x) * threads * count + threadIdx.x;
  awaitPreviousKernel();
  int64_t positions[count];
  Word words[count];
#pragma unroll
  for (int i = 0; i < count; ++i)
    positions[i] = job.positions[min(first + i * threads, job.count - 1)];
#pragma unroll
  for (int i = 0; i < count; ++i)
    words[i] = job.from[positions[i]];
#pragma unroll
  for (int i = 0; i < count; ++i)
    if (first + i * threads < job.count)
      job.to[first + i * threads] = words[i];
}

template <typename T>
static void negateImaginary(CudaDevice &device, int64_t count, T *parts) {
  forEach(device, count,
          [=] __device__(int64_t i) { parts[2 * i + 1] = -parts[2 * i + 1]; });
}

void sgpu::gpu::gatherValues(CudaDevice &device, const Flattened &pattern,
                             void *to, const void *from) {
  int64_t count = pattern.csr.nnz;
  if (count == 0)
    return;
  withWord(bytesOf(pattern.csr.valueType), [&](auto word) {
    using Word = decltype(word);
    using Job = Gathering<Word>;
    launchEarly<gatherWords<Word>>(
        device, dim3((count - 1) / (Job::threads * Job::perThread) + 1),
        Job::threads, 0,
        Job{count,
            static_cast<Word *>(to),
            static_cast<const Word *>(from),
            {pattern.positions.get(), pattern.positionType}});
  });
}

void sgpu::gpu::shiftIndices(CudaDevice &device, Words to, Words from,
                             int64_t count, int64_t shift) {
  forEach(device, count,
          [=] __device__(int64_t i) { to.set(i, from[i] + shift); });
}

void sgpu::gpu::conjugate(CudaDevice &device, SgpuType type, void *values,
                          int64_t count) {
  if (type == SGPU_COMPLEX_F32)
    negateImaginary(device, count, static_cast<float *>(values));
  if (type == SGPU_COMPLEX_F64)
    negateImaginary(device, count, static_cast<double *>(values));
}
