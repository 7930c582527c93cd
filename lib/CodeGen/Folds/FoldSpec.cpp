//===- FoldSpec.cpp - The arrays of a fold, and its families --------------===//

#include "CodeGen/Builder/FamilyKernel.h"
#include "sparse-gpu/CodeGen/Folds.h"

using namespace mlir;
using namespace mlir::sparse_gpu;

const FoldArray *FoldSpec::add(Value memref, std::array<int, 3> dims,
                               bool isSplit) {
  if (!memref)
    return nullptr;
  int64_t extent =
      dims[2] < 0 ? 1 : cast<MemRefType>(memref.getType()).getDimSize(dims[2]);
  return &arrays.emplace_back(
      FoldArray{memref, dims, extent, isSplit && extent > 1, arrays.size()});
}

int sparse_gpu::getPieceLength(const FoldSpec &spec, const FoldArray &array) {
  size_t length = getPieceSize(array.getElement(), array.extent);
  for (const FoldArray &other : spec.arrays)
    if (array.isSplit && other.isSplit && other.extent == array.extent)
      length = std::max(length, getPieceSize(other.getElement(), other.extent));
  return static_cast<int>(length);
}

Families<FoldSpec> sparse_gpu::getFoldFamilies() {
  return {SGPU_FAMILY(FoldSpec, foldRows)};
}
