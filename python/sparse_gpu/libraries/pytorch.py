"""PyTorch's tensors and streams."""

import functools
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

# Python is slow to find an attribute of `torch`, which has a `__getattr__`.
from torch import Tensor, is_grad_enabled, sparse_bsr, sparse_coo, sparse_csc, sparse_csr, strided
from torch.autograd import forward_ad
from torch.utils import _python_dispatch

from sparse_gpu._core import Array, Device, InputError, Storage, tracing
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.errors import naming
from sparse_gpu._core.library import Allocator, Check, Library, host_library, never, register
from sparse_gpu._core.storage import CSR, SparseArrays
from sparse_gpu.libraries import pytorch_writes as writes
from sparse_gpu.libraries.pytorch_entries import list_entries

_LAYOUTS = {"csr": sparse_csr, "csc": sparse_csc, "bsr": sparse_bsr}
_CSC = Storage("csc")
_DEVICES: dict[torch.device, Device] = {}
# Inductor's code allocates so, on the current device. It spares the dispatcher.
_QUICK: dict[str, Any] = {
    it: getattr(torch._C._dynamo.guards, f"_empty_strided_{it}", None) for it in ("cpu", "cuda")
}
_UNSIGNED = (np.dtype(f"u{size}") for size in (1, 2, 4, 8))
NUMPY_TYPES = {getattr(torch, it.name): it for it in (*DTYPES.values(), *_UNSIGNED)}


def _name_type(dtype: torch.dtype) -> np.dtype:
    if dtype not in NUMPY_TYPES:
        raise InputError(f"no product takes {dtype} elements")
    return NUMPY_TYPES[dtype]


def is_plain(array: Tensor) -> bool:
    """Every warm call asks this, so it calls no Python function unless forward mode is on."""
    return not (
        (array.requires_grad and is_grad_enabled())
        or (forward_ad._current_level >= 0 and _has_tangent(array))
        or array.is_neg()
    )


def _has_tangent(array: Tensor) -> bool:
    return forward_ad.unpack_dual(array).tangent is not None


def allocate_beside(
    like: Tensor, shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype
) -> Any:
    """As `new_empty_strided`, but quicker."""
    quick = type(like) is Tensor and like.is_cuda and _QUICK["cuda"]
    if quick and like.get_device() == torch._C._cuda_getDevice():
        return quick(shape, strides, dtype)
    return like.new_empty_strided(shape, strides, dtype=dtype)


def name_place(device: Device) -> str:
    return f"cuda:{device.ordinal}" if device.kind == "cuda" else "cpu"


@functools.cache
def _get_gpu(ordinal: int) -> torch.device:
    return torch.device("cuda", ordinal)


def is_capturing(array: Tensor) -> bool:
    if not array.is_cuda:
        return False
    with torch.cuda.device(array.device):
        return torch.cuda.is_current_stream_capturing()


def _unseen(function: Callable[[], int]) -> int:
    """Calls an operator that no tracer is to record."""
    if not _python_dispatch._is_in_torch_dispatch_mode:
        return function()
    with _python_dispatch._disable_current_modes():
        return function()


def _watch_writes(matrix: Tensor, outer: Tensor, inner: Tensor) -> Check:
    # torch.utils.swap_tensors changes only the second.
    version, identity, since = matrix._version, matrix._cdata, writes.latest

    def is_untouched() -> bool:
        nonlocal since
        if (latest := writes.latest) != since:
            if writes.is_written(outer, since) or writes.is_written(inner, since):
                return False
            since = latest
        return matrix._version == version and matrix._cdata == identity and not matrix.requires_grad

    return is_untouched


def _watch_coo(matrix: Tensor, is_untouched: Check) -> Check:
    """`matrix.data = other` brings other arrays."""
    nnz, indices, values = _unseen(matrix._nnz), matrix._indices(), matrix._values()
    return lambda: (
        is_untouched()
        and _unseen(matrix._nnz) == nnz
        and matrix._values().data_ptr() == values.data_ptr()
        and matrix._indices().data_ptr() == indices.data_ptr()
    )


