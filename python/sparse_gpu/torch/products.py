"""The operators `spmm` and `sddmm`, each of which is the other's gradient."""

from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor, State
from sparse_gpu._core.elements import is_integral, widen
from sparse_gpu._core.state import Pattern, Values
from sparse_gpu._ops import integers
from sparse_gpu._ops.sddmm import SDDMM
from sparse_gpu._ops.spmm import SPMM, TRANSPOSED_SPMM
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH
from sparse_gpu.torch.operators import Gradients, Operand, call, define


def is_fractional(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def unbroadcast(grad: Tensor, shape: torch.Size) -> Tensor:
    """Adds up the gradients of an operand that a batch shares."""
    return grad if grad.shape == shape else grad.sum_to_size(shape)


def _spmm(a: Descriptor, values: Tensor | None, b: Tensor, rows: int, transposed: bool) -> Tensor:
    op = TRANSPOSED_SPMM if transposed else SPMM
    if values is None or is_fractional(values):
        return run(op, a, values, b, None)
    state = State(Pattern(a), False, Values.borrow(values, a.device, "values")).bind()
    return integers.multiply(state, b, None, lambda a, b, _: run(op, a, None, b, None))


def _fake_spmm(values: Tensor, b: Tensor, rows: int, _: bool) -> Tensor:
    left, right = PYTORCH.dtype_of(values), PYTORCH.dtype_of(b)
    dtype = widen(integers.common_type(left, right)) if is_integral(left) else right
    batch = torch.broadcast_shapes(values.shape[:-1], b.shape[:-2])
    shape = (rows,) if b.dim() == 1 else (*batch, rows, b.shape[-1])
    return b.new_empty(shape, dtype=getattr(torch, dtype.name))


def _spmm_backward(
    a: Operand, ctx: Any, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor
) -> Gradients:
    return differentiate_product(a, ctx, saved, needs, grad.contiguous(), ctx.numbers[1])


def differentiate_product(
    a: Operand,
    ctx: Any,
    saved: tuple[Any, ...],
    needs: tuple[bool, ...],
    grad: Tensor,
    transposed: bool,
) -> Gradients:
    """The gradients of the values and of `b`."""
    (values, b), (values_shape, b_shape) = saved, ctx.shapes
    for_values = for_b = None
    if needs[0]:
        left, right = (b, grad) if transposed else (grad, b)
        if b.dim() == 1:
            left, right = left[:, None], right[:, None]
        for_values = unbroadcast(call("sddmm", a, left, right.mT, values_shape[-1]), values_shape)
    if needs[1]:
        depth = b_shape[0 if len(b_shape) == 1 else -2]
        for_b = unbroadcast(call("spmm", a, values, grad, depth, not transposed), b_shape)
    return for_values, for_b


def _linear_spmm(
    a: Descriptor, values: Tensor, x: Tensor, outputs: int, transposed: bool
) -> Tensor:
    """x·Aᵀ, in rows."""
    y = x.new_empty(x.shape[0], outputs)
    run(TRANSPOSED_SPMM if transposed else SPMM, a, values, x.T, y.T)
    return y


def _linear_backward(
    a: Operand, ctx: Any, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor
) -> Gradients:
    (values, x), (values_shape, x_shape), transposed = saved, ctx.shapes, ctx.numbers[1]
    grad, for_values, for_x = grad.contiguous(), None, None
    if needs[0]:
        left, right = (x, grad) if transposed else (grad, x)
        for_values = call("sddmm", a, left.T, right, values_shape[0])
    if needs[1]:
        for_x = call("linear_spmm", a, values, grad, x_shape[1], not transposed)
    return for_values, for_x


def fake_sampled(x: Tensor, y: Tensor, *numbers: Any) -> Tensor:
    return x.new_empty(*torch.broadcast_shapes(x.shape[:-2], y.shape[:-2]), numbers[-1])


def _sddmm_backward(
    a: Operand, ctx: Any, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor
) -> Gradients:
    (x, y), (x_shape, y_shape), grad = saved, ctx.shapes, grad.contiguous()
    for_x = for_y = None
    if needs[0]:
        for_x = unbroadcast(call("spmm", a, grad, y.mT, x_shape[-2], False), x_shape)
    if needs[1]:
        for_y = unbroadcast(call("spmm", a, grad, x, y_shape[-1], True).mT, y_shape)
    return for_x, for_y


define(
    "spmm",
    "Tensor values, Tensor b, SymInt rows, bool transposed",
    _spmm,
    _fake_spmm,
    _spmm_backward,
    keeps="factors",
)
define(
    "linear_spmm",
    "Tensor values, Tensor x, SymInt outputs, bool transposed",
    _linear_spmm,
    lambda values, x, outputs, _: x.new_empty(x.shape[0], outputs),
    _linear_backward,
    keeps="factors",
)
define(
    "sddmm",
    "Tensor x, Tensor y, SymInt nnz",
    lambda a, x, y, nnz: run(SDDMM, a, x, y, None),
    fake_sampled,
    _sddmm_backward,
    keeps="factors",
)
