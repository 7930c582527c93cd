"""`ilu0`, `ic0`, and the preconditioners that they give."""

import re
from functools import partial
from typing import Any

import numpy as np

from sparse_gpu._core import Descriptor, InputError, Matrix, State, tracing
from sparse_gpu._core.computed import Computed
from sparse_gpu._core.library import host_library
from sparse_gpu._core.matrix import export
from sparse_gpu._ops.spmm import SPMM
from sparse_gpu._program.operation import run_plain
from sparse_gpu.linalg.operands import (
    choose_type,
    run_without_repeats,
    take_dense,
    take_square,
    to_type,
)
from sparse_gpu.linalg.ordering import Ordering, reorder
from sparse_gpu.linalg.programs import FACTORIZE, UNDO


class Factors:
    """Incomplete factors of a matrix. As an operator, it is the inverse of their product."""

    ndim = 2
    # NumPy then refuses `b @ factors` by the types.
    __array_ufunc__ = None

    def __init__(self, kind: str, state: State, ordering: Ordering | None) -> None:
        """Users call `ilu0` or `ic0`."""
        self.kind, self._state, self._ordering = kind, state, ordering
        self.shape, self.dtype, self.device = state.shape, state.direct.dtype, state.direct.device
        self._described: dict[np.dtype, list[Descriptor]] = {}

    @property
    def order(self) -> np.ndarray:
        """The factors are those of `a[order][:, order]`."""
        return self._ordering.order.copy() if self._ordering else np.arange(self.shape[0])

    def download(self) -> Any:
        """A SciPy copy: of `ic0` L, and of `ilu0` U with L's entries below the diagonal."""
        return export(self._state, host_library())

    @tracing.untraced
    def solve(self, b: Any, *, adjoint: bool = False) -> Any:
        """Solves for a vector or a matrix, with the factors' product or its conjugate transpose."""
        library, b = take_dense(b, self.shape[0], "b")
        dtype = choose_type(self.dtype, library.dtype_of(b))
        factors, *permutations = self.describe(dtype)
        x = to_type(library, b, dtype)
        x = run_plain(SPMM, permutations[0], None, x, None) if permutations else x
        x = run_plain(UNDO[self.kind, adjoint], factors, x, None)
        return run_plain(SPMM, permutations[1], None, x, None) if permutations else x

    def matvec(self, b: Any) -> Any:
        return self.solve(b)

    def rmatvec(self, b: Any) -> Any:
        return self.solve(b, adjoint=True)

    __matmul__ = matmat = matvec
    rmatmat = rmatvec

    def describe(self, dtype: np.dtype) -> list[Descriptor]:
        """The factors in that type, and any permutations before and after their solves."""
        if dtype not in self._described:
            more = [self._ordering.forth, self._ordering.back] if self._ordering else []
            states = self._state, *(it.source.now() for it in more)
            self._described[dtype] = [it.describe(dtype).freeze() for it in states]
        return self._described[dtype]

    def __repr__(self) -> str:
        return f"<sparse_gpu.linalg.Factors {self.kind} {self.shape} {self.dtype}>"


def ilu0(a: Matrix, *, ordering: str = "natural") -> Factors:
    """The LU factors that keep the pattern of `a`, with no exchange of rows.

    `ordering="multicolor"` makes their solves short, and usually costs some iterations. A pivot
    that is missing, zero or not finite is an error.
    """
    return _factorize("ilu0", a, ordering)


def ic0(a: Matrix, *, ordering: str = "natural") -> Factors:
    """As `ilu0`, for the Cholesky factor of a Hermitian `a`. Each pivot must be positive."""
    return _factorize("ic0", a, ordering)


@tracing.untraced
def _factorize(kind: str, a: Any, name: str) -> Factors:
    if not isinstance(name, str) or name not in ("natural", "multicolor"):
        raise InputError(f"unknown ordering {name!r:.80}; use natural or multicolor")
    state = take_square(a)
    dtype = choose_type(state.values.dtype)
    made: Factors = run_without_repeats(partial(_factorize_state, kind, name, dtype), state, dtype)
    return made


def _factorize_state(kind: str, name: str, dtype: np.dtype, state: State) -> Factors:
    library = state.library
    if name == "natural":
        given, ordering = state.describe(dtype), None
    else:
        given, ordering = reorder(state, dtype, mirrors=kind == "ic0")
    try:
        made = run_plain(FACTORIZE[kind], given, library)
    except InputError as error:
        if ordering:
            order = ordering.order
            error.args = (re.sub(r"(?<=row )\d+", lambda it: f"{order[int(it[0])]}", str(error)),)
        raise
    source = ordering.pattern.source.now() if ordering else state
    return Factors(kind, Computed(given.device, library, made, state.shape, source), ordering)
