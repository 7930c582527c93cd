"""What the solvers ask of a matrix and its vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_gpu._core import InputError, Matrix, State
from sparse_gpu._core.elements import DTYPES, is_integral
from sparse_gpu._core.library import Library, library_of
from sparse_gpu._ops import steps
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._ops.evaluation import enter, evaluate

_TYPES = {DTYPES[it] for it in ("f32", "f64", "complex<f32>", "complex<f64>")}
_HALVES = DTYPES["f16"], DTYPES["bf16"]


def take_square(a: Any) -> State:
    """That of a Matrix, or of whatever `asmatrix` takes."""
    state = enter(a if isinstance(a, Matrix) else asmatrix(a))
    if state.shape[0] != state.shape[1]:
        raise InputError(f"the matrix must be square, but its shape is {state.shape}")
    state.check_unrecorded("a solver's matrix")
    return state


def choose_type(*dtypes: np.dtype) -> np.dtype:
    """NumPy's common type, with f32 for 16-bit floats and f64 for integers alone."""
    dtypes = tuple(DTYPES["f32"] if it in _HALVES else it for it in dtypes)
    for it in dtypes:
        if it not in _TYPES and not is_integral(it):
            raise InputError(f"cannot solve in {it}; use float32, float64 or a complex type")
    common = np.result_type(*dtypes)
    return DTYPES["f64"] if is_integral(common) else common


def run_without_repeats(run: Callable[[State], Any], a: State, dtype: np.dtype) -> Any:
    """Only the runtime's analysis finds repeated entries. They are then added up in a copy."""
    try:
        return run(a)
    except InputError as error:
        if "repeated entries" not in str(error):
            raise
    return run(evaluate(steps.merge_repeats, a.library, dtype, a))


def take_dense(given: Any, size: int, what: str) -> tuple[Library, Any]:
    """A vector or a matrix with so many rows."""
    array = np.asarray(given) if isinstance(given, list | tuple | np.matrix) else given
    library = library_of(array, what)
    if library.is_sparse(array):
        raise InputError(f"{what} must be dense")
    library.check_unrecorded(array, what)
    if len(array.shape) not in (1, 2) or array.shape[0] != size:
        raise InputError(f"the matrix has {size} rows, but {what} has the shape {(*array.shape,)}")
    return library, array


def to_type(library: Library, array: Any, dtype: np.dtype) -> Any:
    return array if library.dtype_of(array) == dtype else library.convert(array, dtype)
