"""The cases of `first-call`: products on a matrix that is new, by the wall clock."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from os import environ, pathsep
from statistics import median
from typing import Any

import cupy

from sparse_gpu import Matrix, asmatrix
from sparse_gpu.bench import reference
from sparse_gpu.bench.operands import Pattern
from sparse_gpu.bench.products import times_dense
from sparse_gpu.bench.results import BYTES_PER_US, Case, Trial
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.timing import queued_us

# Prints the microseconds and the error of a process's first product.
_FRESH_PROCESS = """
import sys, time, warnings, torch, sparse_gpu
warnings.simplefilter("ignore")
dense = torch.rand(2000, 2000) * (torch.rand(2000, 2000) < 0.01)
a, b = dense.to_sparse_csr().cuda(), torch.rand(2000, int(sys.argv[2])).cuda()
torch.cuda.synchronize()
start = time.perf_counter()
c = (sparse_gpu.asmatrix(a) if sys.argv[1] == "ours" else a) @ b
torch.cuda.synchronize()
us, exact = (time.perf_counter() - start) * 1e6, dense.double() @ b.cpu().double()
print(us, ((c.cpu() - exact).abs() / exact.clamp_min(1e-30)).max().item())
"""


def new_matrix(session: Session, case: Case, pattern: Pattern) -> None:
    _compare(session, case, pattern, lambda a, *_: asmatrix(a))


def new_arrays(session: Session, case: Case, pattern: Pattern) -> None:
    _compare(session, case, pattern, lambda _, *arrays: Matrix.from_csr(pattern.shape, *arrays))


def _compare(session: Session, case: Case, pattern: Pattern, make: Callable[..., Matrix]) -> None:
    """`make` is given a sparse tensor and its arrays. Each side has its faster index width."""
    import torch

    assert case.n
    _, (a, b, c) = times_dense(session, case, pattern, case.n)
    case.floor_us = (a.nbytes + b.nbytes + c.nbytes) / BYTES_PER_US
    session.release_memory()
    values, dense = torch.from_dlpack(a.values), torch.from_dlpack(b)

    def measure(call: Callable[[], Any]) -> Trial:
        with cupy.cuda.Stream.null:  # PyTorch's too.
            trial = Trial(us=queued_us(call))
            trial.judge(reference.spmm_error(a, b, cupy.asarray(call())), case.dtype, "at once")
        return trial

    def multiply(*operands: Any) -> Any:
        return make(*operands) @ dense

    ours = []
    for index in torch.int32, torch.int64:
        arrays = *(torch.from_dlpack(it).to(index) for it in (a.offsets, a.columns)), values
        with warnings.catch_warnings(action="ignore"):
            tensor = torch.sparse_csr_tensor(*arrays, a.shape, check_invariants=False)
        case.peers[f"torch.sparse, {index}"] = measure(partial(torch.matmul, tensor, dense))
        ours.append(measure(partial(multiply, tensor, *arrays)))
    case.tuned = case.untuned = min(ours, key=lambda it: (not it.wrong, it.us))
    torch.cuda.empty_cache()


def cold_start(session: Session, case: Case, _: object) -> None:
    """The median of a few processes, each with empty caches."""

    def start(side: str) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            settings = dict.fromkeys(("SPARSE_GPU_CACHE_DIR", "CUDA_CACHE_PATH"), folder)
            settings["PYTHONPATH"] = pathsep.join(sys.path)
            command = [sys.executable, "-c", _FRESH_PROCESS, side, str(case.n)]
            us, error = subprocess.check_output(command, env=environ | settings).split()
        return float(us), float(error)

    def measure(side: str) -> Trial:
        runs = [start(side) for _ in range(1 if session.options.quick else 3)]
        trial = Trial(us=median(us for us, _ in runs))
        trial.judge(max(error for _, error in runs), case.dtype, "in a fresh process")
        return trial

    case.peers["torch.sparse"] = measure("theirs")
    case.tuned = case.untuned = measure("ours")
