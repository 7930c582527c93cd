//===- GpuMemory.h - Where a context's GPU memory is from -------*- C++ -*-===//

#pragma once

#include "StreamOrder.h"

#include <unordered_map>
#include <vector>

namespace sgpu::gpu {

/// Holds `owner` until no graph of this capture can run any more.
void retainInGraph(const Capture &capture, SgpuOwner owner);

/// Takes memory from the device's allocator, or else from the pool. What is
/// taken during a capture belongs to the graph, which has no memory nodes.
///
/// Any thread may release. The GPU must be current for all of it.
class GpuMemory {
public:
  GpuMemory(Device &device, int ordinal, StreamOrder &order,
            const Handles &handles);
  ~GpuMemory();
  GpuMemory(const GpuMemory &) = delete;
  GpuMemory &operator=(const GpuMemory &) = delete;

  void *allocate(int64_t bytes, cudaStream_t stream);
  void *takeFromPool(int64_t bytes, cudaStream_t stream, bool mayReclaim);
  void release(void *memory) noexcept;
  /// Frees what a capture or a graph has been in the way of.
  void catchUp() noexcept;
  /// Returns the pool's unused memory to the driver.
  void trim();

  /// While the caller's stream is captured, its allocator is left alone.
  bool isBesideCapture = false;

private:
  struct GraphBlocks;
  /// What is known of memory that did not come straight from the pool.
  struct Source {
    SgpuOwner owner{};
    uint64_t moves = 0;
    std::shared_ptr<GraphBlocks> graph;
    int64_t bytes = 0;
  };

  void *takeForGraph(int64_t bytes, const Capture &capture);

  Device &device;
  StreamOrder &order;
  const Handles &handles;
  cudaMemPool_t pool;
  /// Those of the latest capture.
  std::weak_ptr<GraphBlocks> captured;

  /// Guards the rest, and the idle blocks of graphs.
  std::mutex mutex;
  std::unordered_map<void *, Source> sources;
  std::vector<void *> deferred;
};

} // namespace sgpu::gpu
