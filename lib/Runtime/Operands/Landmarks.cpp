//===- Landmarks.cpp - The run of any entry, with no search ---------------===//

#include "Landmarks.h"
#include "HostLoops.h"

#include <map>
#include <mutex>

using namespace sgpu;

template <typename Index>
static void findOnHost(const SgpuCsr &csr, Landmarks<Index> landmarks) {
  constexpr int64_t size = Landmarks<Index>::wordEntries;
  const auto *offsets = static_cast<const Index *>(csr.offsets);
  int64_t slot = 0;
  host::forEachEntry(csr, [&](int64_t run, int64_t, int64_t at) {
    auto &word = landmarks.words[at / size];
    if (at % size == 0)
      word = {static_cast<Index>(slot = run), 0};
    landmarks.runs[slot] = static_cast<Index>(run);
    if (at + 1 == offsets[run + 1]) {
      word.ends |= static_cast<Index>(1U << (at % size));
      ++slot;
    }
  });
}

Buffer sgpu::allocateLandmarks(Device &device, const SgpuCsr &csr) {
  using Any = Landmarks<int32_t>;
  return {device, checkedSize(Any::countWords(csr), 2, Any::countSlots(csr)),
          csr.indexType};
}

static Buffer find(Device &device, const SgpuCsr &csr) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda())
      return gpu::findLandmarks(*cuda, csr);
  Buffer memory = allocateLandmarks(device, csr);
  withIndexType(csr.indexType, [&](auto index) {
    findOnHost<decltype(index)>(csr, {memory.get(), csr});
  });
  return memory;
}

void *sgpu::getLandmarks(Device &device, Keeper &kept, const SgpuCsr &csr) {
  struct ByContext : std::map<const Device *, Buffer> {};
  if (csr.nnz == 0)
    return nullptr;
  std::lock_guard lock(kept.mutex);
  Buffer &memory = kept.get<ByContext>()[&device];
  if (!memory.get())
    memory = find(device, csr);
  return memory.get();
}
