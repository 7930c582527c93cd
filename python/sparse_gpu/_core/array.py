"""Dense arrays in a device's memory."""

import dataclasses
import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.elements import DTYPES, element_of
from sparse_gpu._core.errors import InputError

_DLPACK_CUDA = 2


def check_place(actual: Device, wanted: Device, what: str) -> None:
    """Refuses what is in the memory of another device. Its context and stream may differ."""
    if actual is not wanted and actual.place != wanted.place:
        raise InputError(f"{what} is on {actual.place}, not on {wanted.place}")


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


@dataclasses.dataclass(frozen=True, eq=False, repr=False, slots=True)
class Array:
    """A strided array on a device. Strides count elements; `owner` keeps the memory alive."""

    device: Device
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype
    owner: object
    read_only: bool = False

    def __repr__(self) -> str:
        return f"<sparse_gpu.Array {self.shape} {self.dtype} on {self.device.kind}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Array":
        return Array.upload(self.download(), self.device)

    @staticmethod
    def empty(shape: tuple[int, ...], dtype: np.dtype, device: Device) -> "Array":
        """A contiguous array with undefined contents."""
        memory = device.context.allocate(math.prod(shape) * dtype.itemsize)
        return Array(device, memory.address, shape, contiguous_strides(shape), dtype, memory)

    @staticmethod
    def upload(
        values: np.ndarray, device: Device | str, strides: Sequence[int] | None = None
    ) -> "Array":
        """Copies `values` to the device, laid out by `strides` or else in row-major order."""
        device = as_device(device)
        element_of(values.dtype)
        packed = contiguous_strides(values.shape)
        strides = packed if strides is None else tuple(strides)
        if strides == packed:
            block = np.ascontiguousarray(values)
        else:
            block, view, _ = _host_layout(values.shape, strides, values.dtype)
            view[...] = values
        memory = device.context.allocate(block.nbytes)
        device.context.copy(memory.address, block.ctypes.data, block.nbytes)
        return Array(device, memory.address, values.shape, strides, values.dtype, memory)

    def download(self) -> np.ndarray:
        """Waits for the device, and returns a copy."""
        block, view, before = _host_layout(self.shape, self.strides, self.dtype)
        self.device.context.copy(block.ctypes.data, self.address - before, block.nbytes)
        return view

    @staticmethod
    def borrow(value: object, device: Device, what: str, dtype: np.dtype | None = None) -> "Array":
        """Views an Array, a NumPy array (host) or a CUDA array (cuda) without a copy.

        `dtype` is what opaque elements of its size stand for, as bf16 and fp8 have no type string.
        """
        if isinstance(value, Array):
            check_place(value.device, device, what)
            return value
        interface = getattr(value, interface_name(device), None)
        if interface is None:
            raise InputError(f"{what} is a {type(value).__name__}, not an array on {device.kind}")
        # CUDA's interface does not say which GPU it is; DLPack does.
        if device.kind == "cuda" and hasattr(value, "__dlpack_device__"):
            kind, ordinal = value.__dlpack_device__()
            if kind == _DLPACK_CUDA and ordinal != device.ordinal:
                raise InputError(f"{what} is on cuda:{ordinal}, not on cuda:{device.ordinal}")
        actual = value.dtype if isinstance(value, np.ndarray) else np.dtype(interface["typestr"])
        size = actual.itemsize
        if dtype is not None and actual == np.dtype(f"V{dtype.itemsize}") and dtype.kind == "V":
            actual = dtype
        shape = tuple(interface["shape"])
        address, read_only = interface["data"]
        steps = interface.get("strides") or [size * s for s in contiguous_strides(shape)]
        if actual not in DTYPES.values():
            raise InputError(f"{what} has {actual} elements, which no program takes")
        if any(number % size for number in (address, *steps)):
            raise InputError(f"{what} is not aligned to its elements")
        strides = tuple(step // size for step in steps)
        return Array(device, address, shape, strides, actual, value, read_only)

    def expose_bytes(self) -> Any:
        """An object whose array interface has the bytes that this spans, and which keeps it alive.

        The array has elements, and no negative stride.
        """
        last = sum((size - 1) * step for size, step in zip(self.shape, self.strides, strict=True))
        shape, data = ((last + 1) * self.dtype.itemsize,), (self.address, False)
        interface = {"version": 3, "shape": shape, "typestr": "|u1", "data": data}
        return SimpleNamespace(array=self, **{interface_name(self.device): interface})

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device.kind != "cuda":
            raise AttributeError("the array is on the host")
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address, self.read_only),
            "strides": tuple(stride * self.dtype.itemsize for stride in self.strides),
            "stream": self.device.stream or 1,  # The interface calls the default stream 1.
        }


def interface_name(device: Device) -> str:
    return "__cuda_array_interface__" if device.kind == "cuda" else "__array_interface__"


def _host_layout(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray, int]:
    """Returns a block of bytes, a view of it with this layout, and where that view starts."""
    if 0 in shape:
        return np.empty(0, np.uint8), np.empty(shape, dtype), 0
    steps = [stride * dtype.itemsize for stride in strides]
    reaches = [(size - 1) * step for size, step in zip(shape, steps, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    block = np.zeros(sum(map(abs, reaches)) + dtype.itemsize, np.uint8)
    return block, np.ndarray(shape, dtype, block, before, steps), before
