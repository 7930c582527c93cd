"""The package's own `Array`, as an array library."""

import dataclasses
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

    def ones(self, count: int, dtype: np.dtype, device: Device) -> Array:
        return Array.upload(np.ones(count, dtype), device)

    def view(self, array: Array) -> Array:
        return array

    def transpose(self, array: Array) -> Array:
        shape, strides = ((*it[:-2], it[-1], it[-2]) for it in (array.shape, array.strides))
        return dataclasses.replace(array, shape=shape, strides=strides)

    def transpose_first(self, array: Array) -> Array:
        shape, strides = ((it[1], it[0], *it[2:]) for it in (array.shape, array.strides))
        return dataclasses.replace(array, shape=shape, strides=strides)

    def repeat(self, array: Array, shape: tuple[int, ...]) -> Array:
        own = (0 if size == 1 else it for size, it in zip(array.shape, array.strides, strict=True))
        strides = (*(0 for _ in shape[len(array.shape) :]), *own)
        return dataclasses.replace(array, shape=shape, strides=strides)

    def cut(self, vector: Array, start: int, count: int) -> Array:
        address = vector.address + start * vector.strides[0] * vector.dtype.itemsize
        return dataclasses.replace(vector, address=address, shape=(count,))

    def find_true(self, mask: Array) -> Array:
        return Array.upload(np.flatnonzero(mask.download()), mask.device)

    def are_plain(self, outer: Any, inner: Any, values: Any) -> bool:
        """An Array cannot be cut into parts, and its indices need no copy."""
        return False

    def convert(self, array: Array, dtype: np.dtype | None = None) -> Array:
        return Array.upload(array.download().astype(dtype or array.dtype), array.device)

    def to_numpy(self, array: Array) -> np.ndarray:
        return array.download()

    def from_numpy(self, array: np.ndarray, device: Device) -> Array:
        return Array.upload(array, device)

    def equal(self, left: Array, right: Array) -> bool:
        return left is right or np.array_equal(left.download(), right.download())

    def will_write(self, array: Array) -> None:
        if array.read_only:
            raise InputError("out is read-only")


OWN = register(_Own())
