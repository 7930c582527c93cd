//===- DeferredKernels.cpp - Kernels that are compiled on first use -------===//

#include "DeferredKernels.h"
#include "Failure.h"
#include "sparse-gpu-rt/Interop.h"

#include <atomic>
#include <cstring>

static std::atomic<void (*)(const char *, SgpuKernelReceiver, void *)> compiler;

void sgpuSetKernelCompiler(void (*compile)(const char *, SgpuKernelReceiver,
                                           void *)) {
  compiler = compile;
}

std::string sgpu::compileDeferred(const SgpuKernel &kernel) {
  const auto *image = static_cast<const char *>(kernel.image);
  std::string_view mark = SGPU_DEFERRED_KERNEL;
  if (std::strncmp(image, mark.data(), mark.size()) != 0)
    return {};
  using Outcome = std::pair<std::string, std::string>;
  Outcome outcome = {"", "this process has no compiler"};
  if (auto *compile = compiler.load())
    compile(
        image,
        [](void *user, const char *ptx, const char *reason) {
          *static_cast<Outcome *>(user) = {ptx ? ptx : "", reason};
        },
        &outcome);
  if (outcome.first.empty())
    fail(SGPU_UNSUPPORTED, "cannot compile ", kernel.name, ": ",
         outcome.second);
  return outcome.first;
}
