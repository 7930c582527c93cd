"""`attention` over a sparse pattern, and its weights alone."""

import math
from typing import Any

import numpy as np

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor, InputError, Matrix, tracing
from sparse_gpu._core.elements import widen
from sparse_gpu._core.library import records
from sparse_gpu._ops.operands import choose_result, join_batches, require_matrix, require_same
from sparse_gpu._ops.spmm import SPMM
from sparse_gpu._ops.types import dense_type, sparse_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use, run
from sparse_gpu.ir import Value, ops


def attention(
    a: Matrix, q: Any, k: Any, v: Any, *, scale: float | None = None, out: Any = None
) -> Any:
    """softmax(scale · q·kᵀ) · v, over the entries of `a`. A third dimension, in front, is heads.

    The scale defaults to one over the square root of the width of `q`.
    """
    state, scale = require_matrix(a).now(), choose_scale(q, scale)
    if out is None and records(q, k, v):
        return tracing.tracer.load_operators().attend(state, q, k, v, scale)
    return attend(state.root, q, k, v, scale, out)


def attend(a: Descriptor, q: Any, k: Any, v: Any, scale: float, out: Any = None) -> Any:
    """`attention`, without gradients."""
    if str(getattr(q, "dtype", "")).endswith("float64"):  # It has no fused kernel.
        return run(SPMM, a, run(ATTENTION_WEIGHTS, a, q, k, None, scale), v, out)
    return run(ATTENTION, a, q, k, v, out, scale)


def choose_scale(q: Any, scale: float | None) -> float:
    if scale is not None:
        if not isinstance(scale, (int, float)) and getattr(scale, "requires_grad", False):
            raise InputError("the scale has no gradient; multiply q by it, and pass 1")
        return scale
    shape = getattr(q, "shape", ())
    return 1 / math.sqrt(max(shape[-1], 1)) if shape else 1


def _check_heads(a: Descriptor, **inputs: Array) -> tuple[tuple[int, ...], list[ir.Type]]:
    """The batch of the result, and the types of the inputs."""
    shapes = {name: it.shape for name, it in inputs.items()}
    batch = join_batches(**shapes, a=a.shape)
    rows, cols = a.shape[-2:]
    for name, shape in shapes.items():
        if shape[-2] != (wanted := rows if name == "q" else cols):
            raise InputError(f"{name} has {shape[-2]} rows, but the pattern needs {wanted}")
    if shapes["q"][-1] != shapes["k"][-1]:
        raise InputError(f"q has {shapes['q'][-1]} columns, but k has {shapes['k'][-1]}")
    dtype = require_same(*(it.dtype for it in inputs.values()))
    return batch, [dense_type(None, it[-1], dtype) for it in shapes.values()]


def _describe(a: Descriptor, q: Array, k: Array, v: Array, out: Array | None, _: float) -> Recipe:
    batch, inputs = _check_heads(a, q=q, k=k, v=v)
    shape = (*batch, a.shape[-2], v.shape[-1])
    result = choose_result(out, shape, q.dtype)
    types = sparse_type(a, a.dtype), *inputs, dense_type(None, shape[-1], result), ir.f32
    return Recipe(types, [(shape, result)])


def _build(a: Value, q: Value, k: Value, v: Value, out: Value, scale: Value, **how: Any) -> None:
    ops.attention(pattern=a, queries=q, keys=k, values=v, out=out, scale=scale, **how)


def _describe_weights(a: Descriptor, q: Array, k: Array, *_: object) -> Recipe:
    (batch, inputs), result = _check_heads(a, q=q, k=k), widen(q.dtype)
    types = sparse_type(a, result), *inputs, ir.f64 if q.dtype == np.float64 else ir.f32
    return Recipe(types, [((*batch, a.nnz), result)])


def _build_weights(a: Value, q: Value, k: Value, scale: Value, **how: Any) -> None:
    ops.sddmm(dnmat_a=q, dnmat_b=k, spmat_c=a, mode_b="transpose", alpha=scale, **how)
    ops.row_softmax(spmat=a)


_ROWS, _COLS = (-2, Extent.ROWS), (-2, Extent.COLS)
_SCORES: dict[str, Any] = {"a": Use.SPARSE, "q": Use.INPUT, "k": Use.INPUT}
ATTENTION = Operation(
    "attention",
    _describe,
    _build,
    ties={"q": _ROWS, "k": _COLS, "v": _COLS, "out": _ROWS},
    **_SCORES,
    v=Use.INPUT,
    out=Use.OUT,
    scale=Use.NUMBER,
)
ATTENTION_WEIGHTS = Operation(
    "attention_weights",
    _describe_weights,
    _build_weights,
    ties={"q": _ROWS, "k": _COLS, "out": (-1, Extent.NNZ)},
    **_SCORES,
    out=Use.OUT | Use.VALUES,
    scale=Use.NUMBER,
)
