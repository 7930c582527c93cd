"""The runtime's descriptor of a sparse matrix, whose arrays never move."""

import collections
import dataclasses
import functools
import math
from typing import Any

import numpy as np

from sparse_gpu import _native
from sparse_gpu._core.array import Array
from sparse_gpu._core.device import Device
from sparse_gpu._core.elements import RUNTIME_DTYPES, RUNTIME_TYPES, VALUE_TYPES, element_of
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.operand import Launchers, SparseOperand
from sparse_gpu._core.storage import FORMATS, Fields, Storage

# The runtime's 16-bit integers are unsigned.
_DTYPES = RUNTIME_DTYPES | {RUNTIME_TYPES[np.dtype(np.int16)]: np.dtype(np.uint16)}


def runtime_type(dtype: np.dtype, role: str = "elements") -> int:
    element = element_of(dtype)
    if not (dtype in VALUE_TYPES if role == "elements" else element in ("i32", "i64")):
        raise InputError(f"a matrix cannot have {element} {role}")
    return RUNTIME_TYPES[dtype]


def check_count(shape: tuple[int, ...], nnz: int, what: str) -> None:
    """Refuses a shape that the values of a matrix, or of a batch, cannot have."""
    if len(shape) not in (1, 2) or shape[-1] != nnz:
        raise InputError(f"{what} has the shape {shape}, but there are {nnz} entries")


def is_in_runs(values: Array) -> bool:
    """Whether kernels can read these values where they are."""
    if 0 in values.shape or not values.shape:
        return True
    return (values.shape[-1] == 1 or values.strides[-1] == 1) and values.strides[0] >= 0


def check_values(values: Array, nnz: int, what: str) -> None:
    check_count(values.shape, nnz, what)
    if not is_in_runs(values):
        raise InputError(f"{what} must be contiguous, but the strides are {values.strides}")


@functools.lru_cache(maxsize=256)
def get_launchers(device: Device, batch: object, types: object) -> Launchers:
    """A new matrix in the format and types of an earlier one needs no checks in Python."""
    return collections.defaultdict(_native.Launcher)


