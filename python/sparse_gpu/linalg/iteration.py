"""`cg`: conjugate gradients, as one program."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_gpu import ir
from sparse_gpu._core import Array, Descriptor, InputError, Matrix, tracing
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.library import Library
from sparse_gpu._core.own import OWN
from sparse_gpu._ops.spmm import SPMM
from sparse_gpu._ops.types import element_type, sparse_type
from sparse_gpu._program.operation import run_plain
from sparse_gpu.linalg.factors import Factors
from sparse_gpu.linalg.operands import choose_type, take_dense, take_square, to_type
from sparse_gpu.linalg.steps import compile_steps

_BREAKDOWN = -1


@tracing.untraced
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
) -> tuple[Any, int]:
    """Solves `A @ x = b` for a Hermitian, definite `A`. The arguments are SciPy's.

    It gives `x` and 0 once the residual's norm is at most `max(rtol * norm(b), atol)`. In place of
    0, it gives `maxiter` if those steps were not enough, and -1 after a breakdown or a NaN.
    """
    state = take_square(A)
    size = state.shape[0]
    library, b = _take_vector(b, size, "b")
    for name, value in {"rtol": rtol, "atol": atol}.items():
        if not (isinstance(value, int | float | np.number) and value >= 0):
            raise InputError(f"{name} must be a number from 0 up, not {value!r}")
    if not (maxiter is None or (isinstance(maxiter, int | np.integer) and maxiter >= 1)):
        raise InputError(f"maxiter must be at least 1, and an integer, not {maxiter!r}")
    most = max(10 * size, 1) if maxiter is None else int(maxiter)
    if M is not None and tuple(getattr(M, "shape", ())) != state.shape:
        raise InputError(f"M must be an operator of the shape {state.shape}, not {M!r:.80}")
    known = [M.dtype] if isinstance(M, Matrix | Factors) else []
    dtype = choose_type(state.values.dtype, library.dtype_of(b), *known)
    a, b = state.describe(dtype), to_type(library, b, dtype)

    x, start = _make_zeros(library, b), _take_start(x0, b, M, library)
    if not b.any():
        return x, 0
    if not math.isfinite(largest := float(abs(b).max())):
        return x, _BREAKDOWN
    # The squares of a very large or small b would leave the type's range.
    power = math.frexp(largest)[1] if not 2**-20 < largest < 2**20 else 0
    r = library.convert(_shift(b, -power))
    squares = float((library.convert(abs(r), DTYPES["f64"]) ** 2).sum())
    if start is not None:
        x = _shift(library.convert(start, dtype), -power)
        r -= run_plain(SPMM, a, None, x, None)
    atol = _shift(float(atol), -power)
    watch = callback and (lambda x: callback(_shift(x, power)))
    info = _Iteration(library, a, M, x, r).run(max(rtol * rtol * squares, atol * atol), most, watch)
    x = _shift(x, power)
    return x, info if math.isfinite(float(abs(x).max())) else _BREAKDOWN


def _shift(array: Any, power: int) -> Any:
    """Multiplies by a power of two, which the type itself may not hold."""
    with np.errstate(over="ignore"):
        return array * 2.0 ** (power // 2) * 2.0 ** (power - power // 2) if power else array


class _Iteration:
    """A solve's vectors. A preconditioner that is not ours takes a call for each step."""

    def __init__(self, library: Library, a: Descriptor, M: Any, x: Any, r: Any) -> None:
        self._library, self._device, self._M, self._x, self._r = library, a.device, M, x, r
        self._kind, matrices = _describe_preconditioner(M, a)
        self._matrices = [Matrix.wrap(it) for it in (a, *matrices)]
        vectors = x, r, _make_zeros(library, x)
        self._vectors = [library.place(it, a.device, "b") for it in vectors]
        types = [sparse_type(it, a.dtype) for it in (a, *matrices)]
        types += [ir.MemRefType([None], element_type(a.dtype))] * (3 + (self._kind == "given"))
        self._program = compile_steps(self._kind, tuple(types), a.device)

    def run(self, enough: float, most: int, callback: Callable[[Any], object] | None) -> int:
        rho, left, is_given = 1.0, most, self._kind == "given"
        while True:
            z = [self._precondition()] if is_given else []
            self._library.context(self._device).join()
            count = 1 if callback or is_given else min(left, sys.maxsize)
            arguments = *self._matrices, *z, *self._vectors, rho, enough, count
            steps, rho, squares, is_sound = self._program.launch(*arguments)
            self._device.synchronize()
            self._refresh(self._x, self._vectors[0])
            left -= int(steps)
            if callback and steps:
                callback(self._x)
            if squares <= enough:
                return 0
            if not is_sound or not left:
                return most if is_sound else _BREAKDOWN

    def _refresh(self, array: Any, placed: Array) -> None:
        if self._library.copies_to(self._device):
            array[...] = placed.download()

    def _precondition(self) -> Array:
        self._refresh(self._r, self._vectors[1])
        z = _apply(self._M, self._r, self._library)
        dtype = self._vectors[1].dtype
        if self._library.dtype_of(z).kind == "c" and dtype.kind != "c":
            raise InputError("M gives complex numbers, so b must be complex too")
        return self._library.place(self._library.convert(z, dtype), self._device, "what M gives")


def _describe_preconditioner(M: Any, a: Descriptor) -> tuple[str, list[Descriptor]]:
    if isinstance(M, Factors) and M.device is a.device:
        return M.kind, M.describe(a.dtype)
    if isinstance(M, Matrix) and M.device is a.device:
        return "matrix", [take_square(M).describe(a.dtype)]
    return "none" if M is None else "given", []


def _apply(M: Any, r: Any, library: Library) -> Any:
    z = M.matvec(r) if hasattr(M, "matvec") else M @ r
    return _take_vector(z, r.shape[0], "what M gives", library)[1]


def _take_start(x0: Any, b: Any, M: Any, library: Library) -> Any:
    if isinstance(x0, str) and x0 == "Mb":
        return b if M is None else _apply(M, b, library)
    return None if x0 is None else _take_vector(x0, b.shape[0], "x0", library)[1]


def _take_vector(
    given: Any, size: int, what: str, expected: Library | None = None
) -> tuple[Library, Any]:
    library, array = take_dense(given, size, what)
    if expected not in (None, library):
        raise InputError(f"b is a {expected.name} array, but {what} is a {library.name} one")
    if tuple(array.shape[1:]) not in ((), (1,)):
        raise InputError(f"{what} must be one vector, but its shape is {(*array.shape,)}")
    if library is OWN:
        raise InputError(f"{what} must be an array of NumPy, PyTorch or CuPy")
    return library, array.reshape(-1)


def _make_zeros(library: Library, like: Any) -> Any:
    zeros = library.convert(like)
    zeros[...] = 0
    return zeros
