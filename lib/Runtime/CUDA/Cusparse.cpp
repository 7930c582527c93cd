//===- Cusparse.cpp - cuSPARSE, loaded on first use -----------------------===//

#include "Cusparse.h"

#include <dlfcn.h>

using namespace sgpu;
using namespace sgpu::gpu;

static Cusparse load() {
  std::string name = concat("libcusparse.so.", CUSPARSE_VER_MAJOR);
  void *library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    fail(SGPU_UNAVAILABLE, "cannot load cuSPARSE: ", dlerror());
  auto find = [&](auto &function, const char *symbol) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(
        dlsym(library, symbol));
    if (!function)
      fail(SGPU_UNAVAILABLE, name, " is too old: it has no ", symbol);
  };
  Cusparse functions{};
#define SGPU_FIND(name) find(functions.name, "cusparse" #name);
  SGPU_CUSPARSE_FUNCTIONS(SGPU_FIND)
#undef SGPU_FIND
  return functions;
}

const Cusparse &Cusparse::get() {
  static const Cusparse functions = load();
  return functions;
}

void gpu::check(cusparseStatus_t status, const char *function) {
  if (status == CUSPARSE_STATUS_SUCCESS)
    return;
  SgpuStatus ours = SGPU_DEVICE_FAILURE;
  if (status == CUSPARSE_STATUS_ALLOC_FAILED ||
      status == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES)
    ours = SGPU_OUT_OF_MEMORY;
  else if (status == CUSPARSE_STATUS_NOT_SUPPORTED)
    ours = SGPU_UNSUPPORTED;
  fail(ours, function, " failed: ", Cusparse::get().GetErrorString(status));
}

void DestroyDescriptor::operator()(cusparseSpMatDescr_t descriptor) const {
  Cusparse::get().DestroySpMat(descriptor);
}

void DestroyDescriptor::operator()(cusparseDnMatDescr_t descriptor) const {
  Cusparse::get().DestroyDnMat(descriptor);
}

void DestroyDescriptor::operator()(cusparseDnVecDescr_t descriptor) const {
  Cusparse::get().DestroyDnVec(descriptor);
}

void DestroyDescriptor::operator()(cusparseSpGEMMDescr_t descriptor) const {
  Cusparse::get().SpGEMM_destroyDescr(descriptor);
}

Owned<cusparseSpMatDescr_t> gpu::describe(const SgpuCsr &csr) {
  // Only repeated columns allow this, and cuSPARSE would print its refusal.
  if (csr.nnz > 0 && (csr.nnz - 1) / csr.rows >= csr.cols)
    fail(SGPU_UNSUPPORTED, "cuSPARSE cannot take ", csr.nnz, " entries in a ",
         csr.rows, " by ", csr.cols, " matrix; sum the repeated ones");
  cusparseIndexType_t index =
      csr.indexType == SGPU_I32 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
  cusparseSpMatDescr_t descriptor = nullptr;
  check(Cusparse::get().CreateCsr(&descriptor, csr.rows, csr.cols, csr.nnz,
                                  csr.offsets, csr.columns, csr.values, index,
                                  index, CUSPARSE_INDEX_BASE_ZERO,
                                  toCusparse(csr.valueType)),
        "cusparseCreateCsr");
  return Owned<cusparseSpMatDescr_t>(descriptor);
}

Owned<cusparseDnMatDescr_t> gpu::describe(const Dense &matrix) {
  cusparseDnMatDescr_t descriptor = nullptr;
  check(Cusparse::get().CreateDnMat(
            &descriptor, matrix.rows, matrix.cols, matrix.ld, matrix.values,
            toCusparse(matrix.type),
            matrix.rowMajor ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL),
        "cusparseCreateDnMat");
  return Owned<cusparseDnMatDescr_t>(descriptor);
}

Owned<cusparseDnVecDescr_t> gpu::describeVector(const Dense &vector) {
  cusparseDnVecDescr_t descriptor = nullptr;
  check(Cusparse::get().CreateDnVec(&descriptor, vector.rows, vector.values,
                                    toCusparse(vector.type)),
        "cusparseCreateDnVec");
  return Owned<cusparseDnVecDescr_t>(descriptor);
}

cudaDataType gpu::toCusparse(SgpuType type) {
  switch (type) {
  case SGPU_F16:
    return CUDA_R_16F;
  case SGPU_BF16:
    return CUDA_R_16BF;
  case SGPU_F32:
    return CUDA_R_32F;
  case SGPU_F64:
    return CUDA_R_64F;
  case SGPU_COMPLEX_F32:
    return CUDA_C_32F;
  case SGPU_COMPLEX_F64:
    return CUDA_C_64F;
  case SGPU_I8:
    return CUDA_R_8I;
  case SGPU_I32:
    return CUDA_R_32I;
  case SGPU_I64:
    return CUDA_R_64I;
  }
  refuse("unknown type ", type);
}

cusparseOperation_t gpu::toCusparse(SgpuMode mode) {
  switch (mode) {
  case SGPU_NON_TRANSPOSE:
    return CUSPARSE_OPERATION_NON_TRANSPOSE;
  case SGPU_TRANSPOSE:
    return CUSPARSE_OPERATION_TRANSPOSE;
  case SGPU_CONJUGATE_TRANSPOSE:
    return CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
  }
  refuse("unknown mode ", mode);
}

cusparseSpMMAlg_t gpu::toCusparse(SgpuSpMMAlg alg) {
  switch (alg) {
  case SGPU_SPMM_DEFAULT:
    return CUSPARSE_SPMM_ALG_DEFAULT;
  case SGPU_SPMM_CSR_ALG1:
    return CUSPARSE_SPMM_CSR_ALG1;
  case SGPU_SPMM_CSR_ALG2:
    return CUSPARSE_SPMM_CSR_ALG2;
  case SGPU_SPMM_CSR_ALG3:
    return CUSPARSE_SPMM_CSR_ALG3;
  default:
    refuse("algorithm ", spmmAlgRules[alg].name, " does not take CSR");
  }
}