def _split_compressed(matrix: Tensor, layout: torch.layout, values: Tensor) -> SparseArrays:
    if layout is sparse_csr:
        return SparseArrays(CSR, matrix.crow_indices(), matrix.col_indices(), values)
    return SparseArrays(_CSC, matrix.ccol_indices(), matrix.row_indices(), values)


def _refuse_tracing() -> None:
    if tracing.tracer.is_recorded():
        raise InputError("a graph is being traced, and cannot hold this call; make it beforehand")


class _PyTorch(Library):
    name = "PyTorch"
    array_type = Tensor
    exchange = getattr(Tensor, "__dlpack_c_exchange_api__", None)
    has_interface = False

    def export(self, array: Tensor) -> object:
        return torch.utils.dlpack.to_dlpack(array)

    # The runtime calls these back, also from a frame that torch.compile has skipped.
    @tracing.untraced
    def current_stream(self, ordinal: int) -> tuple[int, object]:
        return torch.cuda.current_stream(ordinal).cuda_stream, None

    def use_stream(self, stream: Any) -> AbstractContextManager[Any]:
        if not isinstance(stream, torch.cuda.Stream):
            raise InputError(f"stream must be a torch.cuda.Stream, not a {type(stream).__name__}")
        return torch.cuda.stream(stream)

    def allocator(self, dtype: np.dtype | None, device: Device) -> Allocator:
        kind = None if dtype is None else getattr(torch, dtype.name)
        place, ordinal = name_place(device).partition(":")[0], device.ordinal
        quick = _QUICK[place]
        get_current = torch._C._cuda_getDevice if place == "cuda" else None

        def allocate(like: Any, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
            is_usual = like is None or type(like) is Tensor
            if quick and is_usual and (not get_current or get_current() == ordinal):
                return quick(shape, strides, kind or like.dtype)
            if like is None:
                return torch.empty(shape, dtype=kind, device=name_place(device))
            return like.new_empty(shape, dtype=kind)

        return allocate

    def find_device(self, array: Tensor, what: str) -> Device:
        return _DEVICES.get(place := array.device) or _DEVICES.setdefault(
            place, super().find_device(array, what)
        )

    def empty(self, shape: tuple[int, ...], dtype: np.dtype, device: Device) -> Any:
        _refuse_tracing()
        return torch.empty(shape, dtype=getattr(torch, dtype.name), device=name_place(device))

    def ones(self, count: int, dtype: np.dtype, device: Device) -> Any:
        _refuse_tracing()
        return torch.ones(count, dtype=getattr(torch, dtype.name), device=name_place(device))

    def view(self, array: Array) -> Tensor:
        """It has a storage of its own, and a version even if it is made in inference mode."""
        dtype, place = getattr(torch, array.dtype.name), name_place(array.device)
        with torch.inference_mode(False):
            if 0 in array.shape:
                return torch.empty(array.shape, dtype=dtype, device=place)
            memory = array.expose_bytes()
            flat = torch.as_tensor(np.asarray(memory) if place == "cpu" else memory, device=place)
            return flat.view(dtype).as_strided(array.shape, array.strides).detach()

    def bring(self, array: Tensor, device: Device) -> Tensor:
        return array.to(name_place(device)) if array.is_cpu else array

    def repeat(self, array: Tensor, shape: tuple[int, ...]) -> Tensor:
        return array.expand(shape)

    def find_true(self, mask: Tensor) -> Tensor:
        return mask.nonzero().view(-1)

    def parse_dtype(self, dtype: Any) -> np.dtype:
        return _name_type(dtype) if isinstance(dtype, torch.dtype) else super().parse_dtype(dtype)

    def promote(self, dtype: np.dtype, other: Any) -> np.dtype:
        def stand_in(kind: np.dtype) -> Tensor:
            return torch.empty(0, dtype=getattr(torch, kind.name), device="cpu")

        if isinstance(other, np.dtype):
            if other == dtype:
                return dtype
            other = stand_in(other)
        try:
            number = other.item() if isinstance(other, np.generic) else other
            return _name_type(torch.result_type(stand_in(dtype), number))
        except RuntimeError as error:
            raise InputError(str(error)) from None

    def choose_quotient(self, dtype: np.dtype) -> np.dtype:
        return _name_type(torch.get_default_dtype())

    def choose_total(self, dtype: np.dtype) -> np.dtype:
        return DTYPES["i64"]

    @tracing.untraced
    def reserve(self, nbytes: int, ordinal: int) -> tuple[int, object]:
        # torch.compile warms its graphs up on a side stream, in a pool where nothing may stay.
        if "torch._inductor.cudagraph_trees" in sys.modules and self.current_stream(ordinal)[0]:
            return 0, None
        # Unlike a tensor, a storage is made without the dispatcher and its modes.
        storage = torch.UntypedStorage(nbytes, device=_get_gpu(ordinal))
        return storage.data_ptr(), storage

    @tracing.untraced
    def empty_cache(self) -> None:
        torch.cuda.empty_cache()

    def borrow(self, array: Tensor, device: Device, what: str) -> Array:
        return super().borrow(self.hold(array), device, what)

    hold = staticmethod(Tensor.detach)

    def are_plain(self, outer: Any, inner: Any, values: Tensor) -> bool:
        return type(outer) is type(inner) is Tensor and not (
            outer.is_neg() or inner.is_neg() or values.is_neg() or values.is_conj()
        )

    def plainness(self, dtype: np.dtype) -> Callable[[Any], bool]:
        return (lambda it: is_plain(it) and not it.is_conj()) if dtype.kind == "c" else is_plain

    def check_plain(self, array: Tensor, what: str) -> None:
        if array.is_conj() or array.is_neg():
            fix = "resolve_conj" if array.is_conj() else "resolve_neg"
            raise InputError(f"{what} is a lazy view of other values; pass its {fix}()")

    def dtype_of(self, array: Tensor) -> np.dtype:
        return _name_type(array.dtype)

    def convert(self, array: Tensor, dtype: np.dtype | None = None) -> Tensor:
        _refuse_tracing()
        wanted = array.dtype if dtype is None else getattr(torch, dtype.name)
        return torch.empty(array.shape, dtype=wanted, device=array.device).copy_(array.detach())

    def is_implicit(self, array: Tensor) -> bool:
        return array._is_zerotensor() or array.is_conj() or array.is_neg()

    def to_numpy(self, array: Tensor) -> np.ndarray:
        if array.dtype is torch.bfloat16:
            return self.to_numpy(array.detach().view(torch.int16)).view(DTYPES["bf16"])
        return array.numpy(force=True).copy()

    def from_numpy(self, array: np.ndarray, device: Device) -> Tensor:
        if array.dtype == DTYPES["bf16"]:
            return self.from_numpy(array.view(np.int16), device).view(torch.bfloat16)
        # PyTorch takes no negative stride.
        return torch.from_numpy(np.array(array, order="C")).to(name_place(device))

    def watch_values(self, array: Tensor, holds: Check) -> tuple[Check, Check]:
        locate = array.data_ptr
        address = locate()

        def is_ready() -> bool:
            return (
                locate() == address
                and not array.requires_grad
                and forward_ad._current_level < 0
                and holds()
            )

        return lambda: locate() == address and holds(), is_ready

    def watch_indices(self, array: Tensor) -> Check:
        if array.is_inference() or not writes.start():  # The former has no version.
            return never
        seen, since = (array._version, array.data_ptr()), writes.latest
        return lambda: (
            (array._version, array.data_ptr()) == seen
            and (writes.latest == since or not writes.is_written(array, since))
        )

    def watch(self, matrix: Tensor, arrays: SparseArrays) -> Check:
        if matrix.is_inference() or not writes.start():
            return never
        is_untouched = _watch_writes(matrix, arrays.outer, arrays.inner)
        return _watch_coo(matrix, is_untouched) if matrix.is_sparse else is_untouched

    def tie_versions(self, values: Tensor, indices: Tensor) -> None:
        writes.count_for(values, indices)

    def equal(self, left: Tensor, right: Tensor) -> bool:
        if not is_capturing(left):
            return torch.equal(left, right)
        # A capture cannot wait for the answer, so each replay asks.
        message = "sparse_gpu: the indices of a captured matrix have changed"
        torch._assert_async((left == right).all(), message)
        return True

    def succeed(self, old: Tensor, new: Tensor) -> Tensor:
        """The old tensor may be a leaf that an optimiser holds."""
        if not old.requires_grad or (old.shape, old.dtype) != (new.shape, new.dtype):
            return new
        old.data = new
        return old

    def copy_sparse(self, matrix: Tensor, memo: dict[int, Any]) -> Tensor:
        # PyTorch's own deepcopy fails on the compressed layouts.
        if id(matrix) not in memo and matrix.layout is not sparse_coo:
            memo[id(matrix)] = matrix.clone()
        return super().copy_sparse(matrix, memo)

    def records(self, array: Any) -> bool:
        return (
            (array.requires_grad and is_grad_enabled())
            or (forward_ad._current_level >= 0 and _has_tangent(array))
            or tracing.tracer.is_recorded()
        )

    def check_unrecorded(self, array: Any, what: str) -> None:
        if self.records(array):
            raise InputError(
                f"{what} requires a gradient or is being traced, which this call would drop; use "
                "sparse_gpu.torch, or detach it"
            )

    def will_write(self, array: Tensor) -> None:
        torch.autograd.graph.increment_version(array)

    def is_sparse(self, value: Any) -> bool:
        return value.layout is not strided

    def split(self, matrix: Tensor) -> SparseArrays:
        _refuse_tracing()
        if matrix.requires_grad:
            raise InputError(
                "the matrix requires a gradient; detach it, and give with_values a dense tensor"
            )
        if matrix.dense_dim():
            raise InputError(f"the matrix has {matrix.dense_dim()} dense dimensions, not 0")
        # Tracers cannot take a view of a sparse tensor, so the values are detached.
        layout = matrix.layout
        if layout is sparse_csr or layout is sparse_csc:
            return _split_compressed(matrix, layout, matrix.values().detach())
        if layout is sparse_coo:
            rows, columns = matrix._indices()
            return SparseArrays(Storage("coo"), rows, columns, matrix._values().detach())
        if layout is not sparse_bsr:
            raise InputError(f"a PyTorch matrix must be csr, csc, coo or bsr, not {layout}")
        values = matrix.values().detach()
        storage = Storage("bsr", (values.shape[1], values.shape[2]))
        values = values.view(-1) if values.is_contiguous() else values
        return SparseArrays(storage, matrix.crow_indices(), matrix.col_indices(), values)

    def copy_to_scipy(self, tensor: Tensor, what: str) -> Any:
        _refuse_tracing()
        self.check_unrecorded(tensor, what)
        if not tensor.is_cpu:
            return None
        with naming(what, ValueError):
            return host_library().from_entries(list_entries(tensor), "coo")

    def split_plain(self, matrix: Tensor) -> SparseArrays | None:
        layout = matrix.layout
        if (layout is not sparse_csr and layout is not sparse_csc) or matrix.requires_grad:
            return None
        values = matrix.values()
        if type(values) is not Tensor or values.is_neg() or values.is_conj():
            return None
        return _split_compressed(matrix, layout, values)

    def join(self, arrays: SparseArrays, shape: tuple[int, ...]) -> Tensor:
        storage, outer, inner, values = arrays
        if storage.format == "coo":
            indices = torch.stack([outer, inner])
            return torch.sparse_coo_tensor(indices, values, shape, check_invariants=False)
        if storage.format not in _LAYOUTS:
            raise InputError(f"PyTorch has no {storage} matrices")
        if storage.has_blocks:
            values = values.view(-1, *storage.block)
        return torch.sparse_compressed_tensor(
            outer, inner, values, shape, layout=_LAYOUTS[storage.format], check_invariants=False
        )


PYTORCH = register(_PyTorch())
