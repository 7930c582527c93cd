"""The 2:4 `dot`, on weights in XLA's compressed format."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from sparse_gpu import ir
from sparse_gpu._core import InputError
from sparse_gpu._core.elements import widen
from sparse_gpu._core.packed import Compressed
from sparse_gpu._ops.operands import require_same
from sparse_gpu.ir import Value, ops
from sparse_gpu.jax.calls import Call, differentiable

_TYPES = jnp.float16, jnp.bfloat16, jnp.int8, jnp.float8_e4m3fn, jnp.float8_e5m2
# The kept elements that one word of metadata describes.
_PER_WORD = 8


def compress(weights: Any, *, prune: bool = False) -> Compressed:
    """The values and metadata of a matrix whose rows are 2:4, or with `prune` are made so."""
    weights = _take(weights, "the weights")
    rows, cols = weights.shape
    if cols % 4:
        raise InputError(f"the weights have {cols} columns, which is no multiple of 4")
    results = [(weights.shape, weights.dtype)] * prune
    results += [((rows, cols // 2), weights.dtype), (_shape_metadata(rows, cols // 2), jnp.int16)]
    metadata = Call(_compress, (), (*results,))(jax.lax.stop_gradient(weights))[-1]
    return Compressed(jnp.take_along_axis(weights, _find_columns(metadata, cols // 2), 1), metadata)


def dot(weights: Compressed, b: Any) -> Array:
    """Compressed weights times a dense vector or matrix. 8-bit operands give 32 bits."""
    if not isinstance(weights, Compressed):
        raise InputError(f"expected what compress gives, not a {type(weights).__name__}")
    values, metadata, b = _take(weights.values, "the values"), *map(jnp.asarray, (weights[1], b))
    rows, kept = values.shape
    if metadata.shape != (shape := _shape_metadata(rows, kept)) or metadata.dtype not in (
        jnp.int16,
        jnp.uint16,
    ):
        raise InputError(
            f"the metadata must be {shape} of int16, not {metadata.shape} of {metadata.dtype}"
        )
    if b.ndim not in (1, 2) or len(b) != 2 * kept or kept % 2:
        raise InputError(f"cannot multiply the shapes {(rows, 2 * kept)} and {b.shape}")
    dtype = widen(require_same(values.dtype, b.dtype))
    if 0 in (values.size, b.size):
        return jnp.zeros((rows, *b.shape[1:]), dtype)
    return _multiply(values, metadata.view(jnp.int16), b.reshape(len(b), -1)).reshape(
        rows, *b.shape[1:]
    )


def _take(given: Any, what: str) -> Array:
    array = jnp.asarray(given)
    if array.ndim != 2 or array.dtype not in _TYPES:
        raise InputError(
            f"{what} must be a matrix of float16, bfloat16, int8 or fp8, "
            f"not {array.shape} of {array.dtype}"
        )
    return array


def _shape_metadata(rows: int, kept: int) -> tuple[int, int]:
    return rows, -(-kept // _PER_WORD)


def _find_columns(metadata: Array, kept: int) -> Array:
    at = jnp.arange(kept)
    return at // 2 * 4 + (metadata[:, at // _PER_WORD] >> at % _PER_WORD * 2 & 3)


def _compress(dense: Value, *results: Value) -> None:
    *pruned, values, meta = results
    if pruned:
        ops.prune_into(dense=dense, out=pruned[0], dimension=1)
        dense = pruned[0]
    ops.compress_into(dense=dense, values=values, meta=meta, dimension=1)


def _dot(values: Value, meta: Value, b: Value, out: Value) -> None:
    sparsity = ir.SparsityAttr(index=0, dimension=1)
    ops.dot_into(
        lhs=values,
        rhs=b,
        meta=meta,
        out=out,
        sparsity=sparsity,
        lhs_contracting_dims=[1],
        rhs_contracting_dims=[0],
    )


def _multiply_back(saved: Any, grad: Array) -> Any:
    """The transpose of 2:4 weights is not 2:4, so both products are dense."""
    values, metadata, b = saved
    places = jnp.arange(len(values))[:, None], _find_columns(metadata, values.shape[1])
    dense = jnp.zeros((len(values), len(b)), grad.dtype).at[places].set(values.astype(grad.dtype))
    for_values = (grad @ b.T.astype(grad.dtype))[places]
    return for_values.astype(b.dtype), None, (dense.T @ grad).astype(b.dtype)


@differentiable(0, _multiply_back)
def _multiply(values: Array, metadata: Array, b: Array) -> Array:
    result = (len(values), b.shape[1]), widen(b.dtype)
    return Call(_dot, (), (result,), widens=True)(values, metadata, b)[0]
