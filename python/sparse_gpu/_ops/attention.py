"""`attention` over a sparse pattern, its weights alone, and the softmax of rows."""

import math
import secrets
from typing import Any

import numpy as np

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor, Device, InputError, Matrix, tracing
from sparse_gpu._core.descriptor import check_values
from sparse_gpu._core.elements import DTYPES, widen
from sparse_gpu._core.library import Library, find_library, library_of, records
from sparse_gpu._ops import masked, scored
from sparse_gpu._ops.masks import Mask, locate
from sparse_gpu._ops.operands import (
    choose_result,
    join_batches,
    require_matrix,
    require_real,
    require_same,
)
from sparse_gpu._ops.scored import Scoring
from sparse_gpu._ops.spmm import SPMM
from sparse_gpu._ops.types import dense_type, sparse_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use, run
from sparse_gpu.ir import Value, ops


def attention(
    a: Matrix | Mask,
    q: Any,
    k: Any,
    v: Any,
    *,
    scale: float | None = None,
    score: str = "dot",
    negative_slope: float = 0.2,
    weights: Any = None,
    bias: Any = None,
    dropout: float = 0.0,
    seed: Any = None,
    softcap: float | None = None,
    alibi: Any = None,
    out: Any = None,
) -> Any:
    """softmax(scores) · v, over the entries of `a`. A third dimension, in front, is heads.

    The `score` of an entry, with x·y as the sum over the columns of x * y, is one of:

    - dot: scale * q·k + bias. Here the scale defaults to one over the root of the width of `q`.
    - gat: leaky_relu(scale * (q + k) + bias), where `q` and `k` have one column.
    - gatv2: scale * weights·leaky_relu(q + k) + bias.

    `bias` has a number for each stored entry. `dropout` is the chance that a head leaves one out.

    Under a Mask, a fourth dimension is the batch, and `k` and `v` may have fewer heads. The score
    is dot, with no bias. `softcap` makes it softcap * tanh(score / softcap). Then `alibi`, with a
    slope for each head, takes off that slope times the distance from the query to the key.
    """
    tracer, inputs = tracing.tracer, (q, k, v, weights, bias)
    scoring = choose_scoring(q, scale, score, negative_slope, weights, dropout)
    records_it = out is None and (tracer.is_tensor(q) or records(*inputs))
    if (how := choose_settings(a, scoring, bias, softcap, alibi)) is not None:
        assert isinstance(a, Mask)
        if records_it:
            return tracer.load_operators().attend_masked(a, q, k, v, alibi, seed, how)
        return _attend_masked(a, q, k, v, alibi, seed, how, out)
    matrix = require_matrix(a)
    if records_it:
        return tracer.load_operators().attend(matrix.now(), *inputs, seed, scoring)
    return _attend_unrecorded(matrix, inputs, seed, scoring, out)


def choose_settings(
    a: object, scoring: Scoring, bias: Any, softcap: float | None, alibi: Any
) -> masked.Settings | None:
    """Those of an attention under a Mask, or None if it is over a matrix."""
    if not isinstance(a, Mask):
        if not isinstance(a, Matrix):
            raise InputError(
                "the first argument must be what sparse_gpu.asmatrix or sparse_gpu.mask gives, "
                f"not a {type(a).__name__}"
            )
        if softcap is not None or alibi is not None:
            raise InputError("softcap and alibi need a Mask; pass sparse_gpu.mask(a)")
        return None
    if scoring.kind != "dot" or bias is not None:
        raise InputError("under a Mask the score is dot, with no bias; pass a Matrix for others")
    if softcap is not None and not 0 < softcap < math.inf:
        raise InputError(f"the softcap must be a positive number, not {softcap}")
    if getattr(alibi, "requires_grad", False):
        raise InputError("the slopes of alibi have no gradient; detach them")
    if alibi is not None and len(getattr(alibi, "shape", ())) != 1:
        raise InputError("alibi must be an array of one dimension, with a slope for each head")
    return masked.Settings(*a._reach, float(scoring.scale), float(softcap or 0), scoring.dropout)


