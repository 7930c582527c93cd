"""`solve_triangular`."""

from typing import Any

from sparse_gpu._core import tracing
from sparse_gpu._program.operation import run_plain
from sparse_gpu.linalg.operands import (
    choose_type,
    run_without_repeats,
    take_dense,
    take_square,
    to_type,
)
from sparse_gpu.linalg.programs import TRIANGULAR


@tracing.untraced
def solve_triangular(
    A: Any,
    b: Any,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
) -> Any:
    """As SciPy's `spsolve_triangular`, for a vector or a matrix `b`. It overwrites nothing.

    It reads one triangle of `A`. A diagonal entry that is missing or zero is an error.
    """
    state = take_square(A)
    library, b = take_dense(b, state.shape[0], "b")
    dtype = choose_type(state.values.dtype, library.dtype_of(b))
    op = TRIANGULAR[bool(lower), bool(unit_diagonal)]
    b = to_type(library, b, dtype)
    return run_without_repeats(lambda a: run_plain(op, a.describe(dtype), b, None), state, dtype)
