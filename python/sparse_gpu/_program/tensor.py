"""Sparse tensors that a program takes and gives as their arrays."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_gpu._core import Array, Device, InputError
from sparse_gpu._core.elements import convert
from sparse_gpu._core.errors import naming
from sparse_gpu._core.library import find_library, host_library
from sparse_gpu._core.storage import Entries
from sparse_gpu._program import levels
from sparse_gpu._program.signature import ValueType


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SparseTensor:
    """A tensor that no `Matrix` holds, on a device. A program's `upload` and `launch` give one.

    Its `arrays` are the positions and coordinates of each level, and then the values.
    """

    type: ValueType
    shape: tuple[int, ...]
    arrays: tuple[Array, ...]

    def __repr__(self) -> str:
        return f"<sparse_gpu.SparseTensor {self.shape} {self.dtype} on {self.device.kind}>"

    @property
    def device(self) -> Device:
        return self.arrays[-1].device

    @property
    def dtype(self) -> np.dtype:
        return self.type.dtype

    def download(self) -> Any:
        """A copy in SciPy's CSR or CSC if the levels are those, and otherwise in its COO.

        If all levels are dense, it is a NumPy array.
        """
        arrays = [np.ascontiguousarray(it.download()) for it in self.arrays]
        if not self.type.is_sparse:
            return levels.unpack_dense(arrays[0], self.type, self.shape)
        entries = levels.unpack(arrays, self.type, self.shape)
        return host_library().from_entries(entries, _choose_format(self.type))


def _choose_format(tensor: ValueType) -> str:
    first, last = tensor.levels[0], tensor.levels[-1]
    if len(tensor.shape) == len(tensor.levels) == 2 and last.format == "compressed" and last.unique:
        return "csr" if first.dim == 0 else "csc"
    return "coo"


def upload_tensor(value: Any, parameter: ValueType, device: Device, what: str) -> SparseTensor:
    """Packs a SciPy array, or the non-zero elements of a dense one, into a parameter's levels."""
    host = host_library()
    if isinstance(value, host.sparse_types):
        given: Entries | np.ndarray = host.to_entries(value, what)
    else:
        if library := find_library(value):
            library.check_plain(value, what)
        with naming(what, ValueError):
            given = np.asarray(value)
        parameter.check_shape(given.shape, what)
        given = convert(given, parameter.element, what)
    parameter.check_shape(given.shape, what)
    with naming(what):
        arrays = _pack(given, parameter)
    return SparseTensor(parameter, given.shape, tuple(Array.upload(it, device) for it in arrays))


def _pack(given: Entries | np.ndarray, tensor: ValueType) -> list[np.ndarray]:
    if isinstance(given, Entries):
        return levels.pack(given, tensor)
    if not tensor.is_sparse:
        return [levels.pack_dense(given, tensor)]
    places = np.nonzero(given != 0)
    return levels.pack(Entries(given.shape, places, given[places]), tensor)


def split_tensor(value: object, parameter: ValueType, what: str) -> list[Any]:
    """The arrays and the sizes that stand for an argument."""
    if not isinstance(value, SparseTensor):
        raise InputError(
            f"{what}: expected the sparse_gpu.SparseTensor that `upload` makes of host data, or "
            f"that `launch` gives, for {parameter.text}, not a {type(value).__name__}"
        )
    parameter.check_shape(value.shape, what)
    if _describe_storage(value.type) != _describe_storage(parameter):
        raise InputError(f"{what}: {value.type.text} does not fit {parameter.text}")
    sizes = zip(value.shape, parameter.shape, strict=True)
    return [*value.arrays, *(size for size, static in sizes if static is None)]


def _describe_storage(tensor: ValueType) -> object:
    return tensor.levels, [part.dtype for part in tensor.parts if part.kind == "dense"]


def join_tensor(parts: Sequence[Any], result: ValueType) -> SparseTensor:
    """The reverse of `split_tensor`."""
    count = len(parts) - result.shape.count(None)
    sizes = iter(parts[count:])
    shape = tuple(next(sizes) if size is None else size for size in result.shape)
    return SparseTensor(result, shape, tuple(parts[:count]))
