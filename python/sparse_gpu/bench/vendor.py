"""Calls into NVIDIA's libraries through ctypes."""

import ctypes
from contextlib import ExitStack
from functools import cached_property

import cupy
from cuda import pathfinder  # type: ignore[import-not-found, unused-ignore]

from sparse_gpu import DeviceError
from sparse_gpu.bench.operands import Array

ONE = ctypes.pointer(ctypes.c_float(1))
ZERO = ctypes.pointer(ctypes.c_float(0))

# cudaDataType, cusparseOperation_t (cuBLAS's has the same values) and cusparseOrder_t.
R_32F = 0
AS_IS, TRANSPOSED = 0, 1
COLUMN_MAJOR, ROW_MAJOR = 1, 2


class Library:
    """A library whose functions return a status. It is loaded by the first call."""

    def __init__(self, name: str, status_text: str) -> None:
        self._name = name
        self._status_text = status_text

    @cached_property
    def _functions(self) -> ctypes.CDLL:
        functions = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(self._name).abs_path)
        getattr(functions, self._name + self._status_text).restype = ctypes.c_char_p
        return functions

    def __call__(self, function: str, *arguments: object) -> None:
        """Calls a function, named without the library's prefix, and raises unless it succeeds."""
        status = getattr(self._functions, self._name + function)(*map(_argument, arguments))
        if status:
            text = getattr(self._functions, self._name + self._status_text)(status)
            raise DeviceError(f"{self._name}{function}: {text.decode()}")

    def create(
        self, stack: ExitStack, create: str, destroy: str, *arguments: object
    ) -> ctypes.c_void_p:
        """Makes a handle that lives as long as the stack."""
        handle = ctypes.c_void_p()
        self(create, ctypes.byref(handle), *arguments)
        stack.callback(self, destroy, handle)
        return handle

    def size(self, function: str, *arguments: object) -> int:
        """Calls a function whose last parameter receives a size."""
        size = ctypes.c_size_t()
        self(function, *arguments, ctypes.byref(size))
        return size.value


def scratch(size: int) -> Array:
    """Device memory that is never a null pointer, which the libraries take as a size query."""
    return cupy.empty(max(size, 1), dtype=cupy.uint8)


def _argument(value: object) -> object:
    # On 64-bit Linux every integer parameter takes a whole register or stack slot, so the widest
    # type serves for them all.
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, cupy.ndarray):
        return ctypes.c_void_p(value.data.ptr)
    return value
