//===- GpuMemory.cpp - Where a context's GPU memory is from ---------------===//

#include "GpuMemory.h"

#include <map>

using namespace sgpu;
using namespace sgpu::gpu;

/// The memory of one capture, which its graphs and its live blocks share.
struct GpuMemory::GraphBlocks {
  ~GraphBlocks() {
    for (auto [bytes, memory] : idle)
      device->release(memory);
  }

  std::shared_ptr<Device> device;
  unsigned long long capture = 0;
  /// What was freed may serve a later part of the same graph.
  std::multimap<int64_t, void *> idle;
};

namespace {
/// What is to be freed at the next allocation. CUDA tells of a dead graph on a
/// thread that must not call it.
class Orphans {
public:
  using Held = std::shared_ptr<void>;

  static void add(Held held) {
    std::lock_guard lock(get().mutex);
    get().list.push_back(std::move(held));
  }

  /// An owner whose release makes an orphan of `held`.
  static SgpuOwner later(Held held) {
    return {new Held(std::move(held)), [](void *object) {
              std::unique_ptr<Held> owned(static_cast<Held *>(object));
              add(std::move(*owned));
            }};
  }

  static void drop() {
    std::vector<Held> dropped;
    std::lock_guard lock(get().mutex);
    dropped.swap(get().list);
  }

private:
  /// A graph may die after the process's statics.
  static Orphans &get() {
    static auto *orphans = new Orphans;
    return *orphans;
  }

  std::mutex mutex;
  std::vector<Held> list;
};
} // namespace

void gpu::retainInGraph(const Capture &capture, SgpuOwner owner) {
  const char *doing = "attaching memory to a graph";
  cudaUserObject_t object = nullptr;
  check(cudaUserObjectCreate(&object, owner.object, owner.release, 1,
                             cudaUserObjectNoDestructorSync),
        doing);
  check(cudaGraphRetainUserObject(capture.graph, object, 1,
                                  cudaGraphUserObjectMove),
        doing);
}

GpuMemory::GpuMemory(Device &device, int ordinal, StreamOrder &order,
                     const Handles &handles)
    : device(device), order(order), handles(handles), pool(getPool(ordinal)) {}

GpuMemory::~GpuMemory() {
  // A context ends on the null stream, which a capture may still block.
  for (void *memory : deferred) {
    auto free = [owner = sources[memory].owner](void *dead) {
      ignore(owner.release
                 ? cudaLaunchHostFunc(nullptr, owner.release, owner.object)
                 : cudaFreeAsync(dead, nullptr));
    };
    Orphans::add({memory, free});
  }
}

void *GpuMemory::takeFromPool(int64_t bytes, cudaStream_t stream,
                              bool mayReclaim) {
  void *memory = nullptr;
  cudaError_t error = cudaMallocFromPoolAsync(&memory, bytes, pool, stream);
  if (error != cudaErrorMemoryAllocation) {
    check(error, "allocating");
    return memory;
  }
  ignore(error);
  const SgpuAllocator &allocator = device.allocator;
  if (!mayReclaim || !allocator.reclaim)
    fail(SGPU_OUT_OF_MEMORY, "out of memory: cannot allocate ", bytes,
         " bytes on ", device.name);
  allocator.reclaim(allocator.user);
  return takeFromPool(bytes, stream, /*mayReclaim=*/false);
}

void *GpuMemory::takeForGraph(int64_t bytes, const Capture &capture) {
  std::shared_ptr<GraphBlocks> blocks = captured.lock();
  if (!blocks || blocks->capture != capture.id) {
    captured = blocks = std::make_shared<GraphBlocks>();
    blocks->device = device.shared_from_this();
    blocks->capture = capture.id;
    retainInGraph(capture, Orphans::later(blocks));
  }
  std::unique_lock lock(mutex);
  void *memory = nullptr;
  if (auto found = blocks->idle.lower_bound(bytes);
      found != blocks->idle.end() && found->first / 2 <= bytes) {
    std::tie(bytes, memory) = *found;
    blocks->idle.erase(found);
  } else {
    lock.unlock();
    memory = takeFromPool(bytes, handles.aside, /*mayReclaim=*/false);
    check(cudaStreamSynchronize(handles.aside), "allocating");
    lock.lock();
  }
  sources[memory] = {{}, 0, std::move(blocks), bytes};
  return memory;
}

void *GpuMemory::allocate(int64_t bytes, cudaStream_t stream) {
  bytes = std::max<int64_t>(bytes, 1);
  if (Capture capture(stream); capture.graph)
    return takeForGraph(bytes, capture);
  if (isBesideCapture)
    return takeFromPool(bytes, stream, /*mayReclaim=*/false);
  catchUp();
  const SgpuAllocator &allocator = device.allocator;
  SgpuOwner owner{};
  void *memory = allocator.allocate
                     ? allocator.allocate(allocator.user, bytes, &owner)
                     : nullptr;
  if (!memory)
    return takeFromPool(bytes, stream, /*mayReclaim=*/true);
  // Its earlier user may still be at work on the stream that it was given for.
  if (order.followed() != stream)
    ignore(cudaStreamSynchronize(order.followed()));
  Source source = {owner, order.countMoves(), nullptr, bytes};
  std::lock_guard lock(mutex);
  sources[memory] = std::move(source);
  return memory;
}

void GpuMemory::release(void *memory) noexcept {
  // It may be the last reference, whose end releases more.
  std::shared_ptr<GraphBlocks> graph;
  std::lock_guard lock(mutex);
  auto found = sources.find(memory);
  if (found == sources.end()) {
    if (!order.free(memory))
      deferred.push_back(memory);
    return;
  }
  Source &source = found->second;
  graph = std::move(source.graph);
  if (graph)
    graph->idle.emplace(source.bytes, memory);
  else if (!order.release(source.owner, source.moves))
    return deferred.push_back(memory);
  sources.erase(found);
}

void GpuMemory::catchUp() noexcept {
  Orphans::drop();
  std::vector<void *> waiting;
  {
    std::lock_guard lock(mutex);
    waiting.swap(deferred);
  }
  for (void *memory : waiting)
    release(memory);
}

void GpuMemory::trim() {
  // The pool gives back only what it has seen to be free.
  check(cudaStreamSynchronize(handles.aside), "trimming the memory pool");
  check(cudaMemPoolTrimTo(pool, 0), "trimming the memory pool");
}
