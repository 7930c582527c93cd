"""Keeps what has been derived from a tensor, until that tensor changes or is dropped.

PyTorch counts no write through `data`, NumPy or DLPack. So each use takes a digest of the elements,
and waits for it. Only for a private tensor does the count do.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from sparse_gpu._native import Digest
from sparse_gpu.libraries.pytorch import PYTORCH

# It waits until it can tell whether a tensor is unchanged.
Check = Callable[[], bool]

_PRIVATE = WeakIdKeyDictionary()


def mark_private(tensor: Tensor) -> None:
    """For a tensor that only a layer holds, so that nothing writes to it uncounted."""
    if not torch.compiler.is_dynamo_compiling():
        _PRIVATE[tensor] = True


class Entry:
    """What is known of one tensor, which it does not hold."""

    def __init__(self, tensor: Tensor) -> None:
        self.derived: dict[object, Any] = {}
        self.form = _read_form(tensor)
        is_counted = not tensor.is_inference() and tensor in _PRIVATE
        self._digests = [] if is_counted else _start_digests(tensor)

    def start_check(self, tensor: Tensor) -> Check:
        """The tensor has the entry's form."""
        pairs = [*zip(self._digests, self._digests and _start_digests(tensor), strict=True)]
        return lambda: all(old.wait() == new.wait() for old, new in pairs)


class Memory:
    def __init__(self) -> None:
        self._entries = WeakIdKeyDictionary()

    def guess(self, tensor: Tensor) -> Entry | None:
        """A tensor's entry, unless that is known to be outdated. This does not wait."""
        entry: Entry | None = self._entries.get(tensor)
        return entry if entry is not None and entry.form == _read_form(tensor) else None

    def recall(self, tensor: Tensor) -> Entry:
        """A tensor's entry, which is a new one after a change."""
        entry = self.guess(tensor)
        if entry is None or not entry.start_check(tensor)():
            entry = self._entries[tensor] = Entry(tensor)
        return entry


def unwrap(tensor: Tensor) -> Tensor:
    """The plain tensor within an EdgeIndex."""
    return tensor if type(tensor) is Tensor else getattr(tensor, "_data", tensor)


def _read_form(tensor: Tensor) -> object:
    """A sparse matrix counts the writes to its values too, which do not matter."""
    plain = unwrap(tensor)
    is_counted = plain.layout is torch.strided and not plain.is_inference()
    return plain.dtype, plain.device, plain.shape, plain.layout, is_counted and plain._version


def _start_digests(tensor: Tensor) -> list[Digest]:
    arrays = [it.resolve_neg().contiguous() for it in _list_arrays(unwrap(tensor))]
    context = PYTORCH.context(PYTORCH.find_device(arrays[0], "the graph"))
    return [context.start_digest(it.data_ptr(), it.nbytes) for it in arrays]


def _list_arrays(tensor: Tensor) -> tuple[Tensor, ...]:
    """Of a sparse matrix, only the indices count."""
    if tensor.layout is torch.strided:
        return (tensor,)
    if tensor.layout is torch.sparse_csr:
        return tensor.crow_indices(), tensor.col_indices()
    return (tensor._indices(),)
