"""What gives a dense array of a matrix: its sums, its diagonals, and `toarray`."""

import operator
from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Matrix, tracing
from sparse_gpu._core.elements import is_integral
from sparse_gpu._ops import entries, steps
from sparse_gpu._ops.algebra import astype
from sparse_gpu._ops.evaluation import enter, evaluate, get_ready


def sum(a: Matrix, axis: Any = None, dtype: Any = None, out: None = None) -> Any:
    """The sum of each column (axis 0), of each row (axis 1), or of all entries."""
    if out is not None:  # `np.sum` passes None.
        raise InputError("a matrix's sum takes no out")
    if type(axis) is int and 0 <= axis <= 1 and dtype is None and (state := get_ready(a)):
        operand = state.operand
        launcher = operand.launchers[entries.LINE_SUMS[axis]]
        try:
            if (sums := launcher.call(operand, None, state.library)) is not None:
                return sums
        except InputError:
            pass  # The long way mends the operand, or raises this again.
    return _sum(a, axis, dtype)


@tracing.untraced
def _sum(a: Matrix, axis: Any, dtype: Any) -> Any:
    state = enter(a if dtype is None else astype(a, dtype, copy=False))
    library, result = state.library, state.values.dtype
    if dtype is None and is_integral(result):
        result = library.choose_total(result)
    sums = evaluate(steps.add_up, library, result, state, axis=_parse_axis(axis))
    return sums[()] if isinstance(sums, np.ndarray) and not sums.shape else sums


def _parse_axis(axis: Any) -> int | None:
    axes = (0, 1) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if all(isinstance(it, int | np.integer) and -2 <= it < 2 for it in axes):
        found = sorted(int(it) % 2 for it in axes)
        if found in ([0], [1], [0, 1]):
            return found[0] if len(found) == 1 else None
    raise InputError(f"the axis of a matrix is 0, 1, -1, -2 or None, not {axis!r}")


@tracing.untraced
def diagonal(a: Matrix, k: int = 0) -> Any:
    """The elements `a[i, i + k]`, as a dense vector."""
    state = enter(a)
    try:
        k = operator.index(k)
    except TypeError:
        raise InputError(f"a diagonal's number is an integer, not {k!r}") from None
    rows, cols = state.shape
    k = min(max(k, -rows), cols)
    # The sums are faster along the dimension that the matrix is stored by.
    axis = 0 if state.root.storage.format == "csc" else 1
    sums = evaluate(steps.add_diagonal, state.library, state.values.dtype, state, k=k, axis=axis)
    return state.library.cut(
        sums, max(-k if axis else k, 0), min(rows + min(k, 0), cols - max(k, 0))
    )


@tracing.untraced
def toarray(a: Matrix) -> Any:
    """The matrix as a dense array of its library."""
    state = enter(a)
    return evaluate(steps.to_dense, state.library, state.values.dtype, state)
