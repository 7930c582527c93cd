"""The cases of `solvers`, in f64: beside cuSPARSE's solves and factorisations, and CuPy's CG."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import cupy
from cupyx.scipy import sparse
from cupyx.scipy.sparse import linalg as theirs

from sparse_gpu import linalg
from sparse_gpu.bench.accuracy import UNBOUNDED
from sparse_gpu.bench.operands import Array, Csr, Pattern, random_values
from sparse_gpu.bench.results import BYTES_PER_US, Case, Trial
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.timing import Call, Replay, once_us, wall_us

_RTOL = 1e-8
_SPSV = """!A = !sparse_gpu.sp_mat<?x?xf64, csr, i32>
!V = !sparse_gpu.dn_vec<?xf64>
func.func @main(%a: !A, %b: !V, %x: !V) {
  sparse_gpu.spsv %a, %b, %x triangle<lower> : !A, !V, !V
  return
}"""


def _to_cupy(pattern: Pattern, values: Array) -> Any:
    return sparse.csr_matrix((values, pattern.columns, pattern.offsets), pattern.shape)


def _to_csr(a: Any) -> Csr:
    a.sum_duplicates()
    return Csr(a.shape, a.indptr, a.indices, a.data)


def _largest(errors: Array) -> float:
    return float(cupy.nan_to_num(errors, nan=UNBOUNDED).max())


def _laplacian(pattern: Pattern) -> Csr:
    """The values of Poisson's equation."""
    lengths = cupy.diff(pattern.offsets)
    rows = cupy.searchsorted(pattern.offsets, cupy.arange(pattern.nnz), "right") - 1
    values = cupy.where(rows == pattern.columns, float(lengths.max()) - 1, -1.0)
    return Csr(pattern.shape, pattern.offsets, pattern.columns, values)


def _measure(start: Callable[[ExitStack], Call], finish: Callable[[Trial, Call], None]) -> Trial:
    """`start` analyses, if that does not wait for the first call. It is rehearsed."""
    trial = Trial()
    try:
        with ExitStack() as stack:
            once_us(start(stack))
        with ExitStack() as stack:
            calls: list[Call] = []
            whole = once_us(lambda: calls.append(start(stack))) + once_us(calls[0])
            trial.analysis_us = max(whole - once_us(calls[0]), 0)
            finish(trial, calls[0])
    except Exception as exception:
        trial.fail(exception)
    return trial


def spsv(session: Session, case: Case, pattern: Pattern) -> None:
    """On the lower triangle, with a diagonal that dominates its row."""
    rng, size, ours = session.rng(case), pattern.shape[0], session.untuned
    below = sparse.tril(_to_cupy(pattern, random_values(rng, (pattern.nnz,), "f64")), -1, "csr")
    matrix = (below + sparse.diags(1 + abs(below) @ cupy.ones(size))).tocsr()
    a, b, x = _to_csr(matrix), random_values(rng, (size,), "f64"), cupy.empty(size)
    case.nnz, case.floor_us = a.nnz, (a.nbytes + 2 * b.nbytes) / BYTES_PER_US

    def finish(trial: Trial, call: Call) -> None:
        replay = Replay([call], once_us(call))
        trial.us = replay.call_us()
        x.fill(cupy.nan)
        replay.launch()
        scale = abs(matrix) @ abs(x) + abs(b)
        trial.judge(_largest(abs(matrix @ x - b) / scale), "f64", "of a replay")

    launch = ours.compile(_SPSV).launch
    case.tuned = case.untuned = _measure(lambda _: partial(launch, ours.borrow(a), b, x), finish)
    case.tuned.notes = ours.device.take_notes()[-2:]
    case.peers["cuSPARSE"] = _measure(partial(session.cusparse.spsv, a, b, x), finish)


def factorize(session: Session, case: Case, pattern: Pattern) -> None:
    """The time is that of new values on an analysed pattern."""
    a, factors = _laplacian(pattern), cupy.empty(pattern.nnz)
    matrix, ours = _to_cupy(a, a.values), getattr(linalg, case.op)

    def finish(trial: Trial, call: Callable[[], Any]) -> None:
        trial.us, made = wall_us(call), call()
        found = _to_cupy(a, factors if made is None else cupy.asarray(made.download().data))
        lower = sparse.tril(found, 0 if case.op == "ic0" else -1, "csr")
        if case.op == "ic0":
            product = lower @ lower.T.tocsr()
        else:
            product = (lower + sparse.eye(a.shape[0], format="csr")) @ sparse.triu(found, 0, "csr")
        errors = (product - matrix).multiply(matrix.sign()).data / a.values.max()
        trial.judge(_largest(abs(cupy.append(errors, 0))), "f64", "at A's entries")

    case.tuned = case.untuned = _measure(lambda _: partial(ours, session.untuned.borrow(a)), finish)
    case.peers["cuSPARSE"] = _measure(
        partial(session.cusparse.factorize, case.op, a, factors), finish
    )


def iterate(session: Session, case: Case, pattern: Pattern) -> None:
    """A whole solve in wall time, with any factors made beforehand."""
    a, b = _laplacian(pattern), random_values(session.rng(case), pattern.shape[:1], "f64")
    matrix, ours = _to_cupy(a, a.values), session.untuned.borrow(a)

    def measure(cg: Callable[..., Any], a: Any, make: Callable[[], Any]) -> Trial:
        trial, steps = Trial(), [0]
        try:
            solve = partial(cg, a, b, rtol=_RTOL, M=make() if case.op == "cg-ilu0" else None)
            solve(callback=lambda _: steps.append(0))
            trial.us, trial.iterations = wall_us(solve), len(steps) - 1
            residual = cupy.linalg.norm(matrix @ solve()[0] - b) / cupy.linalg.norm(b)
            trial.judge(_largest(residual), "residual", "of a solve")
        except Exception as exception:
            trial.fail(exception)
        return trial

    def their_factors() -> Any:
        solve = theirs.spilu(matrix, fill_factor=1).solve
        return theirs.LinearOperator(a.shape, solve, dtype=b.dtype)

    case.tuned = case.untuned = measure(linalg.cg, ours, partial(linalg.ilu0, ours))
    if case.op == "cg-ilu0":
        colored = partial(linalg.ilu0, ours, ordering="multicolor")
        case.variants["multicolor"] = measure(linalg.cg, ours, colored)
    case.peers["CuPy"] = measure(theirs.cg, matrix, their_factors)
