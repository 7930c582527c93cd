//===- DigestApi.cpp - Starting and awaiting digests ----------------------===//

#include "Digest.h"
#include "Runtime/Core/Context.h"
#include "Runtime/Operands/Descriptors.h"

using namespace sgpu;

struct SgpuDigest {
  PendingDigest await;
};

static PendingDigest start(Device &device, const char *data, int64_t bytes) {
  if constexpr (withCuda)
    if (auto *cuda = device.cuda(); cuda && bytes > 0)
      return gpu::startDigest(*cuda, data, bytes);
  constexpr int64_t size = sizeof(uint64_t);
  uint64_t sum = 0, word = 0;
  for (int64_t at = 0; at < bytes / size; ++at) {
    std::memcpy(&word, data + at * size, size);
    sum += hashWord(word, at);
  }
  for (int64_t at = bytes / size * size; at < bytes; ++at)
    sum += hashWord(static_cast<uint8_t>(data[at]), at);
  return [sum] { return sum; };
}

SgpuStatus sgpuDigestStart(SgpuContext *context, const void *data,
                           int64_t bytes, SgpuDigest **result) {
  return guard(context, [&](Device &device) {
    if (bytes < 0)
      refuse("an array cannot have ", bytes, " bytes");
    checkArray(device, "bytes", data, SGPU_I8, bytes);
    SgpuDigest *&out = deref(result, "the result");
    out = new SgpuDigest{start(device, static_cast<const char *>(data), bytes)};
  });
}

SgpuStatus sgpuDigestAwait(SgpuContext *context, SgpuDigest *digest,
                           uint64_t *result) {
  return guard(context, [&](Device &) {
    deref(result, "the result") = deref(digest, "the digest").await();
  });
}

void sgpuDigestDestroy(SgpuDigest *digest) { delete digest; }
