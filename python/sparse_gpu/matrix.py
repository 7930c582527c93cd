"""Sparse matrices in a device's memory."""

from typing import Any

import numpy as np
import scipy.sparse

from sparse_gpu.array import Array
from sparse_gpu.device import Device, as_device
from sparse_gpu.elements import DTYPES, convert, element_of, to_standard
from sparse_gpu.errors import InputError

# SgpuType of Runtime.h.
_RUNTIME_TYPES = ("f16", "bf16", "f32", "f64", "complex<f32>", "complex<f64>", "i8", "i32", "i64")


def runtime_type(dtype: np.dtype, role: str = "elements") -> int:
    element = element_of(dtype)
    if element not in (_RUNTIME_TYPES[:-1] if role == "elements" else ("i32", "i64")):
        raise InputError(f"a matrix cannot have {element} {role}")
    return _RUNTIME_TYPES.index(element)


class Matrix:
    """A CSR matrix on a device. It keeps the analysis of its pattern between calls.

    Its values may be changed in place; its offsets and columns may not.
    """

    def __init__(
        self, device: Device, handle: int, dtype: np.dtype, index_dtype: np.dtype, owner: object
    ) -> None:
        """Wraps a runtime descriptor. Users call `asmatrix` or `from_csr`."""
        rows, cols, nnz, offsets, columns, values = device.context.get_csr(handle)
        self.device = device
        self.handle = handle
        self.shape = (rows, cols)
        self.nnz = nnz
        self.offsets = Array(device, offsets, (rows + 1,), (1,), index_dtype, owner)
        self.columns = Array(device, columns, (nnz,), (1,), index_dtype, owner)
        self.values = Array(device, values, (nnz,), (1,), dtype, owner)

    def __repr__(self) -> str:
        return (
            f"<sparse_gpu.Matrix {self.shape} {self.values.dtype}, "
            f"{self.nnz} entries on {self.device.kind}>"
        )

    def __matmul__(self, other: object) -> Any:
        from sparse_gpu.products import multiply  # That module builds on this one.

        return multiply(self, other)

    @staticmethod
    def from_csr(
        shape: tuple[int, int],
        offsets: object,
        columns: object,
        values: object,
        *,
        device: Device | str = "auto",
    ) -> "Matrix":
        """Borrows three contiguous arrays that are already on the device."""
        device = as_device(device)
        given = {"offsets": offsets, "columns": columns, "values": values}
        arrays = [Array.borrow(value, device, name) for name, value in given.items()]
        for name, array in zip(given, arrays, strict=True):
            if len(array.shape) != 1 or (array.shape[0] > 1 and array.strides != (1,)):
                raise InputError(f"{name} must be contiguous and have one dimension")
        (rows, cols), (starts, indices, entries) = shape, arrays
        if starts.dtype != indices.dtype:
            raise InputError(f"offsets are {starts.dtype} but columns are {indices.dtype}")
        if starts.shape != (rows + 1,):
            raise InputError(f"{rows} rows need {rows + 1} offsets, not {starts.shape[0]}")
        if indices.shape != entries.shape:
            raise InputError(f"there are {indices.shape[0]} columns but {entries.shape[0]} values")
        descriptor = device.context.create_csr(
            runtime_type(entries.dtype),
            runtime_type(starts.dtype, "indices"),
            rows,
            cols,
            entries.shape[0],
            starts.address,
            indices.address,
            entries.address,
        )
        return Matrix(device, descriptor.address, entries.dtype, starts.dtype, (descriptor, arrays))

    @staticmethod
    def upload(matrix: Any, device: Device, element: str, index: str, what: str) -> "Matrix":
        """Copies a SciPy matrix to the device, with these MLIR element and index types."""
        if not scipy.sparse.issparse(matrix) or matrix.ndim != 2:
            raise InputError(f"{what}: expected a sparse matrix, not a {type(matrix).__name__}")
        counts = {"rows": matrix.shape[0], "columns": matrix.shape[1], "entries": matrix.nnz}
        for unit, count in counts.items():
            if count > np.iinfo(DTYPES[index]).max:
                raise InputError(f"{what}: {count} {unit} do not fit {index} indices")
        csr = matrix.tocsr()
        arrays = (
            convert(csr.indptr, index, what),
            convert(csr.indices[: csr.nnz], index, what),
            convert(csr.data[: csr.nnz], element, what),
        )
        return Matrix.from_csr(
            csr.shape, *(Array.upload(array, device) for array in arrays), device=device
        )

    def download(self) -> Any:
        """Returns a copy as a SciPy `csr_array`, in which 16-bit values become f32."""
        values = to_standard(self.values.download())
        if values.dtype == np.float16:
            values = values.astype(np.float32)
        arrays = (values, self.columns.download(), self.offsets.download())
        return scipy.sparse.csr_array(arrays, shape=self.shape)
