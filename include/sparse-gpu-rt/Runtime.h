//===- Runtime.h - The C ABI of the sparse-gpu runtime ------------*- C -*-===//
//
// Compiled programs call these functions, and so may any C program.
//
// Failures. No function aborts or throws. The first failure is kept in the
// context; until sgpuContextClearError, further work is skipped and returns
// that status, while functions that release something still run.
//
// Threads. A context serves one thread at a time. Contexts of one device may
// share descriptors, as long as none of them changes or destroys one in use.
//
// Streams. Work is enqueued on the context's stream, in order. Memory is
// stream-ordered. Scalars and `result` pointers are always in host memory.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_RUNTIME_H
#define SPARSE_GPU_RT_RUNTIME_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SGPU_API __attribute__((visibility("default")))

typedef struct SgpuContext SgpuContext;
typedef struct SgpuCall SgpuCall;
typedef struct SgpuSpMat SgpuSpMat;
typedef struct SgpuDnMat SgpuDnMat;
typedef struct SgpuDnVec SgpuDnVec;
typedef struct SgpuSpGEMMDescr SgpuSpGEMMDescr;

// Compiled programs hold these numbers, so cases are only ever appended.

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
  SGPU_I64 = 8,
} SgpuType;

typedef enum SgpuMode {
  SGPU_NON_TRANSPOSE = 0,
  SGPU_TRANSPOSE = 1,
  SGPU_CONJUGATE_TRANSPOSE = 2,
} SgpuMode;

/// cuSPARSE's algorithms of the same names. The numbers are our own.
typedef enum SgpuSpMMAlg {
  SGPU_SPMM_DEFAULT = 0,
  SGPU_SPMM_CSR_ALG1 = 1,
  SGPU_SPMM_CSR_ALG2 = 2,
  SGPU_SPMM_CSR_ALG3 = 3,
  SGPU_SPMM_COO_ALG1 = 4,
  SGPU_SPMM_COO_ALG2 = 5,
  SGPU_SPMM_COO_ALG3 = 6,
  SGPU_SPMM_COO_ALG4 = 7,
  SGPU_SPMM_BLOCKED_ELL_ALG1 = 8,
  SGPU_SPMM_BSR_ALG1 = 9,
} SgpuSpMMAlg;

typedef enum SgpuSpGEMMKind {
  SGPU_SPGEMM_WORK_ESTIMATION = 0,
  SGPU_SPGEMM_COMPUTE = 1,
} SgpuSpGEMMKind;

typedef enum SgpuBackend {
  SGPU_BACKEND_AUTO = 0,
  SGPU_BACKEND_LIBRARY = 1,
  SGPU_BACKEND_GENERATED = 2,
} SgpuBackend;

//===----------------------------------------------------------------------===//
// Contexts
//===----------------------------------------------------------------------===//

