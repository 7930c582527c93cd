"""Converting host data to a program's parameter types, on its device."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_gpu._core import Array, Device, InputError, Matrix, Packed
from sparse_gpu._core.elements import convert
from sparse_gpu._core.errors import naming
from sparse_gpu._core.library import find_library, host_library, library_of
from sparse_gpu._core.metadata import as_metadata, check_metadata
from sparse_gpu._core.packed import PACKINGS, pack
from sparse_gpu._program.arguments import to_scalar
from sparse_gpu._program.signature import Layout, MetadataUse, ValueType
from sparse_gpu._program.tensor import SparseTensor, upload_tensor


def is_on_device(value: object) -> bool:
    library = find_library(value)
    if library and not library.has_interface:
        library = library_of(value, "an argument that is no Matrix")
        library.check_unrecorded(value, "an argument")
        return library.device_of(value, "an argument") != "host"
    return isinstance(value, Array | Matrix | Packed) or hasattr(value, "__cuda_array_interface__")


def as_host_data(value: Any, what: str) -> Any:
    """A sparse tensor that another library keeps on the host becomes SciPy's."""
    library = find_library(value)
    if library and library.is_sparse(value):
        copy = library.copy_to_scipy(value, what)
        return value if copy is None else copy
    return value


def upload(
    value: Any, parameter: ValueType, device: Device, what: str, arguments: Sequence[Any]
) -> Any:
    """Returns one of `arguments` as a device value."""
    value = as_host_data(value, what)
    if isinstance(value, SparseTensor):
        _await_producer(value.arrays[-1], device)
        return value
    if is_on_device(value):
        _await_producer(value, device)
        return value
    if parameter.kind == "scalar":
        return to_scalar(value, parameter, what).item()
    if parameter.kind == "tensor":
        return upload_tensor(value, parameter, device, what)
    with naming(what):
        element = parameter.element_in(value)
    if parameter.kind == "sparse":
        matrix = Matrix.upload(value, device, element, parameter.index, what, parameter.storage)
        parameter.check_shape(matrix.shape, what)
        return matrix

    if isinstance(value, host_library().sparse_types):
        raise InputError(f"{what}: expected a dense array for {parameter.text}, not a sparse one")
    with naming(what, ValueError):
        values = np.asarray(value)
    parameter.check_shape(values.shape, what)
    if parameter.metadata:
        values = as_metadata(values, what)
        axis = min(parameter.metadata.axis, values.ndim - 1)
        check_metadata(values, axis, _count_groups(parameter.metadata, arguments), what)
    else:
        values = convert(values, element, what)
    if parameter.kind == "packed":
        batch, contracting = parameter.roles
        format = next(name for name, it in PACKINGS.items() if it == parameter.format)
        how: dict[str, Any] = {"format": format, "block": parameter.block[0] or None}
        with naming(what):
            return pack(values, device=device, batch=batch, contracting=contracting, **how)
    strides = _choose_strides(values.shape, parameter.layout, what) if parameter.layout else None
    return Array.upload(values, device, strides)


def _await_producer(value: object, device: Device) -> None:
    """Waits for the stream that a value may still be written on, if that is another."""
    library = value.library if isinstance(value, Matrix) else find_library(value)
    if library and (isinstance(value, Matrix) or not library.has_interface):
        library.context(device).join()
        return
    stream = getattr(value, "__cuda_array_interface__", {}).get("stream")
    if device.kind == "cuda" and stream not in (None, device.stream or 1):
        Device(f"cuda:{device.ordinal}", stream=stream).synchronize()


def _count_groups(use: MetadataUse, arguments: Sequence[Any]) -> int | None:
    """How many nibbles along the sparse axis are not padding, if that can be told."""
    if use.stored is not None:
        return use.stored // 2
    shape = () if use.values is None else np.shape(arguments[use.values])
    return shape[use.axis] // 2 if use.axis < len(shape) else None


def _choose_strides(shape: tuple[int, ...], layout: Layout, what: str) -> list[int]:
    """Completes the layout's strides, so that no two elements overlap."""
    strides = dict(enumerate(layout.strides))
    fixed = sorted((s, shape[dim] == 1, dim) for dim, s in strides.items() if s is not None)
    free = [dim for dim in reversed(strides) if strides[dim] is None]
    extent = 1
    chosen = [0] * len(shape)
    for stride, unused, dim in fixed:
        # A free dimension goes below a fixed one if it fits there.
        if free and extent * shape[free[0]] <= stride:
            inner = free.pop(0)
            chosen[inner], extent = extent, extent * max(shape[inner], 1)
        if stride < extent and not unused and 0 not in shape:
            raise InputError(f"{what}: the shape {shape} does not fit the stride {stride}")
        chosen[dim], extent = stride, max(extent, stride * shape[dim])
    for dim in free:
        chosen[dim], extent = extent, extent * max(shape[dim], 1)
    return chosen
