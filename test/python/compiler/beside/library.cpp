// Another compiler's runtime, with what upstream's lowering calls, and a main
// function. A stream's work starts only when someone waits for it, so a wait
// that is missing gives a wrong result.

#include "program.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#ifdef __NVCC__
#include <cuda_runtime_api.h>

constexpr SgpuDevice device = SGPU_DEVICE_CUDA;

static void check(cudaError_t error) {
  if (error != cudaSuccess)
    std::abort();
}

static void *allocate(size_t bytes) {
  void *memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}

/// On a stream that has no order with the context's.
static void copy(void *to, const void *from, size_t bytes) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
  check(cudaStreamSynchronize(stream));
  check(cudaStreamDestroy(stream));
}
#else
constexpr SgpuDevice device = SGPU_DEVICE_HOST;

static void *allocate(size_t bytes) { return std::calloc(bytes, 1); }

static void copy(void *to, const void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
}
#endif

using Stream = std::vector<std::function<void()>>;
static int liveStreams = 0;

extern "C" {
Stream *mgpuStreamCreate() {
  ++liveStreams;
  return new Stream;
}

void mgpuStreamSynchronize(Stream *stream) {
  for (const auto &work : *stream)
    work();
  stream->clear();
}

void mgpuStreamDestroy(Stream *stream) {
  --liveStreams;
  delete stream;
}

void *mgpuMemAlloc(size_t bytes, Stream *, bool) { return allocate(bytes); }

void mgpuMemcpy(void *to, void *from, size_t bytes, Stream *stream) {
  stream->push_back([=] { copy(to, from, bytes); });
}

void show(float value) { std::printf("%g\n", value); }

void increment(float *, float *data, int64_t offset, int64_t size, int64_t) {
  std::vector<float> elements(size);
  copy(elements.data(), data + offset, size * sizeof(float));
  for (float &element : elements)
    ++element;
  copy(data + offset, elements.data(), size * sizeof(float));
}
}

int main() {
  SgpuContext *context = sgpuContextCreate(device, -1, 0);
  if (program_start(context) != SGPU_SUCCESS)
    std::puts(sgpuContextMessage(context));
  else if (liveStreams != 0)
    std::printf("%d streams are left\n", liveStreams);
  sgpuContextDestroy(context);
}
