"""The programs behind solves and factorisations."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._ops.types import dense_type, element_type, sparse_type
from sparse_gpu._program.operation import Extent, Operation, Recipe, Use
from sparse_gpu.ir import Value, ops

Options = dict[str, Any]
_BACKWARDS = {"mode_a": "conjugate_transpose"}
# By the factorisation and whether its adjoint is meant, the two solves that undo it.
SOLVES: dict[tuple[str, bool], Sequence[Options]] = {
    ("ilu0", False): [{"triangle": "lower", "unit_diagonal": True}, {"triangle": "upper"}],
    ("ilu0", True): [
        {"triangle": "upper", **_BACKWARDS},
        {"triangle": "lower", "unit_diagonal": True, **_BACKWARDS},
    ],
    **{
        ("ic0", it): [{"triangle": "lower"}, {"triangle": "lower", **_BACKWARDS}]
        for it in (False, True)
    },
}


def build_solves(solves: Sequence[Options], a: Value, b: Value, x: Value, **more: Any) -> None:
    """The first solve is for `b`, and the others are in place."""
    for options in solves:
        solve = ops.spsv if isinstance(x.type, ir.DnVecType) else ops.spsm
        solve(spmat_a=a, b=b, x=x, **options, **more)
        b = x


def _describe_solves(a: Descriptor, b: Array, out: None) -> Recipe:
    is_vector = b.strides == (1,)
    dense = (
        ir.DnVecType((None,), element_type(b.dtype))
        if is_vector
        else dense_type(None, None, b.dtype)
    )
    return Recipe([sparse_type(a, b.dtype), dense, dense], [(b.shape, b.dtype)])


def _define_solves(solves: Sequence[Options]) -> Operation:
    return Operation(
        "solve",
        _describe_solves,
        functools.partial(build_solves, solves),
        ties={"b": (-2, Extent.ROWS), "out": (-2, Extent.ROWS)},
        a=Use.SPARSE,
        b=Use.INPUT,
        out=Use.OUT,
    )


UNDO = {key: _define_solves(it) for key, it in SOLVES.items()}
# By whether the triangle is the lower one, and whether its diagonal is ones.
TRIANGULAR = {
    (lower, unit): _define_solves(
        [{"triangle": "lower" if lower else "upper", "unit_diagonal": unit, "check_pivots": True}]
    )
    for lower in (False, True)
    for unit in (False, True)
}


def _define_factors(build: Callable[..., Value]) -> Operation:
    return Operation(
        build.__name__,
        lambda a, library: Recipe([sparse_type(a, a.dtype)]),
        lambda a, deterministic: build(source=a),
        ties={},
        a=Use.SPARSE,
        library=Use.LIBRARY,
    )


FACTORIZE = {"ilu0": _define_factors(ops.ilu0), "ic0": _define_factors(ops.ic0)}
MULTICOLOR = Operation(
    "multicolor",
    lambda a, out: Recipe(
        [sparse_type(a, a.dtype), ir.MemRefType((None,), ir.i64)], [(out.shape, DTYPES["i64"])]
    ),
    lambda a, out, deterministic: ops.multicolor(source=a, order=out),
    a=Use.SPARSE,
    out=Use.OUT,
)
