"""Attention with any of the scores, and its gradients. Heads come first, as in `attention`."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor, InputError
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.library import Library, library_of
from sparse_gpu._ops.operands import require_real, require_same
from sparse_gpu._ops.types import sparse_type, strided_type
from sparse_gpu._program.operation import Operation, Recipe, Use, run
from sparse_gpu.ir import Value, ops

WIDEST_HEAD = 1024

# The ops' operands, by the names that messages have for them.
_INPUTS = {"q": "queries", "k": "keys", "v": "values", "weights": "weights", "bias": "bias"}
_GRADIENTS = {f"the gradient of {name}": f"{it}_grad" for name, it in _INPUTS.items()}
_GRAD = "the gradient of the result"
_OPERANDS = {**_INPUTS, **_GRADIENTS, _GRAD: "out_grad"}


class Scoring(NamedTuple):
    """The settings of an attention. `kind` is its `score`."""

    kind: str
    scale: float
    slope: float
    dropout: float


def require_library(library: Library, array: Any, name: str) -> None:
    if (other := library_of(array, name)) is not library:
        raise InputError(f"q is a {library.name} array, but {name} is a {other.name} one")


def check_operands(
    a: Descriptor, library: Library, q: Any, k: Any, v: Any, weights: Any, bias: Any, how: Scoring
) -> tuple[int, ...]:
    """Gives the shape of the result."""
    if len(a.shape) != 2:
        raise InputError(f"this attention takes one pattern, not a batch of {a.shape[0]}")
    rows, cols, nnz = a.extents
    batch: tuple[int, ...] = ()
    for name, array, wanted in (("q", q, rows), ("k", k, cols), ("v", v, cols)):
        require_library(library, array, name)
        if len(shape := array.shape) not in (2, 3):
            raise InputError(f"{name} must be a matrix or a batch, but its shape is {tuple(shape)}")
        if shape[-2] != wanted:
            raise InputError(f"{name} has {shape[-2]} rows, but the pattern needs {wanted}")
        if not 1 <= shape[-1] <= WIDEST_HEAD:
            raise InputError(
                f"{name} has {shape[-1]} columns, but this attention takes 1 to {WIDEST_HEAD}"
            )
        if len(shape) == 3 and batch in ((), (1,)):
            batch = (shape[0],)
        elif len(shape) == 3 and shape[0] not in (1, *batch):
            raise InputError(f"the batches differ: {name} has {shape[0]} heads, not {batch[0]}")
    depth = q.shape[-1]
    if depth != k.shape[-1]:
        raise InputError(f"q has {depth} columns, but k has {k.shape[-1]}")
    if how.kind == "gat" and depth != 1:
        raise InputError(f"the gat score takes a q and a k of one column, not of {depth}")
    for name, array, length in (("weights", weights, depth), ("bias", bias, nnz)):
        if array is not None:
            require_library(library, array, name)
            if (shape := tuple(array.shape)) not in ((*batch, length), (length,), (1, length)):
                raise InputError(f"{name} has the shape {shape}, but needs {(*batch, length)}")
    return *batch, rows, v.shape[-1]


def attend(
    a: Descriptor,
    library: Library,
    q: Any,
    k: Any,
    v: Any,
    weights: Any,
    bias: Any,
    seed: Any,
    how: Scoring,
    out: Any,
) -> None:
    """Writes the result for checked operands. There is a seed if, and only if, there is dropout."""
    _launch(a, library, {"out": out}, (q, k, v, weights, bias), seed, how)


def differentiate(
    a: Descriptor,
    library: Library,
    inputs: Sequence[Any],
    seed: Any,
    how: Scoring,
    grad: Any,
    gradients: Sequence[Any],
) -> None:
    """Writes the gradients of q, k, v, and unless those are None, of the weights and the bias.

    Each has all the heads. That of the weights has the shape of k's, and is yet to be added up.
    """
    others = {name: it for name, it in zip(_GRADIENTS, gradients, strict=True) if it is not None}
    _launch(a, library, {_GRAD: grad, **others}, inputs, seed, how)


def _launch(
    a: Descriptor,
    library: Library,
    others: dict[str, Any],
    inputs: Sequence[Any],
    seed: Any,
    how: Scoring,
) -> None:
    """The first of the `others` has the shape of the result."""
    *batch, _, width = next(iter(others.values())).shape
    if (heads := batch[0] if batch else 1) == 0:
        return
    arrays = {name: it for name, it in zip(_INPUTS, inputs, strict=True) if it is not None} | others
    arguments = []
    for name, array in arrays.items():
        rank = 2 if name in ("weights", "bias", "the gradient of bias") else 3
        if len(shape := array.shape) != rank or shape[0] != heads:
            array = library.repeat(array, (heads, *shape[1 - rank :]))
        arguments.append(array if name == "weights" else library.transpose_first(array))
    dropping = () if seed is None else (how.dropout, seed)
    sizes = heads, inputs[0].shape[-1], width
    op = _define(tuple(arrays), how.kind, how.slope, bool(dropping), sizes)
    run(op, a, *arguments, how.scale, *dropping)


@functools.lru_cache(maxsize=256)
def _define(names: tuple[str, ...], kind: str, slope: float, drops: bool, _: object) -> Operation:
    """A launcher does not look at the sizes that a program fixes, so each has an Operation."""
    outs = [it for it in names if it == "out" or it in _GRADIENTS]
    uses = {it: Use.FREE | (Use.OUT if it in outs else Use.INPUT) for it in names}
    uses["scale"] = Use.NUMBER
    if drops:
        uses |= {"dropout": Use.NUMBER, "seed": Use.INPUT}

    def describe(a: Descriptor, *arguments: Any) -> Recipe:
        given = dict(zip(uses, arguments, strict=True))
        _check_types({name: given[name] for name in names}, given.get("seed"))
        types = [sparse_type(a, a.dtype)]
        for name in names:
            first, *rest = given[name].shape
            types.append(
                strided_type(given[name].dtype, first if name == "weights" else None, *rest)
            )
        types += [ir.f64, *([ir.f64, strided_type(DTYPES["i64"], 1)] if drops else [])]
        return Recipe(types, [(given[it].shape, given[it].dtype) for it in outs])

    def build(a: Value, *arguments: Value, deterministic: bool) -> None:
        operands: dict[str, Any] = {
            _OPERANDS.get(name, name): it for name, it in zip(uses, arguments, strict=True)
        }
        is_wide = any(getattr(it.type, "element", None) == ir.f64 for it in arguments)
        operands |= write_regions(kind, slope, ir.f64 if is_wide else ir.f32)
        op = ops.scored_attention if "out" in names else ops.scored_attention_grad
        op(pattern=a, **operands)

    name = "scored_attention" if "out" in names else "scored_attention_grad"
    return Operation(name, describe, build, ties={}, a=Use.SPARSE, **uses)  # type: ignore[arg-type]


def _check_types(arrays: dict[str, Array], seed: Array | None) -> None:
    for name, array in arrays.items():
        require_real(array.dtype, f"attention takes {name}")
    scores, values = require_same(arrays["q"].dtype, arrays["k"].dtype), arrays["v"].dtype
    if scores != DTYPES["f32"] or values.itemsize != 2:
        require_same(scores, values)
    if seed is not None and (seed.shape, seed.dtype) != ((1,), DTYPES["i64"]):
        raise InputError(f"the seed must be one int64, not {seed.shape} of {seed.dtype}")


def write_regions(kind: str, slope: float, number: ir.Type) -> dict[str, ir.Region]:
    def leak(x: Value) -> Value:
        return ir.select(x > 0, x, x * slope)

    term = ir.region(number, number, number)
    score = ir.region(number, number, ir.index, ir.index, ir.index)
    if kind == "gat":
        return {
            "term": term(lambda q, k, _: q + k),
            "score": score(lambda total, bias, *_: leak(total + bias)),
        }
    return {"term": term(lambda q, k, weight: weight * leak(q + k))} if kind == "gatv2" else {}
