//===- Core.h - Contexts, calls, memory and kernels ---------------*- C -*-===//

#ifndef SPARSE_GPU_RT_CORE_H
#define SPARSE_GPU_RT_CORE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SGPU_API __attribute__((visibility("default")))

typedef struct SgpuContext SgpuContext;
typedef struct SgpuCall SgpuCall;

typedef enum SgpuStatus {
  SGPU_SUCCESS = 0,
  SGPU_INVALID_ARGUMENT = 1,
  SGPU_UNSUPPORTED = 2,
  SGPU_OUT_OF_MEMORY = 3,
  SGPU_UNAVAILABLE = 4,
  SGPU_DEVICE_FAILURE = 5,
} SgpuStatus;

typedef enum SgpuDevice {
  SGPU_DEVICE_HOST = 0,
  SGPU_DEVICE_CUDA = 1,
} SgpuDevice;

typedef enum SgpuType {
  SGPU_F16 = 0,
  SGPU_BF16 = 1,
  SGPU_F32 = 2,
  SGPU_F64 = 3,
  SGPU_COMPLEX_F32 = 4,
  SGPU_COMPLEX_F64 = 5,
  SGPU_I8 = 6,
  SGPU_I32 = 7,
  /// These two are for indices and metadata only.
  SGPU_I64 = 8,
  SGPU_U16 = 9,
  /// These two are for 2:4 data only.
  SGPU_E4M3 = 10,
  SGPU_E5M2 = 11,
} SgpuType;

//===----------------------------------------------------------------------===//
// Contexts
//===----------------------------------------------------------------------===//

typedef enum SgpuContextFlag {
  /// Keep a note of each choice, for sgpuContextTakeNotes.
  SGPU_CONTEXT_EXPLAIN = 1,
  /// Time a product's candidates on its first call, and keep the fastest.
  SGPU_CONTEXT_TUNE = 2,
  /// Analyse a matrix on its first product, not once its products have paid.
  SGPU_CONTEXT_PLAN_AT_ONCE = 8,
} SgpuContextFlag;

/// Makes a context on the default stream. `ordinal` numbers the GPU; -1 is the
/// thread's current one. Where the device is missing, the context holds that
/// failure for good. Returns null only if the host is out of memory.
SGPU_API SgpuContext *sgpuContextCreate(SgpuDevice device, int32_t ordinal,
                                        uint32_t flags);
/// Waits for the context's work. What it created stays valid.
SGPU_API void sgpuContextDestroy(SgpuContext *context);
/// Borrows a cudaStream_t. The caller orders it after the previous one.
SGPU_API SgpuStatus sgpuContextSetStream(SgpuContext *context, void *stream);
SGPU_API SgpuStatus sgpuContextStatus(SgpuContext *context);
/// The message of the kept failure, valid until it is cleared.
SGPU_API const char *sgpuContextMessage(SgpuContext *context);
SGPU_API void sgpuContextClearError(SgpuContext *context);
SGPU_API const char *sgpuContextDeviceName(SgpuContext *context);
/// 10 * major + minor, or 0 on the host.
SGPU_API int32_t sgpuContextComputeCapability(SgpuContext *context);
/// The notes since the last call, one a line; valid until the next.
SGPU_API const char *sgpuContextTakeNotes(SgpuContext *context);
/// Waits for the stream, unless it is being captured into a graph.
SGPU_API SgpuStatus sgpuSynchronize(SgpuContext *context);

/// Where compiled programs and tuning results are kept: $SPARSE_GPU_CACHE_DIR,
/// or else sparse-gpu in the user's cache folder. Empty if nothing is kept.
SGPU_API const char *sgpuCacheDirectory(void);

//===----------------------------------------------------------------------===//
// Calls of compiled programs
//===----------------------------------------------------------------------===//

/// Until sgpuCallEnd, compiled code on this thread runs in `context`, and the
/// call owns every buffer and descriptor that the code creates.
SGPU_API SgpuStatus sgpuCallBegin(SgpuContext *context, SgpuCall **result);
SGPU_API SgpuStatus sgpuCallEnd(SgpuCall *call);
/// Frees what the program left alive: its results or, after a failure,
/// whatever it had created. Comes after sgpuCallEnd; the context may be gone.
SGPU_API void sgpuCallRelease(SgpuCall *call);

/// The context of the thread's call. Outside a call, the thread's own context,
/// in which sgpuReportFailure prints the message and exits.
SGPU_API SgpuContext *sgpuCurrentContext(SgpuDevice device);
/// Compiled code calls this, and returns, when a function has failed.
SGPU_API void sgpuReportFailure(SgpuContext *context, const char *location);
/// Fails unless `holds`. In `message`, {0} and {1} stand for the two numbers,
/// and {{ for {.
SGPU_API SgpuStatus sgpuRequire(SgpuContext *context, int32_t holds,
                                const char *message, int64_t first,
                                int64_t second);

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// A negative `bytes`, as after an overflow, is an error.
SGPU_API SgpuStatus sgpuAlloc(SgpuContext *context, int64_t bytes,
                              void **result);
SGPU_API SgpuStatus sgpuFree(SgpuContext *context, void *memory);
/// Host memory on either device, which lasts until the running call ends.
SGPU_API SgpuStatus sgpuScratchAlloc(SgpuContext *context, int64_t bytes,
                                     void **result);
/// Frees such a buffer sooner, and with `onward` all that came after it.
SGPU_API SgpuStatus sgpuScratchFree(SgpuContext *context, void *memory,
                                    int32_t onward);
/// Copies `count` runs of `bytes` bytes, whose starts are a pitch apart. Either
/// side may be host memory; the copy has then finished on return.
SGPU_API SgpuStatus sgpuCopy(SgpuContext *context, void *to, int64_t toPitch,
                             const void *from, int64_t fromPitch, int64_t bytes,
                             int64_t count);
/// Sets `count` elements of 1, 2, 4, 8 or 16 bytes to `*value`.
SGPU_API SgpuStatus sgpuFill(SgpuContext *context, void *memory, int64_t count,
                             const void *value, int64_t valueBytes);
/// Returns the pool's unused memory to the driver.
SGPU_API SgpuStatus sgpuTrim(SgpuContext *context);

//===----------------------------------------------------------------------===//
// What a compiled program keeps on the device
//===----------------------------------------------------------------------===//

/// A kernel in a program's data. It is loaded on first use.
typedef struct SgpuKernel {
  const char *name;
  /// A cubin; or PTX, or IR for sgpuSetKernelCompiler, that ends in a NUL.
  const void *image;
  /// The runtime's; starts as null.
  void **resident;
} SgpuKernel;

SGPU_API SgpuStatus sgpuLaunch(SgpuContext *context, const SgpuKernel *kernel,
                               int64_t gridX, int64_t gridY, int64_t gridZ,
                               int64_t blockX, int64_t blockY, int64_t blockZ,
                               int32_t sharedBytes, void **parameters);
/// The device's copy of a program's global, uploaded on first use.
SGPU_API SgpuStatus sgpuResidentGlobal(SgpuContext *context, void **resident,
                                       const void *initial, int64_t bytes,
                                       void **result);
/// Unloads a kernel or frees a global, when its program is unloaded.
SGPU_API void sgpuResidentRelease(void **resident);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_CORE_H
