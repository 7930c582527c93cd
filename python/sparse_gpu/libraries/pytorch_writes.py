"""A record of the operators that write over the indices of PyTorch's sparse tensors.

A tensor's version misses those that go through its `data`, or through another tensor on the same
arrays. So their kernels are wrapped in PyTorch's dispatcher, which every such write passes.
"""

import functools
import math
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core.tracing import untraced

_KEYS = "SparseCPU", "SparseCUDA", "SparseCsrCPU", "SparseCsrCUDA"
# A transposition of COO in place has no kernel of its own, but ends with the last of these.
_IN_PLACE = "copy_", "resize_", "resize_as_sparse_", "zero_", "_coalesced_"
# These stay as fast as they are. A sparse result of theirs passes through `copy_`.
_PRODUCTS = "mm", "mul", "addmv"

# The number of the latest write, and of the latest to each storage.
latest = 0
_LATEST = weakref.WeakKeyDictionary[object, list[float]]()


# The values of the tensors that matrices follow, by the storage of their indices.
_FOLLOWED = weakref.WeakKeyDictionary[object, list[weakref.ref[Tensor]]]()


def count_for(values: Tensor, indices: Tensor) -> None:
    """Raises the version of the values with each write, so that a backward pass sees that too."""
    followed = _FOLLOWED.setdefault(indices.untyped_storage(), [])
    followed[:] = [it for it in followed if it() is not None]
    followed.append(weakref.ref(values))


def is_written(indices: Tensor, since: int) -> bool:
    return _LATEST.get(indices.untyped_storage(), (0,))[0] > since


@functools.cache
def start() -> Any:
    """Gives what keeps the record going, or None if PyTorch is too old to have one."""
    if not hasattr(torch.library, "get_kernel"):
        return None
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for key in _KEYS:
            for name in filter(_writes, torch._C._dispatch_get_registrations_for_dispatch_key(key)):
                kernel = _recording(name, torch.library.get_kernel(name, key).call_boxed)
                library.impl(name, kernel, key, with_keyset=True, allow_override=True)
    return library


def _writes(operator: str) -> bool:
    name, _, overload = operator.partition(".")
    if overload in ("out", "grad_input"):
        return name.startswith("aten::") and not name.endswith(_PRODUCTS)
    return operator.removeprefix("aten::") in _IN_PLACE


def _get_indices(tensor: Tensor) -> tuple[Tensor, ...]:
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return tensor.crow_indices(), tensor.col_indices()
    if tensor.layout in (torch.sparse_csc, torch.sparse_bsc):
        return tensor.ccol_indices(), tensor.row_indices()
    return (tensor._indices(),) if tensor.is_sparse else ()


def _recording(name: str, kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    is_marking = name == "aten::_coalesced_"

    @untraced
    def call(*arguments: Any, **options: Any) -> Tensor:
        global latest
        result = kernel(*arguments, **options)
        # To mark a tensor as coalesced writes nothing, and many that share indices are.
        if (is_marking and arguments[-1]) or not (written := _get_indices(result)):
            return result
        storages = [it.untyped_storage() for it in written]
        # Until it has its number, a write is newer than all that another thread has seen.
        number = [math.inf]
        _LATEST.update(dict.fromkeys(storages, number))
        latest = number[0] = latest + 1
        for find in _FOLLOWED.get(storages[-1], ()):
            if (values := find()) is not None:
                torch.autograd.graph.increment_version(values)
        return result

    return call
