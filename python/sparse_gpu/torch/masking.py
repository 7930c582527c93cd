"""Attention under a Mask as an operator with gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from sparse_gpu._core import tracing
from sparse_gpu._ops import masked
from sparse_gpu._ops.masked import Settings
from sparse_gpu._ops.masks import Mask, Parts, lift
from sparse_gpu.libraries.pytorch import PYTORCH, allocate_beside, is_plain

# The mask's Parts, ALiBi's slopes and the seed.
_EXTRAS = len(Parts._fields) + 2


def attend(
    mask: Mask, q: Tensor, k: Tensor, v: Tensor, alibi: Any, seed: Any, how: Settings
) -> Tensor:
    """The operands have been checked and cast."""
    parts = mask._parts
    for it in parts:
        if it is not None and not isinstance(it, Tensor):
            parts = _bring(mask, q)
            break
    rank, others = q.dim(), (*mask._spread(parts, PYTORCH, q, k), alibi, seed, *how)
    if rank < 4:
        q, k, v = lift(q, 4), lift(k, 4), lift(v, 4)
    if tracing.tracer.is_recorded():
        out = torch.ops.sparse_gpu.masked_attention(q, k, v, *others)[0]
    elif is_plain(q) and is_plain(k) and is_plain(v):
        out = _forward(q, k, v, *others)[0]
    else:
        out = _Attention.apply(q, k, v, alibi, others)
    return out if rank == 4 else out[(0,) * (4 - rank)]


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
    (batch, heads, length, _), (_, head, row, _) = like.shape, like.stride()
    head, row = (width, heads * width) if heads > 1 and head < row else (length * width, width)
    strides = length * heads * width, head, row, 1
    return allocate_beside(like, (batch, heads, length, width), strides, like.dtype)


def _align(array: Tensor) -> Tensor:
    """Tensor cores take rows that are contiguous and start at multiples of 16 bytes."""
    batch, head, row, column = array.stride()
    if column == 1 and (batch | head | row) % 8 == 0 and array.data_ptr() % 16 == 0:
        return array
    return array if array.shape[3] % 8 else array.clone(memory_format=torch.contiguous_format)


def _allocate_results(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    number = torch.float64 if q.dtype is torch.float64 else torch.float32
    batch, heads, length, _ = q.shape
    log_sums = allocate_beside(q, (batch, heads, length), (heads * length, length, 1), number)
    return _allocate(q, v.shape[3]), log_sums


def _allocate_gradients(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return _allocate(q, q.shape[3]), _allocate(k, k.shape[3]), _allocate(v, v.shape[3])


def _bind(q: Tensor, v: Tensor, others: Sequence[Any]) -> masked.Bound:
    return masked.bind(PYTORCH.find_device(q, "q"), (q.shape[3], v.shape[3]), others, False)


def _attend(bound: masked.Bound, q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    results = _allocate_results(q, k, v)
    bound.attend(_align(q), _align(k), _align(v), *results)
    return results


def _find_gradients(bound: masked.Bound, *arrays: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    q, k, v, out, log_sums, grad = arrays
    gradients = _allocate_gradients(q, k, v)
    bound.differentiate(_align(q), _align(k), _align(v), out, log_sums, _align(grad), *gradients)
    return gradients


def _forward(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> tuple[Tensor, Tensor]:
    return _attend(_bind(q, v, others), q, k, v)


def _backward(*arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    return _find_gradients(_bind(arguments[0], arguments[2], arguments[6:]), *arguments[:6])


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
        ctx.others, ctx.bound = others, (bound := _bind(q, v, others))
        out, log_sums = _attend(bound, q, k, v)
        # Of the others, only the slopes can be written to.
        ctx.save_for_backward(q, k, v, out, log_sums, alibi)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors[:5]
        if is_grad_enabled():
            return *_GRADIENT(*saved, grad, *ctx.others), None, None
        return *_find_gradients(ctx.bound, *saved, grad), None, None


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
