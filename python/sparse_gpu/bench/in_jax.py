"""The cases of `jax`: `jit(grad)` of the squared norm of A·X, beside JAX's own ways."""

import os
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import numpy as np
import scipy.sparse
from jax.experimental import sparse

from sparse_gpu.bench.options import Options
from sparse_gpu.bench.results import Case, Trial
from sparse_gpu.bench.suite import SKEWS
from sparse_gpu.jax import prepare, spmm

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
_STEPS = 30


def _draw(rng: np.random.Generator, size: int, count: int, skew: float) -> Any:
    shares = np.arange(1, size + 1) ** -skew
    ends = rng.permutation(size)[rng.choice(size, (2, count), p=shares / shares.sum())]
    return scipy.sparse.csr_array(
        (rng.random(count, np.float32), ends.astype(np.int32)), (size, size)
    )


def _time_us(step: Callable[[], Any]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(_STEPS):
            result = step()
        result.block_until_ready()
        times.append(time.perf_counter() - start)
    return median(times) / _STEPS * 1e6


def _by_segments(a: Any, x: Any) -> Any:
    rows, columns = a.indices.T
    return jax.ops.segment_sum(a.data[:, None] * x[columns], rows, len(x), indices_are_sorted=True)


def gradient(case: Case, options: Options) -> None:
    assert case.n
    rng, shrink = np.random.default_rng(options.seed), 100 if options.quick else 1
    a = _draw(rng, 170_000 // shrink, 2_300_000 // shrink, SKEWS[case.matrix])
    given = rng.standard_normal((a.shape[1], case.n), np.float32)
    case.shape, case.nnz, x = a.shape, a.nnz, jax.numpy.asarray(given)
    # Some columns stand for all, since each is worked out by itself.
    exact, scale = (2 * (a.T @ (a @ it.astype(float))) for it in (given[:, :8], abs(given[:, :8])))

    def measure(multiply: Callable[[Any, Any], Any], matrix: Any) -> Trial:
        trial, step = Trial(), jax.jit(jax.grad(lambda x, a: (multiply(a, x) ** 2).sum()))
        try:
            step(x, matrix).block_until_ready()
            trial.us = _time_us(lambda: step(x, matrix))
            errors = abs(np.asarray(step(x, matrix)[:, :8]) - exact) / scale.clip(1e-300)
            trial.judge(float(np.nan_to_num(errors, nan=1e9).max()), case.dtype, "of a warm step")
        except Exception as exception:
            trial.fail(exception)
        return trial

    coo, csr = sparse.BCOO.from_scipy_sparse(a), sparse.BCSR.from_scipy_sparse(a)
    coo.indices_sorted = coo.unique_indices = True
    case.tuned = case.untuned = measure(lambda _, x: spmm(coo, x), None)
    for name, matrix in {"bcoo": coo, "bcsr": csr, "prepared": prepare(csr)}.items():
        case.variants[name] = measure(spmm, matrix)
    case.peers["segment_sum"] = measure(_by_segments, coo)
    case.peers["segment_sum, constant"] = measure(lambda _, x: _by_segments(coo, x), None)
    for suffix in (" on cuSPARSE", ""):
        jax.config.update("jax_bcoo_cusparse_lowering", bool(suffix))
        for it in (coo, csr):
            case.peers[type(it).__name__ + suffix] = measure(lambda a, x: a @ x, it)
