"""Keeps what has been derived from a tensor, until that tensor changes or is dropped."""

from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

_PRIVATE = WeakIdKeyDictionary()


def mark_private(tensor: Tensor) -> None:
    """For a tensor that only a layer holds, so that nothing writes to it uncounted."""
    if not torch.compiler.is_dynamo_compiling():
        _PRIVATE[tensor] = True


class Entry:
    """What is known of one tensor. `contents` is its memory or a copy, but never the tensor."""

    def __init__(self, tensor: Tensor) -> None:
        self.derived: dict[object, Any] = {}
        plain, is_counted = unwrap(tensor), tensor in _PRIVATE and not tensor.is_inference()
        self._version = tensor._version if is_counted else None
        with torch.inference_mode(False):
            self.contents = plain.detach() if is_counted else plain.detach().clone()

    def holds(self, tensor: Tensor) -> bool:
        if self._version is not None:
            return bool(self._version == tensor._version)
        kept, plain = self.contents, unwrap(tensor)
        if (kept.dtype, kept.device, kept.shape) != (plain.dtype, plain.device, plain.shape):
            return False
        return all(map(torch.equal, _list_arrays(kept), _list_arrays(plain)))


class Memory:
    def __init__(self) -> None:
        self._entries = WeakIdKeyDictionary()

    def recall(self, tensor: Tensor) -> Entry:
        """A tensor's entry, which is a new one after a change.

        PyTorch counts no write through `data`, NumPy or DLPack. So the elements are compared with
        a copy, which waits for the GPU. Only for a private tensor does the count do.
        """
        entry: Entry | None = self._entries.get(tensor)
        if entry is None or not entry.holds(tensor):
            entry = self._entries[tensor] = Entry(tensor)
        return entry


def unwrap(tensor: Tensor) -> Tensor:
    """The plain tensor within an EdgeIndex."""
    return tensor if type(tensor) is Tensor else getattr(tensor, "_data", tensor)


def _list_arrays(tensor: Tensor) -> tuple[Tensor, ...]:
    """Of a sparse matrix, only the indices count."""
    if tensor.layout == torch.strided:
        return (tensor,)
    if tensor.layout == torch.sparse_csr:
        return tensor.crow_indices(), tensor.col_indices()
    return (tensor._indices(),)
