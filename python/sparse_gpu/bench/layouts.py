"""The cases of `layouts`: products that are one step away from the row-major one."""

from dataclasses import replace
from functools import partial

import cupy

from sparse_gpu.bench import programs, reference
from sparse_gpu.bench.operands import Array, Csr, Frozen, Pattern, random_csr, random_values
from sparse_gpu.bench.products import compare, times_dense
from sparse_gpu.bench.results import BYTES_PER_US, Case
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.trial import Problem


def column_major(session: Session, case: Case, pattern: Pattern) -> None:
    assert case.n
    _, (a, rows, c) = times_dense(session, case, pattern, case.n)
    b, c = cupy.asfortranarray(rows), cupy.asfortranarray(c)
    problem = Problem(case.dtype, [a.values, b], c, partial(reference.spmm_error, a, b, c))
    compare(session, case, "spmm", problem, (a, b, c), programs.spmm(case.dtype, case.n))


def transposed(session: Session, case: Case, pattern: Pattern) -> None:
    """The peer is given the transpose."""
    problem, a, plain, text = _transpose(session, case, pattern)
    compare(session, case, "spmm", problem, plain, text, ours=(a, *plain[1:]))


def frozen(session: Session, case: Case, pattern: Pattern) -> None:
    """The peer is our own product with the transpose."""
    problem, a, plain, text = _transpose(session, case, pattern)
    problem = replace(problem, inputs=[plain[1]])
    _beside_our_own(session, case, problem, plain, _write(case, None))
    session.try_ours(case, lambda ours: ours.measure(problem, text, (Frozen(a), *plain[1:])))


def ragged(session: Session, case: Case, pattern: Pattern) -> None:
    """The peer is our own product at the next multiple of 8."""
    assert case.n
    whole = -(-case.n // 8) * 8
    text = programs.spmm(case.dtype, whole)
    _beside_our_own(session, case, *times_dense(session, case, pattern, whole), text)
    problem, operands = times_dense(session, case, pattern, case.n)
    text = programs.spmm(case.dtype, case.n)
    session.try_ours(case, lambda ours: ours.measure(problem, text, operands))


def _beside_our_own(
    session: Session, case: Case, problem: Problem, operands: tuple[Csr, Array, Array], text: str
) -> None:
    case.floor_us = sum(operand.nbytes for operand in operands) / BYTES_PER_US
    case.peers["ours, plain and untuned"] = session.untuned.measure(problem, text, operands)


def _write(case: Case, mode: str | None) -> str:
    assert case.n
    if case.n == 1:
        return programs.spmv(case.dtype, mode)
    return programs.spmm(case.dtype, case.n, mode=mode)


def _transpose(
    session: Session, case: Case, pattern: Pattern
) -> tuple[Problem, Csr, tuple[Csr, Array, Array], str]:
    """Aᵀ·B: A, the operands of the same product with no mode, and the program with one."""
    rng, (rows, cols) = session.rng(case), pattern.shape
    a = random_csr(rng, pattern, case.dtype)
    order = cupy.argsort(a.columns)
    starts = cupy.searchsorted(a.columns[order], cupy.arange(cols + 1, dtype=cupy.int32))
    columns = cupy.searchsorted(a.offsets, order.astype(cupy.int32), side="right") - 1
    at = Csr((cols, rows), starts.astype(cupy.int32), columns.astype(cupy.int32), a.values[order])
    width = () if case.n == 1 else (case.n or 0,)
    b = random_values(rng, (rows, *width), case.dtype)
    c = cupy.empty((cols, *width), dtype=b.dtype)
    error = partial(reference.spmm_error, at, b, c)
    problem = Problem(case.dtype, [a.values, at.values, b], c, error)
    return problem, a, (at, b, c), _write(case, "transpose")
