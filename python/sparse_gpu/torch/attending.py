"""The operators behind `attention`. A result or a gradient is laid out as its operands are."""

from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor
from sparse_gpu._ops import masked, scored
from sparse_gpu._ops.attention import ATTENTION_WEIGHTS, attend, is_plain
from sparse_gpu._ops.scored import WIDEST_HEAD, Scoring
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH
from sparse_gpu.torch.masking import differentiate_anew
from sparse_gpu.torch.operators import Gradients, Operand, call, define
from sparse_gpu.torch.products import fake_sampled, unbroadcast
from sparse_gpu.torch.softmax import differentiate_softmax

# Up to this width, a kernel for all heads of a row beats one that takes them in turn.
_WIDEST_NARROW_HEAD = 32


def is_interleaved(tensor: Tensor) -> bool:
    """Whether its heads, which are its first dimension, lie within its rows in memory."""
    return tensor.dim() > 1 and tensor.shape[0] > 1 and 0 < tensor.stride(0) < tensor.stride(1)


def has_interleaved_heads(q: Tensor, k: Tensor, v: Tensor) -> bool:
    """That of the first of `v`, `q` and `k` that has heads, which the result follows."""
    for it in (v, q, k):
        if it.dim() == 3 and it.shape[0] > 1:
            return is_interleaved(it)
    return False


def _allocate(like: Tensor, shape: Any, interleaves: bool, dtype: Any = None) -> Tensor:
    if not interleaves:
        return like.new_empty(shape, dtype=dtype)
    heads, _, *width = shape
    strides = (width[0], heads * width[0], 1) if width else (1, heads)
    return like.new_empty_strided(shape, strides, dtype=dtype)


def _allocate_like(like: Tensor, rank: int) -> Tensor:
    """`rank` is what it would have with heads."""
    return _allocate(like, like.shape, like.dim() == rank and is_interleaved(like))


def _shape_result(q: Tensor, k: Tensor, v: Tensor) -> tuple[int, ...]:
    batch = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    return *batch, q.shape[-2], v.shape[-1]


def _can_fuse(a: Descriptor, q: Tensor, v: Tensor) -> bool:
    return len(a.shape) == 2 and all(1 <= it.shape[-1] <= WIDEST_HEAD for it in (q, v))


def _attend(
    a: Descriptor, q: Tensor, k: Tensor, v: Tensor, weights: Any, bias: Any, seed: Any, *how: Any
) -> Tensor:
    scoring, interleaves = Scoring(*how), has_interleaved_heads(q, k, v)
    if is_plain(scoring, bias) and q.dtype == v.dtype and min(q.dim(), k.dim(), v.dim()) >= 2:
        is_wide = max(q.shape[-1], v.shape[-1]) > _WIDEST_NARROW_HEAD and v.dtype != torch.float64
        if is_wide or not _can_fuse(a, q, v):
            out = _allocate(v, _shape_result(q, k, v), interleaves)
            return attend(a, q, k, v, scoring.scale, out)
    shape = scored.check_operands(a, PYTORCH, q, k, v, weights, bias, scoring)
    out = _allocate(v, shape, interleaves)
    scored.attend(a, PYTORCH, q, k, v, weights, bias, seed, scoring, out)
    return out


def _backward(
    a: Operand, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor, how: tuple[Any, ...]
) -> Gradients:
    # Kernels are fastest on contiguous rows, which the gradient of a sum lacks.
    grad = grad if grad.stride(-1) == 1 else grad.contiguous()
    found = iter(call("attention_grad", a, *saved, grad, *how, *needs[3:5]))
    gradients = [next(found) if at < 3 or needs[at] else None for at in range(5)]
    return tuple(it if needed else None for it, needed in zip(gradients, needs, strict=False))


def _plain_backward(
    a: Operand, ctx: Any, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor
) -> Gradients:
    how = Scoring("dot", ctx.numbers[0], 0.0, 0.0)
    return _backward(a, (*saved, None, None, None), (*needs, False, False), grad, how)[:3]


def _fake_gradients(
    q: Tensor, k: Tensor, v: Tensor, weights: Any, bias: Any, *others: Any
) -> list[Tensor]:
    """The last two arguments tell whether the weights and the bias want one."""
    found = [_allocate_like(it, 3) for it in (q, k, v)]
    if others[-2]:
        found.append(weights.new_empty(weights.shape))
    if others[-1]:
        found.append(_allocate_like(bias, 2))
    return found


