//===- TypesAPI.cpp - The dialect's types for mlir-c ----------------------===//

#include "sparse-gpu-c/Types.h"

#include "CheckedParameters.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

#define DEFINE_TYPE(Name)                                                      \
  bool mlirTypeIsASparseGPU##Name(MlirType type) {                             \
    return isa<Name##Type>(unwrap(type));                                      \
  }                                                                            \
  MlirTypeID mlirSparseGPU##Name##TypeGetTypeID() {                            \
    return wrap(Name##Type::getTypeID());                                      \
  }

#define DEFINE_OPAQUE_TYPE(Name)                                               \
  DEFINE_TYPE(Name)                                                            \
  MlirType mlirSparseGPU##Name##TypeGet(MlirContext context) {                 \
    return wrap(Name##Type::get(unwrap(context)));                             \
  }

#define DEFINE_SHAPED_TYPE(Name)                                               \
  DEFINE_TYPE(Name)                                                            \
  MlirType mlirSparseGPU##Name##TypeGetElementType(MlirType type) {            \
    return wrap(cast<Name##Type>(unwrap(type)).getElementType());              \
  }

#define DEFINE_GETTER(Name, Field, CType, member)                              \
  CType mlirSparseGPU##Name##TypeGet##Field(MlirType type) {                   \
    return cast<Name##Type>(unwrap(type)).member;                              \
  }

DEFINE_OPAQUE_TYPE(AnySpMat)
DEFINE_OPAQUE_TYPE(AnyDense)
DEFINE_OPAQUE_TYPE(SpGEMMDescr)
DEFINE_SHAPED_TYPE(SpMat)
DEFINE_SHAPED_TYPE(DnMat)
DEFINE_SHAPED_TYPE(DnVec)
DEFINE_SHAPED_TYPE(Packed)

DEFINE_GETTER(SpMat, NumRows, int64_t, getShape()[0])
DEFINE_GETTER(SpMat, NumCols, int64_t, getShape()[1])
DEFINE_GETTER(SpMat, Format, SgpuFormat, getStorage().format)
DEFINE_GETTER(DnMat, NumRows, int64_t, getShape()[0])
DEFINE_GETTER(DnMat, NumCols, int64_t, getShape()[1])
DEFINE_GETTER(DnVec, Size, int64_t, getShape()[0])
DEFINE_GETTER(Packed, Rank, intptr_t, getShape().size())
DEFINE_GETTER(Packed, Shape, const int64_t *, getShape().data())
DEFINE_GETTER(Packed, Batch, int64_t, getBatch())
DEFINE_GETTER(Packed, Contracting, int64_t, getContracting())
DEFINE_GETTER(Packed, Format, SgpuPacking, getExtent().packing)
DEFINE_GETTER(Packed, Block, int64_t, getBlock())

template <typename T, typename... Rest>
static MlirType getShaped(ArrayRef<int64_t> shape, MlirType elementType,
                          Rest... rest) {
  Type element = unwrap(elementType);
  return wrap(getChecked<T>(element.getContext(), shape, element, rest...));
}

MlirType mlirSparseGPUSpMatTypeGet(int64_t rows, int64_t cols,
                                   MlirType elementType, SgpuFormat format,
                                   MlirType indexType,
                                   const int64_t *blockShape) {
  std::optional<Format> known = getCase<Format>(
      unwrap(elementType).getContext(), format, symbolizeFormat, "Format");
  if (!known)
    return {nullptr};
  return getShaped<SpMatType>({rows, cols}, elementType, *known,
                              unwrap(indexType),
                              ArrayRef(blockShape, blockShape ? 2 : 0));
}

MlirType mlirSparseGPUSpMatTypeGetIndexType(MlirType type) {
  return wrap(cast<SpMatType>(unwrap(type)).getIndexType());
}

const int64_t *mlirSparseGPUSpMatTypeGetBlockShape(MlirType type) {
  ArrayRef<int64_t> block = cast<SpMatType>(unwrap(type)).getBlockShape();
  return block.empty() ? nullptr : block.data();
}

MlirType mlirSparseGPUDnMatTypeGet(int64_t rows, int64_t cols,
                                   MlirType elementType) {
  return getShaped<DnMatType>({rows, cols}, elementType);
}

MlirType mlirSparseGPUDnVecTypeGet(int64_t size, MlirType elementType) {
  return getShaped<DnVecType>(size, elementType);
}

MlirType mlirSparseGPUPackedTypeGet(intptr_t rank, const int64_t *shape,
                                    MlirType elementType, int64_t batch,
                                    int64_t contracting) {
  return getShaped<PackedType>(ArrayRef(shape, rank), elementType, batch,
                               contracting, Packing::TwoFour, int64_t(0));
}

MlirType mlirSparseGPUPackedMatrixTypeGet(int64_t rows, int64_t cols,
                                          MlirType elementType,
                                          SgpuPacking format, int64_t block) {
  std::optional<Packing> known = getCase<Packing>(
      unwrap(elementType).getContext(), format, symbolizePacking, "Packing");
  if (!known)
    return {nullptr};
  return getShaped<PackedType>({rows, cols}, elementType, int64_t(0),
                               int64_t(1), *known, block);
}
