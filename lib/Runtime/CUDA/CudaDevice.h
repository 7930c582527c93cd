//===- CudaDevice.h - A GPU as one context sees it --------------*- C++ -*-===//

#pragma once

#include "GpuDescription.h"
#include "GpuMemory.h"
#include "Runtime/Operands/Formats/Formats.h"

namespace sgpu::gpu {

class CudaDevice final : public Device {
public:
  /// `primary` is the GPU's driver context, and must be current.
  CudaDevice(int32_t number, void *primary);
  ~CudaDevice() override { dropScratch(); }

  GpuDescription gpu;
  /// Only `order` changes it.
  cudaStream_t stream = nullptr;
  const std::shared_ptr<Handles> handles;
  StreamOrder order;
  /// Whether `lateChecks` has one for `handles->complaint`.
  bool watchesComplaint = false;
  /// Whether its work is about to be recorded for a `replay`, or is being so.
  bool isRehearsing = false;

  /// This context's cuSPARSE handle, bound to the stream.
  cusparseContext *cusparse();
  /// Analysis waits for the GPU and allocates, which a graph cannot hold.
  void refuseCapture() const;

  /// Runs `work` now, beside the capture that the stream is in. It may read
  /// only what was complete before the capture began.
  void runBesideCapture(const std::function<void()> &work);

  void clear(void *memory, int64_t bytes) {
    check(cudaMemsetAsync(memory, 0, bytes, stream), "clearing memory");
  }
  template <typename T>
  T download(const T *memory) {
    T value;
    copy(&value, memory, sizeof value);
    return value;
  }
  /// Host memory that a kernel can write, which saves a download. Its contents
  /// last until the next use.
  template <typename T>
  T *mailbox() {
    constexpr size_t bytes = 64;
    static_assert(sizeof(T) <= bytes);
    if (!handles->pinned)
      check(cudaMallocHost(&handles->pinned, bytes),
            "allocating pinned memory");
    return static_cast<T *>(handles->pinned);
  }

  CudaDevice *cuda() override { return this; }
  ThreadState enter() noexcept override { return enterContext(primary); }
  void leave(const ThreadState &previous) noexcept override {
    leaveContext(primary, previous);
  }
  void setStream(void *next) override {
    order.set(static_cast<cudaStream_t>(next));
  }
  void followStream(void *next) override {
    order.follow(static_cast<cudaStream_t>(next));
  }
  bool leaveStream() override { return order.leave(); }
  bool keepForGraph(SgpuOwner owner) override;
  uint64_t getCapture() const override;
  void synchronize() override;
  void trim() override;
  void *allocate(int64_t bytes) override;
  void release(void *memory) noexcept override;
  Scratch scratch(Scratch::Use use, int64_t bytes) override;
  void copy2D(void *to, int64_t toPitch, const void *from, int64_t fromPitch,
              int64_t bytes, int64_t count) override;
  void fill(void *memory, int64_t count, const void *value,
            int64_t valueBytes) override;
  void launch(const SgpuKernel &kernel, const LaunchShape &shape,
              void **parameters) override;

private:
  void dropScratch() noexcept;

  void *primary;
  GpuMemory gpuMemory;
  /// By use, with its size.
  std::array<std::pair<void *, int64_t>, Scratch::Expanded + 1> keptScratch{};
};

/// Waits until a kernel's report in pinned memory `hasArrived`. `any` is a
/// stream that still exists.
void spinForReport(cudaStream_t any, const std::function<bool()> &hasArrived);

} // namespace sgpu::gpu
