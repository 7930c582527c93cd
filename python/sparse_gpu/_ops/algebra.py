"""A matrix's arithmetic: sums, scaling, entrywise products, powers, `abs` and `astype`.

Most operators first try a call that an earlier one has prepared. Those are prepared only for
operands that need no conversion, so the launcher's own checks are enough.
"""

from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Matrix, State, tracing
from sparse_gpu._core.array import check_place
from sparse_gpu._core.computed import Computed
from sparse_gpu._core.elements import DTYPES, is_integral
from sparse_gpu._core.errors import naming
from sparse_gpu._core.library import Library, find_library
from sparse_gpu._core.own import OWN
from sparse_gpu._core.sources import Result
from sparse_gpu._ops import entries, steps
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._ops.evaluation import (
    check_type,
    choose_library,
    convert_values,
    enter,
    evaluate,
    get_ready,
    leave,
    receive,
)
from sparse_gpu._program.operation import Operation

_BY_NUMBER = {it: entries.scale_by_number(it, False) for it in "*/"}


def add(a: Matrix, b: Any) -> Any:
    return _combine_warm(entries.ADD, a, b) or _add(a, b, 1)


def subtract(a: Matrix, b: Any) -> Any:
    return _combine_warm(entries.SUBTRACT, a, b) or _add(a, b, -1)


def subtract_from(a: Matrix, b: Any) -> Any:
    """`b - a`, where `b` is no Matrix."""
    return _add(a, b, -1, reflected=True)


def negate(a: Matrix) -> Matrix:
    return _scale_warm("*", a, -1) or _negate(a)


def times(a: Matrix, b: Any) -> Any:
    if type(b) is Matrix:
        return _combine_warm(entries.INTERSECT, a, b) or _multiply(a, b)
    return _scale_warm("*", a, b) or _multiply(a, b)


def times_reflected(a: Matrix, b: Any) -> Any:
    """`b * a`, where `b` is no Matrix."""
    return _scale_warm("*", a, b) or _multiply_reflected(a, b)


def multiply(a: Matrix, b: Any) -> Matrix:
    """The entrywise product with a sparse matrix, a number, or a dense array that broadcasts."""
    product: Matrix = times(a, b)
    if product is NotImplemented:
        raise InputError(f"cannot multiply a matrix by a {type(b).__name__}")
    return product


def divide(a: Matrix, b: Any) -> Any:
    return _scale_warm("/", a, b) or _divide(a, b)


def _combine_warm(op: Operation, a: Matrix, b: Any) -> Matrix | None:
    if type(b) is not Matrix or (left := get_ready(a)) is None:
        return None
    right, device, library = b.source.state, a.device, left.library
    if right is None or not right.is_ready() or right.shape != left.shape:
        return None
    if right.library is not library or b.device is not device:
        return None
    operand = left.operand
    try:
        if (made := operand.launchers[op].call(operand, right.operand, library)) is None:
            return None
    except InputError:
        return None  # The long way mends the operand, or raises this again.
    if op is entries.INTERSECT:
        return Matrix(device, Result(Computed.part_of(left, device, library, made)))
    return Matrix(device, Result(Computed(device, library, made, left.shape)))


def _scale_warm(symbol: str, a: Matrix, factor: Any) -> Matrix | None:
    if (state := get_ready(a)) is None:
        return None
    kind, library, shape = type(factor), state.library, state.shape
    if kind is float or kind is int:
        op = _BY_NUMBER[symbol]
    elif kind is library.array_type:
        rows, cols = (1, 1, *factor.shape)[-2:]
        if (rows != 1 and rows != shape[0]) or (cols != 1 and cols != shape[1]):
            return None
        op = entries.scale_by_array(symbol, rows != 1, cols != 1)
    else:
        return None
    operand = state.operand
    try:
        if (made := operand.launchers[op].call(operand, factor, library)) is None:
            return None
    except InputError:
        return None  # As above.
    return Matrix(a.device, Result(Computed(a.device, library, made, shape, state)))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | complex) or (
        isinstance(value, np.generic) and value.dtype.kind in "biufcV"
    )


def _as_sparse(a: Matrix, b: Any) -> State | None:
    """The state of the other operand, if that is sparse."""
    if not isinstance(b, Matrix):
        if (library := find_library(b)) is None or not library.is_sparse(b):
            return None
        b = asmatrix(b, device=a.device)
    check_place(b.device, a.device, "the other matrix")
    return enter(b)


def _pair(left: State, right: State) -> tuple[Library, np.dtype]:
    library = choose_library(left, right.library)
    return library, library.promote(left.values.dtype, right.values.dtype)


@tracing.untraced
def _add(a: Matrix, b: Any, sign: int, reflected: bool = False) -> Any:
    own, verb = enter(a), "add" if sign == 1 else "subtract"
    if _is_number(b):
        if b != 0:
            raise InputError(f"cannot {verb} {b}, which would fill the matrix; use its toarray()")
        return _negate(a) if reflected else astype(a, own.values.dtype)
    if (other := _as_sparse(a, b)) is None:
        return _add_dense(own, b, sign, reflected) if find_library(b) else NotImplemented
    left, right = (other, own) if reflected else (own, other)
    if left.shape != right.shape:
        raise InputError(f"cannot {verb} the shapes {left.shape} and {right.shape}")
    step = steps.add if sign == 1 else steps.subtract
    return leave(a, evaluate(step, *_pair(left, right), left, right, bound=steps.add))