def _differentiate(a: Descriptor, *arguments: Any) -> list[Tensor]:
    q, k, v, weights, bias, seed, grad, *how, wants_weights, wants_bias = arguments
    scoring, results = Scoring(*how), _fake_gradients(*arguments)
    mask = masked.find_tiles(a, PYTORCH, q, k, v) if is_plain(scoring, bias) else None
    if mask is not None:
        found = differentiate_anew(mask, (q, k, v), grad, scoring.scale)
        return [
            it if it.stride() == like.stride() else like.copy_(it)
            for it, like in zip(found, results, strict=True)
        ]
    if not _can_fuse(a, q, v):
        found = _compose_gradients(a, q, k, v, grad, scoring.scale)
        return [
            it.copy_(unbroadcast(part, it.shape)) for it, part in zip(results, found, strict=True)
        ]

    # The kernels write a gradient for each head, and for the weights one for each column too.
    batch, wide = grad.shape[:-2], torch.promote_types(q.dtype, torch.float32)
    shapes = [(*batch, *it.shape[-2:]) for it in (q, k, v)]
    if wants_weights:
        shapes.append(shapes[1])
    if wants_bias:
        shapes.append((*batch, a.nnz))
    parts = [
        it
        if it.shape == shape and not (wants_weights and at == 3)
        else _allocate(it, shape, bool(batch), torch.promote_types(it.dtype, wide))
        for at, (it, shape) in enumerate(zip(results, shapes, strict=True))
    ]
    optional = parts[3] if wants_weights else None, parts[-1] if wants_bias else None
    inputs = q, k, v, weights, bias
    scored.differentiate(a, PYTORCH, inputs, seed, scoring, grad, (*parts[:3], *optional))
    if wants_weights:
        parts[3] = parts[3].sum(-2)
    for result, part in zip(results, parts, strict=True):
        if part is not result:
            result.copy_(part.sum_to_size(result.shape) if batch else part)
    return results


def _compose_gradients(
    a: Descriptor, q: Tensor, k: Tensor, v: Tensor, grad: Tensor, scale: float
) -> list[Tensor]:
    """Those of plain attention, by products that store a number for each entry."""
    wide = torch.promote_types(grad.dtype, torch.float32)
    q, k, v, grad = (it.to(wide) for it in (q, k, v, grad))
    rows, cols, nnz = a.extents
    weights = call("attention_weights", a, q, k, scale, nnz)
    scores = (
        differentiate_softmax(a, weights, call("sddmm", a, grad, v.mT, nnz), rows, cols) * scale
    )
    products = (scores, k, rows, False), (scores, q, cols, True), (weights, grad, cols, True)
    return [call("spmm", a, *it) for it in products]


_TENSORS = "Tensor q, Tensor k, Tensor v, Tensor? weights, Tensor? bias, Tensor? seed"
_SCORING = "str score, float scale, float slope, float dropout"
define(
    "attention_weights",
    "Tensor q, Tensor k, float scale, SymInt nnz",
    lambda a, q, k, scale, nnz: run(ATTENTION_WEIGHTS, a, q, k, None, scale),
    fake_sampled,
    "attention",
)
define(
    "attention",
    "Tensor q, Tensor k, Tensor v, float scale, SymInt nnz",
    lambda a, q, k, v, scale, nnz: attend(a, q, k, v, scale),
    lambda q, k, v, *_: q.new_empty(_shape_result(q, k, v)),
    _plain_backward,
)
define(
    "scored_attention",
    f"{_TENSORS}, {_SCORING}",
    _attend,
    lambda q, k, v, *_: _allocate(v, _shape_result(q, k, v), has_interleaved_heads(q, k, v)),
    lambda a, ctx, saved, needs, grad: (*_backward(a, saved, needs, grad, ctx.numbers), None),
)
define(
    "attention_grad",
    f"{_TENSORS}, Tensor grad, {_SCORING}, bool wants_weights, bool wants_bias",
    _differentiate,
    _fake_gradients,
    "attention",
    gives_list=True,
)
