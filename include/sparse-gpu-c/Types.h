//===- Types.h - The dialect's types, in the style of mlir-c ------*- C -*-===//
//
// The dialect must be loaded, and no MlirType may be null. Where the parameters
// make no valid type, a `Get` function gives a diagnostic and a null type. A
// dynamic size is mlirShapedTypeGetDynamicSize().
//
//===----------------------------------------------------------------------===//

#ifndef SPARSE_GPU_C_TYPES_H
#define SPARSE_GPU_C_TYPES_H

#include "mlir-c/IR.h"
#include "sparse-gpu-rt/Dot.h"

#ifdef __cplusplus
extern "C" {
#endif

// !sparse_gpu.sp_mat

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUSpMat(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUSpMatTypeGetTypeID(void);
/// `blockShape` is two sizes, or null for a format without blocks.
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUSpMatTypeGet(
    int64_t rows, int64_t cols, MlirType elementType, SgpuFormat format,
    MlirType indexType, const int64_t *blockShape);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUSpMatTypeGetNumRows(MlirType type);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUSpMatTypeGetNumCols(MlirType type);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUSpMatTypeGetElementType(MlirType type);
MLIR_CAPI_EXPORTED SgpuFormat mlirSparseGPUSpMatTypeGetFormat(MlirType type);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUSpMatTypeGetIndexType(MlirType type);
MLIR_CAPI_EXPORTED const int64_t *
mlirSparseGPUSpMatTypeGetBlockShape(MlirType type);

// !sparse_gpu.dn_mat

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUDnMat(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUDnMatTypeGetTypeID(void);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUDnMatTypeGet(int64_t rows,
                                                      int64_t cols,
                                                      MlirType elementType);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUDnMatTypeGetNumRows(MlirType type);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUDnMatTypeGetNumCols(MlirType type);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUDnMatTypeGetElementType(MlirType type);

// !sparse_gpu.dn_vec

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUDnVec(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUDnVecTypeGetTypeID(void);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUDnVecTypeGet(int64_t size,
                                                      MlirType elementType);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUDnVecTypeGetSize(MlirType type);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUDnVecTypeGetElementType(MlirType type);

// !sparse_gpu.packed

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUPacked(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUPackedTypeGetTypeID(void);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUPackedTypeGet(intptr_t rank,
                                                       const int64_t *shape,
                                                       MlirType elementType,
                                                       int64_t batch,
                                                       int64_t contracting);
MLIR_CAPI_EXPORTED intptr_t mlirSparseGPUPackedTypeGetRank(MlirType type);
MLIR_CAPI_EXPORTED const int64_t *
mlirSparseGPUPackedTypeGetShape(MlirType type);
MLIR_CAPI_EXPORTED MlirType
mlirSparseGPUPackedTypeGetElementType(MlirType type);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUPackedTypeGetBatch(MlirType type);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUPackedTypeGetContracting(MlirType type);
/// One matrix in any format. A `block` of 0 leaves its side open.
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUPackedMatrixTypeGet(
    int64_t rows, int64_t cols, MlirType elementType, SgpuPacking format,
    int64_t block);
MLIR_CAPI_EXPORTED SgpuPacking mlirSparseGPUPackedTypeGetFormat(MlirType type);
MLIR_CAPI_EXPORTED int64_t mlirSparseGPUPackedTypeGetBlock(MlirType type);

// !sparse_gpu.any_sp_mat

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUAnySpMat(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUAnySpMatTypeGetTypeID(void);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUAnySpMatTypeGet(MlirContext context);

// !sparse_gpu.any_dense

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUAnyDense(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUAnyDenseTypeGetTypeID(void);
MLIR_CAPI_EXPORTED MlirType mlirSparseGPUAnyDenseTypeGet(MlirContext context);

// !sparse_gpu.spgemm_descr

MLIR_CAPI_EXPORTED bool mlirTypeIsASparseGPUSpGEMMDescr(MlirType type);
MLIR_CAPI_EXPORTED MlirTypeID mlirSparseGPUSpGEMMDescrTypeGetTypeID(void);
MLIR_CAPI_EXPORTED MlirType
mlirSparseGPUSpGEMMDescrTypeGet(MlirContext context);

#ifdef __cplusplus
}
#endif

#endif // SPARSE_GPU_C_TYPES_H
