"""Products of packed 2:4 weights as PyTorch operators, which take their bytes as a tensor."""

import dataclasses
import weakref
from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import InputError, Packed
from sparse_gpu._core.device import as_device
from sparse_gpu._core.elements import widen
from sparse_gpu._ops.dot import DOT, LINEAR
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import NUMPY_TYPES, PYTORCH, is_capturing
from sparse_gpu.torch.loans import settle_for

# For the memory of each tensor of bytes, the handles over it.
_HANDLES = weakref.WeakKeyDictionary[object, dict[object, Packed]]()


def borrow(data: Tensor, dtype: torch.dtype, rows: int, cols: int, *, keep: bool) -> Packed:
    """A handle over packed bytes, which it keeps alive only with `keep`."""
    if data.dtype != torch.int8 or data.stride() != (1,):
        raise InputError(f"packed weights are contiguous int8, not {data.dtype}; were they cast?")
    device = as_device(PYTORCH.device_of(data, "the packed weights"))
    array = PYTORCH.borrow(data, device, "the packed weights")
    if not keep:
        array = dataclasses.replace(array, owner=None)
    return Packed.borrow(array, NUMPY_TYPES[dtype], (rows, cols), PYTORCH)


def _find(data: Tensor, dtype: torch.dtype, rows: int, cols: int) -> Packed:
    handles = _HANDLES.setdefault(data.untyped_storage(), {})
    key = data.data_ptr(), dtype, rows, cols
    if (found := handles.get(key)) is None:
        found = borrow(data, dtype, rows, cols, keep=False)
        # The plans of a handle that a capture makes are in that graph's memory.
        if not is_capturing(data):
            handles[key] = found
    return found


def _linear(
    data: Tensor, dtype: torch.dtype, rows: int, cols: int, x: Tensor, bias: Tensor | None
) -> Tensor:
    settle_for(data)
    return run(LINEAR, _find(data, dtype, rows, cols), x, bias, None)


def _dot(data: Tensor, dtype: torch.dtype, rows: int, cols: int, b: Tensor) -> Tensor:
    return run(DOT, _find(data, dtype, rows, cols), b, None)


def _fake_dot(data: Tensor, dtype: torch.dtype, rows: int, cols: int, b: Tensor) -> Tensor:
    return b.new_empty(rows, *b.shape[1:], dtype=getattr(torch, widen(NUMPY_TYPES[dtype]).name))


def _refuse(grad: Tensor, shape: list[int]) -> Tensor:
    """An operator, since torch.compile traces a backward pass that may never run."""
    raise InputError("a 2:4 product is for inference, and has no gradient")


def _save_input(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.shape, ctx.dtype, ctx.count = list(inputs[4].shape), inputs[4].dtype, len(inputs)


def _differentiate(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    return *(None,) * 4, _backward(grad, ctx.shape).to(ctx.dtype), *(None,) * (ctx.count - 5)


_backward = torch.library.custom_op("sparse_gpu::two_four_backward", _refuse, mutates_args=())
_backward.register_fake(lambda grad, shape: grad.new_empty(shape))
linear = torch.library.custom_op("sparse_gpu::linear", _linear, mutates_args=())
linear.register_fake(lambda data, dtype, rows, cols, x, bias: x.new_empty(x.shape[0], rows))
linear.register_autograd(_differentiate, setup_context=_save_input)
product = torch.library.custom_op("sparse_gpu::dot", _dot, mutates_args=())
product.register_fake(_fake_dot)
product.register_autograd(_differentiate, setup_context=_save_input)