typedef enum SgpuContextFlag {
  /// Keep a note of each choice, for sgpuContextTakeNotes.
  SGPU_CONTEXT_EXPLAIN = 1,
  /// Time a product's candidates on its first call, and keep the fastest.
  SGPU_CONTEXT_TUNE = 2,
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
/// whatever it had created. Comes after sgpuCallEnd, while the context lives.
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
  /// PTX that ends in a NUL, or a cubin.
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

//===----------------------------------------------------------------------===//
// Descriptors
//===----------------------------------------------------------------------===//

typedef struct SgpuCsr {
  SgpuType valueType;
  /// SGPU_I32 or SGPU_I64, for offsets and columns alike.
  SgpuType indexType;
  int64_t rows, cols, nnz;
  /// rows + 1, nnz and nnz elements, zero-based.
  void *offsets, *columns, *values;
} SgpuCsr;

/// Borrows the arrays. The first product checks and analyses the pattern, which
/// must not change afterwards. The values may change between any two calls.
SGPU_API SgpuStatus sgpuCsrCreate(SgpuContext *context, SgpuType valueType,
                                  SgpuType indexType, int64_t rows,
                                  int64_t cols, int64_t nnz, void *offsets,
                                  void *columns, void *values,
                                  SgpuSpMat **result);
/// Gives the matrix other arrays, of the stated lengths, and drops its plans.
SGPU_API SgpuStatus sgpuCsrSetPointers(SgpuContext *context, SgpuSpMat *matrix,
                                       void *offsets, int64_t numOffsets,
                                       void *columns, void *values,
                                       int64_t numEntries);
SGPU_API SgpuStatus sgpuCsrGet(SgpuContext *context, const SgpuSpMat *matrix,
                               SgpuCsr *result);
SGPU_API SgpuStatus sgpuSpMatGetSize(SgpuContext *context,
                                     const SgpuSpMat *matrix, int64_t *rows,
                                     int64_t *cols, int64_t *nnz);
SGPU_API SgpuStatus sgpuSpMatDestroy(SgpuContext *context, SgpuSpMat *matrix);

/// Borrows `values`. Strides count elements; one of them must be 1.
SGPU_API SgpuStatus sgpuDnMatCreate(SgpuContext *context, SgpuType type,
                                    void *values, int64_t rows, int64_t cols,
                                    int64_t rowStride, int64_t colStride,
                                    SgpuDnMat **result);
SGPU_API SgpuStatus sgpuDnMatDestroy(SgpuContext *context, SgpuDnMat *matrix);

/// Borrows `values`. The stride must be 1.
SGPU_API SgpuStatus sgpuDnVecCreate(SgpuContext *context, SgpuType type,
                                    void *values, int64_t size, int64_t stride,
                                    SgpuDnVec **result);
SGPU_API SgpuStatus sgpuDnVecDestroy(SgpuContext *context, SgpuDnVec *vector);

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

/// A generated kernel of a product; see KernelABI.h.
typedef struct SgpuVariant SgpuVariant;

/// How a product may run. Null is cuSPARSE's default. The host ignores it.
typedef struct SgpuStrategy {
  SgpuBackend backend;
  SgpuSpMMAlg spmmAlg;
  /// Non-zero asks for the same bits on every run.
  int32_t deterministic;
  int32_t numVariants;
  const SgpuVariant *variants;
  /// Equal for two strategies only if their variants and `kernel` are.
  uint64_t id;
  /// If not null, only the candidates whose names start with this may run.
  const char *kernel;
} SgpuStrategy;

// Alpha and beta have the output's type, or f32 for a 16-bit output. Null
// stands for alpha = 1 and beta = 0. With beta = 0 the output is not read.

/// C = alpha * op(A) * op(B) + beta * C
SGPU_API SgpuStatus sgpuSpMM(SgpuContext *context, const SgpuStrategy *strategy,
                             const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                             const SgpuDnMat *b, SgpuMode modeB,
                             const void *beta, SgpuDnMat *c);
/// y = alpha * op(A) * x + beta * y
SGPU_API SgpuStatus sgpuSpMV(SgpuContext *context, const SgpuStrategy *strategy,
                             const void *alpha, SgpuSpMat *a, SgpuMode modeA,
                             const SgpuDnVec *x, const void *beta,
                             SgpuDnVec *y);
/// C = alpha * op(A) * op(B) + beta * C, at the entries that C has
SGPU_API SgpuStatus sgpuSDDMM(SgpuContext *context,
                              const SgpuStrategy *strategy, const void *alpha,
                              const SgpuDnMat *a, SgpuMode modeA,
                              const SgpuDnMat *b, SgpuMode modeB,
                              const void *beta, SgpuSpMat *c);

/// op(A) * op(B), as a new matrix that owns its arrays. Waits for the stream.
SGPU_API SgpuStatus sgpuSpGEMM(SgpuContext *context, SgpuSpMat *a,
                               SgpuMode modeA, SgpuSpMat *b, SgpuMode modeB,
                               SgpuSpMat **result);

// The same product step by step, in the caller's memory.

SGPU_API SgpuStatus sgpuSpGEMMCreateDescr(SgpuContext *context,
                                          SgpuSpGEMMDescr **result);
/// With `bufferSize` 0, gives the bytes that the step needs; otherwise runs it.
/// `capacity` is the buffer's real size.
SGPU_API SgpuStatus sgpuSpGEMMWorkEstimationOrCompute(
    SgpuContext *context, SgpuSpGEMMDescr *descr, SgpuSpGEMMKind kind,
    SgpuSpMat *a, SgpuMode modeA, SgpuSpMat *b, SgpuMode modeB, SgpuSpMat *c,
    int64_t bufferSize, void *buffer, int64_t capacity, int64_t *result);
SGPU_API SgpuStatus sgpuSpGEMMCopy(SgpuContext *context, SgpuSpGEMMDescr *descr,
                                   SgpuSpMat *a, SgpuMode modeA, SgpuSpMat *b,
                                   SgpuMode modeB, SgpuSpMat *c);
SGPU_API SgpuStatus sgpuSpGEMMDestroyDescr(SgpuContext *context,
                                           SgpuSpGEMMDescr *descr);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_RUNTIME_H
