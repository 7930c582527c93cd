"""Packing pruned weights; and pruning and compressing 2:4 ones."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparse_gpu import _native
from sparse_gpu._core.array import Array
from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.elements import DTYPES, RUNTIME_DTYPES, RUNTIME_TYPES, TWO_FOUR_NAMES
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.library import Library, host_library, library_of
from sparse_gpu._core.metadata import check_metadata
from sparse_gpu._core.operand import GraphInput, LeftFactor, SparseOperand
from sparse_gpu._core.own import OWN
from sparse_gpu._core.tracing import untraced

# SgpuPacking of Dot.h, by the names of `pack` and of the dialect.
PACKINGS = {"2:4": "two_four", "blocks": "blocks", "unstructured": "unstructured", "auto": "auto"}


class Compressed(NamedTuple):
    """2:4 weights in XLA's format, as two arrays of one library. The metadata is int16."""

    values: Any
    metadata: Any

    def __matmul__(self, other: object) -> Any:
        return pack(self) @ other


class Packed(SparseOperand, LeftFactor, GraphInput):
    """Pruned weights in the kernels' own layout. They keep their plans between calls.

    `shape` is that of the dense form. `roles` counts the batch dimensions at its start and the
    contracting ones at its end. `nbytes` leaves out the plans. `block` is the side of a block, if
    the `format` has any.
    """

    def __init__(self, device: Device, handle: int, owner: object) -> None:
        """Wraps a runtime handle. Users call `pack`, or a program that returns one."""
        super().__init__(device, handle, owner)
        code, shape, self.roles, self.address, self.nbytes, *how = device.context.get_packed(handle)
        self.dtype, self.shape = RUNTIME_DTYPES[code], tuple(shape)
        self.format = [*PACKINGS][how[0]]
        self.block = how[1] if self.format == "blocks" else None
        # For one matrix, what `borrow` needs to know of the bytes.
        self.layout = [*shape, *how]
        self.kind = self.shape, self.dtype, self.roles, self.format, self.block
        # What stands for them in a tracer's graphs, once one has asked.
        self.tensor_and_type: Any = None

    @staticmethod
    def borrow(data: Array, dtype: np.dtype, layout: Sequence[int], library: Library) -> "Packed":
        """One matrix, on a copy of its `bytes`.

        Unless it is in blocks, others of the same `layout` and size may be written over them.
        """
        rows, cols, packing, unit = layout
        resource = library.context(data.device).borrow_packed(
            RUNTIME_TYPES[dtype], rows, cols, data.address, data.shape[0], packing, unit
        )
        return Packed(data.device, resource.address, (resource, data.owner))

    @property
    def bytes(self) -> Array:
        return Array(self.device, self.address, (self.nbytes,), (1,), DTYPES["i8"], self.owner)

    def __repr__(self) -> str:
        return f"<sparse_gpu.Packed {self.shape} {self.dtype} {self.format} on {self.device.kind}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Packed":
        return self  # It cannot change.

    def unpack(self, library: Library) -> Any:
        """Returns the dense form in a library."""
        work = _Work(library, self.device)
        dense = work.allocate(self.shape, self.dtype)
        work.context.unpack(self.handle, _view(dense))
        return work.deliver(dense)

    def download(self) -> np.ndarray:
        """Returns the dense form."""
        return self.unpack(host_library())  # type: ignore[no-any-return]


