"""Runs the steps of a matrix's algebra on operands of any format, type and library.

Bools and integers go through f64, which holds every integer below 2^53.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Matrix, State, tracing
from sparse_gpu._core.elements import DTYPES, VALUE_TYPES, is_integral
from sparse_gpu._core.library import Library, find_library, host_library, library_of, records
from sparse_gpu._core.own import OWN
from sparse_gpu._core.sources import Result
from sparse_gpu._ops import steps
from sparse_gpu._ops.integers import check_exact, take_magnitudes

Step = Callable[..., Any]

_F64, _I64 = DTYPES["f64"], DTYPES["i64"]


def get_ready(a: Matrix) -> State | None:
    """The state of a matrix, if a warm call may run on it as it is."""
    if tracing.tracer.is_ordinary() and (state := a.source.state) is not None and state.is_ready():
        return state
    return None


def enter(a: Matrix) -> State:
    """The state of an operand, for a call that is not warm."""
    if tracing.tracer.is_recorded():
        raise InputError(
            "a graph is being traced, and cannot hold a matrix's algebra; do that beforehand"
        )
    state = a.source.now()
    if len(state.shape) != 2:
        raise InputError(f"this takes one matrix, not a batch of {state.shape[0]}")
    return state


def leave(a: Matrix, result: State) -> Matrix:
    return Matrix(a.device, Result(result))


def choose_library(a: State, other: Library) -> Library:
    """That of a result: the first operand's, unless that is NumPy and the other's is not."""
    return other if a.library in (host_library(), OWN) and other.chooses_device else a.library


def receive(a: State, array: Any, what: str) -> tuple[Library, Any]:
    """The library of a result with a dense operand, and that operand as one of its arrays."""
    library = library_of(array, what)
    if library.chooses_device:
        return library, array
    library.check_plain(array, what)
    if array.dtype.kind not in "biufc" and array.dtype not in VALUE_TYPES:
        raise InputError(f"{what} has {array.dtype} elements, which a matrix cannot take")
    if library is not a.library:
        array = a.library.from_numpy(library.to_numpy(array), a.root.device)
    return a.library, array


def apply(step: Step, library: Library, *operands: Any, **options: Any) -> Any:
    """Runs a step, and records it if an operand requires a gradient."""
    arrays = [it.values.given if isinstance(it, State) else it for it in operands]
    if records(*arrays):
        return tracing.tracer.load_gradients().record(step, library, operands, options)
    return step(library, *operands, **options)


def evaluate(
    step: Step,
    library: Library,
    dtype: np.dtype,
    /,
    *operands: Any,
    bound: Step | None = None,
    **options: Any,
) -> Any:
    """Runs a step whose result has this type.

    On the operands' magnitudes, the step must bound all that it computes, or else `bound` must.
    """
    if not is_integral(dtype):
        return apply(step, library, *(_prepare(it, library, dtype) for it in operands), **options)
    wide = [_prepare(it, library, _F64) for it in operands]
    sizes = [*map(_take_magnitudes, wide)]
    largest = bound(library, *sizes) if bound else step(library, *sizes, **options)
    check_exact(_get_array(largest, library))
    result = step(library, *wide, **options)
    exact = library.convert(library.convert(_get_array(result, library), _I64), dtype)
    return result.with_array(exact) if isinstance(result, State) else exact


def check_type(dtype: np.dtype) -> np.dtype:
    if dtype not in VALUE_TYPES and not is_integral(dtype):
        raise InputError(f"a matrix cannot have {dtype} elements")
    return dtype


def convert_values(a: State, library: Library, dtype: np.dtype) -> State:
    """Each stored value in another type, by its library and with no gradient."""
    return a.with_array(library.convert(_get_array(a, library), dtype))


def without_blocks(a: State) -> State:
    """The matrix itself if it has plain entries, and otherwise as CSR."""
    return a if a.root.has_plain_entries else sort(a)


def sort(a: State) -> State:
    dtype = a.values.dtype
    if not is_integral(dtype):
        return apply(steps.sort, a.library, a)  # type: ignore[no-any-return]
    wide = convert_values(a, a.library, _F64)
    check_exact(take_magnitudes(_get_array(wide, a.library)))
    return convert_values(steps.sort(a.library, wide), a.library, dtype)


def _get_array(result: Any, library: Library) -> Any:
    if isinstance(result, State):
        return result.values.to_library(library, result.root.device)
    return result


def _take_magnitudes(operand: Any) -> Any:
    if isinstance(operand, State):
        return operand.with_array(take_magnitudes(_get_array(operand, operand.library)))
    return take_magnitudes(operand) if find_library(operand) else abs(operand)


def _prepare(operand: Any, library: Library, dtype: np.dtype) -> Any:
    """An operand as a step takes it."""
    if isinstance(operand, State):
        if is_integral(operand.values.dtype):
            return without_blocks(convert_values(operand, library, check_type(dtype)))
        plain = without_blocks(operand)
        if plain.values.dtype == dtype:
            return plain
        return apply(steps.cast, plain.library, plain, dtype=check_type(dtype))
    if find_library(operand) is None or library.dtype_of(operand) == dtype:
        return operand
    if records(operand):
        return tracing.tracer.load_gradients().convert(operand, dtype)
    return library.convert(operand, dtype)
