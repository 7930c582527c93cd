//===- Descriptors.cpp - Making and reading sparse descriptors ------------===//

#include "ArrayLibrary.h"

#include <nanobind/stl/map.h>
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

namespace {
/// A matrix that has been taken over, which a Launcher takes as it is.
struct Adoption {
  /// A vector that starts with the inner indices and ends with the outer.
  nb::object memory;
  /// Python sets these: what keeps the values, and a Descriptor's `launchers`.
  nb::object held, launchers;
  Resource matrix;
  SgpuSparse arrays;
  /// On the stream that checks the indices.
  Context context;

  SgpuSpMat *get() const {
    return static_cast<SgpuSpMat *>(matrix.object.get());
  }
};

/// Takes over the CSR and CSC matrices of one library on one device.
struct Adopter {
  /// The SgpuType of each DLPack code that it takes.
  using Types = std::map<int, int>;

  Adopter(Context context, nb::handle library, int ordinal, nb::object make,
          Types indexTypes, Types valueTypes)
      : context(std::move(context)), library(library), ordinal(ordinal),
        make(std::move(make)), indexTypes(std::move(indexTypes)),
        valueTypes(std::move(valueTypes)) {}

  /// Describes a matrix on its values and a copy of its indices, and starts to
  /// fill and check that. The result is None, and nothing has happened, unless
  /// the arrays are plain vectors that fit together.
  nb::object adopt(int format, int64_t rows, int64_t cols, nb::handle outer,
                   nb::handle inner, nb::handle values) const {
    std::optional<ArrayView> offsets = readVector(outer),
                             indices = readVector(inner),
                             entries = readVector(values);
    if (!offsets || !indices || !entries)
      return nb::none();
    auto index = indexTypes.find(indices->element);
    auto element = valueTypes.find(entries->element);
    int64_t nnz = indices->sizes[0];
    if (index == indexTypes.end() || element == valueTypes.end() ||
        offsets->element != indices->element || entries->sizes[0] != nnz ||
        offsets->sizes[0] - 1 != (format == SGPU_CSR ? rows : cols))
      return nb::none();

    int64_t gap = (nnz + alignment - 1) / alignment * alignment;
    int64_t length = gap + offsets->sizes[0];
    nb::object memory = allocateArray(make, inner, &length, 1);
    auto *start = static_cast<char *>(library.read(memory).data);
    auto indexType = static_cast<SgpuType>(index->second);
    SgpuSparse m = {{static_cast<SgpuFormat>(format), indexType, 1, 1},
                    static_cast<SgpuType>(element->second),
                    0,
                    rows,
                    cols,
                    nnz,
                    {start + gap * indices->getElementBytes(), indexType, 1, 0},
                    {start, indexType, 1, 0},
                    entries->data,
                    0,
                    1,
                    0};
    Context onStream{context.shared, library.getStream(context, ordinal)};
    Resource matrix = onStream.own(
        sgpuSpMatDestroy, [&](SgpuContext *raw, SgpuSpMat **result) {
          if (sgpuSpMatCreate(raw, &m, result) == SGPU_SUCCESS)
            sgpuSpMatCheck(raw, *result, offsets->data, indices->data, 0);
        });
    return nb::cast(Adoption{std::move(memory), nb::none(), nb::none(),
                             std::move(matrix), m, std::move(onStream)});
  }

  /// Nothing, unless it is contiguous and in the device's memory.
  std::optional<ArrayView> readVector(nb::handle array) const {
    std::optional<ArrayView> view = library.tryToRead(array);
    if (view && (!view->data || view->ordinal != ordinal || view->rank != 1 ||
                 view->strides[0] != 1))
      view.reset();
    return view;
  }

  /// The outer indices start at a multiple of so many elements.
  static constexpr int64_t alignment = 64;

  Context context;
  ArrayLibrary library;
  int ordinal;
  /// The library's `allocator`.
  nb::object make;
  Types indexTypes, valueTypes;
};
} // namespace

void sgpu::python::bindDescriptors(nb::module_ &module,
                                   nb::class_<Context> &context) {
  using Types = Adopter::Types;
  nb::class_<Adoption>(module, "Adoption")
      .def_ro("memory", &Adoption::memory)
      .def_rw("held", &Adoption::held)
      .def_rw("launchers", &Adoption::launchers)
      .def_prop_ro("handle",
                   [](const Adoption &self) { return addressOf(self.get()); })
      .def_prop_ro("extents",
                   [](const Adoption &self) {
                     return std::tuple(self.arrays.rows, self.arrays.cols,
                                       self.arrays.nnz);
                   })
      .def_prop_ro("types",
                   [](const Adoption &self) {
                     auto [format, index, height, width] = self.arrays.storage;
                     return std::tuple<int, int, int64_t, int64_t, int>(
                         format, index, height, width, self.arrays.valueType);
                   })
      .def("wait", [](const Adoption &self) {
        self.context.call(sgpuSpMatCheck, self.get(), nullptr, nullptr, true);
      });
  nb::class_<Adopter>(module, "Adopter")
      .def(nb::init<Context, nb::handle, int, nb::object, Types, Types>())
      .def("adopt", &Adopter::adopt);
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
