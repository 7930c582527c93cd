"""CuPy's arrays, sparse matrices and streams."""

import operator
import sys
from contextlib import AbstractContextManager
from typing import Any

import cupy
import numpy as np

from sparse_gpu._core import Array, Device, InputError, Storage
from sparse_gpu._core.library import Check, Library, register
from sparse_gpu._core.storage import SparseArrays

_COMPRESSED = operator.attrgetter("indptr", "indices", "data")
# By format, what gives the outer indices, the inner indices and the values of a matrix.
_ARRAYS = {"csr": _COMPRESSED, "csc": _COMPRESSED, "coo": operator.attrgetter("row", "col", "data")}


def _is_capturing(array: Any) -> bool:
    return cupy.cuda.get_current_stream(array.device.id).is_capturing()


class _CuPy(Library):
    name = "CuPy"
    array_type = cupy.ndarray
    watch_follows_indices = True

    @property
    def sparse_types(self) -> tuple[type, ...]:  # type: ignore[override]
        sparse = sys.modules.get("cupyx.scipy.sparse")
        return tuple(getattr(sparse, it) for it in ("spmatrix", "sparray") if hasattr(sparse, it))

    def export(self, array: Any) -> object:
        return array.__dlpack__(stream=-1)

    def current_stream(self, ordinal: int) -> tuple[int, object]:
        stream = cupy.cuda.get_current_stream(ordinal)
        return stream.ptr, stream

    def use_stream(self, stream: Any) -> AbstractContextManager[Any]:
        if not isinstance(stream, cupy.cuda.Stream | cupy.cuda.ExternalStream):
            raise InputError(f"stream must be a CuPy stream, not a {type(stream).__name__}")
        return stream

    def empty(self, shape: tuple[int, ...], dtype: np.dtype, device: Device) -> Any:
        if cupy.cuda.runtime.getDevice() == device.ordinal:
            return cupy.empty(shape, dtype)
        with cupy.cuda.Device(device.ordinal):
            return cupy.empty(shape, dtype)

    def ones(self, count: int, dtype: np.dtype, device: Device) -> Any:
        with cupy.cuda.Device(device.ordinal):
            return cupy.ones(count, dtype)

    def view(self, array: Array) -> Any:
        if 0 in array.shape:
            return self.empty(array.shape, array.dtype, array.device)
        (nbytes,) = array.expose_bytes().__cuda_array_interface__["shape"]
        memory = cupy.cuda.UnownedMemory(array.address, nbytes, array, array.device.ordinal)
        steps = tuple(it * array.dtype.itemsize for it in array.strides)
        return cupy.ndarray(array.shape, array.dtype, cupy.cuda.MemoryPointer(memory, 0), steps)

    def find_true(self, mask: Any) -> Any:
        with mask.device:
            return super().find_true(mask)

    def reserve(self, nbytes: int, ordinal: int) -> tuple[int, object]:
        if cupy.cuda.runtime.getDevice() == ordinal:
            memory = cupy.cuda.alloc(nbytes)
        else:
            with cupy.cuda.Device(ordinal):
                memory = cupy.cuda.alloc(nbytes)
        return memory.ptr, memory

    def empty_cache(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()

    def convert(self, array: Any, dtype: np.dtype | None = None) -> Any:
        with array.device:
            return super().convert(array, dtype)

    def to_numpy(self, array: Any) -> np.ndarray:
        return array.get()

    def from_numpy(self, array: np.ndarray, device: Device) -> Any:
        with cupy.cuda.Device(device.ordinal):
            return cupy.array(array, blocking=True)

    def watch(self, matrix: Any, arrays: SparseArrays) -> Check:
        """CuPy gives a matrix new arrays for every change of its pattern, but sorts in place."""
        get_arrays = _ARRAYS[matrix.format]
        seen, data, shape = get_arrays(matrix), matrix.data, matrix.shape

        def has_same_arrays() -> bool:
            return all(map(operator.is_, get_arrays(matrix), seen)) and matrix.shape == shape

        with data.device:
            if matrix.format == "coo" or matrix.has_sorted_indices:
                return has_same_arrays
        # Another matrix on these arrays, such as the transpose, may sort them and leave no sign.
        return lambda: _is_capturing(data) and has_same_arrays() and not matrix.has_sorted_indices

    def equal(self, left: Any, right: Any) -> bool:
        if _is_capturing(left):
            raise InputError("the CuPy matrix has changed; make one call outside the capture")
        with left.device:
            return super().equal(left, right)

    def split(self, matrix: Any) -> SparseArrays:
        if matrix.format not in _ARRAYS:
            raise InputError(f"a CuPy matrix must be csr, csc or coo, not {matrix.format}")
        return SparseArrays(Storage(matrix.format), *_ARRAYS[matrix.format](matrix))

    def split_plain(self, matrix: Any) -> SparseArrays | None:
        if getattr(matrix, "format", None) not in ("csr", "csc"):
            return None
        arrays = self.split(matrix)
        return arrays if self.are_plain(*arrays[1:]) else None

    def join(self, arrays: SparseArrays, shape: tuple[int, ...]) -> Any:
        from cupyx.scipy import sparse

        storage, outer, inner, values = arrays
        if storage.has_blocks:
            raise InputError(f"CuPy has no {storage} matrices")
        parts = (values, (outer, inner)) if storage.format == "coo" else (values, inner, outer)
        return getattr(sparse, f"{storage.format}_matrix")(parts, shape=shape)


CUPY = register(_CuPy())
