"""A record of the operators that write over the indices of PyTorch's compressed sparse tensors.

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

_IN_PLACE = "aten::copy_", "aten::resize_", "aten::resize_as_sparse_", "aten::zero_"
# These stay as fast as they are. A sparse result of theirs passes through `copy_`.
_PRODUCTS = "mm", "mul", "addmv"

# The number of the latest write, and of the latest to each storage.
latest = 0
_LATEST = weakref.WeakKeyDictionary[object, list[float]]()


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
        for key in "SparseCsrCPU", "SparseCsrCUDA":
            for name in filter(_writes, torch._C._dispatch_get_registrations_for_dispatch_key(key)):
                kernel = _recording(torch.library.get_kernel(name, key).call_boxed)
                library.impl(name, kernel, key, with_keyset=True, allow_override=True)
    return library


def _writes(operator: str) -> bool:
    name, _, overload = operator.partition(".")
    if overload in ("out", "grad_input"):
        return name.startswith("aten::") and not name.endswith(_PRODUCTS)
    return operator in _IN_PLACE


def _recording(kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @untraced
    def call(*arguments: Any, **options: Any) -> Tensor:
        global latest
        result = kernel(*arguments, **options)
        if result.layout in (torch.sparse_csr, torch.sparse_bsr):
            written = result.crow_indices(), result.col_indices()
        elif result.layout in (torch.sparse_csc, torch.sparse_bsc):
            written = result.ccol_indices(), result.row_indices()
        else:
            return result
        # Until it has its number, a write is newer than all that another thread has seen.
        number = [math.inf]
        _LATEST.update(dict.fromkeys(map(Tensor.untyped_storage, written), number))
        latest = number[0] = latest + 1
        return result

    return call
