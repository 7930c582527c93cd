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

#include "sparse-gpu-rt/Arrays.h"
#include "sparse-gpu-rt/Conversions.h"
#include "sparse-gpu-rt/Core.h"
#include "sparse-gpu-rt/Descriptors.h"
#include "sparse-gpu-rt/Edges.h"
#include "sparse-gpu-rt/Entries.h"
#include "sparse-gpu-rt/Gemm.h"
#include "sparse-gpu-rt/Products.h"

#endif // SPARSE_GPU_RT_RUNTIME_H
