"""Runs the cases one after another."""

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import cupy
from tqdm import tqdm

from sparse_gpu import DeviceError, __commit__
from sparse_gpu.bench.attention import attention
from sparse_gpu.bench.dot import dot
from sparse_gpu.bench.first_call import cold_start, new_arrays, new_matrix
from sparse_gpu.bench.layouts import column_major, frozen, ragged, transposed
from sparse_gpu.bench.operands import Pattern
from sparse_gpu.bench.options import MODELS, Options
from sparse_gpu.bench.products import sddmm, spmm, spmv
from sparse_gpu.bench.results import Case, Results, describe
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.solvers import factorize, iterate, spsv
from sparse_gpu.bench.spgemm import spgemm
from sparse_gpu.bench.suite import ALGEBRA, Subject


def _tensors(session: Session, case: Case, subject: Any) -> None:
    """Only these cases need PyTorch from the start."""
    from sparse_gpu.bench import tensors

    (tensors.mttkrp if case.op == "mttkrp" else tensors.algebra)(session, case, subject)


def _gnn(session: Session, case: Case, _: object) -> None:
    """Only these cases need PyG from the start."""
    from sparse_gpu.bench.gnn import cases

    cases.train(session.options, case)


def _masks(session: Session, case: Case, _: object) -> None:
    from sparse_gpu.bench import masks

    masks.run(case, session.options.seed, session.options.quick)


def _weights(session: Session, case: Case, _: object) -> None:
    from sparse_gpu.bench import weights

    measure = weights.small_blocks if case.op == "small-blocks" else weights.pruned
    # PyTorch says that its sparse tensors are new, and that its kernels could be tuned.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        measure(case, session.options)


def _jax(session: Session, case: Case, _: object) -> None:
    from sparse_gpu.bench import in_jax

    in_jax.gradient(case, session.options)


_OPS: dict[str, Callable[[Session, Case, Any], None]] = {
    it.__name__.replace("_", "-"): it
    for it in (
        *(spmm, sddmm, spmv, spgemm, dot, attention),
        *(column_major, transposed, frozen, ragged, new_matrix, new_arrays, cold_start),
    )
} | dict.fromkeys((*ALGEBRA, "mttkrp"), _tensors)
_OPS |= dict.fromkeys(MODELS, _gnn) | {"masks": _masks, "jax": _jax}
_OPS |= dict.fromkeys(("packed", "nearly-dense", "bsr", "small-blocks"), _weights)
_OPS |= {"spsv": spsv, "ilu0": factorize, "ic0": factorize, "cg": iterate, "cg-ilu0": iterate}


def run(options: Options, subjects: list[Subject]) -> Results:
    """The JSON file is rewritten after each case, so an interrupted run keeps what it measured."""
    if not cupy.cuda.is_available():
        raise DeviceError("needs a CUDA GPU and CuPy, but CuPy finds no GPU")
    with ExitStack() as stack:
        session = Session(stack, options)
        settings = {"seed": options.seed, "quick": options.quick, "backend": options.backend}
        results = Results(session.tuned.device.name, __commit__, settings)
        total = sum(len(subject.products) for subject in subjects)
        progress = stack.enter_context(tqdm(total=total, unit="case", leave=False, disable=None))
        for case, load in _cases(subjects):
            progress.set_description(f"{case.op} {case.matrix}")
            usable = _attempt(session, case, load)
            results.cases.append(case)
            if options.json:
                options.json.write_text(json.dumps(results.to_json(), indent=1) + "\n")
            if not usable:
                stack.pop_all()  # Releasing handles would only fail again.
                break
            progress.update()
    return results


def _cases(subjects: list[Subject]) -> Iterator[tuple[Case, Callable[[], object]]]:
    for subject in subjects:
        load = cache(partial(subject.load, cupy))
        yield from ((Case(p.op, subject.name, p.dtype, p.n), load) for p in subject.products)


def _attempt(session: Session, case: Case, load: Callable[[], object]) -> bool:
    """Records a failure in the case. Returns whether the GPU can still be used."""
    try:
        if isinstance(loaded := load(), Pattern):
            case.shape, case.nnz = loaded.shape, loaded.nnz
        _OPS[case.op](session, case, loaded)
    except Exception as exception:
        case.failure = describe(exception)
    try:
        session.release_memory()
    except Exception as exception:
        case.failure = f"the GPU is unusable, so the run ends here: {describe(exception)}"
        return False
    return True
