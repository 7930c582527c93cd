"""The package's own `Array`, as an array library."""

from typing import Any

import numpy as np

from sparse_gpu._core.array import Array
from sparse_gpu._core.device import Device
from sparse_gpu._core.elements import DLPACK_CODES
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.library import Library, ordinal_of, register


class _Own(Library):
    name = "sparse_gpu"
    array_type = Array
    chooses_device = False

    def export(self, array: Array) -> object:
        code = DLPACK_CODES[array.dtype]
        return array.address, ordinal_of(array.device), code, array.shape, array.strides

    def empty(self, shape: tuple[int, ...], dtype: np.dtype, device: Device) -> Array:
        return Array.empty(shape, dtype, device)

    def are_plain(self, outer: Any, inner: Any, values: Any) -> bool:
        """An Array cannot be cut into parts, and its indices need no copy."""
        return False

    def convert(self, array: Array, dtype: np.dtype | None = None) -> Array:
        return Array.upload(array.download().astype(dtype or array.dtype), array.device)

    def to_numpy(self, array: Array) -> np.ndarray:
        return array.download()

    def equal(self, left: Array, right: Array) -> bool:
        return left is right or np.array_equal(left.download(), right.download())

    def will_write(self, array: Array) -> None:
        if array.read_only:
            raise InputError("out is read-only")


OWN = register(_Own())
