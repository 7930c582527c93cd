"""NumPy's arrays and SciPy's sparse matrices, which are the host's library."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from numpy import empty, ndarray  # Warm calls use these, and `np.` is slow to look in.

from sparse_gpu._core import Array, Descriptor, Device, InputError, Matrix, Storage
from sparse_gpu._core.device import as_device
from sparse_gpu._core.elements import DTYPES, convert, element_of, needs_conversion, to_standard
from sparse_gpu._core.errors import naming
from sparse_gpu._core.library import Allocator, HostLibrary, register
from sparse_gpu._core.own import OWN
from sparse_gpu._core.state import Pattern, Values
from sparse_gpu._core.storage import Entries


class _NumPy(HostLibrary):
    name = "NumPy"
    array_type = np.ndarray
    sparse_types = scipy.sparse.sparray, scipy.sparse.spmatrix

    def export(self, array: np.ndarray) -> object:
        try:
            return array.__dlpack__()
        except BufferError:  # It is read-only, or has one of ml_dtypes' types.
            return OWN.export(Array.borrow(array, as_device("host"), "it"))

    def empty(self, shape: tuple[int, ...], dtype: np.dtype, device: Device) -> np.ndarray:
        return empty(shape, dtype)

    def view(self, array: Array) -> np.ndarray:
        if 0 in array.shape:
            return empty(array.shape, array.dtype)
        steps = [it * array.dtype.itemsize for it in array.strides]
        return ndarray(array.shape, array.dtype, np.asarray(array.expose_bytes()), 0, steps)

    def allocator(self, dtype: np.dtype | None, device: Device) -> Allocator:
        return lambda like, shape, _: empty(shape, like.dtype if dtype is None else dtype)

    def plainness(self, dtype: np.dtype) -> Callable[[Any], bool]:
        return lambda array: type(array) is ndarray or not isinstance(array, np.ma.MaskedArray)

    def check_plain(self, array: Any, what: str) -> None:
        if isinstance(array, np.ma.MaskedArray):
            raise InputError(f"{what} has a mask, which would be lost; pass its filled()")

    def will_write(self, array: np.ndarray) -> None:
        if not array.flags.writeable:
            raise InputError("out is read-only")

    def copies_to(self, device: Device) -> bool:
        return device.kind != "host"

    def asmatrix(self, matrix: Any, device: Device) -> Matrix:
        if matrix.format != "csr":
            _check_convertible(matrix, "the matrix")
        csr = matrix.tocsr()
        converted = needs_conversion(csr.dtype)
        types = "f32" if converted else element_of(csr.dtype), element_of(csr.indices.dtype)
        descriptor = self.upload(csr, device, *types, "the matrix", Storage())
        device.context.check(descriptor.handle, True)
        if not converted:
            return Matrix.wrap(descriptor)
        Pattern(descriptor).check_values(csr.dtype)
        values = Values.upload(csr.data[: descriptor.nnz], device)
        values.copies[descriptor.dtype] = descriptor.values
        return Matrix.wrap(descriptor, values)

    def view_values(self, matrix: Any, storage: Storage) -> np.ndarray | None:
        if _has(matrix, _complete(storage, matrix)) and matrix.ndim == 2:
            return matrix.data.reshape(-1)[: matrix.nnz] if matrix.data.flags.c_contiguous else None
        return None

    def list_entries(self, matrix: Descriptor) -> np.ndarray:
        return np.stack(self.download(matrix).tocoo().coords)

    def to_entries(self, tensor: Any, what: str) -> Entries:
        _check_convertible(tensor, what)
        coo = tensor.tocoo()
        return Entries(coo.shape, coo.coords, coo.data)

    def from_entries(self, entries: Entries, format: str) -> Any:
        shape, coordinates, values = entries
        values = values.astype(np.float32) if values.dtype == np.float16 else to_standard(values)
        return scipy.sparse.coo_array((values, tuple(coordinates)), shape=shape).asformat(format)

    def upload(
        self, matrix: Any, device: Device, element: str, index: str, what: str, storage: Storage
    ) -> Descriptor:
        """A `coo_array` of three dimensions is a batch, which becomes CSR."""
        if not scipy.sparse.issparse(matrix) or matrix.ndim not in (2, 3):
            raise InputError(f"{what}: expected a sparse matrix, not a {type(matrix).__name__}")
        shape, storage = matrix.shape, _complete(storage, matrix)
        if matrix.ndim == 3:
            if storage.format != "csr":
                raise InputError(f"{what}: a batch can be uploaded only as csr, not as {storage}")
            _check_convertible(matrix, what)
            matrix = matrix.reshape((shape[0] * shape[1], shape[2]))
        counts = {"rows": matrix.shape[0], "columns": matrix.shape[1], "entries": matrix.nnz}
        for unit, count in counts.items():
            if count > np.iinfo(DTYPES[index]).max:
                raise InputError(f"{what}: {count} {unit} do not fit {index} indices")
        parts = zip(_split(storage, matrix, what), (index, index, element), strict=True)
        arrays = [Array.upload(convert(array, kind, what), device) for array, kind in parts]
        return Descriptor.from_arrays(device, storage, shape, *arrays)

    def download(self, matrix: Descriptor, values: np.ndarray | None = None) -> Any:
        fields = matrix.fields
        # SciPy writes wherever an index points.
        matrix.device.context.validate(matrix.handle)
        values = to_standard(matrix.values.download() if values is None else values)
        if values.dtype == np.float16:
            values = values.astype(np.float32)
        outer, inner = (
            a.download().astype(matrix.index_dtype, copy=False)
            for a in (matrix.outer, matrix.inner)
        )
        arrays = outer - fields.base, inner - fields.base, values
        join = partial(_join, matrix.storage, (fields.rows, fields.cols))
        if len(matrix.shape) == 2:
            return join(*arrays)
        if fields.batch == 0:
            return scipy.sparse.coo_array(matrix.shape, dtype=values.dtype)
        if fields.stacked:
            stack = _join(matrix.storage, (fields.batch * fields.rows, fields.cols), *arrays)
        else:
            rows = (np.broadcast_to(a, (fields.batch, a.shape[-1])) for a in arrays)
            stack = scipy.sparse.vstack([join(*it).tocoo() for it in zip(*rows, strict=True)])
        return stack.tocoo().reshape(matrix.shape)


def _check_convertible(matrix: Any, what: str) -> None:
    """SciPy's conversions trust a matrix's indices, and write wherever those point."""
    with naming(what, ValueError):
        if matrix.format == "coo":
            type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
        elif matrix.format in ("csr", "csc", "bsr"):
            matrix.copy().check_format()
            if (np.diff(matrix.indptr) < 0).any():  # That passes them if the last is 0.
                raise ValueError("the offsets must ascend")


def _complete(storage: Storage, matrix: Any) -> Storage:
    (height, width), own = storage.block, getattr(matrix, "blocksize", (1, 1))
    return Storage(storage.format, (height or own[0], width or own[1]))


def _has(matrix: Any, storage: Storage) -> bool:
    return Storage(matrix.format, getattr(matrix, "blocksize", (1, 1))) == storage


def _split(storage: Storage, matrix: Any, what: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The outer indices, inner indices and values of a SciPy matrix in a storage."""
    if not _has(matrix, storage):
        _check_convertible(matrix, what)
    if storage.format == "coo":
        coo = matrix.tocoo()
        return coo.row, coo.col, coo.data
    (rows, cols), (height, width) = matrix.shape, storage.block
    if rows % height or cols % width:
        raise InputError(f"{what}: a {rows}x{cols} matrix does not divide into {storage}")
    packed = matrix.tobsr(storage.block) if storage.has_blocks else matrix.asformat(storage.format)
    count = packed.indptr[-1]
    offsets, indices, values = packed.indptr, packed.indices[:count], packed.data[:count]
    if storage.format != "blocked_ell":
        return offsets, indices, values.ravel()

    lengths = np.diff(offsets)
    used = np.arange(lengths.max(initial=0)) < lengths[:, None]
    columns = np.full(used.shape, -1, indices.dtype)
    blocks = np.zeros((*used.shape, height, width), values.dtype)
    columns[used], blocks[used] = indices, values
    return offsets[:0], columns.ravel(), blocks.swapaxes(1, 2).ravel()


def _join(storage: Storage, shape: tuple[int, int], *arrays: np.ndarray) -> Any:
    """The inverse of `_split`. Blocked-ELL becomes BSR, and any negative column is padding."""
    outer, inner, values = arrays
    if storage.format == "coo":
        return scipy.sparse.coo_array((values, (outer, inner)), shape=shape)
    if not storage.has_blocks:
        kind = scipy.sparse.csr_array if storage.format == "csr" else scipy.sparse.csc_array
        return kind((values, inner, outer), shape=shape)
    height, width = storage.block
    blocks = values.reshape(-1, height, width)
    if storage.format == "blocked_ell":
        down = shape[0] // height
        used = inner.reshape(down, inner.size // max(down, 1)) >= 0
        blocks = values.reshape(down, height, used.shape[1], width).swapaxes(1, 2)[used]
        inner, outer = inner[used.ravel()], np.append(0, used.sum(axis=1).cumsum())
    return scipy.sparse.bsr_array((blocks, inner, outer), shape=shape)


NUMPY = register(_NumPy())
