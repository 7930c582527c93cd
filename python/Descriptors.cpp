//===- Descriptors.cpp - Making and reading sparse descriptors ------------===//

#include "ArrayLibrary.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

using namespace sgpu::python;

/// The fields of SgpuIndices and of SgpuSparse, in their order.
using Indices = std::tuple<uintptr_t, int, int64_t, int64_t>;
using Sparse =
    std::tuple<int, int, int64_t, int64_t, int, int32_t, int64_t, int64_t,
               int64_t, Indices, Indices, uintptr_t, int64_t, int64_t, bool>;

static SgpuIndices fromTuple(const Indices &indices) {
  auto [data, type, stride, batchStride] = indices;
  return {pointerTo(data), static_cast<SgpuType>(type), stride, batchStride};
}

static Indices toTuple(const SgpuIndices &indices) {
  return {addressOf(indices.data), indices.type, indices.stride,
          indices.batchStride};
}

static Sparse toTuple(const SgpuSparse &m) {
  auto [format, index, height, width] = m.storage;
  return Sparse(format, index, height, width, m.valueType, m.indexBase, m.rows,
                m.cols, m.nnz, toTuple(m.outer), toTuple(m.inner),
                addressOf(m.values), m.valueBatchStride, m.batchCount,
                m.stacked != 0);
}

/// Describes a CSR or CSC matrix on five plain vectors of one library: its own
/// two of indices, its values, and the two whose copy and check it starts.
/// `indexTypes` and `valueTypes` give the SgpuType of a DLPack code. The result
/// is None, and nothing has happened, unless all fit together.
static nb::object adopt(const Context &context, nb::handle library, int ordinal,
                        int format, int64_t rows, int64_t cols,
                        const nb::tuple &arrays, const nb::dict &indexTypes,
                        const nb::dict &valueTypes) {
  ArrayLibrary reader(library);
  std::array<ArrayView, 5> views;
  for (size_t i = 0; i < views.size(); ++i) {
    std::optional<ArrayView> view = reader.tryToRead(arrays[i]);
    if (!view || view->ordinal != ordinal || view->rank != 1 ||
        view->strides[0] != 1)
      return nb::none();
    views[i] = *view;
  }
  const auto &[outer, inner, values, givenOuter, givenInner] = views;
  nb::int_ index(inner.element), element(values.element);
  if (!outer.isLike(givenOuter) || !inner.isLike(givenInner) ||
      outer.element != inner.element ||
      outer.sizes[0] - 1 != (format == SGPU_CSR ? rows : cols) ||
      values.sizes[0] != inner.sizes[0] || !indexTypes.contains(index) ||
      !valueTypes.contains(element))
    return nb::none();

  auto indexType = static_cast<SgpuType>(nb::cast<int>(indexTypes[index]));
  SgpuSparse m = {{static_cast<SgpuFormat>(format), indexType, 1, 1},
                  static_cast<SgpuType>(nb::cast<int>(valueTypes[element])),
                  0,
                  rows,
                  cols,
                  inner.sizes[0],
                  {outer.data, indexType, 1, 0},
                  {inner.data, indexType, 1, 0},
                  values.data,
                  0,
                  1,
                  0};
  auto create = [&](SgpuContext *raw, SgpuSpMat **matrix) {
    if (sgpuSpMatCreate(raw, &m, matrix) == SGPU_SUCCESS)
      sgpuSpMatCheck(raw, *matrix, views[3].data, views[4].data, 0);
  };
  return nb::make_tuple(context.own(sgpuSpMatDestroy, create), toTuple(m));
}

void sgpu::python::bindDescriptors(nb::class_<Context> &context) {
  context.def("create_sparse", [](const Context &self, const Sparse &fields) {
    auto [format, index, height, width, element, base, rows, cols, nnz, outer,
          inner, values, stride, count, stacked] = fields;
    SgpuSparse m = {{static_cast<SgpuFormat>(format),
                     static_cast<SgpuType>(index), height, width},
                    static_cast<SgpuType>(element),
                    base,
                    rows,
                    cols,
                    nnz,
                    fromTuple(outer),
                    fromTuple(inner),
                    pointerTo(values),
                    stride,
                    count,
                    stacked};
    return self.describe(sgpuSpMatDestroy, sgpuSpMatCreate, &m);
  });
  context.def("with_values", [](const Context &self, uintptr_t matrix, int type,
                                uintptr_t values, int64_t count,
                                int64_t batchStride) {
    return self.describe(
        sgpuSpMatDestroy, sgpuSpMatWithValues, pointerTo<SgpuSpMat>(matrix),
        static_cast<SgpuType>(type), pointerTo(values), count, batchStride);
  });
  context.def("adopt", adopt);
  context.def("freeze", [](const Context &self, uintptr_t matrix) {
    return self.describe(sgpuSpMatDestroy, sgpuSpMatFreeze,
                         pointerTo<SgpuSpMat>(matrix));
  });
  context.def("check", [](const Context &self, uintptr_t matrix, bool waits) {
    self.call(sgpuSpMatCheck, pointerTo<SgpuSpMat>(matrix), nullptr, nullptr,
              waits);
  });
  context.def("validate", [](const Context &self, uintptr_t matrix) {
    self.call(sgpuSpMatValidate, pointerTo<SgpuSpMat>(matrix), 0);
  });
  context.def("get_sparse", [](const Context &self, uintptr_t matrix) {
    SgpuSparse m{};
    self.query(sgpuSpMatGet, pointerTo<SgpuSpMat>(matrix), &m);
    return toTuple(m);
  });
}
