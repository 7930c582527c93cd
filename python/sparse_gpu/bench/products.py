"""The cases of the products between a CSR matrix and dense operands."""

from collections.abc import Sequence
from functools import partial

import cupy

from sparse_gpu.bench import programs, reference
from sparse_gpu.bench.cusparse import ALGORITHMS
from sparse_gpu.bench.operands import Array, Csr, Pattern, random_csr, random_values
from sparse_gpu.bench.results import BYTES_PER_US, Case
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.trial import Problem


def spmm(session: Session, case: Case, pattern: Pattern) -> None:
    assert case.n
    problem, operands = times_dense(session, case, pattern, case.n)
    compare(session, case, case.op, problem, operands, programs.spmm(case.dtype, case.n))

    if session.options.backend == "library" and (case.dtype, case.n) == ("f32", 128):
        for name in ALGORITHMS["spmm"]:
            text = programs.spmm(case.dtype, case.n, name)
            case.forced[f"cuSPARSE {name}"] = session.untuned.measure(problem, text, operands)


def sddmm(session: Session, case: Case, pattern: Pattern) -> None:
    assert case.n
    rng = session.rng(case)
    s = random_csr(rng, pattern, case.dtype)
    x, y = (random_values(rng, (size, case.n), case.dtype) for size in pattern.shape)
    problem = Problem(case.dtype, [x, y], s.values, partial(reference.sddmm_error, x, y, s))
    compare(session, case, case.op, problem, (x, y, s), programs.sddmm(case.dtype, case.n))


def spmv(session: Session, case: Case, pattern: Pattern) -> None:
    compare(session, case, case.op, *times_dense(session, case, pattern), programs.spmv(case.dtype))


def times_dense(
    session: Session, case: Case, pattern: Pattern, *width: int
) -> tuple[Problem, tuple[Csr, Array, Array]]:
    rng = session.rng(case)
    a = random_csr(rng, pattern, case.dtype)
    b = random_values(rng, (pattern.shape[1], *width), case.dtype)
    c = cupy.empty((pattern.shape[0], *width), dtype=b.dtype)
    return Problem(case.dtype, [a.values, b], c, partial(reference.spmm_error, a, b, c)), (a, b, c)


def compare(
    session: Session,
    case: Case,
    op: str,
    problem: Problem,
    operands: Sequence[Csr | Array],
    text: str,
    ours: Sequence[Csr | Array] = (),
) -> None:
    """Beside cuSPARSE's `op`. Our program may have operands of its own."""
    peer = getattr(session.cusparse, op)
    case.floor_us = sum(operand.nbytes for operand in operands) / BYTES_PER_US
    for name, algorithm in ALGORITHMS[op].items():
        case.peers[f"cuSPARSE {name}"] = problem.measure(partial(peer, *operands, algorithm))
    session.try_ours(case, lambda side: side.measure(problem, text, ours or operands))
