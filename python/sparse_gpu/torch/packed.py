"""Products of packed weights as PyTorch operators, which take their bytes as a tensor."""

import dataclasses
import weakref
from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import InputError, Packed
from sparse_gpu._core.device import as_device
from sparse_gpu._core.elements import widen
from sparse_gpu._ops.dot import DOT, LINEAR, TRANSPOSED_LINEAR
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import NUMPY_TYPES, PYTORCH, is_capturing
from sparse_gpu.torch.loans import settle_for

# For the memory of each tensor of bytes, the handles over it.
_HANDLES = weakref.WeakKeyDictionary[object, dict[object, Packed]]()


def to_bytes(weights: Packed, like: Tensor) -> Tensor:
    """A copy of their bytes, beside a tensor on their device."""
    with torch.inference_mode(False):
        data = like.new_empty(weights.nbytes, dtype=torch.int8).detach()
    PYTORCH.context(weights.device).copy(data.data_ptr(), weights.address, weights.nbytes)
    return data


def borrow(data: Tensor, dtype: torch.dtype, layout: Any, *, keep: bool) -> Packed:
    """A handle over the bytes of a Packed with that `layout`. It holds them only with `keep`."""
    if data.dtype != torch.int8 or data.stride() != (1,):
        raise InputError(f"packed weights are contiguous int8, not {data.dtype}; were they cast?")
    device = as_device(PYTORCH.device_of(data, "the packed weights"))
    array = PYTORCH.borrow(data, device, "the packed weights")
    if not keep:
        array = dataclasses.replace(array, owner=None)
    return Packed.borrow(array, NUMPY_TYPES[dtype], layout, PYTORCH)


def find(data: Tensor, dtype: torch.dtype, layout: Any) -> Packed:
    """A handle that lasts as long as the tensor's memory."""
    handles = _HANDLES.setdefault(data.untyped_storage(), {})
    key = data.data_ptr(), dtype, *layout
    if (found := handles.get(key)) is None:
        found = borrow(data, dtype, layout, keep=False)
        # The plans of a handle that a capture makes are in that graph's memory.
        if not is_capturing(data):
            handles[key] = found
    return found


def _linear(
    data: Tensor,
    dtype: torch.dtype,
    layout: list[int],
    x: Tensor,
    bias: Tensor | None,
    transposed: bool,
) -> Tensor:
    settle_for(data)
    return run(
        TRANSPOSED_LINEAR if transposed else LINEAR, find(data, dtype, layout), x, bias, None
    )


def _fake_linear(data: Tensor, dtype: Any, layout: Any, x: Tensor, _: Any, flips: bool) -> Tensor:
    return x.new_empty(x.shape[0], layout[flips])


def _save_weights(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.dtype, ctx.layout, ctx.transposed = inputs[1], inputs[2], inputs[5]


def _differentiate_linear(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    (data,), needs, for_x = ctx.saved_tensors, ctx.needs_input_grad, None
    if needs[3]:
        for_x = linear(data, ctx.dtype, ctx.layout, grad.contiguous(), None, not ctx.transposed)
    return None, None, None, for_x, grad.sum(0) if needs[4] else None, None


def _dot(data: Tensor, dtype: torch.dtype, layout: list[int], b: Tensor) -> Tensor:
    return run(DOT, find(data, dtype, layout), b, None)


def _fake_dot(data: Tensor, dtype: torch.dtype, layout: list[int], b: Tensor) -> Tensor:
    result = getattr(torch, widen(NUMPY_TYPES[dtype]).name)
    return b.new_empty(layout[0], *b.shape[1:], dtype=result)


def _refuse(grad: Tensor, shape: list[int]) -> Tensor:
    """An operator, since torch.compile traces a backward pass that may never run."""
    raise InputError("a product of packed weights has no gradient; a SparseLinear has one")


def _save_input(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.shape, ctx.dtype = list(inputs[3].shape), inputs[3].dtype


def _differentiate_dot(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return None, None, None, _backward(grad, ctx.shape).to(ctx.dtype)


_backward = torch.library.custom_op("sparse_gpu::dot_backward", _refuse, mutates_args=())
_backward.register_fake(lambda grad, shape: grad.new_empty(shape))
linear = torch.library.custom_op("sparse_gpu::linear", _linear, mutates_args=())
linear.register_fake(_fake_linear)
linear.register_autograd(_differentiate_linear, setup_context=_save_weights)
product = torch.library.custom_op("sparse_gpu::dot", _dot, mutates_args=())
product.register_fake(_fake_dot)
product.register_autograd(_differentiate_dot, setup_context=_save_input)