@tracing.untraced
def _attend_masked(
    mask: Mask, q: Any, k: Any, v: Any, alibi: Any, seed: Any, how: masked.Settings, out: Any
) -> Any:
    library = library_of(q, "q")
    for name, array in {"k": k, "v": v, "alibi": alibi, "out": out}.items():
        if array is not None or name in "kv":
            scored.require_library(library, array, name)
    masked.check_shapes(mask, q, k, v, alibi)
    if out is not None and len(out.shape) != len(q.shape):
        raise InputError(f"out has {len(out.shape)} dimensions, but q has {len(q.shape)}")
    device = locate(library, q, mask._device)
    alibi = None if alibi is None else library.convert(alibi, DTYPES["f32"])
    seed = _place_seed(seed, library, device) if how.dropout else None
    return masked.attend(library, device, mask, (q, k, v, alibi, seed), how, out)


def _place_seed(seed: Any, library: Library, device: Device) -> Any:
    if find_library(seed) is not None:
        return seed
    number = wrap_seed(secrets.randbits(64) if seed is None else seed)
    return library.from_numpy(np.array([number], np.int64), device)


def choose_scoring(
    q: Any, scale: float | None, score: str, slope: float, weights: Any, dropout: float
) -> Scoring:
    if score not in ("dot", "gat", "gatv2"):
        raise InputError(f"unknown score {score!r}; use dot, gat or gatv2")
    if (weights is None) == (score == "gatv2"):
        raise InputError("the gatv2 score needs weights, and no other takes them")
    if not isinstance(slope, (int, float)) and getattr(slope, "requires_grad", False):
        raise InputError("the negative slope has no gradient; pass a number")
    if not 0 <= dropout <= 1:
        raise InputError(f"the dropout must be from 0 to 1, not {dropout}")
    scale = 1.0 if scale is None and score != "dot" else choose_scale(q, scale)
    return Scoring(score, scale, float(slope), float(dropout))


@tracing.untraced
def _attend_unrecorded(
    matrix: Matrix, inputs: tuple[Any, ...], seed: Any, scoring: Scoring, out: Any
) -> Any:
    a, (q, k, v, weights, bias) = matrix.source.now().root, inputs
    library = library_of(q, "q")
    is_mixed = getattr(v, "dtype", None) != q.dtype
    if is_plain(scoring, bias) and not is_mixed:
        return attend(a, q, k, v, scoring.scale, out)
    shape = scored.check_operands(a, library, q, k, v, weights, bias, scoring)
    if out is None:
        out = library.empty(shape, library.dtype_of(v), a.device)
    scored.require_library(library, out, "out")
    if tuple(out.shape) != shape:
        raise InputError(f"out has the shape {tuple(out.shape)}, but the result has {shape}")
    seed = _place_seed(seed, library, a.device) if scoring.dropout else None
    scored.attend(a, library, q, k, v, weights, bias, seed, scoring, out)
    return out


def is_plain(scoring: Scoring, bias: Any) -> bool:
    """Whether the score is a dot product alone, and no entry is left out."""
    return scoring.kind == "dot" and bias is None and not scoring.dropout


def wrap_seed(seed: Any) -> int:
    """The signed integer that has the seed's lowest 64 bits."""
    if not isinstance(seed, (int, np.integer)):
        raise InputError(f"the seed must be an integer or an array of one, not {seed!r}")
    return int(seed) if -(2**63) <= seed < 2**63 else (int(seed) + 2**63) % 2**64 - 2**63


def attend(a: Descriptor, q: Any, k: Any, v: Any, scale: float, out: Any = None) -> Any:
    """Plain `attention`, without gradients."""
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


def _describe_softmax(a: Descriptor, values: Array) -> Recipe:
    check_values(values, a.nnz, "values")
    require_real(values.dtype, "a softmax takes values")
    return Recipe([sparse_type(a, values.dtype)], [(values.shape, values.dtype)])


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
# It works in place.
ROW_SOFTMAX = Operation(
    "row_softmax",
    _describe_softmax,
    lambda a, deterministic: ops.row_softmax(spmat=a),
    ties={"values": (-1, Extent.NNZ)},
    a=Use.SPARSE,
    values=Use.OUT | Use.VALUES,
)
