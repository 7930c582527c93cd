//===- ArrayLibrary.cpp - Reading a library's arrays and streams ----------===//

#include "ArrayLibrary.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

using namespace sgpu::python;

/// The layout of DLPackExchangeAPI, in every 1.x release of dlpack.h.
struct sgpu::python::ExchangeTable {
  uint32_t major, minor;
  const ExchangeTable *older;
  std::array<void *, 3> unused;
  /// May be null. Both return 0, or set a Python exception.
  int (*view)(void *array, nb::dlpack::dltensor *result);
  int (*currentStream)(int32_t deviceType, int32_t ordinal, void **result);
};

/// An ArrayView in Python: its address, ordinal, element, sizes and strides.
using Fields =
    std::tuple<uintptr_t, int, int, std::vector<int64_t>, std::vector<int64_t>>;

bool ArrayView::isLike(const ArrayView &other, int exceptDim) const {
  bool same = isOfKind(other);
  for (int dim = 0; same && dim < rank; ++dim)
    same = strides[dim] == other.strides[dim] &&
           (dim == exceptDim || sizes[dim] == other.sizes[dim]);
  return same;
}

/// Null strides are those of contiguous rows.
static void setLayout(ArrayView &view, size_t rank, const int64_t *sizes,
                      const int64_t *strides) {
  if (rank > ArrayView::maxRank)
    throw nb::buffer_error("it has more than 16 dimensions");
  view.rank = static_cast<int>(rank);
  int64_t packed = 1;
  for (int dim = view.rank - 1; dim >= 0; --dim) {
    view.sizes[dim] = sizes[dim];
    view.strides[dim] = strides ? strides[dim] : packed;
    packed *= sizes[dim];
  }
}

static int getOrdinal(nb::dlpack::device device) {
  switch (device.device_type) {
  case nb::device::cpu::value:
  case nb::device::cuda_host::value:
    return ArrayView::onHost;
  case nb::device::cuda::value:
  case nb::device::cuda_managed::value:
    return device.device_id;
  default:
    return ArrayView::elsewhere;
  }
}

static ArrayView fromDLPack(const nb::dlpack::dltensor &given) {
  ArrayView view;
  view.data = pointerTo(addressOf(given.data) + given.byte_offset);
  view.ordinal = getOrdinal(given.device);
  view.element =
      given.dtype.lanes == 1 ? given.dtype.code * 256 + given.dtype.bits : 0;
  setLayout(view, given.ndim, given.shape, given.strides);
  return view;
}

static ArrayView fromFields(const Fields &fields) {
  const auto &[address, ordinal, element, sizes, strides] = fields;
  if (sizes.size() != strides.size())
    throw nb::value_error("an array needs a stride for each size");
  ArrayView view{pointerTo(address), ordinal, element, 0, {}, {}};
  setLayout(view, sizes.size(), sizes.data(), strides.data());
  return view;
}

ArrayLibrary::ArrayLibrary(nb::handle library)
    : self(nb::borrow(library)), arrayType(library.attr("array_type")),
      exportArray(library.attr("export")),
      currentStream(library.attr("current_stream")) {
  if (nb::object given = library.attr("reserve"); !given.is_none())
    reserve = given;
  nb::object capsule = library.attr("exchange");
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api"))
    return;
  const auto *table = static_cast<const ExchangeTable *>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (table && table->major != 1)
    table = table->older;
  if (table && table->view)
    exchange = table;
}

std::optional<ArrayView> ArrayLibrary::tryToRead(nb::handle array) const {
  if (!PyObject_TypeCheck(array.ptr(),
                          reinterpret_cast<PyTypeObject *>(arrayType.ptr())))
    return std::nullopt;
  try {
    return read(array);
  } catch (const std::runtime_error &) {
    return std::nullopt;
  } catch (const nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    return std::nullopt;
  }
}

ArrayView ArrayLibrary::read(nb::handle array) const {
  if (exchange) {
    nb::dlpack::dltensor view;
    if (exchange->view(array.ptr(), &view) != 0)
      throw nb::python_error();
    return fromDLPack(view);
  }
  nb::object exported = unlessExiting([&] { return exportArray(array); });
  if (!PyCapsule_IsValid(exported.ptr(), "dltensor"))
    return fromFields(nb::cast<Fields>(exported));
  // A DLManagedTensor starts with its DLTensor. The capsule stays unused, and
  // so frees it.
  return fromDLPack(*static_cast<const nb::dlpack::dltensor *>(
      PyCapsule_GetPointer(exported.ptr(), "dltensor")));
}

Stream ArrayLibrary::getStream(const Context &context, int ordinal) const {
  if (ordinal == ArrayView::onHost)
    return context.stream;
  if (exchange) {
    void *handle = nullptr;
    if (exchange->currentStream(nb::device::cuda::value, ordinal, &handle) != 0)
      throw nb::python_error();
    return {handle, reserve};
  }
  nb::object current = unlessExiting([&] { return currentStream(ordinal); });
  if (current.is_none())
    return context.stream;
  return {pointerTo(nb::cast<uintptr_t>(current[0])), reserve};
}

nb::object sgpu::python::allocateArray(nb::handle make, nb::handle like,
                                       const int64_t *sizes, int rank) {
  nb::object shape = nb::steal(PyTuple_New(rank));
  nb::object strides = nb::steal(PyTuple_New(rank));
  int64_t packed = 1;
  for (int dim = rank - 1; dim >= 0; --dim) {
    PyTuple_SetItem(shape.ptr(), dim, PyLong_FromLongLong(sizes[dim]));
    PyTuple_SetItem(strides.ptr(), dim, PyLong_FromLongLong(packed));
    packed *= std::max<int64_t>(sizes[dim], 1);
  }
  return unlessExiting([&] { return make(like, shape, strides); });
}

void sgpu::python::bindArrayLibrary(nb::module_ &module) {
  module.def("read", [](nb::handle library, nb::handle array) {
    ArrayView it = ArrayLibrary(library).read(array);
    auto list = [&](const auto &numbers) {
      return std::vector<int64_t>(numbers.data(), numbers.data() + it.rank);
    };
    return Fields(addressOf(it.data), it.ordinal, it.element, list(it.sizes),
                  list(it.strides));
  });
}
