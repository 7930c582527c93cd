//===- Interop.h - Working on another library's arrays ------------*- C -*-===//
//
// For bindings, whose operands bring their own streams and values. The rules of
// Runtime.h hold here too.
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_RT_INTEROP_H
#define SPARSE_GPU_RT_INTEROP_H

#include "sparse-gpu-rt/Descriptors.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The number of the context's GPU, or 0 on the host.
SGPU_API int32_t sgpuContextOrdinal(SgpuContext *context);

/// The number of the thread's current GPU, or 0 if it has none.
SGPU_API int32_t sgpuCurrentOrdinal(void);

/// With SGPU_CONTEXT_EXPLAIN, each use of a plan repeats the notes of its
/// making.
enum { SGPU_CONTEXT_REPEAT_NOTES = 4 };

/// Sets the flags, and returns the previous ones. A plan serves only the flags
/// that it was made with.
SGPU_API uint32_t sgpuContextExchangeFlags(SgpuContext *context,
                                           uint32_t flags);

/// Moves the context and its plans to a cudaStream_t, which first waits for the
/// context's earlier work. A graph cannot wait for work outside it, so into and
/// out of a capture the order is the caller's to keep.
SGPU_API SgpuStatus sgpuContextFollowStream(SgpuContext *context, void *stream);
/// Lets go of the stream, which may then be destroyed. The context must follow
/// one before it gets more work, but it can still free. Runs after a failure
/// too. Returns whether the stream is being captured.
SGPU_API int32_t sgpuContextLeaveStream(SgpuContext *context);

/// A reference to something of the caller's.
typedef struct SgpuOwner {
  void *object;
  /// Runs once, on any thread, and must not call CUDA or the runtime.
  void (*release)(void *object);
} SgpuOwner;

/// Holds `owner` for as long as the graph that the stream is captured into, or
/// any copy of it, can run. Outside a capture, releases it at once.
SGPU_API void sgpuContextKeepForGraph(SgpuContext *context, SgpuOwner owner);

/// Another library's GPU memory. Neither function is called during a capture.
typedef struct SgpuAllocator {
  void *user;
  /// Memory that the followed stream may use, aligned to 256 bytes. Null leaves
  /// the request to the runtime's pool. The owner is released once later work
  /// on that stream may overwrite the memory.
  void *(*allocate)(void *user, int64_t bytes, SgpuOwner *owner);
  /// Returns idle memory to the driver, when the pool finds none.
  void (*reclaim)(void *user);
} SgpuAllocator;

SGPU_API SgpuStatus sgpuContextSetAllocator(SgpuContext *context,
                                            SgpuAllocator allocator);

/// Long work on the host, and a wait for a GPU, call `check` on their thread
/// about ten times a second. If it returns non-zero, the call fails.
SGPU_API void sgpuSetInterruptCheck(int32_t (*check)(void));
/// The same for the loops of compiled code. Returns its context's status.
SGPU_API SgpuStatus sgpuPollInterrupt(void);

/// How a kernel's image starts if it has yet to be compiled.
#define SGPU_DEFERRED_KERNEL "// sparse-gpu kernel for "
/// Takes PTX, or if `ptx` is null, the reason that there is none.
typedef void (*SgpuKernelReceiver)(void *user, const char *ptx,
                                   const char *reason);
/// The first launch of such a kernel calls `compile`, which calls `receive`.
SGPU_API void sgpuSetKernelCompiler(void (*compile)(const char *image,
                                                    SgpuKernelReceiver receive,
                                                    void *user));

/// Has the indices of a matrix checked: now if it `waits`, and otherwise by its
/// first use. If `outer` and `inner` are not null, they are contiguous, and are
/// first copied to its arrays.
///
/// For one plain CSR or CSC matrix on a GPU, copy and check are one launch, and
/// a product that has no plan does not wait for it. If an index is bad, that
/// product follows none, and gives NaN, or zeros for integers. The fault is
/// then reported by the context's next wait, or by any later use of the matrix.
/// One COO matrix is checked likewise, as a product groups its entries by row.
SGPU_API SgpuStatus sgpuSpMatCheck(SgpuContext *context, SgpuSpMat *matrix,
                                   const void *outer, const void *inner,
                                   int32_t waits);

/// A matrix that borrows `count` runs of values, `batchStride` apart, and
/// shares the indices of `matrix` and all that is worked out from them. Either
/// may be destroyed first. Nothing happens on the device.
SGPU_API SgpuStatus sgpuSpMatWithValues(SgpuContext *context,
                                        const SgpuSpMat *matrix,
                                        SgpuType valueType, void *values,
                                        int64_t count, int64_t batchStride,
                                        SgpuSpMat **result);

/// 64 bits that are worked out from an array. Two of the same contents at the
/// same address are equal. Others are unequal, but for a chance of 2^-64.
typedef struct SgpuDigest SgpuDigest;

/// Queues the pass over the array, which cannot be captured in a graph.
SGPU_API SgpuStatus sgpuDigestStart(SgpuContext *context, const void *data,
                                    int64_t bytes, SgpuDigest **result);
/// Waits for that pass, but not for later work.
SGPU_API SgpuStatus sgpuDigestAwait(SgpuContext *context, SgpuDigest *digest,
                                    uint64_t *result);
SGPU_API void sgpuDigestDestroy(SgpuDigest *digest);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_RT_INTEROP_H
