"""Attention under a Mask as an operator with gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import tracing
from sparse_gpu._ops import masked
from sparse_gpu._ops.masked import Settings
from sparse_gpu._ops.masks import Mask, Parts, lift
from sparse_gpu.libraries.pytorch import PYTORCH

# The mask's Parts, ALiBi's slopes and the seed.
_EXTRAS = len(Parts._fields) + 2


def attend(
    mask: Mask, q: Tensor, k: Tensor, v: Tensor, alibi: Any, seed: Any, how: Settings
) -> Tensor:
    """The operands have been checked and cast."""
    parts = mask._parts
    if any(it is not None and not isinstance(it, Tensor) for it in parts):
        parts = _bring(mask, q)
    inputs, others = (lift(q, 4), lift(k, 4), lift(v, 4)), (*parts, alibi, seed, *how)
    if tracing.tracer.is_recorded():
        out = torch.ops.sparse_gpu.masked_attention(*inputs, *others)[0]
    else:
        out = _Attention.apply(*inputs, alibi, others)
    return out if q.dim() == 4 else out[(0,) * (4 - q.dim())]


def _bring(mask: Mask, q: Tensor) -> Parts:
    """The arrays of a mask that another library holds."""
    if torch.compiler.is_dynamo_compiling():
        return Parts(
            *(it if it is None else torch.as_tensor(it).to(q.device) for it in mask._parts)
        )
    with torch.inference_mode(False):
        return mask._move(PYTORCH, PYTORCH.find_device(q, "q"))


def _allocate(like: Tensor, width: int) -> Tensor:
    """Its heads lie within its rows in memory if those of `like` do."""
    batch, heads, length, _ = like.shape
    if heads > 1 and like.stride(1) < like.stride(2):
        strides = length * heads * width, width, heads * width, 1
        return like.new_empty_strided((batch, heads, length, width), strides)
    return like.new_empty(batch, heads, length, width)


def _align(array: Tensor) -> Tensor:
    """Tensor cores take rows that are contiguous and start at multiples of 16 bytes."""
    batch, head, row, column = array.stride()
    if column == 1 and (batch | head | row) % 8 == 0 and array.data_ptr() % 16 == 0:
        return array
    return array if array.shape[3] % 8 else array.clone(memory_format=torch.contiguous_format)


def _allocate_results(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    number = torch.float64 if q.dtype is torch.float64 else torch.float32
    return _allocate(q, v.shape[3]), q.new_empty(q.shape[:3], dtype=number)


def _allocate_gradients(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return _allocate(q, q.shape[3]), _allocate(k, k.shape[3]), _allocate(v, v.shape[3])


def _launch(arrays: Sequence[Tensor], others: Sequence[Any]) -> None:
    device = PYTORCH.find_device(arrays[0], "q")
    masked.launch(device, arrays, others[:_EXTRAS], Settings(*others[_EXTRAS:]))


def _forward(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> tuple[Tensor, Tensor]:
    results = _allocate_results(q, k, v)
    _launch((_align(q), _align(k), _align(v), *results), others)
    return results


def _backward(
    q: Tensor, k: Tensor, v: Tensor, out: Tensor, log_sums: Tensor, grad: Tensor, *others: Any
) -> tuple[Tensor, Tensor, Tensor]:
    gradients = _allocate_gradients(q, k, v)
    _launch((_align(q), _align(k), _align(v), out, log_sums, _align(grad), *gradients), others)
    return gradients


def differentiate_anew(mask: Mask, inputs: Sequence[Tensor], grad: Tensor, scale: float) -> Any:
    """The gradients of q, k and v, for a plain attention whose results were not kept."""
    parts = mask._move(PYTORCH, PYTORCH.find_device(grad, "the gradient"))
    others = *parts, None, None, *mask._reach, scale, 0.0, 0.0
    q, k, v = (it[None] for it in inputs)
    return [it[0] for it in _backward(q, k, v, *_forward(q, k, v, *others), grad[None], *others)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:3], *output, *inputs[3 : 3 + _EXTRAS])
    ctx.numbers = inputs[3 + _EXTRAS :]


def _differentiate(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    saved = ctx.saved_tensors
    found = _GRADIENT(*saved[:5], grad, *saved[5:], *ctx.numbers)
    return *found, *[None] * (_EXTRAS + len(ctx.numbers))


class _Attention(torch.autograd.Function):
    """Outside graphs, this spares the dispatcher."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, alibi: Any, others: Any) -> Tensor:
        out, log_sums = _forward(q, k, v, *others)
        # Of the others, only the slopes can be written to.
        ctx.save_for_backward(q, k, v, out, log_sums, alibi)
        ctx.others = others
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        function = _GRADIENT if torch.is_grad_enabled() else _backward
        return *function(*ctx.saved_tensors[:5], grad, *ctx.others), None, None


def _refuse_second(*_: Any) -> None:
    raise NotImplementedError("attention has no second derivative")


_OTHERS = ", ".join(f"Tensor? {it}" for it in (*Parts._fields, "alibi", "seed"))
_OTHERS += ", SymInt before, SymInt after, float scale, float softcap, float dropout"
_GRADIENT = torch.library.custom_op(
    "sparse_gpu::masked_attention_grad",
    _backward,
    mutates_args=(),
    schema=f"(Tensor q, Tensor k, Tensor v, Tensor out, Tensor log_sums, Tensor grad, {_OTHERS}) "
    "-> (Tensor, Tensor, Tensor)",
)
_GRADIENT.register_fake(_allocate_gradients)
_GRADIENT.register_autograd(_refuse_second)
_OPERATOR = torch.library.custom_op(
    "sparse_gpu::masked_attention",
    _forward,
    mutates_args=(),
    schema=f"(Tensor q, Tensor k, Tensor v, {_OTHERS}) -> (Tensor, Tensor)",
)
_OPERATOR.register_fake(_allocate_results)
_OPERATOR.register_autograd(_differentiate, setup_context=_save)
