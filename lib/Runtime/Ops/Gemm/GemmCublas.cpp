//===- GemmCublas.cpp - The dense product, through cuBLAS -----------------===//

#include "GemmCall.h"
#include "Runtime/CUDA/CudaDevice.h"
#include "Runtime/CUDA/Cusparse.h"
#include "Runtime/CUDA/SharedLibrary.h"

#include <cublas_v2.h>

using namespace sgpu;
using namespace sgpu::gpu;

namespace {
struct Cublas {
  Cublas() {
    SharedLibrary library("cuBLAS", concat("libcublas.so.", CUBLAS_VER_MAJOR));
    library.find(create, "cublasCreate_v2");
    library.find(setStream, "cublasSetStream_v2");
    library.find(setMathMode, "cublasSetMathMode");
    library.find(describe, "cublasGetStatusString");
    library.find(multiply, "cublasGemmStridedBatchedEx_64");
  }

  void check(cublasStatus_t status, const char *function) const {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail(status == CUBLAS_STATUS_ALLOC_FAILED ? SGPU_OUT_OF_MEMORY
                                                : SGPU_DEVICE_FAILURE,
           function, " failed: ", describe(status));
  }

  decltype(&cublasCreate_v2) create = nullptr;
  decltype(&cublasSetStream_v2) setStream = nullptr;
  decltype(&cublasSetMathMode) setMathMode = nullptr;
  decltype(&cublasGetStatusString) describe = nullptr;
  decltype(&cublasGemmStridedBatchedEx_64) multiply = nullptr;
};

/// A factor in cuBLAS's terms, where every matrix is column-major.
struct BlasFactor {
  BlasFactor(Device &device, const DenseBatch &given, bool conjugate) {
    // cuBLAS conjugates only what it also transposes.
    if (conjugate && !given.dense.rowMajor)
      copy.emplace(device, given, given.dense.type, true, false);
    const DenseBatch &batch = copy ? copy->batch : given;
    if (batch.dense.rowMajor)
      operation = conjugate ? CUBLAS_OP_C : CUBLAS_OP_T;
    values = batch.dense.values;
    ld = std::max<int64_t>(batch.dense.ld, 1);
    stride = batch.count == 1 ? 0 : batch.stride;
  }

  std::optional<BatchCopy> copy;
  cublasOperation_t operation = CUBLAS_OP_N;
  const void *values;
  int64_t ld, stride;
};
} // namespace

static GemmCall withColumnMajorResult(const GemmCall &call) {
  if (!call.c.dense.rowMajor)
    return call;
  return {call.b.transposed(),
          call.a.transposed(),
          call.c.transposed(),
          call.conjugateB,
          call.conjugateA,
          call.alpha,
          call.beta};
}

static const Cublas &getCublas() {
  static const Cublas api;
  return api;
}

void gpu::startCublas(CudaDevice &device) {
  const Cublas &api = getCublas();
  cublasHandle_t &handle = device.handles->cublas;
  if (!handle) {
    api.check(api.create(&handle), "cublasCreate");
    // Otherwise partial sums may be rounded to a 16-bit result's type.
    api.check(api.setMathMode(handle,
                              CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
              "cublasSetMathMode");
  }
}

void gpu::gemm(CudaDevice &device, const GemmCall &given) {
  startCublas(device);
  const Cublas &api = getCublas();
  cublasHandle_t handle = device.handles->cublas;
  api.check(api.setStream(handle, device.stream), "cublasSetStream");

  GemmCall call = withColumnMajorResult(given);
  BlasFactor a(device, call.a, call.conjugateA);
  BlasFactor b(device, call.b, call.conjugateB);
  const Dense &c = call.c.dense;
  cudaDataType input = toCusparse(call.a.dense.type);
  bool wide = c.type == SGPU_F64 || c.type == SGPU_COMPLEX_F64;
  api.check(api.multiply(handle, a.operation, b.operation, c.rows, c.cols,
                         call.a.dense.cols, call.alpha.bytes.data(), a.values,
                         input, a.ld, a.stride, b.values, input, b.ld, b.stride,
                         call.beta.bytes.data(), c.values, toCusparse(c.type),
                         c.ld, call.c.stride, call.c.count,
                         wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT),
            "cublasGemmStridedBatchedEx");
}
