//===- Formats.cpp - The arrays of each format ----------------------------===//

#include "Formats.h"

#include <algorithm>

using namespace sgpu;

SgpuSparse sgpu::describeShape(const SgpuStorage &storage, const Operand &shape,
                               int64_t nnz) {
  SgpuSparse matrix{};
  matrix.storage = storage;
  matrix.valueType = shape.type;
  matrix.rows = shape.opRows();
  matrix.cols = shape.opCols();
  matrix.nnz = nnz;
  matrix.outer = matrix.inner = {nullptr, storage.indexType, 1, 0};
  matrix.batchCount = 1;
  return matrix;
}

SgpuSparse sgpu::toSparse(const SgpuCsr &csr) {
  SgpuSparse matrix = describeShape(
      csrStorage(csr.indexType), {csr.valueType, csr.rows, csr.cols}, csr.nnz);
  matrix.outer.data = csr.offsets;
  matrix.inner.data = csr.columns;
  matrix.values = csr.values;
  return matrix;
}

SgpuCsr sgpu::borrowCsr(const SgpuSparse &m) {
  SgpuCsr csr = {m.valueType, m.storage.indexType, m.rows,       m.cols,
                 m.nnz,       m.outer.data,        m.inner.data, nullptr};
  if (m.storage.format == SGPU_CSC)
    std::swap(csr.rows, csr.cols);
  return csr;
}

int64_t sgpu::countOuter(const SgpuSparse &matrix) {
  SgpuFormat format = matrix.storage.format;
  if (!hasOffsets(format))
    return format == SGPU_COO ? matrix.nnz : 0;
  int64_t runs =
      format == SGPU_CSC ? matrix.cols : matrix.rows / matrix.storage.blockRows;
  return checkedSize(runs, matrix.stacked ? matrix.batchCount : 1, 1);
}

SgpuSparse sgpu::getMember(const SgpuSparse &batch, int64_t member) {
  SgpuSparse matrix = batch;
  matrix.batchCount = 1;
  for (SgpuIndices *array : {&matrix.outer, &matrix.inner})
    array->data =
        advance(array->data, member * std::exchange(array->batchStride, 0),
                array->type);
  matrix.values =
      advance(matrix.values, member * std::exchange(matrix.valueBatchStride, 0),
              matrix.valueType);
  return matrix;
}

OwnedSparse::OwnedSparse(Device &device, const SgpuStorage &storage,
                         const Operand &shape, int64_t nnz)
    : matrix(describeShape(storage, shape, nnz)) {
  if (auto problem =
          checkSparseSizes(storage, matrix.rows, matrix.cols, -1, nnz))
    refuse("the result's ", *problem);
  outer = Buffer(device, countOuter(matrix), storage.indexType);
  inner = Buffer(device, nnz, storage.indexType);
  values = Buffer(
      device,
      checkedSize(checkedSize(nnz, storage.blockRows), storage.blockCols),
      shape.type);
  matrix.outer.data = outer.get();
  matrix.inner.data = inner.get();
  matrix.values = values.get();
}

OwnedCsr OwnedSparse::takeCsr() {
  OwnedCsr owned;
  owned.csr = {matrix.valueType, matrix.storage.indexType,
               matrix.rows,      matrix.cols,
               matrix.nnz,       outer.get(),
               inner.get(),      values.get()};
  owned.offsets = std::move(outer);
  owned.columns = std::move(inner);
  owned.values = std::move(values);
  return owned;
}

OwnedSparse::OwnedSparse(OwnedCsr owned)
    : matrix(toSparse(owned.csr)), outer(std::move(owned.offsets)),
      inner(std::move(owned.columns)), values(std::move(owned.values)) {}

Number sgpu::toNumber(const void *scalar, SgpuType element) {
  if (!scalar)
    return {1, 0};
  auto read = [&](auto part) {
    std::array<decltype(part), 2> parts{};
    std::memcpy(parts.data(), scalar, bytesOf(computeTypeOf(element)));
    return Number{parts[0], parts[1]};
  };
  return element == SGPU_F64 || element == SGPU_COMPLEX_F64 ? read(0.0)
                                                            : read(0.0F);
}

int64_t sgpu::downloadIndex(Device &device, const SgpuSparse &matrix,
                            const Fault &fault) {
  bool isOuter = fault.kind == Fault::Offset || fault.kind == Fault::Row;
  return downloadIndex(device, isOuter ? matrix.outer : matrix.inner,
                       fault.member, fault.position);
}

int64_t sgpu::downloadIndex(Device &device, const SgpuIndices &array,
                            int64_t member, int64_t at) {
  const void *address = advance(
      array.data, member * array.batchStride + at * array.stride, array.type);
  auto read = [&](auto index) -> int64_t {
    device.copy(&index, address, sizeof index);
    return index;
  };
  return array.type == SGPU_U16 ? read(uint16_t())
                                : withIndexType(array.type, read);
}

std::string sgpu::describeFault(const SgpuSparse &matrix, const char *name,
                                const Fault &fault, int64_t index) {
  const SgpuStorage &storage = matrix.storage;
  bool blocks = hasBlocks(storage.format);
  std::string where = concat(" ", fault.position, " of ",
                             sharesPattern(matrix) || matrix.stacked
                                 ? ""
                                 : concat("matrix ", fault.member, " of "),
                             name);
  if (fault.kind == Fault::Offset)
    return concat(
        "offset", where, " is ", index, ", but the offsets must ascend from ",
        matrix.indexBase, " to ", matrix.indexBase == 1 ? "one more than " : "",
        "the number of ", blocks ? "blocks, " : "entries, ", matrix.nnz);
  where.insert(0, blocks ? "block" : "entry");
  if (fault.kind == Fault::Order)
    return concat(where, " is repeated or out of order");

  bool row = fault.kind == Fault::Row || storage.format == SGPU_CSC;
  std::string unit = concat(blocks ? "block " : "", row ? "row" : "column");
  return concat(where, " is in ", unit, " ", index, ", but ", name, " has ",
                row ? matrix.rows : matrix.cols / storage.blockCols, " ", unit,
                "s", matrix.indexBase == 1 ? ", counted from 1" : "");
}

void sgpu::validate(Device &device, const SgpuSparse &matrix, const char *name,
                    bool canonical) {
  if (std::optional<Fault> fault =
          formatsOn(device)->findFault(matrix, canonical))
    refuse(describeFault(matrix, name, *fault,
                         downloadIndex(device, matrix, *fault)));
}
