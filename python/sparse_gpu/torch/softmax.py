"""The operator behind `row_softmax`."""

from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor
from sparse_gpu._ops.attention import ROW_SOFTMAX
from sparse_gpu._program.operation import run
from sparse_gpu.torch.operators import Gradients, Operand, call, define


def _softmax(a: Descriptor, values: Tensor, rows: int, cols: int) -> Tensor:
    return run(ROW_SOFTMAX, a, values.new_empty(values.shape).copy_(values))


def differentiate_softmax(
    a: Operand, weights: Tensor, grad: Tensor, rows: int, cols: int
) -> Tensor:
    """A score's gradient is its weight, times the excess of that weight's over the row's mean.

    What a row's fail to cancel is multiplied by any offset that its scores' operands share. So the
    mean is taken off twice: the second time removes the first's rounding.
    """
    ones = grad.new_ones(cols, 1)
    for _ in range(2):
        means = call("spmm", a, weights * grad, ones, rows, False)
        grad = grad - call("sddmm", a, means, ones.mT, weights.shape[-1])
    return grad * weights


def _backward(a: Operand, ctx: Any, saved: tuple[Any, ...], _: Any, grad: Tensor) -> Gradients:
    wide = torch.promote_types(grad.dtype, torch.float32)
    found = differentiate_softmax(a, saved[0].to(wide), grad.to(wide), *ctx.numbers)
    return (found.to(grad.dtype),)


define(
    "row_softmax",
    "Tensor values, SymInt rows, SymInt cols",
    _softmax,
    lambda values, *_: values.new_empty(values.shape),
    _backward,
    keeps="output",
)
