"""`Matrix`, the sparse matrix that users hold. Its products and its algebra are in _ops."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from sparse_gpu._core import pickling, tracing
from sparse_gpu._core.array import Array
from sparse_gpu._core.descriptor import Descriptor
from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.library import Library, borrow, find_library, host_library, library_of
from sparse_gpu._core.operand import LeftFactor
from sparse_gpu._core.own import OWN
from sparse_gpu._core.sources import Fixed, OfArrays, Revalued, Source, Transposed
from sparse_gpu._core.state import Pattern, State, Values
from sparse_gpu._core.storage import CSR, SparseArrays, Storage
from sparse_gpu._core.tracing import untraced


class Matrix(LeftFactor):
    """A sparse matrix on a device, or a batch of them. It keeps the analysis of its pattern.

    One that comes from PyTorch or CuPy follows the changes that are made there.
    """

    # _ops/operators.py defines these.
    __add__: ClassVar[Callable[["Matrix", Any], Any]]
    __radd__: ClassVar[Callable[["Matrix", Any], Any]]
    __sub__: ClassVar[Callable[["Matrix", Any], Any]]
    __rsub__: ClassVar[Callable[["Matrix", Any], Any]]
    __neg__: ClassVar[Callable[["Matrix"], "Matrix"]]
    __abs__: ClassVar[Callable[["Matrix"], "Matrix"]]
    __pow__: ClassVar[Callable[["Matrix", Any], "Matrix"]]
    __mul__: ClassVar[Callable[["Matrix", Any], "Matrix"]]
    __rmul__: ClassVar[Callable[["Matrix", Any], "Matrix"]]
    __truediv__: ClassVar[Callable[["Matrix", Any], "Matrix"]]
    __rmatmul__: ClassVar[Callable[["Matrix", Any], Any]]
    __getitem__: ClassVar[Callable[["Matrix", Any], "Matrix"]]
    multiply: ClassVar[Callable[["Matrix", Any], "Matrix"]]
    power: ClassVar[Callable[..., "Matrix"]]
    select: ClassVar[Callable[..., "Matrix"]]
    astype: ClassVar[Callable[..., "Matrix"]]
    sum: ClassVar[Callable[..., Any]]
    diagonal: ClassVar[Callable[..., Any]]
    toarray: ClassVar[Callable[["Matrix"], Any]]
    # SciPy's and CuPy's solvers look for these.
    matvec: ClassVar[Callable[["Matrix", Any], Any]]
    matmat: ClassVar[Callable[["Matrix", Any], Any]]
    rmatvec: ClassVar[Callable[["Matrix", Any], Any]]
    rmatmat: ClassVar[Callable[["Matrix", Any], Any]]
    # Python would otherwise iterate by `__getitem__`.
    __iter__ = None

    def __init__(self, device: Device, source: Source) -> None:
        """Users call `asmatrix` or `from_csr`."""
        self.device = device
        self.source = source
        self._transpose: Matrix | None = None

    @staticmethod
    @untraced
    def read(device: Device, source: Source) -> "Matrix":
        """A matrix for which what is wrong with the source is an error at once."""
        source.now()
        return Matrix(device, source)

    @staticmethod
    def wrap(descriptor: Descriptor, values: Values | None = None) -> "Matrix":
        source = Fixed(Pattern(descriptor), values or Values.of(descriptor))
        return Matrix(descriptor.device, source)

    def now(self) -> State:
        """While a graph is being made, the state has only its sizes and its tensors."""
        return self.source.traced() if tracing.tracer.is_recorded() else self.source.now()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.now().shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nnz(self) -> int:
        return self.now().pattern.nnz

    @property
    def dtype(self) -> np.dtype:
        return self.now().values.dtype

    @property
    def data(self) -> Any:
        """The values as an array of their library. NumPy's may be a read-only copy."""
        values = self.now().values
        if values.data is None and not (values.is_borrowed or values.is_frozen):
            return self._copy_data()
        return values.data

    @data.setter
    def data(self, values: Any) -> None:
        """`a.data *= 2` ends by assigning the same array."""
        if values is None or values is not self.data:
            raise InputError("a matrix's data can change only in place; use with_values")

    @untraced
    def _copy_data(self) -> np.ndarray:
        values = self.source.now().values
        copy: np.ndarray = values.flatten(values.dtype)
        copy.flags.writeable = False
        return copy

    @property
    def library(self) -> Library:
        return self.now().values.library

    @property
    @untraced
    def storage(self) -> Storage:
        return self.source.now().root.storage

    @property
    @untraced
    def index_dtype(self) -> np.dtype:
        return self.source.now().root.index_dtype

    @property
    @untraced
    def outer(self) -> Array:
        return self.source.now().root.outer

    @property
    @untraced
    def inner(self) -> Array:
        return self.source.now().root.inner

    @property
    @untraced
    def values(self) -> Array:
        """What kernels read, which is a copy if they cannot read the values in place."""
        return self.source.now().describe().values

    @untraced
    def __repr__(self) -> str:
        state = self.source.state or self.source.now()
        return (
            f"<sparse_gpu.Matrix {state.shape} {state.values.dtype} {state.root.storage}, "
            f"{state.pattern.nnz} entries on {self.device.kind}>"
        )

    def __copy__(self) -> "Matrix":
        return Matrix(self.device, self.source)

    @untraced
    def __getstate__(self) -> dict[str, Any]:
        return pickling.save(self.source.now())

    @untraced
    def __setstate__(self, saved: dict[str, Any]) -> None:
        Matrix.__init__(self, *pickling.load(saved))

    @untraced
    def __deepcopy__(self, memo: dict[int, Any]) -> "Matrix":
        """Copies the values, and what it follows. The plans are shared."""
        return Matrix.read(self.device, copy.deepcopy(self.source, memo))

    @property
    def T(self) -> "Matrix":
        """The transpose, on the same arrays. It is kept, and so are its plans."""
        if tracing.tracer.is_recorded():
            return Matrix(self.device, Transposed(self.source))
        if self._transpose is None:
            self._transpose = Matrix.read(self.device, Transposed(self.source))
        return self._transpose

    def with_values(self, values: Any) -> "Matrix":
        """The same pattern and plans, with borrowed values. Rows of values make a batch."""
        return self.revalue(self.now(), values, self.source.leader)

    @untraced
    def freeze(self) -> "Matrix":
        """The same pattern and plans, with a copy of the values that never changes.

        Its transposed products, and those in other formats than CSR, gather the values only once.
        """
        state = self.source.now()
        state.check_unrecorded("the matrix")
        values = state.values if state.values.is_frozen else state.values.freeze(self.device)
        return Matrix(self.device, Fixed(state.pattern, values, state.flipped))

    def revalue(self, state: State, values: Any, leader: Source | None = None) -> "Matrix":
        source = Revalued(state, values, leader)
        if tracing.tracer.is_recorded() and tracing.tracer.is_tensor(values):
            return Matrix(self.device, source)
        return Matrix.read(self.device, source)

    @untraced
    def export(self) -> Any:
        """A copy in the library that the values came from: SciPy, PyTorch or CuPy."""
        state = self.source.now()
        return export(state, state.values.library)

    @untraced
    def download(self) -> Any:
        """Returns a zero-based SciPy copy, in which 16-bit values become f32.

        It has the same format, but Blocked-ELL becomes BSR, and a batch a `coo_array`.
        """
        return export(self.source.now(), host_library())

    @staticmethod
    @untraced
    def from_csr(
        shape: tuple[int, int],
        offsets: object,
        columns: object,
        values: object,
        *,
        device: Device | str = "auto",
    ) -> "Matrix":
        """Takes three arrays that are already on the device. The values are borrowed.

        Nothing waits for the check of the indices. A later product or wait reports a bad one.
        """
        library = find_library(values)
        if device == "auto" and library and library.chooses_device:
            device = library.find_device(values, "values")
        device = as_device(device)
        source = OfArrays(SparseArrays(CSR, offsets, columns, values), tuple(shape), device)
        if library and source.start(library):
            return Matrix(device, source)
        if len(shape) not in (2, 3):
            raise InputError(f"expected a matrix or a batch, but the shape is {shape}")
        arrays: list[Any] = []
        for name, given in {"offsets": offsets, "columns": columns, "values": values}.items():
            array: Any = given
            if library := find_library(given):
                library.locate(given, device, name)
            else:
                array = borrow(given, device, name)
                array = array if name == "values" else copy.deepcopy(array)
            if len(array.shape) != 1:
                raise InputError(f"{name} must have one dimension, not {len(array.shape)}")
            arrays.append(array)
        return Matrix.read(device, OfArrays(SparseArrays(CSR, *arrays), tuple(shape), device))

    @staticmethod
    def upload(
        matrix: Any,
        device: Device,
        element: str,
        index: str,
        what: str,
        storage: Storage | None = None,
    ) -> "Matrix":
        host = host_library()
        return Matrix.wrap(host.upload(matrix, device, element, index, what, storage or Storage()))


def export(state: State, library: Library) -> Any:
    """A copy of the matrix in a library, whose indices have been checked."""
    values, descriptor = state.values, state.describe()
    device = descriptor.device
    values.library.context(device).join()
    exact = None
    if values.dtype != descriptor.dtype:
        flat = values.flatten(values.dtype)
        exact = library_of(flat, "values").to_numpy(flat)
    if library in (host_library(), OWN):
        return host_library().download(descriptor, exact)
    if len(state.shape) != 2:
        raise InputError(f"cannot export a batch of {state.shape[0]} matrices; take its data")
    library.context(device).validate(descriptor.handle)

    def copy(source: Array) -> Any:
        result = library.empty(source.shape, source.dtype, device)
        address, size = library.borrow(result, device, "the copy").address, source.dtype.itemsize
        pitch = max(source.strides[0], 1) * size
        library.context(device).gather(address, source.address, size, source.shape[0], pitch)
        return result

    data = copy(descriptor.values) if exact is None else library.from_numpy(exact, device)
    arrays = SparseArrays(descriptor.storage, copy(descriptor.outer), copy(descriptor.inner), data)
    return library.join(arrays, state.shape)
