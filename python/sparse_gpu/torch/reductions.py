"""The operators behind `spmm` for a matrix without values, and for the other reductions."""

from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor
from sparse_gpu._core.state import describe_ones
from sparse_gpu._ops.entries import row_shares
from sparse_gpu._ops.extremum import define_gradient
from sparse_gpu._ops.spmm import REDUCED_SPMM, SPMM, TRANSPOSED_SPMM
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH
from sparse_gpu.torch.operators import Gradients, Operand, call, define
from sparse_gpu.torch.products import differentiate_product


def _with_ones(a: Descriptor, like: Tensor) -> Descriptor:
    return describe_ones(a, PYTORCH, PYTORCH.dtype_of(like))


def _fake_product(values: Tensor | None, b: Tensor, rows: int, *_: Any) -> Tensor:
    batch = torch.broadcast_shapes(() if values is None else values.shape[:-1], b.shape[:-2])
    return b.new_empty((rows,) if b.dim() == 1 else (*batch, rows, b.shape[-1]))


def _divide_rows(a: Descriptor, x: Tensor) -> Tensor:
    """Divides each row of a result by the number of its entries, or by 1 if it has none."""
    wide = torch.promote_types(x.dtype, torch.float32)
    if (counts := a.derived.get(key := ("counts", wide))) is None:
        ones = x.new_ones(a.shape[-1], dtype=wide)
        counts = a.derived[key] = run(SPMM, _with_ones(a, ones), None, ones, None).clamp_(min=1)
    PYTORCH.context(a.device).join()
    return torch.div(x, counts if x.dim() == 1 else counts[:, None], out=x.new_empty(x.shape))


def _describe_shares(a: Descriptor, like: Tensor) -> Descriptor | None:
    """For a list of edges, the matrix whose product is the mean. That needs no plan."""
    if (found := a.derived.get(key := ("shares", dtype := like.dtype))) is not None:
        return found
    # The share of a long row's entry would be too small for f16.
    if "edges" not in a.derived or (dtype == torch.float16 and a.nnz > 2**14):
        return None
    words, call, _ = run(row_shares(PYTORCH.dtype_of(like)), a, PYTORCH)
    found = a.derived[key] = Descriptor(a.device, words[0], (call, a.owner))
    return found


def _aggregate(
    a: Descriptor, b: Tensor, rows: int, depth: int, transposed: bool, averages: bool
) -> Tensor:
    """The sum or the mean for a matrix without values, or the transpose of that linear map."""
    op = TRANSPOSED_SPMM if transposed else SPMM
    if not averages:
        return run(op, _with_ones(a, b), None, b, None)
    if (shares := _describe_shares(a, b)) is not None:
        return run(op, shares, None, b, None)
    if transposed:
        return run(op, _with_ones(a, b), None, _divide_rows(a, b), None)
    return run(REDUCED_SPMM["mean"], _with_ones(a, b), None, b, None)


def _aggregate_backward(a: Operand, ctx: Any, _: Any, __: Any, grad: Tensor) -> Gradients:
    rows, depth, transposed, averages = ctx.numbers
    return (call("aggregate", a, grad.contiguous(), depth, rows, not transposed, averages),)


def _mean_backward(
    a: Operand, ctx: Any, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor
) -> Gradients:
    return differentiate_product(a, ctx, saved, needs, call("divide_rows", a, grad), False)


def _extremum(
    a: Descriptor, values: Tensor | None, b: Tensor, rows: int, reduce: str, has_ones: bool
) -> Tensor:
    return run(REDUCED_SPMM[reduce], _with_ones(a, b) if has_ones else a, values, b, None)


def _extremum_backward(
    a: Operand, ctx: Any, saved: tuple[Any, ...], needs: tuple[bool, ...], grad: Tensor
) -> Gradients:
    found = call("extremum_grad", a, *saved, grad.contiguous(), *ctx.numbers[1:], needs[0])
    return found[1] if needs[0] else None, found[0] if needs[1] else None


def _fake_extremum_grad(values: Tensor, b: Tensor, *options: Any) -> list[Tensor]:
    return [it.new_empty(it.shape) for it in (b, values)[: 1 + options[-1]]]


def _extremum_grad(
    a: Descriptor,
    values: Any,
    b: Tensor,
    grad: Tensor,
    reduce: str,
    has_ones: bool,
    wants_values: bool,
) -> list[Tensor]:
    """The gradient of `b`, and if it `wants_values`, that of the values."""
    if grad.numel() == 0:
        return [it.new_zeros(it.shape) for it in (b, values)[: 1 + wants_values]]
    options = reduce, has_ones, wants_values
    if grad.dim() == 1:
        for_b, *others = _extremum_grad(a, values, b[:, None], grad[:, None], *options)
        return [for_b.view(-1), *others]
    if grad.dim() == 3:
        count = grad.shape[0]
        members = [None] * count if values is None else values.expand(count, -1)
        triples = zip(members, b.expand(count, -1, -1), grad, strict=True)
        parts = zip(*(_extremum_grad(a, *it, *options) for it in triples), strict=True)
        return [
            torch.stack(it).sum_to_size(like.shape).to(like.dtype)
            for it, like in zip(parts, (b, values), strict=False)
        ]
    outs = [b.new_empty(b.shape)]
    if wants_values:
        outs.append(b.new_empty(a.nnz, dtype=torch.promote_types(b.dtype, torch.float32)))
    op = define_gradient(reduce, b.shape[1], wants_values)
    run(op, _with_ones(a, b) if has_ones else a, values, b, grad, *outs)
    return [it.to(b.dtype) for it in outs]


define(
    "aggregate",
    "Tensor b, SymInt rows, SymInt depth, bool transposed, bool averages",
    _aggregate,
    lambda b, rows, *_: _fake_product(None, b, rows),
    _aggregate_backward,
    keeps="nothing",
)
define(
    "divide_rows",
    "Tensor x",
    _divide_rows,
    lambda x: x.new_empty(x.shape),
    lambda a, ctx, saved, needs, grad: (call("divide_rows", a, grad),),
    keeps="nothing",
)
# Outside graphs, the descriptor may bring the values. Otherwise there are some, or it `has_ones`.
define(
    "spmm_mean",
    "Tensor? values, Tensor b, SymInt rows",
    lambda a, values, b, rows: run(REDUCED_SPMM["mean"], a, values, b, None),
    _fake_product,
    _mean_backward,
    keeps="factors",
)
define(
    "spmm_extremum",
    "Tensor? values, Tensor b, SymInt rows, str reduce, bool has_ones",
    _extremum,
    _fake_product,
    _extremum_backward,
)
define(
    "extremum_grad",
    "Tensor? values, Tensor b, Tensor grad, str reduce, bool has_ones, bool wants_values",
    _extremum_grad,
    _fake_extremum_grad,
    "an spmm that takes the max or the min",
    gives_list=True,
)