class _Work:
    """Steps on a library's current stream, whose results are that library's arrays."""

    def __init__(self, library: Library, device: Device) -> None:
        self.library, self.device = library, device
        self.context = library.context(device)

    @staticmethod
    def on(weights: Any, device: Device | str) -> tuple["_Work", Array]:
        library = library_of(weights, "the weight array")
        library.check_unrecorded(weights, "the weight array")
        if device == "auto" and library is not host_library():
            device = weights.device if library is OWN else library.device_of(weights, "the weights")
        work = _Work(library, as_device(device))
        dense = library.place(weights, work.device, "the weight array")
        if dense.dtype not in TWO_FOUR_NAMES:
            raise InputError(
                f"cannot pack {dense.dtype} weights; use f16 or bf16, or for 2:4 any of "
                f"{', '.join(TWO_FOUR_NAMES.values())}"
            )
        if not dense.shape:
            raise InputError("cannot pack weights that have no axis")
        return work, dense

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype) -> Array:
        library = OWN if self.library.copies_to(self.device) else self.library
        return library.borrow(library.empty(shape, dtype, self.device), self.device, "the result")

    def deliver(self, array: Array) -> Any:
        return array.download() if self.library.copies_to(self.device) else array.owner

    def prune(self, dense: Array) -> Array:
        pruned = self.allocate(dense.shape, dense.dtype)
        self.context.prune(len(dense.shape) - 1, _view(dense), _view(pruned))
        return pruned

    def compress(self, dense: Array) -> tuple[Array, Array]:
        *outer, depth = dense.shape
        values = self.allocate((*outer, depth // 2), dense.dtype)
        metadata = self.allocate((*outer, -(-depth // 16)), DTYPES["i16"])
        self.context.compress(len(outer), _view(dense), _view(values), _view(metadata))
        return values, metadata

    def check(self, metadata: Any, values: Array) -> Array:
        if library_of(metadata, "the metadata") is not self.library:
            raise InputError(f"the metadata must be a {self.library.name} array, as the values are")
        if self.library.dtype_of(metadata) != np.int16 or not metadata.shape:
            raise InputError(
                f"the metadata must be an int16 array, or a view as one, not {metadata.dtype} of "
                f"shape {tuple(metadata.shape)}"
            )
        words = self.library.place(metadata, self.device, "the metadata")
        self.context.join()
        axis = len(words.shape) - 1
        check_metadata(words.download(), axis, values.shape[-1] // 2, "the weights")
        return words


@untraced
def prune(weights: Any, *, device: Device | str = "auto") -> Any:
    """A copy that keeps the two largest magnitudes of each four along the last axis."""
    work, dense = _Work.on(weights, device)
    return work.deliver(work.prune(dense))


@untraced
def compress(weights: Any, *, device: Device | str = "auto") -> Compressed:
    """The values and metadata of an array, which must be 2:4 along its last axis."""
    work, dense = _Work.on(weights, device)
    return Compressed(*map(work.deliver, work.compress(dense)))


@untraced
def pack(
    weights: Any,
    *,
    format: str = "2:4",
    block: int | None = None,
    device: Device | str = "auto",
    prune: bool = False,
    batch: int = 0,
    contracting: int = 1,
) -> Packed:
    """Packs a dense array, or what `compress` gives.

    - `2:4` takes an array that is so along its last axis. With `prune` it takes any, and each group
      keeps its two largest magnitudes.
    - `blocks` takes a matrix whose zeros lie in whole squares. Unless `block` gives their side, it
      is found.
    - `unstructured` takes any matrix.
    - `auto` chooses by where the zeros are.
    """
    check_format(format, block)
    if (prune or isinstance(weights, Compressed)) and format not in ("2:4", "auto"):
        raise InputError(f"`prune=True` and `compress` give 2:4 weights, not {format} ones")
    if isinstance(weights, Compressed):
        work, values = _Work.on(weights.values, device)
        metadata = work.check(weights.metadata, values)
        resource = work.context.pack(batch, contracting, _view(values), _view(metadata))
        return Packed(work.device, resource.address, resource)
    work, dense = _Work.on(weights, device)
    is_matrix = (dense.dtype.itemsize, len(dense.shape), batch, contracting) == (2, 2, 0, 1)
    code = [*PACKINGS].index("2:4" if format == "auto" and (prune or not is_matrix) else format)
    dense = work.prune(dense) if prune else dense
    resource = work.context.pack_dense(batch, contracting, code, block or 0, _view(dense))
    return Packed(work.device, resource.address, resource)


def check_format(format: str, block: int | None) -> None:
    if not isinstance(format, str) or format not in PACKINGS:
        raise InputError(f"unknown format {format!r}; use {', '.join(PACKINGS)}")
    if block is not None and format != "blocks":
        raise InputError(f'a block size needs format="blocks", not {format!r}')
    if block is not None and (not isinstance(block, int) or block not in (16, 32, 64, 128)):
        raise InputError(f"the side of a block must be 16, 32, 64 or 128, not {block!r}")


def _view(array: Array) -> tuple[int, int, tuple[int, ...], tuple[int, ...]]:
    return array.address, RUNTIME_TYPES[array.dtype], array.shape, array.strides


def _offer_cusparselt() -> None:
    """Lets the runtime find the library in NVIDIA's wheel, where the linker does not look."""
    spec = importlib.util.find_spec("nvidia")
    for folder in (spec and spec.submodule_search_locations) or ():
        for path in Path(folder).glob("*/lib/libcusparseLt.so.0"):
            _native.set_cusparselt_fallback(bytes(path))


_offer_cusparselt()
