"""`attention` over the entries of a matrix, with both passes fused."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from sparse_gpu import ir
from sparse_gpu._core import InputError
from sparse_gpu._ops.attention import choose_scoring
from sparse_gpu._ops.operands import require_real
from sparse_gpu._ops.scored import WIDEST_HEAD, Scoring, write_regions
from sparse_gpu.ir import Value, ops
from sparse_gpu.jax.calls import Call, Form, differentiable
from sparse_gpu.jax.matrices import Indices, take_dense, take_matrix

Inputs = dict[str, Array]


def attention(
    a: Any,
    q: Any,
    k: Any,
    v: Any,
    *,
    scale: float | None = None,
    score: str = "dot",
    negative_slope: float = 0.2,
    weights: Any = None,
    bias: Any = None,
) -> Array:
    """As `sparse_gpu.attention`, for operands of `[rows, heads, d]` or `[rows, d]`.

    `weights` is `[heads, d]`, and `bias` is `[entries, heads]`, or either without its heads.
    """
    entries = take_matrix(a)
    form, indices, rows, *_ = entries
    q = take_dense(q, rows, "q", (2, 3))
    k, v = (take_dense(it, form.shape[1], name, (q.ndim,)) for name, it in [("k", k), ("v", v)])
    if isinstance(scale, jax.core.Tracer) or isinstance(negative_slope, jax.core.Tracer):
        raise InputError("the scale and the slope cannot be traced; scale q instead")
    how = choose_scoring(
        q, None if scale is None else float(scale), score, negative_slope, weights, 0
    )
    _check_sizes(q, k, v, score)
    require_real(dtype := jnp.result_type(q, k, v), "attention takes operands")
    shape, heads = (rows, *v.shape[1:]), q.shape[1] if q.ndim == 3 else 1
    if 0 in (form.nnz, len(k), *shape):
        return jnp.zeros(shape, dtype)
    inputs = {
        name: it.reshape(len(it), heads, -1).astype(dtype)
        for name, it in {"queries": entries.pad(q), "keys": k, "values": v}.items()
    }
    if weights is not None:
        inputs["weights"] = _spread(weights, "weights", (heads, q.shape[-1]), 0).astype(dtype)
    if bias is not None:
        inputs["bias"] = _spread(bias, "bias", (form.nnz, heads), 1).astype(_widen(dtype))
    return _attend(form, how, indices, inputs)[:rows].reshape(shape)


def _check_sizes(q: Array, k: Array, v: Array, score: str) -> None:
    if q.shape[1:] != k.shape[1:] or q.shape[1:-1] != v.shape[1:-1]:
        raise InputError(f"the shapes of q, k and v do not agree: {q.shape}, {k.shape}, {v.shape}")
    for name, width in ("q", q.shape[-1]), ("v", v.shape[-1]):
        if not 1 <= width <= WIDEST_HEAD:
            raise InputError(f"{name} has {width} columns, but attention takes 1 to {WIDEST_HEAD}")
    if score == "gat" and q.shape[-1] != 1:
        raise InputError(f"the gat score takes a q and a k of one column, not of {q.shape[-1]}")


def _spread(given: Any, what: str, shape: tuple[int, int], heads: int) -> Array:
    if jnp.shape(given) not in (shape, (shape[1 - heads],)):
        raise InputError(f"{what} has the shape {jnp.shape(given)}, but needs {shape}")
    array = jnp.asarray(given)
    return array if array.ndim == 2 else jnp.broadcast_to(jnp.expand_dims(array, heads), shape)


def _widen(dtype: Any) -> Any:
    return jnp.promote_types(dtype, jnp.float32)


def _attention(how: Scoring, names: tuple[str, ...], a: Value, *memrefs: Any) -> None:
    operands: dict[str, Any] = dict(zip(names, memrefs, strict=True))
    number = ir.f64 if memrefs[0].type.element == ir.f64 else ir.f32
    operands |= write_regions(how.kind, how.slope, number)
    op = ops.scored_attention if "out" in names else ops.scored_attention_grad
    op(pattern=a, scale=ir.constant(how.scale, ir.f64), **operands)


def _run(form: Form, how: Scoring, indices: Indices, inputs: Inputs, **results: Any) -> list[Array]:
    call = Call(_attention, (how, (*inputs, *results)), (*results.values(),), form)
    return call(*indices, jnp.zeros(form.nnz, jnp.float32), *inputs.values())


def _attend_back(form: Form, how: Scoring, saved: Any, grad: Array) -> Any:
    indices, inputs = saved
    results = {f"{name}_grad": (it.shape, it.dtype) for name, it in inputs.items()}
    if "weights" in inputs:
        # The kernel gives each key's share of it.
        results["weights_grad"] = inputs["keys"].shape, _widen(grad.dtype)
    found = _run(form, how, indices, inputs | {"out_grad": grad}, **results)
    return None, {
        name: it.sum(0).astype(grad.dtype) if name == "weights" else it
        for name, it in zip(inputs, found, strict=True)
    }


@differentiable(2, _attend_back)
def _attend(form: Form, how: Scoring, indices: Indices, inputs: Inputs) -> Array:
    v = inputs["values"]
    return _run(form, how, indices, inputs, out=((form.shape[0], *v.shape[1:]), v.dtype))[0]