class Descriptor(SparseOperand):
    """A sparse matrix on a device, or a batch of them, with the analysis of its pattern.

    `outer`, `inner` and `values` are its arrays, as in Descriptors.h. In a batch, those that
    differ between its matrices have a row for each. The values may be changed in place; the
    indices may not.
    """

    def __init__(
        self, device: Device, handle: int, owner: object, fields: tuple[Any, ...] | None = None
    ) -> None:
        """`fields` spare a question to the runtime."""
        self.device, self.handle, self.owner = device, handle, owner
        fields = self._fields = fields or device.context.get_sparse(handle)
        _, _, height, width, element, _, rows, cols, blocks, _, _, _, _, batch, _ = fields
        self.dtype = _DTYPES[element]
        self.shape: tuple[int, ...] = (rows, cols) if batch == 1 else (batch, rows, cols)
        self.nnz: int = blocks * height * width
        self.extents = rows, cols, self.nnz

    @lazy
    def fields(self) -> Fields:
        return Fields(*self._fields)

    @property
    def index_dtype(self) -> np.dtype:
        return _DTYPES[self.fields.index_type]

    @lazy
    def storage(self) -> Storage:
        fields = self.fields
        return Storage(FORMATS[fields.format], (fields.block_rows, fields.block_cols))

    @property
    def types(self) -> tuple[Any, ...]:
        """Its format, index type, block and element type."""
        return self._fields[:5]

    @property
    def has_plain_entries(self) -> bool:
        """Whether it has no blocks, and zero-based, contiguous indices of its index type."""
        fields = self.fields
        plain = fields.outer[1:3] == fields.inner[1:3] == (fields.index_type, 1)
        return plain and fields.base == 0 and not self.storage.has_blocks

    def has_indices_of(self, other: "Descriptor") -> bool:
        return self._fields[6:11] == other._fields[6:11] and self._fields[0] == other._fields[0]

    @lazy
    def kind(self) -> object:
        """What is equal between operands that fit the same programs: their sizes, their format
        and their types."""
        return self.shape, self.nnz, self.types

    @lazy
    def launchers(self) -> Launchers:
        return get_launchers(self.device, self.shape[:-2], self.types)

    @lazy
    def derived(self) -> dict[object, Any]:
        """What the layers above have worked out from the pattern."""
        return {}

    @lazy
    def outer(self) -> Array:
        fields = self.fields
        rows = fields.rows * (fields.batch if fields.stacked else 1)
        return self._view(self.storage.count_outer(rows, fields.cols, fields.nnz), *fields.outer)

    @lazy
    def inner(self) -> Array:
        return self._view(self.fields.nnz, *self.fields.inner)

    @lazy
    def values(self) -> Array:
        fields = self.fields
        return self._view(self.nnz, fields.values, fields.value_type, 1, fields.value_stride)

    def _view(self, length: int, address: int, kind: int, stride: int, batch_stride: int) -> Array:
        rank = 2 if batch_stride else 1
        shape, strides = (self.fields.batch, length)[-rank:], (batch_stride, stride)[-rank:]
        return Array(self.device, address, shape, strides, _DTYPES[kind], self.owner)

    @lazy
    def T(self) -> "Descriptor":
        """The transpose, on the same arrays. It is kept, and so are its plans."""
        fields, name = self.fields, self.storage.format
        if self.storage.has_blocks or fields.stacked:
            kind = "stacked batch" if fields.stacked else f"{self.storage} matrix"
            raise InputError(f"a {kind} has no transpose on the same arrays")
        fields = fields._replace(rows=fields.cols, cols=fields.rows)
        if name == "coo":
            fields = fields._replace(outer=fields.inner, inner=fields.outer)
        else:
            fields = fields._replace(format=FORMATS.index("csc" if name == "csr" else "csr"))
        descriptor = self.device.context.create_sparse(fields)
        return Descriptor(self.device, descriptor.address, (descriptor, self.owner))

    def with_values(self, values: Array) -> "Descriptor":
        """The same indices and plans, with borrowed values. Rows of values make a batch."""
        count, stride = (1, 0) if len(values.shape) == 1 else (values.shape[0], values.strides[0])
        descriptor = self.device.context.with_values(
            self.handle, runtime_type(values.dtype), values.address, count, stride
        )
        result = Descriptor(self.device, descriptor.address, (descriptor, self.owner, values))
        # The runtime does not tell a batch of one from a matrix.
        batch = values.shape[:-1]
        result.shape, result.values = (*batch, *self.shape[-2:]), values
        return result

    def freeze(self) -> "Descriptor":
        """The same matrix, for values that nothing can write to."""
        descriptor = self.device.context.freeze(self.handle)
        result = Descriptor(self.device, descriptor.address, (descriptor, self.owner), self.fields)
        result.shape, result.values = self.shape, dataclasses.replace(self.values, read_only=True)
        return result

    @staticmethod
    def from_arrays(
        device: Device, storage: Storage, shape: tuple[int, ...], *arrays: Array, base: int = 0
    ) -> "Descriptor":
        """Borrows three arrays of one dimension. Those of a batch are stacked."""
        outer, inner, values = arrays
        names = {"csc": ("offsets", "rows"), "coo": ("rows", "columns")}
        first, second = names.get(storage.format, ("offsets", "columns"))
        nnz, rows = inner.shape[0], math.prod(shape[:-1])
        if outer.dtype != inner.dtype:
            raise InputError(f"{first} are {outer.dtype} but {second} are {inner.dtype}")
        if outer.shape != (length := storage.count_outer(rows, shape[-1], nnz),):
            units = {"csc": f"{shape[-1]} columns", "coo": f"{nnz} columns"}
            counted = units.get(storage.format, f"{rows} rows")
            raise InputError(f"{counted} need {length} {first}, not {outer.shape[0]}")
        if values.shape != (nnz * math.prod(storage.block),):
            raise InputError(f"there are {nnz} {second} but {values.shape[0]} values")
        check_values(values, values.shape[0], "values")
        index = runtime_type(inner.dtype, "indices")
        outer_fields, inner_fields = (
            (it.address, index, it.strides[0] if it.shape[0] > 1 else 1, 0) for it in (outer, inner)
        )
        fields = Fields(
            FORMATS.index(storage.format),
            index,
            *storage.block,
            runtime_type(values.dtype),
            base=base,
            rows=shape[-2],
            cols=shape[-1],
            nnz=nnz,
            outer=outer_fields,
            inner=inner_fields,
            values=values.address,
            value_stride=0,
            batch=shape[0] if len(shape) == 3 else 1,
            stacked=len(shape) == 3,
        )
        descriptor = device.context.create_sparse(fields)
        return Descriptor(device, descriptor.address, (descriptor, *arrays))
