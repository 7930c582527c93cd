"""Choosing a matrix's entries by value, and its rows and columns by number."""

import re
from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Matrix, State, tracing
from sparse_gpu._core.computed import Computed
from sparse_gpu._core.elements import DTYPES, is_integral
from sparse_gpu._core.errors import naming
from sparse_gpu._core.library import Library, find_library
from sparse_gpu._core.sources import Result
from sparse_gpu._ops import entries, steps
from sparse_gpu._ops.evaluation import enter, evaluate, get_ready, leave, receive, sort

_COMPARISONS = {it: entries.compare(it) for it in ("<", "<=", ">", ">=", "==", "!=")}


def select(a: Matrix, condition: Any, number: Any = None) -> Matrix:
    """Some stored entries: `select(">", 0.5)`, or `select(mask)` with a bool for each of `data`."""
    if (state := get_ready(a)) is not None:
        operand, library, made = state.operand, state.library, None
        try:
            if number is None:
                made = operand.launchers[entries.FILTER].call(operand, condition, library)
            elif type(number) in (float, int) and type(condition) is str:
                op = _COMPARISONS.get(condition)
                made = op and operand.launchers[op].call(operand, number, 0.0, library)
        except InputError:
            pass  # The long way mends the operand, or raises this again.
        if made is not None:
            return Matrix(a.device, Result(Computed.part_of(state, a.device, library, made)))
    return _select(a, condition, number)


@tracing.untraced
def _select(a: Matrix, condition: Any, number: Any) -> Matrix:
    state = enter(a)
    if isinstance(condition, str):
        return leave(a, _compare(state, condition, number))
    if number is not None:
        raise InputError("select takes a comparison and a number, or only a mask")
    library, mask = _receive_vector(state, condition, "the mask")
    if library.dtype_of(mask).kind != "b" or mask.shape[0] != state.pattern.nnz:
        raise InputError(
            f"the mask must have a bool for each of the {state.pattern.nnz} entries, not "
            f"{mask.shape[0]} of {mask.dtype}"
        )
    if not state.root.has_plain_entries:
        # The mask is in the order of the blocks, and is sorted as their values are.
        flags = sort(state.with_array(mask))
        state, mask = sort(state), flags.values.to_library(library, a.device)
    if not library.copies_to(a.device) and library.borrow(mask, a.device, "the mask").strides != (
        1,
    ):
        mask = library.convert(mask)
    return leave(a, evaluate(steps.keep, library, state.values.dtype, state, mask=mask))


def _compare(a: State, symbol: str, number: Any) -> State:
    if symbol not in _COMPARISONS:
        raise InputError(f"unknown comparison {symbol!r}; use one of {' '.join(_COMPARISONS)}")
    given = number
    if getattr(number, "shape", None) == () and hasattr(number, "item"):
        number = number.item()
    if not isinstance(number, int | float | complex):
        raise InputError(f"select compares with a number, not with a {type(number).__name__}")
    dtype = a.values.dtype
    if dtype.kind == "c" and symbol not in ("==", "!="):
        raise InputError(f"complex numbers have no {symbol}; give select a mask")
    if dtype.kind != "c" and isinstance(number, complex):
        raise InputError(f"cannot compare {dtype} entries with {number}")
    options: dict[str, Any] = {"symbol": symbol, "number": number, "bound": steps.merge_repeats}
    # NumPy's own numbers may widen the comparison. The entries keep their type.
    widens = isinstance(given, np.generic | np.ndarray) and not is_integral(dtype)
    wide = a.library.promote(dtype, given) if widens else dtype
    kept: State = evaluate(steps.compare, a.library, wide, a, **options)
    return kept if wide == dtype else evaluate(steps.cast, a.library, wide, kept, dtype=dtype)


def refuse_comparison(a: Matrix, other: Any) -> Any:
    """Matrices compare by identity, which would mislead beside a number or an array."""
    if isinstance(other, int | float | complex | np.generic) or find_library(other):
        raise InputError(
            'a matrix has no entrywise comparison; write a.select("!=", 0) or the like'
        )
    return NotImplemented


def _receive_vector(a: State, given: Any, what: str) -> tuple[Library, Any]:
    if isinstance(given, list | tuple | range):
        with naming(what, ValueError):
            given = np.asarray(given) if given else np.empty(0, np.int64)
    elif find_library(given) is None:
        raise InputError(f"{what} must be a vector, not a {type(given).__name__}")
    library, vector = receive(a, given, what)
    if len(vector.shape) != 1:
        raise InputError(f"{what} must be a vector, but the shape is {tuple(vector.shape)}")
    return library, library.bring(vector, a.root.device)


@tracing.untraced
def take(a: Matrix, key: Any) -> Matrix:
    """`a[rows]` or `a[rows, columns]`. Each is a slice, a vector of integers or a mask."""
    keys = [slice(None) if it is ... else it for it in (key if isinstance(key, tuple) else [key])]
    if len(keys) not in (1, 2):
        raise InputError(f"a matrix has 2 dimensions, not {len(keys)}")
    rows, columns = (*keys, slice(None))[:2]
    for it in rows, columns:
        if isinstance(it, int | np.integer):
            raise InputError(f"a matrix keeps both dimensions; write [{it}] in place of {it}")
    if not (isinstance(rows, slice) or isinstance(columns, slice)):
        raise InputError("two vectors would pick single elements; write a[rows][:, columns]")
    state = enter(a)
    if _is_whole(columns) or not _is_whole(rows):
        state = _gather(state, rows, "rows")
    if not _is_whole(columns):
        state = _flip(_gather(_flip(state), columns, "columns"))
    return leave(a, state)


def _is_whole(key: Any) -> bool:
    return isinstance(key, slice) and key.start is key.stop is key.step is None


def _flip(a: State) -> State:
    return (sort(a) if a.root.storage.has_blocks else a).flip().bind()


def _gather(a: State, key: Any, unit: str) -> State:
    library, count = a.library, a.shape[0]
    if isinstance(key, slice):
        try:
            rows: Any = range(count)[key]
        except (TypeError, ValueError) as error:
            raise InputError(f"bad slice of {unit}: {error}") from None
    else:
        library, rows = _receive_vector(a, key, f"the {unit}")
        dtype = library.dtype_of(rows)
        if not is_integral(dtype):
            raise InputError(f"the {unit} must be integers or bools, not {dtype}")
        if dtype.kind == "b":
            if rows.shape[0] != count:
                raise InputError(f"the mask has {rows.shape[0]} bools for {count} {unit}")
            rows = library.find_true(rows)
        elif dtype.kind == "u":
            rows = library.convert(rows, DTYPES["i64"])
    if a.root.storage.format != "csr":
        a = sort(a)
    try:
        return evaluate(steps.gather, library, a.values.dtype, a, rows=rows)  # type: ignore[no-any-return]
    except InputError as error:
        # The runtime checks the numbers. Its message starts with a line of our program.
        reason = re.sub(r"^<\w+>:[0-9:]+ ", "", str(error))
        start = "" if unit == "rows" else "taking columns, as rows of the transpose: "
        raise InputError(start + reason) from None
