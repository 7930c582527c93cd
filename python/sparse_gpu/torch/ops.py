"""The functions that record gradients. They convert their operands, and choose an operator."""

from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor, InputError, Matrix, Packed, State, tracing
from sparse_gpu._ops import integers, masked
from sparse_gpu._ops.attention import choose_scoring, choose_settings, is_plain, wrap_seed
from sparse_gpu._ops.dot import DOT
from sparse_gpu._ops.masks import Mask
from sparse_gpu._ops.operands import require_matrix
from sparse_gpu._ops.scored import Scoring
from sparse_gpu._ops.spmm import check_reduction
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH
from sparse_gpu.torch import masking, packed, reductions  # noqa: F401  The last defines operators.
from sparse_gpu.torch.attending import has_interleaved_heads
from sparse_gpu.torch.operators import Operand, call, operand_of
from sparse_gpu.torch.products import is_fractional

_HALVES = torch.float16, torch.bfloat16
_CASTABLE = *_HALVES, torch.float32


def spmm(a: Matrix, b: Tensor, *, values: Tensor | None = None, reduce: str = "sum") -> Tensor:
    """As `sparse_gpu.spmm`, with `values` in place of the matrix's own if they are given."""
    return multiply(require_matrix(a).now(), b, values, reduce)


def sddmm(a: Matrix, x: Tensor, y: Tensor) -> Tensor:
    """The values of `x @ y` at the entries of `a`, in their order."""
    return sample(require_matrix(a).now(), x, y)


def row_softmax(a: Matrix, values: Tensor | None = None) -> Tensor:
    """The softmax of each row's stored values, or of `values`, whose rows are then heads."""
    state = require_matrix(a).now()
    pattern = operand_of(state)
    if values is None:
        values = _get_values(state, pattern)
    if values is None and isinstance(pattern, Descriptor):
        values = state.values.to_library(PYTORCH, pattern.device)
    elif values is None:
        values = pattern[2].new_ones(state.pattern.nnz, dtype=torch.float32)  # type: ignore[index]
    return call("row_softmax", pattern, _require_tensor(values, "values"), *state.shape[-2:])


def attention(
    a: Matrix | Mask,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    scale: float | None = None,
    score: str = "dot",
    negative_slope: float = 0.2,
    weights: Tensor | None = None,
    bias: Tensor | None = None,
    dropout: float = 0.0,
    seed: int | Tensor | None = None,
    softcap: float | None = None,
    alibi: Tensor | None = None,
) -> Tensor:
    """As `sparse_gpu.attention`. The backward pass computes the scores again."""
    scoring = choose_scoring(q, scale, score, negative_slope, weights, dropout)
    if (how := choose_settings(a, scoring, bias, softcap, alibi)) is not None:
        assert isinstance(a, Mask)
        return attend_masked(a, q, k, v, alibi, seed, how)
    return attend(require_matrix(a).now(), q, k, v, weights, bias, seed, scoring)


def multiply(state: State, b: Tensor, values: Tensor | None, reduce: str) -> Tensor:
    b = cast(_require_tensor(b, "b"))
    if reduce != "sum":
        check_reduction(reduce)
        if b.dtype not in (*_CASTABLE, torch.float64):
            raise InputError(
                f"the {reduce} takes a b of real floating-point numbers, not {b.dtype}"
            )
    pattern, (rows, depth) = operand_of(state), state.shape[-2:]
    if values is None and state.values.is_ones:
        if not is_fractional(b):
            raise InputError(f"a matrix without values takes a floating-point b, not {b.dtype}")
        if reduce in ("sum", "mean"):
            return call("aggregate", pattern, b, rows, depth, False, reduce == "mean")
        return call("spmm_extremum", pattern, None, b, rows, reduce, True)
    if values is None and (values := _get_values(state, pattern)) is None:
        return _multiply_constants(state, b, reduce)
    if _require_tensor(values, "values").dtype != b.dtype and _takes_type(values, b):
        values = values.to(b.dtype)
    return _reduce(pattern, values, b, rows, reduce)


def _takes_type(values: Tensor, b: Tensor) -> bool:
    """Whether the values are converted to the type of `b`."""
    if not is_fractional(values):
        return is_fractional(b)
    if values.dtype == torch.float32:
        return b.dtype in _HALVES
    return values.dtype in _HALVES and b.dtype in _HALVES and _is_cast(b)


