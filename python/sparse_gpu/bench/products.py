"""The cases of the products between a CSR matrix and dense operands."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import cupy

from sparse_gpu.bench import cusparse, programs, reference
from sparse_gpu.bench.operands import Array, Csr, Pattern, random_csr, random_values
from sparse_gpu.bench.results import BYTES_PER_US, Case
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.timing import Call
from sparse_gpu.bench.trial import Problem


def spmm(session: Session, case: Case, pattern: Pattern) -> None:
    assert case.n
    problem, operands = _times_dense(session, case, pattern, case.n)
    text = programs.spmm(case.dtype, case.n)
    algorithms = cusparse.SPMM_ALGORITHMS
    _compare(session, case, problem, operands, text, session.cusparse.spmm, algorithms)

    if session.options.backend == "library" and (case.dtype, case.n) == ("f32", 128):
        for name in algorithms:
            text = programs.spmm(case.dtype, case.n, name)
            case.forced[f"cuSPARSE {name}"] = session.untuned.measure(problem, text, operands)


def sddmm(session: Session, case: Case, pattern: Pattern) -> None:
    assert case.n
    rng = session.rng(case)
    s = random_csr(rng, pattern, case.dtype)
    x, y = (random_values(rng, (size, case.n), case.dtype) for size in pattern.shape)
    problem = Problem(case.dtype, [x, y], s.values, partial(reference.sddmm_error, x, y, s))
    text = programs.sddmm(case.dtype, case.n)
    algorithms = cusparse.SDDMM_ALGORITHMS
    _compare(session, case, problem, (x, y, s), text, session.cusparse.sddmm, algorithms)


def spmv(session: Session, case: Case, pattern: Pattern) -> None:
    problem, operands = _times_dense(session, case, pattern)
    text, algorithms = programs.spmv(case.dtype), cusparse.SPMV_ALGORITHMS
    _compare(session, case, problem, operands, text, session.cusparse.spmv, algorithms)


def _times_dense(
    session: Session, case: Case, pattern: Pattern, *width: int
) -> tuple[Problem, tuple[Csr, Array, Array]]:
    rng = session.rng(case)
    a = random_csr(rng, pattern, case.dtype)
    b = random_values(rng, (pattern.shape[1], *width), case.dtype)
    c = cupy.empty((pattern.shape[0], *width), dtype=b.dtype)
    return Problem(case.dtype, [a.values, b], c, partial(reference.spmm_error, a, b, c)), (a, b, c)


def _compare(
    session: Session,
    case: Case,
    problem: Problem,
    operands: Sequence[Csr | Array],
    text: str,
    peer: Callable[..., list[Call]],
    algorithms: Mapping[str, int],
) -> None:
    case.floor_us = sum(operand.nbytes for operand in operands) / BYTES_PER_US
    for name, algorithm in algorithms.items():
        case.peers[f"cuSPARSE {name}"] = problem.measure(partial(peer, *operands, algorithm))
    session.try_ours(case, lambda ours: ours.measure(problem, text, operands))
