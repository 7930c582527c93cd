//===- Driver.h - A GPU's share of the process ------------------*- C++ -*-===//

#pragma once

#include "Runtime/Core/Device.h"

#include <cuda_runtime_api.h>

struct cublasContext;
struct cusparseContext;

namespace sgpu::gpu {

/// Fails unless `error` is success. `doing` completes "... failed".
void check(cudaError_t error, const char *doing);

/// For a call whose failure changes nothing, such as a free at exit.
inline void ignore(cudaError_t error) {
  if (error != cudaSuccess)
    (void)cudaGetLastError();
}

/// A function of the driver's, or null.
template <typename Function>
Function *findInDriver(const char *name) {
  constexpr unsigned signaturesOf = 12000;
  void *function = nullptr;
  ignore(cudaGetDriverEntryPointByVersion(name, &function, signaturesOf,
                                          cudaEnableDefault));
  return reinterpret_cast<Function *>(function);
}

/// The GPU's primary context, which is retained until the process ends.
void *getPrimaryContext(int ordinal);

/// Makes a driver context current, and lets the thread make the calls that a
/// graph capture elsewhere in the process would otherwise forbid.
Device::ThreadState enterContext(void *context) noexcept;
void leaveContext(void *context, const Device::ThreadState &previous) noexcept;

/// The process's pool on a GPU. It keeps freed memory for the next call; the
/// default pool is left as its other users have set it.
cudaMemPool_t getPool(int ordinal);

/// What a context needs for itself. Destroying some of these waits for the
/// whole GPU, which would break a capture, so they pass to the next context.
struct Handles {
  /// A non-blocking stream, for what must not go on the caller's.
  cudaStream_t aside = nullptr;
  cudaEvent_t mark = nullptr, capturedMark = nullptr;
  // These are made on first use.
  void *pinned = nullptr, *complaint = nullptr;
  cudaStream_t recorder = nullptr;
  std::shared_ptr<void> inspections, digests;
  cusparseContext *cusparse = nullptr;
  cublasContext *cublas = nullptr;
};

/// The GPU must be current.
std::shared_ptr<Handles> takeHandles(int ordinal);

} // namespace sgpu::gpu
