"""What the package needs of an array library, and the register of those that it knows."""

import abc
import copy
import importlib
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

import numpy as np

from sparse_gpu import _native
from sparse_gpu._core import tracing
from sparse_gpu._core.array import Array
from sparse_gpu._core.descriptor import Descriptor
from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.elements import DLPACK_CODES, DTYPES, to_standard
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.storage import Entries, SparseArrays, Storage

# The ordinal of memory that is on no GPU, as in ArrayLibrary.h.
HOST = -1

# The fields of an ArrayView; see ArrayLibrary.h.
_Fields = tuple[int, int, int, list[int], list[int]]

_DTYPES = {code: dtype for dtype, code in DLPACK_CODES.items()}

# Whether something is still as it was when the function was made.
Check = Callable[[], bool]
# Makes an empty array. It is given one on the same device, and then sizes and row-major strides.
Allocator = Callable[[Any, tuple[int, ...], tuple[int, ...]], Any]


def always() -> bool:
    return True


def never() -> bool:
    return False


class Library(abc.ABC):
    """A library of arrays.

    ArrayLibrary.cpp reads `array_type`, `exchange`, `export`, `reserve` and `current_stream`.
    """

    name: str
    array_type: type
    sparse_types: tuple[type, ...] = ()
    # The capsule of DLPack's C interface, which then does the work of the two methods below.
    exchange: object = None
    # Whether an array's __array_interface__, or CUDA's, tells all about it and its stream.
    has_interface = True
    # Whether a matrix whose device is `auto` goes where its arrays are.
    chooses_device = True
    # Whether `watch` goes where the indices point, and so must wait for their check.
    watch_follows_indices = False
    # Gives the address and the owner of so many bytes on a GPU, from the library's own allocator
    # and for its current stream. The address 0 leaves them to the runtime's pool.
    reserve: Callable[[int, int], tuple[int, object]] | None = None

    @abc.abstractmethod
    def export(self, array: Any) -> object:
        """A DLPack capsule, or the fields of an ArrayView, without waiting for any stream."""

    def current_stream(self, ordinal: int) -> tuple[int, object] | None:
        """A cudaStream_t and what keeps it alive, or None for the Device's own."""
        return None

    def use_stream(self, stream: Any) -> AbstractContextManager[Any]:
        """Makes one of the library's stream objects current."""
        raise InputError(f"{self.name} has no streams; give Device a stream instead")

    @abc.abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: np.dtype, device: Device) -> Any: ...

    def ones(self, count: int, dtype: np.dtype, device: Device) -> Any:
        ones = self.empty((count,), dtype, device)
        ones[...] = 1
        return ones

    @abc.abstractmethod
    def view(self, array: Array) -> Any:
        """One of the library's arrays on the same memory, which it keeps alive."""

    def bring(self, array: Any, device: Device) -> Any:
        """Moves indices or a number to the device, if the library takes them from the CPU."""
        return array

    def transpose(self, array: Any) -> Any:
        """A view with the last two dimensions exchanged."""
        return array.swapaxes(-1, -2)

    def transpose_first(self, array: Any) -> Any:
        """A view with the first two dimensions exchanged."""
        return array.swapaxes(0, 1)

    def repeat(self, array: Any, shape: tuple[int, ...]) -> Any:
        """A view in a shape that it broadcasts to."""
        return np.broadcast_to(array, shape)

    def cut(self, vector: Any, start: int, count: int) -> Any:
        return vector[start : start + count]

    def find_true(self, mask: Any) -> Any:
        """The positions of a bool vector's true elements."""
        return mask.nonzero()[0]

    def parse_dtype(self, dtype: Any) -> np.dtype:
        try:
            return np.dtype(dtype)  # type: ignore[no-any-return]
        except TypeError:
            raise InputError(f"{dtype!r} is no element type of {self.name}") from None

    def promote(self, dtype: np.dtype, other: Any) -> np.dtype:
        """The type of arithmetic on a matrix and `other`: a type, a number or a dense array."""
        other = getattr(other, "dtype", other)
        try:
            return np.result_type(dtype, other)
        except TypeError:  # NumPy knows few of bf16's common types.
            both = (to_standard(np.empty(0, it)) for it in (dtype, other))
            return np.result_type(*both)

    def choose_quotient(self, dtype: np.dtype) -> np.dtype:
        """The type of a quotient, where both sides are promoted to this bool or integer type."""
        return DTYPES["f64"]

    def choose_total(self, dtype: np.dtype) -> np.dtype:
        """The type in which bools or integers are added up."""
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)

    def hold(self, array: Any) -> Any:
        """An array that keeps this one's memory, even if that is given other data."""
        return array

    def are_plain(self, outer: Any, inner: Any, values: Any) -> bool:
        """Whether a matrix's arrays mean no more than any memory they have, but for gradients."""
        return type(outer) is type(inner) is type(values) is self.array_type

    def allocator(self, dtype: np.dtype | None, device: Device) -> Allocator:
        """What warm calls use in place of `empty`. It gets another array of the call, whose type
        it takes if this is None, or else None."""
        return lambda like, shape, _: self.empty(
            shape, like.dtype if dtype is None else dtype, device
        )

    def plainness(self, dtype: np.dtype) -> Callable[[Any], bool] | None:
        """A quick test of whether an array means no more than its memory, if one may not."""
        return None

    def check_plain(self, array: Any, what: str) -> None:  # noqa: B027
        """Refuses an array whose memory does not hold its elements."""

    def dtype_of(self, array: Any) -> np.dtype:
        dtype: np.dtype = array.dtype
        return dtype

    def convert(self, array: Any, dtype: np.dtype | None = None) -> Any:
        """A row-major copy, with no gradient."""
        return array.astype(dtype or array.dtype, order="C")

    def is_implicit(self, array: Any) -> bool:
        """Whether an array's elements are in no memory, until `convert` puts them in some."""
        return False

    def to_numpy(self, array: Any) -> np.ndarray:
        """A copy of an array whose type NumPy has."""
        return np.array(array)

    def from_numpy(self, array: np.ndarray, device: Device) -> Any:
        """A copy of a NumPy array."""
        return np.array(array)

    def watch_values(self, array: Any, holds: Check) -> tuple[Check, Check]:
        """Two checks that go beyond `holds`: that the array has not moved, and then also that a
        product of it need not be recorded."""
        return holds, holds

    def watch_indices(self, array: Any) -> Check:
        """Checks that a dense array has not been changed, as far as the library tells."""
        return always

    def watch(self, matrix: Any, arrays: SparseArrays) -> Check:
        """Checks that a sparse matrix still has the arrays that `split` gave, with the same
        indices. Where only `equal` can tell, the check fails."""
        return always

    def tie_versions(self, values: Any, indices: Any) -> None:  # noqa: B027
        """Lets a backward pass that has kept a sparse matrix's values see each write to that."""

    def equal(self, left: Any, right: Any) -> bool:
        """Compares indices of one shape and type."""
        return bool((left == right).all())

    def succeed(self, old: Any, new: Any) -> Any:
        """The array that stands for a matrix's values, once they have moved."""
        return new

    def copy_sparse(self, matrix: Any, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(matrix, memo)

    def records(self, array: Any) -> bool:
        """Whether a product of this array must be recorded, for a gradient or a trace."""
        return False

    def check_unrecorded(self, array: Any, what: str) -> None:  # noqa: B027
        """Refuses such an array, for a call that would not record it."""

    def empty_cache(self) -> None:  # noqa: B027
        """Gives back the GPU memory that the library holds idle."""

    def will_write(self, array: Any) -> None:  # noqa: B027
        """Refuses a read-only `out`, or tells the library that it changes."""

    def is_sparse(self, value: object) -> bool:
        return not isinstance(value, self.array_type)

    def split(self, matrix: Any) -> SparseArrays:
        raise InputError(f"cannot borrow the arrays of a {self.name} matrix")

    def copy_to_scipy(self, tensor: Any, what: str) -> Any:
        """A `coo_array` of a sparse tensor of any rank, or None unless that is on the host."""
        return None

    def split_plain(self, matrix: Any) -> SparseArrays | None:
        """As `split`, for CSR or CSC whose arrays `are_plain`. Its values are yet to be held."""
        return None

    def join(self, arrays: SparseArrays, shape: tuple[int, ...]) -> Any:
        raise InputError(f"{self.name} has no sparse matrices")

    def copies_to(self, device: Device) -> bool:
        """Whether arrays are uploaded to the device and results downloaded."""
        return False

    def device_of(self, array: Any, what: str) -> str:
        return _name_device(self._read(array, what)[1])

    def find_device(self, array: Any, what: str) -> Device:
        """The shared Device that an array is on."""
        return as_device(self.device_of(array, what))

    def context(self, device: Device) -> _native.Context:
        """The device's context, on this library's current stream."""
        return device.context.on(self, ordinal_of(device))

    def locate(self, array: Any, device: Device, what: str) -> _Fields:
        """Refuses an array, of any type, that is on another device."""
        fields = self._read(array, what)
        if fields[1] != ordinal_of(device):
            raise InputError(f"{what} is on {_name_device(fields[1])}, not on {device.place}")
        return fields

    def borrow(self, array: Any, device: Device, what: str) -> Array:
        """Views an array that is on the device."""
        address, _, code, shape, strides = self.locate(array, device, what)
        if code not in _DTYPES:
            raise InputError(f"{what} has {array.dtype} elements, which no product takes")
        return Array(device, address, tuple(shape), tuple(strides), _DTYPES[code], array)

    def place(self, array: Any, device: Device, what: str) -> Array:
        """As `borrow`, but uploads an array if `copies_to` says so."""
        if self.copies_to(device):
            return Array.upload(array, device)
        return self.borrow(array, device, what)

    def _read(self, array: Any, what: str) -> _Fields:
        self.check_plain(array, what)
        try:
            return _native.read(self, array)
        except (BufferError, RuntimeError, ValueError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"cannot use {what} in place: {reason}") from None


class HostLibrary(Library):
    """The library of `np.ndarray`, whose sparse matrices are copied to a device and back."""

    chooses_device = False

    @abc.abstractmethod
    def upload(
        self, matrix: Any, device: Device, element: str, index: str, what: str, storage: Storage
    ) -> Descriptor:
        """Copies a sparse matrix to the device, with these MLIR element and index types.

        Here and below, a block size of 0 stands for the matrix's own.
        """

    @abc.abstractmethod
    def download(self, matrix: Descriptor, values: np.ndarray | None = None) -> Any:
        """As `Matrix.download`, with `values` in place of its own if they are given."""

    @abc.abstractmethod
    def asmatrix(self, matrix: Any, device: Device) -> Any:
        """A Matrix in CSR, with checked indices and the types that `matrix` has."""

    @abc.abstractmethod
    def view_values(self, matrix: Any, storage: Storage) -> np.ndarray | None:
        """The values of one matrix as a vector, if it has this storage and that needs no copy."""

    @abc.abstractmethod
    def list_entries(self, matrix: Descriptor) -> np.ndarray:
        """The coordinates of the entries, with a row for each dimension."""

    @abc.abstractmethod
    def to_entries(self, tensor: Any, what: str) -> Entries:
        """Those of a sparse array of any rank, with checked coordinates."""

    @abc.abstractmethod
    def from_entries(self, entries: Entries, format: str) -> Any:
        """A sparse array in `coo`, `csr` or `csc`. Floats narrower than f32 become that."""


_Library = TypeVar("_Library", bound=Library)
_LIBRARIES: list[Library] = []
_BY_TYPE: dict[type, Library | None] = {}
# By the package of an array's class: its library's name, and the module that registers that.
_OFFERED: dict[str, tuple[str, str]] = {}


def register(library: _Library) -> _Library:
    _LIBRARIES.append(library)
    _BY_TYPE.clear()
    return library


def offer(name: str, module: str, *packages: str) -> None:
    """Has `module` imported when the first object of one of the `packages` is met."""
    _OFFERED.update(dict.fromkeys(packages, (name, module)))


def _load(packages: Iterable[str]) -> None:
    for package in packages:
        if package in _OFFERED and sys.modules.get(package):
            importlib.import_module(_OFFERED[package][1])


def find_library(value: object) -> Library | None:
    """The library of a dense or sparse array, if it is one that we know."""
    try:
        return _BY_TYPE[type(value)]
    except KeyError:
        kind = type(value)
    _load(str(it.__module__).partition(".")[0] for it in kind.__mro__)
    found = (it for it in _LIBRARIES if issubclass(kind, (it.array_type, *it.sparse_types)))
    return _BY_TYPE.setdefault(kind, next(found, None))


def library_of(value: object, what: str) -> Library:
    """The library of a dense array."""
    library = find_library(value)
    if library is None or library.is_sparse(value):
        found = f"{'sparse ' if library else ''}{type(value).__name__}"
        *names, last = dict.fromkeys(name for name, _ in _OFFERED.values())
        raise InputError(
            f"{what} must be a dense {', '.join(names)} or {last} array, not a {found}"
        )
    return library


def records(*arrays: object) -> bool:
    """Whether a product of these must be recorded, for a gradient or a graph."""
    if tracing.tracer.is_traced():
        return tracing.tracer.is_tensor(arrays[0])
    return any((library := find_library(it)) and library.records(it) for it in arrays)


def host_library() -> HostLibrary:
    return cast(HostLibrary, find_library(np.empty(0)))


def borrow(value: object, device: Device, what: str, dtype: np.dtype | None = None) -> Array:
    """Views a dense array of any library, known or not, as `Array.borrow` does."""
    library = find_library(value)
    if library is None or library.has_interface:
        return Array.borrow(value, device, what, dtype)
    return library_of(value, what).borrow(value, device, what)


def empty_caches() -> None:
    """The runtime calls this before it reports that its own pool is out of memory."""
    _load(_OFFERED)
    for library in _LIBRARIES:
        library.empty_cache()


def ordinal_of(device: Device) -> int:
    return device.ordinal if device.kind == "cuda" else HOST


def _name_device(ordinal: int) -> str:
    return f"cuda:{ordinal}" if ordinal >= 0 else "host" if ordinal == HOST else "another device"