def _reduce(pattern: Operand, values: Tensor | None, b: Tensor, rows: int, reduce: str) -> Tensor:
    if reduce == "sum":
        return call("spmm", pattern, values, b, rows, False)
    if reduce == "mean":
        return call("spmm_mean", pattern, values, b, rows)
    return call("spmm_extremum", pattern, values, b, rows, reduce, False)


def _get_values(state: State, pattern: Operand) -> Tensor | None:
    """The matrix's own, if they are PyTorch's or a graph has them."""
    values = state.values.given if isinstance(pattern, Descriptor) else state.values.tensor
    if not isinstance(values, Tensor):
        return None
    return values.reshape(-1) if values.dim() == 3 else values


def _multiply_constants(state: State, b: Tensor, reduce: str) -> Tensor:
    """The values are not PyTorch's, so the descriptor brings them."""
    if len(state.shape) == 3:
        raise InputError("a batch needs its values as a tensor")
    rows = state.shape[0]
    if b.dtype in _HALVES and state.values.dtype.itemsize == 2 and _is_cast(b):
        return _reduce(state.describe(PYTORCH.dtype_of(b)), None, b, rows, reduce)
    return integers.multiply(state, b, None, lambda a, b, _: _reduce(a, None, b, rows, reduce))


def sample(state: State, x: Tensor, y: Tensor) -> Tensor:
    x, y = cast(_require_tensor(x, "x")), cast(_require_tensor(y, "y"))
    return call("sddmm", operand_of(state), x, y, state.pattern.nnz)


def attend(
    state: State, q: Tensor, k: Tensor, v: Tensor, weights: Any, bias: Any, seed: Any, how: Scoring
) -> Tensor:
    q, k, v = _require_tensor(q, "q"), _require_tensor(k, "k"), cast(_require_tensor(v, "v"))
    # The two terms of the gat score are no features, and are few, so they may stay in f32.
    if how.kind != "gat" or q.dtype != torch.float32 or k.dtype != torch.float32:
        q, k = cast(q), cast(k)
    pattern = operand_of(state)
    if is_plain(how, bias) and q.dtype == v.dtype and not has_interleaved_heads(q, k, v):
        return call("attention", pattern, q, k, v, how.scale, state.pattern.nnz)
    weights = None if weights is None else _require_tensor(weights, "weights")
    bias = None if bias is None else _require_tensor(bias, "bias")
    seed = _choose_seed(seed, v.device) if how.dropout else None
    return call("scored_attention", pattern, q, k, v, weights, bias, seed, *how)


def attend_masked(
    mask: Mask, q: Tensor, k: Tensor, v: Tensor, alibi: Any, seed: Any, how: masked.Settings
) -> Tensor:
    q, k, v = _require_tensor(q, "q"), _require_tensor(k, "k"), _require_tensor(v, "v")
    if tracing.tracer.is_casting():
        q, k, v = cast(q), cast(k), cast(v)
    masked.check_shapes(mask, q, k, v, alibi)
    alibi = None if alibi is None else _require_tensor(alibi, "alibi").float()
    seed = _choose_seed(seed, v.device) if how.dropout else None
    return masking.attend(mask, q, k, v, alibi, seed, how)


def _choose_seed(seed: Any, place: torch.device) -> Tensor:
    if seed is None:
        return torch.randint(2**62, (1,), dtype=torch.int64, device=place)
    if not isinstance(seed, Tensor):
        return torch.full((1,), wrap_seed(seed), dtype=torch.int64, device=place)
    if seed.numel() != 1 or is_fractional(seed):
        raise InputError(f"the seed must be one integer, not {tuple(seed.shape)} of {seed.dtype}")
    # The backward pass reads this copy, so the caller may advance the seed in place.
    return seed.reshape(1).to(place, torch.int64, copy=True)


def dot(weights: Packed, b: Tensor) -> Tensor:
    """`weights @ b`, in a graph."""
    if len(weights.shape) != 2 or weights.roles != (0, 1):
        return run(DOT, weights, b, None)
    return packed.product(*weights.exposed, weights.layout, b)


def _require_tensor(value: Any, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise InputError(f"{name} must be a PyTorch array here, not a {type(value).__name__}")
    return value


def _is_cast(features: Tensor) -> bool:
    return tracing.tracer.is_casting() and torch.is_autocast_enabled(features.device.type)


def cast(features: Tensor) -> Tensor:
    """What autocast would give a matmul."""
    if _is_cast(features) and features.dtype in _CASTABLE:
        return features.to(torch.get_autocast_dtype(features.device.type))
    return features
