"""A program's arguments: what each call checks, and what the launcher is told of them once."""

import enum
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sparse_gpu._core import Array, Descriptor, Device, InputError, Matrix, Packed
from sparse_gpu._core.array import check_place, contiguous_strides
from sparse_gpu._core.descriptor import runtime_type
from sparse_gpu._core.elements import DTYPES, VALUE_TYPES, convert, is_integral
from sparse_gpu._core.library import borrow, find_library
from sparse_gpu._core.packed import PACKINGS
from sparse_gpu._program.signature import ValueType, matches

_MODULUS = 1 << 64
_MAX_RANK = 16  # That of an ArrayView.

# How a program takes an argument. Launcher.cpp explains these, and the fields of a Parameter.
Role = enum.IntEnum("Role", "IGNORED HANDLE FLOAT INDEX WORDS VALUES MATRIX VECTOR MEMREF", start=0)


class Parameter(NamedTuple):
    """What a launcher does with one argument, of which it has an example."""

    role: Role
    name: str
    example: Any
    type: int = 0
    accepts: Callable[[Any], bool] | None = None
    make: Callable[..., Any] | None = None
    shape: tuple[int, ...] = ()
    tie: tuple[int, int, bool] = (-1, 0, False)


def to_scalar(value: object, parameter: ValueType, what: str) -> np.ndarray:
    number = np.asarray(value)
    if number.ndim:
        raise InputError(f"{what}: expected a number for {parameter.text}, not an array")
    return convert(number, parameter.element, what)


def to_operand(value: Any, parameter: ValueType, device: Device, what: str) -> Any:
    """The Descriptor, Packed, Array or number that stands for an argument in one call."""
    if parameter.kind == "scalar":
        return value
    if parameter.kind == "dense":
        operand = array = value
        if not isinstance(value, Array) or value.device is not device:
            if library := find_library(value):
                library.check_unrecorded(value, what)
            operand = borrow(value, device, what, None if parameter.is_erased else parameter.dtype)
    else:
        kind = Packed if parameter.kind == "packed" else Matrix
        if not isinstance(value, kind) or value.device.kind != device.kind:
            raise InputError(f"{what}: expected a sparse_gpu.{kind.__name__} on {device.kind}")
        check_place(value.device, device, what)
        if isinstance(value, Packed):
            return value
        operand, array = _describe(value, parameter, what)
    if parameter.written:
        if (operand.values if isinstance(operand, Descriptor) else operand).read_only:
            raise InputError(f"{what} is read-only, but the program writes to it")
        if (library := find_library(array)) and not library.copies_to(device):
            library.will_write(array)
    return operand


def _describe(matrix: Matrix, parameter: ValueType, what: str) -> tuple[Descriptor, Any]:
    """Also gives its `data`. A bool or integer matrix takes the parameter's floating-point type."""
    state = matrix.source.now()
    values = state.values
    state.check_unrecorded(what)
    dtype = values.dtype
    if is_integral(dtype) and not (parameter.is_erased or is_integral(parameter.dtype)):
        dtype = parameter.dtype
    if dtype not in VALUE_TYPES:
        raise InputError(f"{what}: {dtype} elements do not fit {parameter.text}")
    if parameter.written:
        if values.array is None or dtype != values.dtype:
            raise InputError(
                f"{what}: the program writes to it, so its values must be contiguous {dtype}"
            )
        values.copies.clear()
    return state.describe(dtype), values.data


def plan_argument(operand: Any, parameter: ValueType, what: str) -> Parameter:
    """Checks an operand against its parameter, for all that have its type and layout."""
    if parameter.kind != "scalar":
        _check_fit(operand, parameter, what)
        if not isinstance(operand, Array):
            return plan_handle(operand, what)
        if parameter.descriptor:
            role = Role.VECTOR if len(operand.shape) == 1 else Role.MATRIX
            return Parameter(role, what, operand, runtime_type(operand.dtype))
        layout = _encode(operand, parameter, what)[2:]
        if layout == [0, *operand.shape, *operand.strides] and len(operand.shape) <= _MAX_RANK:
            return Parameter(Role.MEMREF, what, operand)
    role = Role.INDEX if parameter.text in ("index", "i64") else Role.WORDS
    return Parameter(role, what, operand, make=lambda it: _encode(it, parameter, what))


def plan_handle(operand: Descriptor | Packed, what: str) -> Parameter:
    kind = operand.kind
    return Parameter(Role.HANDLE, what, operand, accepts=lambda it: it.kind == kind)


def _check_fit(operand: Descriptor | Packed | Array, parameter: ValueType, what: str) -> None:
    parameter.check_shape(operand.shape, what)
    if isinstance(operand, Packed):
        if (operand.dtype, operand.roles) != (parameter.dtype, tuple(parameter.roles)):
            raise InputError(
                f"{what}: {operand.dtype} weights with {operand.roles[0]} batch and "
                f"{operand.roles[1]} contracting dimensions do not fit {parameter.text}"
            )
        format, side = PACKINGS[operand.format], parameter.block[0]
        if parameter.format not in ("auto", format) or side not in (0, operand.block):
            block = f" of {operand.block}" if operand.block else ""
            raise InputError(f"{what}: weights in {format}{block} do not fit {parameter.text}")
    elif not parameter.is_erased:
        if operand.dtype != parameter.dtype:
            raise InputError(f"{what}: {operand.dtype} elements do not fit {parameter.text}")
        if isinstance(operand, Descriptor):
            _check_storage(operand, parameter, what)


def _check_storage(matrix: Descriptor, parameter: ValueType, what: str) -> None:
    if matrix.index_dtype != DTYPES[parameter.index]:
        raise InputError(f"{what}: {matrix.index_dtype} indices do not fit {parameter.text}")
    storage = matrix.storage
    if storage.format != parameter.format or not matches(parameter.block or (1, 1), storage.block):
        raise InputError(f"{what}: a {storage} matrix does not fit {parameter.text}")


def _encode(operand: Any, parameter: ValueType, what: str) -> list[int]:
    """The 64-bit words of a number or a memref."""
    if parameter.kind == "scalar":
        number = to_scalar(operand, parameter, what)
        parts = (number.real, number.imag) if number.dtype.kind == "c" else (number,)
        return [int.from_bytes(part.tobytes(), "little") for part in parts]
    _check_fit(array := operand, parameter, what)
    layout = parameter.layout
    required = layout.strides if layout else contiguous_strides(array.shape)
    strides = [
        actual if stride is None else stride
        for stride, actual in zip(required, array.strides, strict=True)
    ]
    if 0 not in array.shape and any(
        size > 1 and stride != actual
        for size, stride, actual in zip(array.shape, strides, array.strides, strict=True)
    ):
        raise InputError(f"{what}: the strides {array.strides} do not fit {parameter.text}")
    offset = (layout.offset or 0) if layout else 0
    base = array.address - offset * array.dtype.itemsize
    return [word % _MODULUS for word in (array.address, base, offset, *array.shape, *strides)]