def _add_dense(a: State, b: Any, sign: int, reflected: bool) -> Any:
    """The result is dense, so the array's library computes it."""
    library, b = receive(a, b, "the other operand")
    if library is OWN:
        raise InputError("a sparse_gpu.Array has no arithmetic; download it, or the matrix")
    try:
        np.broadcast_shapes(a.shape, tuple(b.shape))
    except ValueError:
        raise InputError(f"the shapes {a.shape} and {tuple(b.shape)} do not broadcast") from None
    dense = evaluate(steps.to_dense, library, a.values.dtype, a)
    return dense + b if sign == 1 else b - dense if reflected else dense - b


@tracing.untraced
def _negate(a: Matrix) -> Matrix:
    state = enter(a)
    if state.values.dtype.kind == "b":
        raise InputError("a bool matrix has no negative; convert it with astype")
    return leave(a, evaluate(steps.scale, state.library, state.values.dtype, state, -1))


@tracing.untraced
def _multiply(a: Matrix, b: Any) -> Any:
    left = enter(a)
    if (right := _as_sparse(a, b)) is None:
        return _scale(a, left, b, "*")
    if left.shape == right.shape:
        return leave(a, evaluate(steps.intersect, *_pair(left, right), left, right))
    if _broadcasts(left.shape, right.shape):
        left, right = right, left
    if not _broadcasts(right.shape, left.shape):
        raise InputError(f"cannot multiply the shapes {left.shape} and {right.shape} entrywise")
    line = evaluate(steps.to_dense, choose_library(left, right.library), right.values.dtype, right)
    return _scale(a, left, line, "*")


@tracing.untraced
def _multiply_reflected(a: Matrix, b: Any) -> Any:
    if (name := type(b).__name__).endswith("_matrix") and find_library(b):
        raise InputError(f"* means @ for a {name}, but not for a Matrix; use @ or multiply")
    return _multiply(a, b)


@tracing.untraced
def _divide(a: Matrix, b: Any) -> Any:
    if isinstance(b, Matrix) or ((library := find_library(b)) and library.is_sparse(b)):
        raise InputError("cannot divide by a sparse matrix, whose missing entries are zeros")
    return _scale(a, enter(a), b, "/")


def _broadcasts(shape: tuple[int, ...], to: tuple[int, ...]) -> bool:
    pairs = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(size in (1, wanted) for size, wanted in pairs)


def _scale(a: Matrix, state: State, factor: Any, symbol: str) -> Any:
    library, is_number = state.library, _is_number(factor)
    if isinstance(factor, list | tuple):
        with naming("the factor", ValueError):
            factor = np.asarray(factor)
    if not is_number:
        if find_library(factor) is None:
            return NotImplemented
        library, factor = receive(state, factor, "the factor")
        if not _broadcasts(shape := tuple(factor.shape), state.shape):
            raise InputError(f"the shape {shape} does not broadcast to the matrix's, {state.shape}")
    dtype = library.promote(state.values.dtype, factor)
    if symbol == "/" and is_integral(dtype):
        dtype = library.choose_quotient(dtype)
    if isinstance(factor, int) and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        if not limits.min <= factor <= limits.max:
            raise InputError(f"{factor} does not fit in {dtype}; convert the matrix with astype")
    if isinstance(factor, np.generic):
        factor = factor.item()
    elif not is_number and not factor.shape:
        factor = library.bring(factor, a.device)
    return leave(a, evaluate(steps.scale, library, check_type(dtype), state, factor, symbol=symbol))


@tracing.untraced
def absolute(a: Matrix) -> Matrix:
    state = enter(a)
    library, dtype = state.library, state.values.dtype
    if dtype.kind == "i":
        # Repeated entries are added up first, since their sum may wrap to a negative number.
        state = evaluate(steps.power, library, dtype, state, exponent=1.0)
    return leave(a, evaluate(steps.absolute, library, dtype, state))


@tracing.untraced
def power(a: Matrix, n: Any, dtype: Any = None) -> Matrix:
    """Each entry to a positive power, after a conversion to `dtype` if there is one."""
    exponent = n.item() if isinstance(n, np.generic) else n
    if not isinstance(exponent, int | float):
        raise InputError(f"the exponent must be a real number, not a {type(n).__name__}")
    if exponent <= 0:
        raise InputError(f"the power {n} would fill the matrix; use its toarray()")
    if not exponent < 2**53:
        raise InputError(f"the exponent must be below 2^53, not {n}")
    state = enter(a if dtype is None else astype(a, dtype, copy=False))
    result = check_type(state.library.promote(state.values.dtype, n))
    return leave(a, evaluate(steps.power, state.library, result, state, exponent=float(exponent)))


@tracing.untraced
def astype(a: Matrix, dtype: Any, *, copy: bool = True) -> Matrix:
    """The matrix with another element type, of NumPy or of its own library."""
    state = enter(a)
    library, own = state.library, state.values.dtype
    wanted = check_type(library.parse_dtype(dtype))
    if wanted == own and not copy:
        return a
    if not (is_integral(own) or is_integral(wanted)):
        return leave(a, evaluate(steps.cast, library, own, state, dtype=wanted))
    if wanted != own and (wanted.kind == "b" or not is_integral(own)):
        # Repeated entries are added up before they are rounded.
        wide = DTYPES["f64"] if is_integral(own) else own
        state = evaluate(steps.merge_repeats, library, wide, state)
    return leave(a, convert_values(state, library, wanted))
