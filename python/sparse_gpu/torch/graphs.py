"""The tensors that stand for a pattern in PyTorch's graphs, and the way back to its plans."""

import secrets
import weakref

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor, InputError, Storage
from sparse_gpu._core.device import as_device
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.storage import FORMATS
from sparse_gpu.libraries.pytorch import PYTORCH, is_capturing

# All of a pattern, so that a graph runs in any process: a header, and the outer and inner indices.
# The header stays on the CPU. It has a random tag, the format, the block, the index base and the
# shape. Indices never change, so the tag finds the plans for them or for any copy of them.
Indices = tuple[Tensor, Tensor, Tensor]

_BY_TAG = weakref.WeakValueDictionary[object, Descriptor]()


def describe(descriptor: Descriptor, outer: Tensor, inner: Tensor) -> Indices:
    storage, tag = descriptor.storage, secrets.randbits(63)
    fields = FORMATS.index(storage.format), *storage.block, descriptor.fields.base
    _remember(tag, inner, descriptor)
    return torch.tensor([tag, *fields, *descriptor.shape], device="cpu"), outer, inner


def find(header: Tensor, outer: Tensor, inner: Tensor) -> Descriptor:
    """The descriptor of these indices. Only their first use in a process makes and checks it."""
    tag, layout, height, width, base, *shape = header.tolist()
    if (found := _BY_TAG.get((tag, inner.device))) is not None:
        return found
    if is_capturing(inner):
        raise InputError(
            "a graph's product can be captured only after one call outside the capture"
        )
    device = as_device(PYTORCH.device_of(inner, "the indices"))
    values = PYTORCH.empty((inner.shape[-1] * height * width,), DTYPES["f32"], device).zero_()
    owned = PYTORCH.convert(outer), PYTORCH.convert(inner), values
    arrays = (PYTORCH.borrow(it, device, "the indices") for it in owned)
    storage = Storage(FORMATS[layout], (height, width))
    descriptor = Descriptor.from_arrays(device, storage, tuple(shape), *arrays, base=base)
    PYTORCH.context(device).check(descriptor.handle, True)
    _remember(tag, inner, descriptor)
    return descriptor


def _remember(tag: int, inner: Tensor, descriptor: Descriptor) -> None:
    """The descriptor lives as long as the tensor's memory, which it must not hold itself."""
    _BY_TAG[tag, inner.device] = descriptor
    weakref.finalize(inner.untyped_storage(), lambda _: None, descriptor).atexit = False
